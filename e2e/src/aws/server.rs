//! A call's way from the socket, past the faults and the policy, to its service.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::request::Parts;
use tokio::net::TcpListener;
use tokio::time::{Instant, sleep};

use super::faults::{Fault, failure, throttling};
use super::wire::{Answer, Call, refuse};
use super::{Account, Outcome, Shared, ec2, iam, lookups, policy};

/// How long an unanswered call hangs before its connection is cut.
const SILENCE: Duration = Duration::from_secs(2);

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
    if let Some(answer) = answer {
        return call.respond(answer);
    }
    sleep(SILENCE).await;
    Body::from_stream(futures::stream::iter([io::Result::<Bytes>::Err(io::ErrorKind::ConnectionReset.into())]))
        .into_response()
}

fn answer(account: &mut Account, call: &Call) -> Option<Answer> {
    let fault = account.faults.draw();
    if let Some(Fault::Failed { took_effect: true } | Fault::Unanswered { took_effect: true }) = fault {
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
    *account.calls.entry((call.action.clone(), outcome)).or_default() += 1;
    answer
}

fn perform(account: &mut Account, call: &Call) -> Answer {
    account.faults.take_token(call)?;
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
