//! The instant fleet that buys one claim's instance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use aws_sdk_ec2::operation::create_fleet::builders::CreateFleetInputBuilder;
use aws_sdk_ec2::types::{
    CreateFleetInstance, DefaultTargetCapacityType, FleetLaunchTemplateConfigRequest,
    FleetLaunchTemplateOverridesRequest, FleetLaunchTemplateSpecificationRequest, FleetOnDemandAllocationStrategy,
    FleetReservationType, FleetType, OnDemandOptionsRequest, ReservedCapacityOptionsRequest, ResourceType,
    SpotAllocationStrategy, SpotOptionsRequest, TargetCapacitySpecificationRequest,
};
use jiff::Timestamp;
use kube::ResourceExt;
use tenon_api::NodeClaim;
use tenon_cloud::{CloudError, OfferingId};
use tenon_model::labels::{CAPACITY_TYPE, ON_DEMAND, RESERVED, SPOT};
use tenon_model::resources::PODS;
use tenon_model::{Choice, Taint};

use super::instance::{Instance, State};
use super::resolve::{Resolved, Subnet};
use super::subnets::Addresses;
use super::tags;
use super::template::{Node, Template, Variant};
use crate::allocatable::EFA;
use crate::class::{CLASS_LABEL, STAMP};
use crate::labels::{PLACEMENT_GROUP_PARTITION, RESERVATION_ID, RESERVATION_INTERRUPTIBLE, RESERVATION_TYPE, TENANCY};

/// Larger requests draw `InvalidInput`.
const MOST_TYPES: usize = 60;
const MOST_POOLS: usize = 300;
const MOST_TEMPLATES: usize = 50;
const ENCLAVE_SLOTS: &str = "eks.amazonaws.com/nip-slots";

/// A fleet buys in one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Market {
    #[default]
    OnDemand,
    Spot,
    Reservation,
    Block,
    Interruptible,
}

impl Market {
    fn of(choice: &Choice) -> Self {
        match &*choice.offering().capacity_type {
            SPOT => Self::Spot,
            RESERVED if label(choice, RESERVATION_TYPE) == Some("capacity-block") => Self::Block,
            RESERVED if label(choice, RESERVATION_INTERRUPTIBLE) == Some("true") => Self::Interruptible,
            RESERVED => Self::Reservation,
            _ => Self::OnDemand,
        }
    }

    fn capacity_type(self) -> &'static str {
        match self {
            Self::OnDemand => ON_DEMAND,
            Self::Spot => SPOT,
            Self::Reservation | Self::Block | Self::Interruptible => RESERVED,
        }
    }
}

pub(super) struct Fleet {
    /// Lacks only its client token.
    pub request: CreateFleetInputBuilder,
    /// Best first.
    pub pools: Vec<Pool>,
    pub resolved: Arc<Resolved>,
    /// What is known of the instance whichever pool it comes from.
    outline: Instance,
}

/// A type in a zone.
pub(super) struct Pool {
    pub choice: Choice,
    pub subnet: Subnet,
    pub template: String,
    variant: Variant,
}

impl Pool {
    /// Whether it fits what a reply says, which may be little.
    pub fn is(&self, instance_type: Option<&str>, subnet: Option<&str>, zone: Option<&str>) -> bool {
        instance_type.is_none_or(|name| name == &*self.choice.instance_type.name)
            && subnet.is_none_or(|id| id == self.subnet.id)
            && zone.is_none_or(|zone| zone == self.subnet.zone)
    }

    fn overrides(&self, priority: usize) -> FleetLaunchTemplateOverridesRequest {
        FleetLaunchTemplateOverridesRequest::builder()
            .instance_type((*self.choice.instance_type.name).into())
            .subnet_id(&self.subnet.id)
            .availability_zone(&self.subnet.zone)
            .image_id(&self.variant.image_id)
            .priority(priority as f64)
            .build()
    }
}

