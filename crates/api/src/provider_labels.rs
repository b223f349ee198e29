//! Which labels a user may name, and which are Tenon's or the provider's.

use std::collections::BTreeSet;

use tenon_model::Text;
use tenon_model::labels::{self, HOSTNAME, NODE_POOL, WELL_KNOWN};

use crate::keys::GROUP;

/// The labels that name a node's class, which no catalog has.
const CLASS_LABELS: [&str; 3] =
    ["karpenter.k8s.aws/ec2nodeclass", "karpenter.k8s.gcp/gcenodeclass", "karpenter.kwok.sh/kwoknodeclass"];

/// The labels that a provider owns.
#[derive(Clone, Copy, Debug)]
pub struct ProviderLabels<'a> {
    /// Such as `karpenter.k8s.aws`.
    pub domain: &'a str,
    /// The catalog's keys. While there are none the catalog is not known, and no key is refused for being absent.
    pub keys: &'a BTreeSet<Text>,
}

impl ProviderLabels<'_> {
    /// Whether a user may name this label.
    pub fn check_key(&self, key: &str) -> Result<(), String> {
        labels::check_key(key).map_err(|error| error.to_string())?;
        let prefix = key.split_once('/').map_or("", |(prefix, _)| prefix);
        let under = |domain: &str| labels::is_in_domain(key, domain);
        if WELL_KNOWN.contains(&key) || self.keys.contains(key) || CLASS_LABELS.contains(&key) {
            Ok(())
        } else if key == HOSTNAME {
            Err(format!("{key} is reserved, since each node has its own: remove it"))
        } else if under(GROUP) {
            Err(format!("{key} is in the reserved domain {GROUP}: {}", self.suggest(key)))
        } else if under(self.domain) && !self.keys.is_empty() || self.catalog_domains().any(under) {
            Err(format!("{key} is in the provider's domain, but no instance type has it: {}", self.suggest(key)))
        } else if self.catalog_domains().any(|domain| strsim::damerau_levenshtein(prefix, domain) <= 2) {
            Err(format!("{key} is nearly in the provider's domain: {}", self.suggest(key)))
        } else {
            Ok(())
        }
    }

    /// One provider may serve another's catalog, as KWOK does EC2's.
    fn catalog_domains(&self) -> impl Iterator<Item = &str> {
        let domains = self.keys.iter().filter_map(|key| Some(key.split_once('/')?.0));
        domains.filter(|domain| domain.starts_with("karpenter.") && *domain != GROUP)
    }

    fn suggest(&self, key: &str) -> String {
        fn name(key: &str) -> &str {
            key.rsplit('/').next().unwrap_or(key)
        }
        let known = self.keys.iter().map(|key| &**key).chain(WELL_KNOWN);
        let scored = known.map(|known| (strsim::normalized_damerau_levenshtein(name(key), name(known)), known));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(likeness, _)| *likeness >= 0.5) {
            Some((_, nearest)) => format!("did you mean {nearest}?"),
            None => "use a domain of your own".into(),
        }
    }

    pub(crate) fn check_pool_key(&self, key: &str) -> Result<(), String> {
        if key == NODE_POOL {
            return Err(format!("{key} is reserved, since it is always the pool's name: remove it"));
        }
        self.check_key(key)
    }

    /// Whether a user may put this label on every node of a pool.
    pub fn check_label(&self, key: &str, value: &str) -> Result<(), String> {
        if CLASS_LABELS.contains(&key) {
            return Err(format!("{key} is reserved, since it is always the node class's name: remove it"));
        }
        self.check_pool_key(key)?;
        labels::check_value(value).map_err(|error| error.to_string())
    }
}
