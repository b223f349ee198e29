//! `tenon catalog --provider gce`, with no cluster.

use anyhow::Result;
use tenon_e2e::gce::{Gce, Joining};
use tenon_e2e::programs;
use tokio::process::Command;

/// All that it printed.
async fn catalog(gce: &Gce) -> Result<String> {
    let mut command = Command::new(programs::tenon()?);
    let output = command.args(["catalog", "--provider=gce"]).env_clear().envs(gce.environment()).output().await?;
    let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
    assert!(output.status.success(), "{printed}");
    Ok(printed)
}

#[tokio::test]
async fn the_catalog_sums_the_regions_skus_takes_only_reads_and_notes_estimates() -> Result<()> {
    let gce = Gce::start(Joining::Gke).await?;
    let table = catalog(&gce).await?;
    for [kind, on_demand, spot] in [
        ["e2-medium", "0.033", "0.013"],
        ["n2-standard-4", "0.194", "0.077"],
        ["g2-standard-4", "0.706", "0.282"],
        ["t2a-standard-2", "0.077", "0.030"],
    ] {
        let row = table.lines().find(|row| row.contains(kind));
        assert!(row.is_some_and(|row| row.contains(on_demand) && row.contains(spot)), "{kind} in:\n{table}");
    }
    assert!(!table.contains("estimated"), "{table}");

    gce.project().revoke("cloudbilling.services.skus.list");
    let table = catalog(&gce).await?;
    assert!(table.contains("n2-standard-4") && table.contains("estimated"), "{table}");
    assert_eq!(gce.project().count(|method, _| !method.contains(".get") && !method.contains(".list")), 0);
    gce.finish()
}
