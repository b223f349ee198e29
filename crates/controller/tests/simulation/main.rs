//! The real controller on a paused clock, against an in-memory cluster and cloud that misbehave as a seed directs.
//!
//! `TENON_SEEDS=A..B` chooses the seeds. See docs/reliability.md.
#![allow(clippy::unwrap_used)]

mod api;
mod cloud;
mod daemons;
mod faults;
mod kubernetes;
mod liveness;
mod network;
mod objects;
mod process;
mod safety;
mod scheduler;
mod store;
mod workload;
mod world;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

use futures::future::join_all;
use tenon_cloud::lock;

use crate::world::{Record, World};

const DEFAULT_SEEDS: Range<u64> = 0..200;

fn simulate(seed: u64) -> Record {
    // The watches' back-off draws its jitter from the thread's generator.
    fastrand::seed(seed);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    let world = runtime.block_on(async { Arc::new(Mutex::new(World::new(seed))) });
    let run = async {
        let replicas = {
            let world = &mut *lock(&world);
            workload::begin(world);
            faults::begin(world);
            if world.chance(0.25) { 2 } else { 1 }
        };
        tokio::select! {
            biased;
            () = world::turn(&world) => {}
            _ = join_all((0..replicas).map(|_| process::keep_running(&world))) => {}
        }
    };
    if catch_unwind(AssertUnwindSafe(|| runtime.block_on(run))).is_err() {
        lock(&world).record.failure = Some("panic: its message is above".into());
    }
    std::mem::take(&mut lock(&world).record)
}

fn chosen_seeds() -> Option<Range<u64>> {
    let text = std::env::var("TENON_SEEDS").ok()?;
    let range = text.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    Some(range.filter(|range| !range.is_empty()).expect("write TENON_SEEDS as A..B, where A is less than B"))
}

#[test]
fn every_seed_keeps_the_guarantees() {
    let seeds = chosen_seeds().unwrap_or(DEFAULT_SEEDS);
    let next = AtomicU64::new(seeds.start);
    let (failed, tally) = (Mutex::new(BTreeMap::new()), Mutex::new(BTreeMap::<_, u64>::new()));
    let work = || {
        for seed in std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|seed| *seed < seeds.end)
        {
            let record = simulate(seed);
            record.tally.iter().for_each(|(what, count)| *lock(&tally).entry(*what).or_default() += count);
            if let Some(failure) = record.failure {
                lock(&failed).insert(seed, failure);
            }
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from)).for_each(|_| _ = scope.spawn(work))
    });

    let (failed, tally) = (lock(&failed), lock(&tally));
    if let Some(&seed) = failed.keys().next() {
        println!("The trace of seed {seed}:\n{}", simulate(seed).trace.join("\n"));
    }
    println!("Over the seeds {seeds:?}: {tally:?}");
    let replay = |(seed, failure): (&u64, _)| format!("TENON_SEEDS={seed}..{}  {failure}", seed + 1);
    assert!(
        failed.is_empty(),
        "{} failed:\n{}",
        failed.len(),
        failed.iter().map(replay).collect::<Vec<_>>().join("\n")
    );
    if seeds == DEFAULT_SEEDS {
        for what in ["launch", "eviction", "refused eviction", "forced deletion", "move", "crash", "lapse", "stock-out"]
        {
            assert!(tally.contains_key(what), "no seed had a {what}, so the checks on it were idle");
        }
    }
}

#[test]
fn a_seed_replays_exactly() {
    for seed in chosen_seeds().unwrap_or(0..8) {
        let (first, second) = (simulate(seed).trace, simulate(seed).trace);
        assert_eq!(first.iter().zip(&second).find(|(first, second)| first != second), None, "seed {seed}");
        assert_eq!(first.len(), second.len(), "seed {seed}");
    }
}
