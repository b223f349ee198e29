//! Small random clusters in which every rule turns up, and rules often collide.

use std::sync::Arc;

use fastrand::Rng;
use tenon_model::disruption::{Motive, Survey};
use tenon_model::labels::{ARCH, CAPACITY_TYPE, HOSTNAME, ON_DEMAND, SPOT, ZONE};
use tenon_model::*;

use crate::build::*;
use crate::running::*;

const APPS: [&str; 6] = ["ant", "bee", "cat", "dog", "eel", "fox"];
pub const RACK: &str = "example.com/rack";
pub const RACKS: [&str; 2] = ["r1", "r2"];
const TAINT: &str = "team=x:NoSchedule";
const DRIVER: &str = "disk.example.com";

/// `TENON_SEEDS` asks for a longer run.
pub fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("TENON_SEEDS").map_or(usual, |seeds| seeds.parse().unwrap())
}

pub fn for_each_seed(usual: u64, mut test: impl FnMut(u64) -> Result<(), String>) {
    let failures: Vec<String> =
        seeds(usual).filter_map(|seed| test(seed).err().map(|failure| format!("seed {seed}: {failure}"))).collect();
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), failures[..failures.len().min(40)].join("\n"));
}

pub struct Dice(pub Rng);

impl Dice {
    pub fn seeded(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.0.u32(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())]
    }

    fn maybe<T>(&mut self, percent: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.chance(percent).then(|| make(self))
    }

    pub fn cluster(&mut self) -> Snapshot {
        let types = self.machines();
        let mut snapshot = Snapshot::default();
        for name in &["one", "two", "three"][..self.0.usize(1..=3)] {
            snapshot.pools.push(self.pool(name, types.clone()));
        }
        for name in &["agent", "logs"][..self.0.usize(..=2)] {
            let mut spec = spec("cpu=100m,memory=200Mi");
            spec.tolerations.extend(self.maybe(70, |_| Toleration::default()));
            spec.node_selector.0.extend(self.maybe(30, Self::requirement));
            spec.host_ports.extend(self.maybe(15, |_| port(81)));
            snapshot.daemons.push(daemon(name, spec));
        }
        snapshot.nodes = (0..self.0.usize(..=4)).map(|index| Arc::new(self.node(index))).collect();
        for app in &APPS[..self.0.usize(1..=APPS.len())] {
            let count = self.pick(&[1, 1, 2, 3, 5, 8, 14]);
            snapshot.pending.extend(replicas(app, count, self.spec(app)));
        }
        snapshot.limits = self.maybe(10, Self::limits).unwrap_or_default();
        snapshot
    }

    /// Its pods came in several batches, and some have gone since. A few may still be pending.
    pub fn wasteful_cluster(&mut self) -> Snapshot {
        let snapshot = self.cluster();
        self.grown(snapshot)
    }

    /// A cluster whose pools share a few reservations.
    pub fn reserving_cluster(&mut self) -> Snapshot {
        let mut snapshot = self.cluster();
        for id in &["r1", "r2", "r3", "r4"][..self.0.usize(1..=4)] {
            let types = snapshot.pools[0].catalog.types();
            let name = types[self.0.usize(..types.len().min(6))].name.clone();
            let (zone, stock) = (self.pick(&ZONES), self.0.u32(..4));
            snapshot.pools.iter_mut().for_each(|pool| reserve(pool, id, &name, zone, stock));
        }
        snapshot.pools.iter_mut().filter(|_| self.chance(80)).for_each(allow_reserved);
        snapshot
    }

    pub fn grown(&mut self, mut snapshot: Snapshot) -> Snapshot {
        let mut queue = std::mem::take(&mut snapshot.pending);
        // Pods that any node suits compete for the same room, which is what makes a wave risky.
        for app in &["gnu", "hen", "ibis", "jay"][..self.pick(&[0, 0, 4])] {
            queue.extend(replicas(app, self.0.usize(2..16), self.size()));
        }
        self.0.shuffle(&mut queue);
        while !queue.is_empty() {
            snapshot.pending = queue.split_off(queue.len().saturating_sub(self.0.usize(1..16)));
            provision(&mut snapshot);
        }
        let kept = self.pick(&[30, 60, 100]);
        for index in 0..snapshot.nodes.len() {
            let gone = edit(&mut snapshot, index).pods.extract_if(.., |_| !self.chance(kept));
            queue.extend(gone.filter(|pod| !pod.terminating));
        }
        snapshot.pending.extend(queue.into_iter().take(self.pick(&[0, 0, 1, 4])));
        snapshot
    }

    pub fn survey(&mut self, snapshot: &Snapshot) -> Survey {
        let mut survey = Survey { spot_to_spot: self.chance(50), ..survey(snapshot) };
        let drifted = self.pick(&[0, 0, 30, 100]);
        for candidate in &mut survey.candidates {
            let rotation = self.maybe(drifted, |dice| dice.pick(&[Motive::Drifted, Motive::Drifted, Motive::Crowded]));
            candidate.motive = rotation.unwrap_or(candidate.motive);
            candidate.movers.iter_mut().for_each(|mover| mover.cost = self.pick(&[1.0, 1.0, 1.0, 0.0, 4.0]));
        }
        survey.unsettled = (0..snapshot.nodes.len()).filter(|_| self.chance(10)).collect();
        survey.shunned = (0..snapshot.nodes.len()).filter(|_| self.chance(10)).collect();
        survey.candidates.retain(|each| each.motive.is_rotation() || !survey.unsettled.contains(&each.node));
        for terms in survey.terms.values_mut() {
            [terms.empty, terms.drifted, terms.underutilized] =
                [(); 3].map(|()| self.pick(&[0, 1, 2, 3, 3, 50, 50, 50]));
            terms.unavailable = self.pick(&[0, 0, 0, 1]);
            [terms.balanced, terms.observe, terms.busy] = [15, 5, 20].map(|percent| self.chance(percent));
        }
        survey
    }

    fn machines(&mut self) -> Arc<Catalog> {
        let mut types = machines();
        types.retain(|_| self.chance(60));
        for each in &mut types {
            each.allocatable.deduct(&resources("cpu=100m,memory=500Mi"));
            each.labels.insert(ARCH.into(), self.pick(&["amd64", "amd64", "arm64"]).into());
            each.attach_limits.extend(self.maybe(50, |dice| (DRIVER.into(), dice.0.u32(1..6))));
            each.specialty =
                self.maybe(15, |dice| dice.pick(&[Specialty::Metal, Specialty::Burstable])).unwrap_or_default();
            if self.chance(15) {
                each.specialty = Specialty::Accelerated;
                [&mut each.capacity, &mut each.allocatable]
                    .into_iter()
                    .for_each(|list| list.set(GPU, Quantity::from_units(2)));
            }
            each.offerings.retain(|_| self.chance(90));
            for offering in &mut each.offerings {
                offering.price *= 1.0 + self.0.f64() / 4.0;
                offering.available = self.chance(95);
            }
        }
        catalog(types)
    }

    fn pool(&mut self, name: &str, catalog: Arc<Catalog>) -> Pool {
        let mut pool = Pool { catalog, weight: self.pick(&[0, 0, 10]), ..pool(name) };
        pool.requirements.0 =
            self.maybe(60, |dice| one_of(CAPACITY_TYPE, &[dice.pick(&[ON_DEMAND, SPOT])])).into_iter().collect();
        pool.requirements.0.extend(self.maybe(25, |dice| one_of(ZONE, &ZONES[dice.0.usize(..2)..2])));
        pool.requirements.0.extend(self.maybe(30, |_| one_of(RACK, &RACKS)));
        pool.taints.extend(self.maybe(20, |_| TAINT.parse().unwrap()));
        pool.taints.extend(self.maybe(10, |_| "shy:PreferNoSchedule".parse().unwrap()));
        pool.spot_taints.extend(self.maybe(15, |_| "spot:NoSchedule".parse().unwrap()));
        pool.min_values.extend(
            self.maybe(10, |dice| MinValues {
                key: dice.pick(&["family", ARCH, labels::INSTANCE_TYPE]).into(),
                count: 2,
            }),
        );
        pool.limits = self.maybe(20, Self::limits).unwrap_or_default();
        pool
    }

    fn limits(&mut self) -> Limits {
        match self.0.u8(..3) {
            0 => Limits { nodes: Some(self.0.u64(..5)), ..Limits::default() },
            1 => Limits { hourly_cost: Some(self.0.f64() * 2.0), ..Limits::default() },
            _ => Limits { capacity: resources(&format!("cpu={}", self.0.u32(..40))), ..Limits::default() },
        }
    }

    fn node(&mut self, index: usize) -> Node {
        let residents = (0..self.0.usize(..4)).map(|resident| {
            let app = self.pick(&APPS);
            let pod = replicas(app, 1, self.spec(app)).remove(0);
            Pod { id: PodId::new("default", format!("old-{index}-{resident}")), terminating: self.chance(10), ..pod }
        });
        let residents = residents.collect();
        let mut node = node(&format!("node-{index}"), self.pick(&["a", "b", "c", "d"]), "cpu=6,memory=16Gi", residents);
        Arc::make_mut(&mut node.labels).extend(labelled(&format!("{CAPACITY_TYPE}={ON_DEMAND},{ARCH}=amd64")));
        Arc::make_mut(&mut node.labels).extend(self.maybe(40, |dice| (RACK.into(), dice.pick(&RACKS).into())));
        node.taints.extend(self.maybe(20, |_| TAINT.parse().unwrap()));
        node.state =
            self.pick(&[NodeState::Open, NodeState::Open, NodeState::Arriving, NodeState::Closed, NodeState::Leaving]);
        node.pool = self.maybe(50, |_| "one".into());
        node.usage = Usage { capacity: node.allocatable.clone(), nodes: 1, hourly_cost: 0.3 };
        node
    }

    fn requirement(&mut self) -> Requirement {
        match self.0.u8(..7) {
            0 => one_of(ZONE, &ZONES[self.0.usize(..3)..]),
            1 => Requirement::new("topology.ebs.csi.aws.com/zone", Operator::NotIn, [self.pick(&ZONES)]),
            2 => one_of(ARCH, &[self.pick(&["amd64", "arm64"])]),
            3 => one_of(CAPACITY_TYPE, &[self.pick(&[ON_DEMAND, SPOT])]),
            4 => Requirement::new("cores", self.pick(&[Operator::Gt, Operator::Lt]), ["8"]),
            5 => one_of(RACK, &[self.pick(&RACKS)]),
            _ => Requirement::new::<Text>(RACK, Operator::DoesNotExist, []),
        }
    }

    fn key(&mut self) -> &'static str {
        self.pick(&[ZONE, ZONE, ZONE, HOSTNAME, HOSTNAME, CAPACITY_TYPE, RACK])
    }

    fn own_or_other(&mut self, app: &'static str) -> &'static str {
        if self.chance(75) { app } else { self.pick(&APPS) }
    }

    fn spread(&mut self, app: &'static str) -> Spread {
        Spread {
            max_skew: self.pick(&[1, 1, 2]),
            min_domains: self.pick(&[1, 1, 1, 3]),
            honor_affinity: self.chance(80),
            honor_taints: self.chance(20),
            ..spread(self.key(), self.own_or_other(app))
        }
    }

    fn term(&mut self, app: &'static str) -> AffinityTerm {
        term(self.key(), self.own_or_other(app))
    }

    pub fn size(&mut self) -> PodSpec {
        let (cpu, memory) =
            (self.pick(&["100m", "500m", "1", "1500m", "3", "7"]), self.pick(&["256Mi", "1Gi", "3Gi", "10Gi"]));
        spec(&format!("cpu={cpu},memory={memory}"))
    }

    fn spec(&mut self, app: &'static str) -> PodSpec {
        let mut spec = PodSpec { priority: self.pick(&[0, 0, 0, 100]), ..self.size() };
        spec.requests.add(&self.maybe(8, |_| resources(&format!("{GPU}=1"))).unwrap_or_default());
        spec.node_selector.0.extend(self.maybe(20, Self::requirement));
        spec.node_affinity =
            self.maybe(15, |dice| AnyOf((0..2).map(|_| Requirements(vec![dice.requirement()])).collect()));
        spec.tolerations.extend(self.maybe(40, |dice| dice.pick(&["team", "spot", ":Exists"]).parse().unwrap()));
        spec.spreads.extend([40, 10].into_iter().filter_map(|percent| self.maybe(percent, |dice| dice.spread(app))));
        spec.spreads.dedup_by(|a, b| a.key == b.key);
        spec.anti_affinity.extend(self.maybe(20, |dice| dice.term(app)));
        spec.affinity.extend([12, 3].into_iter().filter_map(|percent| self.maybe(percent, |dice| dice.term(app))));
        spec.host_ports.extend(self.maybe(8, |dice| port(dice.pick(&[80, 81]))));
        spec.volume_reach
            .extend(self.maybe(8, |dice| AnyOf(vec![Requirements(vec![one_of(ZONE, &[dice.pick(&ZONES)])])])));
        spec.attachments.extend(self.maybe(10, |dice| (DRIVER.into(), dice.0.u32(1..3))));
        let wishes = &mut spec.preferences;
        wishes
            .node_affinity
            .extend(self.maybe(12, |dice| Weighted { weight: 1, term: Requirements(vec![dice.requirement()]) }));
        wishes.anti_affinity.extend(self.maybe(10, |dice| Weighted { weight: 1, term: dice.term(app) }));
        wishes.affinity.extend(self.maybe(6, |dice| Weighted { weight: 1, term: dice.term(app) }));
        wishes.spreads.extend(self.maybe(10, |dice| dice.spread(app)));
        spec
    }
}
