//! A token bucket, as APIs are metered.

use std::time::Duration;

use tokio::time::Instant;

/// Admits `burst` at once, and `per_second` in the long run.
#[derive(Debug)]
pub struct Bucket {
    interval: Duration,
    depth: Duration,
    full_at: Instant,
}

impl Bucket {
    pub fn new(per_second: u32, burst: u32, now: Instant) -> Self {
        let interval = Duration::from_secs(1) / per_second.max(1);
        Self { interval, depth: interval * burst.max(1), full_at: now }
    }

    /// Takes a token, and says how long to wait before using it.
    pub fn reserve(&mut self, now: Instant) -> Duration {
        let wait = self.wait(now);
        self.full_at = self.full_at.max(now) + self.interval;
        wait
    }

    /// Takes a token if one is there now.
    pub fn admit(&mut self, now: Instant) -> bool {
        self.wait(now).is_zero() && self.reserve(now).is_zero()
    }

    fn wait(&self, now: Instant) -> Duration {
        (self.full_at.saturating_duration_since(now) + self.interval).saturating_sub(self.depth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn a_bucket_admits_its_burst_and_then_its_rate() {
        let now = Instant::now();
        let mut bucket = Bucket::new(10, 3, now);
        assert_eq!([(); 5].map(|()| bucket.reserve(now)), [0, 0, 0, 100, 200].map(|ms| MS * ms));
        assert!(!bucket.admit(now + MS * 299));
        assert!(bucket.admit(now + MS * 300));
        let later = now + MS * 60_000;
        assert_eq!([(); 4].map(|()| bucket.admit(later)), [true, true, true, false]);
    }
}
