//! Voluntary disruption: removing nodes that hold nothing, within their pools' budgets.

mod budget;
mod mark;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use tenon_api::conditions::{DISRUPTION_REASON, INITIALIZED};
use tenon_api::slim::PodFacts;
use tenon_api::{Conditioned, DisruptionReason, NodeClaim, NodePool, keys, slim};
use tenon_cloud::DisruptionMode;
use tenon_model::Text;

use self::budget::{Census, is_leaving};
use crate::clock::{left, since};
use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::objects::{is_deleted, is_set};
use crate::queue::{Next, Worker};
use crate::state::State;

/// On a pool, in place of the configuration's `disruption`.
const MODE: &str = "tenon.sh/disruption";
/// A burst of changes is looked at once.
const BREATHER: Duration = Duration::from_millis(250);
/// Budgets' schedules and pods' protections end with no event.
const RECHECK: Duration = Duration::from_secs(10);
/// A shorter `consolidateAfter` is simply waited out again after a restart.
const WORTH_RECORDING: Duration = Duration::from_secs(60);

type Pair = (Arc<NodeClaim>, Arc<slim::Node>);

pub(crate) struct Emptiness {
    context: Arc<Context>,
    started: Timestamp,
}

#[derive(Default)]
struct Survey {
    remove: Vec<Pair>,
    /// Marked for a removal that is not under way.
    stray: Vec<Pair>,
    /// Empty since a time that the claim does not show.
    unrecorded: Vec<(Arc<NodeClaim>, Timestamp)>,
    wait: Option<Duration>,
}

impl Survey {
    fn look_again_in(&mut self, delay: Duration) {
        self.wait = Some(self.wait.map_or(delay, |wait| wait.min(delay)));
    }
}

impl Worker for Emptiness {
    async fn step(&mut self) -> Result<Next> {
        tokio::time::sleep(BREATHER).await;
        let context = &*self.context;
        let survey = self.survey(&context.state(), context.clock.now());
        let record = async |(claim, time): &(Arc<NodeClaim>, Timestamp)| {
            let stamp =
                |claim: &mut NodeClaim| claim.status.get_or_insert_default().last_pod_event_time = Some(Time(*time));
            context.edit_status(&**claim, stamp).await
        };
        let outcomes = tokio::join!(
            join_all(survey.stray.iter().map(|(claim, node)| mark::undo(context, claim, node))),
            join_all(survey.remove.iter().map(|(claim, node)| mark::remove_if_empty(context, claim, node))),
            join_all(survey.unrecorded.iter().map(record)),
        );
        [outcomes.0, outcomes.1, outcomes.2].into_iter().flatten().collect::<Result<()>>()?;
        Ok(survey.wait.map_or(Next::WhenWoken, Next::After))
    }
}

impl Emptiness {
    pub fn new(context: Arc<Context>) -> Self {
        Self { started: context.clock.now(), context }
    }

    fn survey(&self, state: &State, now: Timestamp) -> Survey {
        let mut survey = Survey::default();
        let mut fleets: BTreeMap<&str, Vec<Pair>> = BTreeMap::new();
        for claim in state.index.claims() {
            let Some(node) = state.node_of(claim) else { continue };
            let marked = node.has_taint(keys::DISRUPTED_TAINT) || claim.condition(DISRUPTION_REASON).is_some();
            // A removal ends within the step that begins it, so any other mark was left by a failure or a crash.
            if marked && !is_deleted(&**claim) && !is_deleted(&**node) {
                survey.stray.push((claim.clone(), node.clone()));
            }
            fleets.entry(claim.pool().unwrap_or_default()).or_default().push((claim.clone(), node.clone()));
        }
        // The next plan, which wakes this loop, may want any empty node.
        let Some(wanted) = wanted(state) else { return survey };

        let metrics = &self.context.metrics;
        metrics.allowed_disruptions.reset();
        let mut eligible = 0;
        for pool in state.index.node_pools() {
            let (name, rules) = (pool.name_any(), &pool.spec.disruption);
            let mut fleet = fleets.remove(&*name).unwrap_or_default();
            let mut census = Census::default();
            fleet.iter().for_each(|(claim, node)| census.count(claim, node));
            let allowance = census.allowance(rules, DisruptionReason::Empty, now);
            metrics.allowed_disruptions.with_label_values(&[&*name, "Empty"]).set(allowance as f64);
            let Some(delay) = rules.consolidate_after.get().filter(|_| pool.spec.replicas.is_none()) else { continue };

            fleet.retain(|(claim, _)| !wanted.contains(&*claim.name_any()));
            fleet.retain(|pair| self.is_due(state, pair, delay, now, &mut survey));
            fleet.sort_by(|(a, _), (b, _)| price(b).total_cmp(&price(a)).then(a.metadata.name.cmp(&b.metadata.name)));
            eligible += fleet.len();
            for (claim, node) in fleet {
                if self.mode(pool) == DisruptionMode::Observe {
                    let message = "the node is empty, and would be removed if disruption were not set to observe";
                    if self.context.events.publish(Subject::of(&*node).normal("DisruptionBlocked", message)) {
                        tracing::info!(node = node.name_any(), "would remove an empty node, but only observes");
                    }
                } else if census.take(allowance, &node) {
                    survey.remove.push((claim, node));
                } else {
                    let message = "empty nodes are waiting for the pool's disruption budget";
                    self.context.events.publish(Subject::of(&**pool).normal("DisruptionBlocked", message));
                    survey.look_again_in(RECHECK);
                }
            }
        }
        metrics.eligible_nodes.with_label_values(&["empty"]).set(eligible as i64);
        survey
    }

