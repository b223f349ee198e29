//! What to try, and in which order: empty nodes, rotations, then whatever saves most for each eviction.

use std::collections::{BTreeMap, BinaryHeap};

use rustc_hash::FxHashMap;
use tenon_model::disruption::{Candidate, Motive, Outlook, Stay, Survey, Terms};
use tenon_model::labels::ZONE;

use super::board::Board;
use super::price::Tariff;
use super::trial::{Proposal, Trial};
use crate::fleet::HostId;
use crate::launch::aliases_in_use;

/// A move goes at once if it is nearly as good as the next could be.
const NEARLY: f64 = 0.9;
/// The share of its worth at which spare room is counted.
const ROOM_VALUE: f64 = 0.5;
const HAIR: f64 = 1e-3;
/// The share of the packer's usual effort for a move that is due. One that must wait will be planned again.
const PACKING_EFFORT: f64 = 0.1;
/// The numbers of nodes that are tried together, and how often a set of nodes may yield nothing.
const MERGE_SIZES: [usize; 7] = [2, 3, 4, 6, 8, 12, 16];
const MERGE_PATIENCE: usize = 3;
/// It bounds a pass to a few seconds on the largest clusters.
const MOST_WORK: usize = 1_000_000_000;

pub struct Search<'p> {
    board: Board<'p>,
    survey: &'p Survey,
    tariff: &'p Tariff<'p>,
    aliases: Vec<&'static str>,
    candidates: BTreeMap<HostId, &'p Candidate>,
    /// By pool, the nodes that use budget once the due moves have begun.
    going: FxHashMap<&'p str, usize>,
    /// Moves that could begin now are being looked for. Those that must wait come after them.
    due: bool,
    /// No further pass will shun the nodes that this one finds.
    last: bool,
    moves_twice: bool,
    outlook: Outlook,
    names: FxHashMap<tenon_model::Text, usize>,
}

impl<'p> Search<'p> {
    pub fn new(board: Board<'p>, survey: &'p Survey, tariff: &'p Tariff<'p>, last: bool) -> Self {
        Self {
            aliases: aliases_in_use(board.fleet.problem),
            board,
            survey,
            tariff,
            candidates: survey.candidates.iter().map(|candidate| (candidate.node, candidate)).collect(),
            going: survey.terms.iter().map(|(pool, terms)| (&**pool, terms.unavailable)).collect(),
            due: true,
            last,
            moves_twice: false,
            outlook: Outlook::default(),
            names: FxHashMap::default(),
        }
    }

    /// Also says whether pods went to a node that a later move removes, and that was not shunned.
    pub fn run(mut self) -> (Outlook, bool) {
        let survey = self.survey;
        let mut bound_to_go: Vec<_> =
            survey.candidates.iter().filter(|each| each.motive != Motive::Underutilized).collect();
        let price = |each: &Candidate| if each.motive == Motive::Empty { self.tariff.price(&[each.node]) } else { 0.0 };
        bound_to_go.sort_by(|a, b| a.motive.cmp(&b.motive).then(price(b).total_cmp(&price(a))));
        for due in [true, false] {
            self.due = due;
            self.board.fleet.effort = if due { PACKING_EFFORT } else { 0.0 };
            if !due {
                self.await_due_moves();
            }
            // A pod that is moved to a node that must go would only be moved again.
            for candidate in &bound_to_go {
                let goes = self.terms(candidate.node).is_some_and(|terms| !due || terms.permit(candidate.motive));
                self.board.shut[candidate.node] |= goes && self.is_untried(candidate.node);
            }
            for &&Candidate { node, .. } in &bound_to_go {
                if self.is_untried(node) && self.may_begin(&[node]) {
                    match self.attempt(&[node]) {
                        Some(trial) => self.keep(trial, &[node]),
                        None => self.board.shut[node] = false,
                    }
                }
            }
            let was_shut = self.board.shut.clone();
            survey.unsettled.iter().for_each(|&host| self.board.shut[host] = true);
            self.one_by_one();
            self.merge();
            self.board.shut = was_shut;
        }
        for &host in self.candidates.keys() {
            self.outlook.stays.entry(host).or_insert(Stay::Later);
        }
        (self.outlook, self.moves_twice)
    }

