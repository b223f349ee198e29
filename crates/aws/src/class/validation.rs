//! What a class must meet. Files never reach an API server, so this covers the CRD's rules too.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tenon_api::Faults;
use tenon_cloud::class::{check_filled, check_numbers, values_at};

use super::limits::{
    IDS, LONGEST_ALIAS, MOST_TERM_TAGS, MOST_TERMS, NUMBERS, OTHER_LISTS, OWN_TAG_PREFIX, OWN_TAGS, REQUIRED,
    TERM_LISTS,
};
use super::{Alias, AmiTerm, BlockDevice, Ec2NodeClassSpec, Family, InterfaceType, Tags};

const AL2_IS_GONE: &str = "Amazon Linux 2 has no EKS images from Kubernetes 1.33 on: use the alias al2023@latest (or \
     amiFamily AL2023 with an image built on it), and move any bootstrap.sh flags in userData to spec.kubelet or a \
     NodeConfig";
/// EC2 allows 50, and an instance gets eight of Tenon's.
const MOST_TAGS: usize = 42;
const LARGEST_VOLUME_GIB: i32 = 65_536;
/// An empty one of these would select everything, or nothing.
const NAMES: [&str; 7] = [
    "role",
    "instanceProfile",
    "placementGroupSelector.name",
    "securityGroupSelectorTerms.[].name",
    "amiSelectorTerms.[].name",
    "amiSelectorTerms.[].owner",
    "amiSelectorTerms.[].ssmParameter",
];

impl Ec2NodeClassSpec {
    pub fn validate(&self) -> Result<(), Faults> {
        let mut faults = Faults::default();
        check_bounds(&mut faults, &serde_json::json!(self));
        let one = self.role.is_some() != self.instance_profile.is_some();
        faults.require(one, "spec.role", "give exactly one of role and instanceProfile");
        self.check_selectors(&mut faults);
        self.check_images(&mut faults);
        check_tags(&mut faults, &self.tags);
        self.kubelet.check(&mut faults, "kubelet");
        self.check_disks(&mut faults);
        self.check_network(&mut faults);
        faults.into_result()
    }

    fn check_selectors(&self, faults: &mut Faults) {
        for (index, term) in self.subnet_selector_terms.iter().enumerate() {
            let selects = term.id.is_some() || !term.tags.is_empty();
            faults.require(selects, format_args!("spec.subnetSelectorTerms[{index}]"), "give id or tags");
        }
        for (index, term) in self.security_group_selector_terms.iter().enumerate() {
            let selects = term.id.is_some() || term.name.is_some() || !term.tags.is_empty();
            faults.require(selects, format_args!("spec.securityGroupSelectorTerms[{index}]"), "give id, name or tags");
        }
        for (index, term) in self.capacity_reservation_selector_terms.iter().enumerate() {
            let field = format!("spec.capacityReservationSelectorTerms[{index}]");
            let describes = !term.tags.is_empty() || term.instance_match_criteria.is_some();
            let selects = if term.id.is_some() { !describes && term.owner_id.is_none() } else { describes };
            faults.require(selects, &field, "give id alone, or else tags or instanceMatchCriteria");
            let is_account = |id: &String| id.len() == 12 && id.bytes().all(|byte| byte.is_ascii_digit());
            faults.require(term.owner_id.iter().all(is_account), field + ".ownerID", "write the account's 12 digits");
        }
        if let Some(group) = &self.placement_group_selector {
            let one = group.name.is_some() != group.id.is_some();
            faults.require(one, "spec.placementGroupSelector", "give exactly one of name and id");
        }
    }

    fn check_images(&self, faults: &mut Faults) {
        let terms = &self.ami_selector_terms;
        for (index, AmiTerm { alias, id, ssm_parameter, name, tags, owner }) in terms.iter().enumerate() {
            let field = format!("spec.amiSelectorTerms[{index}]");
            let describes = name.is_some() || !tags.is_empty();
            let exact = [alias, id, ssm_parameter].into_iter().flatten().count();
            faults.require(exact > 0 || describes, &field, "give alias, id, ssmParameter, name or tags");
            if alias.is_some() || id.is_some() {
                let alone = exact == 1 && !describes && owner.is_none();
                faults.require(alone, &field, "an alias or id goes alone in its term: remove the other fields");
            }
            if let Some(alias) = alias {
                faults.require(terms.len() == 1, &field, "an alias must be the only term: remove the others");
                faults.check(field + ".alias", check_alias(alias));
            }
        }
        match (self.ami_family, self.alias().map(|alias| alias.family)) {
            (Some(Family::Al2), None) => faults.add("spec.amiFamily", AL2_IS_GONE),
            (Some(family), Some(implied)) if family != implied && family != Family::Custom => {
                faults.add("spec.amiFamily", format_args!("the alias is for {implied}: write that or Custom"));
            }
            (None, _) if !terms.is_empty() && terms.iter().all(|term| term.alias.is_none()) => {
                faults.add("spec.amiFamily", "with no alias this field is required: write AL2023, say, or Custom");
            }
            _ => {}
        }
    }

