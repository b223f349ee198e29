//! Zonal operations, which are accepted at once and succeed or fail later.

use std::time::{Duration, Instant};

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::discovery::matches_whole;
use super::region::{REGION, zone_path};
use super::wire::{Answer, Call, link, require};
use super::{Project, Shared, Vm};

const UUID: &str = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";

pub(super) struct Operation {
    id: u64,
    kind: &'static str,
    zone: String,
    target: (u64, String),
    request_id: Option<String>,
    status: &'static str,
    accepted: (Instant, Timestamp),
    effect: Effect,
}

/// What happens when an operation is done.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// The VM takes this status.
    Become(&'static str),
    /// A VM that was being made vanishes, and any other stays as it is.
    Fail(Failure),
}

#[derive(Clone, Copy)]
pub(super) enum Failure {
    StockOut,
    Quota { spot: bool, limit: u32 },
    Internal,
}

pub(super) async fn run(project: Shared) {
    loop {
        project.lock().advance();
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

impl Project {
    /// Accepts what `start` accepts. A repeated `requestId` gets the first operation instead, even one that failed.
    pub(super) fn operate_once(&mut self, call: &Call, start: fn(&mut Self, &Call) -> Answer<(Vm, Effect)>) -> Answer {
        let request_id = call.parameters.get("requestId");
        let kind = call.method.rsplit('.').next().unwrap_or_default();
        if let Some(id) = request_id {
            let is_zero = id.chars().all(|digit| "0-".contains(digit));
            require(matches_whole(UUID, id).unwrap_or(false) && !is_zero, "requestId must be a UUID, and not zero")?;
            if let Some(first) = self.operations.iter().find(|each| each.request_id.as_ref() == request_id) {
                require(first.kind == kind && first.zone == call.get("zone"), "the requestId is another request's")?;
                return Ok(first.describe());
            }
        }
        let (vm, effect) = start(self, call)?;
        let operation = self.begin(kind, &vm, effect);
        operation.request_id = request_id.cloned();
        Ok(operation.describe())
    }

    pub(super) fn begin(&mut self, kind: &'static str, vm: &Vm, effect: Effect) -> &mut Operation {
        let (id, target, accepted) = (self.next_id(), (vm.id, vm.path()), (Instant::now(), Timestamp::now()));
        let zone = vm.zone.clone();
        self.operations.push_mut(Operation {
            id,
            kind,
            zone,
            target,
            request_id: None,
            status: "PENDING",
            accepted,
            effect,
        })
    }

    pub(super) fn is_under_way(&self, name: &str) -> bool {
        self.operations.iter().any(|operation| operation.status != "DONE" && operation.name() == name)
    }

    pub(super) fn describe_operations(&self, zone: &str) -> Vec<Value> {
        self.operations.iter().filter(|operation| operation.zone == zone).map(Operation::describe).collect()
    }

    fn advance(&mut self) {
        for operation in self.operations.iter_mut().filter(|operation| operation.status != "DONE") {
            let age = operation.accepted.0.elapsed();
            if age >= self.operation_time {
                operation.status = "DONE";
                operation.conclude(&mut self.vms);
            } else if age >= self.operation_time / 2 {
                operation.status = "RUNNING";
            }
        }
    }
}

impl Operation {
    pub fn failure(&self) -> Option<&'static str> {
        match self.effect {
            Effect::Fail(failure) => Some(failure.status_and_code().1),
            Effect::Become(_) => None,
        }
    }

    fn name(&self) -> String {
        format!("operation-{}", self.id)
    }

    fn conclude(&self, vms: &mut Vec<Vm>) {
        let Some(index) = vms.iter().position(|vm| vm.id == self.target.0 && vm.exists()) else { return };
        match self.effect {
            Effect::Fail(_) if self.kind == "insert" => drop(vms.remove(index)),
            // A deletion has overtaken the insertion.
            Effect::Become("RUNNING") if vms[index].status != "PROVISIONING" => {}
            Effect::Become(status) => vms[index].status = status,
            Effect::Fail(_) => {}
        }
    }

    fn describe(&self) -> Value {
        let zone = zone_path(&self.zone);
        let mut described = json!({
            "kind": "compute#operation",
            "id": self.id.to_string(),
            "name": self.name(),
            "operationType": self.kind,
            "status": self.status,
            "progress": if self.status == "DONE" { 100 } else { 0 },
            "insertTime": format!("{:.3}", self.accepted.1),
            "targetId": self.target.0.to_string(),
            "targetLink": link(&self.target.1),
            "zone": link(&zone),
            "selfLink": link(&format!("{zone}/operations/{}", self.name())),
        });
        if let Some(id) = &self.request_id {
            described["clientOperationId"] = id.as_str().into();
        }
        if let ("DONE", Effect::Fail(failure)) = (self.status, self.effect) {
            described["httpErrorStatusCode"] = failure.status_and_code().0.into();
            described["error"] = json!({"errors": [failure.describe(&zone)]});
        }
        described
    }
}

impl Failure {
    fn status_and_code(self) -> (u16, &'static str) {
        match self {
            Self::StockOut => (503, "ZONE_RESOURCE_POOL_EXHAUSTED"),
            Self::Quota { .. } => (403, "QUOTA_EXCEEDED"),
            Self::Internal => (503, "INTERNAL_ERROR"),
        }
    }

    fn describe(self, zone: &str) -> Value {
        let mut error = json!({"code": self.status_and_code().1});
        error["message"] = match self {
            Self::StockOut => format!("The zone '{zone}' does not have enough resources available."),
            Self::Internal => "Internal error. Please try again.".into(),
            Self::Quota { spot, limit } => {
                let name = if spot { "PREEMPTIBLE_CPUS" } else { "CPUS" };
                let metric = format!("compute.googleapis.com/{}", name.to_lowercase());
                error["errorDetails"] = json!([{"quotaInfo": {"metricName": metric, "limit": limit}}]);
                format!("Quota '{name}' exceeded. Limit: {limit}.0 in region {REGION}.")
            }
        }
        .into();
        error
    }
}
