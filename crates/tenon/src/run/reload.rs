//! Following the configuration file, so that `disruption` can be switched without a restart.

use std::path::PathBuf;
use std::time::Duration;

use tenon_api::manifests::{InputError, Source};
use tenon_cloud::{Config, DisruptionMode};

const PERIOD: Duration = Duration::from_secs(2);

/// Runs until it is dropped. `running` is the configuration as it was at start.
pub async fn follow(
    path: PathBuf,
    parse: impl Fn(&Source) -> Result<Config, InputError>,
    running: Config,
    switch: impl Fn(DisruptionMode),
) {
    // A pipe or standard input would read as empty the second time, which means `act`.
    if !path.is_file() {
        return;
    }
    let (mut taken, mut previous) = (None, None);
    loop {
        tokio::time::sleep(PERIOD).await;
        let source = Source::read(&path);
        let text = Some(source.as_ref().ok().map(|source| source.text.clone()));
        // So would a file that is being written, so it must read the same twice.
        if std::mem::replace(&mut previous, text.clone()) != text || taken == text {
            continue;
        }
        taken = text;
        match source.and_then(|source| parse(&source)) {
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

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use tenon_model::Catalog;

    use super::*;

    async fn switches(path: &Path) -> Vec<DisruptionMode> {
        let (seen, catalog) = (RefCell::new(Vec::new()), Catalog::default());
        let parse = |source: &Source| Config::read(source, &[], &catalog);
        let following = follow(path.into(), parse, Config::default(), |mode| seen.borrow_mut().push(mode));
        tokio::time::timeout(PERIOD * 5, following).await.ok();
        seen.into_inner()
    }

    #[tokio::test(start_paused = true)]
    async fn a_file_is_followed_and_a_pipe_that_has_been_read_is_not() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "disruption: observe").unwrap();
        assert_eq!(switches(file.path()).await, [DisruptionMode::Observe]);

        let (drained, _) = std::io::pipe().unwrap();
        assert_eq!(switches(Path::new(&format!("/dev/fd/{}", drained.as_raw_fd()))).await, []);
    }
}
