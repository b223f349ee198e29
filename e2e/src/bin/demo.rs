//! A small shop opens and closes on a real control plane, and Tenon buys and retires its nodes.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Parser;
use tenon_e2e::{Cluster, Object, Tenon, View, programs};
use tokio::signal::unix::{SignalKind, signal};

const POOLS: &str = include_str!("../../demo/pools.yaml");
const SHOP: &str = include_str!("../../demo/shop.yaml");
const OPEN_ALL_NIGHT: &str = "checkout";

#[derive(Parser)]
struct Options {
    /// Leave the cluster up for kubectl until Ctrl-C
    #[arg(long)]
    keep: bool,
}

#[tokio::main]
async fn main() -> Result<()> {
    let options = Options::parse();
    let mut interrupt = signal(SignalKind::interrupt())?;
    println!("Starting etcd, kube-apiserver, kube-scheduler, kube-controller-manager and Tenon on loopback.");
    println!("The nodes are only API objects, and the prices are from the built-in EC2 sample.");
    let cluster = tokio::select! {
        cluster = Cluster::start() => cluster?,
        _ = interrupt.recv() => return Ok(()),
    };
    tokio::select! {
        outcome = show(&cluster, &options) => outcome?,
        _ = interrupt.recv() => println!(),
    }
    cluster.finish()
}

async fn show(cluster: &Cluster, options: &Options) -> Result<()> {
    cluster.kubelet.set_boot_delay(Duration::from_secs(2));
    cluster.apply_yaml(POOLS).await?;
    let daemon = Tenon::kwok().start(cluster).await?;

    let mut deployments = cluster.apply_yaml(SHOP).await?;
    deployments.retain(|workload| workload["kind"] == "Deployment");
    let mut ledger = Ledger::default();
    ledger.follow(cluster, "The shop opens", &deployments).await?;

    for deployment in deployments.iter_mut().filter(|deployment| deployment.name() != OPEN_ALL_NIGHT) {
        *deployment = cluster.scale(deployment, replicas(deployment) / 4).await?;
    }
    ledger.follow(cluster, "Night falls", &deployments).await?;

    if options.keep {
        println!("\nThe cluster stays up until Ctrl-C. In another terminal:\n");
        println!("  export KUBECONFIG='{}'", cluster.plane.kubeconfig().display());
        if programs::on_path("kubectl").is_none()
            && let Ok(kubectl) = programs::find("kubectl")
        {
            println!("  alias kubectl='{}'", kubectl.display());
        }
        println!("  kubectl scale deployment storefront --replicas 60");
        println!("  kubectl get nodeclaims");
        println!("  tail -f '{}'", daemon.log().display());
        std::future::pending::<()>().await;
    }
    Ok(())
}

/// Long enough for a move to begin, if one is worth making.
const AT_REST: Duration = Duration::from_secs(4);

/// Prints each machine once as it is bought and once as it goes.
#[derive(Default)]
struct Ledger {
    changes_read: usize,
    bought: BTreeSet<String>,
}

impl Ledger {
    /// Follows the fleet until it fits the Deployments.
    async fn follow(&mut self, cluster: &Cluster, title: &str, deployments: &[Object]) -> Result<()> {
        let sizes: Vec<_> = deployments.iter().map(|each| format!("{} {}", replicas(each), each.name())).collect();
        println!("\n{title}: {} pods.\n", sizes.join(", "));
        let began = Instant::now();
        let (view, seconds) = loop {
            let done = cluster.until("the fleet fits the shop", |view| {
                self.print_news(view, began.elapsed());
                fits(view, deployments)
            });
            done.await?;
            let seconds = began.elapsed().as_secs_f64();
            if let Ok(view) = cluster.throughout(AT_REST, "no move begins", |view| fits(view, deployments)).await {
                break (view, seconds);
            }
        };
        let pods: usize = deployments.iter().map(replicas).sum();
        let cost: f64 = view.claims.iter().filter_map(Object::price).sum();
        let nodes = view.nodes.count();
        println!("\nAfter {seconds:.1} s, {pods} pods run on {nodes} nodes for ${cost:.4} an hour.");
        Ok(())
    }

    fn print_news(&mut self, view: &View, elapsed: Duration) {
        for change in &view.claims.changes()[self.changes_read..] {
            let claim = &change.object;
            let sign = match change.gone {
                true => '-',
                false if claim.is("Launched") && self.bought.insert(claim.uid().into()) => '+',
                false => continue,
            };
            let line = format!(
                "{:>6.1} s  {sign} {:<16} {:<13} {:<11} {:<10} ${:.4}/h  {}",
                elapsed.as_secs_f64(),
                claim.name(),
                claim.instance_type(),
                claim.label("topology.kubernetes.io/zone").unwrap_or_default(),
                claim.capacity_type(),
                claim.price().unwrap_or(f64::NAN),
                claim.taints().join(" "),
            );
            println!("{}", line.trim_end());
        }
        self.changes_read = view.claims.changes().len();
    }
}

/// Every pod runs, and no node is idle or about to go.
fn fits(view: &View, deployments: &[Object]) -> bool {
    let working = view.pods.filter(|pod| pod.is_running() && !pod.is_daemon());
    let is_used = |node: &Object| working.iter().any(|pod| pod.node_name() == node.name());
    deployments.iter().all(|deployment| view.running(deployment.name()).len() == replicas(deployment))
        && view.is_settled()
        && view.nodes.iter().all(|node| is_used(node) && !node.is_leaving())
}

fn replicas(deployment: &Object) -> usize {
    deployment["spec"]["replicas"].as_u64().unwrap_or_default() as usize
}
