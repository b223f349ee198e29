//! What the fake clouds have in common.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::{Body, Bytes};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use crate::api::refusal;
use crate::kubelet::SILENT;
use crate::{Api, Object};

/// How long an unanswered call hangs before its connection is cut.
const SILENCE: Duration = Duration::from_secs(2);

/// A cloud's state, which its server, its machines and the test all use.
pub(crate) struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn new(state: T) -> Self {
        Self(Arc::new(Mutex::new(state)))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Answered,
    /// With this error code.
    Refused(&'static str),
    /// By the faults that the test asked for.
    Spoiled,
}

/// How many calls of each action ended in each way.
#[derive(Default)]
pub(crate) struct Calls(BTreeMap<(String, Outcome), usize>);

impl Calls {
    pub fn record(&mut self, action: &str, outcome: Outcome) {
        *self.0.entry((action.into(), outcome)).or_default() += 1;
    }

    pub fn count(&self, wanted: impl Fn(&str, Outcome) -> bool) -> usize {
        self.0.iter().filter(|((action, outcome), _)| wanted(action, *outcome)).map(|(_, count)| count).sum()
    }

    pub fn print(&self) {
        for ((action, outcome), count) in &self.0 {
            eprintln!("{count:>6} {action} {outcome:?}");
        }
    }
}

/// Decides which calls go wrong.
pub(crate) struct Chance {
    pub share: f64,
    dice: fastrand::Rng,
}

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Throttled,
    Failed { took_effect: bool },
    Unanswered { took_effect: bool },
}

impl Default for Chance {
    fn default() -> Self {
        Self { share: 0.0, dice: fastrand::Rng::with_seed(1) }
    }
}

impl Chance {
    pub fn strikes(&mut self) -> bool {
        self.dice.f64() < self.share
    }

    pub fn draw(&mut self) -> Option<Fault> {
        let took_effect = self.dice.bool();
        let faults = [Fault::Throttled, Fault::Failed { took_effect }, Fault::Unanswered { took_effect }];
        self.dice.choice(faults).filter(|_| self.strikes())
    }
}

impl Fault {
    pub fn took_effect(self) -> bool {
        matches!(self, Self::Failed { took_effect: true } | Self::Unanswered { took_effect: true })
    }
}

/// Hangs, and then cuts the connection.
pub(crate) async fn no_answer() -> Response {
    tokio::time::sleep(SILENCE).await;
    Body::from_stream(futures::stream::iter([io::Result::<Bytes>::Err(io::ErrorKind::ConnectionReset.into())]))
        .into_response()
}

/// Addresses a Node.
pub(crate) fn node(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
}

/// Marks the Node of a machine that has stopped, if it has one.
pub(crate) async fn fall_silent(api: &Api, name: &str) -> Result<()> {
    let conditions = json!([{"type": "Ready", "status": "Unknown", "reason": SILENT}]);
    match api.patch_status(&Object::from(node(name)), json!({"conditions": conditions})).await {
        Err(error) if refusal(&error) == Some(404) => Ok(()),
        outcome => outcome.map(drop),
    }
}

/// From the kubelet's `--node-labels`.
pub(crate) fn node_labels(pairs: &str) -> Result<BTreeMap<String, String>> {
    let label = |pair: &str| {
        let (key, value) = pair.split_once('=').with_context(|| format!("{pair:?} is not a label"))?;
        Ok((key.into(), value.into()))
    };
    pairs.split_terminator(',').map(label).collect()
}
