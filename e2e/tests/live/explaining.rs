//! `plan`, `explain`, `catalog` and `snapshot` against a cluster.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_e2e::manifests::{NodeClass, Pool, Workload, is};
use tenon_e2e::{Cluster, ControlPlane, eventually, programs};

use crate::{refusal, tenon};

const SECRET: &str = "hunter2";

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout).with_context(|| self.stderr.clone())
    }
}

/// Runs in the control plane's folder, with nothing but its kubeconfig.
pub async fn ask(plane: &ControlPlane, arguments: &str) -> Result<Outcome> {
    let mut command = Command::new(programs::tenon()?);
    command.args(arguments.split(' ')).env_clear().env("KUBECONFIG", plane.kubeconfig()).current_dir(plane.folder());
    let output = tokio::task::spawn_blocking(move || command.output()).await??;
    let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8);
    Ok(Outcome { code: output.status.code(), stdout: stdout?, stderr: stderr? })
}

#[tokio::test]
async fn the_cluster_and_its_snapshot_give_the_leaders_answers() -> Result<()> {
    let cluster = Cluster::start().await?;
    let plane = &cluster.plane;
    cluster.apply(Pool::new("default")).await?;
    // The edit of the pool below would have its first node replaced.
    let _daemon =
        tenon().config(json!({"mutators": [{"price": "+0.02"}], "disruption": "observe"})).start(&cluster).await?;
    cluster.apply(Workload::deployment("running", 1).cpu("2").pod("running")).await?;
    cluster.until_running(&[("running", 1)]).await?;

    cluster.apply(NodeClass::new("default").registering_after("1h")).await?;
    let mut pool = Value::from(Pool::new("default"));
    let copy = json!({"kubectl.kubernetes.io/last-applied-configuration": json!({"password": SECRET}).to_string()});
    pool["metadata"]["annotations"] = copy.clone();
    pool["spec"]["template"]["metadata"]["annotations"] = json!({"example.com/token": SECRET});
    cluster.apply(pool).await?;
    let mut waiting = Workload::deployment("waiting", 1).cpu("2").pod("waiting");
    waiting["metadata"]["annotations"] = copy;
    waiting["spec"]["containers"][0]["env"] = json!([{"name": "PASSWORD", "value": SECRET}]);
    waiting["spec"]["containers"][0]["command"] = json!(["login", SECRET]);
    cluster.apply(waiting).await?;
    cluster.apply(Workload::deployment("giant", 1).cpu("9").pod("giant")).await?;
    cluster.apply(Workload::deployment("foreign", 1).cpu("3").with("schedulerName", "absent").pod("foreign")).await?;
    let is_steady = |view: &tenon_e2e::View| {
        view.claims.filter(|claim| claim.is("Launched")).len() == 2 && refusal(view, "giant").is_some()
    };
    let view = cluster.until("one pod waits for its machine and one is refused", is_steady).await?;
    let published = async || Ok((!ask(plane, "catalog").await?.stdout.contains("Found nothing")).then_some(()));
    eventually("the daemon has published", published).await?;

    let snapshot = ask(plane, "snapshot").await?;
    assert_eq!((snapshot.code, &*snapshot.stderr), (Some(0), ""));
    assert!(!snapshot.stdout.contains(SECRET));
    std::fs::write(plane.folder().join("saved.jsonl"), &snapshot.stdout)?;
    let both = async |arguments: &str| {
        let live = ask(plane, &format!("{arguments} -o json")).await?;
        let saved = ask(plane, &format!("{arguments} -o json -f saved.jsonl")).await?;
        assert_eq!((live.code, &live.stdout), (saved.code, &saved.stdout), "{}", saved.stderr);
        live.json()
    };

    let plan = both("plan").await?;
    assert_eq!((&plan["nodes"], &plan["notes"]), (&json!([]), &json!([])), "the pod that is not judged is no demand");
    let event = refusal(&view, "giant").context("no Event")?.text("/message");
    assert!(event.contains(both("explain pod/giant").await?["pools"][0]["reason"].as_str().context("no reason")?));
    let waiting = both("explain pod/waiting").await?;
    let claim = view.claims.iter().find(|claim| !claim.is("Registered")).context("no claim")?;
    assert_eq!([&waiting["status"], &waiting["claims"][0]["name"]], ["node-in-flight", claim.name()]);
    assert_eq!(both("explain pod/running").await?["node"]["name"], view.node_of("running")?.name());
    assert_eq!(both("explain pod/foreign").await?["status"], "not-judged");
    assert_eq!(both("catalog").await?["instanceTypes"].as_array().map(Vec::len), Some(3));

    let what_if = "plan --pods 1 --requests cpu=7";
    assert_eq!(both(what_if).await?["hourlyCost"], 0.36);
    std::fs::write(plane.folder().join("other.yaml"), "mutators: [{price: -50%}]")?;
    assert_eq!(both(&format!("{what_if} --config other.yaml")).await?["hourlyCost"], 0.17);
    cluster.finish()
}

