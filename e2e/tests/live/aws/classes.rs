//! The life of an EC2NodeClass, and one that is read from a file.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::aws::{Aws, Outcome, ZONES};
use tenon_e2e::manifests::{Ec2Class, Workload};
use tenon_e2e::{eventually, programs};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{once, pool, start};
use crate::A_WHILE;

fn answered(aws: &Aws, wanted: &str) -> usize {
    aws.account().count(|action, outcome| action == wanted && outcome == Outcome::Answered)
}

#[tokio::test]
async fn a_deleted_class_waits_for_its_claims_and_then_takes_its_profile_and_templates() -> Result<()> {
    let (cluster, aws, _daemon) = start().await?;
    let other = once(&cluster, &cluster.apply(Ec2Class::new("default")).await?, "Ready", "True").await?;
    let others_templates = answered(&aws, "ec2:CreateLaunchTemplate");
    let class = cluster.apply(Ec2Class::new("doomed")).await?;
    let pool = cluster.apply(pool("doomed").class("doomed")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    cluster.until_running(&[("web", 1)]).await?;

    cluster.delete(&class).await?;
    let waiting = once(&cluster, &class, "Ready", "False").await?;
    assert_eq!(waiting.condition("ValidationSucceeded")["reason"], "NodeClassTerminating");
    assert_eq!(answered(&aws, "iam:DeleteInstanceProfile") + answered(&aws, "ec2:DeleteLaunchTemplate"), 0);

    cluster.delete(&pool).await?;
    let classes = "/apis/karpenter.k8s.aws/v1/ec2nodeclasses";
    eventually("the class is gone", async || Ok((!cluster.get(classes).await?.contains("doomed")).then_some(())))
        .await?;
    assert_eq!(aws.account().running().len(), 0);
    assert_eq!(answered(&aws, "iam:DeleteInstanceProfile"), 1);
    let templates = answered(&aws, "ec2:CreateLaunchTemplate") - others_templates;
    assert_eq!(answered(&aws, "ec2:DeleteLaunchTemplate"), templates);
    assert!(cluster.refresh(&other).await?.is("Ready"));
    aws.finish()?;
    cluster.finish()
}

#[tokio::test]
async fn a_class_follows_its_spec_and_a_restart_writes_nothing_to_it() -> Result<()> {
    let (cluster, aws, daemon) = start().await?;
    let good = || Ec2Class::new("default");
    let class = once(&cluster, &cluster.apply(good()).await?, "Ready", "True").await?;
    assert_eq!(class.items("/status/subnets").len(), ZONES.len());

    cluster.apply(good().with("subnetSelectorTerms", json!([{"id": "subnet-0123"}]))).await?;
    assert_eq!(once(&cluster, &class, "SubnetsReady", "False").await?["status"]["subnets"], Value::Null);
    cluster.apply(good()).await?;
    let mended = once(&cluster, &class, "Ready", "True").await?;

    daemon.kill()?;
    let _daemon = aws.tenon().start(&cluster).await?;
    cluster.apply(pool("default")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    cluster.until_running(&[("web", 1)]).await?;
    tokio::time::sleep(A_WHILE).await;
    assert_eq!(cluster.refresh(&class).await?["metadata"]["resourceVersion"], mended["metadata"]["resourceVersion"]);
    assert_eq!(answered(&aws, "iam:CreateInstanceProfile"), 1);
    aws.finish()?;
    cluster.finish()
}

/// Whether `tenon catalog` succeeded, and all that it printed.
async fn catalog_of(aws: &Aws, class: Ec2Class) -> Result<(bool, String)> {
    let mut command = Command::new(programs::tenon()?);
    command.args(["catalog", "--provider=aws", "-f", "-"]).env_clear().envs(aws.environment());
    let piped = std::process::Stdio::piped;
    let mut child = command.stdin(piped()).stdout(piped()).stderr(piped()).spawn()?;
    if let Some(mut input) = child.stdin.take() {
        input.write_all(Value::from(class).to_string().as_bytes()).await?;
    }
    let output = child.wait_with_output().await?;
    Ok((output.status.success(), String::from_utf8([output.stdout, output.stderr].concat())?))
}

#[tokio::test]
async fn a_class_in_a_file_is_resolved_by_reading_and_estimated_prices_are_noted() -> Result<()> {
    let aws = Aws::start().await?;
    aws.account().revoke("pricing:GetProducts");
    let (succeeded, printed) = catalog_of(&aws, Ec2Class::new("small").with("kubelet.maxPods", 17)).await?;
    assert!(succeeded && printed.contains("On-demand prices are estimated"), "{printed}");
    let row = printed.lines().find(|row| row.contains("c5.large"));
    assert!(row.is_some_and(|row| row.split_whitespace().any(|cell| cell == "17")), "{printed}");

    let lost = Ec2Class::new("lost").with("subnetSelectorTerms", json!([{"tags": {"team": "nobody"}}]));
    let (succeeded, printed) = catalog_of(&aws, lost).await?;
    assert!(!succeeded && printed.contains("tag:team=nobody"), "{printed}");
    assert_eq!(aws.account().count(|action, _| !action.contains(":Describe") && !action.contains(":Get")), 0);
    aws.finish()
}
