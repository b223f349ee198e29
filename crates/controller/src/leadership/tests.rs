use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;

use super::*;
use crate::fixtures::NOW;

/// An API server that has only Leases, by namespace, and no watches.
#[derive(Clone, Default)]
struct Server(Arc<Mutex<BTreeMap<String, Value>>>);

impl Server {
    fn answer(&self, method: &http::Method, path: &str, body: &[u8]) -> (u16, Value) {
        let mut leases = self.0.lock().unwrap();
        if method == http::Method::GET {
            return (200, json!({"metadata": {}, "items": Vec::from_iter(leases.values())}));
        }
        let (namespace, sent): (_, Value) = (path.split('/').nth(5).unwrap(), serde_json::from_slice(body).unwrap());
        let mut lease = leases.get(namespace).cloned().unwrap_or_default();
        if lease["metadata"]["resourceVersion"] != sent["metadata"]["resourceVersion"] {
            return (409, json!({"kind": "Status", "status": "Failure", "code": 409}));
        }
        let version = lease["metadata"]["resourceVersion"].as_str().map_or(0, |text| text.parse().unwrap()) + 1;
        json_patch::merge(&mut lease, &sent);
        lease["metadata"] = json!({"namespace": namespace, "resourceVersion": format!("{version}")});
        leases.insert(namespace.into(), lease.clone());
        (200, lease)
    }

    fn renew_for(&self, holder: &str, namespace: &str, at: jiff::Timestamp) {
        let version = self.0.lock().unwrap().get(namespace).map(|lease| lease["metadata"]["resourceVersion"].clone());
        let spec = json!({"holderIdentity": holder, "leaseDurationSeconds": 15, "renewTime": MicroTime(at)});
        let body = json!({"metadata": {"resourceVersion": version}, "spec": spec}).to_string();
        self.answer(&http::Method::PATCH, &format!("{LEASE_API}/namespaces/{namespace}/leases"), body.as_bytes());
    }

    /// With a switch that cuts it off.
    fn candidate(&self, namespace: &str, pod: &str) -> (Candidate, Arc<AtomicBool>) {
        let (server, cut) = (self.clone(), Arc::new(AtomicBool::new(false)));
        let is_cut = cut.clone();
        let service = tower::service_fn(move |request: http::Request<Body>| {
            let (server, is_cut) = (server.clone(), is_cut.load(Ordering::Relaxed));
            async move {
                sleep(if is_cut { Duration::from_hours(1) } else { Duration::from_millis(10) }).await;
                let (head, body) = request.into_parts();
                let body = body.collect().await.unwrap().to_bytes();
                let (code, reply) = server.answer(&head.method, head.uri.path(), &body);
                http::Response::builder().status(code).body(Body::from(reply.to_string().into_bytes()))
            }
        });
        let election = Election { lease: LEASE_NAME.into(), host: pod.into(), pod_uid: Some(pod.into()) };
        let (api, started) = (Requests(kube::Client::new(service, "default")), Instant::now());
        let mut random = fastrand::Rng::with_seed(pod.len() as u64 + self.0.lock().unwrap().len() as u64);
        let clock = Clock::new(move || NOW + started.elapsed());
        (Candidate::new(&election, namespace, api, clock, Mandate::withheld(), &mut random), cut)
    }
}

#[tokio::test(start_paused = true)]
async fn a_leader_that_is_cut_off_stops_before_the_standby_starts() {
    let server = Server::default();
    let ((leader, cut), (standby, _)) = (server.candidate("a", "one"), server.candidate("a", "other"));
    let end = leader.campaign().await;
    let leading = async {
        let holding = async { (leader.hold(end).await, Instant::now()) };
        tokio::join!(holding, async {
            sleep(Duration::from_mins(1)).await;
            cut.store(true, Ordering::Relaxed);
            Instant::now()
        })
    };
    let (((deposed, stopped), cut_at), started) = tokio::join!(leading, async { standby.campaign().await - TERM });
    assert_eq!(deposed, Deposed::Lapsed);
    assert!(cut_at < stopped && stopped + (DURATION - TERM) <= started);
    assert!(!leader.mandate.holds() && standby.mandate.holds());
}

#[tokio::test(start_paused = true)]
async fn a_lease_that_is_released_or_a_predecessors_is_taken_at_once() {
    let (server, began) = (Server::default(), Instant::now());
    server.candidate("a", "one").0.campaign().await;
    let (restarted, _) = server.candidate("a", "one");
    restarted.campaign().await;
    restarted.resign().await;
    server.candidate("a", "other").0.campaign().await;
    assert!(began.elapsed() < RETRY && !restarted.mandate.holds());
}

#[tokio::test(start_paused = true)]
async fn a_live_lease_in_another_namespace_is_waited_out_and_an_ancient_one_is_not() {
    for (age, least, most) in [(0, 15, 17), (3600, 0, 1)] {
        let (server, began) = (Server::default(), Instant::now());
        server.renew_for("karpenter-0_1", "kube-system", NOW - Duration::from_secs(age));
        server.candidate("a", "one").0.campaign().await;
        assert!((least..most).contains(&began.elapsed().as_secs()), "{age}");
    }
}

#[tokio::test(start_paused = true)]
async fn of_two_that_start_together_in_different_namespaces_one_leads() {
    let server = Server::default();
    let ((one, _), (other, _)) = (server.candidate("a", "one"), server.candidate("b", "other"));
    let lead = async |candidate: &Candidate| candidate.hold(candidate.campaign().await).await;
    let both = async { tokio::join!(lead(&one), lead(&other)) };
    let watch = async {
        for _ in 0..6000 {
            assert!(!(one.mandate.holds() && other.mandate.holds()));
            sleep(Duration::from_millis(10)).await;
        }
        assert!(one.mandate.holds() || other.mandate.holds());
    };
    tokio::select! {
        ended = both => panic!("{ended:?}"),
        () = watch => {}
    }
}

#[tokio::test(start_paused = true)]
async fn a_leader_gives_way_to_another_autoscaler_and_renews_a_deleted_lease() {
    let server = Server::default();
    let (leader, _) = server.candidate("a", "one");
    let end = leader.campaign().await;
    let meddle = async {
        server.0.lock().unwrap().clear();
        sleep(2 * TERM).await;
        assert!(leader.mandate.holds());
        server.renew_for("karpenter-0_1", "kube-system", NOW);
        leader.leases.read().await.unwrap();
    };
    let (deposed, ()) = tokio::join!(leader.hold(end), meddle);
    assert_eq!(deposed, Deposed::Rival { holder: "karpenter-0_1".into(), namespace: "kube-system".into() });
}
