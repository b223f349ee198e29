//! Objects as Karpenter v1.14 leaves them, with nothing of Tenon's on them.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::aws::{Aws, CLUSTER, ZONES};
use tenon_e2e::manifests::{Ec2Class, Pool, Workload, node};
use tenon_e2e::{Cluster, Daemon, Object, Tenon};

use crate::explaining::ask;
use crate::{A_WHILE, CAPACITY_TYPE, INSTANCE_TYPE, NODE_POOL, tenon};

const NAMES: [&str; 3] = ["default-2xk7q", "default-9fvbz", "default-empty"];
const CLASS_HASH: &str = "karpenter.k8s.aws/ec2nodeclass-hash";
const CLASS_HASH_VERSION: &str = "karpenter.k8s.aws/ec2nodeclass-hash-version";

/// What differs between providers.
struct Legacy {
    pool: Pool,
    /// Karpenter's hash of the pool's template.
    pool_hash: &'static str,
    labels: Value,
    annotations: Value,
    image: &'static str,
    provider_ids: [String; 3],
}

fn owner(object: &Object) -> Value {
    let (version, kind) = (&object["apiVersion"], &object["kind"]);
    json!([{"apiVersion": version, "kind": kind, "name": object.name(), "uid": object.uid(), "blockOwnerDeletion": true}])
}

fn all_true(object: &Object, kinds: &[&str]) -> Value {
    let since = object.text("/metadata/creationTimestamp");
    let condition = |kind| json!({"type": kind, "status": "True", "reason": kind, "message": "", "lastTransitionTime": since, "observedGeneration": 1});
    kinds.iter().map(condition).collect()
}

