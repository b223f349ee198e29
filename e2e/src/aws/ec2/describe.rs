//! The Describe calls.

use serde_json::{Value, json};

use super::search::Search;
use crate::aws::region::{self, IMAGES, Image, TYPES, Type, ZONES};
use crate::aws::wire::{Answer, Call, list, refuse, tag_set};
use crate::aws::{Account, Instance};

pub(super) fn perform(account: &mut Account, call: &Call) -> Answer {
    let small = |set, ids, filters| Search { set, ids, filters, page: 2, always_pages: false };
    let catalog = |set, filters| Search { set, ids: &[], filters, page: 5, always_pages: true };
    let of_instances = |set, filters| Search {
        set,
        ids: &[("InstanceId", "instanceId", "InvalidInstanceID.NotFound")],
        filters,
        page: 25,
        always_pages: false,
    };
    let known = account.instances.iter().filter(|instance| account.has_spread(instance.launched));
    let pools = TYPES.iter().flat_map(|kind| (0..ZONES.len()).map(move |zone| (kind, zone)));
    match call.name() {
        "DescribeInstanceTypes" => {
            let filters = &[
                ("supported-virtualization-type", "/supportedVirtualizationTypes/0"),
                ("processor-info.supported-architecture", "/processorInfo/supportedArchitectures/0"),
            ];
            catalog("instanceTypeSet", filters).run(call, TYPES.iter().map(Type::describe).collect())
        }
        "DescribeInstanceTypeOfferings" => {
            let by = call.input["LocationType"].as_str().unwrap_or("region");
            let offering = |(kind, zone): (&Type, usize)| {
                let location = match by {
                    "availability-zone" => ZONES[zone].into(),
                    "availability-zone-id" => region::zone_id(zone),
                    _ => region::NAME.into(),
                };
                json!({"instanceType": kind.name, "locationType": by, "location": location})
            };
            catalog("instanceTypeOfferingSet", &[("location", "/location")]).run(call, pools.map(offering).collect())
        }
        "DescribeSpotPriceHistory" => catalog("spotPriceHistorySet", &[]).run(call, pools.map(spot_price).collect()),
        "DescribeSubnets" => {
            let ids = &[("SubnetId", "subnetId", "InvalidSubnetID.NotFound")];
            small("subnetSet", ids, &[("subnet-id", "/subnetId"), ("state", "/state")]).run(call, region::subnets())
        }
        "DescribeSecurityGroups" => {
            let ids = &[("GroupId", "groupId", "InvalidGroup.NotFound")];
            let filters = &[("group-id", "/groupId"), ("group-name", "/groupName")];
            small("securityGroupInfo", ids, filters).run(call, region::security_groups())
        }
        "DescribeImages" => {
            let ids = &[("ImageId", "imageId", "InvalidAMIID.NotFound")];
            let filters = &[("image-id", "/imageId"), ("name", "/name"), ("state", "/imageState")];
            small("imagesSet", ids, filters).run(call, IMAGES.iter().map(Image::describe).collect())
        }
        "DescribeLaunchTemplates" => {
            let ids = &[
                ("LaunchTemplateName", "launchTemplateName", "InvalidLaunchTemplateName.NotFoundException"),
                ("LaunchTemplateId", "launchTemplateId", "InvalidLaunchTemplateId.NotFound"),
            ];
            let known = account.templates.iter().filter(|template| account.has_spread(template.created));
            small("launchTemplates", ids, &[("launch-template-name", "/launchTemplateName")])
                .run(call, known.map(|template| template.describe()).collect())
        }
        "DescribeInstances" => {
            let filters = &[
                ("instance-id", "/instanceId"),
                ("instance-state-name", "/instanceState/name"),
                ("client-token", "/clientToken"),
            ];
            let mut output = of_instances("reservationSet", filters).run(call, known.map(instance).collect())?;
            let found = list(&output["reservationSet"]).iter();
            output["reservationSet"] = found.map(|instance| json!({"instancesSet": [instance]})).collect();
            Ok(output)
        }
        "DescribeInstanceStatus" => {
            let filters = &[
                ("instance-state-name", "/instanceState/name"),
                ("instance-status.status", "/instanceStatus/status"),
                ("system-status.status", "/systemStatus/status"),
                ("event.code", "/eventsSet/0/code"),
            ];
            of_instances("instanceStatusSet", filters)
                .run(call, known.filter(|instance| instance.is_running()).map(status).collect())
        }
        "DescribeCapacityReservations" => small("capacityReservationSet", &[], &[]).run(call, Vec::new()),
        "DescribePlacementGroups" => small("placementGroupSet", &[], &[]).run(call, Vec::new()),
        other => {
            account.complaints.insert(format!("the fake has no ec2:{other}"));
            refuse("InvalidAction", other)
        }
    }
}

fn spot_price((kind, zone): (&Type, usize)) -> Value {
    json!({
        "instanceType": kind.name,
        "availabilityZone": ZONES[zone],
        "availabilityZoneId": region::zone_id(zone),
        "productDescription": "Linux/UNIX",
        "spotPrice": format!("{:.6}", kind.price(true)),
        "timestamp": region::LONG_AGO,
    })
}

fn instance(instance: &Instance) -> Value {
    json!({
        "instanceId": instance.id,
        "instanceType": instance.kind.name,
        "architecture": instance.kind.architecture,
        "imageId": instance.image.id,
        "instanceState": instance.state(),
        "privateDnsName": instance.host_name(),
        "launchTime": format!("{:.0}", instance.launched),
        "clientToken": instance.client_token,
        "placement": {
            "availabilityZone": ZONES[instance.zone],
            "availabilityZoneId": region::zone_id(instance.zone),
            "tenancy": "default",
        },
        "subnetId": region::subnet_id(instance.zone),
        "groupSet": instance.security_groups.iter().map(|id| json!({"groupId": id})).collect::<Vec<_>>(),
        "instanceLifecycle": instance.spot.then_some("spot"),
        "spotInstanceRequestId": instance.spot.then(|| format!("sir-{}", instance.id)),
        "tagSet": tag_set(&instance.tags),
    })
}

fn status(instance: &Instance) -> Value {
    let passed = json!({"status": "ok", "details": [{"name": "reachability", "status": "passed"}]});
    json!({
        "instanceId": instance.id,
        "availabilityZone": ZONES[instance.zone],
        "instanceState": instance.state(),
        "instanceStatus": passed,
        "systemStatus": passed,
    })
}
