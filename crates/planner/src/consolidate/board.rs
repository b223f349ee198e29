//! The cluster with its movable pods seated, and a model of where kube-scheduler sends a pod that is evicted.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use tenon_model::{NodeState, PodId};

use super::lift::Lifted;
use crate::fleet::{Fleet, HostId};
use crate::ledger::{Judge, Place};
use crate::problem::amounts::{self, CPU, MEMORY};
use crate::problem::classes::ClassId;
use crate::problem::{Problem, SiteId};
use crate::spare;

/// On a large cluster kube-scheduler too scores only the first nodes that would do, starting where it last stopped.
const LARGE: usize = 100;
const MOST_SCORED: usize = 8;
const MOST_SCORED_ALIKE: usize = 3;
/// A prime, so that one pod after another starts at nodes far apart.
const STRIDE: usize = 7919;
/// The nodes from which the usual shape of a node is taken.
const SAMPLE: usize = 24;

/// Nodes that take pods, in sets that every rule but those on hosts treats alike.
type Tier = Vec<(SiteId, Vec<HostId>)>;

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
    tiers: [Tier; 2],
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
        let mut tiers: [BTreeMap<SiteId, Vec<HostId>>; 2] = Default::default();
        for host in std::mem::take(&mut fleet.open) {
            tiers[usize::from(shunned.contains(&host))].entry(fleet.hosts[host].site).or_default().push(host);
        }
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
            tiers: tiers.map(Vec::from_iter),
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
        self.tiers.iter().flatten().flat_map(|(_, hosts)| hosts).copied().filter(|&host| !self.shut[host])
    }

    /// Takes a node out of the scheduler's sight for good.
    pub fn retire(&mut self, host: HostId) {
        self.shut[host] = true;
        let own = self.tiers.iter_mut().flatten().filter(|(site, _)| *site == self.fleet.hosts[host].site);
        own.for_each(|(_, hosts)| hosts.retain(|&other| other != host));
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
        let sample = self.scales.iter().take(SAMPLE);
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
        let (problem, is_large) = (self.fleet.problem, self.scales.len() > LARGE);
        let (class, start) = (&problem.classes[id], self.cursor);
        self.cursor += usize::from(is_large);
        for tier in &self.tiers {
            let (mut best, mut scored) = (None, 0);
            for (site, hosts) in rotated(tier, start).filter(|(site, _)| problem.admits(*site, id)) {
                let enough = if is_large { scored + MOST_SCORED_ALIKE } else { usize::MAX };
                for &host in rotated(hosts, start.wrapping_mul(STRIDE)) {
                    self.work += 1;
                    let free = &self.fleet.hosts[host].free;
                    if !amounts::fits(&class.need, free) || self.shut[host] {
                        continue;
                    }
                    match self.fleet.ledger.room(class, Place { site: *site, host }, Judge::Scheduler) {
                        Ok(_) => scored += 1,
                        Err(refusal) if problem.is_by_host(refusal.group()) => continue,
                        Err(_) => break,
                    }
                    let left = |axis: usize| (free[axis] - class.need[axis]) as f64 * self.scales[host][axis];
                    // The two scores add up to the lesser share that is left.
                    let rank = (left(CPU).min(left(MEMORY)), Reverse(host));
                    if best.is_none_or(|best| rank > best) {
                        best = Some(rank);
                    }
                    if scored == enough {
                        break;
                    }
                }
                if is_large && scored >= MOST_SCORED {
                    break;
                }
            }
            if let Some((_, Reverse(host))) = best {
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

fn rotated<T>(items: &[T], start: usize) -> impl Iterator<Item = &T> {
    let (before, after) = items.split_at(start % items.len().max(1));
    after.iter().chain(before)
}
