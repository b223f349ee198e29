//! The series that the controllers keep. Those named `karpenter_*` have Karpenter's labels and meaning.
//!
//! Those of single nodes, pods and claims are not kept: each scrape works them out from the index.

mod conditions;
mod fleet;
mod history;
mod lapsed;
mod nodes;
mod pods;
mod process;
mod scrape;
mod summary;
#[cfg(test)]
mod tests;
mod text;
mod types;

use std::sync::{Arc, OnceLock};

use prometheus::core::Collector;
use prometheus::{
    CounterVec, Gauge, GaugeVec, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, Result, exponential_buckets,
};
use tenon_api::NodeClassRef;

pub(crate) use self::conditions::Tracked;
pub(crate) use self::history::History;
use self::lapsed::Living;
pub use self::scrape::Scraper;
use self::summary::Summary;
pub(crate) use self::text::resource_type;
use self::types::TypeMetrics;
use crate::context::Context;

pub struct Metrics {
    pub(crate) api_requests: IntCounterVec,
    pub(crate) synced: IntGauge,
    pub(crate) leading: IntGaugeVec,
    pub(crate) shadow_hourly_cost: GaugeVec,
    pub(crate) shadow_drifted_nodes: IntGauge,
    pub(crate) all_plan_seconds: HistogramVec,
    pub(crate) queue_depth: IntGaugeVec,
    pub(crate) plan_seconds: HistogramVec,
    pub(crate) unschedulable_pods: IntGaugeVec,
    pub(crate) plan_violations: IntCounter,
    pub(crate) claims_created: IntCounterVec,
    pub(crate) claims_disrupted: IntCounterVec,
    pub(crate) claims_repaired: IntCounterVec,
    pub(crate) claims_terminated: IntCounterVec,
    pub(crate) claim_termination_seconds: HistogramVec,
    pub(crate) machine_termination_seconds: HistogramVec,
    pub(crate) node_termination_seconds: Summary,
    pub(crate) nodes_created: IntCounterVec,
    pub(crate) nodes_terminated: IntCounterVec,
    pub(crate) steered_pods: IntCounterVec,
    pub(crate) missed_placements: IntCounterVec,
    pub(crate) backed_off_workloads: IntGauge,
    pub(crate) evictions: IntCounterVec,
    pub(crate) disruption_decisions: IntCounterVec,
    pub(crate) stopped_moves: IntCounterVec,
    pub(crate) search_seconds: HistogramVec,
    pub(crate) savings: CounterVec,
    pub(crate) possible_saving: Gauge,
    pub(crate) eligible_nodes: IntGaugeVec,
    pub(crate) allowed_disruptions: GaugeVec,
    pub(crate) pool_limit: GaugeVec,
    pub(crate) pool_usage: GaugeVec,
    pub(crate) pool_hourly_cost: GaugeVec,
    pub(crate) types: TypeMetrics,
    leads: OnceLock<()>,
}

pub(crate) fn register<M: Collector + Clone + 'static>(registry: &Registry, metric: Result<M>) -> Result<M> {
    let metric = metric?;
    registry.register(Box::new(metric.clone()))?;
    Ok(metric)
}

