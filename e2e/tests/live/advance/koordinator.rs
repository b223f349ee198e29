//! Koordinator does not run here: the test writes the status that its scheduler would.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, View, eventually};

use crate::{A_WHILE, refusal, tenon};

const AFFINITY: &str = "scheduling.koordinator.sh/reservation-affinity";
const CRD: &str = "
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: reservations.scheduling.koordinator.sh}
spec:
  group: scheduling.koordinator.sh
  scope: Cluster
  names: {kind: Reservation, plural: reservations}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
";

fn reservation(name: &str, cpu: &str) -> Value {
    let template = json!({"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": cpu}}}]}});
    json!({
        "apiVersion": "scheduling.koordinator.sh/v1alpha1",
        "kind": "Reservation",
        "metadata": {"name": name},
        "spec": {"template": template, "owners": [{"labelSelector": {"matchLabels": {"app": "train"}}}]},
    })
}

/// No node could take it but a new one.
fn annotated(app: &str, affinity: &str) -> Value {
    let mut pod = Workload::deployment(app, 1).cpu("6").pod(app);
    pod["metadata"]["annotations"] = json!({AFFINITY: affinity});
    pod
}

fn told(view: &View, name: &str, reason: &str, words: &str) -> bool {
    view.events.iter().any(|event| {
        event.text("/involvedObject/name") == name
            && event["reason"] == reason
            && event.text("/message").contains(words)
    })
}

#[tokio::test]
async fn a_reservation_gets_a_node_and_keeps_it_until_it_ends() -> Result<()> {
    let cluster = Cluster::start().await?;
    cluster.apply(Pool::new("default").retiring_empty_nodes("100%")).await?;
    let _daemon = tenon().start(&cluster).await?;
    for crd in cluster.apply_yaml(CRD).await? {
        eventually("the CRD is established", async || Ok(cluster.refresh(&crd).await?.is("Established").then_some(())))
            .await?;
    }

    cluster.apply(reservation("broken", "plenty")).await?;
    let training = cluster.apply(reservation("training", "3")).await?;
    let refused = json!([{"type": "Scheduled", "status": "False", "reason": "Unschedulable"}]);
    cluster.set_status(&training, json!({"phase": "Pending", "conditions": refused})).await?;
    let is_up = |view: &View| view.claims.iter().any(|claim| claim.is("Initialized")) && view.nodes.count() == 1;
    let view = cluster.until("the Reservation has a node", is_up).await?;
    let node = view.nodes.iter().next().unwrap();
    assert_eq!(node.instance_type(), "medium");

    let available =
        json!({"phase": "Available", "nodeName": node.name(), "allocatable": {"cpu": "3"}, "conditions": []});
    cluster.set_status(&training, available).await?;
    cluster.apply(annotated("stranger", "{}")).await?;
    cluster.apply(annotated("garbled", "{name")).await?;
    let all_told = |view: &View| {
        refusal(view, "stranger").is_some()
            && told(view, "stranger", "FailedScheduling", "misses training at step 2 (owners)")
            && told(view, "garbled", "InvalidReservationAffinity", "not JSON")
            && told(view, "broken", "InvalidReservation", "resources.requests")
    };
    cluster.until("each fault and miss has its Event", all_told).await?;
    let stays = |view: &View| view.claims.created() == 1 && view.claims.ever(|claim| claim.is_deleting()) == 0;
    cluster.throughout(A_WHILE, "the node stays, and no other is bought", stays).await?;

    cluster.set_status(&training, json!({"phase": "Failed"})).await?;
    let view = cluster.until("the node goes", |view| view.claims.count() == 0).await?;
    assert_eq!(view.claims.created(), 1);
    cluster.finish()
}
