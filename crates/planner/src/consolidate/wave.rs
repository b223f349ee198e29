//! Which pods to evict next, so that none is stranded wherever the scheduler puts the others.

use rustc_hash::FxHashSet;
use tenon_model::disruption::{Hop, Progress, Step, Underway};
use tenon_model::{NodeState, Target};

use super::board::{Board, Resident};
use super::rehearse::Leg;
use crate::fleet::HostId;
use crate::ledger::Judge;
use crate::problem::SiteId;
use crate::problem::amounts::{self, Amounts};
use crate::problem::classes::ClassId;
use crate::problem::groups::GroupId;

/// More evictions than this at once only queue in the control plane.
const MOST_EVICTIONS: usize = 200;
/// Places are not counted beyond this.
const AMPLE: u64 = 100_000;

pub fn steps(mut board: Board, progress: &Progress) -> Vec<Step> {
    let mut future = board.clone();
    future.land_strays();
    let rehearsals: Vec<_> = progress.moves.iter().map(|underway| future.carry_on(underway)).collect();
    let mut steps = vec![Step::Wait; rehearsals.len()];
    let mut turns = Vec::new();
    for (index, (underway, rehearsal)) in progress.moves.iter().zip(&rehearsals).enumerate() {
        match rehearsal {
            Ok(legs) if underway.ready => turns.push((index, Turn::of(&board, underway, legs))),
            // Where the pods in flight will land is only a guess, and room may yet be freed for a move that is not ready.
            Err(pod) if underway.ready && progress.in_flight.is_empty() => {
                steps[index] = Step::Stop(board.id(*pod).clone())
            }
            _ => {}
        }
    }
    turns.sort_by_key(|(_, turn)| (turn.filling.is_none(), turn.opens.is_none()));

    let mut wave = Wave::new(board.clone());
    // The scheduler sends any pod to an empty node, so a replacement is filled while other pods that it admits wait.
    let mut reserved: Vec<SiteId> = Vec::new();
    for (index, turn) in turns {
        let problem = board.fleet.problem;
        let site = |host: HostId| board.fleet.hosts[host].site;
        if turn.movers.iter().any(|(mover, _)| reserved.iter().any(|&site| problem.admits(site, mover.class))) {
            continue;
        }
        if let Some(host) = turn.opens {
            if wave.members.iter().all(|member| !member.moving || !problem.admits(site(host), member.class)) {
                steps[index] = Step::Open(host);
            }
            reserved.push(site(host));
            continue;
        }
        let filling = turn.filling.filter(|_| turn.movers.iter().any(|(_, free)| *free)).map(site);
        let mut hops = Vec::new();
        for &(mover, _) in turn
            .movers
            .iter()
            .take_while(|(mover, free)| wave.admit(*mover, *free, turn.filling))
            .filter(|(_, free)| *free)
        {
            let shift = board.hop(mover, |board| board.favourite(mover.class));
            hops.extend(shift.map(|(_, to)| Hop {
                pod: board.id(mover.pod).clone(),
                from: mover.host,
                to: Target::Node(to),
            }));
        }
        // A move that cannot go on may be waiting for another, which must then not wait for it.
        reserved.extend(filling.filter(|_| !hops.is_empty() || !progress.in_flight.is_empty()));
        if !hops.is_empty() {
            steps[index] = Step::Evict(hops);
        }
    }
    steps
}

/// What one move would like to do now.
struct Turn {
    /// The pods that are next, each with whether it may be evicted now.
    movers: Vec<(Resident, bool)>,
    /// The open replacement that some of them are meant for.
    filling: Option<HostId>,
    /// The replacement that must open before they go.
    opens: Option<HostId>,
}

impl Turn {
    fn of(board: &Board, underway: &Underway, legs: &[Leg]) -> Self {
        let leaves = |(mover, _): &&(Resident, HostId)| !underway.staying.contains(board.id(mover.pod));
        let leg = legs.iter().find(|leg| leg.shifts.iter().any(|shift| leaves(&shift))).unwrap_or(&legs[0]);
        let is_open = |host: HostId| board.lifted.snapshot.nodes[host].state == NodeState::Open;
        let is_replacement = |host: &HostId| underway.replacements.iter().any(|(new, _)| new == host) && is_open(*host);
        let next = || leg.shifts.iter().filter(leaves);
        Self {
            movers: next().map(|(mover, _)| (*mover, !underway.held_back.contains(board.id(mover.pod)))).collect(),
            filling: next().map(|(_, host)| *host).find(is_replacement),
            // Its pods may need an earlier replacement too.
            opens: leg.opens.and(legs.iter().find_map(|leg| leg.opens)),
        }
    }
}