    /// Whether the node has been empty for `delay`, and nothing protects it.
    fn is_due(
        &self,
        state: &State,
        (claim, node): &Pair,
        delay: Duration,
        now: Timestamp,
        survey: &mut Survey,
    ) -> bool {
        let name = node.name_any();
        let Some(initialized) = claim.condition(INITIALIZED).filter(|_| claim.is_true(INITIALIZED)) else {
            return false;
        };
        if is_leaving(claim, node) || node.is_held() || state.index.pods_on(&name).any(|pod| pod.is_reschedulable()) {
            return false;
        }
        if is_protected(node, state.index.pods_on(&name).map(|pod| &pod.facts), now) {
            let message = format!("the node is empty, but it or one of its pods has {}", keys::DO_NOT_DISRUPT);
            let event = Subject::of(&**node).normal("DisruptionBlocked", message);
            self.context.events.publish(event.muted_for(Duration::from_secs(3600)));
            survey.look_again_in(RECHECK);
            return false;
        }
        let recorded = claim.status.as_ref().and_then(|status| status.last_pod_event_time.as_ref()).map(|time| time.0);
        let seen = state.pod_events.get(&*name).copied();
        let emptied = seen.or(recorded).unwrap_or(self.started).max(initialized.last_transition_time.0);
        let Some(time_left) = left(emptied, delay, now) else { return true };
        if delay >= WORTH_RECORDING && recorded.is_none_or(|recorded| since(recorded, emptied).as_secs() > 0) {
            survey.unrecorded.push((claim.clone(), emptied));
        }
        survey.look_again_in(time_left);
        false
    }

    fn mode(&self, pool: &NodePool) -> DisruptionMode {
        match pool.annotations().get(MODE).map(|mode| mode.trim().to_lowercase()).as_deref() {
            None => self.context.settings.config.disruption,
            Some("act") => DisruptionMode::Act,
            Some("observe") => DisruptionMode::Observe,
            Some(other) => {
                let message = format!("{MODE} is {other:?}, which is taken as observe: write act or observe");
                self.context.events.publish(Subject::of(pool).warning("DisruptionBlocked", message));
                DisruptionMode::Observe
            }
        }
    }
}

/// The claims that pending pods are planned onto or nominated to, or `None` while the plan is out of date.
fn wanted(state: &State) -> Option<HashSet<Text>> {
    let unplanned =
        (state.batch.is_some() || state.planning) && state.index.unbound().any(|pod| state.index.is_demand(pod));
    if state.intent.is_none() || unplanned {
        return None;
    }
    let nominated = state.index.unbound().filter_map(|pod| state.index.claim_of_node(pod.nominated.as_ref()?));
    let is_going = |node: &str| {
        state.index.node(node).is_some_and(|node| is_deleted(&**node))
            || state.index.claim_of_node(node).is_some_and(|claim| is_deleted(&**claim))
    };
    // A slow drain's replacement stands empty meanwhile, and would be bought again as often as it was removed.
    let planned = state.intent.iter().flatten().filter(|(pod, _)| {
        state.index.pod(pod).is_some_and(|pod| pod.wants_node() || pod.node.as_deref().is_some_and(is_going))
    });
    Some(planned.map(|(_, claim)| claim.clone()).chain(nominated.map(|claim| claim.name_any().into())).collect())
}

fn is_protected<'a>(node: &slim::Node, mut pods: impl Iterator<Item = &'a PodFacts>, now: Timestamp) -> bool {
    is_set(node.annotations(), keys::DO_NOT_DISRUPT) || pods.any(|pod| pod.is_protected(now))
}

fn price(claim: &NodeClaim) -> f64 {
    claim.annotations().get(keys::PRICE).and_then(|price| price.parse().ok()).unwrap_or_default()
}
