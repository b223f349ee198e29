//! What the API server makes of the CRDs, with no daemon running.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::Cluster;
use tenon_e2e::manifests::{GceClass, NodeClass, Pool, overlay};

#[tokio::test]
async fn the_api_server_applies_defaults_and_refuses_bad_objects() -> Result<()> {
    let cluster = Cluster::start().await?;

    let pool = cluster.apply(Pool::new("plain").with("disruption", json!({"consolidateAfter": "90m"}))).await?;
    assert_eq!(pool.text("/spec/template/spec/expireAfter"), "720h");
    let defaults = json!({
        "consolidateAfter": "90m",
        "consolidationPolicy": "WhenEmptyOrUnderutilized",
        "budgets": [{"nodes": "10%"}],
    });
    assert_eq!(pool["spec"]["disruption"], defaults);
    let pool = cluster.patch(&pool, json!({"spec": {"disruption": null}})).await?;
    assert_eq!(pool.text("/spec/disruption/consolidateAfter"), "0s");
    assert!(cluster.apply(NodeClass::new("plain")).await?.is("Ready"));

    let claim = json!({
        "apiVersion": "karpenter.sh/v1",
        "kind": "NodeClaim",
        "metadata": {"name": "plain"},
        "spec": pool["spec"]["template"]["spec"],
    });
    cluster.apply(claim.clone()).await?;
    let mut changed_claim = claim;
    changed_claim["spec"]["expireAfter"] = "1h".into();

    let pool_with = |path: &str, value: Value| Value::from(Pool::new("plain").with(path, value));
    let requiring = |requirement: Value| pool_with("template.spec.requirements", json!([requirement]));
    let ec2 = json!({
        "apiVersion": "karpenter.k8s.aws/v1",
        "kind": "EC2NodeClass",
        "metadata": {"name": "plain"},
        "spec": {
            "role": "node",
            "amiFamily": "AL2023",
            "amiSelectorTerms": [{"alias": "al2023@latest"}],
            "subnetSelectorTerms": [{"tags": {"cluster": "*"}}],
            "securityGroupSelectorTerms": [{"id": "sg-0a"}],
            "capacityReservationSelectorTerms": [{"id": "cr-0a"}, {"tags": {"a": "b"}, "ownerID": "123456789012"}],
            "networkInterfaces": [
                {"networkCardIndex": 0, "deviceIndex": 0, "interfaceType": "interface"},
                {"networkCardIndex": 0, "deviceIndex": 1, "interfaceType": "efa-only"},
            ],
        },
    });
    assert_eq!(cluster.apply(ec2.clone()).await?.text("/spec/metadataOptions/httpTokens"), "required");
    let ec2_with = |field: &str, value: Value| {
        let mut class = ec2.clone();
        class["spec"][field] = value;
        class
    };
    // A field that Tenon does not implement is stored, so that the class can say why it is not Ready.
    let gce_with = |path: &str, value: Value| Value::from(GceClass::new("plain").with(path, value));
    let swap = json!({"enabled": true, "bootDiskProfile": {"swapSizeGib": 4}});
    let stored = cluster.apply(gce_with("linuxNodeConfig.swapConfig", swap.clone())).await?;
    assert_eq!(stored["spec"]["linuxNodeConfig"]["swapConfig"], swap);
    let refused = [
        (gce_with("imageSelectorTerms", json!([{"id": "a", "alias": "Ubuntu@latest"}])), "exactly one of id"),
        (gce_with("imageSelectorTerms", json!([{"family": "Ubuntu2404"}])), "version or channel"),
        (gce_with("serviceAccount", json!("me@example.com")), "spec.serviceAccount"),
        (gce_with("kubeletConfiguration.maxPods", json!(513)), "maxPods"),
        (gce_with("kubeletConfiguration.kubeReserved", json!({"gpu": "1"})), "kubeReserved"),
        (ec2_with("instanceProfile", json!("own")), "exactly one of role"),
        (ec2_with("amiFamily", json!("Bottlerocket")), "the alias's family"),
        (ec2_with("amiSelectorTerms", json!([{"id": "ami-0a", "owner": "self"}])), "goes alone"),
        (ec2_with("subnetSelectorTerms", json!([{}])), "give id or tags"),
        (ec2_with("tags", json!({"karpenter.sh/nodepool": "a"})), "spec.tags"),
        (ec2_with("kubelet", json!({"kubeReserved": {"gpu": "1"}})), "kubeReserved"),
        (ec2_with("kubelet", json!({"evictionSoft": {"memory.available": "1Gi"}})), "evictionSoftGracePeriod"),
        (ec2_with("blockDeviceMappings", json!([{"ebs": {"volumeSize": "20"}}])), "volumeSize"),
        (pool_with("weight", json!(101)), "spec.weight"),
        (pool_with("wieght", json!(1)), "wieght"),
        (pool_with("template.spec.expireAfter", json!("30d")), "expireAfter"),
        (pool_with("template.spec.nodeClassRef.kind", json!("EC2NodeClass")), "nodeClassRef"),
        (pool_with("disruption.consolidationPolicy", json!("Always")), "consolidationPolicy"),
        (pool_with("disruption.budgets", json!([{"nodes": "101%"}])), "budgets[0].nodes"),
        (pool_with("disruption.budgets", json!([{"nodes": "1", "schedule": "@daily"}])), "duration"),
        (Pool::new("plain").taint("a=b:Sometimes").into(), "effect"),
        (Pool::new("plain").label("karpenter.sh/nodepool", "other").into(), "template.metadata.labels"),
        (requiring(json!({"key": "a", "operator": "In", "values": []})), "requirements"),
        (requiring(json!({"key": "a", "operator": "Gt", "values": ["x"]})), "requirements"),
        (requiring(json!({"key": "kubernetes.io/hostname", "operator": "Exists"})), "kubernetes.io/hostname"),
        (changed_claim, "spec cannot change"),
        (overlay("both", json!({"requirements": [], "price": "1", "priceAdjustment": "+1"})), "priceAdjustment"),
        (overlay("cpu", json!({"requirements": [], "capacity": {"cpu": "1"}})), "capacity"),
        (NodeClass::new("plain").registering_after("soon").into(), "nodeRegistrationDelay"),
    ];
    let mut faults = Vec::new();
    for (manifest, named) in refused {
        match cluster.apply(manifest.clone()).await {
            Ok(_) => faults.push(format!("{manifest} was accepted")),
            Err(error) if format!("{error:#}").contains(named) => {}
            Err(error) => faults.push(format!("{named} is not named in {error:#}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    cluster.finish()
}
