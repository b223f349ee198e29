//! The names, labels and provider IDs of VMs.

use std::fmt;

use tenon_cloud::short_digest;

/// The upstream provider's, which names a VM after its claim alone.
pub(super) const PREFIX: &str = "karpenter-";
const LONGEST: usize = 63;

/// A VM's place in the project.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub project: String,
    pub zone: String,
    pub name: String,
}

impl Address {
    /// From `gce://PROJECT/ZONE/NAME`.
    pub fn parse(provider_id: &str) -> Option<Self> {
        let parts: Vec<_> = provider_id.strip_prefix("gce://")?.split('/').collect();
        let [project, zone, name] = parts[..] else { return None };
        // They go into a URL's path.
        (is_name(zone) && is_name(name)).then(|| Self { project: project.into(), zone: zone.into(), name: name.into() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "gce://{}/{}/{}", self.project, self.zone, self.name)
    }
}

/// The hash of the UID keeps apart claims whose names shorten alike, or that are in two clusters of one project.
pub(super) fn vm_name(claim: &str, uid: &str) -> String {
    let hash = short_digest(uid, 4);
    let mut stem = label_value(&format!("{PREFIX}{claim}"));
    stem.truncate(LONGEST - hash.len() - 1);
    format!("{}-{hash}", stem.trim_end_matches('-'))
}

/// `None` if the upstream provider could not have launched a VM for the claim.
pub(super) fn upstream_name(claim: &str) -> Option<String> {
    Some(format!("{PREFIX}{claim}")).filter(|name| is_name(name))
}

/// Spelled as the upstream provider spells it, so that each finds the other's VMs. Two texts may give one value.
pub(super) fn label_value(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut value = words.join("-").to_ascii_lowercase();
    value.truncate(LONGEST);
    value
}

fn is_name(name: &str) -> bool {
    name.len() <= LONGEST
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && !name.ends_with('-')
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_claim_gives_a_valid_name_of_its_own() {
        for claim in ["web-x7k2p", "team.a-x7k2p", "7", &"a.".repeat(120), &"a".repeat(253)] {
            let names = ["one", "two"].map(|uid| vm_name(claim, uid));
            assert!(names.iter().all(|name| is_name(name)) && names[0] != names[1], "{names:?}");
        }
        assert_eq!(vm_name("web-x7k2p", "abc"), "karpenter-web-x7k2p-ba7816bf");
        assert_eq!(upstream_name("team.a-x7k2p"), None);
    }

    #[test]
    fn only_a_vms_provider_id_is_read() {
        let id = "gce://example.com:shop/us-central1-a/vm-1";
        assert_eq!(Address::parse(id).unwrap().to_string(), id);
        for other in ["", "aws:///z/i-0abc", "gce://p/z", "gce://p/z/", "gce://p/z/..", "gce://p/z/vm/stop"] {
            assert_eq!(Address::parse(other), None, "{other}");
        }
    }
}
