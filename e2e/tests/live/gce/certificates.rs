//! Kubelets' certificate requests, as the API server records them.

use std::collections::BTreeSet;
use std::fs;

use anyhow::{Context, Result};
use rcgen::{CertificateParams, DnType, SanType};
use tenon_e2e::gce::{BOOTSTRAP_USER, Joining, SECRET, of_node, request_certificate};
use tenon_e2e::manifests::Workload;
use tenon_e2e::{Object, eventually};

use super::{pool, start};

#[tokio::test]
async fn only_a_launched_vm_gets_a_certificate_and_then_its_node() -> Result<()> {
    let (cluster, gce, daemon) = start(Joining::GkeViaControlPlane).await?;
    gce.project().booting = false;
    cluster.apply(pool("default")).await?;
    cluster.apply(Workload::deployment("web", 1)).await?;
    let view = cluster.until("a VM is launched", |view| view.claims.iter().any(|claim| claim.is("Launched"))).await?;
    let provider_id = view.claims.iter().next().context("no claim")?.text("/status/providerID");
    let vm = provider_id.rsplit('/').next().context("no provider ID")?;
    let node_user = format!("system:node:{vm}");

    let ask = async |name: &str, user: &str, groups: &[&str], wanted: CertificateParams| {
        request_certificate(&cluster, name, user, groups, wanted).await
    };
    let until_approved = async |request: &Object| {
        eventually("it is approved", async || Ok(cluster.refresh(request).await?.is("Approved").then_some(()))).await
    };
    let until_refused = async |name: &str, why: &str| {
        let tells = |line: &str| line.contains(name) && line.contains(why);
        let is_told = async || Ok(fs::read_to_string(daemon.log())?.lines().any(tells).then_some(()));
        eventually(&format!("{name} is refused"), is_told).await
    };

    let (mut grouped, mut named) = (of_node(vm), of_node(vm));
    grouped.distinguished_name.push(DnType::CustomDnType(vec![2, 5, 4, 10]), "system:masters");
    named.subject_alt_names.push(SanType::DnsName("kubernetes.default".try_into()?));
    let mut refused = vec![ask("wrong-name", BOOTSTRAP_USER, &[], of_node("no-such-vm")).await?];
    for (name, user, groups, wanted, why) in [
        ("wrong-user", "developer", &[][..], of_node(vm), "its requester is neither"),
        ("wrong-node", "system:node:another", &["system:nodes"][..], of_node(vm), "its requester is neither"),
        ("wrong-groups", BOOTSTRAP_USER, &[][..], grouped, "its organizations"),
        ("wrong-sans", BOOTSTRAP_USER, &[][..], named, "alternative names"),
    ] {
        refused.push(ask(name, user, groups, wanted).await?);
        until_refused(name, why).await?;
    }
    assert_eq!(cluster.view().nodes.created(), 0);

    until_approved(&ask("first", BOOTSTRAP_USER, &[], of_node(vm)).await?).await?;
    let is_registered = |claim: &Object| claim.is("Registered") && claim.text("/status/nodeName") == vm;
    let view = cluster.until("the Node is registered", |view| view.claims.iter().any(is_registered)).await?;
    assert!(view.nodes.ever(|node| node.has_taint("karpenter.sh/unregistered")) > 0);

    refused.push(ask("too-late", BOOTSTRAP_USER, &[], of_node(vm)).await?);
    until_refused("too-late", "has a node already").await?;
    until_approved(&ask("renewal", &node_user, &["system:nodes"], of_node(vm)).await?).await?;
    for request in &refused {
        assert!(cluster.refresh(request).await?.items("/status/conditions").is_empty(), "{}", request.name());
    }

    // The documented permissions cover these. A watch that is still open is not yet in the record.
    let calls = cluster.plane.requests()?;
    let calls = calls.iter().filter(|call| call.resource.starts_with("certificate") && call.verb != "watch");
    let calls: BTreeSet<_> = calls.map(|call| format!("{} {}", call.verb, call.resource)).collect();
    let expected = ["list certificatesigningrequests", "update certificatesigningrequests/approval"];
    assert_eq!(Vec::from_iter(calls), expected);
    assert!(!fs::read_to_string(daemon.log())?.contains(SECRET));
    gce.finish()?;
    cluster.finish()
}
