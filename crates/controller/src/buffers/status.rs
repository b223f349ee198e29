//! The status of CapacityBuffers, and their Events.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tenon_api::buffer::{CapacityBuffer, CapacityBufferStatus};
use tenon_api::conditions::{PROVISIONING, READY_FOR_PROVISIONING};
use tenon_api::{Conditioned, Verdict};

use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::index::{Units, Unresolved};
use crate::queue::{Next, Worker};
use crate::state::State;

/// The status follows plans and nodes, which change too often to be woken by.
const PERIOD: Duration = Duration::from_secs(1);
const REMINDER: Duration = Duration::from_mins(30);

pub(crate) struct BufferStatus(pub Arc<Context>);

impl Worker for BufferStatus {
    async fn step(&mut self) -> Result<Next> {
        let (context, mut outcome) = (&*self.0, Ok(()));
        let buffers = context.state().index.resolve_buffers();
        for (buffer, units) in &buffers {
            let warn = |reason, message: String| {
                context.events.publish(Subject::of(&**buffer).warning(reason, message).muted_for(REMINDER));
            };
            if let Err(why) = units {
                warn(why.reason, why.message.clone());
            }
            if let Err(idle) = buffer.idle_fields().into_result() {
                warn("FieldHasNoEffect", idle.to_string());
            }
            let judged = judge(&context.state(), buffer, units, context.clock.now());
            if judged.status != buffer.status {
                outcome = outcome.and(context.edit_status(&**buffer, |buffer| *buffer = judged).await);
            }
        }
        outcome?;
        if buffers.is_empty() {
            return Ok(Next::WhenWoken);
        }
        tokio::time::sleep(PERIOD).await;
        Ok(Next::Now)
    }
}

fn judge(state: &State, buffer: &CapacityBuffer, units: &Result<Units, Unresolved>, now: Timestamp) -> CapacityBuffer {
    let (mut judged, resolved) = (buffer.clone(), units.as_ref().ok());
    let template = buffer.spec.pod_template_ref.clone().zip(resolved);
    judged.status = Some(CapacityBufferStatus {
        replicas: Some(resolved.map_or(0, |units| units.count as i32)),
        pod_template_generation: template.as_ref().and_then(|(_, units)| units.generation),
        pod_template_ref: template.map(|(name, _)| name),
        provisioning_strategy: buffer.spec.provisioning_strategy.clone(),
        conditions: buffer.conditions().to_vec(),
    });
    let ready = match units {
        Ok(_) => Verdict::true_because("Resolved", "its template has been read"),
        Err(why) => Verdict::false_because(why.reason, &why.message),
    };
    judged.set_condition(READY_FOR_PROVISIONING, ready, now);
    let provisioning = match resolved.map(|units| units.count) {
        None => Verdict::false_because("NotReadyForProvisioning", "ReadyForProvisioning says why"),
        Some(0) => Verdict::false_because("BufferEmpty", "it asks for no unit"),
        // What the last leader found stands until this one has planned.
        Some(_) if state.intent.is_none() => return judged,
        Some(count) if state.index.units_at_hand(buffer, count) == count => {
            Verdict::true_because("FitsExistingCapacity", "every unit has room on a Ready node")
        }
        Some(_) => Verdict::false_because("RequiresNewCapacity", "some units have no room on a Ready node"),
    };
    judged.set_condition(PROVISIONING, provisioning, now);
    judged
}
