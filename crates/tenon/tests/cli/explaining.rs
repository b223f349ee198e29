use serde_json::{Value, json};

use crate::{POOLS, tenon};

fn pool(name: &str, weight: u32, family: &str) -> Value {
    let requirements = json!([{"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": [family]}]);
    let class = json!({"group": "karpenter.k8s.aws", "kind": "EC2NodeClass", "name": "default"});
    let spec = json!({"weight": weight, "template": {"spec": {"nodeClassRef": class, "requirements": requirements}}});
    json!({"apiVersion": "karpenter.sh/v1", "kind": "NodePool", "metadata": {"name": name}, "spec": spec})
}

fn pod(name: &str, cpu: u32, mut spec: Value) -> Value {
    spec["containers"] = json!([{"name": "main", "resources": {"requests": {"cpu": cpu}}}]);
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "shop"}, "spec": spec})
}

fn cluster() -> String {
    let status = json!({"allocatable": {"cpu": 2, "memory": "8Gi", "pods": 10}});
    let objects = json!([
        pool("dear", 10, "r7i"),
        pool("cheap", 1, "c6a"),
        {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "old"}, "status": status},
        pod("running", 1, json!({"nodeName": "old"})),
        pod("little", 1, json!({})),
        pod("large", 3, json!({})),
        pod("giant", 900, json!({})),
        pod("gated", 3, json!({"schedulingGates": [{"name": "example.com/quota"}]})),
        pod("devices", 1, json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "gpu"}]})),
    ]);
    objects.to_string()
}

fn explain(arguments: &str) -> (i32, Value) {
    let outcome = tenon(&format!("explain -o json -f - {arguments}"), cluster());
    (outcome.code, serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome:?}")))
}

#[test]
fn each_pod_gets_the_status_that_it_has() {
    for (name, code, status) in [
        ("running", 0, "bound"),
        ("little", 0, "existing-node"),
        ("large", 0, "new-node"),
        ("gated", 0, "gated"),
        ("giant", 1, "unplaced"),
        ("devices", 1, "blocked"),
    ] {
        let (exit, answer) = explain(&format!("pod/{name}"));
        assert_eq!((exit, &answer["status"]), (code, &json!(status)), "{answer:#}");
    }
}

#[test]
fn a_new_node_is_the_plans_and_a_cheaper_pool_is_shown_to_lose_on_weight() {
    let (_, answer) = explain("pod/large -n shop");
    let plan: Value = serde_json::from_str(&tenon("plan -o json -f -", cluster()).stdout).unwrap();
    for field in ["name", "nodePool", "instanceType", "zone", "capacityType", "price"] {
        assert_eq!(answer["node"][field], plan["nodes"][0][field]);
    }
    assert_eq!([&answer["node"]["nodePool"], &answer["pools"][0]["pool"]], ["dear", "cheap"]);
    assert!(answer["pools"][0]["price"].as_f64().unwrap() < answer["node"]["price"].as_f64().unwrap());
    assert!(answer["explanation"].to_string().contains("highest weight"), "{answer:#}");
}

#[test]
fn a_pod_with_no_place_gets_a_rule_and_a_remedy_from_every_pool() {
    let (_, answer) = explain("pod/shop/giant");
    let pools = answer["pools"].as_array().unwrap();
    assert_eq!(pools.len(), 2);
    for pool in pools {
        assert_eq!([&pool["rule"], &pool["remedy"]], ["resources", "ask for less cpu, or allow larger types"]);
    }
}

#[test]
fn a_subject_that_is_not_there_is_refused_with_what_was_meant() {
    for (subject, expected) in [
        ("pod/lagre", "did you mean pod/shop/large?"),
        ("pod/gi", "did you mean pod/shop/giant?"),
        ("pod/large -n default", "did you mean pod/shop/large?"),
        ("pod/shop/large -n other", "keep one"),
        ("large", "write pod/NAME"),
        ("node/olf", "there is no node olf; did you mean node/old?"),
        ("node/old -n shop", "only pods have a namespace"),
        ("nodeclaim/old", "did you mean node/old?"),
        ("nodeclaim/absent", "there is no nodeclaim absent, nor any other"),
        ("nodepool/daer", "did you mean nodepool/dear?"),
        ("nodepool/", "write pod/NAME"),
    ] {
        tenon(&format!("explain {subject} -f -"), cluster()).assert_refused(expected);
    }
}

#[test]
fn a_gate_is_named_only_where_it_changes_the_plan() {
    let plan = |family: &str, gates: &str| {
        let requirements = json!([{"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": [family]}]);
        let spec = json!({"requirements": requirements, "priceAdjustment": "-50%"});
        let overlay = json!({"apiVersion": "karpenter.sh/v1alpha1", "kind": "NodeOverlay", "metadata": {"name": "o"}, "spec": spec});
        let objects = json!([pool("only", 1, "c6a"), overlay, pod("web", 1, json!({}))]);
        tenon(&format!("plan -o json -f - {gates}"), objects.to_string()).json()
    };
    let off = "--feature-gates NodeOverlay=false";
    let (with, without, unrelated) = (plan("c6a", ""), plan("c6a", off), plan("m5", off));
    assert!((with["hourlyCost"].as_f64().unwrap() / without["hourlyCost"].as_f64().unwrap() - 0.5).abs() < 1e-3);
    let names_gate = |plan: &Value| plan["notes"].to_string().contains("NodeOverlay=true");
    assert_eq!([&with, &without, &unrelated].map(names_gate), [false, true, false]);
}

#[test]
fn the_preference_policy_decides_whether_a_wish_is_paid_for() {
    let size = json!({"key": "node.kubernetes.io/instance-type", "operator": "In", "values": ["c6a.2xlarge"]});
    let wishes = json!([{"weight": 1, "preference": {"matchExpressions": [size]}}]);
    let spec = json!({"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": wishes}}});
    let objects = json!([pool("only", 1, "c6a"), pod("web", 1, spec)]).to_string();
    for (policy, bought) in [("Respect", "c6a.2xlarge"), ("Ignore", "c6a.large")] {
        let answer = tenon(&format!("explain pod/web -o json --preference-policy {policy} -f -"), &objects).json();
        assert_eq!(answer["node"]["instanceType"], bought);
    }
}

#[test]
fn a_cluster_that_cannot_be_found_or_reached_is_said_to_be() {
    tenon("plan", "").assert_refused("found no cluster to read");
    tenon(&format!("plan -f {POOLS} --context prod"), "").assert_refused("with -f no cluster is read");

    // It takes each call and hangs up.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let server = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let kubeconfig = json!({
        "clusters": [{"name": "c", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
        "contexts": [{"name": "here", "context": {"cluster": "c"}}],
    });
    let with = |flags: &str| tenon(&format!("snapshot --kubeconfig /dev/stdin {flags}"), kubeconfig.to_string());
    with("--context there").assert_refused("it has [here]");
    let outcome = with("--context here");
    assert!(outcome.code == 1 && outcome.stdout.is_empty(), "{outcome:?}");
    assert!(outcome.stderr.contains(&format!("could not read the cluster at {server}")), "{outcome:?}");
}
