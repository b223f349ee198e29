//! The cluster with its movable pods seated, and a model of where kube-scheduler sends a pod that is evicted.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use tenon_model::{NodeState, PodId};

use super::lift::Lifted;
use crate::fleet::{Fleet, HostId};
use crate::ledger::Judge;
use crate::problem::Problem;
use crate::problem::amounts::{self, CPU, MEMORY};
use crate::problem::classes::ClassId;
use crate::spare;

/// On a large cluster kube-scheduler too scores only the first nodes that would do, starting where it last stopped.
const MOST_SCORED: usize = 24;
const LARGE: usize = 100;

#[derive(Clone, Copy)]
pub struct Resident {
    /// An index into the lifted snapshot's pending pods.
    pub pod: usize,
    /// Its cohort's plain class, as which it is seated.
    pub class: ClassId,
    /// The class with the preferences that it must keep.
    pub wish: ClassId,
    pub host: HostId,
}

/// A pod, as it was before it moved, and where it went.
pub type Shift = (Resident, HostId);

#[derive(Clone)]
pub struct Board<'p> {
    pub fleet: Fleet<'p>,
    pub lifted: &'p Lifted,
    /// By node. A trial leaves it alone until it is kept.
    pub residents: Vec<Vec<Resident>>,
    /// Lifted pods that can go nowhere, by node.
    pub immovable: FxHashMap<HostId, usize>,
    /// Pods that have no node and were not bought one, hardest first.
    pub strays: Vec<ClassId>,
    /// The classes of those for which no place was found.
    pub homeless: BTreeSet<ClassId>,
    /// Nodes that are counted on by a pod without a node, or by a move that has begun. They cannot go yet.
    pub awaited: BTreeSet<HostId>,
    /// The nodes that take pods: those that the scheduler tries first, then those that it shuns.
    tiers: [Vec<HostId>; 2],
    /// By node: it takes no pods for now.
    pub shut: Vec<bool>,
    shunned: BTreeSet<HostId>,
    /// By node, the inverse of its allocatable CPU and memory.
    scales: Vec<[f64; 2]>,
    pub cursor: usize,
    /// Nodes looked at so far.
    pub work: usize,
}

impl<'p> Board<'p> {
    pub fn new(problem: &'p Problem<'p>, lifted: &'p Lifted, shunned: &BTreeSet<HostId>) -> Self {
        let (mut fleet, nodes) = (Fleet::new(problem), &problem.snapshot.nodes);
        let mut residents = vec![Vec::new(); nodes.len()];
        for cohort in &problem.cohorts {
            for (pod, (host, _)) in cohort.pods.iter().filter_map(|&pod| Some((pod, lifted.origins[pod].as_ref()?))) {
                fleet.relax(cohort.wishful, cohort.plain, 1);
                fleet.put(cohort.plain, *host, 1);
                residents[*host].push(Resident { pod, class: cohort.plain, wish: cohort.plain, host: *host });
            }
        }
        let mut bookings = spare::bookings(problem);
        bookings.retain(|each| lifted.origins[each.pod].is_none() && nodes[each.host].state == NodeState::Arriving);
        fleet.honour(&bookings);
        let mut strays = Vec::new();
        for cohort in &problem.cohorts {
            strays
                .extend(std::iter::repeat_n(cohort.plain, std::mem::take(&mut fleet.waiting[cohort.wishful]) as usize));
        }
        // The packer is left with new nodes alone.
        let (last, first) = std::mem::take(&mut fleet.open).into_iter().partition(|host| shunned.contains(host));
        fleet.arriving.clear();
        let blocked = problem.snapshot.pending.iter().zip(&lifted.origins).enumerate();
        let blocked = blocked.filter(|(_, (pod, _))| pod.blocked.is_some());
        let scale = |node: &std::sync::Arc<tenon_model::Node>| {
            let room = problem.dimensions.room(&node.allocatable, &node.attach_limits);
            [CPU, MEMORY].map(|dimension| 1.0 / room[dimension].max(1) as f64)
        };
        let mut board = Self {
            fleet,
            lifted,
            residents,
            immovable: blocked.filter_map(|(pod, (_, origin))| Some((origin.as_ref()?.0, pod))).collect(),
            strays: Vec::new(),
            homeless: BTreeSet::new(),
            awaited: BTreeSet::new(),
            tiers: [first, last],
            shut: vec![false; nodes.len()],
            shunned: shunned.clone(),
            scales: nodes.iter().map(scale).collect(),
            cursor: 0,
            work: 0,
        };
        let scale = board.typical_scale();
        strays.sort_by_key(|&class| (board.difficulty(class, &scale), class));
        board.strays = strays;
        board
    }

