//! `helm` with the chart. The other tests cover its RBAC, arguments and environment, as their daemons run with them.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_e2e::chart::{self, helm};
use tenon_e2e::manifests::{Pool, Workload, node};
use tenon_e2e::{Cluster, Collection, ControlPlane, Object, View, eventually};

use crate::{A_WHILE, NODE_POOL, tenon};

const ZONE: &str = "topology.kubernetes.io/zone";
const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
const DEPLOYMENT: &str = "/apis/apps/v1/namespaces/kube-system/deployments/karpenter";

/// Installs or upgrades a release in kube-system, and returns its notes.
async fn install(plane: &ControlPlane, release: &str, values: &Value, flags: &[&str]) -> Result<String> {
    let chart = chart::folder();
    let arguments = ["upgrade", "--install", release, &chart.to_string_lossy(), "-nkube-system", "--values=-"];
    helm(plane, &[&arguments, flags].concat(), values).await
}

async fn uninstall(plane: &ControlPlane, release: &str) -> Result<String> {
    helm(plane, &["uninstall", release, "-nkube-system"], &Value::Null).await
}

async fn read(plane: &ControlPlane, path: &str) -> Result<Object> {
    Ok(serde_json::from_str::<Value>(&plane.api.get(path).await?)?.into())
}

fn variable<'a>(deployment: &'a Object, name: &str) -> Option<&'a str> {
    let variables = deployment.items("/spec/template/spec/containers/0/env");
    variables.iter().find(|variable| variable["name"] == name)?["value"].as_str()
}

/// Each verb and resource that a release's roles allow, such as `patch pods/status`.
async fn rights(plane: &ControlPlane, values: Value) -> Result<BTreeSet<String>> {
    let mut rights = BTreeSet::new();
    for object in chart::render(plane, "default", &values).await? {
        for rule in object.items("/rules") {
            let words = |key: &str| rule[key].as_array().into_iter().flatten().filter_map(Value::as_str);
            rights.extend(words("verbs").flat_map(|verb| words("resources").map(move |it| format!("{verb} {it}"))));
        }
    }
    Ok(rights)
}

fn aws_values() -> Value {
    json!({
        "settings": {"clusterName": "shop", "reservedENIs": "1", "eksControlPlane": true},
        "serviceAccount": {"name": "bound-to-iam"},
        "controller": {"image": {"repository": "registry.example/karpenter/controller", "tag": "1.14.1"}},
        "webhook": {"enabled": false},
    })
}

fn gcp_values() -> Value {
    json!({"controller": {
        "settings": {"projectID": "shop", "clusterName": "shop", "clusterLocation": "us-east1", "batchMaxDuration": "5s"},
        "featureGates": {"spotToSpotConsolidation": true, "nodeOverlay": false, "staticCapacity": false},
        "replicaCount": 3,
    }})
}

