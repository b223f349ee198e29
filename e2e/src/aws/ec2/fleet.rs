//! Instant fleets. They fill from the cheapest pool up, and report each pool that failed on the way.

use std::collections::BTreeSet;

use k8s_openapi::jiff::Timestamp;
use serde_json::{Value, json};

use super::template;
use crate::aws::account::Template;
use crate::aws::region::{self, IMAGES, Image, TYPES, Tags, Type, ZONES};
use crate::aws::wire::{Answer, Call, list, refuse, tags_for, text};
use crate::aws::{Account, Instance};

struct Pool {
    template: Template,
    kind: &'static Type,
    image: &'static Image,
    zone: usize,
    priority: f64,
}

pub(in crate::aws) fn is_spot(call: &Call) -> bool {
    call.input["TargetCapacitySpecification"]["DefaultTargetCapacityType"] == "spot"
}

pub(in crate::aws) fn launch_tags(call: &Call, template: &Template, resource: &str) -> Tags {
    tags_for(&template.data, resource).into_iter().chain(tags_for(&call.input, resource)).collect()
}

pub(super) fn create(account: &mut Account, call: &Call) -> Answer {
    let spot = is_spot(call);
    let target = call.input.text("/TargetCapacitySpecification/TotalTargetCapacity").parse::<usize>();
    let (Ok(mut wanted), "instant") = (target, call.input.text("/Type")) else {
        return refuse("InvalidParameterValue", "The fleet must be instant and have a total target capacity");
    };
    let mut pools = pools(account, call)?;
    let options = if spot { "SpotOptions" } else { "OnDemandOptions" };
    let by_priority = text(&call.input[options]["AllocationStrategy"]).ends_with("prioritized");
    let rank = |pool: &Pool| if by_priority { pool.priority } else { pool.kind.price(spot) };
    pools.sort_by(|a, b| rank(a).total_cmp(&rank(b)));

    let (mut filled, mut errors) = (Vec::new(), Vec::new());
    for pool in &pools {
        let mut entry = pool.describe(spot);
        let mut ids = Vec::new();
        while wanted > 0 {
            match launch(account, call, pool) {
                Ok(id) => ids.push(id),
                Err(refusal) => {
                    let mut error = entry.clone();
                    (error["errorCode"], error["errorMessage"]) = (refusal.code.into(), refusal.message.into());
                    errors.push(error);
                    break;
                }
            }
            wanted -= 1;
        }
        if !ids.is_empty() {
            (entry["instanceIds"], entry["instanceType"]) = (ids.into(), pool.kind.name.into());
            filled.push(entry);
        }
    }
    Ok(json!({"fleetId": account.new_id("fleet"), "fleetInstanceSet": filled, "errorSet": errors}))
}

fn pools(account: &Account, call: &Call) -> Answer<Vec<Pool>> {
    let (mut pools, mut seen) = (Vec::new(), BTreeSet::new());
    for config in call.input.items("/LaunchTemplateConfigs") {
        let named = &config["LaunchTemplateSpecification"];
        let template = template(account, named)?;
        if named["Version"].is_null() {
            return refuse("MissingParameter", "A launch template needs a version");
        }
        for choice in list(&config["Overrides"]) {
            let image = choice.get("ImageId").unwrap_or(&template.data["ImageId"]);
            let (Some(kind), Some(image), Some(zone)) = (
                TYPES.iter().find(|kind| choice["InstanceType"] == kind.name),
                IMAGES.iter().find(|known| *image == known.id),
                (0..ZONES.len()).find(|zone| choice["SubnetId"] == region::subnet_id(*zone)),
            ) else {
                return refuse("InvalidFleetConfig", format!("No such type, image or subnet: {choice}"));
            };
            if !seen.insert((kind.name, zone)) {
                return refuse("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools");
            }
            let priority = text(&choice["Priority"]).parse().unwrap_or(f64::MAX);
            pools.push(Pool { template: template.clone(), kind, image, zone, priority });
        }
    }
    Ok(pools)
}

fn launch(account: &mut Account, call: &Call, pool: &Pool) -> Answer<String> {
    let (data, spot) = (&pool.template.data, is_spot(call));
    let name = data.text("/IamInstanceProfile/Name");
    if !account.profiles.get(name).is_some_and(|profile| profile.role.is_some() && account.has_spread(profile.created))
    {
        return refuse(
            "InvalidParameterValue",
            format!("Value ({name}) is invalid. Invalid IAM Instance Profile name"),
        );
    }
    if pool.image.architecture != pool.kind.architecture {
        return refuse("InvalidParameterValue", "The architectures of the instance type and the AMI differ");
    }
    if !spot && !tags_for(data, "spot-instances-request").is_empty() {
        return refuse("InvalidParameterValue", "Tags for spot-instances-request need a Spot request");
    }
    match account.stock.get_mut(&(pool.kind.name, pool.zone, spot)) {
        Some(0) => return refuse("InsufficientInstanceCapacity", "There is no capacity that matches your request"),
        Some(left) => *left -= 1,
        None => {}
    }
    let groups = data.pointer("/NetworkInterface/0/SecurityGroupId").unwrap_or(&data["SecurityGroupId"]);
    let id = account.new_id("i");
    account.instances.push(Instance {
        id: id.clone(),
        spot,
        tags: launch_tags(call, &pool.template, "instance"),
        user_data: pool.template.user_data.clone(),
        kind: pool.kind,
        image: pool.image,
        zone: pool.zone,
        security_groups: list(groups).into(),
        // A fleet gives its instances tokens of its own making.
        client_token: format!("fleet-{id}"),
        launched: Timestamp::now(),
        terminated: None,
    });
    Ok(id)
}

impl Pool {
    fn describe(&self, spot: bool) -> Value {
        json!({
            "lifecycle": if spot { "spot" } else { "on-demand" },
            "launchTemplateAndOverrides": {
                "launchTemplateSpecification": {"launchTemplateId": self.template.id, "version": "1"},
                "overrides": {
                    "instanceType": self.kind.name,
                    "subnetId": region::subnet_id(self.zone),
                    "availabilityZone": ZONES[self.zone],
                    "imageId": self.image.id,
                },
            },
        })
    }
}
