//! What a pod says of its YuniKorn gang.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Map, Value};
use tenon_model::{Labels, Text};

use super::{Affinity, Container, Demands, Pod, PodSpec, SpreadConstraint, Toleration, annotation};
use crate::{Faults, ResourceList};

pub(super) const APP_ID: &str = "yunikorn.apache.org/app-id";
pub(super) const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";
pub(super) const TASK_GROUP_NAME: &str = "yunikorn.apache.org/task-group-name";
pub(super) const POLICY: &str = "yunikorn.apache.org/schedulingPolicyParameters";
pub(super) const PLACEHOLDER: &str = "internal.yunikorn.apache.org/placeholder";
/// Before YuniKorn 1.6.
pub(super) const OLD_PLACEHOLDER: &str = "yunikorn.apache.org/placeholder";

const SCHEDULER: &str = "yunikorn";
const TIMEOUT: &str = "placeholderTimeoutInSeconds";
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(15);
/// Over all of a gang's task groups.
const MOST_MEMBERS: u64 = 10_000;
const FIELDS: [&str; 8] = [
    "name",
    "minMember",
    "minResource",
    "labels",
    "nodeSelector",
    "tolerations",
    "affinity",
    "topologySpreadConstraints",
];

part! {
    pub struct TaskGroup {
        pub name: Text,
        pub min_member: u32,
        pub min_resource: Option<ResourceList>,
        pub labels: BTreeMap<String, String>,
        pub node_selector: Labels,
        pub tolerations: Vec<Toleration>,
        pub affinity: Affinity,
        pub topology_spread_constraints: Vec<SpreadConstraint>,
    }
}

/// A gang, as its annotations declare it.
#[derive(Debug, PartialEq)]
pub struct GangSpec {
    /// Empty if they are at fault.
    pub groups: Vec<TaskGroup>,
    pub timeout: Duration,
    /// What is wrong, and what is done instead.
    pub fault: Option<String>,
    written: [String; 2],
}

/// A pod's part in a gang.
pub struct GangRole<'a> {
    pub application: String,
    pub group: Option<&'a str>,
    pub placeholder: bool,
    /// Its annotations for task groups and for policy, if it has the first.
    pub declaration: Option<[&'a str; 2]>,
}

impl Pod {
    pub fn gang_role(&self) -> Option<GangRole<'_>> {
        // A file may leave the name to YuniKorn's admission controller. The API server always gives one.
        if !matches!(&*self.spec.scheduler_name, SCHEDULER | "") {
            return None;
        }
        let given = |key| annotation(&self.metadata, key).filter(|text| !text.is_empty());
        let markers = [given(PLACEHOLDER), given(OLD_PLACEHOLDER), self.label("placeholder")];
        let is_true = |text| matches!(text, "1" | "t" | "T" | "true" | "True" | "TRUE");
        let placeholder = self.spec.scheduler_name == SCHEDULER && markers.into_iter().flatten().any(is_true);
        let group = given(TASK_GROUP_NAME);
        let declaration = given(TASK_GROUPS).map(|groups| [groups, given(POLICY).unwrap_or_default()]);
        (placeholder || group.is_some() || declaration.is_some()).then(|| GangRole {
            application: self.application(),
            group,
            placeholder,
            declaration,
        })
    }

    fn application(&self) -> String {
        let annotated = annotation(&self.metadata, APP_ID);
        let ids = [self.label(APP_ID), annotated, self.label("applicationId"), self.label("spark-app-selector")];
        let Some(id) = ids.into_iter().flatten().find(|id| !id.is_empty()) else {
            return format!("yunikorn-{}-autogen", super::namespace_of(&self.metadata)).chars().take(63).collect();
        };
        let unique = id.strip_suffix("-uniqueautogen").zip(self.metadata.uid.as_ref());
        unique.map_or_else(|| id.into(), |(stem, uid)| format!("{stem}-{uid}"))
    }
}

impl GangSpec {
    pub fn read(declaration: [&str; 2]) -> Self {
        let (groups, timeout) = (read_groups(declaration[0]), read_timeout(declaration[1]));
        let fault = match (&groups, &timeout) {
            (Err(fault), _) => Some(format!("{TASK_GROUPS}: {fault}. The gang's pods are planned for one by one")),
            (_, Err(fault)) => Some(format!("{POLICY}: {fault}. The default of 15 minutes applies")),
            _ => None,
        };
        Self {
            groups: groups.unwrap_or_default(),
            timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
            fault,
            written: declaration.map(Into::into),
        }
    }

    pub fn is_read_from(&self, declaration: [&str; 2]) -> bool {
        self.written == declaration
    }
}

impl TaskGroup {
    /// As far as scheduling can tell, the placeholder that YuniKorn makes for it.
    pub fn placeholder(&self, namespace: &str, application: &str) -> Pod {
        let requests = self.min_resource.clone().unwrap_or_default();
        let container = Container { resources: Demands { requests, ..Demands::default() }, ..Container::default() };
        let spec = PodSpec {
            containers: vec![container],
            node_selector: self.node_selector.clone(),
            tolerations: self.tolerations.clone(),
            affinity: self.affinity.clone(),
            topology_spread_constraints: self.topology_spread_constraints.clone(),
            ..PodSpec::default()
        };
        let mut pod = Pod { spec, ..Pod::default() };
        pod.metadata.namespace = Some(namespace.into());
        pod.metadata.labels.insert(self.labels.clone()).insert(APP_ID.into(), application.into());
        pod
    }
}

fn read_groups(text: &str) -> Result<Vec<TaskGroup>, String> {
    let entries: Option<Vec<Map<String, Value>>> =
        serde_json::from_str(text).map_err(|error| format!("write a JSON list of task groups ({error})"))?;
    // YuniKorn takes a field's name in any case.
    let respell = |(key, value): (String, Value)| {
        Some((FIELDS.into_iter().find(|field| field.eq_ignore_ascii_case(&key))?.to_owned(), value))
    };
    let entries =
        entries.into_iter().flatten().map(|entry| Value::Object(entry.into_iter().filter_map(respell).collect()));
    let groups: Vec<TaskGroup> =
        serde_path_to_error::deserialize(entries.collect::<Value>()).map_err(|error| error.to_string())?;

    let (mut faults, mut names) = (Faults::default(), BTreeSet::new());
    for (at, group) in groups.iter().enumerate() {
        let field = |name| format!("[{at}].{name}");
        faults.require(!group.name.is_empty() && names.insert(&group.name), field("name"), "give each group its own");
        faults.require(group.min_member > 0, field("minMember"), "write at least 1");
        match &group.min_resource {
            Some(amounts) => faults.check_amounts(&field("minResource"), amounts, &[]),
            None => faults.add(field("minResource"), "write what one member requests"),
        }
    }
    let members: u64 = groups.iter().map(|group| u64::from(group.min_member)).sum();
    faults.require(
        members <= MOST_MEMBERS,
        "minMember",
        format!("{members} in all is over the limit of {MOST_MEMBERS}"),
    );
    faults.into_result().map(|()| groups).map_err(|faults| faults.to_string())
}

fn read_timeout(policy: &str) -> Result<Duration, String> {
    let given = policy.split(' ').filter_map(|pair| pair.split_once('=')).rfind(|(key, _)| *key == TIMEOUT);
    match given.map(|(_, seconds)| seconds.parse()) {
        None | Some(Ok(0)) => Ok(DEFAULT_TIMEOUT),
        Some(Ok(seconds)) => Ok(Duration::from_secs(seconds)),
        Some(Err(_)) => Err(format!("write {TIMEOUT} as a whole number of seconds")),
    }
}
