//! What holds for the moves of any cluster.

use tenon_planner::outlook;

use crate::random::{Dice, for_each_seed};
use crate::running::*;
use crate::simulation::{Simulation, Totals};

#[test]
fn every_outlook_passes_the_checker_and_replays() {
    for_each_seed(300, |seed| {
        let mut dice = Dice::seeded(seed);
        let snapshot = dice.wasteful_cluster();
        let survey = dice.survey(&snapshot);
        let replays = checked_outlook(&snapshot, &survey)? == outlook(&snapshot, &survey);
        replays.ok_or_else(|| "a second outlook differs".into())
    });
}

#[test]
fn whatever_the_scheduler_does_no_pod_is_stranded_no_budget_is_passed_and_the_fleet_goes_still() {
    let mut runs = Vec::new();
    for_each_seed(150, |seed| Simulation::new(seed).run().map(|totals| runs.push(totals)));
    let sum = |count: fn(&Totals) -> usize| runs.iter().map(count).sum::<usize>();
    let (finished, stopped) = (sum(|run| run.finished), sum(|run| run.stopped));
    let (launched, evicted, overlaps) =
        (sum(|run| run.launched), sum(|run| run.evicted), sum(|run| usize::from(run.most_at_once > 1)));
    println!("{finished} moves finished and {stopped} stopped, with {launched} launches and {evicted} evictions");
    assert!(finished > runs.len() && evicted > finished && launched > finished / 10 && overlaps > runs.len() / 4);
    assert!(stopped < finished / 4);
}

#[test]
fn moves_neither_wait_for_each_other_nor_stop_for_ever_over_a_preference() {
    for seed in [380, 682] {
        Simulation::new(seed).run().unwrap();
    }
}
