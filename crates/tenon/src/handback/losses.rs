//! What Tenon does for this cluster and Karpenter won't, and the nodes that Karpenter would replace.

use std::collections::BTreeMap;
use std::fmt::Debug;

use kube::core::PartialObjectMeta;
use kube::{Resource, ResourceExt};
use tenon_api::buffer::CapacityBuffer;
use tenon_api::conditions::LAUNCHED;
use tenon_api::{Conditioned, NodeClaim, NodeOverlay, NodePool, keys, slim};
use tenon_cloud::{Config, DisruptionMode, PlacementMode};
use tenon_controller::drift;
use tenon_controller::published::Published;
use tenon_model::{Limits, Taint};

use crate::cluster::{Cluster, Kind};
use crate::output::{counted, first_few};

const MOST_NAMED: usize = 5;

/// Each a line.
pub struct Losses {
    pub settings: Vec<String>,
    pub drifted: Vec<String>,
}

pub fn find(
    cluster: &Cluster,
    nodes: &[slim::Node],
    claims: &[NodeClaim],
    notes: &mut Vec<String>,
) -> anyhow::Result<Losses> {
    let pools: Vec<NodePool> = cluster.select("", notes, Some)?;
    let overlays = cluster.select("", notes, |overlay: NodeOverlay| Some(overlay.name_any()))?;
    let setup = match Published::from_config_maps(&cluster.published(notes)?) {
        Ok(Some(published)) => Some(published.setup),
        Ok(None) => {
            notes.push("Tenon has published no configuration here, so its settings are not listed.".into());
            None
        }
        Err(error) => {
            notes.push(format!("Tenon's settings are not listed, as {error}."));
            None
        }
    };
    let mut settings = setup.as_ref().map(|setup| of_config(&setup.config)).unwrap_or_default();
    if setup.as_ref().is_none_or(|setup| setup.overlays) && !overlays.is_empty() {
        settings.push(format!("NodeOverlays ({}), unless it has the feature gate NodeOverlay=true", few(overlays)));
    }
    let gates = setup.as_ref().map(|setup| setup.gates).unwrap_or_default();
    let fixed: Vec<_> = pools.iter().filter(|pool| pool.spec.replicas.is_some()).map(ResourceExt::name_any).collect();
    if gates.static_capacity && !fixed.is_empty() {
        settings.push(format!("Static pools ({}), unless it has the feature gate StaticCapacity=true", few(fixed)));
    }
    let buffers = cluster.select("", notes, |buffer: CapacityBuffer| Some(buffer.name_any()))?;
    if gates.capacity_buffer && !buffers.is_empty() {
        settings
            .push(format!("CapacityBuffers ({}), unless it has the feature gate CapacityBuffer=true", few(buffers)));
    }
    if setup.is_some_and(|setup| setup.spot_to_spot) {
        settings.push("SpotToSpotConsolidation=true, unless it has that feature gate too".into());
    }
    settings.extend(pools.iter().flat_map(own_annotations));
    settings.extend(of_classes::<tenon_aws::Ec2NodeClass>(cluster, notes));
    settings.extend(of_classes::<tenon_gce::GceNodeClass>(cluster, notes));
    settings.extend(of_classes::<tenon_kwok::KWOKNodeClass>(cluster, notes));

    let kept_nodes =
        nodes.iter().filter(|node| slim::annotation(&node.metadata, keys::SCALE_DOWN_DISABLED) == Some("true"));
    let kept_pods = cluster.select(slim::Pod::ONLY.unwrap_or_default(), notes, |pod: slim::Pod| {
        let is_kept = slim::annotation(&pod.metadata, keys::SAFE_TO_EVICT) == Some("false");
        is_kept.then(|| format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any()))
    })?;
    let kept_nodes = kept_nodes.map(ResourceExt::name_any).collect();
    for (key, kept) in [(keys::SCALE_DOWN_DISABLED, kept_nodes), (keys::SAFE_TO_EVICT, kept_pods)] {
        if !kept.is_empty() {
            settings.push(format!("{key} on {}: add {}=true", few(kept), keys::DO_NOT_DISRUPT));
        }
    }

    let launching = claims.iter().filter(|claim| !claim.is_true(LAUNCHED) && claim.meta().deletion_timestamp.is_none());
    let launching: Vec<_> = launching.map(ResourceExt::name_any).collect();
    if !launching.is_empty() {
        notes.push(format!(
            "Some claims were still launching ({}). Karpenter may buy a second machine for one, and then collects the first.",
            few(launching)
        ));
    }
    Ok(Losses { settings, drifted: drifted(&pools, claims) })
}

