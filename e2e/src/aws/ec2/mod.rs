//! EC2's actions.

mod describe;
mod fleet;
mod instances;
mod search;
mod templates;

pub(super) use fleet::{is_spot, launch_tags};
pub(super) use templates::template;

use super::Account;
use super::wire::{Answer, Call, Refusal, refuse};

pub(super) fn perform(account: &mut Account, call: &Call) -> Answer {
    if call.is_dry_run() {
        if call.name() == "RunInstances" {
            template(account, &call.input["LaunchTemplate"])?;
        }
        return Err(Refusal { status: 412, code: "DryRunOperation", message: "Request would have succeeded".into() });
    }
    match call.name() {
        "CreateFleet" => once(account, call, 64, fleet::create),
        "CreateLaunchTemplate" => once(account, call, 128, templates::create),
        "DeleteLaunchTemplate" => templates::delete(account, call),
        "CreateTags" => instances::tag(account, call),
        "TerminateInstances" => instances::terminate(account, call),
        _ => describe::perform(account, call),
    }
}

/// A repeated client token gets the first answer again, errors and all, if the request is the same.
fn once(account: &mut Account, call: &Call, longest: usize, action: fn(&mut Account, &Call) -> Answer) -> Answer {
    let Some(token) = call.input["ClientToken"].as_str() else { return action(account, call) };
    if token.len() > longest || !token.is_ascii() {
        return refuse("InvalidParameterValue", format!("A client token has at most {longest} ASCII characters"));
    }
    let key = (call.action.clone(), token.to_owned());
    match account.tokens.get(&key) {
        Some((request, answer)) if **request == *call.input => Ok(answer.clone()),
        Some(_) => refuse("IdempotentParameterMismatch", "The client token was used with other parameters"),
        None => {
            let answer = action(account, call)?;
            account.tokens.insert(key, (call.input.clone(), answer.clone()));
            Ok(answer)
        }
    }
}
