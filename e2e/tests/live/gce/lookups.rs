//! Release channels, the annotation that names reservations, and the credentials that lookups are made with.

use anyhow::Result;
use serde_json::json;
use tenon_e2e::gce::{Gce, Joining, ZONES};
use tenon_e2e::manifests::GceClass;
use tenon_e2e::programs;
use tokio::process::Command;

use super::{finish, start};
use crate::once;

#[tokio::test]
async fn a_class_follows_its_channel_and_the_reservations_that_it_names() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::Gke).await?;
    let following = |channel: &str| {
        let term = json!({"family": "ContainerOptimizedOS", "channel": channel});
        GceClass::new("default").with("imageSelectorTerms", [term])
    };
    let class = once(&cluster, &cluster.apply(following("cluster")).await?, "Ready", "True").await?;
    let image = class.text("/status/images/0/sourceImage");
    assert!(image.ends_with("/gke-1343-gke1051003-cos-125-19216-104-126-c-pre"), "{image}");

    gce.project().reserve("odd", ZONES[0], "n2-custom-8-24576", 1);
    cluster.annotate(&class, "tenon.sh/reservations", Some("ended, odd")).await?;
    let refused = once(&cluster, &class, "Ready", "False").await?;
    assert_eq!(refused.condition("ValidationSucceeded")["reason"], "ReservationNotSupported");
    cluster.annotate(&class, "tenon.sh/reservations", Some("ended")).await?;
    once(&cluster, &class, "Ready", "True").await?;

    let lost = once(&cluster, &cluster.apply(following("extended")).await?, "ImagesReady", "False").await?;
    assert!(lost.condition("Ready")["message"].to_string().contains("extended has no version 1.34"));
    assert!(lost.items("/status/images").is_empty());
    finish(cluster, gce, daemon)
}

#[tokio::test]
async fn a_bad_key_file_is_not_quoted_and_anonymous_calls_never_read_it() -> Result<()> {
    let gce = Gce::start(Joining::Gke).await?;
    // With this file named, Google's library looks nowhere else.
    let key = tempfile::NamedTempFile::new()?;
    std::fs::write(&key, r#"{"type": "private words"}"#)?;
    // Credentials are never sent over plain HTTP.
    for (anonymous, endpoint) in [(true, gce.url().into()), (false, gce.url().replace("http:", "https:"))] {
        let mut command = Command::new(programs::tenon()?);
        command.args(["catalog", "--provider=gce"]).env_clear().envs(gce.environment());
        command.env("GOOGLE_APPLICATION_CREDENTIALS", key.path()).env("GCE_ANONYMOUS", anonymous.to_string());
        let output = command.env("GCE_ENDPOINT", endpoint).output().await?;
        let errors = String::from_utf8(output.stderr)?;
        assert_eq!(output.status.success(), anonymous, "{errors}");
        assert_eq!(errors.contains("GOOGLE_APPLICATION_CREDENTIALS"), !anonymous, "{errors}");
        assert!(!errors.contains("private words"), "{errors}");
    }
    gce.finish()
}
