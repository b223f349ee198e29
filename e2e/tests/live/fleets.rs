//! Wasteful pools, for consolidation to work on. Each has one app, which has the pool's name.

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::{Value, json};
use tenon_e2e::manifests::{Catalog, Pool, Workload};
use tenon_e2e::{Cluster, Object, Tenon, View};

use crate::INSTANCE_TYPE;

pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
pub const MODE: &str = "tenon.sh/disruption";

/// Its prices are so far apart that every move is well worth its evictions.
pub fn tenon() -> Tenon {
    Tenon::kwok()
        .catalog(Catalog::default().selling("small", 2, 0.10).selling("medium", 4, 0.12).selling("large", 8, 0.80))
}

#[derive(Clone, Copy)]
pub struct Fleet {
    pub pool: &'static str,
    pub nodes: (usize, &'static str),
    /// Their number, and the CPU of each.
    pub pods: (usize, &'static str),
}

impl Fleet {
    /// A large node whose one pod would fit a small one.
    pub fn oversized(pool: &'static str) -> Self {
        Self { pool, nodes: (1, "large"), pods: (1, "500m") }
    }

    pub fn app(&self) -> Workload {
        Workload::deployment(self.pool, self.pods.0).cpu(self.pods.1).in_pool(self.pool)
    }

    /// Pods that are gone by the end make Tenon buy the nodes, and the scheduler spreads the app over them.
    async fn lay_out(&self, cluster: &Cluster) -> Result<()> {
        let (name, (nodes, instance_type)) = (format!("{}-scaffold", self.pool), self.nodes);
        cluster.apply(Pool::new(self.pool)).await?;
        let scaffold = Workload::deployment(&name, nodes).cpu("0").in_pool(self.pool).one_a_node();
        let scaffold = cluster.apply(scaffold.selecting(INSTANCE_TYPE, instance_type)).await?;
        cluster.until_running(&[(&name, nodes)]).await?;
        cluster.apply(self.app()).await?;
        cluster.scale(&scaffold, 0).await?;
        let stands =
            |view: &View| view.running(self.pool).len() == self.pods.0 && view.pods.iter().all(|pod| pod.app() != name);
        cluster.until(&format!("{} is laid out", self.pool), stands).await.map(drop)
    }
}

/// Their pools consolidate nothing yet.
pub async fn lay_out(cluster: &Cluster, fleets: &[Fleet]) -> Result<View> {
    try_join_all(fleets.iter().map(|fleet| fleet.lay_out(cluster))).await?;
    Ok(cluster.view())
}

/// Lets the pool consolidate at once and with no budget, but for what `rules` says.
pub async fn consolidate(cluster: &Cluster, pool: &str, rules: Value) -> Result<Object> {
    let mut disruption = json!({"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]});
    rules.as_object().into_iter().flatten().for_each(|(field, value)| disruption[field] = value.clone());
    cluster.apply(Pool::new(pool).with("disruption", disruption)).await
}

pub fn types_in<'a>(view: &'a View, pool: &str) -> Vec<&'a str> {
    let mut types: Vec<_> = view.nodes.iter().filter(|node| node.pool() == pool).map(Object::instance_type).collect();
    types.sort_unstable();
    types
}

/// Waits until the pool has just these nodes, with no mark of a move on them, and its app runs.
pub async fn until_at_rest(cluster: &Cluster, fleet: &Fleet, types: &[&str]) -> Result<View> {
    let rests = |view: &View| {
        let claims = view.claims.filter(|claim| claim.pool() == fleet.pool);
        let is_plain = |node: &Object| node.taints().is_empty() && !node.is_held() && !node.is_cordoned();
        types_in(view, fleet.pool) == types
            && claims.len() == types.len()
            && claims.iter().all(|claim| claim.is("Ready") && !claim.is("DisruptionReason") && !claim.is_deleting())
            && view.nodes.iter().all(|node| node.pool() != fleet.pool || is_plain(node))
            && view.running(fleet.pool).len() == fleet.pods.0
    };
    cluster.until(&format!("{} rests on {types:?}", fleet.pool), rests).await
}

pub fn is_replacement(claim: &Object, pool: &str) -> bool {
    claim.pool() == pool && claim.annotation("tenon.sh/replaces").is_some()
}

/// Whether nothing was ever bought for the pool by a move, and none of its nodes was ever marked to go.
pub fn is_untouched(view: &View, pool: &str) -> bool {
    let is_marked = |node: &Object| node.is_leaving() || node.has_taint("tenon.sh/next");
    view.nodes.ever(|node| node.pool() == pool && is_marked(node))
        + view.claims.ever(|claim| is_replacement(claim, pool))
        == 0
}

/// How often the daemon has asked to evict a pod of the app, by the audit log.
pub fn evictions(cluster: &Cluster, app: &str) -> Result<usize> {
    let (requests, view) = (cluster.plane.requests()?, cluster.view());
    let is_own = |name: &str| view.pods.ever(|pod| pod.name() == name && pod.app() == app) > 0;
    Ok(requests.iter().filter(|request| request.resource == "pods/eviction" && is_own(&request.name)).count())
}