impl Fleet {
    /// The fleet for the first choice and those like it, and the templates that must exist before it is sent.
    pub fn new(
        resolved: Arc<Resolved>,
        claim: &NodeClaim,
        choices: &[Choice],
        spot_taints: &[Taint],
        addresses: &Addresses,
    ) -> Result<(Self, Vec<Template>), CloudError> {
        let first = choices.first().ok_or_else(|| CloudError::Invalid("there is no offering to choose from".into()))?;
        let node = node(&resolved, claim, first, spot_taints);
        let (mut pools, mut templates, mut types) = (Vec::new(), BTreeMap::new(), BTreeSet::new());
        for choice in alike(first, choices) {
            let subnet = addresses.best(&resolved.subnets, &choice.offering().zone);
            let (Some(subnet), Some(variant)) = (subnet, variant(&resolved, claim, choice)) else { continue };
            // A reply could not tell two reservations of one type and zone apart.
            if pools.iter().any(|pool: &Pool| pool.is(Some(&*choice.instance_type.name), Some(&*subnet.id), None)) {
                continue;
            }
            if (types.len() == MOST_TYPES && !types.contains(&choice.instance_type.name))
                || (templates.len() == MOST_TEMPLATES && !templates.contains_key(&variant))
            {
                continue;
            }
            if !templates.contains_key(&variant) {
                let template = Template::new(&resolved, &node, &variant);
                templates.insert(variant.clone(), template.map_err(|error| CloudError::Invalid(error.to_string()))?);
            }
            types.insert(&choice.instance_type.name);
            let template = templates[&variant].name.clone();
            pools.push(Pool { choice: choice.clone(), subnet: subnet.clone(), template, variant });
            if pools.len() == MOST_POOLS || node.market == Market::Block {
                break;
            }
        }
        if pools.is_empty() {
            let message = format!("EC2NodeClass {} has no subnet or image for them", resolved.class.name_any());
            return Err(CloudError::SoldOut {
                offerings: alike(first, choices).map(OfferingId::of).collect(),
                message,
            });
        }
        let outline = Instance {
            state: State::Alive,
            capacity_type: node.market.capacity_type(),
            partition: node.partition,
            profile: Some(resolved.instance_profile.clone()),
            ours: true,
            claim: claim.metadata.name.clone(),
            claim_uid: claim.uid(),
            class_hash: Some(STAMP.mark(&resolved.class.spec.hash())),
            ..Instance::default()
        };
        let request = request(&resolved, &node, &pools, &outline);
        Ok((Self { request, pools, resolved, outline }, templates.into_values().collect()))
    }

    /// `None` unless the reply shows which pool it came from.
    pub fn bought(&self, launched: &CreateFleetInstance) -> Option<(Instance, &Pool)> {
        let used = launched.launch_template_and_overrides().and_then(|both| both.overrides());
        let instance_type = launched.instance_type().or(used.and_then(|used| used.instance_type()));
        let subnet = launched.subnet_id().or(used.and_then(|used| used.subnet_id()));
        let zone = launched.availability_zone().or(used.and_then(|used| used.availability_zone()));
        let mut fitting = self.pools.iter().filter(|pool| pool.is(instance_type.map(|of| of.as_str()), subnet, zone));
        let pool = fitting.next().filter(|_| fitting.next().is_none())?;
        let instance = Instance {
            id: launched.instance_ids().first()?.clone(),
            zone: pool.subnet.zone.clone(),
            instance_type: pool.choice.instance_type.name.to_string(),
            image_id: Some(pool.variant.image_id.clone()),
            subnet_id: pool.subnet.id.clone(),
            security_groups: self.resolved.security_groups.iter().map(|group| group.id.clone()).collect(),
            reservation_id: pool.variant.reservation_id.clone(),
            launched: Timestamp::now(),
            ..self.outline.clone()
        };
        Some((instance, pool))
    }
}

fn label<'a>(choice: &'a Choice, key: &str) -> Option<&'a str> {
    choice.instance_type.label(choice.offering(), key).map(|value| &**value)
}

