//! A call's way from the socket, past the discovery documents and the faults, to its service.

use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::Response;
use http::request::Parts;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};

use super::discovery::{Discovery, Method};
use super::wire::{Answer, Call, Refusal, respond};
use super::{Outcome, Project, Shared, services};
use crate::fake::{Fault, no_answer};

/// How long `wait` blocks before it returns an unfinished operation.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub(super) async fn serve(listener: TcpListener, discovery: &'static Discovery, project: Shared) {
    let router = Router::new().fallback(handle).with_state((discovery, project.clone()));
    if let Err(error) = axum::serve(listener, router).await {
        project.lock().complaints.insert(format!("the server stopped: {error}"));
    }
}

async fn handle(
    State((discovery, project)): State<(&'static Discovery, Shared)>,
    request: Parts,
    body: Bytes,
) -> Response {
    let (method, call) = match discovery.check_request(&request, &body) {
        Ok(checked) => checked,
        Err(error) => {
            project.lock().complaints.insert(format!("{} {}: {error:#}", request.method, request.uri.path()));
            return respond(Err(Refusal::invalid(error)));
        }
    };
    if call.method == "compute.zoneOperations.wait" {
        let deadline = Instant::now() + LONGEST_WAIT;
        while Instant::now() < deadline && project.lock().is_under_way(call.get("operation")) {
            sleep(Duration::from_millis(10)).await;
        }
    }
    let answer = answer(&mut project.lock(), &method, &call);
    match answer {
        Some(answer) => respond(answer),
        None => no_answer().await,
    }
}

fn answer(project: &mut Project, method: &Method, call: &Call) -> Option<Answer> {
    let Some(fault) = project.spoiling.draw() else {
        let answer = perform(project, method, call);
        let outcome = answer.as_ref().map_or_else(|refusal| Outcome::Refused(refusal.reason), |_| Outcome::Answered);
        project.calls.record(call.method, outcome);
        return Some(answer);
    };
    project.calls.record(call.method, Outcome::Spoiled);
    if fault.took_effect() {
        let _lost = perform(project, method, call);
    }
    match fault {
        Fault::Throttled => {
            // Google's crates show a different reason when there are details, so both forms are sent.
            let detail = project.count(|_, _| true).is_multiple_of(2).then_some("RATE_LIMIT_EXCEEDED");
            Some(Err(Refusal { detail, ..Refusal::new(403, "rateLimitExceeded", "Rate Limit Exceeded") }))
        }
        Fault::Failed { .. } => Some(Err(Refusal::new(503, "backendError", "Internal error. Please try again."))),
        Fault::Unanswered { .. } => None,
    }
}

fn perform(project: &mut Project, method: &Method, call: &Call) -> Answer {
    let answer = services::perform(project, call);
    let complaint = match &answer {
        Ok(reply) => method.check_reply(reply).err().map(|error| format!("{error:#}")),
        Err(refusal) => (refusal.status == 400 && !project.rejecting_metadata).then(|| refusal.message.clone()),
    };
    project.complaints.extend(complaint.map(|complaint| format!("{}: {complaint}", call.method)));
    answer
}
