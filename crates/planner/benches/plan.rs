//! How long planning, the search for moves and checking take: `cargo bench -p tenon-planner`.
#![allow(clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/planner/build.rs"]
mod build;
#[allow(dead_code)]
#[path = "../tests/planner/running.rs"]
mod running;

use std::sync::Arc;

use build::*;
use divan::Bencher;
use fastrand::Rng;
use tenon_model::labels::{HOSTNAME, ZONE};
use tenon_model::*;

const SIZES: [usize; 4] = [1, 2_000, 20_000, 150_000];
const FLEETS: [usize; 3] = [50, 500, 5_000];

fn main() {
    divan::main();
}

/// Six hundred types, about as many as a general-purpose pool allows on EC2.
fn wide_catalog(rng: &mut Rng) -> Arc<Catalog> {
    let mut types = Vec::new();
    for generation in 0..20 {
        for (family, gib, price) in [("c", 2, 0.04), ("m", 4, 0.045), ("r", 8, 0.06)] {
            let price = price * (1.0 + rng.f64() / 2.0);
            for cpu in [2, 4, 8, 16, 32, 48, 64, 96, 128, 192] {
                let mut each = machine(&format!("{family}{generation}-{cpu}"), cpu, cpu * gib, price * f64::from(cpu));
                each.allocatable.deduct(&resources(&format!(
                    "cpu={}m,memory={}Mi",
                    60 + 3 * cpu,
                    500 + 80 * cpu * gib
                )));
                types.push(each);
            }
        }
    }
    catalog(types)
}

/// `workload` gives the replicas and spec of an app.
fn backlog(pods: usize, workload: impl Fn(&mut Rng, &str) -> (usize, PodSpec)) -> Snapshot {
    let mut rng = Rng::with_seed(1);
    let mut snapshot = cluster([Pool { catalog: wide_catalog(&mut rng), ..pool("default") }], []);
    snapshot.daemons = ["network", "logs"].map(|name| daemon(name, spec("cpu=100m,memory=200Mi"))).into();
    while snapshot.pending.len() < pods {
        let app = format!("app{}", snapshot.pending.len());
        let (count, spec) = workload(&mut rng, &app);
        snapshot.pending.extend(replicas(&app, count.min(pods - snapshot.pending.len()), spec));
    }
    snapshot
}

fn all_different(rng: &mut Rng, _: &str) -> (usize, PodSpec) {
    (1, spec(&format!("cpu={}m,memory={}Mi", rng.u32(50..2000), rng.u32(100..6000))))
}

fn constrained(rng: &mut Rng, app: &str) -> (usize, PodSpec) {
    let mut spec = spec(&format!("cpu={}m,memory={}Mi", 125 << rng.u32(..5), 256 << rng.u32(..6)));
    spec.spreads.extend(rng.bool().then(|| spread(ZONE, app)));
    spec.anti_affinity.extend((rng.u8(..4) == 0).then(|| term(HOSTNAME, app)));
    (rng.usize(1..24), spec)
}

