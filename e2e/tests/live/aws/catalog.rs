//! `tenon catalog --provider aws`, with no cluster.

use anyhow::Result;
use tenon_e2e::aws::Aws;
use tenon_e2e::programs;
use tokio::process::Command;

#[tokio::test]
async fn the_catalog_has_every_page_of_types_and_prices_and_takes_only_reads() -> Result<()> {
    let aws = Aws::start().await?;
    let mut command = Command::new(programs::tenon()?);
    let output = command.args(["catalog", "--provider=aws"]).env_clear().envs(aws.environment()).output().await?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let table = String::from_utf8(output.stdout)?;
    for [kind, on_demand, spot] in [["c5.large", "0.085", "0.034"], ["r5.large", "0.126", "0.050"]] {
        let row = table.lines().find(|row| row.contains(kind));
        assert!(row.is_some_and(|row| row.contains(on_demand) && row.contains(spot)), "{kind} in:\n{table}");
    }
    let is_read = |action: &str| [":Describe", ":Get", ":List"].iter().any(|verb| action.contains(verb));
    assert_eq!(aws.account().count(|action, _| !is_read(action)), 0);
    aws.finish()
}
