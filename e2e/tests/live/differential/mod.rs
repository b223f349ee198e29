//! `tenon plan` against kube-scheduler's filters, on random clusters.

mod dice;
mod machines;
mod pods;
mod scenario;
mod scheduler;
mod storage;
mod trial;

use std::ops::Range;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use dice::{Dice, items};
use scenario::Scenario;
use scheduler::Scheduler;
use trial::{Disagreement, Tally, Trial};

const SEEDS: Range<u64> = 0..30;

/// `TENON_SEEDS` is a count or a range.
fn seeds() -> Result<Range<u64>> {
    let Ok(typed) = env::var("TENON_SEEDS") else { return Ok(SEEDS) };
    let (start, end) = typed.split_once("..").unwrap_or(("0", &typed));
    let number = |text: &str| text.parse().context("write TENON_SEEDS as a count, or as a range such as 17..18");
    Ok(number(start)?..number(end)?)
}

/// Plans the seed's cluster, lets `edit` change the plan, and has it judged. The files of a disagreement are kept.
async fn try_seed(
    scheduler: &mut Scheduler,
    seed: u64,
    tally: &mut Tally,
    edit: fn(&mut Value),
) -> Result<Option<Disagreement>> {
    let (dice, folder) = (Dice::new(seed), scheduler.plane.folder().join(format!("seed-{seed}")));
    let scenario = Scenario::new(&dice);
    let outcome = async {
        let mut plan = trial::plan(&scenario, &folder)?;
        edit(&mut plan);
        Trial { scheduler, scenario: &scenario, plan: &plan, tally }.run(&dice).await
    };
    match outcome.await {
        Ok(()) => Ok(fs::remove_dir_all(folder).map(|()| None)?),
        Err(error) => error.downcast().map(Some).with_context(|| format!("seed {seed}")),
    }
}

#[tokio::test]
async fn kube_scheduler_agrees_with_every_plan() -> Result<()> {
    let (seeds, mut scheduler) = (seeds()?, Scheduler::start().await?);
    let (mut tally, mut failed) = (Tally::default(), Vec::new());
    for seed in seeds.clone() {
        if let Some(disagreement) = try_seed(&mut scheduler, seed, &mut tally, |_| {}).await? {
            if failed.is_empty() {
                println!("{}", trial::manifests(&Scenario::new(&Dice::new(seed))));
            }
            println!("TENON_SEEDS={seed}..{}: {disagreement}", seed + 1);
            failed.push(seed);
        }
    }
    println!("Seeds {seeds:?}: {tally:?}");
    ensure!(failed.is_empty(), "Tenon and kube-scheduler disagree on the seeds {failed:?}");
    ensure!(tally.placements + tally.unplaced > 0, "nothing was judged");
    scheduler.plane.finish()
}

#[tokio::test]
async fn kube_scheduler_objects_to_corrupted_plans() -> Result<()> {
    let mut scheduler = Scheduler::start().await?;
    let mut is_caught = async |edit, expected: fn(&Disagreement) -> bool| {
        for seed in SEEDS {
            if try_seed(&mut scheduler, seed, &mut Tally::default(), edit).await?.as_ref().is_some_and(expected) {
                return Ok(());
            }
        }
        bail!("the corruption went unnoticed")
    };
    is_caught(crowd_one_node, |found| matches!(found, Disagreement::Refused { .. })).await?;
    is_caught(leave_out_last_pod, |found| matches!(found, Disagreement::HasRoom { .. })).await?;
    is_caught(launch_nothing, |found| matches!(found, Disagreement::CouldLaunch { .. })).await?;
    scheduler.plane.finish()
}

fn crowd_one_node(plan: &mut Value) {
    let node = plan["placements"][0]["node"].clone();
    plan["placements"] =
        items(&plan["placements"]).iter().map(|own| json!({"pod": own["pod"], "node": node})).collect();
}

fn leave_out_last_pod(plan: &mut Value) {
    leave_out(plan, items(&plan["placements"]).len().saturating_sub(1));
}

fn launch_nothing(plan: &mut Value) {
    let is_old = |placement: &&Value| items(&plan["nodes"]).iter().all(|node| node["name"] != placement["node"]);
    leave_out(plan, items(&plan["placements"]).iter().take_while(is_old).count());
    plan["nodes"] = json!([]);
}

fn leave_out(plan: &mut Value, first: usize) {
    let (kept, dropped) = items(&plan["placements"]).split_at(first);
    (plan["placements"], plan["unplaced"]) = (kept.into(), [dropped, items(&plan["unplaced"])].concat().into());
}