/// Those that EC2 may take in place of `first`. The rest have their turn when these are sold out.
fn alike<'a>(first: &'a Choice, choices: &'a [Choice]) -> impl Iterator<Item = &'a Choice> {
    let market = Market::of(first);
    let on_demand = choices.iter().filter(|choice| market == Market::Spot && Market::of(choice) == Market::OnDemand);
    let ceiling = on_demand.map(|choice| choice.offering().price).fold(f64::INFINITY, f64::min);
    choices.iter().filter(move |choice| {
        Market::of(choice) == market
            && choice.instance_type.specialty <= first.instance_type.specialty
            && choice.offering().price <= ceiling.max(first.offering().price)
    })
}

fn node(resolved: &Resolved, claim: &NodeClaim, first: &Choice, spot_taints: &[Taint]) -> Node {
    let market = Market::of(first);
    let own = claim.labels().iter().map(|(key, value)| (&**key, &**value));
    let known = [(CAPACITY_TYPE, market.capacity_type()), (CLASS_LABEL, &*claim.spec.node_class_ref.name)];
    // Chosen here rather than by EC2, so that the node has its label from the start.
    let partitions = resolved.placement_group.as_ref().map(|group| group.partitions).filter(|count| *count > 0);
    let partition = partitions.map(|count| {
        let asked = label(first, PLACEMENT_GROUP_PARTITION).and_then(|number| number.parse().ok());
        asked.unwrap_or_else(|| claim.uid().unwrap_or_default().bytes().map(i32::from).sum::<i32>() % count + 1)
    });
    Node {
        pool: claim.pool().unwrap_or_default().into(),
        labels: own.chain(known).map(|(key, value)| (key.into(), value.into())).collect(),
        taints: tenon_cloud::first_taints(claim, market == Market::Spot, spot_taints),
        market,
        enclaves: claim.spec.resources.requests.get(ENCLAVE_SLOTS).units() > 0,
        partition,
    }
}

fn variant(resolved: &Resolved, claim: &NodeClaim, choice: &Choice) -> Option<Variant> {
    let capacity = &choice.instance_type.capacity;
    let efa = if claim.spec.resources.requests.get(EFA).units() > 0 { capacity.get(EFA).units() } else { 0 };
    let reserved = *choice.offering().capacity_type == *RESERVED;
    Some(Variant {
        image_id: resolved.image_for(&choice.instance_type)?.id.clone(),
        max_pods: Some(capacity.get(PODS).units()),
        efa_interfaces: efa.try_into().ok()?,
        dedicated: label(choice, TENANCY) == Some("dedicated"),
        reservation_id: if reserved { Some(label(choice, RESERVATION_ID)?.into()) } else { None },
    })
}

fn request(resolved: &Resolved, node: &Node, pools: &[Pool], outline: &Instance) -> CreateFleetInputBuilder {
    let mut configs: Vec<(&str, Vec<_>)> = Vec::new();
    for (priority, pool) in pools.iter().enumerate() {
        match configs.iter_mut().find(|(name, _)| *name == pool.template) {
            Some((_, overrides)) => overrides.push(pool.overrides(priority)),
            None => configs.push((&pool.template, vec![pool.overrides(priority)])),
        }
    }
    let configs = configs.into_iter().map(|(name, overrides)| {
        let template = FleetLaunchTemplateSpecificationRequest::builder().launch_template_name(name).version("$Latest");
        let config = FleetLaunchTemplateConfigRequest::builder().launch_template_specification(template.build());
        config.set_overrides(Some(overrides)).build()
    });
    let common = tags::of_launch(&resolved.cluster.name, &resolved.class, &node.pool);
    let mut of_instance = common.clone();
    let own =
        [(tags::CLAIM, &outline.claim), (tags::CLAIM_UID, &outline.claim_uid), (tags::CLASS_HASH, &outline.class_hash)];
    of_instance.extend(own.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value.clone()?))));
    let request = CreateFleetInputBuilder::default()
        .r#type(FleetType::Instant)
        .set_context(resolved.class.spec.context.clone())
        .set_launch_template_configs(Some(configs.collect()))
        .tag_specifications(tags::on(ResourceType::Instance, &of_instance))
        .tag_specifications(tags::on(ResourceType::Volume, &common))
        .tag_specifications(tags::on(ResourceType::Fleet, &common));
    let in_order = OnDemandOptionsRequest::builder().allocation_strategy(FleetOnDemandAllocationStrategy::Prioritized);
    let (request, target) = match node.market {
        Market::Spot => {
            let options = SpotOptionsRequest::builder().allocation_strategy(spot_strategy(resolved, pools));
            (request.spot_options(options.build()), DefaultTargetCapacityType::Spot)
        }
        Market::OnDemand | Market::Reservation => {
            (request.on_demand_options(in_order.build()), DefaultTargetCapacityType::OnDemand)
        }
        Market::Block => (request, DefaultTargetCapacityType::CapacityBlock),
        Market::Interruptible => {
            let options = ReservedCapacityOptionsRequest::builder()
                .reservation_types(FleetReservationType::InterruptibleCapacityReservation);
            (request.reserved_capacity_options(options.build()), DefaultTargetCapacityType::ReservedCapacity)
        }
    };
    let one = TargetCapacitySpecificationRequest::builder().total_target_capacity(1);
    request.target_capacity_specification(one.default_target_capacity_type(target).build())
}

