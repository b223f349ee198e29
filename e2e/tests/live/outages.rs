//! The control plane fails in the middle of a burst, and nothing is lost or bought twice.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tenon_e2e::aws::Aws;
use tenon_e2e::manifests::{Ec2Class, Pool, Workload};
use tenon_e2e::{Cluster, DEADLINE, Object, Proxy, View, eventually};

const BURST: usize = 8;
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const PUBLISHED: &str = "tenon.sh/published";

/// A cluster on the fake AWS, with one workload that needs a machine for each pod.
struct Shop {
    cluster: Cluster,
    aws: Aws,
    proxy: Proxy,
    web: Object,
    pods: usize,
    /// What a run with no fault would have launched.
    needed: usize,
}

impl Shop {
    async fn open() -> Result<Self> {
        let mut cluster = Cluster::start().await?;
        let (proxy, aws) = (cluster.plane.start_proxy().await?, Aws::behind(&cluster).await?);
        cluster.apply(Ec2Class::new("default")).await?;
        cluster.apply(Pool::new("default").ec2_class("default")).await?;
        // No type has room for two.
        let web = cluster.apply(Workload::deployment("web", 0).cpu("5")).await?;
        Ok(Self { cluster, aws, proxy, web, pods: 0, needed: 0 })
    }

    async fn grow(&mut self) -> Result<()> {
        (self.pods, self.needed) = (self.pods + BURST, self.needed + BURST);
        self.cluster.scale(&self.web, self.pods).await.map(drop)
    }

    /// Returns as the first instance starts, with the other launches under way.
    async fn begin_burst(&mut self) -> Result<()> {
        let before = self.aws.account().instances.len();
        self.grow().await?;
        let has_begun = async {
            while self.aws.account().instances.len() == before {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        tokio::time::timeout(DEADLINE, has_begun).await.context("the burst launched nothing")
    }

    async fn recovers(&self) -> Result<View> {
        let is_whole = |view: &View| {
            view.running("web").len() == self.pods
                && view.is_settled()
                && view.nodes.created() >= self.needed
                && view.nodes.iter().all(|node| node.taints().is_empty() && !node.is_cordoned())
        };
        let view = self.cluster.until("every pod runs, and no node is held or tainted", is_whole).await?;
        let machines: BTreeSet<_> = self.aws.account().running().iter().map(|each| each.provider_id()).collect();
        assert_eq!(machines, view.claims.iter().map(|claim| claim.text("/status/providerID").to_owned()).collect());
        assert_eq!((machines.len(), self.aws.account().instances.len()), (self.pods, self.needed));
        Ok(view)
    }

    async fn until_published(&self) -> Result<()> {
        eventually("the daemon's state is published, as a head and a part", async || {
            let list = self.cluster.get(&format!("{CONFIG_MAPS}?labelSelector={PUBLISHED}")).await?;
            Ok((Object::from(serde_json::from_str::<Value>(&list)?).items("/items").len() == 2).then_some(()))
        })
        .await
    }

    fn finish(self) -> Result<()> {
        self.aws.finish()?;
        self.cluster.finish()
    }
}

#[tokio::test]
async fn one_process_rides_out_a_restart_of_the_api_server_and_a_compaction() -> Result<()> {
    let mut shop = Shop::open().await?;
    // With no Lease to lose, however slow the restart.
    let daemon = shop.aws.tenon().flag("--disable-leader-election").start(&shop.cluster).await?;
    shop.begin_burst().await?;
    // The watch cache would hide the compaction from its clients.
    shop.cluster.plane.restart_apiserver(&["--watch-cache=false"]).await?;
    shop.recovers().await?;

    let lists_of_pods = |cluster: &Cluster| -> Result<usize> {
        Ok(cluster.plane.requests()?.iter().filter(|it| it.verb == "list" && it.resource == "pods").count())
    };
    shop.begin_burst().await?;
    shop.proxy.cut();
    shop.grow().await?;
    shop.cluster.until("there are pods that the daemon has not seen", |view| view.pods.count() == shop.pods).await?;
    shop.cluster.plane.compact_etcd().await?;
    let before = lists_of_pods(&shop.cluster)?;
    shop.proxy.mend();
    shop.recovers().await?;
    assert!(lists_of_pods(&shop.cluster)? > before, "the compaction did not expire the watch");
    daemon.kill()?;
    shop.finish()
}

#[tokio::test]
async fn what_is_deleted_by_hand_returns_and_a_leader_that_is_cut_off_ends_and_resumes() -> Result<()> {
    let mut shop = Shop::open().await?;
    let daemon = shop.aws.tenon().start(&shop.cluster).await?;
    shop.grow().await?;
    let view = shop.recovers().await?;
    shop.until_published().await?;

    let metadata = json!({"name": "karpenter-leader-election", "namespace": "default"});
    let lease = Object::from(json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata}));
    let nodes: Vec<_> = view.nodes.iter().collect();
    let (both, claim_alone, node_alone) = (nodes[0], nodes[1], nodes[2]);
    shop.cluster.delete_all(CONFIG_MAPS, PUBLISHED).await?;
    for object in [&lease, view.claim_of(both)?, both, view.claim_of(claim_alone)?, node_alone] {
        shop.cluster.delete(object).await?;
    }
    shop.needed += 3;
    shop.recovers().await?;
    eventually("the Lease is back", async || Ok(shop.cluster.refresh(&lease).await.ok())).await?;

    shop.begin_burst().await?;
    shop.proxy.cut();
    assert_eq!(daemon.until_its_end().await?.code(), Some(1));
    shop.proxy.mend();
    let daemon = shop.aws.tenon().start(&shop.cluster).await?;
    shop.recovers().await?;
    shop.until_published().await?;
    daemon.kill()?;
    shop.finish()
}
