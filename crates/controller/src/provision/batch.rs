//! When to stop collecting pods and plan. Waiting costs a lone pod time, and planning a burst in pieces costs money.

use std::time::Duration;

use tokio::time::Instant;

/// Each arrival makes another more likely, so it adds this much to the silence that closes the batch.
const IDLE_PER_ARRIVAL: Duration = Duration::from_millis(10);
const LONGEST_IDLE: Duration = Duration::from_secs(1);
/// The silence after which pods that were said to be on their way are given up on.
pub(crate) const PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_BATCH: Duration = Duration::from_secs(10);
/// A rollout that is known to be under way is worth more of a wait.
const LONGEST_BATCH_WHILE_DUE: Duration = Duration::from_secs(20);
/// Just enough for notices that came together to be planned together.
const HURRIED: Duration = Duration::from_millis(50);

/// What the user has fixed.
#[derive(Clone, Copy, Debug, Default)]
pub struct BatchWindow {
    pub idle: Option<Duration>,
    pub max: Option<Duration>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Batch {
    opened: Instant,
    last_arrival: Instant,
    arrivals: u32,
    hurried: Option<Instant>,
}

impl Batch {
    pub fn open(now: Instant) -> Self {
        Self { opened: now, last_arrival: now, arrivals: 0, hurried: None }
    }

    pub fn arrive(&mut self, now: Instant) {
        self.last_arrival = now;
        self.arrivals = self.arrivals.saturating_add(1);
    }

    /// For pods whose machine is about to stop, which no window may keep waiting.
    pub fn hurry(&mut self, now: Instant) {
        self.hurried.get_or_insert(now);
    }

    pub fn closes(&self, window: BatchWindow, more_due: bool) -> Instant {
        let adaptive = if more_due { PATIENCE } else { (IDLE_PER_ARRIVAL * self.arrivals.max(1)).min(LONGEST_IDLE) };
        let longest = window.max.unwrap_or(if more_due { LONGEST_BATCH_WHILE_DUE } else { LONGEST_BATCH });
        let quiet = (self.last_arrival - self.opened).saturating_add(window.idle.unwrap_or(adaptive));
        let closes = self.opened + quiet.min(longest);
        self.hurried.map_or(closes, |hurried| closes.min(hurried + HURRIED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn closes_after_ms(arrivals: impl IntoIterator<Item = u64>, window: BatchWindow, more_due: bool) -> u128 {
        let start = Instant::now();
        let mut batch = Batch::open(start);
        arrivals.into_iter().for_each(|ms| batch.arrive(start + Duration::from_millis(ms)));
        (batch.closes(window, more_due) - start).as_millis()
    }

    #[test]
    fn a_lone_pod_hardly_waits() {
        assert_eq!(closes_after_ms([0], BatchWindow::default(), false), 10);
    }

    #[test]
    fn the_longer_a_burst_the_longer_the_silence_that_ends_it() {
        assert_eq!(closes_after_ms(0..20, BatchWindow::default(), false), 19 + 200);
        assert_eq!(closes_after_ms(0..3000, BatchWindow::default(), false), 2999 + 1000);
    }

    #[test]
    fn pods_that_are_due_are_waited_for_but_not_for_ever() {
        assert_eq!(closes_after_ms([0], BatchWindow::default(), true), 2000);
        assert_eq!(closes_after_ms([0, 19_500], BatchWindow::default(), true), 20_000);
        assert_eq!(closes_after_ms(0..9500, BatchWindow::default(), false), 10_000);
    }

    #[test]
    fn durations_that_the_user_set_hold() {
        let window = BatchWindow { idle: Some(Duration::from_millis(300)), max: Some(Duration::from_secs(1)) };
        assert_eq!(closes_after_ms([0], window, false), 300);
        assert_eq!(closes_after_ms([0], window, true), 300);
        assert_eq!(closes_after_ms([0, 900], window, false), 1000);
    }
}
