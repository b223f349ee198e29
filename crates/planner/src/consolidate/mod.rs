//! Consolidation and rotation: repacking the pods of running nodes.
//!
//! Every pod that might move is lifted off its node and compiled as demand, once (`lift`). A `board` then seats those
//! pods where they are, and moves them about as kube-scheduler would (`rehearse`). A `trial` empties a few nodes into
//! spare room and new machines, `price` says whether that is worth it, and `search` decides what to try. Once a move
//! has begun, `wave` says which of its pods to evict next.

mod board;
mod fixed;
mod lift;
mod price;
mod rehearse;
mod search;
mod trial;
mod wave;

use std::collections::BTreeSet;

use tenon_model::disruption::{Candidate, Motive, Outlook, Progress, Step, Survey};
use tenon_model::{Pool, Snapshot};

use self::board::Board;
use self::lift::Lifted;
use self::price::Tariff;
use self::search::Search;
use crate::problem::Problem;

/// The moves that lead to the cheapest fleet that is worth its evictions.
pub fn outlook(snapshot: &Snapshot, survey: &Survey) -> Outlook {
    let is_fixed = |each: &&Candidate| snapshot.pool_of(&snapshot.nodes[each.node]).is_some_and(Pool::is_static);
    let (fixed, others): (Vec<_>, Vec<_>) = survey.candidates.iter().partition(is_fixed);
    if fixed.is_empty() {
        return repack(snapshot, survey);
    }
    let fixed = fixed::outlook(snapshot, survey, fixed);
    let others = Survey { candidates: others.into_iter().cloned().collect(), ..survey.clone() };
    let mut outlook = repack(&fixed::beside(snapshot, &fixed.moves), &others);
    outlook.moves.extend(fixed.moves);
    outlook.stays.extend(fixed.stays);
    outlook
}

fn repack(snapshot: &Snapshot, survey: &Survey) -> Outlook {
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
    let permits = |node: usize, motive| {
        snapshot.nodes[node]
            .pool
            .as_ref()
            .and_then(|pool| survey.terms.get(pool))
            .is_some_and(|terms| terms.permit(motive))
    };
    let bound_to_go = survey.candidates.iter().filter(|each| each.motive != Motive::Underutilized);
    let bound_to_go: BTreeSet<_> =
        bound_to_go.filter(|each| permits(each.node, each.motive)).map(|each| each.node).collect();
    let later = |outlook: &Outlook| -> BTreeSet<usize> {
        outlook.moves.iter().filter(|each| !each.due).flat_map(|each| each.sources.iter().copied()).collect()
    };
    let mut shunned = &survey.shunned | &bound_to_go;
    let (mut outlook, moves_twice) = search(&shunned, false);
    if moves_twice {
        shunned = &later(&outlook) | &bound_to_go;
        outlook = search(&shunned, true).0;
    }
    // Moves that have begun, or are about to, were rehearsed with these nodes shunned, and must find them so.
    if survey.progress.moves.is_empty() && outlook.moves.iter().all(|each| !each.due || each.hops.is_empty()) {
        shunned = later(&outlook);
    }
    let permitted = survey.candidates.iter().filter(|each| permits(each.node, each.motive));
    outlook.shunned = permitted.map(|each| each.node).filter(|node| shunned.contains(node)).collect();
    outlook
}

/// What to do next about each move that is under way.
pub fn steps(snapshot: &Snapshot, progress: &Progress, shunned: &BTreeSet<usize>) -> Vec<Step> {
    let lifted = Lifted::new(snapshot, progress, &[], false);
    let problem = Problem::compile(&lifted.snapshot);
    wave::steps(Board::new(&problem, &lifted, shunned), progress)
}
