//! What a class's selectors have found.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_api::{Condition, Requirement};

use super::GceNodeClass;

pub mod conditions {
    pub use tenon_api::conditions::{READY, VALIDATION_SUCCEEDED};

    pub const IMAGES_READY: &str = "ImagesReady";
}

tenon_api::conditioned!(GceNodeClass, [conditions::VALIDATION_SUCCEEDED, conditions::IMAGES_READY]);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct GceNodeClassStatus {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Image {
    /// As `projects/PROJECT/global/images/NAME`.
    pub source_image: String,
    /// The machine types that it suits.
    #[serde(default)]
    pub requirements: Vec<Requirement>,
}
