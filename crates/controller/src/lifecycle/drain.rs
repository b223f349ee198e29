//! Removing a node's pods: which go now, and how.

use std::mem::{Discriminant, discriminant};
use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;
use tenon_api::{keys, slim};
use tenon_model::PodId;
use tokio::time::Instant;

use crate::clock::since;
use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::evict::evict;
use crate::index::PodRecord;
use crate::objects::{is_deleted, pod_id, uid};
use crate::pace::Backoff;
use crate::requests::pod_path;
use crate::state::State;

/// A drain is woken when a pod or a volume goes, but not when a protection runs out or a pod becomes stuck.
pub(super) const RECHECK: Duration = Duration::from_secs(5);
const EVICTION_RETRY: Backoff = Backoff { first: Duration::from_millis(100), longest: Duration::from_secs(10) };
const EVICTIONS_AT_ONCE: usize = 8;

#[derive(Default)]
pub(super) struct Drain {
    /// By pod UID, the requests that the watch may not show yet, and when each was granted.
    granted: FxHashMap<String, (Discriminant<Removal>, Instant)>,
    refusals: u32,
    evict_at: Option<Instant>,
}

/// A pod that has to be gone before its node may go.
#[derive(Clone, Debug, Default)]
pub(super) struct Tenant {
    id: PodId,
    uid: String,
    critical: bool,
    daemon: bool,
    /// It asks not to be disrupted.
    protected: bool,
    grace: Duration,
    /// When it will be killed, if it is terminating.
    ends: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Removal {
    /// Through the Eviction API, so that PodDisruptionBudgets hold.
    Evict,
    /// The node's deadline leaves the pod only this long, whatever protects it.
    Delete(Duration),
}

impl Tenant {
    fn new(id: PodId, uid: &str, facts: &slim::PodFacts, now: Timestamp) -> Self {
        Self {
            id,
            uid: uid.into(),
            critical: facts.critical,
            daemon: facts.daemon,
            protected: facts.is_protected(now),
            grace: facts.grace_period,
            ends: facts.deletion,
        }
    }
}

impl Drain {
    /// Removes the pods that are due, and returns how long to wait before the next step.
    pub async fn step(
        &mut self,
        context: &Context,
        node: &slim::Node,
        tenants: &[Tenant],
        deadline: Option<Timestamp>,
    ) -> Duration {
        let may_evict = self.evict_at.is_none_or(|at| at <= Instant::now());
        let now = context.clock.now();
        let mut due = removals(tenants, deadline, now);
        self.granted.retain(|_, (_, at)| at.elapsed() < RECHECK);
        due.retain(|(tenant, removal)| {
            let is_granted = self.granted.get(&tenant.uid).is_some_and(|(kind, _)| *kind == discriminant(removal));
            !is_granted && (may_evict || *removal != Removal::Evict)
        });
        let attempts: Vec<_> = due.iter().map(|(tenant, removal)| remove(context, tenant, *removal)).collect();
        let outcomes: Vec<_> = stream::iter(attempts).buffered(EVICTIONS_AT_ONCE).collect().await;
        for ((tenant, removal), _) in due.iter().zip(&outcomes).filter(|(_, outcome)| outcome.is_ok()) {
            self.granted.insert(tenant.uid.clone(), (discriminant(removal), Instant::now()));
        }
        let refusal = outcomes.into_iter().find_map(Result::err).map(|error| error.to_string());
        if refusal.is_some() {
            self.refusals += 1;
            self.evict_at = Some(Instant::now() + EVICTION_RETRY.after(self.refusals));
        } else if !due.is_empty() {
            self.refusals = 0;
        }
        let protected = tenants.iter().find(|tenant| tenant.protected && tenant.ends.is_none());
        if let Some(why) =
            refusal.or_else(|| protected.map(|tenant| format!("{} has {}", tenant.id, keys::DO_NOT_DISRUPT)))
            && context.events.publish(Subject::of(node).warning("FailedDraining", &why))
        {
            tracing::info!(node = node.name_any(), why, "a drain is held up");
        }
        let retry = self.evict_at.and_then(|at| at.checked_duration_since(Instant::now()));
        let waits = retry.into_iter().chain(deadline.and_then(|deadline| next_deletion(tenants, deadline, now)));
        waits.fold(RECHECK, Duration::min)
    }
}

async fn remove(context: &Context, tenant: &Tenant, removal: Removal) -> Result<()> {
    let Removal::Delete(grace) = removal else {
        return evict(context, &tenant.id, &tenant.uid, "its node is being removed").await;
    };
    let subject = Subject::pod(&tenant.id, &tenant.uid);
    let event = subject.normal("Disrupted", "deleted, as its node's terminationGracePeriod is ending");
    match context.api.delete::<IgnoredAny>(&pod_path(&tenant.id), &tenant.uid, Some(grace)).await {
        Ok(_) => drop(context.events.publish(event)),
        Err(error) if error.is_stale() => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

/// Reads the node's pods afresh, as one that the watch hides would end with its machine whatever its budget.
///
/// `None` if the node is vacant. Otherwise those of its pods that cannot be decoded, which no watch will bring.
pub(super) async fn last_tenants(context: &Context, node: &str) -> Result<Option<Vec<Tenant>>> {
    let pods = context.read_pods_on(node).await?;
    let (state, now) = (context.state(), context.clock.now());
    let is_seen = |pod: &slim::Pod| state.index.pods_on(node).any(|record| *record.uid == *uid(pod));
    let (mut unreadable, mut any_hidden) = (Vec::new(), false);
    for pod in pods {
        match pod {
            slim::Salvaged::Whole(pod) => any_hidden |= !is_deleted(&pod) && !is_seen(&pod),
            slim::Salvaged::Outline(pod) => {
                // A daemon may tolerate the taint, and would then come back for ever.
                let facts = Some(pod.facts()).filter(|facts| facts.is_drainable(now) && !facts.daemon);
                unreadable.extend(facts.map(|facts| Tenant::new(pod_id(&pod.metadata), uid(&pod), &facts, now)));
            }
        }
    }
    // The watch may have brought a pod while the list was on its way.
    let vacant = unreadable.is_empty() && !any_hidden && tenants(&state, node, now).is_empty();
    Ok((!vacant).then_some(unreadable))
}

pub(super) fn tenants(state: &State, node: &str, now: Timestamp) -> Vec<Tenant> {
    let tenant = |record: &Arc<PodRecord>| Tenant::new(record.pod.id.clone(), &record.uid, record, now);
    state.index.pods_on(node).filter(|pod| pod.is_drainable(now)).map(tenant).collect()
}

/// Ordinary pods go first and critical daemons last, as pods depend on daemons until they have stopped.
fn removals(tenants: &[Tenant], deadline: Option<Timestamp>, now: Timestamp) -> Vec<(&Tenant, Removal)> {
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
fn next_deletion(tenants: &[Tenant], deadline: Timestamp, now: Timestamp) -> Option<Duration> {
    tenants.iter().map(|tenant| since(now, deadline).saturating_sub(tenant.grace)).filter(|wait| !wait.is_zero()).min()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::node;
    use crate::script::{Script, refusal};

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

    #[tokio::test]
    async fn a_pod_that_cannot_be_read_is_evicted_within_its_budget_and_waited_for() {
        const EVICT: &str = "POST /api/v1/namespaces/shop/pods/web/eviction";
        let daemon =
            json!([{"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "d", "uid": "d", "controller": true}]);
        for (mut metadata, eviction, awaited) in [
            (json!({}), Some((EVICT, 201, json!({}))), true),
            (json!({}), Some(refusal(EVICT, 429)), true),
            (json!({"annotations": {keys::DO_NOT_DISRUPT: "true"}}), None, true),
            (json!({"annotations": {keys::DO_NOT_DISRUPT: "900000h"}}), None, true),
            (json!({"annotations": {keys::DO_NOT_DISRUPT: "1h"}}), Some((EVICT, 201, json!({}))), true),
            (json!({"ownerReferences": daemon}), None, false),
        ] {
            (metadata["namespace"], metadata["name"]) = ("shop".into(), "web".into());
            let spec = json!({"tolerations": [{"operator": "Novel"}], "terminationGracePeriodSeconds": 90});
            let pod = json!({"metadata": metadata, "spec": spec, "status": {"startTime": "1960-01-01T00:00:00Z"}});
            let list = ("GET /api/v1/pods", 200, json!({"metadata": {}, "items": [pod]}));
            let script = Script::new([list].into_iter().chain(eviction));
            let tenants = last_tenants(&script.context, "n").await.unwrap();
            assert_eq!(tenants.as_ref().map(|tenants| tenants[0].grace), awaited.then_some(secs(90)));
            Drain::default().step(&script.context, &node(&[]), &tenants.unwrap_or_default(), None).await;
            script.assert_played();
        }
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
