//! EC2's token buckets, and the errors of calls that go wrong.

use std::collections::HashMap;
use std::time::Instant;

use super::wire::{Answer, Call, Refusal};

/// By action: the tokens left, and when they were counted.
#[derive(Default)]
pub(super) struct Buckets(HashMap<String, (f64, Instant)>);

impl Buckets {
    pub fn take_token(&mut self, call: &Call) -> Answer<()> {
        let is_narrow = ["Filter", "MaxResults", "NextToken"].iter().any(|field| call.input.get(field).is_some());
        let (size, refill) = match call.name() {
            _ if call.service() != "ec2" => return Ok(()),
            "CreateTags" => (100.0, 10.0),
            "TerminateInstances" => (100.0, 5.0),
            "RunInstances" => (5.0, 2.0),
            name if !name.starts_with("Describe") => (50.0, 5.0),
            _ if is_narrow => (100.0, 20.0),
            _ => (50.0, 10.0),
        };
        let (tokens, counted) = self.0.entry(call.action.clone()).or_insert((size, Instant::now()));
        *tokens = f64::min(size, *tokens + refill * counted.elapsed().as_secs_f64());
        *counted = Instant::now();
        if *tokens < 1.0 {
            return Err(throttling(call));
        }
        *tokens -= 1.0;
        Ok(())
    }
}

pub(super) fn throttling(call: &Call) -> Refusal {
    let (status, code) = match call.service() {
        "ec2" => (503, "RequestLimitExceeded"),
        "iam" => (400, "Throttling"),
        _ => (400, "ThrottlingException"),
    };
    Refusal { status, code, message: "Rate exceeded".into() }
}

pub(super) fn failure() -> Refusal {
    Refusal { status: 500, code: "InternalError", message: "An internal error has occurred".into() }
}
