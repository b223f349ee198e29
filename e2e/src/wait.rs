//! Waiting for something to become true.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep};

/// Long enough for a loaded machine. Only a failing test waits this long.
pub const DEADLINE: Duration = Duration::from_secs(120);
pub(crate) const POLL: Duration = Duration::from_millis(100);

/// Polls until `probe` gives a value. An error from it ends the wait.
pub async fn eventually<T>(what: &str, probe: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    poll(POLL, DEADLINE, what, probe).await
}

pub(crate) async fn poll<T>(
    interval: Duration,
    patience: Duration,
    what: &str,
    mut probe: impl AsyncFnMut() -> Result<Option<T>>,
) -> Result<T> {
    let deadline = Instant::now() + patience;
    while Instant::now() < deadline {
        if let Some(value) = probe().await? {
            return Ok(value);
        }
        sleep(interval).await;
    }
    bail!("timed out waiting until {what}")
}
