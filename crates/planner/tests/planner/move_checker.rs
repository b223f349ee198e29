//! The checker of moves is the oracle of the other tests, so it must be seen to refuse each kind of fault.

use std::sync::Arc;

use tenon_model::disruption::*;
use tenon_model::labels::{HOSTNAME, ZONE};
use tenon_model::*;
use tenon_planner::{Violation, check_hops, check_moves};

use crate::build::*;
use crate::running::*;

/// An `m8` goes. Its `web-0` joins `db-0` on node 1, and its `web-1` gets a new `c2`. Node 2 holds `job-0`.
struct Case {
    snapshot: Snapshot,
    survey: Survey,
    moves: Vec<Move>,
}

type Edit = fn(&mut Case);

fn hop(pod: &str, from: usize, to: Target) -> Hop {
    Hop { pod: PodId::new("default", pod), from, to }
}

impl Case {
    fn new() -> Self {
        let app = |name, count| replicas(name, count, spec("cpu=1"));
        let nodes = [("m8", app("web", 2)), ("m2 b", app("db", 1)), ("m8", app("job", 1))];
        let snapshot = fleet(Pool { requirements: Requirements::default(), ..pool("p") }, nodes);
        let mut case = Self { survey: survey(&snapshot), snapshot, moves: Vec::new() };
        case.replace(0, "web-1");
        case.moves[0].hops.insert(0, hop("web-0", 0, Target::Node(1)));
        case
    }

    /// Adds a move that takes one pod to a new `c2`.
    fn replace(&mut self, source: usize, pod: &str) {
        let (hop, pool) = (hop(pod, source, Target::Launch(0)), &self.snapshot.pools[0]);
        let launches = vec![Launch { pods: vec![hop.pod.clone()], ..launch(pool, choice(pool, "c2"), Labels::new()) }];
        let (motive, sources) = (Motive::Underutilized, vec![source]);
        self.moves.push(Move {
            motive,
            sources,
            launches,
            hops: vec![hop],
            drained: Vec::new(),
            saving: 0.32,
            due: true,
        });
    }

    fn rotate(&mut self) {
        for each in &mut self.moves {
            each.motive = Motive::Drifted;
            self.survey.candidates[each.sources[0]].motive = Motive::Drifted;
        }
    }

    fn fall_back_to(&mut self, machine: &str) {
        self.moves[0].launches[0].alternatives.push(choice(&self.snapshot.pools[0], machine));
    }

    fn give_pods(&mut self, node: usize, rule: impl Fn(&mut PodSpec)) {
        edit(&mut self.snapshot, node).pods.iter_mut().for_each(|pod| rule(Arc::make_mut(&mut pod.spec)));
    }

    fn spot_to_spot(&mut self) {
        Arc::make_mut(&mut edit(&mut self.snapshot, 0).labels)
            .insert(labels::CAPACITY_TYPE.into(), labels::SPOT.into());
        self.fall_back_to("c2 a spot");
    }

    /// Both of `web` go to zone `a`, though zone `b` has a node.
    fn skew(&mut self) {
        self.give_pods(0, |spec| spec.spreads.push(spread(ZONE, "web")));
        self.moves[0].hops[0].to = Target::Node(2);
    }

    fn begin(&mut self, source: usize) {
        self.survey.progress.moves.push(Underway { sources: vec![(source, vec![0])], ..Underway::default() });
    }

    fn violations(&self) -> Vec<(usize, Violation)> {
        check_moves(&self.snapshot, &self.survey, &Outlook { moves: self.moves.clone(), ..Outlook::default() })
    }
}

fn edited(edits: &[Edit]) -> Case {
    let mut case = Case::new();
    edits.iter().for_each(|edit| edit(&mut case));
    case
}

/// The last move is the one at fault.
#[track_caller]
fn assert_refused(expected: &str, edits: &[Edit]) {
    let case = edited(edits);
    let violations = case.violations();
    let found = violations.iter().any(|(at, each)| *at == case.moves.len() - 1 && each.problem.contains(expected));
    assert!(found, "{expected:?} is not in {violations:?}");
}

#[track_caller]
fn assert_passed(edits: &[Edit]) {
    assert_eq!(edited(edits).violations(), []);
}

const SECOND: Edit = |case| case.replace(2, "job-0");

#[test]
fn sound_moves_pass_and_those_that_are_not_due_are_not_judged() {
    assert_passed(&[]);
    assert_passed(&[SECOND]);
    assert_passed(&[|case| case.moves[0].hops.clear(), |case| case.moves[0].due = false]);
}

