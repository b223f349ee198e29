//! Consolidation and rotation: repacking the pods of running nodes.
//!
//! Every pod that might move is lifted off its node and compiled as demand, once (`lift`). A `board` then seats those
//! pods where they are, and moves them about as kube-scheduler would (`rehearse`). A `trial` empties a few nodes into
//! spare room and new machines, `price` says whether that is worth it, and `search` decides what to try. Once a move
//! has begun, `wave` says which of its pods to evict next.

mod board;
mod lift;
mod price;
mod rehearse;
mod search;
mod trial;
mod wave;

use std::collections::BTreeSet;

use tenon_model::Snapshot;
use tenon_model::disruption::{Outlook, Progress, Step, Survey};

use self::board::Board;
use self::lift::Lifted;
use self::price::Tariff;
use self::search::Search;
use crate::problem::Problem;

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).ok().and_then(|text| text.parse().ok()).unwrap_or(default)
}

/// The moves that lead to the cheapest fleet that is worth its evictions.
pub fn outlook(snapshot: &Snapshot, survey: &Survey) -> Outlook {
    if survey.candidates.is_empty() {
        return Outlook::default();
    }
    let lifted = Lifted::new(snapshot, &survey.progress, &survey.candidates, true);
    let problem = Problem::compile(&lifted.snapshot);
    let tariff = Tariff::new(&problem, &lifted, survey);
    let search = |shunned: &BTreeSet<usize>, last: bool| {
        let mut board = Board::new(&problem, &lifted, shunned);
        board.land_strays();
        survey.progress.moves.iter().for_each(|underway| drop(board.carry_on(underway)));
        Search::new(board, survey, &tariff, last).run()
    };
    // The scheduler favours the emptiest nodes, which are the next to go. Once those are known they can be shunned.
    let (first, moves_twice) = search(&survey.shunned, false);
    if !moves_twice {
        return first;
    }
    let later = first.moves.iter().filter(|each| !each.due).flat_map(|each| each.sources.iter().copied());
    search(&later.collect(), true).0
}

/// What to do next about each move that is under way.
pub fn steps(snapshot: &Snapshot, progress: &Progress, shunned: &BTreeSet<usize>) -> Vec<Step> {
    let lifted = Lifted::new(snapshot, progress, &[], false);
    let problem = Problem::compile(&lifted.snapshot);
    wave::steps(Board::new(&problem, &lifted, shunned), progress)
}
