//! Static pools.

use std::assert_matches;
use std::sync::Arc;

use tenon_model::disruption::{Motive, Stay};
use tenon_model::labels::ZONE;
use tenon_model::{Node, Obstacle, Pod, Pool, Snapshot, Usage, WhyNot};

use crate::build::{cluster, daemon, node, placed, planned, pool, replicas, spec, types, values};
use crate::running::{survey, terms};

fn lacking(missing: u64, pods: Vec<Pod>) -> Snapshot {
    let team = Pool { replicas: Some(missing), ..pool("team") };
    let stand_ins = (0..missing).map(|number| team.replica(number)).collect();
    cluster([team], [stand_ins, pods])
}

#[test]
fn replicas_are_whole_nodes_over_all_zones_and_no_pod_changes_them() {
    let bare = placed(&lacking(6, Vec::new()));
    let zones = values(&bare, ZONE);
    assert_eq!(zones.len(), 6);
    assert!(zones.iter().all(|zone| zones.iter().filter(|other| *other == zone).count() == 2), "{zones:?}");

    let crowded = planned(&lacking(6, replicas("web", 200, spec("cpu=500m"))));
    assert_eq!(types(&crowded), types(&bare));
    assert!(crowded.launches.iter().all(|launch| launch.pods.len() > 1));
    let WhyNot::Pools(verdicts) = &*crowded.unplaced[0].why else { panic!() };
    assert_eq!(verdicts[0].obstacle, Obstacle::Static { replicas: 6 });

    let heavy = Snapshot { daemons: vec![daemon("agent", spec("cpu=3"))], ..lacking(6, Vec::new()) };
    assert!(placed(&heavy).hourly_cost() > bare.hourly_cost());
}

#[test]
fn pods_use_replicas_before_anything_is_bought_and_limits_hold() {
    let mut snapshot = lacking(3, replicas("web", 3, spec("cpu=500m")));
    snapshot.pools.push(pool("general"));
    snapshot.pools[0].limits.nodes = Some(2);
    let plan = planned(&snapshot);
    assert_eq!(Vec::from_iter(plan.launches.iter().map(|launch| &*launch.pool)), ["team"; 2]);
    assert_eq!(Vec::from_iter(plan.unplaced.iter().map(|each| each.pod.is_stand_in())), [true]);
}

#[test]
fn drift_replaces_one_for_one_within_budget_and_limit() {
    let zone = values(&placed(&lacking(1, Vec::new())), ZONE).remove(0);
    let outlook = |budget, limit, requests| {
        let mut snapshot = lacking(0, Vec::new());
        snapshot.pools[0].limits.nodes = Some(limit);
        for name in ["a", "b", "c"] {
            let own = node(name, &zone, &format!("{requests},pods=1"), replicas(name, 1, spec(requests)));
            let usage = Usage { nodes: 1, ..Usage::default() };
            snapshot.nodes.push(Arc::new(Node { pool: Some("team".into()), usage, ..own }));
        }
        let mut survey = survey(&snapshot);
        survey.candidates.iter_mut().for_each(|each| each.motive = Motive::Drifted);
        terms(&mut survey).drifted = budget;
        let outlook = tenon_planner::outlook(&snapshot, &survey);
        assert_eq!(tenon_planner::check_moves(&snapshot, &survey, &outlook), []);
        assert!(outlook.moves.iter().all(|each| each.launches.len() == 1 && each.drained.len() == 1));
        (outlook.moves.iter().filter(|each| each.due).count(), outlook.stays.into_values().next())
    };
    assert_eq!(outlook(2, 9, "cpu=100m"), (2, None));
    assert_eq!(outlook(3, 4, "cpu=100m"), (1, None));
    assert_eq!(outlook(3, 3, "cpu=100m"), (0, Some(Stay::NodeLimit)));
    assert_matches!(outlook(3, 9, "cpu=7"), (0, Some(Stay::NoPlace { .. })));
}