fn of_config(Config { placement, disruption, nodes, limits, mutators }: &Config) -> Vec<String> {
    let taints = |taints: &[Taint]| few(taints.iter().map(Taint::to_string).collect());
    let labels = few(nodes.labels.iter().map(|(key, value)| format!("{key}={value}")).collect());
    let lines = [
        (
            *disruption == DisruptionMode::Observe,
            "disruption: observe. It will consolidate and replace nodes, unless their pool has a budget of 0".into(),
        ),
        (*placement == PlacementMode::Bind, "placement: bind. It leaves every pod to the scheduler".into()),
        (*placement == PlacementMode::Nominate, "placement: nominate. It leaves every pod to the scheduler".into()),
        (
            !nodes.labels.is_empty(),
            format!("nodes.labels ({labels}). New nodes will lack them, and adding them to a pool drifts its nodes"),
        ),
        (
            !nodes.taints.is_empty(),
            format!(
                "nodes.taints ({}). New nodes will lack them, and adding them to a pool drifts its nodes",
                taints(&nodes.taints)
            ),
        ),
        (
            !nodes.spot_taints.is_empty(),
            format!(
                "nodes.spotTaints ({}). Any pod may get a spot node, unless spot has a tainted pool of its own",
                taints(&nodes.spot_taints)
            ),
        ),
        (*limits != Limits::default(), "limits. It has only each pool's own, and none on cost".into()),
        (
            !mutators.is_empty(),
            format!(
                "{}. Use a pool's requirements to exclude, and NodeOverlays for price and capacity",
                counted(mutators.len(), "mutator")
            ),
        ),
    ];
    lines.into_iter().filter_map(|(applies, line)| applies.then_some(line)).collect()
}

/// The user may have rights to one provider's classes only.
fn of_classes<K>(cluster: &Cluster, notes: &mut Vec<String>) -> Vec<String>
where
    K: Resource<DynamicType = ()> + Clone + Debug,
{
    let listed = cluster.select("", notes, |class: PartialObjectMeta<K>| Some(own_annotations(&class)));
    listed.map(|lines| lines.concat()).unwrap_or_else(|error| {
        notes.push(format!("Annotations on {} are not listed, as {error}.", K::plural(&())));
        Vec::new()
    })
}

fn own_annotations<K: Resource<DynamicType = ()>>(object: &K) -> Vec<String> {
    let own = object.annotations().iter().filter(|(key, _)| key.starts_with("tenon.sh/"));
    own.map(|(key, value)| format!("{key}={value} on {}/{}", K::kind(&()).to_lowercase(), object.name_any())).collect()
}

fn drifted(pools: &[NodePool], claims: &[NodeClaim]) -> Vec<String> {
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    for pool in pools {
        let name = pool.name_any();
        for claim in claims.iter().filter(|claim| claim.pool() == Some(&name)) {
            if let Some(cause) = drift::for_karpenter(pool, claim) {
                by_cause.entry((name.clone(), cause)).or_default().push(claim.name_any());
            }
        }
    }
    let line = |((pool, cause), claims): ((String, String), Vec<String>)| {
        format!("{} of {pool} ({}): {cause}", counted(claims.len(), "claim"), few(claims))
    };
    by_cause.into_iter().map(line).collect()
}

fn few(items: Vec<String>) -> String {
    first_few(items.into_iter(), MOST_NAMED)
}
