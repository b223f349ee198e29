use serde_json::{Value, json};

use super::*;
use crate::Joining;

fn over(mut spec: Value, fields: Value) -> GceNodeClassSpec {
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(spec).unwrap()
}

/// A valid spec for GKE, with `fields` in place of its own.
pub(crate) fn spec(fields: Value) -> GceNodeClassSpec {
    over(json!({"imageSelectorTerms": [{"alias": "ContainerOptimizedOS@latest"}]}), fields)
}

pub(crate) fn self_managed(fields: Value) -> GceNodeClassSpec {
    let spec = json!({
        "imageSelectorTerms": [{"id": "projects/p/global/images/node"}],
        "networkConfig": {"subnetwork": "projects/p/regions/r/subnetworks/nodes"},
        "startupScript": "join",
    });
    over(spec, fields)
}

fn assert_fault(spec: &GceNodeClassSpec, joining: Joining, field: &str, fix: &str) {
    let faults = spec.validate_for(joining).expect_err(field);
    let [fault] = &faults.0[..] else { panic!("{field}: {faults}") };
    assert_eq!(fault.field, format!("spec.{field}"));
    assert!(fault.problem.contains(fix), "{faults}");
}

fn disk(disk: Value) -> Value {
    json!({"disks": [disk]})
}

#[test]
fn each_fault_names_its_field_and_the_fix() {
    let image = |term: Value| json!({"imageSelectorTerms": [term]});
    let kubelet = |settings: Value| json!({"kubeletConfiguration": settings});
    let balanced = json!({"boot": true, "category": "hyperdisk-balanced", "provisionedIOPS": 3000});
    let unreserved = json!({"cpuManagerPolicy": "static", "kubeReserved": {"cpu": "0"}});
    let critical = json!({"shutdownGracePeriod": "10s", "shutdownGracePeriodCriticalPods": "1m"});
    for (fields, field, fix) in [
        (json!({"imageSelectorTerms": []}), "imageSelectorTerms", "at least one term"),
        (image(json!({})), "imageSelectorTerms[0]", "exactly one"),
        (image(json!({"id": ""})), "imageSelectorTerms[0].id", "is empty"),
        (image(json!({"family": "Ubuntu2404"})), "imageSelectorTerms[0]", "version or channel"),
        (image(json!({"family": "Ubuntu2404", "channel": "stable"})), "imageSelectorTerms[0].channel", "a version"),
        (image(json!({"family": "Ubuntu2204", "version": "125.1.2.3"})), "imageSelectorTerms[0].version", "v2026"),
        (image(json!({"alias": "cos@latest"})), "imageSelectorTerms[0].alias", "ContainerOptimizedOS@latest"),
        (image(json!({"alias": "ContainerOptimizedOS@125"})), "imageSelectorTerms[0].alias", "125.19216"),
        (json!({"imageFamily": "Ubuntu"}), "imageSelectorTerms[0]", "one family"),
        (json!({"serviceAccount": "me@example.com"}), "serviceAccount", "iam.gserviceaccount.com"),
        (json!({"networkTags": ["web", "Web"]}), "networkTags[1]", "lower-case"),
        (json!({"networkTags": vec!["web"; 21]}), "networkTags", "20"),
        (json!({"subnetRangeName": "a", "subnetRangeNames": ["a"]}), "subnetRangeName", "keep one"),
        (json!({"labels": {"team": "Web"}}), "labels[team]", "lower-case"),
        (json!({"labels": {"karpenter-sh-nodepool": "a"}}), "labels[karpenter-sh-nodepool]", "restricted"),
        (json!({"metadata": {"kube-env": "a"}}), "metadata[kube-env]", "restricted"),
        (json!({"metadata": {"a.b": "a"}}), "metadata[a.b]", "letters"),
        (json!({"metadata": {"a": "x".repeat(300_000)}}), "metadata[a]", "256 KiB"),
        (json!({"resourceManagerTags": {"env": "prod"}}), "resourceManagerTags[env]", "tagKeys/ID"),
        (json!({"preemptionNoticeDuration": "3m"}), "preemptionNoticeDuration", "120s"),
        (json!({"startupScript": "join"}), "startupScript", "self-managed"),
        (disk(json!({"boot": true, "sizeGiB": 9})), "disks[0].sizeGiB", "10 or more"),
        (disk(json!({"category": "pd-ssd"})), "disks[0].sizeGiB", "needs one"),
        (disk(json!({"boot": true, "category": "hyperdisk-ml"})), "disks[0].category", "cannot boot"),
        (disk(json!({"boot": true, "provisionedIOPS": 3000})), "disks[0].provisionedIOPS", "pd-extreme"),
        (disk(balanced), "disks[0].provisionedIOPS", "or neither"),
        (disk(json!({"sizeGiB": 10, "deviceName": "gke-a"})), "disks[0].deviceName", "choose another"),
        (json!({"disks": [{"boot": true}, {"boot": true}]}), "disks[1].boot", "keep one"),
        (kubelet(json!({"maxPods": 513})), "kubeletConfiguration.maxPods", "0 to 512"),
        (kubelet(json!({"kubeReserved": {"cup": "1"}})), "kubeletConfiguration.kubeReserved[cup]", "unknown key"),
        (kubelet(json!({"maxParallelImagePulls": 2})), "kubeletConfiguration.maxParallelImagePulls", "serialize"),
        (kubelet(unreserved), "kubeletConfiguration.cpuManagerPolicy", "some cpu"),
        (kubelet(critical), "kubeletConfiguration.shutdownGracePeriodCriticalPods", "at least as long"),
    ] {
        assert_fault(&spec(fields), Joining::Gke, field, fix);
    }
}

