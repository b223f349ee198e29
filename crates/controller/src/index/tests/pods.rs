use tenon_model::PodId;

use super::*;

#[test]
fn only_a_pod_that_the_scheduler_has_refused_is_demand() {
    let mut index = index();
    assert!(index.apply(pod("refused", json!({}))).demand);
    for (name, patch) in [
        ("untried", json!({"status": {"conditions": []}})),
        ("gated", json!({"spec": {"schedulingGates": [{"name": "quota"}]}})),
        ("bound", json!({"spec": {"nodeName": "n"}})),
        ("failed", json!({"status": {"phase": "Failed"}})),
        ("daemon", json!({"metadata": {"ownerReferences": owned_by("DaemonSet", "logs")}})),
    ] {
        assert!(!index.apply(pod(name, patch)).demand, "{name}");
    }
    assert_eq!(pending(&mut index), ["refused"]);
}

#[test]
fn a_replica_that_is_yet_to_be_tried_is_demand_while_one_like_it_stands_refused() {
    let replica = |name, owner, tried: bool| {
        let mut patch = json!({"metadata": {"ownerReferences": owned_by("ReplicaSet", owner)}});
        if !tried {
            patch["status"] = json!({"conditions": []});
        }
        pod(name, patch)
    };
    let mut index = index();
    for (name, owner, tried) in [("api-1", "api", false), ("web-1", "web", true), ("web-2", "web", false)] {
        index.apply(replica(name, owner, tried));
    }
    assert_eq!(pending(&mut index), ["web-1", "web-2"]);
    index.delete::<slim::Pod>(&replica("web-1", "web", true).metadata);
    assert_eq!(pending(&mut index), [""; 0]);
}

#[test]
fn replicas_from_a_file_are_demand_at_once() {
    let mut index = Index::new(Settings { offline: true, ..Settings::default() });
    index.add_replicas(&slim::PodTemplate::default().to_pod("shop", "Deployment", "web"), ["web-0", "web-1"]);
    assert_eq!(pending(&mut index), ["web-0", "web-1"]);
    assert_eq!(&*snapshot(&mut index).namespaces["shop"]["kubernetes.io/metadata.name"], "shop");
}

#[test]
fn tenons_nominations_stay_demand_and_the_schedulers_hold_room() {
    let mut index = index();
    index.apply(node("n", json!({})));
    let expects =
        json!({"metadata": {"annotations": {"tenon.sh/pods": "default/listed"}}, "status": {"providerID": "n"}});
    index.apply(claim("c", expects));
    index.apply(pod("noted", json!({})));
    index.note_nomination(&PodId::new("default", "noted"), "n");
    for (name, node) in [("listed", "n"), ("noted", "n"), ("preempting", "n"), ("stranded", "gone")] {
        index.apply(pod(name, json!({"status": {"nominatedNodeName": node}})));
    }
    assert_eq!(pending(&mut index), ["listed", "noted", "stranded"]);
    assert_eq!(only_node(&mut index).pods.iter().map(|pod| &*pod.id.name).collect::<Vec<_>>(), ["preempting"]);
    assert_eq!(index.pods_on("n").count(), 0);

    index.apply(node(
        "n",
        json!({"metadata": {"annotations": {"tenon.sh/held": EARLIER}}, "spec": {"unschedulable": true}}),
    ));
    assert_eq!((pending(&mut index).len(), only_node(&mut index).pods.len()), (4, 0));
}

#[test]
fn replicas_share_their_parts() {
    let mut index = index();
    let replica = json!({"metadata": {"labels": {"app": "web"}, "ownerReferences": owned_by("ReplicaSet", "web")}});
    index.apply(pod("a", replica.clone()));
    index.apply(pod("b", replica));
    let [a, b] = &snapshot(&mut index).pending[..] else { panic!("two pods are pending") };
    assert!(Arc::ptr_eq(&a.spec, &b.spec) && Arc::ptr_eq(&a.labels, &b.labels));
    assert!(Arc::ptr_eq(a.owner.as_ref().unwrap(), b.owner.as_ref().unwrap()));
}

