//! Launch templates, named by their content so that one never changes.

use aws_sdk_ec2::types::{
    CapacityReservationPreference, CapacityReservationTarget, ConnectionTrackingSpecificationRequest,
    LaunchTemplateBlockDeviceMappingRequest, LaunchTemplateCapacityReservationSpecificationRequest,
    LaunchTemplateCpuOptionsRequest, LaunchTemplateEbsBlockDeviceRequest, LaunchTemplateEnclaveOptionsRequest,
    LaunchTemplateIamInstanceProfileSpecificationRequest, LaunchTemplateInstanceMarketOptionsRequest,
    LaunchTemplateInstanceMetadataOptionsRequest,
    LaunchTemplateInstanceNetworkInterfaceSpecificationRequest as Interface, LaunchTemplatePlacementRequest,
    LaunchTemplateTagSpecificationRequest, LaunchTemplatesMonitoringRequest, MarketType, RequestLaunchTemplateData,
    ResourceType, Tenancy,
};
use base64::prelude::{BASE64_STANDARD, Engine};
use tenon_cloud::short_digest;
use tenon_model::{Labels, Taint};

use super::fleet::Market;
use super::resolve::Resolved;
use super::tags::{self, Tags};
use crate::class::{BlockDeviceMapping, InterfaceType};
use crate::user_data::{self, Bootstrap, UserDataError};

pub(crate) const PREFIX: &str = "karpenter.k8s.aws/";

/// What a template takes from the claim.
#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub pool: String,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub market: Market,
    pub enclaves: bool,
    pub partition: Option<i32>,
}

/// What a template takes from the offering.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Variant {
    pub image_id: String,
    pub max_pods: Option<i64>,
    pub efa_interfaces: i32,
    pub dedicated: bool,
    pub reservation_id: Option<String>,
}

pub(crate) struct Template {
    pub name: String,
    pub data: RequestLaunchTemplateData,
    pub tags: Tags,
}

impl Template {
    pub fn new(resolved: &Resolved, node: &Node, variant: &Variant) -> Result<Self, UserDataError> {
        let Resolved { class, cluster, .. } = resolved;
        let (spec, max_pods) = (&class.spec, variant.max_pods);
        let user_data =
            user_data::render(&Bootstrap { spec, cluster, labels: &node.labels, taints: &node.taints, max_pods })?;
        let tags = tags::of_launch(&cluster.name, class, &node.pool);
        // An on-demand launch fails if it is asked to tag a spot request.
        let spot_request = (node.market == Market::Spot).then_some(ResourceType::SpotInstancesRequest);
        let tagged = [ResourceType::NetworkInterface].into_iter().chain(spot_request).map(|resource| {
            let specification = LaunchTemplateTagSpecificationRequest::builder().resource_type(resource);
            specification.set_tags(Some(tags::to_sdk(&tags))).build()
        });
        let metadata = LaunchTemplateInstanceMetadataOptionsRequest::builder()
            .http_endpoint(spec.metadata_options.http_endpoint.as_str().into())
            .http_protocol_ipv6(spec.metadata_options.http_protocol_ipv6.as_str().into())
            .http_put_response_hop_limit(spec.metadata_options.http_put_response_hop_limit)
            .http_tokens(spec.metadata_options.http_tokens.as_str().into())
            // An account's default may turn this on, and EC2 then refuses tag keys that have a slash.
            .instance_metadata_tags("disabled".into());
        let profile = LaunchTemplateIamInstanceProfileSpecificationRequest::builder().name(&resolved.instance_profile);
        let monitoring = LaunchTemplatesMonitoringRequest::builder().enabled(spec.detailed_monitoring == Some(true));
        let placement = LaunchTemplatePlacementRequest::builder()
            .set_tenancy(variant.dedicated.then_some(Tenancy::Dedicated))
            .set_group_id(resolved.placement_group.as_ref().map(|group| group.id.clone()))
            .set_partition_number(node.partition);
        let nested = |switch: crate::class::Switch| {
            LaunchTemplateCpuOptionsRequest::builder().nested_virtualization(switch.as_str().into()).build()
        };
        let market = match node.market {
            Market::Block => Some(MarketType::CapacityBlock),
            Market::Interruptible => Some(MarketType::InterruptibleCapacityReservation),
            Market::Spot | Market::OnDemand | Market::Reservation => None,
        };
        let disks: Vec<_> = spec.block_devices().into_iter().map(disk).collect();
        let data = RequestLaunchTemplateData::builder()
            .image_id(&variant.image_id)
            .iam_instance_profile(profile.build())
            .set_user_data((!user_data.is_empty()).then(|| BASE64_STANDARD.encode(&user_data)))
            .set_block_device_mappings((!disks.is_empty()).then_some(disks))
            .set_network_interfaces(Some(interfaces(resolved, variant.efa_interfaces)))
            .metadata_options(metadata.build())
            .monitoring(monitoring.build())
            .set_placement((variant.dedicated || resolved.placement_group.is_some()).then(|| placement.build()))
            .set_cpu_options(spec.nested_virtualization().map(nested))
            .set_enclave_options(
                node.enclaves.then(|| LaunchTemplateEnclaveOptionsRequest::builder().enabled(true).build()),
            )
            .set_instance_market_options(
                market.map(|market| LaunchTemplateInstanceMarketOptionsRequest::builder().market_type(market).build()),
            )
            .capacity_reservation_specification(reservation(variant.reservation_id.as_deref()))
            .set_tag_specifications(Some(tagged.collect()))
            .build();
        // The SDK leaves user data out of what it prints.
        let hash = short_digest(&format!("{data:?}{user_data}"), 16);
        Ok(Self { name: format!("{PREFIX}{hash}"), data, tags })
    }
}

