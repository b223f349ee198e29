//! The NodeOverlay resource.

#![allow(clippy::duplicated_attributes, reason = "printer columns share types")]

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::conditions::VALIDATION_SUCCEEDED;
use crate::{Condition, PriceChange, PriceError, Requirement, ResourceList, schema};

/// Which offerings are corrected, and how.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "karpenter.sh",
    version = "v1alpha1",
    kind = "NodeOverlay",
    shortname = "overlays",
    category = "karpenter",
    doc = "A NodeOverlay corrects the price or capacity of some instance types.",
    status = "NodeOverlayStatus",
    derive = "PartialEq",
    printcolumn(name = "Ready", type_ = "string", json_path = ".status.conditions[?(@.type==\"Ready\")].status"),
    printcolumn(name = "Age", type_ = "date", json_path = ".metadata.creationTimestamp"),
    printcolumn(name = "Weight", type_ = "integer", json_path = ".spec.weight", priority = 1)
)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "!has(self.price) || !has(self.priceAdjustment)", "message": "give price or priceAdjustment, not both"},
]))]
pub struct NodeOverlaySpec {
    /// What an offering must meet. The name and labels of the pool that buys it count too.
    #[schemars(transform = schema::overlay_requirements)]
    pub requirements: Vec<Requirement>,
    /// The price by the hour.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[0-9]+(\.[0-9]+)?$"))]
    pub price: Option<String>,
    /// A signed amount or percentage that is added to the price, such as `+0.02` or `-18%`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^([+-][0-9]*\.?[0-9]+|\+[0-9]*\.?[0-9]+%|-([0-9]{1,2}(\.[0-9]+)?|100)%)$"))]
    pub price_adjustment: Option<String>,
    /// Extended resources that the nodes will have.
    #[serde(default, skip_serializing_if = "ResourceList::is_empty")]
    #[schemars(extend("x-kubernetes-validations" = [{
        "rule": "!('cpu' in self || 'memory' in self || 'ephemeral-storage' in self || 'pods' in self)",
        "message": "cpu, memory, ephemeral-storage and pods cannot be overlaid",
    }]))]
    pub capacity: ResourceList,
    /// Where overlays overlap, the heaviest applies.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 10000))]
    pub weight: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeOverlayStatus {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

crate::conditioned!(NodeOverlay, [VALIDATION_SUCCEEDED]);

impl NodeOverlaySpec {
    /// What `price` or `priceAdjustment` does.
    pub fn price_change(&self) -> Result<Option<PriceChange>, PriceError> {
        self.price.as_deref().or(self.price_adjustment.as_deref()).map(str::parse).transpose()
    }
}
