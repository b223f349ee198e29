//! What a claim shows of its pods' coming and going: `Consolidatable` and `lastPodEventTime`.
//!
//! Moves go by the times in memory. The claim is for people, and for the next process.

use std::time::Duration;

use jiff::Timestamp;
use tenon_api::conditions::INITIALIZED;
use tenon_api::{Conditioned, NodeClaim};

use crate::clock::left;
use crate::index::Index;

/// How long after a pod event its claim is looked at, so that a burst of them costs one write.
pub(crate) const POD_EVENT_DELAY: Duration = Duration::from_secs(10);
/// A shorter `consolidateAfter` is simply waited out again after a restart.
const WORTH_RECORDING: Duration = Duration::from_mins(1);
/// A recorded time is renewed once it is this part of `consolidateAfter` old.
const RECORDS_PER_WAIT: u32 = 10;

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Quiet {
    pub consolidatable: bool,
    /// A new `lastPodEventTime`.
    pub record: Option<Timestamp>,
    /// When time alone changes the answer.
    pub changes_in: Option<Duration>,
}

/// `None` for a claim that is never consolidated.
pub(crate) fn consolidate_after(index: &Index, claim: &NodeClaim) -> Option<Duration> {
    let pool = &index.node_pool(claim.pool()?)?.spec;
    pool.disruption.consolidate_after.get().filter(|_| pool.replicas.is_none())
}

/// How old `lastPodEventTime` may be before it is renewed.
pub(crate) fn record_spacing(wait: Duration) -> Duration {
    (wait / RECORDS_PER_WAIT).max(POD_EVENT_DELAY)
}

/// `seen` is the latest pod event that this process has seen on its node.
pub(super) fn judge(claim: &NodeClaim, wait: Option<Duration>, seen: Option<Timestamp>, now: Timestamp) -> Quiet {
    let initialized = claim.true_since(INITIALIZED);
    let (Some(wait), Some(initialized)) = (wait, initialized) else { return Quiet::default() };
    let recorded = claim.status.as_ref().and_then(|status| status.last_pod_event_time.as_ref()).map(|time| time.0);
    let latest = seen.max(recorded).unwrap_or(Timestamp::MIN).max(initialized);
    let settling = left(latest, wait, now);

    // The API server keeps whole seconds.
    let is_news = |seen: &Timestamp| recorded.is_none_or(|recorded| recorded.as_second() < seen.as_second());
    let news = seen.filter(is_news).filter(|_| wait >= WORTH_RECORDING);
    let held_back = news.and(recorded).and_then(|recorded| left(recorded, record_spacing(wait), now));
    Quiet {
        consolidatable: settling.is_none(),
        record: news.filter(|_| held_back.is_none()),
        changes_in: settling.into_iter().chain(held_back).min(),
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

    use super::*;
    use crate::fixtures::{NOW, claim};

    #[test]
    fn a_claim_is_consolidatable_after_its_wait_and_only_a_long_wait_is_recorded() {
        let (secs, at) = (Duration::from_secs, |seconds| NOW + Duration::from_secs(seconds));
        for (wait, recorded, seen, now, (consolidatable, record, changes_in)) in [
            (None, None, Some(5), 9, (false, None, None)),
            (Some(0), None, Some(9), 9, (true, None, None)),
            (Some(30), None, None, 10, (false, None, Some(20))),
            (Some(30), None, Some(25), 40, (false, None, Some(15))),
            (Some(30), None, Some(25), 55, (true, None, None)),
            (Some(600), None, Some(25), 35, (false, Some(25), Some(590))),
            (Some(600), Some(25), Some(25), 35, (false, None, Some(590))),
            (Some(600), Some(25), Some(40), 50, (false, None, Some(35))),
            (Some(600), Some(25), Some(40), 85, (false, Some(40), Some(555))),
            (Some(600), Some(25), None, 625, (true, None, None)),
        ] {
            let mut claim = claim(&[INITIALIZED]);
            claim.status.get_or_insert_default().last_pod_event_time = recorded.map(at).map(Time);
            let expected = Quiet { consolidatable, record: record.map(at), changes_in: changes_in.map(secs) };
            assert_eq!(judge(&claim, wait.map(secs), seen.map(at), at(now)), expected, "{wait:?} at {now}");
        }
        assert_eq!(judge(&claim(&[]), Some(Duration::ZERO), None, NOW), Quiet::default());
    }
}