#[test]
fn a_pod_follows_its_volumes_whichever_comes_first() {
    let mut index = index();
    index.apply(node("n", json!({})));
    let volumes = json!([{"persistentVolumeClaim": {"claimName": "data"}}]);
    index.apply(pod("waiting", json!({"spec": {"volumes": volumes}})));
    index.apply(pod("running", json!({"spec": {"volumes": volumes, "nodeName": "n"}})));
    assert!(snapshot(&mut index).pending[0].blocked.is_some());

    let bound = json!({"metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}}});
    index.apply::<slim::PersistentVolumeClaim>(object("data", json!({"spec": {"volumeName": "pv"}}), bound));
    assert!(
        index
            .apply::<slim::PersistentVolume>(object("pv", json!({"spec": {"csi": {"driver": "disk"}}}), json!({})))
            .plan
    );
    assert_eq!(snapshot(&mut index).pending[0].blocked, None);
    assert_eq!(only_node(&mut index).pods[0].spec.attachments["disk"], 1);
    assert_eq!(index.volumes_of(index.pods_on("n").next().unwrap()), ["pv"]);
}

#[test]
fn a_daemon_is_its_newest_pod_with_the_templates_affinity() {
    let affinity = |term: Value| json!({"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}});
    let cpu = |cpu: &str| json!([{"resources": {"limits": {"cpu": cpu}}}]);
    let daemon = |index: &mut Index| {
        let [daemon] = &snapshot(index).daemons[..] else { panic!("there is one DaemonSet") };
        format!("{} {} {}", daemon.id, daemon.spec.requests, daemon.spec.node_affinity.as_ref().unwrap())
    };
    let mut index = index();
    let on_gpus = affinity(json!({"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}));
    let template = json!({"spec": {"template": {"spec": {"containers": cpu("100m"), "affinity": on_gpus}}}});
    index.apply::<slim::DaemonSet>(object("logs", template, json!({})));
    assert_eq!(daemon(&mut index), "default/logs cpu=100m,pods=1 gpu exists");

    let live = |name: &str, day: u8, size: &str| {
        let created = format!("2026-01-0{day}T00:00:00Z");
        let pinned = affinity(json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}));
        let metadata = json!({"creationTimestamp": created, "ownerReferences": owned_by("DaemonSet", "logs")});
        pod(
            name,
            json!({"metadata": metadata, "spec": {"nodeName": name, "containers": cpu(size), "affinity": pinned}}),
        )
    };
    for pod in [live("a", 3, "300m"), live("b", 1, "200m"), live("c", 2, "200m")] {
        index.apply(pod);
    }
    assert_eq!(daemon(&mut index), "default/logs cpu=300m,pods=1 gpu exists");
    index.delete::<slim::Pod>(&live("a", 3, "300m").metadata);
    assert_eq!(daemon(&mut index), "default/logs cpu=200m,pods=1 gpu exists");
    let [b, c] = ["b", "c"].map(|node| &index.pods_on(node).next().unwrap().pod.spec);
    assert!(Arc::ptr_eq(b, c));
}

#[test]
fn a_pod_that_a_budget_pins_to_a_leaving_node_is_no_demand() {
    let web = json!({"matchLabels": {"app": "web"}});
    for (namespace, spec, pinned) in [
        ("default", json!({"selector": web, "maxUnavailable": 0}), true),
        ("default", json!({"selector": web, "maxUnavailable": "0%"}), true),
        ("default", json!({"selector": {}, "minAvailable": "100%"}), true),
        ("default", json!({"selector": web, "minAvailable": 1}), false),
        ("default", json!({"selector": {"matchLabels": {"app": "db"}}, "maxUnavailable": 0}), false),
        ("default", json!({"maxUnavailable": 0}), false),
        ("other", json!({"selector": web, "maxUnavailable": 0}), false),
    ] {
        let mut index = index();
        index.apply(node("n", json!({"metadata": {"deletionTimestamp": EARLIER}})));
        index.apply(pod("web", json!({"metadata": {"labels": {"app": "web"}}, "spec": {"nodeName": "n"}})));
        let budget = json!({"metadata": {"namespace": namespace}, "spec": spec});
        index.apply(object::<k8s_openapi::api::policy::v1::PodDisruptionBudget>("b", budget, json!({})));
        assert_eq!(pending(&mut index).is_empty(), pinned, "{spec}");
    }
}

#[test]
fn a_leaving_node_counts_for_a_spread_once_the_scheduler_has_refused_a_plan_without_it() {
    use tenon_model::NodeState::{Closed, Leaving};
    let spread = json!([{"topologyKey": "zone", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]);
    for (spreads, afterwards) in [(spread, Closed), (json!([]), Leaving)] {
        let mut index = index();
        index.apply(claim("n", json!({"metadata": {"deletionTimestamp": EARLIER}, "status": {"providerID": "n"}})));
        index.apply(node("n", json!({})));
        for (name, node) in [("bound", "n"), ("waiting", "")] {
            let spec = json!({"nodeName": node, "topologySpreadConstraints": spreads});
            index.apply(pod(
                name,
                json!({"metadata": {"ownerReferences": owned_by("ReplicaSet", "web")}, "spec": spec}),
            ));
        }
        assert_eq!(snapshot(&mut index).nodes[0].state, Leaving);
        let (waiting, now) = (index.pod(&PodId::new("default", "waiting")).unwrap().clone(), EARLIER.parse().unwrap());
        index.backoffs_mut().fail(&waiting.pod, now, now);
        assert_eq!(snapshot(&mut index).nodes[0].state, afterwards);
    }
}
