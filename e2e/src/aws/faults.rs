//! EC2's token buckets, and calls that go wrong by chance.

use std::collections::HashMap;
use std::time::Instant;

use super::wire::{Answer, Call, Refusal};

pub(super) struct Faults {
    pub share: f64,
    dice: fastrand::Rng,
    /// By action: the tokens left, and when they were counted.
    buckets: HashMap<String, (f64, Instant)>,
}

#[derive(Clone, Copy)]
pub(super) enum Fault {
    Throttled,
    Failed { took_effect: bool },
    Unanswered { took_effect: bool },
}

impl Default for Faults {
    fn default() -> Self {
        Self { share: 0.0, dice: fastrand::Rng::with_seed(1), buckets: HashMap::new() }
    }
}

impl Faults {
    pub fn draw(&mut self) -> Option<Fault> {
        let took_effect = self.dice.bool();
        let faults = [Fault::Throttled, Fault::Failed { took_effect }, Fault::Unanswered { took_effect }];
        self.dice.choice(faults).filter(|_| self.dice.f64() < self.share)
    }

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
        let (tokens, counted) = self.buckets.entry(call.action.clone()).or_insert((size, Instant::now()));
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
