//! Reservations as finite stock.

use tenon_model::labels::{CAPACITY_TYPE, INSTANCE_TYPE, RESERVED};
use tenon_model::*;
use tenon_planner::{check, check_moves, plan};

use crate::build::*;
use crate::random::{Dice, for_each_seed};
use crate::running::*;
use crate::simulation::Simulation;

/// Each reservation is an id, a type in zone `a`, and a stock.
fn reserving(name: &str, reservations: &[(&str, &str, u32)]) -> Pool {
    let mut pool = pool(name);
    allow_reserved(&mut pool);
    reservations.iter().for_each(|&(id, machine, stock)| reserve(&mut pool, id, machine, "a", stock));
    pool
}

fn loners(app: &str, count: usize, wanted: &str) -> Vec<Pod> {
    replicas(app, count, PodSpec { host_ports: vec![port(80)], node_selector: selector(wanted), ..spec("cpu=1") })
}

#[test]
fn stock_is_used_first_and_hides_no_cheaper_machine_once_it_is_gone() {
    let pool = reserving("p", &[("r", "m32", 1)]);
    let plan = placed(&cluster([pool.clone()], [loners("web", 3, "")]));
    assert_eq!(types(&plan), ["c2", "c2", "m32"]);
    for launch in &plan.launches {
        let allowed =
            choices(&pool).filter(|own| pool.allows(&launch.requirements, &own.instance_type, own.offering()));
        let (reserved, others): (Vec<_>, Vec<_>) = allowed.partition(|own| own.stock_id().is_some());
        assert!(reserved.is_empty() != others.is_empty(), "{}", launch.requirements);
    }
}

#[test]
fn pools_share_a_reservation_and_each_of_a_type_and_zone_is_counted() {
    let pools = ["p", "q"].map(|name| reserving(name, &[("one", "m4", 1), ("two", "m4", 2)]));
    let pods = ["p", "q"].map(|name| loners(name, 2, &format!("{}={name}", labels::NODE_POOL)));
    assert_eq!(values(&placed(&cluster(pools, pods)), RESERVATION_ID), ["-", "one", "two", "two"]);
}

#[test]
fn a_pod_or_a_pool_selects_a_reservation_by_id() {
    let (mut pool, two) = (reserving("p", &[("one", "m4", 5), ("two", "m4", 1)]), format!("{RESERVATION_ID}=two"));
    let by_pod = cluster([pool.clone()], [loners("web", 2, &two)]);
    pool.requirements = selector(&two);
    for snapshot in [by_pod, cluster([pool], [loners("web", 2, "")])] {
        let plan = planned(&snapshot);
        assert_eq!(values(&plan, RESERVATION_ID), ["two"]);
        assert!(!plan.launches[0].requirements.admits(RESERVATION_ID, Some("one")));
        assert!(plan.unplaced[0].why.to_string().contains("sold out"), "{}", plan.unplaced[0].why);
    }
}

#[test]
fn leaving_nodes_and_the_fallbacks_of_claims_hold_stock() {
    let pool = reserving("p", &[("r", "m4", 3)]);
    let mut snapshot = fleet(pool.clone(), [("m4 a reserved", vec![]), ("c2", loners("old", 1, ""))]);
    edit(&mut snapshot, 0).state = NodeState::Leaving;
    edit(&mut snapshot, 1).may_draw_on.extend(choice(&pool, "m4 a reserved").stock_id());
    snapshot.pending = loners("web", 3, "");
    assert_eq!(values(&placed(&snapshot), RESERVATION_ID), ["-", "-", "r"]);
}

