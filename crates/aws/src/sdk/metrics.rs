//! The provider's own series, with Karpenter's names and labels.

use prometheus::{
    Histogram, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, Opts, Registry, Result, exponential_buckets,
};

const NAMESPACE: &str = "karpenter_interruption";

pub(crate) struct Metrics {
    pub received: IntCounterVec,
    pub deleted: IntCounter,
    pub queue_seconds: Histogram,
    pub unhealthy: IntCounterVec,
    batch_seconds: HistogramVec,
    batch_size: HistogramVec,
}

/// The series of one kind of shared call.
pub(crate) struct BatchMetrics {
    pub seconds: Histogram,
    pub size: Histogram,
}

impl Metrics {
    pub fn new() -> Result<Self> {
        let options = |name, help| Opts::new(name, help).namespace(NAMESPACE);
        let queued = options("message_queue_duration_seconds", "Time from an event until it was acted on.");
        let batches = |name, help, least| {
            let options = HistogramOpts::new(name, help).namespace("karpenter_cloudprovider_batcher");
            HistogramVec::new(options.buckets(exponential_buckets(least, 2.0, 11)?), &["batcher"])
        };
        Ok(Self {
            batch_seconds: batches("batch_time_seconds", "How long a call waited for others to share it.", 0.025)?,
            batch_size: batches("batch_size", "Requests that shared a call.", 1.0)?,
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

    pub fn batcher(&self, name: &str) -> BatchMetrics {
        let [seconds, size] = [&self.batch_seconds, &self.batch_size].map(|all| all.with_label_values(&[name]));
        BatchMetrics { seconds, size }
    }

    pub fn register(&self, registry: &Registry) -> Result<()> {
        registry.register(Box::new(self.batch_seconds.clone()))?;
        registry.register(Box::new(self.batch_size.clone()))?;
        registry.register(Box::new(self.received.clone()))?;
        registry.register(Box::new(self.deleted.clone()))?;
        registry.register(Box::new(self.queue_seconds.clone()))?;
        registry.register(Box::new(self.unhealthy.clone()))
    }
}
