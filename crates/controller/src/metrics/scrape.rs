//! One answer of `/metrics`: the series that are kept, then those that are worked out for the occasion.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use jiff::Timestamp;
use prometheus::Registry;
use tokio::sync::mpsc;

use super::fleet::Fleet;
use super::lapsed::Living;
use super::text::{Exposition, LabelSet};
use super::{class_key, conditions, nodes, pods, process};
use crate::clock::since;
use crate::context::Context;

#[derive(Clone)]
pub struct Scraper {
    context: Arc<Context>,
    registry: Registry,
    started: Timestamp,
}

impl Scraper {
    pub(crate) fn new(context: Arc<Context>, registry: Registry) -> Self {
        Self { started: context.clock.now(), context, registry }
    }

    /// It is written no faster than it is read, on a thread that no loop needs.
    pub(crate) fn body(self) -> Body {
        let (sender, mut pieces) = mpsc::channel(2);
        tokio::task::spawn_blocking(move || {
            self.write(&mut |piece| _ = sender.blocking_send(Ok::<_, Infallible>(piece)))
        });
        Body::from_stream(futures::stream::poll_fn(move |task| pieces.poll_recv(task)))
    }

    pub(super) fn write(&self, send: &mut dyn FnMut(String)) {
        let (out, now) = (&mut Exposition::new(send), self.context.clock.now());
        // First, as it drops the series that have lapsed.
        if self.context.metrics.leads.get().is_some() {
            self.write_fleet(out, now);
        }
        out.registry(&self.registry);
        let unsynced = !self.context.unsynced.borrow().is_empty();
        let waited = if unsynced { since(self.started, now).as_secs_f64() } else { 0.0 };
        out.single("karpenter_cluster_state_unsynced_time_seconds", "How long the first lists are taking.", waited);
        out.single("process_start_time_seconds", "When it started.", self.started.as_second() as f64);
        process::write(out);
        out.flush();
    }

    fn write_fleet(&self, out: &mut Exposition, now: Timestamp) {
        let (context, class) = (&*self.context, class_key(&self.context));
        let (fleet, history) = {
            let state = context.state();
            (Fleet::of(&state.index, state.history.is_some()), state.history.clone())
        };
        let (metrics, living) = (&context.metrics, Living::of(&fleet, &class));
        metrics.drop_lapsed(&living);
        out.single("karpenter_cluster_state_node_count", "Nodes in the cluster.", fleet.nodes.len() as f64);
        let help = "Time from a Node's deletion to its release.";
        metrics.node_termination_seconds.write(out, "karpenter_nodes_termination_duration_seconds", help, now);

        let sold_out = context.cloud.sold_out().borrow().clone();
        out.single("tenon_sold_out_offerings", "Offerings that the cloud has run out of.", sold_out.len() as f64);
        out.gauge("tenon_offering_sold_out", "1 for each offering that the cloud has run out of.");
        for offering in &sold_out {
            let labels = LabelSet::default().with("instance_type", &offering.instance_type);
            out.sample(&labels.with("capacity_type", &offering.capacity_type).with("zone", &offering.zone), 1.0);
        }

        if let Some(history) = history {
            history.write(out, &living, now);
            conditions::write(out, &fleet.pools, &class, now);
            conditions::write(out, &fleet.claims, &class, now);
            conditions::write(out, &fleet.nodes, &class, now);
            nodes::write(out, &fleet, now);
            pods::write(out, &fleet);
        }
    }
}
