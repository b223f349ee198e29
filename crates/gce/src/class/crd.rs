//! The CustomResourceDefinition. It admits all that Karpenter's does, so that a class can be stored, and say why it is
//! not Ready.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps as Schema,
};
use kube::CustomResourceExt;
use tenon_cloud::class::{Kubelet, add_rule, at, bound_numbers, roots};

use super::GceNodeClass;
use super::limits::{COUNTS, FORMS, NUMBERS};

/// Path, CEL, message.
const RULES: [(&str, &str, &str); 3] = [
    ("", "!has(self.subnetRangeName) || !has(self.subnetRangeNames)", "give subnetRangeName or subnetRangeNames"),
    (
        "imageSelectorTerms.[]",
        "[has(self.id), has(self.alias), has(self.family)].exists_one(given, given)",
        "give exactly one of id, alias and family",
    ),
    (
        "imageSelectorTerms.[]",
        "has(self.family) ? has(self.version) != has(self.channel) : !has(self.version) && !has(self.channel)",
        "a family needs either version or channel, and they need a family",
    ),
];

pub fn crd() -> CustomResourceDefinition {
    let mut crd = GceNodeClass::crd();
    for root in roots(&mut crd) {
        // In lists of no set length, these rules would cost more than the API server allows.
        at(root, "status.images.[].requirements.[]").x_kubernetes_validations = None;
        restrict(at(root, "spec"));
    }
    crd
}

fn restrict(spec: &mut Schema) {
    spec.required = Some(vec!["imageSelectorTerms".into()]);
    at(spec, "imageSelectorTerms").min_items = Some(1);
    Kubelet::restrict(at(spec, "kubeletConfiguration"));
    bound_numbers(spec, &NUMBERS);
    for (path, most) in COUNTS {
        let own = at(spec, path);
        let bound = if own.items.is_some() { &mut own.max_items } else { &mut own.max_properties };
        *bound = Some(most as i64);
    }
    for (path, (pattern, _)) in FORMS {
        at(spec, path).pattern = Some(pattern.into());
    }
    for (path, rule, message) in RULES {
        add_rule(at(spec, path), rule, message);
    }
}
