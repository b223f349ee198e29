//! Consolidation and rotation, by example.

use std::assert_matches;

use tenon_model::disruption::*;
use tenon_model::labels::{HOSTNAME, SPOT, ZONE};
use tenon_model::*;

use crate::build::*;
use crate::running::*;

/// The outlook, which the checker has passed, and which accounts for each candidate once.
#[track_caller]
fn outlook_with(snapshot: &Snapshot, edit: impl FnOnce(&mut Survey)) -> Outlook {
    let mut survey = survey(snapshot);
    edit(&mut survey);
    checked_outlook(snapshot, &survey).unwrap()
}

#[track_caller]
fn outlook(snapshot: &Snapshot) -> Outlook {
    outlook_with(snapshot, |_| ())
}

/// Each move, as `0 1 -> c4 c2`. One that must wait is in brackets.
fn moves(outlook: &Outlook) -> Vec<String> {
    let spell = |each: &Move| {
        let mut sources: Vec<_> = each.sources.iter().map(ToString::to_string).collect();
        let mut types: Vec<_> =
            each.launches.iter().map(|launch| launch.choice.instance_type.name.to_string()).collect();
        sources.sort();
        types.sort();
        let text = [sources, vec!["->".into()], types].concat().join(" ");
        if each.due { text } else { format!("({text})") }
    };
    outlook.moves.iter().map(spell).collect()
}

fn app(name: &str, requests: &str) -> Vec<Pod> {
    replicas(name, 1, spec(requests))
}

fn only_the_first(survey: &mut Survey) {
    survey.candidates.truncate(1);
}

fn drift(survey: &mut Survey) {
    survey.candidates.iter_mut().for_each(|candidate| candidate.motive = Motive::Drifted);
}

fn oversized() -> Snapshot {
    fleet(pool("p"), [("m16", app("web", "cpu=2"))])
}

/// The first node's pod fits on the second.
fn with_room_next_door(web: PodSpec) -> Snapshot {
    fleet(pool("p"), [("c2", replicas("web", 1, web)), ("c8 b", app("db", "cpu=7"))])
}

#[test]
fn a_node_whose_pods_fit_elsewhere_is_deleted() {
    let outlook = outlook(&with_room_next_door(spec("cpu=1")));
    assert_eq!(moves(&outlook), ["0 ->"]);
    assert_eq!(outlook.moves[0].hops, [Hop { pod: PodId::new("default", "web-0"), from: 0, to: Target::Node(1) }]);
}

#[test]
fn an_oversized_node_is_replaced() {
    assert_eq!(moves(&outlook(&oversized())), ["0 -> c2"]);
}

#[test]
fn nodes_that_save_nothing_alone_are_merged() {
    let pool = Pool { catalog: catalog(vec![machine("s2", 2, 8, 0.2), machine("l8", 8, 32, 0.3)]), ..pool("p") };
    let snapshot = fleet(pool, ["ant", "bee", "cat", "dog"].map(|name| ("s2", app(name, "cpu=2"))));
    assert_eq!(moves(&outlook(&snapshot)), ["0 1 2 3 -> l8"]);
}

#[test]
fn a_node_that_no_one_cheaper_node_replaces_is_split() {
    let snapshot = fleet(pool("p"), [("c32", [app("big", "cpu=16"), app("small", "cpu=2")].concat())]);
    assert_eq!(moves(&outlook(&snapshot)), ["0 -> c16 c2"]);
}

#[test]
fn budgets_decide_which_moves_are_due_and_the_dearest_empty_node_goes_first() {
    let snapshot = fleet(pool("p"), [("c2", vec![]), ("c8", vec![]), ("c4", vec![])]);
    let with = |edit: fn(&mut Terms)| moves(&outlook_with(&snapshot, |survey| edit(terms(survey))));
    assert_eq!(with(|terms| terms.empty = 2), ["1 ->", "2 ->", "(0 ->)"]);
    assert_eq!(with(|terms| terms.unavailable = 2), ["1 ->", "(2 ->)", "(0 ->)"]);
    assert_eq!(with(|terms| terms.observe = true), ["(1 ->)", "(2 ->)", "(0 ->)"]);
}