fn time_plan(bencher: Bencher, snapshot: &Snapshot) {
    bencher.bench_local(|| tenon_planner::plan(snapshot));
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn one_deployment(bencher: Bencher, pods: usize) {
    time_plan(bencher, &backlog(pods, |_, _| (pods, spec("cpu=750m,memory=2Gi"))));
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn no_two_alike(bencher: Bencher, pods: usize) {
    time_plan(bencher, &backlog(pods, all_different));
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn spread_and_apart(bencher: Bencher, pods: usize) {
    time_plan(bencher, &backlog(pods, constrained));
}

/// Half of the pods find no node, and each of those needs a reason.
#[divan::bench(args = SIZES, sample_count = 5)]
fn at_a_limit(bencher: Bencher, pods: usize) {
    let mut snapshot = backlog(pods, constrained);
    snapshot.pools[0].limits.capacity = resources(&format!("cpu={}", pods * 2 / 5));
    time_plan(bencher, &snapshot);
}

/// Sixty pools with one catalog.
#[divan::bench(args = SIZES, sample_count = 5)]
fn many_pools(bencher: Bencher, pods: usize) {
    let mut snapshot = backlog(pods, constrained);
    let catalog = &snapshot.pools[0].catalog;
    snapshot.pools = (0..60).map(|index| Pool { catalog: catalog.clone(), ..pool(&format!("pool{index}")) }).collect();
    time_plan(bencher, &snapshot);
}

/// Pods that follow others into their zone, prefer to be apart, and need a node of their own partner.
#[divan::bench(args = [2_000, 20_000], sample_count = 5)]
fn affinities(bencher: Bencher, pods: usize) {
    let mut snapshot = backlog(pods * 9 / 10, |rng, app| {
        let (count, mut spec) = constrained(rng, app);
        spec.affinity.extend((spec.spreads.is_empty() && rng.bool()).then(|| term(ZONE, app)));
        spec.preferences.anti_affinity.extend(rng.bool().then(|| Weighted { weight: 1, term: term(HOSTNAME, app) }));
        (count, spec)
    });
    for pair in 0..pods / 100 {
        let cache = format!("cache{pair}");
        let web = PodSpec { affinity: vec![term(HOSTNAME, &cache)], ..spec("cpu=500m") };
        snapshot.pending.extend(replicas(&format!("web{pair}"), 5, web));
        snapshot.pending.extend(replicas(
            &cache,
            5,
            PodSpec { anti_affinity: vec![term(HOSTNAME, &cache)], ..spec("cpu=1") },
        ));
    }
    time_plan(bencher, &snapshot);
}

/// A hundred more pods for a cluster that runs this many.
#[divan::bench(args = [2_000, 150_000], sample_count = 5)]
fn on_a_running_cluster(bencher: Bencher, pods: usize) {
    let mut snapshot = backlog(pods + 100, constrained);
    let running = snapshot.pending.split_off(100);
    let full = |(index, pods): (usize, &[Pod])| {
        node(&format!("node{index}"), ZONES[index % 3], "cpu=16,memory=64Gi", pods.to_vec())
    };
    snapshot.nodes = running.chunks(30).enumerate().map(full).map(Arc::new).collect();
    bencher.bench_local(|| tenon_planner::check(&snapshot, &tenon_planner::plan(&snapshot)));
}

#[divan::bench(args = SIZES, sample_count = 5)]
fn checking(bencher: Bencher, pods: usize) {
    let snapshot = backlog(pods, constrained);
    let plan = tenon_planner::plan(&snapshot);
    bencher.bench_local(|| tenon_planner::check(&snapshot, &plan));
}

/// Thirty pods a node, dealt out in turn. Each node was bought for up to three times as much as it holds now.
fn wasteful(nodes: usize) -> Snapshot {
    let (mut snapshot, mut rng) = (backlog(30 * nodes, constrained), Rng::with_seed(2));
    let (pool, pods) = (&snapshot.pools[0], std::mem::take(&mut snapshot.pending));
    let mut on_sale: Vec<_> =
        choices(pool).filter(|each| pool.allows(&pool.requirements, &each.instance_type, each.offering())).collect();
    on_sale.sort_by(|a, b| a.offering().price.total_cmp(&b.offering().price));
    for index in 0..nodes {
        let pods: Vec<Pod> = pods.iter().skip(index).step_by(nodes).cloned().collect();
        let departed = pods.iter().cycle().take(rng.usize(..60));
        let mut need = Resources::default();
        pods.iter().chain(&snapshot.daemons).chain(departed).for_each(|pod| need.add(&pod.spec.requests));
        let holds = |each: &&Choice| {
            *each.offering().zone == *ZONES[index % 3] && need.fits_in(&each.instance_type.allocatable)
        };
        let node = running::bought(&format!("node{index}"), pool, on_sale.iter().find(holds).unwrap(), &Labels::new());
        snapshot.nodes.push(Arc::new(Node { pods, ..node }));
    }
    snapshot
}

/// With the default budget, a tenth of the nodes.
fn default_survey(snapshot: &Snapshot) -> disruption::Survey {
    let mut survey = running::survey(snapshot);
    running::terms(&mut survey).underutilized = snapshot.nodes.len() / 10;
    survey
}

#[divan::bench(args = FLEETS, sample_count = 3)]
fn outlook(bencher: Bencher, nodes: usize) {
    let snapshot = wasteful(nodes);
    let survey = default_survey(&snapshot);
    bencher.bench_local(|| tenon_planner::outlook(&snapshot, &survey));
}

#[divan::bench(args = FLEETS, sample_count = 3)]
fn checking_moves(bencher: Bencher, nodes: usize) {
    let snapshot = wasteful(nodes);
    let survey = default_survey(&snapshot);
    let outlook = running::checked_outlook(&snapshot, &survey).unwrap();
    assert!(outlook.moves.iter().any(|each| each.due));
    bencher.bench_local(|| tenon_planner::check_moves(&snapshot, &survey, &outlook));
}
