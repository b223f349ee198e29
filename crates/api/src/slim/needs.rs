//! The part of a pod's spec that depends on other objects: volumes, devices, its runtime class and Reservations.

use std::cmp::Reverse;

use tenon_model::labels::NODE_NAME;
use tenon_model::{self as model, AnyOf, PodId, Requirement, Requirements, Text};

use super::selector::each_equal;
use super::storage::{BIND_COMPLETED, DEFAULT_CLASS, LEGACY_CLASS, LEGACY_DEFAULT_CLASS, SELECTED_NODE};
use super::{
    PersistentVolume, PersistentVolumeClaim, Pod, ReservationWishes, RuntimeClass, StorageClass, Toleration, Volume,
    annotation,
};

/// Finds the objects that pods refer to.
pub trait Lookup {
    fn volume_claim(&self, id: &PodId) -> Option<&PersistentVolumeClaim>;
    fn volume(&self, name: &str) -> Option<&PersistentVolume>;
    fn storage_classes(&self) -> impl Iterator<Item = &StorageClass>;
    fn runtime_class(&self, name: &str) -> Option<&RuntimeClass>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    claims: Vec<Claim>,
    devices: bool,
    /// Only for a pod that no API server has admitted, since admission copies the class into the pod.
    runtime_class: Option<Text>,
    has_overhead: bool,
    refusal: Option<Text>,
    reservation: Option<Box<ReservationWishes>>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Named(Text),
    /// It is named after the pod and the volume. Until it exists, its template's class stands in.
    Ephemeral {
        volume: Text,
        class: Option<Text>,
    },
}

impl Claim {
    fn of(volume: &Volume) -> Option<Self> {
        let named = volume.persistent_volume_claim.as_ref().map(|source| Self::Named(source.claim_name.clone()));
        named.or_else(|| {
            let class = volume.ephemeral.as_ref()?.volume_claim_template.spec.storage_class_name.clone();
            Some(Self::Ephemeral { volume: volume.name.as_str().into(), class })
        })
    }

    fn id(&self, pod: &PodId) -> PodId {
        let name = match self {
            Self::Named(name) => name.clone(),
            Self::Ephemeral { volume, .. } => format!("{}-{volume}", pod.name).into(),
        };
        PodId { namespace: pod.namespace.clone(), name }
    }

    fn mount(&self, id: &PodId, spec: &mut model::PodSpec, lookup: &impl Lookup) -> Result<(), String> {
        match (lookup.volume_claim(id), self) {
            (Some(found), _) => mount(found, spec, lookup),
            (None, Self::Ephemeral { class, .. }) => provision(class.as_deref(), spec, lookup),
            (None, Self::Named(_)) => Err("does not exist".into()),
        }
    }
}

impl Volume {
    /// Why the pod could mount it on no node, as a clause about its claim.
    pub(crate) fn obstacle(&self, pod: &PodId, lookup: &impl Lookup) -> Option<String> {
        let claim = Claim::of(self)?;
        claim.mount(&claim.id(pod), &mut model::PodSpec::default(), lookup).err()
    }
}

impl Pod {
    /// `None` for the many pods that refer to nothing.
    pub fn needs(&self) -> Option<Needs> {
        let mut claims: Vec<_> = self.spec.volumes.iter().filter_map(Claim::of).collect();
        claims.sort();
        claims.dedup();
        let class = Some(&*self.spec.runtime_class_name).filter(|name| !name.is_empty() && self.metadata.uid.is_none());
        let needs = Needs {
            claims,
            devices: !self.spec.resource_claims.is_empty(),
            runtime_class: class.map(Into::into),
            has_overhead: class.is_some() && !self.spec.overhead.is_empty(),
            refusal: self.status.refusal.clone(),
            reservation: ReservationWishes::of(self).map(Box::new),
        };
        Some(needs).filter(|needs| *needs != Needs::default())
    }
}

impl Needs {
    /// Whether it claims devices through dynamic resource allocation.
    pub fn claims_devices(&self) -> bool {
        self.devices
    }

    pub fn reservation(&self) -> Option<&ReservationWishes> {
        self.reservation.as_deref()
    }

