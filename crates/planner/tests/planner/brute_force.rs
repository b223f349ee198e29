//! On tiny inputs, every way of dividing the pods among nodes can be tried.

use tenon_model::labels::{HOSTNAME, ZONE};
use tenon_model::*;

use crate::build::*;
use crate::random::{Dice, seeds};

fn tiny(dice: &mut Dice) -> Snapshot {
    let mut types = machines();
    for each in &mut types {
        each.allocatable.deduct(&resources("cpu=100m,memory=500Mi"));
        let factor = 0.8 + dice.0.f64() / 2.0;
        each.offerings.iter_mut().for_each(|offering| offering.price *= factor);
    }
    let mut snapshot = cluster([Pool { catalog: catalog(types), ..pool("default") }], []);
    snapshot.daemons.push(daemon("agent", spec("cpu=200m,memory=300Mi")));
    for app in ["ant", "bee", "cat", "dog"] {
        let mut spec = dice.size();
        spec.anti_affinity.extend(dice.chance(25).then(|| term(HOSTNAME, app)));
        spec.node_selector.0.extend(dice.chance(25).then(|| one_of(ZONE, &[dice.pick(&ZONES)])));
        snapshot.pending.extend(replicas(app, dice.0.usize(1..=2), spec));
    }
    snapshot
}

/// The price of the cheapest single node for these pods, as the checker judges it.
fn one_node(snapshot: &Snapshot, by_price: &[Choice], pods: Vec<Pod>) -> f64 {
    let part = Snapshot { pending: pods, ..snapshot.clone() };
    let mut need = Resources::default();
    part.pending.iter().for_each(|pod| need.add(&pod.spec.requests));
    let holds = |choice: &&Choice| {
        let mut plan =
            Plan { launches: vec![launch(&part.pools[0], (*choice).clone(), Labels::new())], ..Plan::default() };
        part.pending.iter().for_each(|pod| put(&mut plan, &pod.id, Target::Launch(0)));
        tenon_planner::check(&part, &plan).is_empty()
    };
    let large_enough = by_price.iter().filter(|choice| need.fits_in(&choice.instance_type.allocatable));
    large_enough.take(9).find(holds).map_or(f64::INFINITY, |choice| choice.offering().price)
}

fn optimum(snapshot: &Snapshot) -> f64 {
    let mut by_price: Vec<Choice> =
        choices(&snapshot.pools[0]).filter(|choice| *choice.offering().capacity_type == *labels::ON_DEMAND).collect();
    by_price.sort_by(|a, b| a.offering().price.total_cmp(&b.offering().price));
    let members = |set: usize| {
        snapshot.pending.iter().enumerate().filter(move |(bit, _)| set >> bit & 1 == 1).map(|(_, pod)| pod.clone())
    };
    let mut best = vec![0.0];
    for set in 1..1usize << snapshot.pending.len() {
        let splits = (1..set).filter(|part| part & set == *part).map(|part| best[part] + best[set ^ part]);
        best.push(splits.fold(one_node(snapshot, &by_price, members(set).collect()), f64::min));
    }
    best[best.len() - 1]
}

#[test]
fn tiny_plans_are_nearly_always_the_cheapest_possible() {
    let ratios: Vec<f64> = seeds(60)
        .map(|seed| {
            let snapshot = tiny(&mut Dice::seeded(seed));
            placed(&snapshot).hourly_cost() / optimum(&snapshot)
        })
        .collect();
    let (mean, worst) = (ratios.iter().sum::<f64>() / ratios.len() as f64, ratios.iter().copied().fold(0.0, f64::max));
    println!("over the optimum: {mean} in the mean, {worst} at worst");
    assert!(ratios.iter().all(|ratio| *ratio > 1.0 - 1e-9), "a plan beats the optimum: {ratios:?}");
    assert!(mean < 1.01 && ratios.iter().filter(|ratio| **ratio > 1.03).count() * 10 < ratios.len());
}
