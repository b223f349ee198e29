//! What is measured of the daemon.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use futures::{StreamExt, TryStreamExt};
use kube::api::{DeleteParams, DynamicObject, ListParams, WatchEvent, WatchParams};
use tokio::time::{interval, sleep, timeout};

use super::fleet::{Fleet, large_pod, mark_unschedulable};
use super::pods::{Owner, uid};
use super::subject::Subject;
use super::usage::{Memory, cpu};
use super::{etcd, patiently, row, seconds};
use crate::process::Process;
use crate::{ControlPlane, DEADLINE, Object, Request, api};

const MINUTE: Duration = Duration::from_secs(60);
/// With no write or list for this long, the daemon has caught up.
const QUIET: Duration = Duration::from_secs(4);
/// For the lone pods' nodes to go, and for the search that follows.
const SETTLING: Duration = Duration::from_secs(90);
/// It holds a round of garbage collection.
const IDLE: Duration = Duration::from_secs(120);
const LONE_PODS: usize = 9;
const CHURN_PER_MINUTE: u32 = 600;
const CHURN_ALIVE: usize = 200;

pub async fn start_up(plane: &ControlPlane, subject: &Subject) -> Result<Process> {
    let (earlier, began) = (plane.requests()?.len(), Instant::now());
    let daemon = subject.start(plane).await?;
    row("Start-up to Ready", format!("{}, {} of CPU", seconds(began.elapsed()), seconds(cpu(daemon.id())?)));
    row("Memory when Ready", Memory::of(daemon.id())?);
    until_quiet(plane).await?;
    row(
        "Start-up to quiet",
        format!("{} of CPU, writes: {}", seconds(cpu(daemon.id())?), writes_since(plane, earlier)?),
    );
    Ok(daemon)
}

/// From sending the pod's condition until a watch shows its claim. Each is in another pool, and is then removed.
pub async fn lone_pods(plane: &ControlPlane, fleet: &Fleet) -> Result<()> {
    let resource = api::resource("karpenter.sh/v1", "NodeClaim");
    let claims = kube::Api::<DynamicObject>::all_with(plane.api.client.clone(), &resource);
    let mut times = Vec::new();
    for number in 0..LONE_PODS {
        let version = claims.list(&ListParams::default().limit(1)).await?.metadata.resource_version;
        let mut events = claims.watch(&WatchParams::default(), &version.unwrap_or_default()).await?.boxed();
        let pod = plane.api.create(large_pod(&format!("lone-{number}"), number % fleet.nodes)).await?;
        let began = Instant::now();
        mark_unschedulable(&plane.api, &pod).await?;
        let claim = loop {
            match timeout(DEADLINE, events.try_next()).await.context("a lone pod got no claim")?? {
                Some(WatchEvent::Added(claim)) => break claim,
                None | Some(WatchEvent::Error(_)) => bail!("the watch of claims ended"),
                Some(_) => {}
            }
        };
        times.push(began.elapsed());
        plane.api.delete(&pod).await?;
        claims.delete(&claim.metadata.name.unwrap_or_default(), &DeleteParams::default()).await?;
        sleep(Duration::from_secs(1)).await;
    }
    times.sort();
    let (median, worst) = (times[LONE_PODS / 2].as_millis(), times[LONE_PODS - 1].as_millis());
    row("A lone pod's NodeClaim", format!("{median} ms in the median of {LONE_PODS}, {worst} ms at worst"));
    until_quiet(plane).await
}

pub async fn idle(plane: &ControlPlane, daemon: &Process) -> Result<()> {
    sleep(SETTLING).await;
    let (earlier, spent) = (plane.requests()?.len(), cpu(daemon.id())?);
    sleep(IDLE).await;
    row("CPU in two idle minutes", share_of_a_core(cpu(daemon.id())? - spent, IDLE));
    row("Writes in those", writes_since(plane, earlier)?);
    row("Memory after them", Memory::of(daemon.id())?);
    Ok(())
}

pub async fn metrics(subject: &Subject) -> Result<()> {
    let (server, began) = (subject.metrics.api()?, Instant::now());
    let text = server.get("/metrics").await?;
    row("`/metrics`", format!("{}, {} KiB", seconds(began.elapsed()), text.len() / 1024));
    Ok(())
}

/// Bound pods come and go, and no name or owner is used twice.
pub async fn churn(plane: &ControlPlane, fleet: &Fleet, daemon: &Process, minutes: u32) -> Result<()> {
    let (mut alive, mut pace, mut numbers) = (VecDeque::new(), interval(MINUTE / CHURN_PER_MINUTE), 0..);
    for minute in 1..=minutes {
        let (began, spent) = (Instant::now(), cpu(daemon.id())?);
        for number in numbers.by_ref().take(CHURN_PER_MINUTE as usize) {
            pace.tick().await;
            let owner = Owner::new("ReplicaSet", &format!("passing-{number}"), &uid(2, number), 1, 1, "");
            let pod = Object::from(owner.pod(number, &fleet.node_name(number % fleet.nodes))?);
            plane.api.create((*pod).clone()).await?;
            alive.push_back(plane.api.set_status(&pod, pod["status"].clone()).await?);
            if alive.len() > CHURN_ALIVE
                && let Some(oldest) = alive.pop_front()
            {
                plane.api.delete_with(&oldest, &DeleteParams::default().grace_period(0)).await?;
            }
        }
        let share = share_of_a_core(cpu(daemon.id())? - spent, began.elapsed());
        row(&format!("Churn, minute {minute}"), format!("{}, {share}", Memory::of(daemon.id())?));
    }
    Ok(())
}

/// A write while the API server is away leaves every watch too old to resume.
pub async fn relist(plane: &mut ControlPlane, daemon: &mut Process) -> Result<()> {
    let (earlier, spent) = (plane.requests()?.len(), cpu(daemon.id())?);
    etcd::store(plane, std::iter::once(("scale/relist".into(), String::new()))).await?;
    patiently("the daemon lists pods, nodes and claims again", QUIET, async || {
        daemon.check_running()?;
        let requests = plane.requests()?.split_off(earlier);
        let listed = |kind| requests.iter().any(|it| it.verb == "list" && it.resource == kind && it.code == 200);
        Ok(["pods", "nodes", "nodeclaims"].into_iter().all(listed))
    })
    .await?;
    until_quiet(plane).await?;
    row(
        "A relist",
        format!("{} of CPU, writes: {}", seconds(cpu(daemon.id())? - spent), writes_since(plane, earlier)?),
    );
    row("Memory after it", Memory::of(daemon.id())?);
    Ok(())
}

pub async fn until_quiet(plane: &ControlPlane) -> Result<()> {
    let mut seen = None;
    patiently("the daemon stops writing and listing", QUIET, async || {
        let count = plane.requests()?.iter().filter(|it| it.is_change() || it.verb == "list").count();
        Ok(seen.replace(count) == Some(count))
    })
    .await
}

fn writes_since(plane: &ControlPlane, earlier: usize) -> Result<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    for request in plane.requests()?.into_iter().skip(earlier).filter(Request::is_change) {
        *counts.entry(format!("{} {}", request.verb, request.resource)).or_default() += 1;
    }
    let counts: Vec<_> = counts.iter().map(|(what, count)| format!("{count} {what}")).collect();
    Ok(if counts.is_empty() { "none".into() } else { counts.join(", ") })
}

fn share_of_a_core(spent: Duration, span: Duration) -> String {
    format!("{:.2}% of a core", 100.0 * spent.div_duration_f64(span))
}