#[test]
fn what_is_not_implemented_is_refused_by_name() {
    for (fields, field) in [
        (json!({"autoGPUTaint": true}), "autoGPUTaint"),
        (json!({"gpuSharingConfig": {"strategy": "TimeSharing", "maxSharedClientsPerGPU": 2}}), "gpuSharingConfig"),
        (json!({"localSsdMode": "Ephemeral"}), "localSsdMode"),
        (json!({"subnetRangeNames": ["a", "b"]}), "subnetRangeNames[1]"),
        (json!({"linuxNodeConfig": {"hugepages": {"hugepageSize2m": 8}}}), "linuxNodeConfig.hugepages"),
        (json!({"linuxNodeConfig": {"swapConfig": {"enabled": true}}}), "linuxNodeConfig.swapConfig"),
        (disk(json!({"secondaryBootImage": "global/images/cache"})), "disks[0].secondaryBootImage"),
        (disk(json!({"sizeGiB": 375, "category": "local-ssd"})), "disks[0].category"),
    ] {
        assert_fault(&spec(fields), Joining::Gke, field, "does not implement");
    }
}

#[test]
fn a_self_managed_class_supplies_what_gke_would() {
    assert_eq!(self_managed(json!({})).validate_for(Joining::SelfManaged), Ok(()));
    for (fields, field, fix) in [
        (json!({"startupScript": null}), "startupScript", "needs one"),
        (json!({"networkConfig": {}}), "networkConfig.subnetwork", "needs one"),
        (json!({"imageSelectorTerms": [{"alias": "Ubuntu@latest"}]}), "imageSelectorTerms[0]", "by id"),
        (json!({"gpuDriverVersion": "latest"}), "gpuDriverVersion", "only GKE"),
    ] {
        assert_fault(&self_managed(fields), Joining::SelfManaged, field, fix);
    }
}

#[test]
fn a_class_that_sets_every_implemented_field_is_valid_and_loses_none() {
    let account = "nodes@p.iam.gserviceaccount.com";
    let fields = json!({
        "imageSelectorTerms": [{"family": "ContainerOptimizedOS", "version": "125.19216.104.126"}],
        "imageFamily": "ContainerOptimizedOS",
        "serviceAccount": account,
        "disks": [{
            "sizeGiB": 10, "category": "hyperdisk-balanced", "deviceName": "data", "provisionedIOPS": 3000,
            "provisionedThroughput": 140, "kmsKeyName": "projects/p/locations/l/keyRings/r/cryptoKeys/k",
            "kmsKeyServiceAccount": account,
        }],
        "subnetRangeNames": ["pods"],
        "networkConfig": {
            "enablePrivateNodes": true, "subnetwork": "a",
            "additionalNetworkInterfaces": [{"network": "b", "subnetwork": "c"}],
        },
        "networkTags": ["web"],
        "gvnic": {"enabled": true},
        "kubeletConfiguration": {
            "clusterDNS": ["10.0.0.10"], "cpuCFSQuota": false, "cpuManagerPolicy": "static",
            "serializeImagePulls": false, "maxParallelImagePulls": 4, "failSwapOn": false,
            "memorySwap": {"swapBehavior": "LimitedSwap"},
            "shutdownGracePeriod": "1m", "shutdownGracePeriodCriticalPods": "20s",
        },
        "labels": {"équipe": "web_1", "bare": ""},
        "metadata": {"enable-oslogin": "TRUE"},
        "resourceManagerTags": {"tagKeys/1": "tagValues/2", "p/env": "prod"},
        "shieldedInstanceConfig": {"enableSecureBoot": true, "enableVtpm": true, "enableIntegrityMonitoring": false},
        "confidentialInstanceType": "SEV_SNP",
        "minCpuPlatform": "AMD Milan",
        "advancedMachineFeatures": {"enableNestedVirtualization": false, "threadsPerCore": 1},
        "preemptionNoticeDuration": "2m",
        "gpuDriverVersion": "latest",
        "localSsdMode": "RawBlock",
    });
    let spec = spec(fields.clone());
    assert_eq!((spec.validate_for(Joining::Gke), json!(spec)), (Ok(()), fields));
}

#[test]
fn the_hash_follows_only_what_a_running_vm_cannot_take_up() {
    let hash = |fields| spec(fields).hash();
    // A change to this value replaces every node, unless the version of STAMP changes with it.
    assert_eq!(hash(json!({})), "d2fdbf066fdfcded");
    for same in [
        json!({"imageSelectorTerms": [{"family": "ContainerOptimizedOS", "version": "125.1.2.3"}]}),
        json!({"gpuDriverVersion": "default", "localSsdMode": "RawBlock", "autoGPUTaint": false}),
        json!({"disks": [{"boot": true, "sizeGiB": 100}], "networkConfig": {}, "kubeletConfiguration": {}}),
    ] {
        assert_eq!(hash(same.clone()), hash(json!({})), "{same}");
    }
    for other in [
        json!({"imageSelectorTerms": [{"alias": "Ubuntu@latest"}]}),
        json!({"kubeletConfiguration": {"maxPods": 20}}),
        json!({"networkTags": ["web"]}),
        disk(json!({"boot": true, "sizeGiB": 50})),
    ] {
        assert_ne!(hash(other.clone()), hash(json!({})), "{other}");
    }
}
