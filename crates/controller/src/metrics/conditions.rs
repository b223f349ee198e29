//! `operator_*`: the conditions and the deletion of claims, pools and nodes.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry, Result, exponential_buckets};
use tenon_api::{Condition, Conditioned, NodeClaim, NodePool, slim};
use tenon_model::labels::{INITIALIZED, NODE_POOL};

use super::lapsed::Living;
use super::register;
use super::text::{Exposition, LabelSet, label_name};
use crate::clock::since;
use crate::index::Index;
use crate::objects::label;

pub(crate) struct Standing<'a> {
    kind: &'a str,
    status: &'a str,
    reason: &'a str,
    since: Option<Timestamp>,
}

impl<'a> From<&'a Condition> for Standing<'a> {
    fn from(condition: &'a Condition) -> Self {
        let Condition { type_, status, reason, last_transition_time, .. } = condition;
        Self { kind: type_, status, reason, since: Some(last_transition_time.0) }
    }
}

/// A kind whose conditions have series.
pub(crate) trait Tracked: Resource + Sized {
    const PREFIX: &'static str;

    fn find<'a>(index: &'a Index, name: &str) -> Option<&'a Arc<Self>>;

    fn standings(&self) -> impl Iterator<Item = Standing<'_>>;

    /// The keys of its labels that its series bear. `class` is the one that names a node class.
    fn keys(class: &str) -> Vec<&str>;
}

impl Tracked for NodeClaim {
    const PREFIX: &'static str = "operator_nodeclaim";

    fn find<'a>(index: &'a Index, name: &str) -> Option<&'a Arc<Self>> {
        index.claim(name)
    }

    fn standings(&self) -> impl Iterator<Item = Standing<'_>> {
        self.conditions().iter().map(Into::into)
    }

    fn keys(class: &str) -> Vec<&str> {
        vec![class, NODE_POOL]
    }
}

impl Tracked for NodePool {
    const PREFIX: &'static str = "operator_nodepool";

    fn find<'a>(index: &'a Index, name: &str) -> Option<&'a Arc<Self>> {
        index.node_pool(name)
    }

    fn standings(&self) -> impl Iterator<Item = Standing<'_>> {
        self.conditions().iter().map(Into::into)
    }

    fn keys(_: &str) -> Vec<&str> {
        Vec::new()
    }
}

impl Tracked for slim::Node {
    const PREFIX: &'static str = "operator_node";

    fn find<'a>(index: &'a Index, name: &str) -> Option<&'a Arc<Self>> {
        index.node(name)
    }

    fn standings(&self) -> impl Iterator<Item = Standing<'_>> {
        self.status.conditions.iter().map(|condition| Standing {
            kind: &condition.kind,
            status: &condition.status,
            reason: "",
            since: condition.last_transition_time.as_ref().map(|time| time.0),
        })
    }

    fn keys(class: &str) -> Vec<&str> {
        vec![class, NODE_POOL, INITIALIZED]
    }
}

pub(super) fn write<K: Tracked>(out: &mut Exposition, objects: &[Arc<K>], class: &str, now: Timestamp) {
    let keys: Vec<_> = K::keys(class).into_iter().map(|key| (label_name(key), key)).collect();
    let own = |object: &K| {
        let named = LabelSet::default().with("name", &object.name_any());
        keys.iter().fold(named, |labels, (name, key)| labels.with(name, label(object, key)))
    };
    let age = |then: Option<Timestamp>| then.map_or(0.0, |then| since(then, now).as_secs_f64());
    let mut family = |name: &str, help, value: &dyn Fn(&Standing) -> f64| {
        out.gauge(&format!("{}_status_condition_{name}", K::PREFIX), help);
        for object in objects {
            let own = own(object);
            for each in object.standings() {
                let labels = own.clone().with("type", each.kind).with("status", each.status);
                out.sample(&labels.with("reason", each.reason), value(&each));
            }
        }
    };
    family("count", "1 for each condition of each object.", &|_| 1.0);
    family("current_status_seconds", "How long a condition has had its status.", &|each| age(each.since));
    out.gauge(&format!("{}_termination_current_time_seconds", K::PREFIX), "Time since an object was deleted.");
    for object in objects {
        if let Some(deleted) = &object.meta().deletion_timestamp {
            out.sample(&own(object), age(Some(deleted.0)));
        }
    }
}

/// The changes that the objects of one kind have been seen to go through.
pub(super) struct Transitions {
    keys: Vec<String>,
    count: IntCounterVec,
    seconds: HistogramVec,
    termination_seconds: HistogramVec,
}

impl Transitions {
    pub fn new<K: Tracked>(registry: &Registry, class: &str) -> Result<Self> {
        let keys: Vec<String> = K::keys(class).into_iter().map(Into::into).collect();
        let names: Vec<_> = keys.iter().map(|key| label_name(key)).collect();
        let by = |own: &[&'static str]| own.iter().copied().chain(names.iter().map(String::as_str)).collect::<Vec<_>>();
        let options = |name, help| Opts::new(name, help).namespace(K::PREFIX);
        let seconds = |name, help, own: &[&'static str]| {
            let options = HistogramOpts::from(options(name, help)).buckets(exponential_buckets(0.5, 2.0, 15)?);
            register(registry, HistogramVec::new(options, &by(own)))
        };
        let count = options("status_condition_transitions_total", "Conditions that took this status.");
        Ok(Self {
            count: register(registry, IntCounterVec::new(count, &by(&["type", "status", "reason"])))?,
            seconds: seconds(
                "status_condition_transition_seconds",
                "How long a condition had this status before it changed.",
                &["type", "status"],
            )?,
            termination_seconds: seconds("termination_duration_seconds", "Time from deletion until it had gone.", &[])?,
            keys,
        })
    }

    pub fn note<K: Tracked>(&self, before: Option<&K>, after: Option<&K>, now: Timestamp) {
        let Some(object) = after.or(before) else { return };
        let own: Vec<_> = self.keys.iter().map(|key| label(object, key)).collect();
        let Some(after) = after else {
            if let Some(deleted) = &object.meta().deletion_timestamp {
                self.termination_seconds.with_label_values(&own).observe(since(deleted.0, now).as_secs_f64());
            }
            return;
        };
        for new in after.standings() {
            let old = before.and_then(|before| before.standings().find(|old| old.kind == new.kind));
            if old.as_ref().is_some_and(|old| old.status == new.status) {
                continue;
            }
            self.count.with_label_values(&[&[new.kind, new.status, new.reason][..], &own].concat()).inc();
            if let Some(Standing { kind, status, since: Some(began), .. }) = old {
                let lasted = since(began, new.since.unwrap_or(now)).as_secs_f64();
                self.seconds.with_label_values(&[&[kind, status][..], &own].concat()).observe(lasted);
            }
        }
    }

    pub fn drop_lapsed(&self, living: &Living) {
        living.prune(&self.count);
        living.prune(&self.seconds);
        living.prune(&self.termination_seconds);
    }
}
