//! Which pods to remove from a node now, and how.

use std::time::Duration;

use jiff::Timestamp;
use tenon_model::PodId;

use crate::clock::since;

/// A pod that has to be gone before its node may go.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tenant {
    pub id: PodId,
    pub uid: String,
    pub critical: bool,
    pub daemon: bool,
    /// It asks not to be disrupted.
    pub protected: bool,
    pub grace: Duration,
    /// When it will be killed, if it is terminating.
    pub ends: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    /// Through the Eviction API, so that PodDisruptionBudgets hold.
    Evict,
    /// The node's deadline leaves the pod only this long, whatever protects it.
    Delete(Duration),
}

/// Ordinary pods go first and critical daemons last, as pods depend on daemons until they have stopped.
pub(crate) fn removals(tenants: &[Tenant], deadline: Option<Timestamp>, now: Timestamp) -> Vec<(&Tenant, Removal)> {
    let wave = |tenant: &Tenant| (tenant.critical, tenant.daemon);
    let current = tenants.iter().map(wave).min();
    let removal = |tenant: &Tenant| {
        let Some(time_left) = deadline.map(|deadline| since(now, deadline)).filter(|left| *left <= tenant.grace) else {
            return (Some(wave(tenant)) == current && !tenant.protected && tenant.ends.is_none())
                .then_some(Removal::Evict);
        };
        let grace = time_left.max(Duration::from_secs(1));
        let ends_in_time = tenant.ends.is_some_and(|ends| since(now, ends) <= grace + Duration::from_secs(1));
        (!ends_in_time).then_some(Removal::Delete(grace))
    };
    tenants.iter().filter_map(|tenant| Some((tenant, removal(tenant)?))).collect()
}

/// How long it is until the deadline next calls for a pod to be deleted.
pub(crate) fn next_deletion(tenants: &[Tenant], deadline: Timestamp, now: Timestamp) -> Option<Duration> {
    tenants.iter().map(|tenant| since(now, deadline).saturating_sub(tenant.grace)).filter(|wait| !wait.is_zero()).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn secs(seconds: u64) -> Duration {
        Duration::from_secs(seconds)
    }

    fn tenant(uid: &str) -> Tenant {
        Tenant { uid: uid.into(), grace: secs(30), ..Tenant::default() }
    }

    fn removed(tenants: &[Tenant], deadline: Option<u64>) -> Vec<(&str, Removal)> {
        let removals = removals(tenants, deadline.map(|seconds| NOW + secs(seconds)), NOW);
        removals.into_iter().map(|(tenant, how)| (&*tenant.uid, how)).collect()
    }

    #[test]
    fn each_wave_finishes_before_the_next_begins() {
        let tenants = [
            tenant("web"),
            Tenant { daemon: true, ..tenant("logs") },
            Tenant { critical: true, ..tenant("dns") },
            Tenant { critical: true, daemon: true, ..tenant("cni") },
        ];
        for (gone, next) in ["web", "logs", "dns", "cni"].into_iter().enumerate() {
            assert_eq!(removed(&tenants[gone..], None), [(next, Removal::Evict)]);
        }
    }

    #[test]
    fn protected_and_terminating_pods_hold_their_wave() {
        for holder in [Tenant { protected: true, ..tenant("job") }, Tenant { ends: Some(NOW), ..tenant("job") }] {
            assert_eq!(removed(&[holder, Tenant { daemon: true, ..tenant("logs") }], None), []);
        }
    }

    #[test]
    fn a_deadline_deletes_a_pod_in_time_for_its_grace_period() {
        let tenants = [Tenant { protected: true, ..tenant("job") }];
        assert_eq!(removed(&tenants, Some(31)), []);
        assert_eq!([31, 30].map(|left| next_deletion(&tenants, NOW + secs(left), NOW)), [Some(secs(1)), None]);
        assert_eq!(removed(&tenants, Some(30)), [("job", Removal::Delete(secs(30)))]);
        assert_eq!(removed(&tenants, Some(0)), [("job", Removal::Delete(secs(1)))]);
    }

    #[test]
    fn a_terminating_pod_is_hurried_only_if_it_would_outlast_the_deadline() {
        let ending = |seconds| [Tenant { ends: Some(NOW + secs(seconds)), ..tenant("job") }];
        assert_eq!(removed(&ending(10), Some(10)), []);
        assert_eq!(removed(&ending(25), Some(10)), [("job", Removal::Delete(secs(10)))]);
    }
}
