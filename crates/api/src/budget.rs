//! Disruption budgets: how many of a pool's nodes may be going at once.

use croner::Cron;
use croner::errors::CronError;
use croner::parser::{CronParser, Seconds, Year};
use croner_jiff::tz::Offset;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::lenient::word;
use crate::{Disruption, Duration};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "has(self.schedule) == has(self.duration)", "message": "give both schedule and duration, or neither"},
]))]
pub struct Budget {
    /// A number of nodes, or a percentage of the pool, rounded up.
    #[serde(deserialize_with = "word")]
    #[schemars(pattern("^((100|[0-9]{1,2})%|[0-9]+)$"))]
    pub nodes: String,
    /// The reasons that it applies to. Unset, it applies to all.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 50), extend("x-kubernetes-list-type" = "set"))]
    pub reasons: Option<Vec<DisruptionReason>>,
    /// When it becomes active: five cron fields in UTC, or a name such as `@daily`. Unset, it is always active.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^(@(annually|yearly|monthly|weekly|daily|midnight|hourly)|\s*(\S+\s+){4}\S+\s*)$"))]
    pub schedule: Option<String>,
    /// How long it stays active, in hours and minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("pattern" = "^([0-9]+h|[0-9]+m|[0-9]+h[0-9]+m)(0s)?$"))]
    pub duration: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum DisruptionReason {
    Underutilized,
    Empty,
    Drifted,
}

impl Default for Budget {
    fn default() -> Self {
        Self { nodes: "10%".into(), reasons: None, schedule: None, duration: None }
    }
}

impl Disruption {
    /// How many of a pool's `nodes` may be going at once, those already going included. It is at most `nodes`.
    pub fn allowance(&self, reason: DisruptionReason, nodes: usize, now: Timestamp) -> usize {
        // A budget that cannot be read allows nothing.
        let allows = |budget: &Budget| match budget.is_active(now) {
            Some(true) => budget.size(nodes).unwrap_or(0),
            Some(false) => nodes,
            None => 0,
        };
        self.budgets.iter().filter(|budget| budget.covers(reason)).map(allows).fold(nodes, usize::min)
    }

    /// The next moment at which a budget may become active, or cease to be.
    pub fn changes_at(&self, now: Timestamp) -> Option<Timestamp> {
        let edges = |budget: &Budget| {
            let (cron, length) = budget.window()?;
            let end = next_start(&cron, now.checked_sub(length).ok()?)?.checked_add(length).ok()?;
            Some(next_start(&cron, now).map_or(end, |start| start.min(end)))
        };
        self.budgets.iter().filter_map(edges).min()
    }
}

impl Budget {
    pub(crate) fn covers(&self, reason: DisruptionReason) -> bool {
        self.reasons.as_ref().is_none_or(|reasons| reasons.contains(&reason))
    }

    /// `None` when `nodes` is malformed.
    pub(crate) fn size(&self, pool_size: usize) -> Option<usize> {
        let number = |text: &str| {
            let digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
            digits.then(|| text.parse().unwrap_or(usize::MAX))
        };
        match self.nodes.strip_suffix('%') {
            Some(percent) => number(percent).filter(|&p| p <= 100).map(|p| pool_size.saturating_mul(p).div_ceil(100)),
            None => number(&self.nodes),
        }
    }

    /// `None` when the schedule is malformed.
    pub fn is_active(&self, now: Timestamp) -> Option<bool> {
        if self.schedule.is_none() && self.duration.is_none() {
            return Some(true);
        }
        let (cron, length) = self.window()?;
        Some(next_start(&cron, now.checked_sub(length).ok()?).is_some_and(|start| start <= now))
    }

    fn window(&self) -> Option<(Cron, std::time::Duration)> {
        Some((parse_schedule(self.schedule.as_ref()?).ok()?, self.duration.as_ref()?.get()))
    }
}

fn next_start(cron: &Cron, after: Timestamp) -> Option<Timestamp> {
    let after = Offset::UTC.to_datetime(croner_jiff::Timestamp::from_second(after.as_second()).ok()?);
    let start = Offset::UTC.to_timestamp(cron.find_next_occurrence(&after, false).ok()?).ok()?;
    Timestamp::from_second(start.as_second()).ok()
}

pub(crate) fn parse_schedule(schedule: &str) -> Result<Cron, CronError> {
    let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
    parser.parse(if schedule == "@midnight" { "@daily" } else { schedule })
}
