//! A snapshot in which every pod that might move is pending, so that it is compiled into a class.

use std::ops::Range;
use std::sync::Arc;

use tenon_model::disruption::{Candidate, Mover, Progress};
use tenon_model::{Node, NodeState, Pod, Snapshot};

use crate::fleet::HostId;

pub struct Lifted {
    pub snapshot: Snapshot,
    /// For each pending pod, its node and its weight. `None` for one that has no node.
    pub origins: Vec<Option<(HostId, Mover)>>,
    /// The pending pods that stand for evicted ones' successors.
    pub in_flight: Range<usize>,
}

impl Lifted {
    /// Unless it is for `buying`, it has no pools, which saves compiling their catalogs.
    pub fn new(snapshot: &Snapshot, progress: &Progress, candidates: &[Candidate], buying: bool) -> Self {
        let mut snapshot = snapshot.clone();
        if !buying {
            snapshot.pools.clear();
        }
        let in_flight = snapshot.pending.len()..snapshot.pending.len() + progress.in_flight.len();
        snapshot.pending.extend(progress.in_flight.iter().map(|pod| Pod { terminating: false, ..pod.clone() }));
        let mut lifted = Self { origins: vec![None; snapshot.pending.len()], snapshot, in_flight };
        let sources = progress.moves.iter().flat_map(|underway| &underway.sources).map(|(_, pods)| pods.len());
        let movers = sources.chain(candidates.iter().map(|candidate| candidate.movers.len())).sum();
        lifted.snapshot.pending.reserve_exact(movers);
        lifted.origins.reserve_exact(movers);
        for underway in &progress.moves {
            for (host, pods) in &underway.sources {
                lifted.lift(*host, pods.iter().map(|&pod| Mover { pod, cost: 1.0, moves: 0 }));
                lifted.node_mut(*host).state = NodeState::Closed;
            }
            for &(host, _) in &underway.replacements {
                // Provisioning sees a replacement as closed, but room must be kept on it for its DaemonSets.
                if lifted.snapshot.nodes[host].state == NodeState::Closed {
                    lifted.node_mut(host).state = NodeState::Arriving;
                }
            }
        }
        candidates.iter().for_each(|candidate| lifted.lift(candidate.node, candidate.movers.iter().cloned()));
        lifted
    }

    fn node_mut(&mut self, host: HostId) -> &mut Node {
        Arc::make_mut(&mut self.snapshot.nodes[host])
    }

    fn lift(&mut self, host: HostId, movers: impl Iterator<Item = Mover>) {
        let mut pods: Vec<_> = std::mem::take(&mut self.node_mut(host).pods).into_iter().map(Some).collect();
        for mover in movers {
            if let Some(pod) = pods.get_mut(mover.pod).and_then(Option::take) {
                // A terminating pod stands for its successor.
                self.snapshot.pending.push(Pod { terminating: false, ..pod });
                self.origins.push(Some((host, mover)));
            }
        }
        self.node_mut(host).pods.extend(pods.into_iter().flatten());
    }
}