impl Metrics {
    pub fn new(registry: &Registry) -> Result<Self> {
        let counter = |name, help, by: &[&str]| register(registry, IntCounterVec::new(Opts::new(name, help), by));
        let count = |name, help, by: &[&str]| register(registry, IntGaugeVec::new(Opts::new(name, help), by));
        let gauge = |name, help, by: &[&str]| register(registry, GaugeVec::new(Opts::new(name, help), by));
        let single = |name, help| register(registry, IntGauge::new(name, help));
        let seconds = |name, help, by: &[&str], shortest| {
            let options = HistogramOpts::new(name, help).buckets(exponential_buckets(shortest, 2.0, 16)?);
            register(registry, HistogramVec::new(options, by))
        };
        count("karpenter_build_info", "Always 1.", &["version"])?
            .with_label_values(&[env!("CARGO_PKG_VERSION")])
            .set(1);
        Ok(Self {
            api_requests: counter("client_go_request_total", "Requests to the API server.", &["code", "method"])?,
            synced: single("karpenter_cluster_state_synced", "1 once every kind has been listed.")?,
            leading: count("leader_election_master_status", "1 on the leader, and 0 on a standby.", &["name"])?,
            shadow_hourly_cost: gauge(
                "tenon_shadow_hourly_cost",
                "What a pool's nodes cost now, and what they would after Tenon's moves.",
                &["nodepool", "fleet"],
            )?,
            shadow_drifted_nodes: single("tenon_shadow_drifted_nodes", "Nodes that only Tenon would call drifted.")?,
            all_plan_seconds: seconds(
                "tenon_plan_duration_seconds",
                "Time to make and check a plan or a search, with pods pending or none.",
                &["kind"],
                0.001,
            )?,
            queue_depth: count("karpenter_scheduler_queue_depth", "Pods in the plan being made.", &["controller"])?,
            plan_seconds: seconds(
                "karpenter_scheduler_scheduling_duration_seconds",
                "Time to make and check a plan.",
                &["controller"],
                0.001,
            )?,
            unschedulable_pods: count(
                "karpenter_scheduler_unschedulable_pods_count",
                "Pods that the latest plan could not place.",
                &["controller"],
            )?,
            plan_violations: register(
                registry,
                IntCounter::new("tenon_plan_violations_total", "Faults that the checker found in plans."),
            )?,
            claims_created: counter(
                "karpenter_nodeclaims_created_total",
                "NodeClaims created.",
                &["reason", "nodepool", "min_values_relaxed"],
            )?,
            claims_disrupted: counter(
                "karpenter_nodeclaims_disrupted_total",
                "NodeClaims that Tenon chose to delete.",
                &["reason", "nodepool", "capacity_type"],
            )?,
            claims_repaired: counter(
                "karpenter_nodeclaims_unhealthy_disrupted_total",
                "NodeClaims deleted because their node stayed unhealthy.",
                &["condition", "nodepool", "capacity_type", "image_id"],
            )?,
            claims_terminated: counter(
                "karpenter_nodeclaims_terminated_total",
                "NodeClaims released once their machine had gone.",
                &["nodepool", "capacity_type", "zone"],
            )?,
            claim_termination_seconds: seconds(
                "karpenter_nodeclaims_termination_duration_seconds",
                "Time from a NodeClaim's deletion to its release.",
                &["nodepool"],
                1.0,
            )?,
            machine_termination_seconds: seconds(
                "karpenter_nodeclaims_instance_termination_duration_seconds",
                "Time from asking the cloud to delete a machine until it had gone.",
                &["nodepool"],
                1.0,
            )?,
            node_termination_seconds: Summary::default(),
            nodes_created: counter("karpenter_nodes_created_total", "Nodes registered.", &["nodepool", "zone"])?,
            nodes_terminated: counter("karpenter_nodes_terminated_total", "Nodes released.", &["nodepool", "zone"])?,
            steered_pods: counter(
                "tenon_steered_pods_total",
                "Steered pods, by whether they landed on the planned node.",
                &["outcome"],
            )?,
            missed_placements: counter(
                "tenon_missed_placements_total",
                "Times that a pod was found not to have got the node that was planned for it.",
                &["kind"],
            )?,
            backed_off_workloads: single(
                "tenon_backed_off_workloads",
                "Workloads for which nothing is bought, since new nodes keep failing to take their pods.",
            )?,
            evictions: counter("karpenter_pods_eviction_requests_total", "Eviction requests.", &["code"])?,
            disruption_decisions: counter(
                "karpenter_voluntary_disruption_decisions_total",
                "Voluntary disruptions begun.",
                &["decision", "reason", "consolidation_type"],
            )?,
            stopped_moves: counter(
                "karpenter_voluntary_disruption_queue_failures_total",
                "Voluntary disruptions that were stopped and undone.",
                &["decision", "reason", "consolidation_type"],
            )?,
            search_seconds: seconds(
                "karpenter_voluntary_disruption_decision_evaluation_duration_seconds",
                "Time to search for moves and check them.",
                &["reason", "consolidation_type"],
                0.001,
            )?,
            savings: register(
                registry,
                CounterVec::new(
                    Opts::new("tenon_hourly_savings_total", "What finished moves took off the hourly cost."),
                    &["nodepool"],
                ),
            )?,
            possible_saving: register(
                registry,
                Gauge::new("tenon_possible_hourly_saving", "What the moves of the latest search would save."),
            )?,
            eligible_nodes: count(
                "karpenter_voluntary_disruption_eligible_nodes",
                "Nodes that could be disrupted, budgets aside.",
                &["reason"],
            )?,
            allowed_disruptions: gauge(
                "karpenter_nodepools_allowed_disruptions",
                "Nodes that a pool's budgets let leave at once.",
                &["nodepool", "reason"],
            )?,
            pool_limit: gauge("karpenter_nodepools_limit", "A pool's limits.", &["resource_type", "nodepool"])?,
            pool_usage: gauge("karpenter_nodepools_usage", "A pool's capacity.", &["resource_type", "nodepool"])?,
            pool_hourly_cost: gauge("tenon_nodepools_hourly_cost", "The price of a pool's nodes.", &["nodepool"])?,
            types: TypeMetrics::new(registry)?,
            leads: OnceLock::new(),
        })
    }

    fn drop_lapsed(&self, living: &Living) {
        let of_claims = [&self.claims_created, &self.claims_disrupted, &self.claims_repaired, &self.claims_terminated];
        of_claims.into_iter().chain([&self.nodes_created, &self.nodes_terminated]).for_each(|all| living.prune(all));
        living.prune(&self.claim_termination_seconds);
        living.prune(&self.machine_termination_seconds);
        living.prune(&self.savings);
        living.prune(&self.allowed_disruptions);
        self.node_termination_seconds.retain(|pool| living.has_pool(pool));
    }

    /// `increase()` misses the first count of a series that begins with it.
    fn start_at_zero(&self) {
        for outcome in ["hit", "miss"] {
            self.steered_pods.with_label_values(&[outcome]);
        }
        for kind in ["new_node", "open_node", "late_node"] {
            self.missed_placements.with_label_values(&[kind]);
        }
        let moves = [("underutilized", "single"), ("underutilized", "multi"), ("drifted", "")];
        let moves = moves.into_iter().flat_map(|(reason, kind)| ["delete", "replace"].map(|act| [act, reason, kind]));
        for series in moves.chain([["delete", "empty", "empty"]]) {
            self.disruption_decisions.with_label_values(&series);
            self.stopped_moves.with_label_values(&series);
        }
    }
}

/// Begins to describe the fleet. Only the leader does, so that sums over replicas are right.
pub(crate) fn lead(context: &Context) {
    if context.settings.cluster_metrics {
        match History::new(&class_key(context)) {
            Ok(history) => context.state().history = Some(Arc::new(history)),
            Err(error) => tracing::error!(%error, "could not make the series of nodes, pods and conditions"),
        }
    }
    context.metrics.start_at_zero();
    context.metrics.leads.get_or_init(|| ());
}

/// The key of the label that names a node's class.
fn class_key(context: &Context) -> String {
    let identity = context.cloud.identity();
    let (group, kind) = (identity.class_group.into(), identity.class_kind.into());
    NodeClassRef { group, kind, name: String::new() }.label_key()
}
