//! Label keys that Tenon gives meaning to, and the syntax of all labels.

use std::collections::BTreeMap;

use crate::Text;

pub type Labels = BTreeMap<Text, Text>;

pub const NODE_POOL: &str = "karpenter.sh/nodepool";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
pub const REGISTERED: &str = "karpenter.sh/registered";
pub const INITIALIZED: &str = "karpenter.sh/initialized";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const WINDOWS_BUILD: &str = "node.kubernetes.io/windows-build";
pub const ARCH: &str = "kubernetes.io/arch";
pub const OS: &str = "kubernetes.io/os";
pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// Stands for the node's name in requirements that came from `matchFields`. It is not a valid label key.
pub const NODE_NAME: &str = "(node name)";

pub const ON_DEMAND: &str = "on-demand";
pub const SPOT: &str = "spot";
pub const RESERVED: &str = "reserved";

/// Keys that the machine decides, whatever the provider.
pub const WELL_KNOWN: [&str; 8] = [NODE_POOL, CAPACITY_TYPE, ZONE, REGION, INSTANCE_TYPE, WINDOWS_BUILD, ARCH, OS];

/// Other names for well-known keys. The kubelet, the cloud controller or a disk driver puts them on a node.
pub const ALIASES: [(&str, &str); 7] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
    ("beta.kubernetes.io/arch", ARCH),
    ("beta.kubernetes.io/os", OS),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE),
    ("topology.ebs.csi.aws.com/zone", ZONE),
    ("topology.gke.io/zone", ZONE),
];

/// The pairs that have a value.
pub fn present(pairs: &[(&str, Option<&str>)]) -> Labels {
    pairs.iter().filter_map(|&(key, value)| Some((key.into(), value?.into()))).collect()
}

/// The stable key that `key` is an alias of, or `key` itself.
pub fn canonical(key: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, stable)| stable)
}

/// Whether the key's prefix is `domain`, or a subdomain of it.
pub fn is_in_domain(key: &str, domain: &str) -> bool {
    let rest = key.split_once('/').and_then(|(prefix, _)| prefix.strip_suffix(domain));
    !domain.is_empty() && rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// The label that names a reservation. Each provider has it in a domain of its own.
pub fn reservation(labels: &Labels) -> Option<(&Text, &Text)> {
    labels.iter().find(|(key, _)| key.ends_with("/capacity-reservation-id") || key.ends_with("/reservation-id"))
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LabelError {
    #[error(
        "{0:?} is not a valid key: write an optional DNS prefix and '/', then at most 63 letters, digits, '-', '_' \
         or '.', beginning and ending with a letter or digit"
    )]
    Key(String),
    #[error(
        "{0:?} is not a valid value: write at most 63 letters, digits, '-', '_' or '.', beginning and ending with a \
         letter or digit"
    )]
    Value(String),
}

/// Checks a label, annotation or taint key, or a resource name.
pub fn check_key(key: &str) -> Result<(), LabelError> {
    let valid = match key.split_once('/') {
        Some((prefix, name)) => is_dns_subdomain(prefix) && is_name(name),
        None => is_name(key),
    };
    if valid { Ok(()) } else { Err(LabelError::Key(key.into())) }
}

pub fn check_value(value: &str) -> Result<(), LabelError> {
    if value.is_empty() || is_name(value) { Ok(()) } else { Err(LabelError::Value(value.into())) }
}

fn is_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, |c| c.is_ascii_alphanumeric(), "-_.")
}

fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253
        && text.split('.').all(|part| is_word(part, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), "-"))
}

fn is_word(text: &str, plain: fn(char) -> bool, inner: &str) -> bool {
    text.starts_with(plain) && text.ends_with(plain) && text.chars().all(|c| plain(c) || inner.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_follow_the_syntax_of_qualified_names() {
        for key in ["a", "A_b.c-9", "example.com/Team", &"x".repeat(63)] {
            assert_eq!(check_key(key), Ok(()));
        }
        for key in ["", "/a", "a/", "a/b/c", "Example.com/a", "a..b/c", "-a", "a b", "é", NODE_NAME, &"x".repeat(64)] {
            assert_eq!(check_key(key), Err(LabelError::Key(key.into())));
        }
    }

    #[test]
    fn a_value_may_be_empty_but_has_no_prefix() {
        assert_eq!(check_value(""), Ok(()));
        assert_eq!(check_value("a/b"), Err(LabelError::Value("a/b".into())));
    }
}
