//! Classes that cannot work, and text that must stay text.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::manifests::{Ec2Class, Workload};
use tenon_e2e::{Cluster, Object};

use super::{instance_of, once, pool, start};
use crate::A_WHILE;

/// Applies the class, with a pool and a pod that are named after it.
async fn put_to_use(cluster: &Cluster, class: Ec2Class) -> Result<Object> {
    let class = cluster.apply(class).await?;
    cluster.apply(pool(class.name()).class(class.name())).await?;
    cluster.apply(Workload::deployment(class.name(), 1).in_pool(class.name())).await?;
    Ok(class)
}

async fn check_refused(cluster: &Cluster, class: Ec2Class, [condition, reason, cause]: [&str; 3]) -> Result<()> {
    let class = once(cluster, &put_to_use(cluster, class).await?, condition, "False").await?;
    let found = class.condition(condition);
    assert_eq!(found["reason"], reason, "{found}");
    assert!(found["message"].as_str().is_some_and(|message| message.contains(cause)), "{found}");
    assert_eq!(class.condition("Ready")["status"], "False");
    Ok(())
}

#[tokio::test]
async fn a_class_that_cannot_work_says_why_and_launches_nothing() -> Result<()> {
    let (cluster, aws, _daemon) = start().await?;
    let nothing = json!([{"tags": {"karpenter.sh/discovery": "misspelt"}}]);
    for (name, field, condition, reason) in [
        ("subnets", "subnetSelectorTerms", "SubnetsReady", "SubnetsNotFound"),
        ("groups", "securityGroupSelectorTerms", "SecurityGroupsReady", "SecurityGroupsNotFound"),
        ("images", "amiSelectorTerms", "AMIsReady", "AMINotFound"),
    ] {
        let class = Ec2Class::new(name).with("amiFamily", "AL2023").with(field, nothing.clone());
        check_refused(&cluster, class, [condition, reason, field]).await?;
    }
    let oversized = Ec2Class::new("oversized").with("userData", "echo a line\n".repeat(1400));
    check_refused(&cluster, oversized, ["ValidationSucceeded", "UserDataSizeLimitExceeded", "userData"]).await?;
    aws.account().revoke("ec2:CreateFleet");
    let denied = ["ValidationSucceeded", "CreateFleetAuthCheckFailed", "ec2:CreateFleet"];
    check_refused(&cluster, Ec2Class::new("denied"), denied).await?;

    cluster.throughout(A_WHILE, "nothing is claimed", |view| view.claims.created() == 0).await?;
    assert_eq!(aws.account().instances.len(), 0);
    aws.finish()?;
    cluster.finish()
}

#[tokio::test]
async fn quotes_and_newlines_in_tags_and_user_data_stay_text() -> Result<()> {
    const TEXT: &str = "it's \"quoted\" <b>&amp; a=b&c $(true)\n[settings.kubernetes]\nmax-pods = 1\n--//\n\\";
    let (cluster, aws, _daemon) = start().await?;
    let script = format!("#!/bin/bash\ncat <<'END'\n{TEXT}\nEND");
    let settings = toml::to_string(&json!({"settings": {"motd": TEXT}}))?;
    for (family, user_data) in [("al2023", &*script), ("bottlerocket", &*settings)] {
        let class = Ec2Class::new(family).family(family).with("userData", user_data);
        put_to_use(&cluster, class.with("tags", json!({"a \"note\"": TEXT}))).await?;
    }

    let view = cluster.until_running(&[("al2023", 1), ("bottlerocket", 1)]).await?;
    for node in view.nodes.iter() {
        assert_eq!(instance_of(&aws, node)?.tags["a \"note\""], TEXT);
        assert_eq!(node.text("/status/capacity/pods"), "29");
    }
    let mime = instance_of(&aws, view.node_of("al2023")?)?.user_data;
    assert_eq!(mailparse::parse_mail(mime.as_bytes())?.subparts[0].get_body()?.trim_end(), script);
    let settings: Value = toml::from_str(&instance_of(&aws, view.node_of("bottlerocket")?)?.user_data)?;
    assert_eq!(settings["settings"]["motd"], TEXT);
    aws.finish()?;
    cluster.finish()
}