#[test]
fn a_reservation_needs_no_substitutes_and_its_gpus_are_not_for_plain_pods() {
    let mut pool = reserving("p", &[("r", "m4", 1)]);
    pool.min_values.push(MinValues { key: INSTANCE_TYPE.into(), count: 3 });
    assert_eq!(values(&placed(&cluster([pool], [loners("web", 2, "")])), RESERVATION_ID), ["-", "r"]);

    let gpu = InstanceType { specialty: Specialty::Accelerated, ..machine("g4", 4, 16, 1.0) };
    let mut pool = Pool { catalog: catalog([machines(), vec![gpu]].concat()), ..reserving("p", &[]) };
    reserve(&mut pool, "r", "g4", "a", 2);
    let pods = [loners("web", 1, ""), loners("train", 1, "family=g")];
    assert_eq!(values(&placed(&cluster([pool], pods)), RESERVATION_ID), ["-", "r"]);
}

#[test]
fn the_checker_refuses_a_fallback_or_a_move_beyond_the_stock() {
    let pool = reserving("p", &[("r", "m4", 1)]);
    let snapshot = cluster([pool.clone()], [loners("web", 2, "")]);
    let mut plan = placed(&snapshot);
    plan.launches[0].alternatives.push(choice(&pool, "m4 a reserved"));
    assert!(check(&snapshot, &plan)[0].problem.contains("could oversubscribe the reservation r of m4 in a"));

    let mut snapshot = fleet(pool, [("c2", loners("web", 1, ""))]);
    let outlook = checked_outlook(&snapshot, &survey(&snapshot)).unwrap();
    edit(&mut snapshot, 0).may_draw_on.extend(outlook.moves[0].launches[0].choice.stock_id());
    assert!(check_moves(&snapshot, &survey(&snapshot), &outlook)[0].1.problem.contains("oversubscribe"));
}

#[test]
fn consolidation_fills_a_reservation_and_no_more() {
    let full = |app| ("c4", replicas(app, 4, spec("cpu=1,memory=2Gi")));
    let snapshot = fleet(reserving("p", &[("r", "m4", 2)]), ["ant", "bee", "cat"].map(full));
    let outlook = checked_outlook(&snapshot, &survey(&snapshot)).unwrap();
    let launches = outlook.moves.iter().flat_map(|each| &each.launches);
    assert_eq!(launches.map(|launch| &*launch.labels[CAPACITY_TYPE]).collect::<Vec<_>>(), [RESERVED; 2]);
}

#[test]
fn no_pod_is_evicted_to_save_a_token_price() {
    for wanted in [String::new(), format!("{CAPACITY_TYPE}={RESERVED}")] {
        let pods = |app| replicas(app, 1, PodSpec { node_selector: selector(&wanted), ..spec("cpu=1") });
        let nodes = ["ant", "bee"].map(|app| ("m4 a reserved", pods(app)));
        let snapshot = fleet(reserving("p", &[("r", "m4", 2)]), nodes);
        assert_eq!(checked_outlook(&snapshot, &survey(&snapshot)).unwrap().moves, []);
    }
}

#[test]
fn no_plan_or_move_oversubscribes_and_the_fleet_goes_still() {
    let (mut planned, mut moved) = (0, 0);
    let is_reserved = |launch: &&Launch| launch.choice.stock_id().is_some();
    for_each_seed(300, |seed| {
        let mut dice = Dice::seeded(seed);
        let snapshot = dice.reserving_cluster();
        let plan = plan(&snapshot);
        check(&snapshot, &plan).first().map_or(Ok(()), |violation| Err(violation.to_string()))?;
        planned += plan.launches.iter().filter(is_reserved).count();
        if seed % 3 != 0 {
            return Ok(());
        }
        let mut snapshot = dice.grown(snapshot);
        let name = snapshot.pools[0].catalog.types()[0].name.clone();
        snapshot.pools.iter_mut().for_each(|pool| reserve(pool, "late", &name, "a", 2));
        let outlook = checked_outlook(&snapshot, &dice.survey(&snapshot))?;
        moved += outlook.moves.iter().flat_map(|each| &each.launches).filter(is_reserved).count();
        Simulation::of(dice, snapshot).run().map(drop)
    });
    assert!(planned > 100 && moved > 5, "{planned} reserved launches in plans, {moved} in moves");
}