/// EC2 weighs price against the risk of interruption, unless the user has given prices that it does not know.
fn spot_strategy(resolved: &Resolved, pools: &[Pool]) -> SpotAllocationStrategy {
    let repriced = |Pool { choice, .. }: &Pool| {
        let listed = resolved.catalog.get(&choice.instance_type.name);
        let listed = listed.and_then(|listed| listed.offering(&choice.offering().zone, SPOT));
        listed.is_some_and(|listed| listed.price != choice.offering().price)
    };
    if pools.iter().any(repriced) {
        SpotAllocationStrategy::CapacityOptimizedPrioritized
    } else {
        SpotAllocationStrategy::PriceCapacityOptimized
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::template::tests::resolved;
    use super::*;

    fn fleet(wanted: &[(&str, &str)]) -> Fleet {
        let resolved = Arc::new(resolved(json!({})));
        let spec = json!({"requirements": [], "nodeClassRef": {"group": "g", "kind": "k", "name": "default"}});
        let mut claim = NodeClaim::new("web-x", serde_json::from_value(spec).unwrap());
        claim.metadata.uid = Some("u".into());
        let choice = |&(name, capacity_type): &(&str, &str)| {
            let instance_type = resolved.catalog.get(name).unwrap().clone();
            let offering = instance_type.offerings.iter().position(|one| *one.capacity_type == *capacity_type).unwrap();
            Choice { instance_type, offering }
        };
        let choices: Vec<_> = wanted.iter().map(choice).collect();
        Fleet::new(resolved.clone(), &claim, &choices, &[], &Addresses::default()).unwrap().0
    }

    fn by_priority(fleet: &Fleet) -> Vec<&str> {
        let configs = fleet.request.get_launch_template_configs().iter().flatten();
        let mut all: Vec<_> = configs.flat_map(|config| config.overrides()).collect();
        all.sort_by(|a, b| a.priority.partial_cmp(&b.priority).unwrap());
        all.iter().map(|one| one.instance_type().unwrap().as_str()).collect()
    }

    #[test]
    fn the_planned_choice_leads_and_its_market_is_the_only_one() {
        let fleet = fleet(&[("m5.xlarge", ON_DEMAND), ("c6a.large", SPOT), ("m5.large", ON_DEMAND)]);
        assert_eq!(by_priority(&fleet), ["m5.xlarge", "m5.large"]);
        let tagged = fleet.request.get_tag_specifications().as_ref().unwrap()[0].tags();
        assert!(tags::are_ours(tagged, "prod"));
        assert_eq!([tags::CLAIM, tags::CLAIM_UID].map(|key| tags::value(tagged, key)), [Some("web-x"), Some("u")]);
    }

    #[test]
    fn spot_that_costs_more_than_on_demand_is_left_out() {
        let fleet = fleet(&[("m5.large", SPOT), ("c6a.large", SPOT), ("m5.large", ON_DEMAND), ("m5.4xlarge", SPOT)]);
        assert_eq!(by_priority(&fleet), ["m5.large", "c6a.large"]);
    }
}
