//! Comparing claims and their instances with their classes as those are now.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use tenon_api::NodeClaim;
use tenon_cloud::{Notice, Review, Threat};
use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, ON_DEMAND};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::Shared;
use super::instance::instance_id;
use super::resolve::Resolved;
use crate::class::STAMP;
use crate::labels::{PLACEMENT_GROUP_ID, RESERVATION_ID, RESERVATION_INTERRUPTIBLE, RESERVATION_TYPE};

const IMAGE_DRIFT: &str = "AMIDrift";
const GROUP_DRIFT: &str = "SecurityGroupDrift";
const SUBNET_DRIFT: &str = "SubnetDrift";
const RESERVATION_DRIFT: &str = "CapacityReservationDrift";
const PLACEMENT_DRIFT: &str = "PlacementGroupDrift";
/// What is read from instances seldom changes, and a list of them is large.
const RELIST: Duration = Duration::from_mins(5);

/// What only EC2 knows of an instance.
struct Sighting {
    subnet: String,
    security_groups: BTreeSet<String>,
    reserved: bool,
}

#[derive(Default)]
pub(super) struct Drift(Mutex<Listed>);

#[derive(Default)]
struct Listed {
    at: Option<Instant>,
    classes: HashMap<String, Selection>,
    instances: HashMap<String, Sighting>,
}

/// The ids of the subnets, security groups and reservations of a class.
type Selection = BTreeSet<String>;

impl Drift {
    pub async fn review(&self, shared: &Shared, claims: &[Arc<NodeClaim>]) -> BTreeMap<String, Review> {
        let classes = shared.resolved.borrow().clone();
        if claims.is_empty() || classes.is_empty() {
            return BTreeMap::new();
        }
        let mut listed = self.0.lock().await;
        listed.refresh(shared, &classes).await;
        let hashed: HashMap<_, _> =
            classes.iter().map(|(name, class)| (&**name, (class, class.class.spec.hash()))).collect();
        let reviewed = claims.iter().filter_map(|claim| {
            let (class, hash) = hashed.get(&*claim.spec.node_class_ref.name)?;
            let id = instance_id(claim.provider_id()?)?;
            Some((claim.name_any(), judge(claim, id, listed.instances.get(id), class, hash)))
        });
        reviewed.collect()
    }
}

impl Listed {
    /// A change of selection calls for a fresh look: a reservation that has left a class may have ended.
    async fn refresh(&mut self, shared: &Shared, classes: &BTreeMap<String, Arc<Resolved>>) {
        let selection = |class: &Resolved| -> Selection {
            let subnets = class.subnets.iter().map(|subnet| &subnet.id);
            let groups = class.security_groups.iter().map(|group| &group.id);
            subnets.chain(groups).chain(class.reservations.iter().map(|one| &one.id)).cloned().collect()
        };
        let classes: HashMap<_, _> = classes.iter().map(|(name, class)| (name.clone(), selection(class))).collect();
        if classes == self.classes && self.at.is_some_and(|at| at.elapsed() < RELIST) {
            return;
        }
        *self = Self::default();
        match shared.instances.list().await {
            Ok(instances) => {
                let sightings = instances.iter().map(|instance| {
                    let sighting = Sighting {
                        subnet: instance.subnet_id.clone(),
                        security_groups: instance.security_groups.iter().cloned().collect(),
                        reserved: instance.reservation_id.is_some(),
                    };
                    (instance.id.clone(), sighting)
                });
                *self = Self { at: Some(Instant::now()), classes, instances: sightings.collect() };
            }
            Err(error) => tracing::warn!(%error, "could not list instances to check them for drift"),
        }
    }
}