#[test]
fn balanced_refuses_a_saving_that_is_small_beside_the_pools_cost() {
    let snapshot = fleet(pool("p"), [("c2", app("web", "cpu=1")), ("c32", app("db", "cpu=1"))]);
    assert_eq!(moves(&outlook_with(&snapshot, only_the_first)), ["0 ->"]);
    let balanced = |survey: &mut Survey| {
        only_the_first(survey);
        terms(survey).balanced = true;
    };
    let Stay::Unbalanced { score, .. } = outlook_with(&snapshot, balanced).stays[&0] else { panic!() };
    assert!((score - (2.0 / 34.0) / (2.0 / 4.0)).abs() < 1e-9, "{score}");
    assert_eq!(moves(&outlook_with(&oversized(), balanced)), ["0 -> c2"]);
}

#[test]
fn spot_is_replaced_by_spot_only_behind_the_gate_and_by_the_fifteen_cheapest_types() {
    let with_cheaper_types = |count: u32| {
        let small = (0..count).map(|index| machine(&format!("s{index:02}"), 2, 8, 0.1 + f64::from(index) / 1000.0));
        let catalog = catalog(small.chain([machine("large", 32, 128, 1.6)]).collect());
        let requirements = selector(&format!("{}={SPOT}", labels::CAPACITY_TYPE));
        fleet(Pool { catalog, requirements, ..pool("p") }, [("large a spot", app("web", "cpu=2"))])
    };
    let gate = |survey: &mut Survey| survey.spot_to_spot = true;
    assert_matches!(outlook(&with_cheaper_types(20)).stays[&0], Stay::SpotGate { .. });
    let stay = &outlook_with(&with_cheaper_types(14), gate).stays[&0];
    assert_matches!(stay, Stay::SpotTypes { types: 14, wanted: 15, .. });
    let outlook = outlook_with(&with_cheaper_types(20), gate);
    let dearest = outlook.moves[0].launches[0].alternatives.iter().map(|each| &*each.instance_type.name).max();
    assert_eq!(dearest, Some("s14"));
    assert_eq!(moves(&outlook_with(&with_cheaper_types(1), drift)), ["0 -> s00"]);
}

#[test]
fn a_pool_at_its_limit_rotates_but_buys_nothing_to_save() {
    let mut snapshot = oversized();
    snapshot.pools[0].limits.capacity = resources("cpu=16");
    assert_eq!(outlook(&snapshot).stays[&0], Stay::Limit { pod: PodId::new("default", "web-0") });
    assert_eq!(moves(&outlook_with(&snapshot, drift)), ["0 -> c2"]);
    snapshot.pools[0].limits.capacity = resources("cpu=18");
    assert_eq!(moves(&outlook(&snapshot)), ["0 -> c2"]);
}

#[test]
fn a_drifted_node_is_replaced_even_by_a_dearer_one_but_not_by_none() {
    let mut snapshot = fleet(Pool { requirements: selector("family=r"), ..pool("p") }, [("c2", app("web", "cpu=2"))]);
    snapshot.pools[0].requirements.0.extend(pool("p").requirements.0);
    let outlook = outlook_with(&snapshot, drift);
    assert_eq!(moves(&outlook), ["0 -> r2"]);
    assert!(outlook.saving() < 0.0);
    snapshot.pools[0].unusable = Some("is not Ready".into());
    assert_eq!(outlook_with(&snapshot, drift).stays[&0], Stay::NoPlace { pod: PodId::new("default", "web-0") });
}

#[test]
fn only_a_rotation_relies_on_an_unsettled_nodes_room() {
    let snapshot = with_room_next_door(spec("cpu=1"));
    let unsettle = |survey: &mut Survey| {
        only_the_first(survey);
        survey.unsettled.insert(1);
    };
    assert_eq!(outlook_with(&snapshot, unsettle).moves, []);
    let outlook = outlook_with(&snapshot, |survey| {
        unsettle(survey);
        drift(survey);
    });
    assert_eq!(moves(&outlook), ["0 ->"]);
}

#[test]
fn room_that_a_pending_pod_needs_is_not_given_away() {
    let mut snapshot = with_room_next_door(spec("cpu=1"));
    snapshot.pending = replicas("new", 1, PodSpec { node_selector: selector(&format!("{ZONE}=b")), ..spec("cpu=1") });
    assert_eq!(outlook_with(&snapshot, only_the_first).moves, []);
}

#[test]
fn a_preference_that_a_pod_enjoys_is_kept() {
    let prefers = |zone: &str| {
        let mut web = spec("cpu=1");
        web.preferences.node_affinity.push(Weighted { weight: 1, term: selector(&format!("{ZONE}={zone}")) });
        with_room_next_door(web)
    };
    assert_eq!(outlook(&prefers("a")).moves, []);
    assert_eq!(moves(&outlook(&prefers("c"))), ["0 ->"]);
    let policy = Policy { preferences: PreferencePolicy::Ignore, ..Policy::default() };
    assert_eq!(moves(&outlook(&Snapshot { policy, ..prefers("a") })), ["0 ->"]);

    let mut web = spec("cpu=1");
    web.preferences.anti_affinity.push(Weighted { weight: 1, term: term(HOSTNAME, "db") });
    assert_eq!(outlook(&with_room_next_door(web)).moves, []);
}

