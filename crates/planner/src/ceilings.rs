//! The most room that the limits still allow, so that a pod at a limit is turned away without a search.

use rustc_hash::FxHashMap;

use crate::fleet::Fleet;
use crate::problem::amounts::{self, Amounts};
use crate::problem::shelf::Item;

/// It holds until the fleet's machines change.
#[derive(Default)]
pub struct Ceilings<'p>(FxHashMap<(usize, Option<Item>), Vec<&'p Amounts>>);

impl<'p> Ceilings<'p> {
    pub fn forget(&mut self) {
        self.0.clear();
    }

    /// Whether the template has any machine that holds `need` and that may be bought in place of `held`.
    pub fn allow(&mut self, fleet: &Fleet<'p>, template: usize, held: Option<Item>, need: &[i64]) -> bool {
        let problem = fleet.problem;
        let largest = || {
            let offers =
                problem.lanes[problem.lanes_of[template].clone()].iter().flat_map(|lane| lane.offers.all.iter().rev());
            let mut largest: Vec<&Amounts> = Vec::new();
            for offer in offers.filter(|offer| offer.available) {
                if !largest.iter().any(|room| amounts::fits(&offer.room, room))
                    && fleet.headroom.allows_swap(&problem.templates[template], held, offer.item, 1)
                {
                    largest.retain(|room| !amounts::fits(room, &offer.room));
                    largest.push(&offer.room);
                }
            }
            largest
        };
        fleet.headroom.is_unlimited()
            || self.0.entry((template, held)).or_insert_with(largest).iter().any(|room| amounts::fits(need, room))
    }
}
