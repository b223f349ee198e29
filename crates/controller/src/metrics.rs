//! The series that the controllers keep. Those named `karpenter_*` have Karpenter's labels and meaning.

use prometheus::core::Collector;
use prometheus::{
    CounterVec, Gauge, GaugeVec, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, IntGaugeVec, Opts,
    Registry, Result, exponential_buckets,
};

use crate::type_metrics::TypeMetrics;

pub struct Metrics {
    pub(crate) api_requests: IntCounterVec,
    pub(crate) synced: IntGauge,
    pub(crate) leading: IntGaugeVec,
    pub(crate) shadow_hourly_cost: GaugeVec,
    pub(crate) shadow_drifted_nodes: IntGauge,
    pub(crate) node_count: IntGauge,
    pub(crate) plan_seconds: HistogramVec,
    pub(crate) unschedulable_pods: IntGaugeVec,
    pub(crate) plan_violations: IntCounter,
    pub(crate) claims_created: IntCounterVec,
    pub(crate) claims_disrupted: IntCounterVec,
    pub(crate) claims_repaired: IntCounterVec,
    pub(crate) claims_terminated: IntCounterVec,
    pub(crate) claim_termination_seconds: HistogramVec,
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
            node_count: single("karpenter_cluster_state_node_count", "Nodes in the cluster.")?,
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
        })
    }
}