fn judge(claim: &NodeClaim, id: &str, instance: Option<&Sighting>, class: &Resolved, hash: &str) -> Review {
    let label = |key: &str| claim.labels().get(key).map(String::as_str);
    let mut review = Review::default();

    let reservation = label(RESERVATION_ID).map(|id| class.reservations.iter().find(|one| one.id == id));
    if reservation.flatten().is_some_and(|reservation| reservation.expiring) {
        review.notice = Some(Notice {
            machine: id.into(),
            threat: Threat::Ending,
            reason: "CapacityBlockExpiring",
            message: "the instance's capacity block is about to end".into(),
            kind: "capacity_block_expiring",
        });
    }
    // EC2 ends the instances of other kinds of reservation.
    let outlives =
        label(RESERVATION_TYPE) != Some("capacity-block") && label(RESERVATION_INTERRUPTIBLE) != Some("true");
    if reservation.is_some() && outlives && instance.is_some_and(|instance| !instance.reserved) {
        review.labels =
            [RESERVATION_ID, RESERVATION_TYPE, RESERVATION_INTERRUPTIBLE].map(|key| (key.into(), None)).into();
        review.labels.insert(CAPACITY_TYPE.into(), Some(ON_DEMAND.into()));
    }

    let image = claim.status.as_ref().and_then(|status| status.image_id.as_deref());
    let wanted = label(INSTANCE_TYPE).and_then(|name| class.image_for(class.catalog.get(name)?));
    let is_superseded = |image: &str| match wanted {
        Some(wanted) => wanted.id != image,
        None => class.images.iter().all(|other| other.id != image),
    };
    let groups: BTreeSet<_> = class.security_groups.iter().map(|group| &group.id).collect();
    let findings = [
        (IMAGE_DRIFT, image.map(is_superseded)),
        (GROUP_DRIFT, instance.map(|instance| !instance.security_groups.iter().eq(groups))),
        (SUBNET_DRIFT, instance.map(|instance| class.subnets.iter().all(|subnet| subnet.id != instance.subnet))),
        (RESERVATION_DRIFT, instance.map(|instance| instance.reserved && reservation == Some(None))),
        (PLACEMENT_DRIFT, Some(label(PLACEMENT_GROUP_ID) != class.placement_group.as_ref().map(|group| &*group.id))),
    ];
    Review { labels: review.labels, notice: review.notice, ..STAMP.review(claim, hash, &findings) }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::{from_value, json};
    use tenon_api::conditions::DRIFTED;
    use tenon_api::{Conditioned, Verdict};
    use tenon_cloud::CLASS_DRIFT;

    use super::*;
    use crate::sdk::resolve::Reservation;
    use crate::sdk::template::tests::resolved;

    struct Case {
        claim: NodeClaim,
        instance: Option<Sighting>,
        class: Resolved,
    }

    /// The review of a claim that matches its class but for `edit`.
    fn review(edit: impl FnOnce(&mut Case)) -> Review {
        let claim = json!({
            "metadata": {"annotations": {STAMP.hash_key: "hash", STAMP.version_key: STAMP.version}},
            "spec": {"requirements": [], "nodeClassRef": {"group": "g", "kind": "k", "name": "default"}},
            "status": {"imageID": "ami-1"},
        });
        let class = resolved(json!({}));
        let instance =
            Sighting { subnet: class.subnets[0].id.clone(), security_groups: ["sg-1".into()].into(), reserved: false };
        let mut case = Case { claim: from_value(claim).unwrap(), instance: Some(instance), class };
        edit(&mut case);
        judge(&case.claim, "i-1", case.instance.as_ref(), &case.class, "hash")
    }

    impl Case {
        fn stamp(&mut self, version: &str) {
            *self.claim.annotations_mut() =
                [(STAMP.hash_key.into(), "other".into()), (STAMP.version_key.into(), version.into())].into();
        }

        fn report(&mut self, reason: &str) {
            self.claim.set_condition(DRIFTED, Verdict::true_because(reason, ""), Timestamp::UNIX_EPOCH);
        }

        fn reserve(&mut self, still: bool) {
            self.claim.labels_mut().insert(RESERVATION_ID.into(), "cr-1".into());
            self.instance.as_mut().unwrap().reserved = still;
        }
    }

    #[test]
    fn each_difference_has_its_reason() {
        assert_eq!(review(|_| {}), Review::default());
        assert_eq!(review(|case| case.stamp(STAMP.version)).drift, Some(CLASS_DRIFT));
        assert_eq!(review(|case| case.class.images[0].id = "ami-2".into()).drift, Some(IMAGE_DRIFT));
        assert_eq!(review(|case| case.class.security_groups.clear()).drift, Some(GROUP_DRIFT));
        assert_eq!(review(|case| case.class.subnets.clear()).drift, Some(SUBNET_DRIFT));
        assert_eq!(review(|case| case.reserve(true)).drift, Some(RESERVATION_DRIFT));
        let grouped = review(|case| _ = case.claim.labels_mut().insert(PLACEMENT_GROUP_ID.into(), "pg-1".into()));
        assert_eq!(grouped.drift, Some(PLACEMENT_DRIFT));
    }

    #[test]
    fn a_takeover_drifts_nothing_and_forgets_no_drift() {
        for (reported, hash, drift) in
            [(None, "hash", None), (Some(IMAGE_DRIFT), "hash", None), (Some(CLASS_DRIFT), "other", Some(CLASS_DRIFT))]
        {
            let review = review(|case| {
                case.stamp("v5");
                reported.into_iter().for_each(|reason| case.report(reason));
            });
            let stamps = [STAMP.hash_key, STAMP.version_key].map(|key| &*review.annotations[key]);
            assert_eq!((stamps, review.drift), ([hash, STAMP.version], drift));
        }
    }

    #[test]
    fn an_instance_that_was_not_seen_keeps_its_verdict() {
        assert_eq!(review(|case| case.instance = None).drift, None);
        let unseen = review(|case| {
            case.instance = None;
            case.report(SUBNET_DRIFT);
        });
        assert_eq!(unseen.drift, Some(SUBNET_DRIFT));
    }

    #[test]
    fn an_instance_whose_reservation_has_ended_is_on_demand() {
        let review = review(|case| case.reserve(false));
        assert_eq!(review.labels[CAPACITY_TYPE].as_deref(), Some(ON_DEMAND));
        assert_eq!((&review.labels[RESERVATION_ID], review.drift), (&None, None));
    }

    #[test]
    fn an_expiring_block_is_emptied() {
        for expiring in [false, true] {
            let review = review(|case| {
                case.reserve(true);
                case.class.reservations.push(Reservation {
                    ours: 0,
                    id: "cr-1".into(),
                    instance_type: String::new(),
                    zone: String::new(),
                    owner_id: String::new(),
                    match_criteria: String::new(),
                    capacity_block: true,
                    interruptible: false,
                    available: 0,
                    end: None,
                    expiring,
                });
            });
            assert_eq!(review.notice.map(|notice| notice.threat), expiring.then_some(Threat::Ending));
        }
    }
}