#[test]
fn sources_are_distinct_candidates_of_one_pool() {
    assert_refused("not a candidate", &[|case| drop(case.survey.candidates.remove(0))]);
    assert_refused("not a candidate for the reason Drifted", &[|case| case.moves[0].motive = Motive::Drifted]);
    assert_refused("does not exist", &[|case| case.moves[0].sources.push(9)]);
    assert_refused("removed twice", &[|case| case.moves[0].sources.push(0)]);
    assert_refused("removed twice", &[|case| case.replace(0, "web-1")]);
    assert_refused("removed twice", &[|case| case.begin(0)]);
    assert_refused("not of one pool", &[|case| case.moves[0].sources.clear()]);
    let other_pool: Edit = |case| edit(&mut case.snapshot, 2).pool = Some("q".into());
    assert_refused("not of one pool", &[other_pool, |case| case.moves[0].sources.push(2)]);
}

#[test]
fn each_mover_hops_once_and_no_other_pod_does() {
    assert_refused("web-0 is left on node-0", &[|case| drop(case.moves[0].hops.remove(0))]);
    assert_refused("moved twice", &[|case| case.moves[0].hops.push(hop("web-0", 0, Target::Node(2)))]);
    assert_refused("not on the node that it leaves", &[|case| case.moves[0].hops[0].from = 9]);
    assert_refused("not among the pods", &[|case| case.moves[0].hops.push(hop("db-0", 1, Target::Node(2)))]);
    assert_refused("lists others", &[|case| case.moves[0].hops[0].to = Target::Launch(0)]);
}

#[test]
fn a_target_is_open_and_stays() {
    assert_refused("going too", &[|case| case.moves[0].hops[0].to = Target::Node(0)]);
    assert_refused("going too", &[|case| case.begin(1)]);
    assert_refused("not open", &[|case| edit(&mut case.snapshot, 1).state = NodeState::Arriving]);
    assert_refused("takes no pods", &[|case| edit(&mut case.snapshot, 1).state = NodeState::Closed]);
    assert_refused("does not exist", &[SECOND, |case| case.moves[1].hops[0].to = Target::Launch(1)]);
    let unsettle: Edit = |case| case.survey.unsettled = [1].into();
    assert_refused("within its consolidateAfter", &[unsettle]);
    assert_passed(&[unsettle, Case::rotate]);

    let violations = edited(&[|case| case.replace(1, "db-0")]).violations();
    assert!(violations.iter().any(|(at, each)| *at == 0 && each.problem.contains("going too")), "{violations:?}");
}

#[test]
fn moves_share_one_stage() {
    let join_db: Edit = |case| {
        case.moves[1].launches.clear();
        case.moves[1].hops[0].to = Target::Node(1);
    };
    assert_refused("too little cpu on node-1", &[SECOND, join_db]);
    // The two launches have one name, and are two hosts all the same.
    assert_passed(&[SECOND, |case| case.give_pods(2, |spec| spec.anti_affinity.push(term(HOSTNAME, "web")))]);
    let apart: Edit = |case| case.give_pods(2, |spec| spec.anti_affinity.push(term(ZONE, "web")));
    assert_refused("anti-affinity", &[SECOND, apart]);
}

#[test]
fn a_pod_that_has_left_no_longer_counts_where_it_was() {
    assert_passed(&[|case| case.give_pods(0, |spec| spec.anti_affinity.push(term(ZONE, "web")))]);
    assert_passed(&[|case| case.give_pods(0, |spec| spec.spreads.push(spread(ZONE, "web")))]);
    assert_refused("a skew of 2", &[Case::skew]);
    let together: Edit = |case| case.give_pods(0, |spec| spec.affinity.push(term(ZONE, "web")));
    assert_refused("web-0 is not near", &[together]);
}

#[test]
fn a_source_and_a_launch_are_domains_of_a_spread_throughout() {
    let two_zones: Edit = |case| case.give_pods(0, |spec| spec.spreads.push(spread(ZONE, "web")));
    let source_alone_in_its_zone: Edit = |case| {
        Arc::make_mut(&mut edit(&mut case.snapshot, 2).labels).insert(ZONE.into(), "b".into());
        case.moves[0].launches[0].choice = choice(&case.snapshot.pools[0], "c2 b");
    };
    assert_refused("web-1 makes a skew of 2", &[two_zones, source_alone_in_its_zone]);
    let launch_in_a_new_zone: Edit = |case| {
        edit(&mut case.snapshot, 1).pods[0].labels = labelled("app=web").into();
        case.moves[0].launches[0].choice = choice(&case.snapshot.pools[0], "c2 c");
    };
    assert_refused("web-0 makes a skew of 2", &[two_zones, launch_in_a_new_zone]);
}

