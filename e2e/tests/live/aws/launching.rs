//! From a pending pod to an instance, and back.

use std::time::Duration;

use anyhow::Result;
use tenon_e2e::aws::{Instance, Outcome};
use tenon_e2e::eventually;
use tenon_e2e::manifests::{Ec2Class, Workload};

use super::{instance_of, pool, start};

#[tokio::test]
async fn pods_run_on_spot_and_on_demand_instances_of_each_family_which_end_with_them() -> Result<()> {
    let (cluster, aws, _daemon) = start().await?;
    aws.account().read_lag = Duration::from_secs(1);
    let mut cases = Vec::new();
    for family in ["al2023", "bottlerocket"] {
        cluster.apply(Ec2Class::new(family).family(family).with("kubelet.maxPods", 17)).await?;
        for capacity in ["spot", "on-demand"] {
            let name = format!("{family}-{capacity}");
            let pool = pool(&name).class(family).buying(&[capacity]).retiring_empty_nodes("100%");
            cluster.apply(pool.label("example.com/team", "a").taint("team=a:NoSchedule")).await?;
            let workload = Workload::deployment(&name, 1).in_pool(&name).tolerating("team=a:NoSchedule");
            cases.push((cluster.apply(workload).await?, family, capacity));
        }
    }

    let apps: Vec<_> = cases.iter().map(|(deployment, ..)| (deployment.name(), 1)).collect();
    let view = cluster.until_running(&apps).await?;
    for (deployment, family, capacity) in &cases {
        let node = view.node_of(deployment.name())?;
        let instance = instance_of(&aws, node)?;
        assert_eq!((node.capacity_type(), instance.spot), (*capacity, *capacity == "spot"));
        assert_eq!(instance.instance_type(), "m7g.large", "the cheapest type");
        assert_eq!(instance.tags["karpenter.sh/nodepool"], deployment.name());
        assert_eq!(instance.tags["karpenter.k8s.aws/ec2nodeclass"], *family);
        assert_eq!(node.label("karpenter.k8s.aws/instance-family"), Some("m7g"));
        assert_eq!(node.taints(), ["team=a:NoSchedule"]);

        let mut versions = view.nodes.changes().iter().map(|change| &change.object);
        let as_booted = versions.find(|version| version.uid() == node.uid()).unwrap_or(node);
        assert_eq!(as_booted.label("example.com/team"), Some("a"));
        assert_eq!(as_booted.text("/status/capacity/pods"), "17");
        assert!(as_booted.has_taint("team") && as_booted.has_taint("karpenter.sh/unregistered"));
    }
    let is_named = |instance: &Instance| instance.tags.contains_key("Name");
    eventually("instances are named", async || Ok(aws.account().instances.iter().all(is_named).then_some(()))).await?;

    for (deployment, ..) in &cases {
        cluster.scale(deployment, 0).await?;
    }
    cluster.until("the nodes have gone", |view| view.claims.count() + view.nodes.count() == 0).await?;
    assert_eq!(aws.account().running().len(), 0);
    assert_eq!(aws.account().instances.len(), cases.len());
    aws.finish()?;
    cluster.finish()
}

#[tokio::test]
async fn when_spot_sells_out_the_rest_is_bought_on_demand() -> Result<()> {
    let (cluster, aws, _daemon) = start().await?;
    aws.account().limit_stock(0, |_, spot| spot);
    aws.account().limit_stock(1, |kind, spot| spot && kind == "m5.large");
    cluster.apply(pool("default").buying(&["spot", "on-demand"])).await?;
    cluster.apply(Workload::deployment("web", 5).one_a_node()).await?;

    let view = cluster.until_running(&[("web", 5)]).await?;
    let mut bought = Vec::new();
    for node in view.nodes.iter() {
        let instance = instance_of(&aws, node)?;
        assert_eq!(node.capacity_type() == "spot", instance.spot);
        bought.push((instance.instance_type(), instance.spot));
    }
    bought.sort_unstable();
    let (spot, on_demand) = (("m5.large", true), ("m7g.large", false));
    assert_eq!(bought, [spot, spot, spot, on_demand, on_demand], "the last spot instance of each zone, then on demand");
    assert_eq!(aws.account().instances.len(), 5);
    assert_eq!(aws.account().count(|_, outcome| outcome == Outcome::Refused("IdempotentParameterMismatch")), 0);
    aws.finish()?;
    cluster.finish()
}
