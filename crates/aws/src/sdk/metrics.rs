//! The provider's own series, with Karpenter's names and labels.

use prometheus::{Histogram, HistogramOpts, IntCounter, IntCounterVec, Opts, Registry, Result, exponential_buckets};

const NAMESPACE: &str = "karpenter_interruption";

pub(crate) struct Metrics {
    pub received: IntCounterVec,
    pub deleted: IntCounter,
    pub queue_seconds: Histogram,
    pub unhealthy: IntCounterVec,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let options = |name, help| Opts::new(name, help).namespace(NAMESPACE);
        let queued = options("message_queue_duration_seconds", "Time from an event until it was acted on.");
        Ok(Self {
            received: IntCounterVec::new(options("received_messages_total", "Messages received."), &["message_type"])?,
            deleted: IntCounter::with_opts(options("deleted_messages_total", "Messages deleted."))?,
            queue_seconds: Histogram::with_opts(
                HistogramOpts::from(queued).buckets(exponential_buckets(0.25, 2.0, 12)?),
            )?,
            unhealthy: IntCounterVec::new(
                options("instance_status_unhealthy_total", "This cluster's instances that EC2 found unhealthy."),
                &["category"],
            )?,
        })
    }

    pub fn register(&self, registry: &Registry) -> Result<()> {
        registry.register(Box::new(self.received.clone()))?;
        registry.register(Box::new(self.deleted.clone()))?;
        registry.register(Box::new(self.queue_seconds.clone()))?;
        registry.register(Box::new(self.unhealthy.clone()))
    }
}
