//! Reads the objects that buffers name, one by one. A watch would send every workload's template.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use serde_json::value::RawValue;
use tenon_api::buffer::{Reading, TemplateRef};
use tokio::time::Instant;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::queue::{Next, Worker, repeat};

pub(crate) const BUFFERS: &str = "CapacityBuffer";
/// Until they are read the buffers' nodes look empty, so nothing may act.
pub(crate) const TEMPLATES: &str = "the templates of CapacityBuffers";

/// Between two readings of one object: this for each that is named, and at least the period.
const PACE: Duration = Duration::from_millis(100);
const PERIOD: Duration = Duration::from_secs(5);
const AT_ONCE: usize = 16;

struct Templates {
    context: Arc<Context>,
    /// When those that are held are read again.
    due: Instant,
}

pub(crate) async fn follow_templates(context: Arc<Context>) {
    context.unsynced.subscribe().wait_for(|kinds| !kinds.contains(&BUFFERS)).await.ok();
    let alarms = context.alarms.clone();
    repeat(Templates { context, due: Instant::now() }, "buffer templates", &alarms.templates).await;
}

impl Worker for Templates {
    async fn step(&mut self) -> Result<Next> {
        let (context, now) = (&*self.context, Instant::now());
        let (named, wanted) = {
            let index = &mut context.state().index;
            let named = index.named_templates();
            index.forget_templates_but(&named);
            let wanted = named.iter().filter(|target| self.due <= now || !index.has_template(target));
            (named.len(), wanted.cloned().collect::<Vec<_>>())
        };
        let mut outcome = Ok(());
        for some in wanted.chunks(AT_ONCE) {
            let reads: Vec<_> = some.iter().map(|target| read(context, target)).collect();
            outcome = join_all(reads).await.into_iter().fold(outcome, Result::and);
        }
        if self.due <= now {
            self.due = Instant::now() + PERIOD.max(PACE * named as u32);
        }
        outcome?;
        context.mark_synced(TEMPLATES);
        Ok(if named == 0 { Next::WhenWoken } else { Next::After(self.due.saturating_duration_since(Instant::now())) })
    }
}

/// After a passing failure, the last reading stands.
async fn read(context: &Context, target: &TemplateRef) -> Result<()> {
    let reading = match context.api.get::<Box<RawValue>>(&target.path()).await {
        Ok(object) => Reading::of(object.get()),
        Err(Error::Refused { request, code, message }) => {
            Reading::of_refusal(code, &message).ok_or(Error::Refused { request, code, message })?
        }
        Err(error) => return Err(error),
    };
    context.observe(target.with(reading));
    Ok(())
}