    /// The names of the PersistentVolumes that its claims are bound to.
    pub fn volumes<'a>(&'a self, pod: &'a PodId, lookup: &'a impl Lookup) -> impl Iterator<Item = &'a str> {
        let claims = self.claims.iter().filter_map(|claim| lookup.volume_claim(&claim.id(pod)));
        claims.map(|claim| &*claim.spec.volume_name).filter(|name| !name.is_empty())
    }

    /// Completes `spec`, and returns why no node may be bought for the pod, if there is a reason.
    pub fn resolve(&self, pod: &PodId, spec: &mut model::PodSpec, lookup: &impl Lookup) -> Option<Text> {
        if let Some(class) = self.runtime_class.as_ref().and_then(|name| lookup.runtime_class(name)) {
            if !self.has_overhead {
                spec.requests.add(&class.overhead.pod_fixed);
            }
            spec.node_selector.0.extend(each_equal(&class.scheduling.node_selector));
            spec.tolerations.extend(class.scheduling.tolerations.iter().map(Toleration::to_model));
        }
        let unsupported = "the pod has resourceClaims, and dynamic resource allocation is not supported";
        let mut blocked = self.refusal.clone().or_else(|| self.devices.then(|| unsupported.into()));
        for claim in &self.claims {
            let id = claim.id(pod);
            if let Err(why) = claim.mount(&id, spec, lookup) {
                blocked.get_or_insert_with(|| format!("PersistentVolumeClaim {id} {why}").into());
            }
        }
        spec.volume_reach.dedup();
        blocked.or_else(|| self.reservation()?.obstacle())
    }
}

/// Each error is a clause about the claim.
fn mount(claim: &PersistentVolumeClaim, spec: &mut model::PodSpec, lookup: &impl Lookup) -> Result<(), String> {
    let (meta, name) = (&claim.metadata, &claim.spec.volume_name);
    if claim.status.phase == "Lost" {
        return Err("has lost its volume".into());
    }
    if name.is_empty() {
        provision(annotation(meta, LEGACY_CLASS).or(claim.spec.storage_class_name.as_deref()), spec, lookup)?;
        // The scheduler accepts no other node while the volume is being made for one.
        let only = |node| AnyOf(vec![Requirements(vec![Requirement::equals(NODE_NAME, node)])]);
        spec.volume_reach.extend(annotation(meta, SELECTED_NODE).map(only));
    } else {
        let volume = lookup.volume(name).ok_or_else(|| format!("is bound to volume {name}, which does not exist"))?;
        spec.volume_reach.extend(volume.reach());
        if let Some(driver) = volume.driver() {
            attach(spec, driver);
        }
        if volume.metadata.deletion_timestamp.is_some() {
            return Err(format!("is bound to volume {name}, which is being deleted"));
        }
        // A claim that is only in a file has had no chance to finish binding.
        if meta.uid.is_some() && annotation(meta, BIND_COMPLETED).is_none() {
            return Err(format!("has not finished binding to volume {name}"));
        }
    }
    if meta.deletion_timestamp.is_some() { Err("is being deleted".into()) } else { Ok(()) }
}

fn provision(class: Option<&str>, spec: &mut model::PodSpec, lookup: &impl Lookup) -> Result<(), String> {
    let class = match class {
        Some("") => return Err("is not bound, and has no StorageClass".into()),
        Some(name) => lookup
            .storage_classes()
            .find(|class| class.metadata.name.as_deref() == Some(name))
            .ok_or_else(|| format!("needs StorageClass {name}, which does not exist"))?,
        None => lookup
            .storage_classes()
            .filter(|class| {
                [DEFAULT_CLASS, LEGACY_DEFAULT_CLASS].iter().any(|key| annotation(&class.metadata, key) == Some("true"))
            })
            .max_by_key(|class| (&class.metadata.creation_timestamp, Reverse(&class.metadata.name)))
            .ok_or("names no StorageClass, and none is the default")?,
    };
    if class.volume_binding_mode != "WaitForFirstConsumer" {
        let name = class.metadata.name.as_deref().unwrap_or_default();
        return Err(format!("is not bound yet, and StorageClass {name} binds immediately, so its zone is unknown"));
    }
    spec.volume_reach.extend(class.reach());
    attach(spec, class.driver());
    Ok(())
}

fn attach(spec: &mut model::PodSpec, driver: &str) {
    *spec.attachments.entry(driver.into()).or_default() += 1;
}
