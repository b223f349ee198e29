//! When held nodes open.
//!
//! Each opening makes the scheduler retry every pending pod, and a pod whose own node is still shut takes any room that
//! it finds. So nodes that were bought together open together, unless one of them is slow.

use std::time::Duration;

use jiff::Timestamp;

use crate::clock::{left, since};

/// Claims made this close together are siblings.
const SIBLING_SPAN: Duration = Duration::from_secs(10);
/// The longest that an initialized node waits for its DaemonSet pods and its siblings.
const GATHERING: Duration = Duration::from_secs(10);
/// A node that does not initialize may be waiting for a pod that the hold keeps out.
const LONGEST_HOLD: Duration = Duration::from_secs(180);

/// A node that is on its way or held.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Arrival {
    pub claimed: Timestamp,
    pub held: Option<Timestamp>,
    pub initialized: Option<Timestamp>,
    pub has_daemons: bool,
    /// Pending pods are planned onto it.
    pub awaited: bool,
}

impl Arrival {
    fn is_fit(&self) -> bool {
        self.held.is_some() && self.initialized.is_some() && self.has_daemons
    }

    /// `None` once it has waited long enough.
    fn patience(&self, held: Timestamp, now: Timestamp) -> Option<Duration> {
        let gathering = self.initialized.map_or(Some(GATHERING), |initialized| left(initialized, GATHERING, now));
        Some(gathering?.min(left(held, LONGEST_HOLD, now)?))
    }
}

/// The times at which some claims were made.
struct Claims(Vec<Timestamp>);

impl Claims {
    fn of<'a>(arrivals: impl Iterator<Item = &'a Arrival>) -> Self {
        let mut times: Vec<_> = arrivals.map(|arrival| arrival.claimed).collect();
        times.sort();
        Self(times)
    }

    fn has_sibling_of(&self, arrival: &Arrival) -> bool {
        let too_early = self.0.partition_point(|time| since(*time, arrival.claimed) > SIBLING_SPAN);
        self.0.get(too_early).is_some_and(|time| since(arrival.claimed, *time) <= SIBLING_SPAN)
    }
}

/// The arrivals to open now, and when to look again if nothing happens.
pub(super) fn to_open(arrivals: &[Arrival], now: Timestamp) -> (Vec<usize>, Option<Duration>) {
    let overdue = |arrival: &Arrival| arrival.held.is_some_and(|held| arrival.patience(held, now).is_none());
    let late = Claims::of(arrivals.iter().filter(|arrival| arrival.awaited && !arrival.is_fit()));
    let ripe = |arrival: &Arrival| overdue(arrival) || (arrival.is_fit() && !late.has_sibling_of(arrival));
    let opening = Claims::of(arrivals.iter().filter(|arrival| ripe(arrival)));
    let opens = |arrival: &Arrival| ripe(arrival) || (arrival.is_fit() && opening.has_sibling_of(arrival));
    let waits =
        arrivals.iter().filter(|arrival| !opens(arrival)).filter_map(|arrival| arrival.patience(arrival.held?, now));
    ((0..arrivals.len()).filter(|&index| opens(&arrivals[index])).collect(), waits.min())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn booting(claimed: i64) -> Arrival {
        Arrival { claimed: at(claimed), held: Some(at(claimed)), awaited: true, ..Arrival::default() }
    }

    fn fit(claimed: i64, initialized: i64) -> Arrival {
        Arrival { initialized: Some(at(initialized)), has_daemons: true, ..booting(claimed) }
    }

    #[test]
    fn siblings_open_together() {
        assert_eq!(to_open(&[fit(0, 30), booting(1)], at(32)), (vec![], Some(Duration::from_secs(8))));
        assert_eq!(to_open(&[fit(0, 30), fit(1, 34)], at(34)), (vec![0, 1], None));
    }

    #[test]
    fn a_slow_node_is_left_behind_by_all_that_are_fit() {
        assert_eq!(to_open(&[fit(0, 30), booting(0), fit(0, 39)], at(40)).0, [0, 2]);
    }

    #[test]
    fn nothing_waits_for_another_batch_or_for_a_node_without_pods() {
        for other in [booting(0), booting(40), Arrival { awaited: false, ..booting(20) }] {
            assert_eq!(to_open(&[fit(20, 50), other], at(50)).0, [0]);
        }
    }

    #[test]
    fn every_hold_ends() {
        let without_daemons = Arrival { has_daemons: false, ..fit(0, 30) };
        for (arrival, last_second) in [(without_daemons, 39), (booting(0), 179)] {
            assert_eq!(to_open(&[arrival], at(last_second)), (vec![], Some(Duration::from_secs(1))));
            assert_eq!(to_open(&[arrival], at(last_second + 1)), (vec![0], None));
        }
    }
}
