//! The lookups of one generation of a class, and the status that they add up to.

use jiff::Timestamp;
use tenon_api::{Conditioned, Verdict, conditions};

use crate::{Failure, Found};

pub trait Findings<Class: Conditioned> {
    /// The condition of each lookup, with its failure.
    fn outcomes(&self) -> Vec<(&'static str, Option<&Failure>)>;

    /// Writes all of the status but its conditions.
    fn record(&self, class: &mut Class);

    /// The first, lasting ones before the others.
    fn failure(&self) -> Option<&Failure> {
        self.outcomes().into_iter().filter_map(|(_, failure)| failure).min_by_key(|failure| failure.is_transient())
    }

    fn write_status(&self, class: &mut Class, validation: Option<&Failure>, now: Timestamp) {
        self.record(class);
        let verdicts = self.outcomes().into_iter().chain([(conditions::VALIDATION_SUCCEEDED, validation)]);
        let ready = class.condition(conditions::READY).cloned();
        for (kind, failure) in verdicts {
            let verdict = match failure {
                None => Verdict::TRUE,
                Some(Failure::Transient(message)) => Verdict::unknown_because(conditions::AWAITING, message),
                Some(Failure::Lasting { reason, message }) => Verdict::false_because(*reason, message),
            };
            class.set_condition(kind, verdict, now);
        }
        // Ready is summed up after each of those, and may have been away and back.
        let summed = class.conditions_mut().iter_mut().find(|condition| condition.type_ == conditions::READY);
        if let Some((summed, before)) = summed.zip(ready).filter(|(summed, before)| summed.status == before.status) {
            summed.last_transition_time = before.last_transition_time;
        }
    }
}

/// Brings a list in a status up to date. A transient failure leaves it as it is.
pub fn list<T: Clone, S>(status: &mut Vec<S>, found: &Found<Vec<T>>, entry: impl Fn(T) -> S) {
    match found {
        Ok(found) => *status = found.iter().cloned().map(entry).collect(),
        Err(Failure::Lasting { .. }) => status.clear(),
        Err(Failure::Transient(_)) => {}
    }
}
