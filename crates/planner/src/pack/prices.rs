//! What a unit of each resource is worth: the duals of "cover this demand with fractional nodes".

use microlp::{ComparisonOp, LinearExpr, OptimizationDirection, Problem};

use crate::problem::amounts::{Amounts, PODS};

/// Even a resource that comes free is worth a little, so that every pod is worth placing.
const FLOOR_SHARE: f64 = 0.01;
/// Free machines would leave nothing to minimise.
pub const LEAST_PRICE: f64 = 1e-6;
/// Room beyond this many times the demand changes nothing, and would spoil the solver's scaling.
const AMPLE: f64 = 1e4;

/// A machine's price and room.
pub type Column = (f64, Amounts);

#[derive(Clone)]
pub struct Prices {
    /// By the hour, for one unit of each dimension.
    pub unit: Vec<f64>,
    /// Whether the dimension is one that the cheapest cover runs out of.
    pub scarce: Vec<bool>,
    /// Of the cheapest fractional cover.
    pub cost: f64,
}

impl Prices {
    pub fn solve(columns: &[Column], demand: &[f64], most_pods: i64) -> Self {
        let wanted: Vec<usize> = (0..demand.len()).filter(|&dimension| demand[dimension] > 0.0).collect();
        // If the solver gives up, equal shares still steer the packer to a valid plan.
        let shares = cost_shares(columns, demand, &wanted, most_pods).unwrap_or_else(|| vec![1.0; wanted.len()]);
        let cost: f64 = shares.iter().sum();
        let mut prices = Self { unit: vec![0.0; demand.len()], scarce: vec![false; demand.len()], cost };
        for (&dimension, share) in wanted.iter().zip(shares) {
            let floor = FLOOR_SHARE * cost / wanted.len() as f64;
            prices.unit[dimension] = ((1.0 - FLOOR_SHARE) * share + floor) / demand[dimension];
            prices.scarce[dimension] = share > floor;
        }
        prices
    }

    pub fn of(&self, amounts: &[i64]) -> f64 {
        self.unit.iter().zip(amounts).map(|(unit, &amount)| unit * amount as f64).sum()
    }

    pub fn of_demand(&self, demand: &[f64]) -> f64 {
        self.unit.iter().zip(demand).map(|(unit, demand)| unit * demand).sum()
    }

    /// What a machine's scarce room is worth.
    pub fn of_room(&self, room: &[i64], most_pods: i64) -> f64 {
        let scarce = (0..room.len()).filter(|&dimension| self.scarce[dimension]);
        scarce.map(|dimension| self.unit[dimension] * usable(room, dimension, most_pods)).sum()
    }
}

pub fn usable(room: &[i64], dimension: usize, most_pods: i64) -> f64 {
    (if dimension == PODS { room[dimension].min(most_pods) } else { room[dimension] }) as f64
}

/// With each row scaled to a demand of one, its dual is that dimension's share of the cost.
fn cost_shares(columns: &[Column], demand: &[f64], wanted: &[usize], most_pods: i64) -> Option<Vec<f64>> {
    let mut cover = Problem::new(OptimizationDirection::Minimize);
    let nodes: Vec<_> =
        columns.iter().map(|(price, _)| cover.add_var(price.max(LEAST_PRICE), (0.0, f64::INFINITY))).collect();
    let mut rows = Vec::new();
    for &dimension in wanted {
        let share = |room: &Amounts| (usable(room, dimension, most_pods) / demand[dimension]).min(AMPLE);
        let terms = nodes.iter().zip(columns).map(|(&nodes, (_, room))| (nodes, share(room)));
        rows.push(cover.add_constraint(
            terms.filter(|&(_, share)| share > 0.0).collect::<LinearExpr>(),
            ComparisonOp::Ge,
            1.0,
        ));
    }
    let solution = cover.solve().ok()?.into_solution().ok()?;
    let shares: Vec<f64> = rows.into_iter().map(|row| Some(solution.dual(row)?.max(0.0))).collect::<Option<_>>()?;
    (shares.iter().sum::<f64>() > 0.0).then_some(shares)
}
