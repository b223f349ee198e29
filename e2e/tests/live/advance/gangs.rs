//! The test plays YuniKorn: it makes the placeholders, refuses them and binds them.

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::manifests::{Pool, Workload};
use tenon_e2e::{Cluster, Object};

use crate::{A_WHILE, tenon};

/// Each member takes most of the largest type.
const GROUPS: &str = r#"[{"name": "driver", "minMember": 1, "minResource": {"cpu": 5}},
    {"name": "worker", "minMember": 2, "minResource": {"cpu": 5}}]"#;

fn pod(name: &str, application: &str, group: &str, groups: &str) -> Value {
    let mut pod = Workload::deployment(application, 1).cpu("5").with("schedulerName", "yunikorn").pod(name);
    pod["metadata"]["labels"]["yunikorn.apache.org/app-id"] = application.into();
    pod["metadata"]["annotations"] = json!({
        "yunikorn.apache.org/task-groups": groups,
        "yunikorn.apache.org/task-group-name": group,
        "internal.yunikorn.apache.org/placeholder": name.starts_with("tg-").to_string(),
    });
    pod
}

async fn refuse(cluster: &Cluster, pod: &Object) -> Result<Object> {
    let refusal = json!({"type": "PodScheduled", "status": "False", "reason": "Unschedulable"});
    cluster.patch_status(pod, json!({"conditions": [refusal]})).await
}

#[tokio::test]
async fn a_gang_gets_all_its_nodes_at_its_first_refusal_and_keeps_them() -> Result<()> {
    let cluster = Cluster::start().await?;
    cluster.apply(Pool::new("default").retiring_empty_nodes("100%")).await?;
    let driver = cluster.create(pod("driver", "train", "driver", GROUPS)).await?;
    let first = cluster.create(pod("tg-driver", "train", "driver", GROUPS)).await?;
    cluster.create(pod("tg-queued", "queued", "driver", GROUPS)).await?;
    cluster.create(pod("broken", "broken", "driver", r#"[{"name": "driver", "minResource": {}}]"#)).await?;
    let _daemon = tenon().start(&cluster).await?;
    let names_the_fault =
        |event: &Object| event["reason"] == "InvalidGang" && event.text("/message").contains("[0].minMember");
    let view = cluster.until("the fault is named", |view| view.events.iter().any(names_the_fault)).await?;
    assert_eq!(view.claims.created(), 0);

    refuse(&cluster, &first).await?;
    refuse(&cluster, &driver).await?;
    let view = cluster.until("there are three nodes", |view| view.nodes.count() == 3 && view.is_settled()).await?;
    let nodes: Vec<_> = view.nodes.iter().map(Object::name).collect();
    cluster.bind(&first, nodes[0]).await?;
    let is_kept = |view: &tenon_e2e::View| view.claims.created() == 3 && view.claims.ever(Object::is_deleting) == 0;
    cluster.throughout(A_WHILE, "the nodes wait for the other placeholders", is_kept).await?;

    let second = cluster.create(pod("tg-worker", "train", "worker", GROUPS)).await?;
    cluster.bind(&refuse(&cluster, &second).await?, nodes[1]).await?;
    for pod in [&driver, &first, &second] {
        cluster.delete(pod).await?;
    }
    let view = cluster.until("the nodes go with the gang", |view| view.claims.count() == 0).await?;
    assert_eq!(view.claims.created(), 3);
    cluster.finish()
}