#[test]
fn what_a_plan_has_just_bought_is_left_alone() {
    let spread_out = PodSpec { spreads: vec![spread(ZONE, "api")], ..spec("cpu=700m,memory=1Gi") };
    let apart = PodSpec { anti_affinity: vec![term(HOSTNAME, "db")], ..spec("cpu=1,memory=6Gi") };
    for count in [1, 2, 3, 7, 20, 90] {
        let web = replicas("web", count, spec("cpu=500m,memory=2Gi"));
        let others = [replicas("api", count, spread_out.clone()), replicas("db", count / 3, apart.clone())];
        for pending in [web.clone(), others[0].clone(), [web, others.concat()].concat()] {
            let mut snapshot = cluster([pool("p")], [pending]);
            provision(&mut snapshot);
            assert_eq!(moves(&outlook(&snapshot)), [""; 0], "{count} replicas");
        }
    }
}

#[test]
fn a_pod_that_was_moved_lately_or_is_dear_to_evict_asks_a_larger_saving() {
    let mut snapshot = fleet(pool("p"), [("c4", replicas("web", 2, spec("cpu=2")))]);
    edit(&mut snapshot, 0).usage.hourly_cost *= 1.01;
    let needed = |edit: fn(&mut Mover)| {
        let outlook = outlook_with(&snapshot, |survey| {
            // In a calm pool the price of the node caps what is asked.
            survey.terms.values_mut().for_each(|terms| terms.busy = true);
            survey.candidates[0].movers.iter_mut().for_each(edit);
        });
        let Stay::NotWorth { needed, evictions: 2, .. } = outlook.stays[&0] else { panic!("{:?}", outlook.stays) };
        needed
    };
    assert!(needed(|_| ()) < needed(|mover| mover.moves = 1));
    assert!(needed(|mover| mover.moves = 1) < needed(|mover| mover.moves = 2));
    assert!(needed(|_| ()) < needed(|mover| mover.cost = 3.0));
}

#[test]
fn of_two_equal_nodes_the_one_whose_pod_has_not_been_moved_goes() {
    let snapshot = fleet(pool("p"), [("c2", app("ant", "cpu=1")), ("c2", app("bee", "cpu=1"))]);
    for (moved, expected) in [(0, "1 ->"), (1, "0 ->")] {
        let outlook = outlook_with(&snapshot, |survey| survey.candidates[moved].movers[0].moves = 1);
        assert_eq!(moves(&outlook), [expected]);
    }
}

#[test]
fn a_move_waits_for_its_replacement_opens_it_and_evicts_unless_its_room_is_taken() {
    let mut snapshot = oversized();
    let launch = outlook(&snapshot).moves.remove(0).launches.remove(0);
    let (new, web) = (buy(&mut snapshot, &launch, &launch.choice), launch.pods[0].clone());
    [0, new].into_iter().for_each(|node| edit(&mut snapshot, node).state = NodeState::Closed);
    let step = |snapshot: &Snapshot, ready| {
        let (sources, replacements) = (vec![(0, vec![0])], vec![(new, launch.pods.clone())]);
        let moves = vec![Underway { sources, replacements, ready, ..Underway::default() }];
        tenon_planner::steps(snapshot, &Progress { moves, in_flight: Vec::new() }, &[].into()).remove(0)
    };
    assert_eq!([false, true].map(|ready| step(&snapshot, ready)), [Step::Wait, Step::Open(new)]);
    edit(&mut snapshot, new).state = NodeState::Open;
    assert_eq!(step(&snapshot, true), Step::Evict(vec![Hop { pod: web.clone(), from: 0, to: Target::Node(new) }]));
    edit(&mut snapshot, new).pods = app("other", "cpu=1");
    assert_eq!(step(&snapshot, true), Step::Stop(web));
}

#[test]
fn a_node_that_an_evicted_pod_is_bound_for_waits() {
    let snapshot = fleet(pool("p"), [("c2", vec![])]);
    let outlook = outlook_with(&snapshot, |survey| survey.progress.in_flight = app("web", "cpu=1"));
    assert!(outlook.moves.iter().all(|each| !each.due), "{:?}", moves(&outlook));
}
