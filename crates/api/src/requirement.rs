//! Requirements on labels, as pools, claims, overlays and selectors write them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tenon_model::{self as model, Operator, Text};

use crate::lenient::words;
use crate::schema::KEY_PATTERN;

/// A condition on one label of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "self.operator != 'In' || (has(self.values) && size(self.values) > 0)",
        "message": "the operator In needs at least one value",
    },
    {
        "rule": "!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)",
        "message": "Gt, Lt, Gte and Lte need exactly one value, a whole number that is not negative",
    },
]))]
pub struct Requirement {
    #[schemars(with = "String", length(max = 316), pattern(KEY_PATTERN))]
    pub key: Text,
    #[serde(with = "OperatorName")]
    pub operator: Operator,
    #[serde(default, deserialize_with = "words", skip_serializing_if = "Vec::is_empty")]
    #[schemars(with = "Vec<String>")]
    pub values: Vec<Text>,
    /// The instance types that a claim may become must span this many values of the label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 50))]
    pub min_values: Option<i64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Operator")]
enum OperatorName {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Gte,
    Lte,
}

impl Requirement {
    pub fn to_model(&self) -> model::Requirement {
        let takes_values = !matches!(self.operator, Operator::Exists | Operator::DoesNotExist);
        let values = if takes_values { self.values.clone() } else { Vec::new() };
        model::Requirement { key: self.key.clone(), operator: self.operator, values }
    }

    pub fn all_to_model(requirements: &[Self]) -> model::Requirements {
        requirements.iter().map(Self::to_model).collect()
    }
}

impl From<&model::Requirement> for Requirement {
    fn from(requirement: &model::Requirement) -> Self {
        let model::Requirement { key, operator, values } = requirement.clone();
        Self { key, operator, values, min_values: None }
    }
}
