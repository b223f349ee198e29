//! A call's way from the socket, past the faults and the policy, to its service.

use std::time::Duration;

use axum::Router;
use axum::body::Bytes;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};

use super::faults::{failure, throttling};
use super::wire::{Answer, Call, refuse};
use super::{Account, Outcome, Shared, ec2, iam, lookups, policy};
use crate::fake::{Fault, no_answer};

pub(super) async fn serve(listener: TcpListener, account: Shared) {
    if let Err(error) = axum::serve(listener, Router::new().fallback(handle).with_state(account.clone())).await {
        account.lock().complaints.insert(format!("the server stopped: {error}"));
    }
}

async fn handle(State(account): State<Shared>, request: Parts, body: Bytes) -> Response {
    let Some(call) = Call::read(&request, &body) else {
        account.lock().complaints.insert(format!("could not read {} {}", request.method, request.uri));
        return StatusCode::BAD_REQUEST.into_response();
    };
    if call.action == "sqs:ReceiveMessage" {
        let deadline = Instant::now() + Duration::from_secs(call.input["WaitTimeSeconds"].as_u64().unwrap_or(0));
        while Instant::now() < deadline && !account.lock().queue.has_visible() {
            sleep(Duration::from_millis(10)).await;
        }
    }
    let answer = answer(&mut account.lock(), &call);
    match answer {
        Some(answer) => call.respond(answer),
        None => no_answer().await,
    }
}

fn answer(account: &mut Account, call: &Call) -> Option<Answer> {
    let fault = account.spoiling.draw();
    if fault.is_some_and(Fault::took_effect) {
        let _lost = perform(account, call);
    }
    let answer = match fault {
        None => Some(perform(account, call)),
        Some(Fault::Throttled) => Some(Err(throttling(call))),
        Some(Fault::Failed { .. }) => Some(Err(failure())),
        Some(Fault::Unanswered { .. }) => None,
    };
    let outcome = match (fault, &answer) {
        (Some(_), _) => Outcome::Spoiled,
        (None, Some(Err(refusal))) => Outcome::Refused(refusal.code),
        (None, _) => Outcome::Answered,
    };
    account.calls.record(&call.action, outcome);
    answer
}

fn perform(account: &mut Account, call: &Call) -> Answer {
    account.buckets.take_token(call)?;
    policy::authorize(account, call)?;
    match call.service() {
        "ec2" => ec2::perform(account, call),
        "iam" => iam::perform(account, call),
        "sqs" => Ok(account.queue.perform(call)),
        "ssm" => lookups::parameter(call),
        "eks" => Ok(lookups::cluster()),
        "pricing" => Ok(lookups::products(call)),
        other => refuse("InvalidAction", other),
    }
}
