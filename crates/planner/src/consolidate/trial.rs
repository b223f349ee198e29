//! Emptying a few nodes on trial: into spare room as far as that goes, and into new nodes for the rest.

use std::collections::BTreeSet;

use tenon_model::disruption::{Hop, Motive, Move, Stay, Survey, Terms};
use tenon_model::labels::{CAPACITY_TYPE, SPOT};
use tenon_model::{Launch, MinValuesPolicy, Target};

use super::board::{Board, Resident, Shift};
use super::price::Tariff;
use super::rehearse::{Berth, shifts};
use crate::fleet::HostId;
use crate::launch::Latitude;
use crate::ledger::Judge;
use crate::problem::classes::ClassId;
use crate::serve::serve;
use crate::spare::in_order_of_claim;

/// A lone spot node is replaced by spot only if this many cheaper types would do, and only by the cheapest of them.
/// Otherwise it would slide to the one cheapest type, which is the most likely to be taken back.
const SPOT_TYPES: usize = 15;
/// What the packer is taken to look at for one trial, in the board's units of work.
const PACKING_WORK: usize = 100_000;

/// What is to be tried.
pub struct Proposal<'a> {
    pub sources: &'a [HostId],
    pub motive: Motive,
    pub terms: &'a Terms,
    pub tariff: &'a Tariff<'a>,
    pub survey: &'a Survey,
    pub aliases: &'a [&'static str],
    /// The least that it must save, unless it is a rotation.
    pub needed: f64,
}

/// A move that has been made on the board, and must be kept or undone.
pub struct Trial {
    pub saving: f64,
    /// What the pods that take up spare room are worth.
    pub absorbed: f64,
    shifts: Vec<Shift>,
    launches: Vec<(HostId, Launch)>,
}

