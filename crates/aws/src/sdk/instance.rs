//! What Tenon keeps of an instance's description.

use aws_sdk_ec2::types::{self, CapacityReservationPreference, InstanceLifecycleType, InstanceStateName};
use jiff::Timestamp;
use tenon_cloud::Machine;
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND, RESERVED, SPOT, ZONE, present};

use super::tags;
use crate::class::STAMP;
use crate::labels::{PLACEMENT_GROUP_PARTITION, RESERVATION_ID};

pub(crate) const PROFILE: &str = "karpenter.k8s.aws/instance-profile-name";

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Instance {
    pub id: String,
    pub state: State,
    pub zone: String,
    pub instance_type: String,
    pub capacity_type: &'static str,
    pub image_id: Option<String>,
    pub subnet_id: String,
    pub security_groups: Vec<String>,
    pub reservation_id: Option<String>,
    pub partition: Option<i32>,
    pub profile: Option<String>,
    pub launched: Timestamp,
    /// Whether its tags say that it was launched for this cluster.
    pub ours: bool,
    pub named: bool,
    pub claim: Option<String>,
    pub claim_uid: Option<String>,
    /// Of its class when it was launched, as `VERSION/HASH`.
    pub class_hash: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum State {
    #[default]
    Alive,
    ShuttingDown,
    Terminated,
}

/// The id in `aws:///ZONE/ID`.
pub(crate) fn instance_id(provider_id: &str) -> Option<&str> {
    let (_, id) = provider_id.strip_prefix("aws://")?.rsplit_once('/')?;
    // It goes into filters, which take wildcards.
    id.strip_prefix("i-").is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_alphanumeric())).then_some(id)
}

impl Instance {
    pub fn described(instance: &types::Instance, cluster: &str) -> Option<Self> {
        let tag = |key| tags::value(instance.tags(), key).map(str::to_owned);
        // An on-demand instance may happen to fill an open reservation, and outlives it.
        let preference =
            instance.capacity_reservation_specification().and_then(|s| s.capacity_reservation_preference());
        let bound = preference == Some(&CapacityReservationPreference::CapacityReservationsOnly);
        let reservation_id = instance.capacity_reservation_id.clone().filter(|_| bound);
        let spot = instance.spot_instance_request_id.is_some()
            || instance.instance_lifecycle == Some(InstanceLifecycleType::Spot);
        let profile = instance.iam_instance_profile().and_then(|profile| profile.arn()?.rsplit('/').next());
        let launched = instance.launch_time().and_then(|time| Timestamp::from_second(time.secs()).ok());
        Some(Self {
            id: instance.instance_id.clone()?,
            state: match instance.state().and_then(|state| state.name()) {
                Some(InstanceStateName::Terminated) => State::Terminated,
                Some(InstanceStateName::ShuttingDown) => State::ShuttingDown,
                _ => State::Alive,
            },
            zone: instance.placement()?.availability_zone.clone()?,
            instance_type: instance.instance_type()?.as_str().into(),
            capacity_type: match (spot, &reservation_id) {
                (true, _) => SPOT,
                (false, Some(_)) => RESERVED,
                (false, None) => ON_DEMAND,
            },
            image_id: instance.image_id.clone(),
            subnet_id: instance.subnet_id.clone().unwrap_or_default(),
            security_groups: instance.security_groups().iter().filter_map(|group| group.group_id.clone()).collect(),
            reservation_id,
            partition: instance.placement()?.partition_number,
            profile: profile.map(str::to_owned),
            launched: launched.unwrap_or_else(Timestamp::now),
            ours: tags::are_ours(instance.tags(), cluster),
            named: tag(tags::NAME).is_some(),
            claim: tag(tags::CLAIM),
            claim_uid: tag(tags::CLAIM_UID),
            class_hash: tag(tags::CLASS_HASH),
        })
    }

    pub fn machine(&self) -> Machine {
        let partition = self.partition.map(|partition| partition.to_string());
        let mut annotations = STAMP.annotations(self.class_hash.as_deref());
        annotations.extend(present(&[(PROFILE, self.profile.as_deref())]));
        Machine {
            provider_id: format!("aws:///{}/{}", self.zone, self.id),
            claim: self.claim.clone(),
            // Karpenter names the claim only after registration.
            anonymous: self.claim.is_none(),
            labels: present(&[
                (INSTANCE_TYPE, Some(&self.instance_type)),
                (ZONE, Some(&self.zone)),
                (CAPACITY_TYPE, Some(self.capacity_type)),
                (RESERVATION_ID, self.reservation_id.as_deref()),
                (PLACEMENT_GROUP_PARTITION, partition.as_deref()),
            ]),
            annotations,
            image_id: self.image_id.clone(),
            created: self.launched,
            ..Machine::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_instance_id_is_read_from_a_provider_id() {
        assert_eq!(instance_id("aws:///us-east-1a/i-0abc"), Some("i-0abc"));
        for other in ["aws:///us-east-1a/i-*", "kwok://i-0abc", "aws:///us-east-1a/fargate-1", ""] {
            assert_eq!(instance_id(other), None);
        }
    }

    #[test]
    fn an_instance_is_ours_only_with_this_clusters_tags_and_a_class() {
        let ours = |keys: &[(&str, &str)]| {
            let tags = keys.iter().map(|&(key, value)| (key.into(), value.into())).collect();
            tags::are_ours(&tags::to_sdk(&tags), "prod")
        };
        let (owned, pool, class) =
            (("kubernetes.io/cluster/prod", "owned"), ("karpenter.sh/nodepool", "a"), (tags::CLASS, "a"));
        assert!(ours(&[owned, pool, class, (tags::CLUSTER, "prod")]));
        assert!(!ours(&[owned, pool, class, (tags::CLUSTER, "prod-2")]));
        assert!(!ours(&[("kubernetes.io/cluster/prod-2", "owned"), pool, class]));
        assert!(!ours(&[owned, (tags::CLUSTER, "prod")]));
    }
}