    fn check_disks(&self, faults: &mut Faults) {
        let mut names = BTreeSet::new();
        let mut has_root = false;
        for (index, mapping) in self.block_device_mappings.iter().enumerate() {
            let field = |name: &str| format!("spec.blockDeviceMappings[{index}].{name}");
            match mapping.device_name.as_deref().unwrap_or_default() {
                "" => faults.add(field("deviceName"), "EC2 needs one: write /dev/xvda, say"),
                name => faults.require(names.insert(name), field("deviceName"), "is listed twice: keep one"),
            }
            faults.require(!(has_root && mapping.root_volume), field("rootVolume"), "is set twice: keep one");
            has_root |= mapping.root_volume;
            let Some(ebs) = &mapping.ebs else { continue };
            if ebs.snapshot_id.is_none() {
                faults.require(ebs.volume_size.is_some(), field("ebs"), "give volumeSize or snapshotID");
                let idle = ebs.volume_initialization_rate.is_some();
                faults.require(!idle, field("ebs.volumeInitializationRate"), "give a snapshotID, or remove it");
            }
            let problem = "write a whole number of Gi, G, Ti or T, such as 100Gi, up to 64Ti";
            faults.require(has_sound_size(ebs), field("ebs.volumeSize"), problem);
        }
    }

    fn check_network(&self, faults: &mut Faults) {
        let (mut places, mut efa_cards) = (BTreeMap::new(), BTreeSet::new());
        for (index, interface) in self.network_interfaces.iter().enumerate() {
            let (field, card) = (format!("spec.networkInterfaces[{index}]"), interface.network_card_index);
            let is_new = places.insert((card, interface.device_index), interface.interface_type).is_none();
            faults.require(is_new, &field, "its card has that deviceIndex already: choose another");
            let fits = interface.interface_type != InterfaceType::EfaOnly || efa_cards.insert(card);
            faults.require(fits, &field, "its card has an efa-only interface already: choose another card");
        }
        let has_primary = places.is_empty() || places.get(&(0, 0)) == Some(&InterfaceType::Interface);
        faults.require(has_primary, "spec.networkInterfaces", "list card 0, device 0 with the interfaceType interface");
        let is_empty = self.connection_tracking == Some(Default::default());
        faults.require(!is_empty, "spec.connectionTracking", "give at least one timeout, or remove it");
    }
}

fn check_bounds(faults: &mut Faults, spec: &Value) {
    for (list, example) in REQUIRED.into_iter().filter(|(list, _)| spec.get(list).is_none()) {
        faults.add(format_args!("spec.{list}"), format_args!("needs at least one term, such as `{example}`"));
    }
    for (list, most) in TERM_LISTS.map(|list| (list, MOST_TERMS)).into_iter().chain(OTHER_LISTS) {
        faults.at_most(&format!("spec.{list}"), spec[list].as_array().map_or(0, Vec::len), most);
    }
    for (field, tags) in TERM_LISTS.iter().flat_map(|list| values_at(spec, &format!("{list}.[].tags"))) {
        let Some(tags) = tags.as_object() else { continue };
        faults.at_most(&field, tags.len(), MOST_TERM_TAGS);
        let is_whole = tags.iter().all(|(key, value)| !key.is_empty() && value != "");
        faults.require(is_whole, field, "a tag needs a key and a value: write \"*\" to match any value");
    }
    check_numbers(faults, spec, &NUMBERS);
    for (path, prefix) in IDS {
        for (field, id) in values_at(spec, path) {
            let rest = id.as_str().and_then(|id| id.strip_prefix(prefix)).unwrap_or_default();
            let is_id = !rest.is_empty() && rest.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'z'));
            faults.require(is_id, field, format_args!("{id} is not an ID: write one like {prefix}0123456789abcdef0"));
        }
    }
    check_filled(faults, spec, &NAMES);
}

fn check_alias(text: &str) -> Result<(), &'static str> {
    match Alias::parse(text).filter(|_| text.len() <= LONGEST_ALIAS) {
        None => Err("write family@version, such as al2023@latest; the families are al2023, bottlerocket, \
                     windows2019, windows2022 and windows2025"),
        Some(Alias { family: Family::Al2, .. }) => Err(AL2_IS_GONE),
        Some(Alias { family, version }) if family.is_windows() && version != Alias::LATEST => {
            Err("a Windows alias takes only the version latest: to pin an image, select it by id or name")
        }
        Some(_) => Ok(()),
    }
}

fn has_sound_size(ebs: &BlockDevice) -> bool {
    ebs.volume_size.as_ref().is_none_or(|size| {
        ["Gi", "G", "Ti", "T"].contains(&size.trim_start_matches(|c: char| c.is_ascii_digit()))
            && ebs.size_gib().is_some_and(|gib| (1..=LARGEST_VOLUME_GIB).contains(&gib))
    })
}

fn check_tags(faults: &mut Faults, tags: &Tags) {
    faults.at_most("spec.tags", tags.len(), MOST_TAGS);
    for (key, value) in tags {
        let field = format!("spec.tags[{key}]");
        let is_own = key.starts_with(OWN_TAG_PREFIX) || OWN_TAGS.contains(&key.as_str());
        faults.require(!is_own, &field, "this tag is restricted, since Tenon sets it: remove it");
        faults.require(!key.starts_with("aws:"), &field, "AWS keeps the prefix aws: for itself: choose another key");
        let fits = (1..=128).contains(&key.chars().count()) && value.chars().count() <= 256;
        faults.require(fits, &field, "write a key of 1 to 128 characters, and a value of at most 256");
    }
}