#[test]
fn a_rule_that_counts_a_pod_without_a_node_is_not_judged() {
    fn stray(app: &str) -> Vec<Pod> {
        replicas(app, 9, spec("cpu=1")).split_off(8)
    }
    assert_passed(&[Case::skew, |case| case.snapshot.pending = stray("web")]);
    assert_passed(&[Case::skew, |case| case.survey.progress.in_flight = stray("web")]);
    assert_refused("a skew of 2", &[Case::skew, |case| case.snapshot.pending = stray("other")]);
    let near_job: Edit = |case| case.give_pods(0, |spec| spec.affinity.push(term(HOSTNAME, "job")));
    assert_refused("is not near", &[near_job]);
    assert_passed(&[near_job, |case| case.begin(2)]);
    assert_passed(&[|case| case.give_pods(2, |spec| spec.anti_affinity.push(term(ZONE, "web"))), |case| case.begin(2)]);
}

#[test]
fn a_launch_holds_its_pods_and_saves_whichever_machine_is_bought() {
    let large: Edit = |case| Arc::make_mut(&mut edit(&mut case.snapshot, 0).pods[1].spec).requests = resources("cpu=3");
    assert_refused("which has too little cpu", &[large]);
    assert_passed(&[|case| case.fall_back_to("c8")]);
    assert_refused("may save nothing", &[|case| case.fall_back_to("m8")]);
    assert_passed(&[|case| case.fall_back_to("r32"), Case::rotate]);
}

#[test]
fn only_a_rotation_may_use_its_sources_share_of_a_limit() {
    let full: Edit = |case| case.snapshot.pools[0].limits.capacity = resources("cpu=18");
    assert_refused("could pass the limit", &[full]);
    assert_passed(&[full, SECOND, Case::rotate]);
    assert_refused("could pass the limit", &[full, Case::rotate, |case| case.fall_back_to("c16")]);
    let room_for_one: Edit = |case| case.snapshot.limits.nodes = Some(4);
    assert_passed(&[room_for_one]);
    assert_refused("could pass the limit", &[room_for_one, SECOND]);
    assert_refused("could pass the limit", &[room_for_one, Case::rotate, SECOND]);
}

#[test]
fn budgets_count_each_node_once() {
    let one: Edit = |case| terms(&mut case.survey).underutilized = 1;
    let one_down: Edit = |case| terms(&mut case.survey).unavailable = 1;
    assert_passed(&[one]);
    assert_refused("2 nodes of p going at once", &[one, SECOND]);
    assert_refused("2 nodes of p going at once", &[one, one_down]);
    assert_passed(&[one, one_down, |case| case.survey.candidates[0].unavailable = true]);
    assert_passed(&[one, SECOND, Case::rotate]);
    assert_refused("budgets allow 0", &[|case| terms(&mut case.survey).drifted = 0, Case::rotate]);
    assert_refused("only observes", &[|case| terms(&mut case.survey).observe = true]);
    assert_refused("not known", &[|case| case.survey.terms.clear()]);
}

#[test]
fn spot_is_replaced_by_spot_only_behind_the_gate_and_with_many_types() {
    let gate: Edit = |case| case.survey.spot_to_spot = true;
    assert_refused("without the gate", &[Case::spot_to_spot]);
    assert_refused("1 cheaper spot types, of 15", &[Case::spot_to_spot, gate]);
    assert_passed(&[Case::spot_to_spot, Case::rotate]);
    assert_passed(&[|case| case.fall_back_to("c2 a spot")]);
    let every_type: Edit = |case| {
        edit(&mut case.snapshot, 0).usage.hourly_cost = 1.0;
        machines().iter().for_each(|machine| case.fall_back_to(&format!("{} a spot", machine.name)));
    };
    assert_passed(&[Case::spot_to_spot, gate, every_type]);
}

#[test]
fn a_wave_is_checked_hop_by_hop() {
    let snapshot = edited(&[Case::skew]).snapshot;
    let problems = |hops: &[(&str, usize, usize)]| {
        let hops: Vec<_> = hops.iter().map(|&(pod, from, to)| hop(pod, from, Target::Node(to))).collect();
        check_hops(&snapshot, &hops).iter().map(ToString::to_string).collect::<Vec<_>>().join("; ")
    };
    assert_eq!(problems(&[("web-0", 0, 1), ("web-1", 0, 2)]), "");
    for (hops, expected) in [
        ([("web-1", 0, 2), ("web-0", 0, 1)], "web-1 makes a skew of 2"),
        ([("web-0", 0, 1), ("job-0", 2, 1)], "job-0 finds too little cpu"),
        ([("web-0", 0, 1), ("db-0", 1, 2)], "going too"),
        ([("web-0", 0, 1), ("web-0", 0, 2)], "moved twice"),
        ([("web-0", 0, 1), ("web-1", 0, 9)], "does not exist"),
    ] {
        assert!(problems(&hops).contains(expected), "{expected:?} is not in {:?}", problems(&hops));
    }
}
