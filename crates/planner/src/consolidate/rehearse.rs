//! Playing a move through, one eviction at a time, as it will be carried out.

use rustc_hash::FxHashMap;
use tenon_model::disruption::Underway;
use tenon_model::{NodeState, PodId};

use super::board::{Board, Resident, Shift};
use crate::fleet::HostId;
use crate::ledger::Judge;
use crate::problem::amounts::{CPU, MEMORY};

/// Up to this many pods are expected to land as the model says. Any more are counted a part in so many larger.
const FORESEEABLE: usize = 8;
const SLACK_PART: i64 = 8;

/// A replacement, and the pods that are meant for it.
pub struct Berth {
    pub host: HostId,
    pub is_open: bool,
    pub pods: Vec<Resident>,
}

/// The evictions between one opening and the next.
pub struct Leg {
    pub opens: Option<HostId>,
    pub shifts: Vec<Shift>,
}

pub fn shifts(legs: &[Leg]) -> impl Iterator<Item = Shift> {
    legs.iter().flat_map(|leg| leg.shifts.iter().copied())
}

impl Board<'_> {
    /// Moves as many of the pods as it can, each to the first of `havens` that admits it or else to an open node.
    pub fn sweep(&mut self, movers: &mut Vec<Resident>, havens: &[HostId]) -> Vec<Shift> {
        let mut shifts = Vec::new();
        loop {
            let (before, mut refused) = (shifts.len(), None);
            movers.retain(|&mover| {
                if refused == Some((mover.wish, mover.host)) {
                    return true;
                }
                let shift = self.hop(mover, |board| {
                    let admits = |&host: &HostId| board.fleet.room(mover.class, host, Judge::Scheduler) > 0;
                    havens.iter().copied().find(admits).or_else(|| board.favourite(mover.wish))
                });
                shifts.extend(shift);
                refused = shift.is_none().then_some((mover.wish, mover.host));
                shift.is_none()
            });
            // Room only shrinks, but a spread or an affinity may admit a pod once others have moved.
            let classes = &self.fleet.problem.classes;
            let depends = |mover: &Resident| {
                classes[mover.wish].watches().any(|group| {
                    shifts[before..]
                        .iter()
                        .any(|(moved, _)| moved.class != mover.class && classes[moved.class].counts_in(group))
                })
            };
            if !movers.iter().any(depends) {
                return shifts;
            }
        }
    }

    /// A sweep into spare room that leaves some over. With many pods of different sizes the scheduler is sure to
    /// stray from the model, and a move that needs the last of the room would have to stop.
    pub fn sweep_loosely(&mut self, movers: &mut Vec<Resident>) -> Vec<Shift> {
        let problem = self.fleet.problem;
        let need = |mover: &Resident| &problem.classes[mover.class].need;
        if movers.len() <= FORESEEABLE || movers.iter().all(|mover| need(mover) == need(&movers[0])) {
            return self.sweep(movers, &[]);
        }
        let pad = |board: &mut Self, (mover, host): &Shift, sign: i64| {
            for axis in [CPU, MEMORY] {
                board.fleet.hosts[*host].free[axis] -= sign * (need(mover)[axis] / SLACK_PART);
            }
        };
        let (mut shifts, all) = (Vec::new(), std::mem::take(movers));
        for alike in all.chunk_by(|a, b| a.class == b.class) {
            let mut left = alike.to_vec();
            let moved = self.sweep(&mut left, &[]);
            moved.iter().for_each(|shift| pad(self, shift, 1));
            shifts.extend(moved);
            movers.extend(left);
        }
        // A pod may have had to wait for one that comes after it.
        if movers.iter().any(|mover| !problem.classes[mover.wish].rules.joins.is_empty()) {
            let padded = shifts.len();
            shifts.extend(self.sweep(movers, &[]));
            shifts[padded..].iter().for_each(|shift| pad(self, shift, 1));
        }
        shifts.iter().for_each(|shift| pad(self, shift, -1));
        shifts
    }

    /// Pods that are meant for no replacement go first, while those are shut. Then they open one by one.
    ///
    /// If a pod is left with no place, nothing has moved.
    pub fn rehearse(&mut self, mut unbooked: Vec<Resident>, berths: Vec<Berth>) -> Result<Vec<Leg>, Resident> {
        let (open, mut shut): (Vec<_>, Vec<_>) = berths.into_iter().partition(|berth| berth.is_open);
        let (mut leg, mut legs, mut havens) = (Leg { opens: None, shifts: Vec::new() }, Vec::new(), Vec::new());
        for mut berth in open {
            leg.shifts.extend(self.sweep(&mut berth.pods, &[berth.host]));
            unbooked.extend(berth.pods);
        }
        leg.shifts.extend(self.sweep(&mut unbooked, &[]));
        while !shut.is_empty() {
            // A spread may admit the pods of one replacement only after those of another.
            let next = (0..shut.len()).min_by_key(|&index| self.refusals(&shut[index])).unwrap_or(0);
            let Berth { host, mut pods, .. } = shut.remove(next);
            legs.push(std::mem::replace(&mut leg, Leg { opens: Some(host), shifts: self.sweep(&mut pods, &[host]) }));
            havens.push(host);
            unbooked.extend(pods);
            leg.shifts.extend(self.sweep(&mut unbooked, &havens));
        }
        legs.push(leg);
        let Some(&stuck) = unbooked.first() else { return Ok(legs) };
        self.undo(shifts(&legs));
        Err(stuck)
    }

    /// How many of its pods the replacement would refuse if it opened now.
    fn refusals(&mut self, berth: &Berth) -> usize {
        let admitted = |board: &mut Self, mover: Resident| {
            board.hop(mover, |board| {
                Some(berth.host).filter(|&host| board.fleet.room(mover.class, host, Judge::Scheduler) > 0)
            })
        };
        let shifts: Vec<Shift> = berth.pods.iter().filter_map(|&mover| admitted(self, mover)).collect();
        let refused = berth.pods.len() - shifts.len();
        self.undo(shifts.into_iter());
        refused
    }

    /// Plays out the rest of a move that has begun. The error is a pod that would have no place.
    pub fn carry_on(&mut self, underway: &Underway) -> Result<Vec<Leg>, usize> {
        // The scheduler follows preferences, and the move was planned so. They are no reason to stop it, though.
        self.play_out(underway, true).or_else(|_| self.play_out(underway, false))
    }

    fn play_out(&mut self, underway: &Underway, wishful: bool) -> Result<Vec<Leg>, usize> {
        let sources = || underway.sources.iter().map(|(host, _)| *host);
        if let Some(&pod) = sources().find_map(|host| self.immovable.get(&host)) {
            return Err(pod);
        }
        let (mut berths, mut booked) = (Vec::new(), FxHashMap::<&PodId, usize>::default());
        for (host, pods) in &underway.replacements {
            booked.extend(pods.iter().map(|pod| (pod, berths.len())));
            let is_open = self.lifted.snapshot.nodes[*host].state == NodeState::Open;
            berths.push(Berth { host: *host, is_open, pods: Vec::new() });
        }
        let mut unbooked = Vec::new();
        for mover in self.movers(sources()) {
            let mut stages = self.fleet.problem.cohort_of(mover.class).wishful..mover.class;
            let wish = stages.find(|&class| wishful && self.favourite(class).is_some());
            let mover = Resident { wish: wish.unwrap_or(mover.class), ..mover };
            booked.get(self.id(mover.pod)).map_or(&mut unbooked, |&berth| &mut berths[berth].pods).push(mover);
        }
        let legs = self.rehearse(unbooked, berths).map_err(|stuck| stuck.pod)?;
        self.awaited.extend(shifts(&legs).map(|(_, host)| host));
        Ok(legs)
    }
}
