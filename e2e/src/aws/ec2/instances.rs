//! Changes to instances. One id that is unknown, or not yet known, fails the whole call.

use std::time::Instant;

use serde_json::json;

use crate::aws::wire::{Answer, Call, refuse, tags, text};
use crate::aws::{Account, Instance};

pub(super) fn tag(account: &mut Account, call: &Call) -> Answer {
    for instance in named(account, call, "/ResourceId")? {
        instance.tags.extend(tags(&call.input["Tag"]));
    }
    Ok(json!({"return": true}))
}

pub(super) fn terminate(account: &mut Account, call: &Call) -> Answer {
    let changes = named(account, call, "/InstanceId")?.into_iter().map(|instance| {
        let previous = instance.state();
        instance.terminated.get_or_insert_with(Instant::now);
        json!({"instanceId": instance.id, "previousState": previous, "currentState": instance.state()})
    });
    Ok(json!({"instancesSet": changes.collect::<Vec<_>>()}))
}

fn named<'a>(account: &'a mut Account, call: &Call, field: &str) -> Answer<Vec<&'a mut Instance>> {
    let ids: Vec<_> = call.input.items(field).iter().map(text).collect();
    let is_known = |id: &str| account.instances.iter().any(|each| each.id == id && account.has_spread(each.launched));
    if let Some(id) = ids.iter().find(|id| !is_known(id)) {
        return refuse("InvalidInstanceID.NotFound", format!("The instance ID '{id}' does not exist"));
    }
    Ok(account.instances.iter_mut().filter(|instance| ids.contains(&instance.id.as_str())).collect())
}
