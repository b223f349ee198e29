//! What the account holds, and what a test may do to it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use k8s_openapi::jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::faults::Buckets;
use super::iam::Profile;
use super::queue::Queue;
use super::region::{self, Image, Tags, Type};
use crate::Object;
use crate::fake::{Calls, Chance, Outcome};

const SHUTDOWN: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Account {
    /// Every one that there has been, oldest first.
    pub instances: Vec<Instance>,
    /// How long a new instance, template or instance profile stays unknown to other calls.
    pub read_lag: Duration,
    pub(super) templates: Vec<Template>,
    pub(super) profiles: BTreeMap<String, Profile>,
    /// By action and client token: the request and its answer.
    pub(super) tokens: HashMap<(String, String), (Object, Value)>,
    /// By type, zone and whether it is spot. A pool that is not listed never runs out.
    pub(super) stock: HashMap<(&'static str, usize, bool), usize>,
    pub(super) revoked: BTreeSet<String>,
    pub(super) buckets: Buckets,
    pub(super) spoiling: Chance,
    pub(super) calls: Calls,
    pub(super) queue: Queue,
    pub(super) complaints: BTreeSet<String>,
    serial: u64,
}

#[derive(Clone)]
pub struct Instance {
    pub id: String,
    pub spot: bool,
    pub tags: Tags,
    pub user_data: String,
    pub(super) kind: &'static Type,
    pub(super) image: &'static Image,
    pub(super) zone: usize,
    pub(super) security_groups: Vec<Value>,
    pub(super) client_token: String,
    pub(super) launched: Timestamp,
    pub(super) terminated: Option<Instant>,
}

#[derive(Clone)]
pub(super) struct Template {
    pub id: String,
    pub name: String,
    pub tags: Tags,
    pub data: Object,
    pub user_data: String,
    pub created: Timestamp,
}

impl Instance {
    pub fn is_running(&self) -> bool {
        self.terminated.is_none()
    }

    pub fn instance_type(&self) -> &'static str {
        self.kind.name
    }

    pub fn provider_id(&self) -> String {
        format!("aws:///{}/{}", region::ZONES[self.zone], self.id)
    }

    pub(super) fn host_name(&self) -> String {
        format!("{}.{}.compute.internal", self.id, region::NAME)
    }

    pub(super) fn state(&self) -> Value {
        let (code, name) = match self.terminated {
            None => (16, "running"),
            Some(at) if at.elapsed() < SHUTDOWN => (32, "shutting-down"),
            Some(_) => (48, "terminated"),
        };
        json!({"code": code, "name": name})
    }
}

impl Account {
    pub fn running(&self) -> Vec<Instance> {
        self.instances.iter().filter(|instance| instance.is_running()).cloned().collect()
    }

    /// How many calls were like this.
    pub fn count(&self, wanted: impl Fn(&str, Outcome) -> bool) -> usize {
        self.calls.count(wanted)
    }

    /// Leaves so many instances in every zone of the chosen pools, given by type and whether they are spot.
    pub fn limit_stock(&mut self, left: usize, chosen: impl Fn(&str, bool) -> bool) {
        for (kind, spot) in region::TYPES.iter().flat_map(|kind| [(kind.name, false), (kind.name, true)]) {
            if chosen(kind, spot) {
                self.stock.extend((0..region::ZONES.len()).map(|zone| ((kind, zone, spot), left)));
            }
        }
    }

    /// Takes an action, such as `ec2:CreateFleet`, out of the policy. Its denials are then no complaint.
    pub fn revoke(&mut self, action: &str) {
        self.revoked.insert(action.into());
    }

    /// Throttles, fails or leaves unanswered this share of the calls.
    pub fn spoil(&mut self, share: f64) {
        self.spoiling.share = share;
    }

    /// Queues the two-minute warning for a spot instance.
    pub fn warn_of_interruption(&mut self, instance: &str) {
        self.queue.send(json!({
            "version": "0",
            "id": "00000000-0000-0000-0000-000000000000",
            "source": "aws.ec2",
            "detail-type": "EC2 Spot Instance Interruption Warning",
            "account": region::ACCOUNT,
            "region": region::NAME,
            "time": format!("{:.0}", Timestamp::now()),
            "detail": {"instance-id": instance, "instance-action": "terminate"},
        }));
    }

    pub fn queued_messages(&self) -> usize {
        self.queue.len()
    }

    /// Adds an instance that an autoscaler launched an hour ago for a cluster, and that has no Node. Returns its id.
    pub fn add_old_instance(&mut self, cluster: &str) -> String {
        let tags = [
            (format!("kubernetes.io/cluster/{cluster}"), "owned"),
            ("eks:eks-cluster-name".into(), cluster),
            ("karpenter.sh/nodepool".into(), "default"),
            ("karpenter.k8s.aws/ec2nodeclass".into(), "default"),
        ];
        let id = self.new_id("i");
        self.instances.push(Instance {
            id: id.clone(),
            spot: false,
            tags: tags.map(|(key, value)| (key, value.into())).into(),
            user_data: String::new(),
            kind: &region::TYPES[0],
            image: &region::IMAGES[0],
            zone: 0,
            security_groups: vec![region::SECURITY_GROUP.into()],
            client_token: String::new(),
            launched: Timestamp::now() - SignedDuration::from_hours(1),
            terminated: None,
        });
        id
    }

    pub(super) fn new_id(&mut self, prefix: &str) -> String {
        self.serial += 1;
        format!("{prefix}-{:017x}", self.serial)
    }

    pub(super) fn has_spread(&self, created: Timestamp) -> bool {
        Timestamp::now() >= created + self.read_lag
    }
}