    pub fn id(&self, pod: usize) -> &'p PodId {
        &self.lifted.snapshot.pending[pod].id
    }

    pub fn is_shunned(&self, host: HostId) -> bool {
        self.shunned.contains(&host)
    }

    /// The nodes that take pods now.
    pub fn open(&self) -> impl Iterator<Item = HostId> {
        self.tiers.iter().flatten().copied().filter(|&host| !self.shut[host])
    }

    /// Takes a node out of the scheduler's sight for good.
    pub fn retire(&mut self, host: HostId) {
        self.shut[host] = true;
        self.tiers.iter_mut().for_each(|tier| tier.retain(|&other| other != host));
    }

    /// Keeps room for the pods that have no node.
    pub fn land_strays(&mut self) {
        for class in self.strays.clone() {
            let place = if self.homeless.contains(&class) { None } else { self.favourite(class) };
            match place {
                Some(host) => {
                    self.fleet.put(class, host, 1);
                    self.awaited.insert(host);
                }
                None => drop(self.homeless.insert(class)),
            }
        }
    }

    /// The pods of these nodes, in the order in which to evict them: those tied to a zone or the like, then the largest.
    pub fn movers(&self, sources: impl Iterator<Item = HostId>) -> Vec<Resident> {
        let mut movers: Vec<Resident> = sources.flat_map(|host| &self.residents[host]).copied().collect();
        let scale = self.typical_scale();
        movers.sort_by_cached_key(|mover| (self.difficulty(mover.class, &scale), mover.class));
        movers
    }

    fn typical_scale(&self) -> [f64; 2] {
        let sample = self.scales.iter().take(MOST_SCORED);
        let sizes = sample.fold([0.0; 2], |sum, scale| [sum[0] + 1.0 / scale[0], sum[1] + 1.0 / scale[1]]);
        sizes.map(|size: f64| 1.0 / size.max(1.0))
    }

    fn difficulty(&self, id: ClassId, scale: &[f64; 2]) -> Reverse<(bool, u64)> {
        let (problem, class) = (self.fleet.problem, &self.fleet.problem.classes[id]);
        let size = (class.need[CPU] as f64 * scale[0]).max(class.need[MEMORY] as f64 * scale[1]);
        let confined = class.watches().any(|group| !problem.is_by_host(group))
            || !problem.cohort_of(id).sample.spec.volume_reach.is_empty();
        let extended = class.need[amounts::BASIC..].iter().any(|&amount| amount > 0);
        Reverse((extended, (size * if confined { 3.0 } else { 1.0 }).to_bits()))
    }

    /// The open node that kube-scheduler would choose, by its scores for free and for balanced resources.
    pub fn favourite(&mut self, id: ClassId) -> Option<HostId> {
        let need = &self.fleet.problem.classes[id].need;
        for tier in self.tiers.iter().filter(|tier| !tier.is_empty()) {
            let (before, after) = tier.split_at(self.cursor % tier.len());
            let (mut best, mut scored, mut seen) = (None, 0, 0);
            for &host in after.iter().chain(before) {
                seen += 1;
                let free = &self.fleet.hosts[host].free;
                if !amounts::fits(need, free) || self.shut[host] || self.fleet.room(id, host, Judge::Scheduler) == 0 {
                    continue;
                }
                let [cpu, memory] =
                    [CPU, MEMORY].map(|axis| (free[axis] - need[axis]) as f64 * self.scales[host][axis]);
                let score = cpu + memory - (cpu - memory).abs();
                if best.is_none_or(|(_, best)| score > best) {
                    best = Some((host, score));
                }
                scored += 1;
                if scored == MOST_SCORED && tier.len() > LARGE {
                    self.cursor += seen;
                    break;
                }
            }
            self.work += seen + 8 * scored;
            if let Some((host, _)) = best {
                return Some(host);
            }
        }
        None
    }

    /// Evicts the pod, and binds its successor where `choose` says. With no such node, the pod stays.
    pub fn hop(&mut self, mover: Resident, choose: impl FnOnce(&mut Self) -> Option<HostId>) -> Option<Shift> {
        self.fleet.take(mover.class, mover.host, 1);
        let target = choose(self);
        self.fleet.put(mover.class, target.unwrap_or(mover.host), 1);
        Some((mover, target?))
    }

    pub fn undo(&mut self, shifts: impl Iterator<Item = Shift>) {
        for (mover, target) in shifts {
            self.fleet.take(mover.class, target, 1);
            self.fleet.put(mover.class, mover.host, 1);
        }
    }
}
