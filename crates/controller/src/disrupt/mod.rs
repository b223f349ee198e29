//! Voluntary disruption: removing nodes that are empty, drifted or not worth their price, within their pools' budgets.
//!
//! One loop looks for moves and begins them (`search`, `begin`). Another carries them out (`carry`), a wave of
//! evictions at a time, and ends them (`end`). A move lives in this process, and its marks on the cluster: a new
//! leader undoes every mark that it finds, and searches afresh.

mod activity;
mod begin;
mod carry;
mod end;
mod ongoing;
mod report;
mod search;
mod setbacks;
mod shrink;
mod shun;
mod successions;

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use kube::api::ObjectMeta;

use self::activity::Stirrings;
pub(crate) use self::activity::note_pod;
pub(crate) use self::carry::Carrier;
pub(crate) use self::end::let_go;
use self::ongoing::Ongoing;
pub(crate) use self::search::Search;
use self::setbacks::Setbacks;
use self::successions::Successions;

/// Few enough that a launch never queues long behind them for the client's rate limit.
const WRITES_AT_ONCE: usize = 8;

/// What the two loops share.
#[derive(Default)]
pub(crate) struct Disruptions {
    /// By a number that grows with each.
    moves: BTreeMap<u64, Ongoing>,
    successions: Successions,
    pub stirrings: Stirrings,
    pub setbacks: Setbacks,
}

impl Disruptions {
    pub fn any_underway(&self) -> bool {
        !self.moves.is_empty()
    }

    pub fn note_replica_set(&mut self, meta: &ObjectMeta, is_short: bool) {
        if let Some((namespace, name)) = meta.namespace.as_deref().zip(meta.name.as_deref()) {
            self.successions.note_replica_set((namespace.into(), name.into()), is_short);
        }
    }
}

async fn a_few_at_once<T>(writes: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(writes).buffered(WRITES_AT_ONCE).collect().await
}
