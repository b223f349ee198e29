//! Fills one machine on trial, with the pods whose shape best matches the room that is left.

use crate::fleet::Tenants;
use crate::ledger::{Judge, Ledger, Place};
use crate::problem::amounts::{self, Amounts};
use crate::problem::classes::{Class, ClassId};

/// Shapes are compared in the few dimensions that matter most. Whether a pod fits is tested in all.
pub const AXES: usize = 4;
/// One step takes at most this fraction of what would fit, which leaves room to correct the shape.
const STRIDE: u32 = 4;
const MOST_SWAPS: usize = 6;

/// Waiting pods that a lane could take.
pub struct Candidate<'p> {
    pub id: ClassId,
    pub class: &'p Class,
    /// The most that one node of the lane may take.
    pub most: u32,
    /// The most that it should take while other pods can fill it.
    pub half: u32,
    /// Of one pod.
    pub worth: f64,
    /// Multiplies how well its shape matches.
    pub favour: f32,
    /// How many nodes its waiting pods need at least.
    pub nodes_needed: u32,
}

/// The shape to aim at: for each axis a dimension, the amount of it to use, and its weight.
pub type Aim = [(usize, f64, f32); AXES];

pub struct Load {
    /// By candidate.
    pub counts: Vec<u32>,
    pub used: Amounts,
    pub worth: f64,
}

impl Load {
    pub fn tenants(&self, candidates: &[Candidate]) -> Tenants {
        let counted = candidates.iter().zip(&self.counts).filter(|(_, count)| **count > 0);
        counted.map(|(candidate, &count)| (candidate.id, count)).collect()
    }
}

pub struct Fill<'a, 'p> {
    ledger: &'a mut Ledger<'p>,
    place: Place,
    candidates: &'a [Candidate<'p>],
    free: Amounts,
    load: Load,
    /// By candidate, how many pods a swap must leave alone.
    fixed: Vec<u32>,
    pub work: usize,
}

struct Shape {
    candidate: usize,
    /// Scaled so that its product with the room left is the score.
    direction: [f32; AXES],
}

impl<'a, 'p> Fill<'a, 'p> {
    pub fn new(ledger: &'a mut Ledger<'p>, place: Place, candidates: &'a [Candidate<'p>], room: Amounts) -> Self {
        let load = Load { counts: vec![0; candidates.len()], used: room.iter().map(|_| 0).collect(), worth: 0.0 };
        Self { ledger, place, candidates, free: room, load, fixed: vec![0; candidates.len()], work: 0 }
    }

    /// Takes up to `wanted` pods that nothing may displace.
    pub fn insist(&mut self, candidate: usize, wanted: u32) -> bool {
        self.take(candidate, wanted.min(self.candidates[candidate].most).saturating_sub(self.load.counts[candidate]));
        self.fixed[candidate] = self.load.counts[candidate];
        self.fixed[candidate] > 0
    }

    /// Takes pods until none fits, and no more of each than `limit` says.
    pub fn top_up(&mut self, aim: &Aim, limit: impl Fn(&Candidate) -> u32) {
        let scaled = |amounts: &[i64]| {
            aim.map(|(dimension, target, weight)| (amounts[dimension] as f64 / target) as f32 * weight)
        };
        let mut shapes = Vec::with_capacity(self.candidates.len());
        for (index, candidate) in self.candidates.iter().enumerate() {
            if self.load.counts[index] < limit(candidate) && amounts::fits(&candidate.class.need, &self.free) {
                let shape = scaled(&candidate.class.need);
                let length = dot(&shape, &shape).sqrt().max(f32::MIN_POSITIVE);
                shapes.push(Shape { candidate: index, direction: shape.map(|axis| axis / length * candidate.favour) });
            }
        }
        self.work += 4 * self.candidates.len();
        while !shapes.is_empty() {
            let used = scaled(&self.load.used);
            let left: [f32; AXES] = std::array::from_fn(|axis| aim[axis].2 - used[axis]);
            let (mut best, mut best_score) = (0, f32::MIN);
            for (index, shape) in shapes.iter().enumerate() {
                let score = dot(&shape.direction, &left);
                if score > best_score {
                    (best, best_score) = (index, score);
                }
            }
            self.work += shapes.len();
            let index = shapes[best].candidate;
            let candidate = &self.candidates[index];
            let (allowed, fit) =
                (limit(candidate) - self.load.counts[index], amounts::times(&candidate.class.need, &self.free));
            if fit == 0 {
                shapes.retain(|shape| amounts::fits(&self.candidates[shape.candidate].class.need, &self.free));
                continue;
            }
            let wanted = allowed.min((fit / STRIDE).max(1));
            if self.take(index, wanted) < wanted || wanted == allowed {
                shapes.swap_remove(best);
            }
        }
    }

    /// Trades one pod for a dearer one while that uses up spare room. Returns whether anything changed.
    pub fn trade_up(&mut self) -> bool {
        let mut traded = false;
        for _ in 0..MOST_SWAPS {
            let Some((out, into)) = self.best_trade() else { break };
            self.shift(out, -1);
            if self.take(into, 1) == 0 {
                self.shift(out, 1);
                break;
            }
            traded = true;
        }
        traded
    }

    fn best_trade(&mut self) -> Option<(usize, usize)> {
        let (candidates, counts) = (self.candidates, &self.load.counts);
        let mut best = None;
        let mut best_gain = 1e-9 * self.load.worth;
        let mut room = self.free.clone();
        for out in (0..candidates.len()).filter(|&out| counts[out] > self.fixed[out]) {
            room.clone_from(&self.free);
            amounts::add(&mut room, &candidates[out].class.need, 1);
            // Candidates are sorted dearest first, so the nearest ones above are those that may still fit.
            let mut misses = 0;
            for into in (0..out).rev().filter(|&into| counts[into] < candidates[into].half) {
                self.work += 2;
                if !amounts::fits(&candidates[into].class.need, &room) {
                    misses += 1;
                    if misses > 24 {
                        break;
                    }
                } else if candidates[into].worth - candidates[out].worth > best_gain {
                    (best, best_gain) = (Some((out, into)), candidates[into].worth - candidates[out].worth);
                }
            }
        }
        best
    }

    /// Ends the trial, and leaves the ledger as it was.
    pub fn finish(self) -> Load {
        for (candidate, &count) in self.candidates.iter().zip(&self.load.counts).filter(|(_, count)| **count > 0) {
            self.ledger.count_pods(&candidate.class.counts_in, self.place, -(count as i32));
        }
        self.load
    }

    fn take(&mut self, candidate: usize, wanted: u32) -> u32 {
        let class = self.candidates[candidate].class;
        let fit = wanted.min(amounts::times(&class.need, &self.free));
        let count = if fit == 0 { 0 } else { fit.min(self.ledger.room(class, self.place, Judge::Quota).unwrap_or(0)) };
        if count > 0 {
            self.shift(candidate, count as i32);
        }
        count
    }

    fn shift(&mut self, index: usize, change: i32) {
        let candidate = &self.candidates[index];
        self.load.counts[index] = self.load.counts[index].saturating_add_signed(change);
        self.load.worth += candidate.worth * f64::from(change);
        amounts::add(&mut self.load.used, &candidate.class.need, change.into());
        amounts::add(&mut self.free, &candidate.class.need, (-change).into());
        self.ledger.count_pods(&candidate.class.counts_in, self.place, change);
        self.work += 16;
    }
}

fn dot(a: &[f32; AXES], b: &[f32; AXES]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
