//! NodeOverlays. They do not stack: the heaviest decides each offering's price, and each resource of a type.

use std::collections::BTreeMap;
use std::sync::Arc;

use tenon_api::{NodeOverlay, PriceChange, Requirement};
use tenon_model::{InstanceType, Requirements, Resources, Text};

use super::{Edited, Scope, matching, set_capacity};
use crate::OfferingId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overlay {
    pub name: Text,
    pub weight: u32,
    pub requirements: Requirements,
    pub price: Option<PriceChange>,
    /// Set on a type if any of its offerings matches.
    pub capacity: Resources,
}

/// What overlays did to one offering.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Overlaid {
    pub price: bool,
    pub capacity: bool,
}

/// For an overlay that has passed validation.
impl From<&NodeOverlay> for Overlay {
    fn from(overlay: &NodeOverlay) -> Self {
        Self {
            name: overlay.metadata.name.as_deref().unwrap_or_default().into(),
            weight: overlay.spec.weight.map_or(0, i32::unsigned_abs),
            requirements: Requirement::all_to_model(&overlay.spec.requirements),
            price: overlay.spec.price_change().ok().flatten(),
            capacity: overlay.spec.capacity.0.clone(),
        }
    }
}

impl Overlay {
    fn matching(&self, instance_type: &InstanceType, scope: &Scope) -> Vec<usize> {
        matching(&self.requirements, instance_type, &[&scope.node_labels])
    }

    /// Something that both overlays set.
    fn clash(&self, other: &Self, scopes: &[&Scope]) -> Option<String> {
        let both_price = self.price.is_some() && other.price.is_some();
        let resource = self.capacity.iter().map(|(name, _)| name).find(|name| other.capacity.contains(name));
        if !both_price && resource.is_none() {
            return None;
        }
        let mut types = scopes.iter().flat_map(|scope| scope.raw.types().iter().map(move |own| (own, scope)));
        types.find_map(|(own, scope)| {
            let mine = Some(self.matching(own, scope)).filter(|mine| !mine.is_empty())?;
            let theirs = Some(other.matching(own, scope)).filter(|theirs| !theirs.is_empty())?;
            match mine.iter().find(|index| both_price && theirs.contains(index)) {
                Some(&index) => Some(format!("the price of {}", OfferingId::new(own, &own.offerings[index]))),
                None => Some(format!("{} on {}", resource?, own.name)),
            }
        })
    }
}

/// The overlays that hold, heaviest first, and why each of the others is void.
pub(super) fn settle<'a>(overlays: &'a [Overlay], scopes: &[&Scope]) -> (Vec<&'a Overlay>, BTreeMap<Text, Text>) {
    let mut ordered: Vec<_> = overlays.iter().collect();
    ordered.sort_by(|a, b| (b.weight, &b.name).cmp(&(a.weight, &a.name)));
    let (mut held, mut void) = (Vec::<&Overlay>::new(), BTreeMap::new());
    for overlay in ordered {
        let mut peers = held.iter().filter(|earlier| earlier.weight == overlay.weight);
        match peers.find_map(|earlier| Some((&earlier.name, overlay.clash(earlier, scopes)?))) {
            Some((other, what)) => {
                let why = format!("NodeOverlay {other} has the same weight and also sets {what}: change one's weight");
                void.insert(overlay.name.clone(), why.into());
            }
            None => held.push(overlay),
        }
    }
    (held, void)
}

pub(super) fn apply(overlays: &[&Overlay], scope: &Scope, edited: &mut Edited) {
    let raw = edited.whole.clone();
    // Lightest first and always from the raw price, so that the heaviest has the last word.
    for overlay in overlays.iter().rev() {
        let matched = overlay.matching(&raw, scope);
        if !matched.is_empty() && !overlay.capacity.is_empty() {
            set_capacity(Arc::make_mut(&mut edited.whole), &overlay.capacity);
            edited.capacity_overlaid = true;
        }
        let Some(change) = overlay.price else { continue };
        for index in matched {
            Arc::make_mut(&mut edited.whole).offerings[index].price = change.apply(raw.offerings[index].price);
            edited.price_overlaid.insert(index);
        }
    }
}