impl Board<'_> {
    /// If it fails, the board is as it was.
    pub fn attempt(&mut self, proposal: &Proposal) -> Result<Trial, Stay> {
        let sources = proposal.sources;
        if let Some(&pod) = sources.iter().find_map(|host| self.immovable.get(host)) {
            return Err(Stay::NoPlace { pod: self.id(pod).clone() });
        }
        let mut movers = self.movers(sources.iter().copied());
        movers.iter_mut().for_each(|mover| mover.wish = self.wishes_met(*mover));
        let was_shut: Vec<bool> = sources.iter().map(|&host| std::mem::replace(&mut self.shut[host], true)).collect();
        let headroom = self.fleet.headroom.clone();
        // A pool at its limit must still rotate, unless pods that the limit keeps waiting would take the new node.
        let is_coveted = |&host: &HostId| {
            self.homeless.iter().any(|&class| {
                self.fleet.problem.admits(self.fleet.hosts[host].site, class) && self.fleet.problem.can_buy_for(class)
            })
        };
        if proposal.motive.is_rotation() && !self.fleet.headroom.is_unlimited() && !sources.iter().any(is_coveted) {
            self.release(sources);
        }
        let outcome = self.empty(proposal, &movers);
        if outcome.is_err() {
            self.cancel_purchases();
        }
        // Later moves count both the old nodes and the new against the limits, as both may be there when they begin.
        self.fleet.headroom = headroom;
        let problem = self.fleet.problem;
        for (_, bought) in self.fleet.purchases().collect::<Vec<_>>() {
            self.fleet.headroom.charge(problem.template_of(bought.lane), problem.offer(bought).item, 1);
        }
        sources.iter().zip(was_shut).for_each(|(&host, was_shut)| self.shut[host] = was_shut);
        outcome
    }

    /// Stops counting the nodes against the limits.
    pub fn release(&mut self, hosts: &[HostId]) {
        let snapshot = &self.lifted.snapshot;
        for node in hosts.iter().map(|&host| &snapshot.nodes[host]) {
            let pool = snapshot.pools.iter().position(|pool| Some(&pool.name) == node.pool.as_ref());
            self.fleet.headroom.release(pool, &node.usage);
        }
    }

    pub fn abandon(&mut self, trial: Trial) {
        self.undo(trial.shifts.into_iter());
        self.cancel_purchases();
    }

    pub fn keep(&mut self, trial: Trial, sources: &[HostId], motive: Motive, due: bool) -> Move {
        let problem = self.fleet.problem;
        for &host in sources {
            self.retire(host);
            self.residents[host].clear();
        }
        for (host, launch) in &trial.launches {
            // From now on it is like a node that exists, and takes no more pods. It may become any of its machines.
            if let Some(bought) = self.fleet.hosts[*host].purchase.take() {
                self.fleet.headroom.reserve_for(problem.template_of(bought.lane), launch);
            }
        }
        let mut hops = Vec::with_capacity(trial.shifts.len());
        for (mover, host) in trial.shifts {
            let launch = trial.launches.iter().position(|(new, _)| *new == host);
            if launch.is_none() {
                self.residents[host].push(Resident { host, ..mover });
            }
            let to = launch.map_or(Target::Node(host), Target::Launch);
            hops.push(Hop { pod: self.id(mover.pod).clone(), from: mover.host, to });
        }
        let launches = trial.launches.into_iter().map(|(_, launch)| launch).collect();
        Move { motive, sources: sources.to_vec(), launches, hops, drained: Vec::new(), saving: trial.saving, due }
    }

    fn cancel_purchases(&mut self) {
        for (host, _) in self.fleet.purchases().collect::<Vec<_>>() {
            self.fleet.cancel(host);
        }
    }

    /// The class with the most preferences that the pod's present node meets. A move must not undo what was bought.
    fn wishes_met(&mut self, mover: Resident) -> ClassId {
        let (problem, place) = (self.fleet.problem, self.fleet.place(mover.host));
        let mut stages = problem.cohort_of(mover.class).wishful..mover.class;
        if stages.is_empty() {
            return mover.class;
        }
        self.fleet.take(mover.class, mover.host, 1);
        let met = stages.find(|&class| {
            problem.admits(place.site, class)
                && self.fleet.ledger.room(&problem.classes[class], place, Judge::Scheduler).is_ok()
        });
        self.fleet.put(mover.class, mover.host, 1);
        met.unwrap_or(mover.class)
    }

    /// If it fails, the pods are where they were, and any new nodes are empty.
    fn empty(&mut self, proposal: &Proposal, movers: &[Resident]) -> Result<Trial, Stay> {
        let (tariff, price) = (proposal.tariff, proposal.tariff.price(proposal.sources));
        let judge = |replacements: f64| match price - replacements {
            _ if proposal.motive != Motive::Underutilized => Ok(()),
            saving if saving <= 0.0 && replacements > 0.0 => Err(Stay::NoSaving { replacements }),
            saving if saving <= proposal.needed => {
                Err(Stay::NotWorth { saving, evictions: movers.len(), needed: proposal.needed })
            }
            saving => tariff.balance(proposal.sources, movers, saving, proposal.terms),
        };
        let (cursor, mut rest) = (self.cursor, movers.to_vec());
        let absorbed = self.sweep_loosely(&mut rest);
        // No machines can cost less than their pods are worth, which settles most trials before any is chosen.
        let berths = match judge(tariff.worth(self.beyond_reservations(&rest))) {
            Ok(()) => {
                self.work += if rest.is_empty() { 0 } else { PACKING_WORK };
                self.buy_for(&rest)
            }
            Err(bound) if proposal.survey.exact && proposal.sources.len() == 1 => {
                self.buy_for(&rest).and_then(|_| judge(self.spending())).and(Err(bound))
            }
            Err(bound) => Err(bound),
        };
        if rest.is_empty() && berths.is_ok() {
            return Ok(Trial { saving: price, absorbed: tariff.worth(movers), shifts: absorbed, launches: Vec::new() });
        }
        let unbooked = absorbed.iter().map(|(mover, _)| *mover).collect();
        self.undo(absorbed.into_iter());
        let berths = berths?;
        judge(self.spending())?;

        // The new nodes are there before the first eviction, and a spread counts them.
        self.cursor = cursor;
        let legs =
            self.rehearse(unbooked, berths).map_err(|stuck| Stay::NoPlace { pod: self.id(stuck.pod).clone() })?;
        let shifts: Vec<Shift> = shifts(&legs).collect();
        let hosts: Vec<HostId> = legs.iter().filter_map(|leg| leg.opens).collect();
        let saving = price - self.spending();
        match self.launches(proposal, &hosts, &shifts, saving) {
            Ok(launches) => {
                let spare = shifts.iter().filter(|(_, host)| !hosts.contains(host));
                Ok(Trial { saving, absorbed: tariff.worth(spare.map(|(mover, _)| mover)), shifts, launches })
            }
            Err(stay) => {
                self.undo(shifts.into_iter());
                Err(stay)
            }
        }
    }

    /// The pods that no reservation with stock left could take.
    fn beyond_reservations<'r>(&self, movers: &'r [Resident]) -> impl Iterator<Item = &'r Resident> {
        let problem = self.fleet.problem;
        let stocked: Vec<_> = (0..problem.lanes.len()).filter(|&lane| problem.lanes[lane].stocked).collect();
        movers.iter().filter(move |mover| {
            !stocked.iter().any(|&lane| {
                problem.admits(problem.lanes[lane].site, mover.class)
                    && self.fleet.affordable_for(lane, &problem.classes[mover.class].need).next().is_some()
            })
        })
    }

    fn spending(&self) -> f64 {
        self.fleet.purchases().fold(0.0, |sum, (_, bought)| sum + self.fleet.problem.offer(bought).price)
    }

    /// Buys nodes for the pods, and leaves the pods where they are.
    fn buy_for(&mut self, movers: &[Resident]) -> Result<Vec<Berth>, Stay> {
        if movers.is_empty() {
            return Ok(Vec::new());
        }
        let (problem, fleet) = (self.fleet.problem, &mut self.fleet);
        let mut classes = BTreeSet::new();
        for mover in movers {
            fleet.take(mover.class, mover.host, 1);
            fleet.relax(mover.class, mover.wish, 1);
            classes.extend(mover.wish..=mover.class);
        }
        let mut classes: Vec<ClassId> = classes.into_iter().collect();
        in_order_of_claim(problem, &mut classes);
        serve(fleet, &classes);
        fleet.scatter();
        fleet.downsize();
        let unserved = classes.iter().find(|&&class| fleet.waiting[class] > 0);
        let unserved = unserved.map(|&class| (problem.cohort_of(class).plain, fleet.is_rationed(class)));

        let (mut berths, mut left) = (Vec::new(), movers.to_vec());
        for (host, _) in fleet.purchases().collect::<Vec<_>>() {
            let mut tenants = fleet.hosts[host].tenants.clone();
            tenants.iter().for_each(|&(class, count)| fleet.take(class, host, count));
            let booked = left.extract_if(.., |mover| {
                let seats = tenants
                    .iter_mut()
                    .find(|(class, seats)| *seats > 0 && problem.cohort_of(*class).plain == mover.class);
                seats.map(|(_, seats)| *seats -= 1).is_some()
            });
            berths.push(Berth { host, is_open: false, pods: booked.collect() });
        }
        movers.iter().for_each(|mover| fleet.put(mover.class, mover.host, 1));
        classes.iter().for_each(|&class| fleet.waiting[class] = 0);
        let Some((class, rationed)) = unserved else { return Ok(berths) };
        let pod = self.id(left.iter().find(|mover| mover.class == class).unwrap_or(&movers[0]).pod).clone();
        Err(if rationed { Stay::Limit { pod } } else { Stay::NoPlace { pod } })
    }

    fn launches(
        &self,
        proposal: &Proposal,
        hosts: &[HostId],
        shifts: &[Shift],
        saving: f64,
    ) -> Result<Vec<(HostId, Launch)>, Stay> {
        let (fleet, snapshot) = (&self.fleet, &self.lifted.snapshot);
        let saves = proposal.motive == Motive::Underutilized;
        let from_spot =
            saves && proposal.sources.iter().all(|&host| snapshot.nodes[host].label(CAPACITY_TYPE) == Some(SPOT));
        let mut launches = Vec::new();
        for (&host, bought) in hosts.iter().filter_map(|host| Some((host, fleet.hosts[*host].purchase?))) {
            let pods = shifts.iter().filter(|(_, target)| *target == host).map(|(mover, _)| self.id(mover.pod).clone());
            let (pods, price): (Vec<_>, _) = (pods.collect(), fleet.problem.offer(bought).price);
            let mut latitude = Latitude::among(hosts.len());
            if saves {
                // Fallbacks share out the saving, short of half of what the move had to make.
                latitude.ceiling =
                    price + (saving - proposal.needed / 2.0) * (price + f64::EPSILON) / (self.spending() + 1e-9);
            }
            latitude.types = (from_spot && proposal.sources.len() == 1).then_some(SPOT_TYPES);
            let launch = Launch { pods, ..fleet.launch(host, bought, latitude, proposal.aliases) };
            let types = launch.machines().map(|machine| &machine.instance_type.name).collect::<BTreeSet<_>>().len();
            let to_spot = from_spot && launch.machines().any(|machine| *machine.offering().capacity_type == *SPOT);
            let too_narrow = launch.min_values_relaxed && snapshot.policy.min_values == MinValuesPolicy::Strict;
            if to_spot && !proposal.survey.spot_to_spot {
                return Err(Stay::SpotGate { saving });
            } else if to_spot && latitude.types.is_some_and(|wanted| types < wanted) {
                return Err(Stay::SpotTypes { saving, types, wanted: SPOT_TYPES });
            } else if launch.pods.is_empty() || too_narrow {
                let pod = launch.pods.first().unwrap_or(self.id(shifts[0].0.pod)).clone();
                return Err(Stay::NoPlace { pod });
            }
            launches.push((host, launch));
        }
        Ok(launches)
    }
}
