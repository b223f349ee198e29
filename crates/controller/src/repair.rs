//! Removing nodes that stay unhealthy, unless so many are that the fault is unlikely to be theirs.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use tenon_api::{NodeClaim, slim};
use tenon_cloud::RepairPolicy;
use tenon_model::labels::{CAPACITY_TYPE, NODE_POOL};

use crate::clock::left;
use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::index::Index;
use crate::lifecycle::end_grace;
use crate::objects::{is_deleted, label};
use crate::queue::{Next, Worker};

const MOST_UNHEALTHY_PERCENT: usize = 20;
/// The least time between two looks at all the nodes.
const REST: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_mins(15);

pub(crate) struct Repair(pub Arc<Context>);

#[derive(Default)]
struct Triage {
    /// Each with the condition that condemns it.
    remove: Vec<(Arc<NodeClaim>, &'static str)>,
    /// Each with the reason.
    blocked: Vec<(Arc<slim::Node>, String)>,
    wait: Option<Duration>,
}

impl Worker for Repair {
    async fn step(&mut self) -> Result<Next> {
        let context = &*self.0;
        let triage = triage(&context.state().index, context.cloud.repair_policies(), context.clock.now());
        for (node, why) in &triage.blocked {
            if context.events.publish(Subject::of(&**node).warning("NodeRepairBlocked", why).muted_for(REMINDER)) {
                tracing::warn!(node = node.name_any(), why, "a repair is held back");
            }
        }
        let outcomes = join_all(triage.remove.iter().map(|(claim, condition)| remove(context, claim, condition))).await;
        if triage.remove.iter().any(|(claim, _)| !is_deleted(&**claim)) {
            context.state().replan_at_once();
        }
        outcomes.into_iter().collect::<Result<()>>()?;
        tokio::time::sleep(REST).await;
        Ok(triage.wait.map_or(Next::WhenWoken, |wait| Next::After(wait.saturating_sub(REST))))
    }
}

/// A claim that is leaving already loses its grace too, or its drain could wait for a dead kubelet for ever.
async fn remove(context: &Context, claim: &NodeClaim, condition: &str) -> Result<()> {
    end_grace(context, claim).await?;
    if !is_deleted(claim) {
        tracing::warn!(claim = claim.name_any(), condition, "a node has been unhealthy for too long");
        context.delete_claim(claim, "unhealthy").await?;
        let image = claim.status.as_ref().and_then(|status| status.image_id.as_deref()).unwrap_or_default();
        let series = [&snake_case(condition), label(claim, NODE_POOL), label(claim, CAPACITY_TYPE), image];
        context.metrics.claims_repaired.with_label_values(&series).inc();
    }
    Ok(())
}

#[derive(Default)]
struct Census {
    nodes: usize,
    unhealthy: usize,
}

fn triage(index: &Index, policies: &[RepairPolicy], now: Timestamp) -> Triage {
    // By pool, and the whole cluster under `None`.
    let mut censuses: FxHashMap<Option<&str>, Census> = FxHashMap::default();
    let mut ailing = Vec::new();
    for node in index.nodes() {
        let ailment = ailment(node, policies, now);
        for scope in [None, Some(label(&**node, NODE_POOL))] {
            let census = censuses.entry(scope).or_default();
            census.nodes += 1;
            census.unhealthy += usize::from(ailment.is_some());
        }
        ailing.extend(ailment.and_then(|ailment| Some((index.claim_of_node(&node.name_any())?, node, ailment))));
    }

    let mut triage = Triage::default();
    let mut waits = Vec::new();
    for (claim, node, (time_left, condition)) in ailing {
        // A node that has not registered may lack its pool's label.
        let Some(Census { nodes, unhealthy }) = censuses.get(&claim.pool()).or(censuses.get(&None)) else { continue };
        if let Some(time_left) = time_left {
            waits.push(time_left);
        } else if *unhealthy <= (nodes * MOST_UNHEALTHY_PERCENT).div_ceil(100) {
            triage.remove.push((claim.clone(), condition));
        } else {
            let scope = claim.pool().map_or_else(|| "the cluster".into(), |pool| format!("the pool {pool}"));
            let why = format!("it is not replaced while over {MOST_UNHEALTHY_PERCENT}% of {scope} is unhealthy");
            triage.blocked.push((node.clone(), why));
            waits.push(REMINDER);
        }
    }
    Triage { wait: waits.into_iter().min(), ..triage }
}

/// The unhealthy condition whose toleration ends first, with what is left of that.
fn ailment(node: &slim::Node, policies: &[RepairPolicy], now: Timestamp) -> Option<(Option<Duration>, &'static str)> {
    let matched = policies.iter().filter_map(|policy| {
        let condition = node.condition(policy.condition).filter(|condition| condition.status == policy.status)?;
        // With no time on it, nothing shows that it has lasted.
        let began = condition.last_transition_time.as_ref().map_or(now, |time| time.0);
        Some((left(began, policy.toleration, now), policy.condition))
    });
    matched.min()
}

fn snake_case(name: &str) -> String {
    let mut words = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !words.is_empty() {
            words.push('_');
        }
        words.push(letter.to_ascii_lowercase());
    }
    words
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures::NOW;
    use crate::index::tests::{claim, index, node};

    const POLICIES: [RepairPolicy; 2] =
        [RepairPolicy::minutes("Ready", "False", 30), RepairPolicy::minutes("GpuReady", "False", 10)];

    /// A pool of `size` nodes. The first ones have had a condition False for so many minutes.
    fn judged(size: usize, ailments: &[&[(&str, u64)]]) -> Triage {
        let mut index = index();
        for number in 0..size {
            let name = format!("n{number}");
            let condition = |(kind, minutes): &(&str, u64)| json!({"type": kind, "status": "False", "lastTransitionTime": NOW - Duration::from_mins(*minutes)});
            let conditions: Vec<_> = ailments.get(number).into_iter().copied().flatten().map(condition).collect();
            let labels = json!({NODE_POOL: "default"});
            index.apply(node(&name, json!({"metadata": {"labels": labels}, "status": {"conditions": conditions}})));
            index.apply(claim(&name, json!({"status": {"providerID": name}})));
            index.apply(node(&format!("other{number}"), json!({})));
        }
        triage(&index, &POLICIES, NOW)
    }

    #[test]
    fn a_node_goes_when_its_first_toleration_ends() {
        let early = judged(1, &[&[("Ready", 25), ("GpuReady", 2), ("Unlisted", 99)]]);
        assert_eq!((early.remove.len(), early.wait), (0, Some(Duration::from_mins(5))));
        let due = judged(1, &[&[("Ready", 25), ("GpuReady", 10)]]);
        assert_eq!(due.remove.iter().map(|(_, condition)| snake_case(condition)).collect::<Vec<_>>(), ["gpu_ready"]);
    }

    #[test]
    fn repair_stops_while_over_a_fifth_of_the_pool_is_unhealthy_however_briefly() {
        for (size, removed, blocked) in [(5, 0, 1), (6, 1, 0)] {
            let triage = judged(size, &[&[("Ready", 31)], &[("Ready", 0)]]);
            assert_eq!((triage.remove.len(), triage.blocked.len()), (removed, blocked), "of {size}");
        }
    }
}
