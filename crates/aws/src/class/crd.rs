//! The CustomResourceDefinition. It admits AL2, so that a class which has it can be stored, and say why it is not Ready.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceDefinition, JSONSchemaProps as Schema,
};
use kube::CustomResourceExt;
use tenon_cloud::class::{Kubelet, add_rule, at, bound_numbers, roots};

use super::Ec2NodeClass;
use super::limits::{
    IDS, LONGEST_ALIAS, MOST_TERM_TAGS, MOST_TERMS, NUMBERS, OTHER_LISTS, OWN_TAG_PREFIX, OWN_TAGS, REQUIRED,
    TERM_LISTS,
};

const PATTERNS: [(&str, &str); 3] = [
    ("amiSelectorTerms.[].alias", "^((al2|al2023|bottlerocket)@.+|windows(2019|2022|2025)@latest)$"),
    ("capacityReservationSelectorTerms.[].ownerID", "^[0-9]{12}$"),
    ("blockDeviceMappings.[].ebs.volumeSize", "^[1-9][0-9]{0,4}(Gi|G|Ti|T)$"),
];

/// Path, CEL, message.
const RULES: [(&str, &str, &str); 16] = [
    ("", "has(self.role) != has(self.instanceProfile)", "give exactly one of role and instanceProfile"),
    ("", "has(self.amiFamily) || self.amiSelectorTerms.exists(t, has(t.alias))", "with no alias, give amiFamily"),
    (
        "",
        "!has(self.amiFamily) || self.amiFamily == 'Custom' || \
         self.amiSelectorTerms.all(t, !has(t.alias) || t.alias.split('@')[0] == self.amiFamily.lowerAscii())",
        "amiFamily must be the alias's family or Custom",
    ),
    ("subnetSelectorTerms.[]", "has(self.id) || has(self.tags)", "give id or tags"),
    ("securityGroupSelectorTerms.[]", "has(self.id) || has(self.name) || has(self.tags)", "give id, name or tags"),
    ("amiSelectorTerms", "size(self) == 1 || !self.exists(t, has(t.alias))", "an alias must be the only term"),
    (
        "amiSelectorTerms.[]",
        "has(self.alias) || has(self.id) || has(self.ssmParameter) || has(self.name) || has(self.tags)",
        "give alias, id, ssmParameter, name or tags",
    ),
    (
        "amiSelectorTerms.[]",
        "!(has(self.alias) || has(self.id)) || \
         !(has(self.alias) && has(self.id) || has(self.name) || has(self.tags) || has(self.owner))",
        "an alias or id goes alone in its term",
    ),
    (
        "capacityReservationSelectorTerms.[]",
        "has(self.id) != (has(self.tags) || has(self.instanceMatchCriteria)) && !(has(self.id) && has(self.ownerID))",
        "give id alone, or else tags or instanceMatchCriteria",
    ),
    ("placementGroupSelector", "has(self.name) != has(self.id)", "give exactly one of name and id"),
    (
        "blockDeviceMappings",
        "size(self.filter(m, has(m.rootVolume) && m.rootVolume)) <= 1",
        "at most one mapping may be the rootVolume",
    ),
    ("blockDeviceMappings.[].ebs", "has(self.volumeSize) || has(self.snapshotID)", "give volumeSize or snapshotID"),
    (
        "blockDeviceMappings.[].ebs",
        "!has(self.volumeInitializationRate) || has(self.snapshotID)",
        "volumeInitializationRate needs a snapshotID",
    ),
    (
        "networkInterfaces",
        "size(self) == 0 || self.exists(i, i.networkCardIndex == 0 && i.deviceIndex == 0 && i.interfaceType == 'interface')",
        "card 0, device 0 must be listed, with the interfaceType interface",
    ),
    (
        "networkInterfaces",
        "self.all(a, self.exists_one(b, a.networkCardIndex == b.networkCardIndex && \
         (a.deviceIndex == b.deviceIndex || a.interfaceType == 'efa-only' && b.interfaceType == 'efa-only')))",
        "a card takes each deviceIndex once, and at most one efa-only interface",
    ),
    (
        "connectionTracking",
        "has(self.tcpEstablishedTimeout) || has(self.udpStreamTimeout) || has(self.udpTimeout)",
        "give at least one timeout",
    ),
];

pub fn crd() -> CustomResourceDefinition {
    let mut crd = Ec2NodeClass::crd();
    for root in roots(&mut crd) {
        // In lists of no set length, these rules would cost more than the API server allows.
        at(root, "status.amis.[].requirements.[]").x_kubernetes_validations = None;
        add_bounds(at(root, "spec"));
        add_rules(at(root, "spec"));
    }
    crd
}

fn add_bounds(spec: &mut Schema) {
    spec.required = Some(REQUIRED.map(|(list, _)| list.into()).into());
    for (list, _) in REQUIRED {
        at(spec, list).min_items = Some(1);
    }
    for (list, most) in TERM_LISTS.map(|list| (list, MOST_TERMS)).into_iter().chain(OTHER_LISTS) {
        at(spec, list).max_items = Some(most as i64);
    }
    bound_numbers(spec, &NUMBERS);
    for (path, prefix) in IDS {
        at(spec, path).pattern = Some(format!("^{prefix}[0-9a-z]+$"));
    }
    for (path, pattern) in PATTERNS {
        at(spec, path).pattern = Some(pattern.into());
    }
    for path in ["role", "instanceProfile", "placementGroupSelector.name"] {
        at(spec, path).min_length = Some(1);
    }
    at(spec, "amiSelectorTerms.[].alias").max_length = Some(LONGEST_ALIAS as i64);
}

fn add_rules(spec: &mut Schema) {
    for (path, rule, message) in RULES {
        add_rule(at(spec, path), rule, message);
    }
    for list in TERM_LISTS {
        let tags = at(spec, &format!("{list}.[].tags"));
        tags.max_properties = Some(MOST_TERM_TAGS as i64);
        add_rule(tags, "self.all(k, k != '' && self[k] != '')", "a tag needs a key and a value: * matches any value");
    }
    add_rule(
        at(spec, "tags"),
        &format!("self.all(k, k != '' && !k.startsWith('{OWN_TAG_PREFIX}') && !(k in {OWN_TAGS:?}))"),
        &format!("a key may not be empty, start with {OWN_TAG_PREFIX} or be one of {}", OWN_TAGS.join(", ")),
    );
    Kubelet::restrict(at(spec, "kubelet"));
}