/// Left to itself, an on-demand instance would fill an open reservation that the class did not select.
fn reservation(id: Option<&str>) -> LaunchTemplateCapacityReservationSpecificationRequest {
    let specification = LaunchTemplateCapacityReservationSpecificationRequest::builder();
    match id {
        Some(id) => specification
            .capacity_reservation_preference(CapacityReservationPreference::CapacityReservationsOnly)
            .capacity_reservation_target(CapacityReservationTarget::builder().capacity_reservation_id(id).build()),
        None => specification.capacity_reservation_preference(CapacityReservationPreference::None),
    }
    .build()
}

fn disk(mapping: BlockDeviceMapping) -> LaunchTemplateBlockDeviceMappingRequest {
    let ebs = mapping.ebs.map(|ebs| {
        LaunchTemplateEbsBlockDeviceRequest::builder()
            .set_volume_size(ebs.size_gib())
            .set_snapshot_id(ebs.snapshot_id)
            .set_volume_type(ebs.volume_type.map(|kind| kind.as_str().into()))
            .set_iops(ebs.iops)
            .set_throughput(ebs.throughput)
            .set_encrypted(ebs.encrypted)
            .set_kms_key_id(ebs.kms_key_id)
            .set_delete_on_termination(ebs.delete_on_termination)
            .set_volume_initialization_rate(ebs.volume_initialization_rate)
            .build()
    });
    LaunchTemplateBlockDeviceMappingRequest::builder().set_device_name(mapping.device_name).set_ebs(ebs).build()
}

