//! Telling a pod's owner what its `do-not-disrupt` does, where that is not plain.

use std::time::Duration;

use jiff::Timestamp;
use tenon_api::keys::DO_NOT_DISRUPT;
use tenon_api::slim::Protection;

use crate::clock::since;
use crate::events::{Event, Subject};
use crate::index::PodRecord;

/// As long as the API server keeps an Event.
const REMINDER: Duration = Duration::from_hours(1);

/// With how long it stays true.
pub(super) fn event(pod: &PodRecord, now: Timestamp) -> Option<(Event, Option<Duration>)> {
    let subject = || Subject::pod(&pod.pod.id, &pod.uid);
    let (event, lasts) = match pod.protection {
        _ if !pod.is_active() => return None,
        Protection::None | Protection::Indefinite => return None,
        Protection::Invalid => {
            let message = format!("{DO_NOT_DISRUPT} protects nothing: write \"true\" or a duration such as 30m");
            (subject().warning("InvalidDoNotDisruptAnnotation", message), None)
        }
        Protection::Until(end) if now < end => {
            let message = format!("{DO_NOT_DISRUPT} protects the pod until {end:.0}");
            (subject().normal("DoNotDisruptUntil", message), Some(since(now, end)))
        }
        Protection::Until(end) => {
            let message = format!("{DO_NOT_DISRUPT} ran out at {end:.0}, so the pod may be evicted");
            (subject().normal("DoNotDisruptGracePeriodElapsed", message), None)
        }
    };
    Some((event.muted_for(REMINDER), lasts))
}