/// Pods that look for a node at the same time, and those that room is kept for.
struct Wave<'p> {
    board: Board<'p>,
    members: Vec<Member>,
    need: Amounts,
    counted: FxHashSet<GroupId>,
    watched: FxHashSet<GroupId>,
    evictions: usize,
}

struct Member {
    class: ClassId,
    moving: bool,
    /// The places that are open to it, less the most that the other members can take.
    places: i64,
}

impl<'p> Wave<'p> {
    fn new(board: Board<'p>) -> Self {
        let (need, strays) = (board.fleet.problem.dimensions.zero(), board.strays.clone());
        let (members, counted, watched) = Default::default();
        let mut wave = Self { board, members, need, counted, watched, evictions: 0 };
        for alike in strays.chunk_by(|a, b| a == b) {
            // A pod that has no place cannot lose one.
            let (places, pods) = (wave.places(alike[0]), &wave.board.fleet.problem.cohort_of(alike[0]).pods);
            // Any other pod may wait for ever, for a rule that only its scheduler knows, and so holds up nothing.
            let moving = pods.iter().any(|pod| wave.board.lifted.in_flight.contains(pod));
            alike.iter().take(MOST_EVICTIONS.min(places as usize)).for_each(|&class| wave.add(class, moving, places));
        }
        wave
    }

    fn places(&self, class: ClassId) -> i64 {
        let mut places = 0;
        for host in self.board.open() {
            places += u64::from(self.board.fleet.room(class, host, Judge::Scheduler));
            if places >= AMPLE {
                break;
            }
        }
        places.min(AMPLE) as i64
    }

    /// The most places of `victim` that one pod of `class` can take.
    fn takes(&self, class: ClassId, victim: ClassId) -> i64 {
        let classes = &self.board.fleet.problem.classes;
        let each = classes[class].need.iter().zip(&classes[victim].need).filter(|(_, theirs)| **theirs > 0);
        each.map(|(own, theirs)| (*own as u64).div_ceil(*theirs as u64).min(AMPLE) as i64).max().unwrap_or(0).max(1)
    }

    fn add(&mut self, id: ClassId, moving: bool, places: i64) {
        let places = places - self.members.iter().map(|member| self.takes(member.class, id)).sum::<i64>();
        for index in 0..self.members.len() {
            self.members[index].places -= self.takes(id, self.members[index].class);
        }
        self.members.push(Member { class: id, moving, places });
        let class = &self.board.fleet.problem.classes[id];
        amounts::add(&mut self.need, &class.need, 1);
        if moving {
            self.counted.extend(&class.counts_in);
            self.watched.extend(class.watches());
        }
    }

    /// Adds the pod if every member is then still sure of a place. One that is not `free` only has room kept for it.
    fn admit(&mut self, mover: Resident, free: bool, haven: Option<HostId>) -> bool {
        let (id, class) = (mover.class, &self.board.fleet.problem.classes[mover.class]);
        // Where one pod lands can decide where another may, so such pods go in separate waves.
        let depends = class.watches().any(|group| self.counted.contains(&group))
            || class.counts_in.iter().any(|group| self.watched.contains(group));
        if free && (depends || self.evictions == MOST_EVICTIONS) || self.members.len() >= 4 * MOST_EVICTIONS {
            return false;
        }
        self.board.fleet.take(id, mover.host, 1);
        let (fleet, places) = (&self.board.fleet, self.places(id));
        let ample = places > self.members.iter().map(|member| self.takes(member.class, id)).sum()
            && self.members.iter().all(|member| member.places > self.takes(id, member.class));
        let together = haven.is_some_and(|host| {
            let mut need = self.need.clone();
            amounts::add(&mut need, &class.need, 1);
            let mut classes = self.members.iter().map(|member| member.class).chain([id]);
            amounts::fits(&need, &fleet.hosts[host].free)
                && classes.all(|class| fleet.room(class, host, Judge::Scheduler) > 0)
        });
        if !free || !(ample || together) {
            self.board.fleet.put(id, mover.host, 1);
        }
        if ample || together {
            self.add(id, free, places);
            self.evictions += usize::from(free);
        }
        ample || together
    }
}