#[tokio::test]
async fn it_installs_for_each_provider_from_karpenters_values() -> Result<()> {
    let plane = ControlPlane::start().await?;
    let notes = install(&plane, "karpenter", &aws_values(), &[]).await?;
    let unread: Vec<_> = notes.lines().skip_while(|line| !line.contains("no effect")).skip(1).map(str::trim).collect();
    let dead = ["webhook", "controller.image.repository", "controller.image.tag", "settings.eksControlPlane", ""];
    assert!(unread.starts_with(&dead), "{notes}");
    let aws = read(&plane, DEPLOYMENT).await?;
    assert_eq!(aws.text("/spec/template/spec/containers/0/args/1"), "--provider=aws");
    assert!(aws.text("/spec/template/spec/containers/0/image").contains("/tenon:"));
    let names = ["RESERVED_ENIS", "BATCH_MAX_DURATION", "BATCH_IDLE_DURATION", "FEATURE_GATES"];
    assert_eq!(names.map(|name| variable(&aws, name)), [Some("1"), None, None, None]);
    uninstall(&plane, "karpenter").await?;

    install(&plane, "karpenter", &gcp_values(), &[]).await?;
    let gce = read(&plane, DEPLOYMENT).await?;
    assert_eq!(gce.text("/spec/template/spec/containers/0/args/1"), "--provider=gce");
    let gates = Some("NodeOverlay=false,SpotToSpotConsolidation=true,StaticCapacity=false");
    assert_eq!(names.map(|name| variable(&gce, name)), [None, Some("5s"), None, gates]);
    assert_eq!(gce["spec"]["replicas"], 3);

    let pools = read(&plane, &format!("{CRDS}/nodepools.karpenter.sh")).await?;
    let outdated = json!({"metadata": {"labels": {"helm.sh/chart": null}}, "spec": {"names": {"categories": null}}});
    let outdated = plane.api.patch(&pools, outdated).await?;
    assert_ne!(outdated["spec"], pools["spec"]);
    install(&plane, "karpenter", &json!({"provider": "kwok"}), &[]).await?;
    assert_eq!(plane.api.refresh(&pools).await?["spec"], pools["spec"], "an upgrade brings its CRDs up to date");
    let crds = read(&plane, CRDS).await?;
    assert_eq!(crds.items("/items").len(), 7, "no provider's node class has gone");

    for (values, named) in [
        (json!({"provider": "kwok", "replicas": "two"}), "replicas"),
        (json!({"provider": "kwok", "settings": {"isolatedVPC": "ture"}}), "isolatedVPC"),
        (json!({"provider": "kwok", "config": {"placment": "off"}}), "placment"),
        (json!({"provider": "gce", "settings": {"clusterName": "shop"}}), "settings.projectID"),
        (json!({}), "set provider"),
    ] {
        let refusal = chart::render(&plane, "default", &values).await.err().context(named)?;
        assert!(refusal.to_string().contains(named), "{refusal}");
    }

    let off = rights(&plane, json!({"provider": "kwok", "config": {"placement": false}})).await?;
    let bind = rights(&plane, json!({"provider": "kwok", "config": {"placement": "bind"}})).await?;
    assert_eq!(bind.difference(&off).collect::<Vec<_>>(), ["create pods/binding", "patch pods/status"]);
    let aws = rights(&plane, aws_values()).await?;
    assert!(!aws.iter().any(|right| ["create nodes", "create pods/binding", "approve signers"].contains(&&**right)));
    let mut shadow = gcp_values();
    shadow["shadow"] = true.into();
    let refusal = chart::render(&plane, "default", &shadow).await.err().context("a shadow names no Secret")?;
    assert!(refusal.to_string().contains("credentials.secretName"), "{refusal}");
    shadow["credentials"] = json!({"secretName": "karpenter-gcp-credentials"});
    let shadow = rights(&plane, shadow).await?;
    let verbs: BTreeSet<_> = shadow.iter().filter_map(|right| right.split(' ').next()).collect();
    assert_eq!(verbs, BTreeSet::from(["get", "list", "watch"]));
    plane.finish()
}

/// Installs what Karpenter's chart shares with Tenon's, under its names, with a controller that never starts.
async fn install_karpenter(plane: &ControlPlane) -> Result<()> {
    let labels = json!({"app.kubernetes.io/name": "karpenter", "app.kubernetes.io/instance": "karpenter"});
    let ports = json!([{"name": "http-metrics", "containerPort": 8080}, {"name": "http", "containerPort": 8081}]);
    let container = json!({"name": "controller", "image": "karpenter", "ports": ports});
    let pod = json!({"serviceAccountName": "bound-to-iam", "containers": [container]});
    let template = json!({"metadata": {"labels": labels}, "spec": pod});
    let selector = json!({"matchLabels": labels});
    let port = json!({"name": "http-metrics", "port": 8080, "targetPort": "http-metrics"});
    let objects = [
        ("v1", "ServiceAccount", "bound-to-iam", None),
        ("v1", "Service", "karpenter", Some(json!({"selector": labels, "ports": [port]}))),
        (
            "apps/v1",
            "Deployment",
            "karpenter",
            Some(json!({"replicas": 2, "selector": selector, "template": template})),
        ),
        ("policy/v1", "PodDisruptionBudget", "karpenter", Some(json!({"maxUnavailable": 1, "selector": selector}))),
    ];
    let chart = plane.folder().join("karpenter");
    fs::create_dir_all(chart.join("templates"))?;
    fs::write(chart.join("Chart.yaml"), "{apiVersion: v2, name: karpenter, version: 1.14.1}")?;
    for (api_version, kind, name, spec) in objects {
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
        if let Some(spec) = spec {
            object["spec"] = spec;
        }
        fs::write(chart.join(format!("templates/{kind}.yaml")), serde_json::to_string_pretty(&object)?)?;
    }
    // As Helm 3 did.
    let arguments = ["install", "karpenter", &chart.to_string_lossy(), "-nkube-system", "--server-side=false"];
    helm(plane, &arguments, &Value::Null).await.map(drop)
}

fn replicas(view: &View) -> Vec<&Object> {
    view.pods.filter(|pod| pod.label("app.kubernetes.io/name") == Some("karpenter"))
}

/// The nodes of the two replicas, once both are of this round and run.
async fn rolled_out(cluster: &Cluster, round: &str) -> Result<BTreeSet<String>> {
    let is_new = |pod: &&Object| pod.annotation("round") == Some(round) && pod.is_running();
    let done = |view: &View| replicas(view).len() == 2 && replicas(view).iter().all(is_new);
    let view = cluster.until("the rolling update completes", done).await?;
    Ok(replicas(&view).iter().map(|pod| pod.node_name().into()).collect())
}

