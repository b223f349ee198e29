//! Following the configuration file, so that `disruption` can be switched without a restart.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tenon_cloud::{Config, DisruptionMode};
use tenon_model::Catalog;

use crate::setup::read_config;

const PERIOD: Duration = Duration::from_secs(2);

/// Runs until it is dropped. `running` is the configuration as it was at start.
pub async fn follow(path: PathBuf, catalog: Arc<Catalog>, running: Config, switch: impl Fn(DisruptionMode)) {
    let (mut taken, mut previous) = (None, None);
    loop {
        tokio::time::sleep(PERIOD).await;
        let text = Some(tokio::fs::read(&path).await.ok());
        // A file that is being written may look empty, which would mean `act`. So it must read the same twice.
        if std::mem::replace(&mut previous, text.clone()) != text || taken == text {
            continue;
        }
        taken = text;
        match read_config(&path, &catalog) {
            Ok(config) => {
                switch(config.disruption);
                if (Config { disruption: running.disruption, ..config }) != running {
                    tracing::warn!(
                        "the configuration has changed: all but `disruption` takes effect at the next start"
                    );
                }
            }
            Err(error) => tracing::error!(%error, "the configuration cannot be read, so the last one stays in force"),
        }
    }
}