#[tokio::test]
async fn a_snapshot_keeps_all_that_keeps_a_node() -> Result<()> {
    let cluster = Cluster::start().await?;
    let (plane, api) = (&cluster.plane, &cluster.plane.api);
    let pool = || Pool::new("default").with("disruption.consolidateAfter", "0s");
    let large = [is("karpenter.sh/capacity-type", "spot"), is("node.kubernetes.io/instance-type", "large")];
    cluster.apply(pool().with("template.spec.requirements", json!(large))).await?;
    let daemon = tenon().config(json!({"disruption": "observe"})).flag("--feature-gates=SpotToSpotConsolidation=true");
    let _daemon = daemon.start(&cluster).await?;
    cluster.apply(Workload::deployment("web", 1).cpu("1")).await?;
    let view = cluster.until_running(&[("web", 1)]).await?;
    let (node, pod) = (view.nodes.iter().next().context("no node")?, view.pods.iter().next().context("no pod")?);

    let question = format!("explain node/{} -o json", node.name());
    let both_say = async |pointer: &str, expected: &str| {
        let says = async || {
            std::fs::write(plane.folder().join("saved.jsonl"), ask(plane, "snapshot").await?.stdout)?;
            let saved = ask(plane, &format!("{question} -f saved.jsonl")).await?.json()?;
            let agreed = saved == ask(plane, &question).await?.json()?;
            Ok((agreed && saved.pointer(pointer).is_some_and(|found| found == expected)).then_some(()))
        };
        eventually(&format!("the cluster and its snapshot say {expected}"), says).await
    };
    cluster.apply(pool().buying(&["spot"])).await?;
    // With the gate off it would be spot-gate.
    both_say("/rule", "spot-types").await?;
    cluster.apply(pool()).await?;
    both_say("/move/start", "observed").await?;

    let spec = json!({"minAvailable": 1, "selector": {"matchLabels": {"app": "web"}}});
    let metadata = json!({"name": "web", "namespace": "default"});
    cluster
        .apply(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": metadata, "spec": spec}))
        .await?;
    both_say("/rule", "pdb").await?;
    for (object, key, value, rule) in [
        (pod, "safe-to-evict", "false", "not-safe-to-evict"),
        (node, "scale-down-disabled", "true", "scale-down-disabled"),
    ] {
        let annotations = json!({format!("cluster-autoscaler.kubernetes.io/{key}"): value});
        api.patch(object, json!({"metadata": {"annotations": annotations}})).await?;
        both_say("/rule", rule).await?;
    }
    cluster.finish()
}

#[tokio::test]
async fn a_cluster_without_the_crds_or_without_a_daemon_is_said_to_be() -> Result<()> {
    let plane = ControlPlane::start().await?;
    let outcome = ask(&plane, "plan").await?;
    assert!(outcome.code == Some(1) && outcome.stderr.contains("tenon crds"), "{}", outcome.stderr);

    for crd in plane.api.apply_yaml(&ask(&plane, "crds").await?.stdout).await? {
        let established = async || Ok(plane.api.refresh(&crd).await?.is("Established").then_some(()));
        eventually("a CRD is established", established).await?;
    }
    plane.api.apply(Pool::new("default")).await?;
    let plan = ask(&plane, "plan --pods 1 --requests cpu=1 -o json").await?.json()?;
    assert_eq!((&plan["nodes"][0]["nodePool"], &plan["sampleCatalog"]), (&json!("default"), &json!(true)));
    assert!(plan["notes"][0].to_string().contains("Found nothing that a Tenon daemon has published"));
    plane.finish()
}
