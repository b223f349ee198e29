//! The life of a NodeClaim and its Node. Each step is chosen from the objects alone, so a restart loses nothing.

mod drain;
mod initialize;
mod launch;
mod register;
mod terminate;

use std::fmt;
use std::sync::Arc;

use kube::ResourceExt;
use tenon_api::conditions::{INITIALIZED, LAUNCHED, REGISTERED};
use tenon_api::{Conditioned, NodeClaim, slim};
use tenon_model::Text;
pub(crate) use terminate::end_grace;

use crate::context::Context;
use crate::error::Result;
use crate::objects::is_deleted;
use crate::queue::{Next, Worker};
use crate::state::State;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Claim(Text),
    /// A Node that has no claim.
    Node(Text),
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Claim(name) => write!(f, "nodeclaim/{name}"),
            Self::Node(name) => write!(f, "node/{name}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Create,
    Launch,
    Register,
    Initialize,
    Serve,
    /// Its Node is going or seems to have gone, so the claim must follow.
    FollowNode,
    Terminate,
}

fn stage(claim: &NodeClaim, node: Option<&slim::Node>) -> Stage {
    let node_going = node.map_or(claim.is_true(REGISTERED), is_deleted);
    if claim.metadata.resource_version.is_none() {
        Stage::Create
    } else if is_deleted(claim) {
        Stage::Terminate
    } else if !claim.is_true(LAUNCHED) || claim.provider_id().is_none() {
        Stage::Launch
    } else if node_going {
        Stage::FollowNode
    } else if !claim.is_true(REGISTERED) {
        Stage::Register
    } else if !claim.is_true(INITIALIZED) {
        Stage::Initialize
    } else {
        Stage::Serve
    }
}

fn find(state: &State, key: &Key) -> (Option<Arc<NodeClaim>>, Option<Arc<slim::Node>>) {
    match key {
        Key::Claim(name) => {
            let claim = state.index.claim(name);
            (claim.cloned(), claim.and_then(|claim| state.node_of(claim)).cloned())
        }
        Key::Node(name) => {
            (None, state.index.node(name).filter(|_| state.index.claim_of_node(name).is_none()).cloned())
        }
    }
}

pub(crate) struct Lifecycle {
    context: Arc<Context>,
    key: Key,
    launch: launch::Attempts,
    termination: terminate::Attempts,
}

impl Lifecycle {
    pub fn new(context: Arc<Context>, key: Key) -> Self {
        Self { context, key, launch: Default::default(), termination: Default::default() }
    }
}

impl Worker for Lifecycle {
    async fn step(&mut self) -> Result<Next> {
        let context = &*self.context;
        let (claim, node) = find(&context.state(), &self.key);
        let Some(claim) = claim else {
            let ours = node.filter(|node| {
                node.labels().contains_key(&context.cloud.identity().class_label()) && is_deleted(&**node)
            });
            let Some(node) = ours else { return Ok(Next::WhenWoken) };
            return self.termination.terminate_unclaimed(context, &node).await;
        };
        match (stage(&claim, node.as_deref()), node.as_deref()) {
            (Stage::Create, _) => self.launch.create(context, &claim).await,
            (Stage::Launch, _) => self.launch.launch(context, &claim).await,
            (Stage::Register, Some(node)) => register::register(context, &claim, node).await,
            (Stage::Register, None) => register::await_node(context, &claim).await,
            (Stage::Initialize, Some(node)) => initialize::initialize(context, &claim, node).await,
            (Stage::Initialize | Stage::Serve, _) => Ok(Next::WhenWoken),
            (Stage::FollowNode, node) => terminate::follow_node(context, &claim, node).await,
            (Stage::Terminate, node) => self.termination.terminate(context, &claim, node, self.launch.bought()).await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{claim, deleted, node};

    #[test]
    fn the_next_step_follows_from_the_objects() {
        let mut unsent = claim(&[]);
        unsent.metadata.resource_version = None;
        let (present, going) = (node(&[]), deleted(node(&[])));
        let serving = || claim(&[LAUNCHED, REGISTERED, INITIALIZED]);
        for (claim, node, expected) in [
            (unsent, None, Stage::Create),
            (claim(&[]), None, Stage::Launch),
            (claim(&[LAUNCHED]), None, Stage::Register),
            (claim(&[LAUNCHED]), Some(&going), Stage::FollowNode),
            (claim(&[LAUNCHED, REGISTERED]), Some(&present), Stage::Initialize),
            (serving(), Some(&present), Stage::Serve),
            (serving(), Some(&going), Stage::FollowNode),
            (serving(), None, Stage::FollowNode),
            (deleted(claim(&[])), None, Stage::Terminate),
        ] {
            assert_eq!(stage(&claim, node), expected);
        }
    }
}