    /// Later moves have the room under the limits that the due ones will have freed.
    fn await_due_moves(&mut self) {
        self.outlook.moves.iter().for_each(|each| self.board.release(&each.sources));
        self.outlook.stays.retain(|_, stay| !matches!(stay, Stay::Limit { .. }));
    }

    /// An empty node that has taken in pods must be worth their eviction.
    fn motive(&self, host: HostId) -> Motive {
        match self.candidates[&host].motive {
            Motive::Empty if self.has_guests(host) => Motive::Underutilized,
            motive => motive,
        }
    }

    fn pool(&self, host: HostId) -> &'p str {
        self.board.lifted.snapshot.nodes[host].pool.as_deref().unwrap_or_default()
    }

    fn terms(&self, host: HostId) -> Option<&'p Terms> {
        self.survey.terms.get(self.pool(host))
    }

    fn is_untried(&self, host: HostId) -> bool {
        self.candidates.contains_key(&host) && !self.outlook.stays.contains_key(&host)
    }

    fn has_guests(&self, host: HostId) -> bool {
        self.board.residents[host].len() > self.candidates[&host].movers.len()
    }

    /// How much more of the budget the nodes would use.
    fn demand(&self, sources: &[HostId]) -> usize {
        sources.iter().filter(|host| !self.candidates[host].unavailable).count()
    }

    fn may_begin(&self, sources: &[HostId]) -> bool {
        let Some(terms) = self.terms(sources[0]).filter(|_| self.board.work < MOST_WORK) else { return false };
        let allowance = terms.allowance(self.motive(sources[0]));
        if !self.due {
            return sources.len() <= allowance.max(1);
        }
        !terms.observe
            && self.going[self.pool(sources[0])] + self.demand(sources) <= allowance
            && !sources.iter().any(|&host| self.has_guests(host) || self.board.awaited.contains(&host))
    }

    /// Guests count only if they would still come once the node is shunned.
    fn toll(&self, sources: &[HostId]) -> f64 {
        let of_host = |&host: &HostId| {
            let residents = &self.board.residents[host];
            let counted =
                if self.last || self.board.is_shunned(host) { usize::MAX } else { self.candidates[&host].movers.len() };
            residents.iter().take(counted).map(|resident| self.tariff.toll(resident)).sum::<f64>()
        };
        sources.iter().map(of_host).sum()
    }

    /// Spare room that a move uses up could have saved another node, so it counts against the saving.
    fn merit(&self, sources: &[HostId], saving: f64, absorbed: f64) -> f64 {
        let gain = (saving - ROOM_VALUE * absorbed).max(saving * HAIR);
        gain / (self.toll(sources) + HAIR * self.tariff.price(sources) + f64::MIN_POSITIVE)
    }

    /// The merit that the node has if spare room takes all its pods.
    fn promise(&self, host: HostId) -> f64 {
        let own = self.board.residents[host].iter().take(self.candidates[&host].movers.len());
        self.merit(&[host], self.tariff.price(&[host]), self.tariff.worth(own))
    }

    fn attempt(&mut self, sources: &[HostId]) -> Option<Trial> {
        let terms = self.terms(sources[0])?;
        let proposal = Proposal {
            sources,
            motive: self.motive(sources[0]),
            terms,
            tariff: self.tariff,
            survey: self.survey,
            aliases: &self.aliases,
            needed: self.tariff.needed(sources, self.toll(sources), terms),
        };
        match self.board.attempt(&proposal) {
            Ok(trial) => return Some(trial),
            Err(stay) if sources.len() == 1 => self.outlook.stays.insert(sources[0], stay),
            Err(_) => None,
        };
        None
    }

    fn keep(&mut self, trial: Trial, sources: &[HostId]) {
        self.moves_twice |= sources.iter().any(|&host| self.has_guests(host) && !self.board.is_shunned(host));
        *self.going.entry(self.pool(sources[0])).or_default() += if self.due { self.demand(sources) } else { 0 };
        let mut made = self.board.keep(trial, sources, self.motive(sources[0]), self.due);
        for launch in &mut made.launches {
            let number = self.names.entry(launch.pool.clone()).or_default();
            *number += 1;
            launch.name = format!("{}-r{number}", launch.pool).into();
        }
        self.outlook.moves.push(made);
        if !self.due {
            self.board.release(sources);
        }
        for host in sources {
            self.candidates.remove(host);
            self.outlook.stays.remove(host);
        }
    }

    fn underutilized(&self) -> impl Iterator<Item = HostId> {
        self.candidates.values().filter(|each| each.motive == Motive::Underutilized).map(|each| each.node)
    }

    /// Best first. A node's merit only falls as others use up room, so it is worked out when the node reaches the top.
    fn one_by_one(&mut self) {
        let untried = self.underutilized().filter(|&host| self.is_untried(host) && self.may_begin(&[host]));
        let mut queue: BinaryHeap<_> = untried.map(|host| (self.promise(host).to_bits(), host)).collect();
        while let Some((promised, host)) = queue.pop() {
            if !self.may_begin(&[host]) {
                continue;
            }
            let Some(trial) = self.attempt(&[host]) else { continue };
            let merit = self.merit(&[host], trial.saving, trial.absorbed);
            let rival = queue.peek().map_or(0, |(merit, _)| *merit).min(promised);
            if merit >= f64::from_bits(rival) * NEARLY {
                self.keep(trial, &[host]);
            } else {
                self.board.abandon(trial);
                queue.push((merit.to_bits(), host));
            }
        }
    }

    /// Tries together the most wasteful nodes of each pool in each zone, and then of the whole pool.
    fn merge(&mut self) {
        for by_zone in [true, false] {
            let mut sets: BTreeMap<_, Vec<(f64, HostId)>> = BTreeMap::new();
            for host in self.underutilized().filter(|&host| !self.is_untried(host) && self.may_begin(&[host])) {
                let zone = self.board.lifted.snapshot.nodes[host].label(ZONE).filter(|_| by_zone);
                let waste = self.tariff.price(&[host]) - self.tariff.worth(&self.board.residents[host]);
                let rank = waste / (self.toll(&[host]) + f64::MIN_POSITIVE);
                sets.entry((self.pool(host), zone)).or_default().push((rank, host));
            }
            for mut set in sets.into_values() {
                set.sort_by(|a, b| b.0.total_cmp(&a.0));
                self.merge_among(&set.into_iter().map(|(_, host)| host).collect::<Vec<_>>());
            }
        }
    }

    fn merge_among(&mut self, mut hosts: &[HostId]) {
        let mut failures = 0;
        while hosts.len() > 1 && failures < MERGE_PATIENCE {
            let mut best: Option<(usize, f64)> = None;
            for size in MERGE_SIZES.into_iter().filter(|&size| size <= hosts.len()) {
                let sources = &hosts[..size];
                if let Some(trial) = self.may_begin(sources).then(|| self.attempt(sources)).flatten() {
                    let merit = self.merit(sources, trial.saving, trial.absorbed);
                    best = best.filter(|&(_, best)| best > merit).or(Some((size, merit)));
                    self.board.abandon(trial);
                }
            }
            let made = best.and_then(|(size, _)| Some((size, self.attempt(&hosts[..size])?)));
            let used = made.as_ref().map_or(1, |(size, _)| *size);
            failures = if made.is_some() { 0 } else { failures + 1 };
            made.into_iter().for_each(|(size, trial)| self.keep(trial, &hosts[..size]));
            hosts = &hosts[used..];
        }
    }
}
