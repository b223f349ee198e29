//! Ways to slow down: a token bucket, and a delay that doubles.

use std::time::Duration;

pub(crate) use tenon_cloud::Bucket;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Backoff {
    pub first: Duration,
    pub longest: Duration,
}

impl Backoff {
    /// The delay after `failures` in a row, of which there has been at least one.
    pub fn after(self, failures: u32) -> Duration {
        self.first.saturating_mul(2u32.saturating_pow(failures.saturating_sub(1))).min(self.longest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Duration = Duration::from_millis(1);

    #[test]
    fn a_backoff_doubles_up_to_its_longest() {
        let backoff = Backoff { first: MS * 100, longest: MS * 500 };
        assert_eq!([1, 2, 3, 4, u32::MAX].map(|n| backoff.after(n)), [100, 200, 400, 500, 500].map(|ms| MS * ms));
    }
}
