//! Summaries, which the `prometheus` crate lacks and two of Karpenter's series are.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use jiff::Timestamp;
use tenon_cloud::lock;

use super::text::{Exposition, LabelSet};
use crate::clock::since;

const QUANTILES: [f64; 5] = [0.0, 0.5, 0.9, 0.99, 1.0];
const WINDOW: Duration = Duration::from_mins(10);
const MOST_SAMPLES: usize = 4096;

#[derive(Clone, Default)]
struct Series {
    count: u64,
    sum: f64,
    latest: VecDeque<(Timestamp, f64)>,
}

/// Of the time since something began, by pool. The empty name stands for no pool.
#[derive(Default)]
pub(crate) struct Summary(Mutex<BTreeMap<String, Series>>);

impl Summary {
    pub fn observe(&self, pool: &str, began: Timestamp, now: Timestamp) {
        let (mut all, seconds) = (lock(&self.0), since(began, now).as_secs_f64());
        let series = all.entry(pool.into()).or_default();
        series.count += 1;
        series.sum += seconds;
        series.latest.truncate(MOST_SAMPLES - 1);
        series.latest.push_front((now, seconds));
    }

    pub(super) fn retain(&self, exists: impl Fn(&str) -> bool) {
        lock(&self.0).retain(|pool, _| exists(pool));
    }

    pub(super) fn write(&self, out: &mut Exposition, name: &str, help: &str, now: Timestamp) {
        out.family("summary", name, help);
        // Writing waits for the reader, which an observation must not.
        let all = lock(&self.0).clone();
        for (pool, series) in all {
            let recent = series.latest.iter().filter(|(at, _)| since(*at, now) < WINDOW);
            let mut recent: Vec<f64> = recent.map(|(_, seconds)| *seconds).collect();
            recent.sort_by(f64::total_cmp);
            let labels = LabelSet::default().with("nodepool", &pool);
            for quantile in QUANTILES {
                let rank = (quantile * recent.len() as f64).ceil() as usize;
                let value = recent.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN);
                out.sample(&labels.clone().with("quantile", &quantile.to_string()), value);
            }
            out.suffixed("_sum", &labels, series.sum);
            out.suffixed("_count", &labels, series.count as f64);
        }
    }
}