/// The class's own, or else an EFA on each of `efa` cards, or else one plain interface.
fn interfaces(resolved: &Resolved, efa: i32) -> Vec<Interface> {
    let spec = &resolved.class.spec;
    let ipv6 = resolved.cluster.service_cidr.contains(':');
    let tracking = spec.connection_tracking.as_ref().map(|tracking| {
        ConnectionTrackingSpecificationRequest::builder()
            .set_tcp_established_timeout(tracking.tcp_established_timeout)
            .set_udp_stream_timeout(tracking.udp_stream_timeout)
            .set_udp_timeout(tracking.udp_timeout)
            .build()
    });
    let interface = |card: i32, device: i32, kind: Option<&str>| {
        let interface = Interface::builder()
            .network_card_index(card)
            .device_index(device)
            .set_interface_type(kind.map(str::to_owned))
            .delete_on_termination(true)
            .set_groups(Some(resolved.security_groups.iter().map(|group| group.id.clone()).collect()));
        // It carries no IP traffic.
        if kind == Some(InterfaceType::EfaOnly.as_str()) {
            return interface.build();
        }
        let (primary, prefixes) = ((card, device) == (0, 0), spec.ip_prefix_count.filter(|count| *count > 0));
        interface
            .set_connection_tracking_specification(tracking.clone())
            .set_associate_public_ip_address(spec.associate_public_ip_address.filter(|_| primary))
            .set_primary_ipv6((ipv6 && primary).then_some(true))
            .set_ipv6_address_count(ipv6.then_some(1))
            .set_ipv6_prefix_count(prefixes.filter(|_| ipv6))
            .set_ipv4_prefix_count(prefixes.filter(|_| !ipv6))
            .build()
    };
    if !spec.network_interfaces.is_empty() {
        let own = spec.network_interfaces.iter();
        own.map(|own| interface(own.network_card_index, own.device_index, Some(own.interface_type.as_str()))).collect()
    } else if efa > 0 {
        (0..efa).map(|card| interface(card, card.min(1), Some("efa"))).collect()
    } else {
        vec![interface(0, 0, None)]
    }
}

#[cfg(test)]
pub(super) mod tests {
    use std::sync::Arc;

    use serde_json::json;

    use super::super::resolve::{Image, SecurityGroup, Subnet};
    use super::*;
    use crate::class::Ec2NodeClass;
    use crate::user_data::Cluster;

    pub fn resolved(spec: serde_json::Value) -> Resolved {
        let mut whole = json!({"subnetSelectorTerms": [], "securityGroupSelectorTerms": [], "amiSelectorTerms": []});
        whole.as_object_mut().unwrap().extend(spec.as_object().unwrap().clone());
        let catalog = Arc::new(crate::sample());
        let subnet = |offering: &tenon_model::Offering| Subnet {
            id: format!("subnet-{}", offering.zone),
            zone: offering.zone.to_string(),
            zone_id: String::new(),
            free_addresses: 100,
        };
        let (id, name, created) = ("ami-1".into(), String::new(), jiff::Timestamp::UNIX_EPOCH);
        Resolved {
            class: Ec2NodeClass::new("default", serde_json::from_value(whole).unwrap()),
            cluster: Cluster { name: "prod".into(), service_cidr: "10.100.0.0/16".into(), ..Cluster::default() },
            subnets: catalog.get("m5.large").unwrap().offerings.iter().map(subnet).collect(),
            security_groups: vec![SecurityGroup { id: "sg-1".into(), name: String::new() }],
            images: vec![Image { id, name, created, deprecated: false, requirements: Default::default() }],
            instance_profile: "nodes".into(),
            profile_is_pending: false,
            reservations: Vec::new(),
            placement_group: None,
            catalog,
        }
    }

    #[test]
    fn the_name_follows_the_content_and_user_data_is_part_of_it() {
        let name = |spec| Template::new(&resolved(spec), &Node::default(), &Variant::default()).unwrap().name;
        let specs = [json!({}), json!({"userData": "a"}), json!({"userData": "b"}), json!({"tags": {"team": "a"}})];
        assert_eq!(std::collections::BTreeSet::from(specs.map(name)).len(), 4);
        assert_eq!(name(json!({"userData": "a"})), name(json!({"userData": "a"})));
    }

    #[test]
    fn only_a_spot_template_tags_a_spot_request() {
        for (market, tagged) in [(Market::Spot, 2), (Market::OnDemand, 1)] {
            let template =
                Template::new(&resolved(json!({})), &Node { market, ..Node::default() }, &Variant::default());
            assert_eq!(template.unwrap().data.tag_specifications().len(), tagged);
        }
    }

    #[test]
    fn each_efa_has_a_card_and_only_the_first_a_public_address() {
        let all = interfaces(&resolved(json!({"associatePublicIPAddress": false})), 3);
        let seen = all.iter().map(|one| (one.network_card_index, one.device_index, one.associate_public_ip_address));
        let expected = [(Some(0), Some(0), Some(false)), (Some(1), Some(1), None), (Some(2), Some(1), None)];
        assert_eq!(Vec::from_iter(seen), expected);
    }
}
