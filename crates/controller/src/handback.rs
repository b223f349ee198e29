//! What a process that died has left on nodes, claims and pods, and its undoing by another. A shutdown leaves none of it.

use std::fmt;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use rustc_hash::FxHashMap;
use serde_json::json;
use tenon_api::conditions::DISRUPTION_REASON;
use tenon_api::{Conditioned, NodeClaim, keys, slim};
use tenon_model::{Effect, PodId};

use crate::context::status_patch;
use crate::error::Result;
use crate::objects::{DISRUPTED, NEXT, is_deleted, spec_marked};
use crate::requests::{Requests, claim_path, node_path};
use crate::steer::{is_nominator_of, opening, withdraw};

const WRITES_AT_ONCE: usize = 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Leftover {
    Nomination { pod: PodId, node: String },
    Hold { node: String },
    Taint { node: String, taint: (&'static str, Effect) },
    DisruptionReason { claim: String },
}

impl fmt::Display for Leftover {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nomination { pod, node } => write!(out, "pod/{pod}: the nomination to {node}"),
            Self::Hold { node } => write!(out, "node/{node}: the hold"),
            Self::Taint { node, taint: (key, _) } => write!(out, "node/{node}: the taint {key}"),
            Self::DisruptionReason { claim } => write!(out, "nodeclaim/{claim}: the condition {DISRUPTION_REASON}"),
        }
    }
}

impl Leftover {
    /// A nomination that another field manager wrote, as the scheduler does for a preemption, is not Tenon's.
    pub fn on_pod(pod: &Pod) -> Option<Self> {
        let node = pod.status.as_ref()?.nominated_node_name.clone().filter(|node| !node.is_empty())?;
        let id = PodId { namespace: pod.namespace()?.into(), name: pod.name_any().into() };
        is_nominator_of(pod).then_some(Self::Nomination { pod: id, node })
    }

    /// The marks that only Tenon makes. A cordon without the annotation is someone else's.
    pub fn on_node(node: &slim::Node) -> impl Iterator<Item = Self> {
        let hold = node.annotations().contains_key(keys::HELD).then(|| Self::Hold { node: node.name_any() });
        let shunned = node.has_taint(keys::NEXT_TAINT).then(|| Self::Taint { node: node.name_any(), taint: NEXT });
        hold.into_iter().chain(shunned)
    }

    /// The marks of moves, which Karpenter makes too. A node that is being deleted keeps them.
    pub fn of_moves(nodes: &[slim::Node], claims: &[NodeClaim]) -> Vec<Self> {
        let nodes: FxHashMap<_, _> = nodes.iter().filter_map(|node| Some((node.provider_id()?, node))).collect();
        let mut marks = Vec::new();
        for claim in claims.iter().filter(|claim| !is_deleted(*claim)) {
            let node = claim.provider_id().and_then(|id| nodes.get(id).copied());
            if node.is_some_and(is_deleted) {
                continue;
            }
            let tainted = node.filter(|node| node.has_taint(keys::DISRUPTED_TAINT));
            marks.extend(tainted.map(|node| Self::Taint { node: node.name_any(), taint: DISRUPTED }));
            marks
                .extend(claim.condition(DISRUPTION_REASON).map(|_| Self::DisruptionReason { claim: claim.name_any() }));
        }
        marks
    }

    async fn undo(&self, api: &Requests) -> Result<()> {
        match self {
            Self::Nomination { pod, node } => withdraw(api, pod, node).await,
            Self::Hold { node } => {
                let open = |node: &slim::Node| node.annotations().contains_key(keys::HELD).then(opening);
                api.amend(&node_path(node), open).await
            }
            Self::Taint { node, taint } => {
                let untaint = |node: &slim::Node| {
                    node.has_taint(taint.0).then(|| json!({"spec": spec_marked(node, *taint, false)}))
                };
                api.amend(&node_path(node), untaint).await
            }
            Self::DisruptionReason { claim } => {
                let clear = |claim: &mut NodeClaim| _ = claim.clear_condition(DISRUPTION_REASON, Timestamp::now());
                api.amend(&format!("{}/status", claim_path(claim)), |claim| status_patch(claim, clear)).await
            }
        }
    }
}

/// One failure does not stop the rest. The outcomes are in the order given, and an error is a sentence.
pub async fn undo(client: kube::Client, leftovers: &[Leftover]) -> Vec<Result<(), String>> {
    let api = Requests(client);
    let outcomes = stream::iter(leftovers).map(|leftover| leftover.undo(&api)).buffered(WRITES_AT_ONCE);
    outcomes.map(|outcome| outcome.map_err(|error| error.to_string())).collect().await
}
