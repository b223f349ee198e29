//! When each claim is next to be looked at, so that none is polled.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use tenon_model::Text;

#[derive(Default)]
pub(crate) struct Agenda {
    times: FxHashMap<Text, Timestamp>,
    order: BTreeSet<(Timestamp, Text)>,
}

impl Agenda {
    /// The earliest time that is asked for a claim holds. Returns whether the first time of all has moved.
    pub fn add(&mut self, claim: &Text, at: Timestamp) -> bool {
        if self.times.get(claim).is_some_and(|earlier| *earlier <= at) {
            return false;
        }
        let is_first = self.first().is_none_or(|first| at < first);
        if let Some(later) = self.times.insert(claim.clone(), at) {
            self.order.remove(&(later, claim.clone()));
        }
        self.order.insert((at, claim.clone()));
        is_first
    }

    pub fn first(&self) -> Option<Timestamp> {
        self.order.first().map(|(at, _)| *at)
    }

    pub fn take_due(&mut self, now: Timestamp) -> Vec<Text> {
        let mut due = Vec::new();
        while self.first().is_some_and(|first| first <= now)
            && let Some((_, claim)) = self.order.pop_first()
        {
            self.times.remove(&claim);
            due.push(claim);
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_claim_is_due_once_at_the_earliest_time_asked_for() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut agenda = Agenda::default();
        let moved = [("a", 9), ("b", 20), ("b", 5), ("b", 7)].map(|(claim, time)| agenda.add(&claim.into(), at(time)));
        assert_eq!(moved, [true, false, true, false]);
        assert_eq!(agenda.take_due(at(4)), [""; 0]);
        assert_eq!(agenda.take_due(at(5)), ["b"]);
        assert_eq!(agenda.take_due(at(99)), ["a"]);
        assert_eq!(agenda.first(), None);
    }
}