/// Leaves two nodes with a small pod each, which would fit on one, and an empty node.
async fn leave(cluster: &Cluster, legacy: Legacy) -> Result<()> {
    let Legacy { pool, pool_hash, mut labels, mut annotations, image, provider_ids } = legacy;
    let disruption = json!({"consolidationPolicy": "WhenEmptyOrUnderutilized", "consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]});
    let mut pool = Value::from(pool.with("disruption", disruption));
    for stamped in [&mut annotations, &mut pool["metadata"]["annotations"]] {
        stamped["karpenter.sh/nodepool-hash"] = pool_hash.into();
        stamped["karpenter.sh/nodepool-hash-version"] = "v3".into();
    }
    annotations["karpenter.sh/nodeclaim-min-values-relaxed"] = "false".into();
    let pool = cluster.create(pool).await?;
    let conditions = all_true(&pool, &["ValidationSucceeded", "NodeClassReady", "NodeRegistrationHealthy", "Ready"]);
    cluster.set_status(&pool, json!({"conditions": conditions})).await?;
    let common = [
        (NODE_POOL, "default"),
        (CAPACITY_TYPE, "on-demand"),
        ("kubernetes.io/arch", "amd64"),
        ("kubernetes.io/os", "linux"),
    ];
    for (key, value) in common {
        labels[key] = value.into();
    }

    for ((name, provider_id), app) in NAMES.into_iter().zip(provider_ids).zip([Some("web"), Some("api"), None]) {
        let mut metadata = json!({
            "name": name,
            "generateName": "default-",
            "labels": labels,
            "annotations": annotations,
            "finalizers": ["karpenter.sh/termination"],
            "ownerReferences": owner(&pool),
        });
        let mut spec = pool["spec"]["template"]["spec"].clone();
        spec["resources"] = json!({"requests": {"cpu": "200m", "pods": "1"}});
        let claim = json!({"apiVersion": "karpenter.sh/v1", "kind": "NodeClaim", "metadata": metadata, "spec": spec});
        let (claim, mut node) = (cluster.create(claim).await?, node(name, 2));
        let kinds = ["Launched", "Registered", "Initialized", "ConsistentStateFound", "Consolidatable", "Ready"];
        let status = json!({
            "providerID": provider_id,
            "nodeName": name,
            "imageID": image,
            "capacity": node["status"]["capacity"],
            "allocatable": node["status"]["allocatable"],
            "lastPodEventTime": claim.text("/metadata/creationTimestamp"),
            "conditions": all_true(&claim, &kinds),
        });
        cluster.set_status(&claim, status).await?;

        metadata["ownerReferences"] = owner(&claim);
        metadata["labels"]["kubernetes.io/hostname"] = name.into();
        metadata["labels"]["karpenter.sh/registered"] = "true".into();
        metadata["labels"]["karpenter.sh/initialized"] = "true".into();
        (node["metadata"], node["spec"]) = (metadata, json!({"providerID": provider_id}));
        cluster.create(node).await?;
        let is_open = |node: &Object| node.is("Ready") && node.taints().is_empty();
        cluster.until("the node is open", |view| view.nodes.get(name).is_some_and(is_open)).await?;
        if let Some(app) = app {
            // The scheduler takes the emptiest node.
            cluster.apply(Workload::deployment(app, 1).cpu("400m")).await?;
            assert_eq!(cluster.until_running(&[(app, 1)]).await?.node_of(app)?.name(), name);
        }
    }
    Ok(())
}

async fn adopts(cluster: &Cluster, tenon: Tenon) -> Result<Daemon> {
    let [loose, _, empty] = NAMES;
    let daemon = tenon.start(cluster).await?;
    cluster.until("the empty node has gone", |view| view.claims.get(empty).is_none()).await?;
    let stays = |object: &Object| object.name() == empty || !object.is_leaving();
    let is_undisturbed = |view: &tenon_e2e::View| view.nodes.ever(|node| !stays(node)) == 0;
    let view = cluster.throughout(A_WHILE, "the other nodes stay", is_undisturbed).await?;
    assert_eq!(view.claims.ever(|claim| claim.is("Drifted") || !stays(claim)), 0);
    assert_eq!((view.claims.created(), view.pods.created(), view.pods.ever(Object::is_deleting)), (3, 2, 0));
    let explained = ask(&cluster.plane, &format!("explain node/{loose} -o json")).await?;
    assert!(explained.stdout.contains("taken-over"), "{}{}", explained.stdout, explained.stderr);
    Ok(daemon)
}

#[tokio::test]
async fn kwok_nodes_are_adopted_as_they_are_and_only_an_empty_one_goes() -> Result<()> {
    let cluster = Cluster::start().await?;
    let legacy = Legacy {
        pool: Pool::new("default"),
        pool_hash: "12745407319442031341",
        labels: json!({INSTANCE_TYPE: "small", "topology.kubernetes.io/zone": "zone-a", "karpenter.kwok.sh/kwoknodeclass": "default"}),
        annotations: json!({}),
        image: "",
        provider_ids: NAMES.map(|name| format!("kwok://{name}")),
    };
    leave(&cluster, legacy).await?;
    let _daemon = adopts(&cluster, tenon()).await?;
    cluster.finish()
}

#[tokio::test]
async fn ec2_instances_are_adopted_as_they_are_and_only_an_empty_one_goes() -> Result<()> {
    let cluster = Cluster::start().await?;
    let aws = Aws::behind(&cluster).await?;
    // Tenon never compares a hash of this version, so any number serves.
    let mut annotations = json!({CLASS_HASH: "7294105836201947553", CLASS_HASH_VERSION: "v6"});
    let mut class = Value::from(Ec2Class::new("default"));
    class["metadata"]["annotations"] = annotations.clone();
    class["metadata"]["finalizers"] = json!(["karpenter.k8s.aws/termination"]);
    cluster.create(class).await?;
    annotations["karpenter.k8s.aws/tagged"] = "true".into();
    annotations["compatibility.karpenter.k8s.aws/cluster-name-tagged"] = "true".into();
    for _ in NAMES {
        aws.account().add_old_instance(CLUSTER);
    }
    let instances = aws.account().running();
    let legacy = Legacy {
        pool: Pool::new("default").ec2_class("default"),
        pool_hash: "6821555240594823858",
        labels: json!({
            INSTANCE_TYPE: instances[0].instance_type(),
            "topology.kubernetes.io/zone": ZONES[0],
            "karpenter.k8s.aws/ec2nodeclass": "default",
        }),
        annotations,
        image: "ami-00000000000000001",
        provider_ids: std::array::from_fn(|index| instances[index].provider_id()),
    };
    leave(&cluster, legacy).await?;
    let daemon = adopts(&cluster, aws.tenon()).await?;
    let is_restamped = |claim: &Object| claim.annotation(CLASS_HASH_VERSION) == Some("tenon-v1");
    cluster.until("the claims are restamped", |view| view.claims.iter().all(is_restamped)).await?;
    let view = cluster
        .throughout(A_WHILE / 2, "none drifts", |view| view.claims.ever(|claim| claim.is("Drifted")) == 0)
        .await?;
    let running = aws.account().running().len();
    assert_eq!((view.claims.count(), running, aws.account().instances.len()), (2, 2, 3));
    daemon.kill()?;
    aws.finish()?;
    cluster.finish()
}
