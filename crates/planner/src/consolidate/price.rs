//! What a move must save to be worth its evictions.

use rustc_hash::FxHashMap;
use tenon_model::StockId;
use tenon_model::disruption::{Stay, Survey, Terms};

use super::board::Resident;
use super::lift::Lifted;
use crate::fleet::{Fleet, HostId};
use crate::pack;
use crate::problem::Problem;

/// A move must save this share of its pods' tolls. While pods keep coming to a pool, spare room may soon be used for free.
const TOLL_SHARE: f64 = 0.6;
const TOLL_SHARE_WHILE_BUSY: f64 = 1.5;
/// And this share of its nodes' price, which pays for the time in which old and new nodes both run.
const OVERLAP: f64 = 0.03;
/// Once the pool is calm, a saving of this share is enough whatever the tolls, so a node that is not needed goes.
const PLAIN_GAIN: f64 = 0.9;
/// How much a pod's own size counts in its toll, against that of the pool's average pod.
const OWN_SIZE: f64 = 0.3;
/// The least that Karpenter's policy `Balanced` accepts.
const BALANCED_SCORE: f64 = 0.5;
/// A pod's toll grows by this share with each time that it has been moved, up to so many times.
const TOLL_PER_MOVE: f64 = 0.5;
const MOST_MOVES_COUNTED: u32 = 4;

pub struct Tariff<'p> {
    lifted: &'p Lifted,
    /// By class, what a pod costs on well-filled nodes.
    worths: Vec<f64>,
    /// By pool: what its nodes cost, and what its average movable pod is worth.
    pools: FxHashMap<&'p str, (f64, f64)>,
}

impl<'p> Tariff<'p> {
    pub fn new(problem: &'p Problem<'p>, lifted: &'p Lifted, survey: &'p Survey) -> Self {
        let mut fleet = Fleet::new(problem);
        problem.cohorts.iter().for_each(|cohort| fleet.relax(cohort.wishful, cohort.plain, cohort.pods.len() as u32));
        let worths = pack::worths(&fleet);
        let nodes = &lifted.snapshot.nodes;
        let mut totals = vec![(0.0, 0.0); nodes.len()];
        for cohort in &problem.cohorts {
            for (host, _) in cohort.pods.iter().filter_map(|&pod| lifted.origins[pod].as_ref()) {
                totals[*host] = (totals[*host].0 + worths[cohort.plain], totals[*host].1 + 1.0);
            }
        }
        let mut sums: FxHashMap<&str, [f64; 3]> = survey.terms.keys().map(|pool| (&**pool, [0.0; 3])).collect();
        for (node, (worth, pods)) in nodes.iter().zip(totals) {
            if let Some(sum) = node.pool.as_deref().and_then(|pool| sums.get_mut(pool)) {
                *sum = [sum[0] + node.usage.hourly_cost, sum[1] + worth, sum[2] + pods];
            }
        }
        let pools = sums.into_iter().map(|(pool, [cost, worth, pods])| (pool, (cost, worth / pods.max(1.0))));
        Self { lifted, worths, pools: pools.collect() }
    }

    pub fn price(&self, hosts: &[HostId]) -> f64 {
        hosts.iter().fold(0.0, |sum, &host| sum + self.lifted.snapshot.nodes[host].usage.hourly_cost)
    }

    pub fn worth<'r>(&self, movers: impl IntoIterator<Item = &'r Resident>) -> f64 {
        movers.into_iter().fold(0.0, |sum, mover| sum + self.worths[mover.class])
    }

    fn pool(&self, host: HostId) -> (f64, f64) {
        let pool = self.lifted.snapshot.nodes[host].pool.as_deref();
        pool.and_then(|pool| self.pools.get(pool)).copied().unwrap_or_default()
    }

    /// What evicting the pod weighs, in money by the hour. Every pod has users, so a small one weighs more than its size.
    pub fn toll(&self, mover: &Resident) -> f64 {
        let Some((home, weight)) = &self.lifted.origins[mover.pod] else { return 0.0 };
        let moves = (weight.moves + u32::from(*home != mover.host)).min(MOST_MOVES_COUNTED);
        let size = self.worths[mover.class].powf(OWN_SIZE) * self.pool(*home).1.powf(1.0 - OWN_SIZE);
        weight.cost * (1.0 + TOLL_PER_MOVE * f64::from(moves)) * size
    }

    /// The least saving for which these nodes are removed.
    pub fn needed(&self, sources: &[HostId], toll: f64, terms: &Terms) -> f64 {
        let price = self.price(sources);
        if terms.busy {
            toll * TOLL_SHARE_WHILE_BUSY + price * OVERLAP
        } else if sources.iter().all(|&host| StockId::of(&self.lifted.snapshot.nodes[host].labels).is_some()) {
            // The whole of a token price is still no gain.
            toll * TOLL_SHARE + price * OVERLAP
        } else {
            (toll * TOLL_SHARE + price * OVERLAP).min(price * PLAIN_GAIN)
        }
    }

    /// Refuses a saving that the policy `Balanced` finds too small for the disruption.
    pub fn balance(&self, sources: &[HostId], movers: &[Resident], saving: f64, terms: &Terms) -> Result<(), Stay> {
        let weights = movers.iter().filter_map(|mover| self.lifted.origins[mover.pod].as_ref());
        let disruption = weights.fold(sources.len() as f64, |sum, (_, weight)| sum + weight.cost);
        let score = (saving / self.pool(sources[0]).0) / (disruption / terms.disruption_cost);
        if terms.balanced && score < BALANCED_SCORE { Err(Stay::Unbalanced { saving, score }) } else { Ok(()) }
    }
}
