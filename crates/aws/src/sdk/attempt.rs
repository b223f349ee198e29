//! What is known of a claim's launch, and so what may be done next.
//!
//! EC2 acts at most once on a client token. A claim's tokens are its UID and a number, and the number rises only when
//! the token before is known to have bought nothing. It is written on the claim before its token is used, so every
//! process sends the same token, whatever it would ask for, and EC2 either repeats its answer or reports a mismatch.

use tokio::time::Instant;

use super::instances::READ_LAG;

pub(super) struct Attempt<Request> {
    pub number: u32,
    /// The number that the claim is known to bear.
    pub recorded: u32,
    /// Sent under this token and never answered.
    pub unanswered: Option<Request>,
    /// The token may have bought an instance, which a search need not show before then.
    unsure_until: Option<Instant>,
    /// EC2 has acted on the token, and will not say how.
    spent: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Step {
    Send,
    Wait,
}

impl<Request> Attempt<Request> {
    /// `inherited` is when this process took over, if the claim is older.
    pub fn new(recorded: u32, inherited: Option<Instant>) -> Self {
        let unsure_until = inherited.map(|started| started + READ_LAG);
        Self { number: recorded, recorded, unanswered: None, unsure_until, spent: false }
    }

    pub fn token(&self, uid: &str) -> String {
        format!("{uid}-{}", self.number)
    }

    pub fn may_have_bought(&self) -> bool {
        self.unsure_until.is_some()
    }

    /// Whether a search that began at `searched` and found nothing shows that there is nothing.
    pub fn trusts(&self, searched: Instant) -> bool {
        self.unsure_until.is_none_or(|until| until <= searched)
    }

    pub fn found_nothing(&mut self, searched: Instant) -> Step {
        match (self.spent, self.trusts(searched)) {
            (true, false) => return Step::Wait,
            (true, true) => self.bought_nothing(),
            (false, _) => {}
        }
        Step::Send
    }

    /// Comes before the call, which may be dropped at any point. Returns what [`Self::refused`] needs.
    pub fn sending(&mut self, request: Request, deadline: Instant) -> Option<Instant> {
        self.unanswered = Some(request);
        self.unsure_until.replace(deadline + READ_LAG)
    }

    /// The call did nothing, which says nothing of earlier ones. The token stays.
    pub fn refused(&mut self, unsure_before: Option<Instant>, worth_repeating: bool) {
        self.unsure_until = unsure_before;
        if unsure_before.is_none() || !worth_repeating {
            self.unanswered = None;
        }
    }

    pub fn token_was_spent(&mut self, now: Instant) {
        (self.spent, self.unanswered, self.unsure_until) = (true, None, Some(now + READ_LAG));
    }

    pub fn bought_nothing(&mut self) {
        *self = Self { number: self.number.saturating_add(1), ..Self::new(self.recorded, None) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lost_reply_keeps_its_token_and_request_through_throttling() {
        let (mut attempt, now) = (Attempt::new(0, None), Instant::now());
        attempt.sending("first", now);
        assert_eq!(attempt.found_nothing(now), Step::Send);
        let before = attempt.sending("first", now);
        attempt.refused(before, true);
        assert_eq!((attempt.token("u"), attempt.unanswered), ("u-0".into(), Some("first")));
        assert!(!attempt.trusts(now));
    }

    #[test]
    fn a_refusal_of_the_only_call_leaves_no_doubt() {
        let (mut attempt, now) = (Attempt::new(0, None), Instant::now());
        let before = attempt.sending("first", now);
        attempt.refused(before, true);
        assert!(attempt.trusts(now) && attempt.unanswered.is_none() && attempt.number == 0);
    }

    #[test]
    fn a_mismatch_gives_a_new_token_only_after_a_search_that_outlasts_the_lag() {
        let now = Instant::now();
        let mut attempt = Attempt::new(2, Some(now));
        assert_eq!((attempt.found_nothing(now), attempt.token("u")), (Step::Send, "u-2".into()));
        attempt.sending("other prices", now);
        attempt.token_was_spent(now);
        assert_eq!((attempt.found_nothing(now + READ_LAG / 2), attempt.number), (Step::Wait, 2));
        assert_eq!((attempt.found_nothing(now + READ_LAG), attempt.number, attempt.recorded), (Step::Send, 3, 2));
    }

    #[test]
    fn an_empty_fleet_ends_the_doubt_about_an_inherited_claim() {
        let now = Instant::now();
        let mut attempt = Attempt::new(0, Some(now));
        assert!(!attempt.trusts(now));
        attempt.sending("spot", now);
        attempt.bought_nothing();
        assert!(attempt.trusts(now) && attempt.number == 1 && attempt.unanswered.is_none());
    }
}
