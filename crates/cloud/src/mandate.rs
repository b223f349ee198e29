//! Whether this process may change anything, in the cluster or the cloud.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::SystemTime;

use tokio::sync::watch;
use tokio::time::Instant;

/// A standby or a shadow has none. A leader's runs out by itself, so one that was frozen wakes without it.
#[derive(Clone)]
pub struct Mandate(watch::Sender<Term>);

#[derive(Clone, Copy)]
enum Term {
    None,
    /// On both clocks, since the steady one stands still while a machine is suspended.
    Until(Instant, SystemTime),
    Endless,
}

impl Mandate {
    pub fn standing() -> Self {
        Self(watch::Sender::new(Term::Endless))
    }

    pub fn withheld() -> Self {
        Self(watch::Sender::new(Term::None))
    }

    pub fn grant_until(&self, end: Instant) {
        self.0.send_replace(Term::Until(end, SystemTime::now() + end.saturating_duration_since(Instant::now())));
    }

    pub fn revoke(&self) {
        self.0.send_replace(Term::None);
    }

    pub fn holds(&self) -> bool {
        self.0.borrow().holds()
    }

    pub async fn granted(&self) {
        // `self` keeps the channel open.
        self.0.subscribe().wait_for(|term| term.holds()).await.ok();
    }

    /// Begins `work` when the mandate is granted, and guards it from then on.
    pub async fn once_granted<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        self.granted().await;
        self.guard(work).await
    }

    /// Lets `work` go on only while the mandate holds. `None` if it was cut off.
    pub async fn guard<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        poll_fn(|context| if self.holds() { work.as_mut().poll(context).map(Some) } else { Poll::Ready(None) }).await
    }
}

impl Term {
    fn holds(self) -> bool {
        match self {
            Self::None => false,
            Self::Until(steady, wall) => Instant::now() < steady && SystemTime::now() < wall,
            Self::Endless => true,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn work_that_wakes_after_the_end_takes_no_further_step() {
        let mandate = Mandate::withheld();
        assert_eq!(mandate.guard(async {}).await, None);
        mandate.grant_until(Instant::now() + Duration::from_mins(10));
        let mut steps = 0;
        let work = async {
            for _ in 0..3 {
                steps += 1;
                tokio::time::sleep(Duration::from_mins(6)).await;
            }
        };
        assert_eq!(mandate.guard(work).await, None);
        assert_eq!(steps, 2);
    }
}