#[tokio::test]
async fn a_karpenter_release_is_upgraded_and_its_replicas_spread_over_zones() -> Result<()> {
    let cluster = Cluster::start().await?;
    let plane = &cluster.plane;
    // The scheduler would rather have the roomy ones.
    for (name, zone, cpu) in [("a1", "a", 64), ("a2", "a", 64), ("b1", "b", 1), ("managed", "c", 64)] {
        let mut node = node(name, cpu);
        node["metadata"]["labels"][ZONE] = zone.into();
        node["metadata"]["labels"]["kubernetes.io/os"] = "linux".into();
        if name == "managed" {
            node["metadata"]["labels"][NODE_POOL] = "default".into();
        }
        cluster.apply(node).await?;
    }
    install_karpenter(plane).await?;
    let account = read(plane, "/api/v1/namespaces/kube-system/serviceaccounts/bound-to-iam").await?;
    let service = read(plane, "/api/v1/namespaces/kube-system/services/karpenter").await?;
    let (before, crds) = (read(plane, DEPLOYMENT).await?, read(plane, CRDS).await?);

    let mut values = aws_values();
    values["shadow"] = true.into();
    install(plane, "tenon", &values, &[]).await?;
    cluster.until("a shadow runs beside it", |view| view.pods.filter(Object::is_running).len() == 3).await?;
    assert_eq!(replicas(&cluster.view()).len(), 2);
    uninstall(plane, "tenon").await?;

    let mut values = aws_values();
    let anywhere = json!({"nodeSelectorTerms": [{"matchExpressions": [{"key": ZONE, "operator": "Exists"}]}]});
    values["affinity"] = json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": anywhere}});
    for round in ["first", "second"] {
        values["podAnnotations"] = json!({"round": round});
        let notes = install(plane, "karpenter", &values, &[]).await?;
        assert!(notes.contains("nodepools.karpenter.sh"), "{notes}");
        let nodes = rolled_out(&cluster, round).await?;
        assert!(nodes.len() == 2 && nodes.contains("b1") && !nodes.contains("managed"), "{nodes:?}");
    }
    let after = cluster.refresh(&before).await?;
    assert_eq!(cluster.refresh(&account).await?.uid(), account.uid());
    assert_eq!(cluster.refresh(&service).await?["spec"], service["spec"]);
    for kept in ["/spec/selector", "/spec/template/spec/serviceAccountName", "/spec/template/spec/containers/0/ports"] {
        assert_eq!(after.pointer(kept), before.pointer(kept));
    }
    assert_eq!(read(plane, CRDS).await?["items"], crds["items"], "the CRDs are someone else's");
    cluster.finish()
}

#[tokio::test]
async fn uninstalling_leaves_the_crds_claims_and_nodes() -> Result<()> {
    let cluster = Cluster::start().await?;
    let plane = &cluster.plane;
    let values =
        json!({"provider": "kwok", "fullnameOverride": "installed", "replicas": 0, "crds": {"manage": "always"}});
    install(plane, "karpenter", &values, &["--take-ownership", "--force-conflicts"]).await?;
    let claims = read(plane, &format!("{CRDS}/nodeclaims.karpenter.sh")).await?;
    assert_eq!(claims.annotation("meta.helm.sh/release-name"), Some("karpenter"));
    let _daemon = tenon().start(&cluster).await?;
    cluster.apply(Pool::new("default")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    cluster.until_running(&[("web", 1)]).await?;

    uninstall(plane, "karpenter").await?;
    let stays = |objects: &Collection| objects.filter(|object| !object.is_deleting()).len() == 1;
    cluster.throughout(A_WHILE, "the fleet stays", |view| stays(&view.claims) && stays(&view.nodes)).await?;
    assert!(!cluster.refresh(&claims).await?.is_deleting());
    cluster.finish()
}

#[tokio::test]
async fn a_forbidden_request_fails_a_test() -> Result<()> {
    let cluster = Cluster::start().await?;
    let _daemon = tenon().flag("--leader-election-namespace=kube-public").start(&cluster).await?;
    let forbidden = async || Ok(cluster.plane.requests()?.into_iter().find(|request| request.is_forbidden));
    eventually("it is refused outside its namespace", forbidden).await?;
    let logs = cluster.plane.folder().to_owned();
    let failure = cluster.finish().err().context("the run passed")?;
    assert!(failure.to_string().contains("rbac.yaml"), "{failure}");
    Ok(fs::remove_dir_all(logs)?)
}
