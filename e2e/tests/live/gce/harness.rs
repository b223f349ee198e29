//! The fake itself: a test that passes against it must have been able to fail.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use tenon_e2e::eventually;
use tenon_e2e::gce::{Gce, Joining, OWN_IMAGE, SUBNETWORK};

const ZONE: &str = "/compute/v1/projects/shop-project/zones/us-central1-a";
const REQUEST_ID: &str = "requestId=6f1c2a34-0000-4000-8000-000000000001";

fn instance(name: &str) -> Value {
    json!({
        "name": name,
        "machineType": "zones/us-central1-a/machineTypes/e2-standard-2",
        "disks": [{"boot": true, "autoDelete": true, "initializeParams": {"sourceImage": OWN_IMAGE, "diskSizeGb": "20"}}],
        "networkInterfaces": [{"subnetwork": SUBNETWORK}],
        "scheduling": {"provisioningModel": "STANDARD"},
        "labels": {"team": "a"},
    })
}

#[tokio::test]
async fn whatever_breaks_the_discovery_documents_is_refused_and_fails_the_test() -> Result<()> {
    let gce = Gce::start(Joining::Gke).await?;
    let instances = format!("{ZONE}/instances");
    assert_eq!(gce.call("POST", &instances, &instance("valid")).await?.0, 200);
    assert!(gce.project().complaints.is_empty());
    let check_refused = async |verb, path: &str, body: &Value, fault: &str| {
        assert_eq!(gce.call(verb, path, body).await?.0, 400, "{fault}");
        let complaints = gce.project().complaints.clone();
        assert!(complaints.iter().any(|complaint| complaint.contains(fault)), "{fault} is not in {complaints:#?}");
        anyhow::Ok(())
    };
    for (pointer, value, fault) in [
        ("/scheduling", json!({"provisionModel": "SPOT"}), "request.scheduling.provisionModel is unknown"),
        ("/scheduling/provisioningModel", json!("Spot"), "is \"Spot\", which is not one of"),
        ("/name", json!("web.1"), "request.name is \"web.1\", which does not match"),
        ("/disks/0/initializeParams/diskSizeGb", json!(20), "diskSizeGb must be of type string"),
        ("/disks/0/initializeParams/diskSizeGb", json!("20Gi"), "not of format int64"),
        ("/labels", json!({"karpenter.sh/nodepool": "a"}), "is not a valid label key"),
    ] {
        let mut body = instance("invalid");
        *body.pointer_mut(pointer).unwrap() = value;
        check_refused("POST", &instances, &body, fault).await?;
    }
    for (verb, rest, fault) in [
        ("PUT", "", "no method has this verb and path"),
        ("GET", "/Web", "instance is \"Web\", which does not match"),
        ("GET", "?returnPartialSuccess=true", "returnPartialSuccess is not a query parameter"),
        ("GET", "?filter=(name+eq+a)+(status=b)", "mixes the two styles"),
        ("DELETE", "/database", "is not this cluster's to delete"),
    ] {
        check_refused(verb, &format!("{instances}{rest}"), &json!({}), fault).await?;
    }
    assert_eq!(gce.project().vms.len(), 1);
    assert!(gce.finish().is_err());

    let gce = Gce::start(Joining::Gke).await?;
    gce.project().add_old_vm("Misnamed", json!({}));
    gce.call("GET", &instances, &json!({})).await?;
    assert!(gce.finish().is_err_and(|error| error.to_string().contains("reply.items[0].name")));
    Ok(())
}

#[tokio::test]
async fn operations_fail_late_a_request_id_counts_once_and_an_empty_page_is_not_the_end() -> Result<()> {
    let gce = Gce::start(Joining::Gke).await?;
    let get = async |rest: &str| anyhow::Ok(gce.call("GET", &format!("{ZONE}/{rest}"), &json!({})).await?.1);
    let insert = async |name, query| gce.call("POST", &format!("{ZONE}/instances?{query}"), &instance(name)).await;
    gce.project().operation_time = Duration::from_hours(1);
    gce.project().limit_stock(1, |_, _, _| true);

    let (_, first) = insert("web", REQUEST_ID).await?;
    assert_eq!(first["status"], "PENDING");
    assert_eq!(insert("web", REQUEST_ID).await?, (200, first));
    assert_eq!(insert("web", "").await?.0, 409);
    let (status, doomed) = insert("worker", "").await?;
    assert_eq!((status, &doomed["error"]), (200, &Value::Null));

    gce.project().operation_time = Duration::ZERO;
    let path = format!("operations/{}", doomed["name"].as_str().unwrap());
    let done =
        eventually("it is done", async || Ok(Some(get(&path).await?).filter(|it| it["status"] == "DONE"))).await?;
    assert_eq!(done["error"]["errors"][0]["code"], "ZONE_RESOURCE_POOL_EXHAUSTED");

    let page = get("instances?filter=labels.team=a").await?;
    assert_eq!(page["items"], Value::Null);
    let page =
        get(&format!("instances?filter=labels.team=a&pageToken={}", page["nextPageToken"].as_str().unwrap())).await?;
    assert_eq!((&page["items"][0]["name"], &page["items"][0]["status"]), (&json!("web"), &json!("RUNNING")));
    assert_eq!((&page["items"][1], &page["nextPageToken"]), (&Value::Null, &Value::Null));
    gce.finish()
}
