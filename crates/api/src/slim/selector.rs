//! Selectors of nodes and of pods.

use tenon_model::labels::NODE_NAME;
use tenon_model::{self as model, AnyOf, Labels, Requirements};

use crate::Requirement;

part! {
    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Requirement>,
    }

    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeSelectorTerm>,
    }

    pub struct NodeSelectorTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }
}

pub(super) fn each_equal(labels: &Labels) -> impl Iterator<Item = model::Requirement> {
    labels.iter().map(|(key, value)| model::Requirement::equals(key.clone(), value.clone()))
}

impl LabelSelector {
    pub fn to_model(&self) -> Requirements {
        each_equal(&self.match_labels).chain(self.match_expressions.iter().map(Requirement::to_model)).collect()
    }
}

impl NodeSelector {
    pub fn to_model(&self) -> AnyOf {
        AnyOf(self.node_selector_terms.iter().filter_map(NodeSelectorTerm::to_model).collect())
    }
}

impl NodeSelectorTerm {
    /// `None` for an empty term, which matches no node.
    pub fn to_model(&self) -> Option<Requirements> {
        // The API server admits no field but metadata.name.
        let name = |field: &Requirement| model::Requirement { key: NODE_NAME.into(), ..field.to_model() };
        let labels = self.match_expressions.iter().map(Requirement::to_model);
        Some(labels.chain(self.match_fields.iter().map(name)).collect::<Requirements>()).filter(|all| !all.is_empty())
    }
}
