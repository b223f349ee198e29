//! Why a pod gets no node. The same value feeds Events, the command line and metrics.

use std::fmt;

use crate::resources::{EPHEMERAL_STORAGE, describe};
use crate::{Excess, HostPort, Quantity, Taint, Text};

#[derive(Clone, Debug, PartialEq)]
pub enum WhyNot {
    /// The pod's own [`blocked`](crate::Pod::blocked).
    Blocked(Text),
    NoPools,
    /// One verdict for each pool, the nearest miss first.
    Pools(Vec<PoolVerdict>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PoolVerdict {
    pub pool: Text,
    pub obstacle: Obstacle,
}

/// The rule that removed a pool's last candidate. Rules are applied in this order.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    /// The pool's own [`unusable`](crate::Pool::unusable).
    Unusable(Text),
    Static {
        replicas: u64,
    },
    /// No offering meets the pool's own requirements; this one removed the last.
    NothingOffered {
        requirement: Option<String>,
    },
    Taint(Taint),
    /// `offered` lists the values that the remaining candidates had, when the rule is about one key.
    Selector {
        wanted: String,
        offered: Option<Vec<Text>>,
    },
    /// The key of one of the pod's spreads or affinity terms, which the pool's nodes lack.
    TopologyKey {
        key: Text,
    },
    Volume {
        wanted: String,
    },
    /// `free` is the most that a remaining candidate has after DaemonSets.
    TooSmall {
        resource: Text,
        wanted: Quantity,
        free: Quantity,
        instance_type: Text,
    },
    AttachLimit {
        driver: Text,
        wanted: u32,
        most: u32,
    },
    HostPort {
        port: HostPort,
        daemon_set: Text,
    },
    SoldOut {
        offerings: usize,
    },
    Spread {
        key: Text,
        max_skew: u32,
        counts: Vec<(Text, u32)>,
        min_domains: u32,
    },
    Affinity {
        key: Text,
    },
    AntiAffinity {
        key: Text,
    },
    MinValues {
        key: Text,
        wanted: usize,
        found: usize,
    },
    Limit {
        all_pools: bool,
        excess: Excess,
    },
    /// A node would suit the pod, but would keep out pods that the plan has already placed.
    Conflict,
}

impl Obstacle {
    /// A fixed name for metric labels and JSON.
    pub fn rule(&self) -> &'static str {
        match self {
            Self::Unusable(_) => "pool-unusable",
            Self::Static { .. } => "static-pool",
            Self::NothingOffered { .. } => "nothing-offered",
            Self::Taint(_) => "taint",
            Self::Selector { .. } => "selector",
            Self::TopologyKey { .. } => "topology-key",
            Self::Volume { .. } => "volume",
            Self::TooSmall { .. } => "resources",
            Self::AttachLimit { .. } => "attach-limit",
            Self::HostPort { .. } => "host-port",
            Self::SoldOut { .. } => "sold-out",
            Self::Spread { .. } => "spread",
            Self::Affinity { .. } => "affinity",
            Self::AntiAffinity { .. } => "anti-affinity",
            Self::MinValues { .. } => "min-values",
            Self::Limit { .. } => "limit",
            Self::Conflict => "conflict",
        }
    }

    /// The change that would help.
    pub fn remedy(&self) -> String {
        match self {
            Self::Unusable(_) => "see the pool's conditions".into(),
            Self::Static { .. } => "if the pod suits the pool's nodes, raise its spec.replicas".into(),
            Self::NothingOffered { .. } => "widen the pool's requirements, or exclude fewer types".into(),
            Self::Taint(taint) => format!("tolerate {taint}"),
            Self::Selector { .. } => "loosen the pod's selector, or let the pool provide that label".into(),
            Self::TopologyKey { .. } => "correct the topologyKey, or let the pool provide that label".into(),
            Self::Volume { .. } => "let the pool launch where the volume is".into(),
            Self::TooSmall { resource, free, .. } if free.milli() <= 0 => format!("allow types that have {resource}"),
            Self::TooSmall { resource, .. } if **resource == *EPHEMERAL_STORAGE => {
                format!("ask for less {resource}, or give the node class a larger disk")
            }
            Self::TooSmall { resource, .. } => format!("ask for less {resource}, or allow larger types"),
            Self::AttachLimit { .. } => "mount fewer volumes, or allow types that attach more".into(),
            Self::HostPort { .. } => "use another host port, or keep the DaemonSet off this pool".into(),
            Self::SoldOut { .. } => "wait, or allow more types, zones or capacity types".into(),
            Self::Spread { key, .. } => format!("let the pool launch in the emptiest {key}, or loosen the spread"),
            Self::Affinity { .. } => "start the pods that it must join, or let the pool launch beside them".into(),
            Self::AntiAffinity { key } => format!("allow more values of {key}, or make the anti-affinity preferred"),
            Self::MinValues { .. } => "lower minValues, allow more types, or let the pod run on more of them".into(),
            Self::Limit { all_pools: true, .. } => "raise limits in Tenon's configuration".into(),
            Self::Limit { .. } => "raise the pool's spec.limits".into(),
            Self::Conflict => "loosen the spread or affinity of the pods that select this one".into(),
        }
    }
}

/// At most a handful of items, so that an Event stays one line.
fn listed<T: fmt::Display>(items: impl ExactSizeIterator<Item = T>, most: usize, separator: &str) -> String {
    let more = items.len().saturating_sub(most);
    let shown = items.take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(separator);
    if more == 0 { shown } else { format!("{shown}{separator}and {more} more") }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unusable(why) => write!(f, "the pool {why}"),
            Self::Static { replicas } => {
                write!(f, "the pool has spec.replicas: {replicas}, and launches no node for a pod")
            }
            Self::NothingOffered { requirement: None } => write!(f, "the catalog has no type for this pool"),
            Self::NothingOffered { requirement: Some(rule) } => write!(f, "no type meets the pool's own {rule}"),
            Self::Taint(taint) => write!(f, "the pod does not tolerate {taint}"),
            Self::Selector { wanted, offered: None } => {
                write!(f, "no allowed type meets the pod's node affinity: {wanted}")
            }
            Self::Selector { wanted, offered: Some(values) } if values.is_empty() => {
                write!(f, "the pod needs {wanted}; the pool's nodes do not have that label")
            }
            Self::Selector { wanted, offered: Some(values) } => {
                write!(f, "the pod needs {wanted}; the pool offers {}", listed(values.iter(), 6, ", "))
            }
            Self::TopologyKey { key } => write!(f, "the pool's nodes lack the label {key}, a topologyKey of the pod"),
            Self::Volume { wanted } => write!(f, "a volume of the pod needs {wanted}, which the pool does not offer"),
            Self::TooSmall { resource, wanted, free, .. } if free.milli() <= 0 => {
                write!(f, "no allowed type has any {resource} free; the pod asks for {}", describe(resource, *wanted))
            }
            Self::TooSmall { resource, wanted, free, instance_type } => {
                let (free, wanted) = (describe(resource, *free), describe(resource, *wanted));
                if **resource == *EPHEMERAL_STORAGE {
                    return write!(f, "no allowed type has more than {free} free; the pod asks for {wanted}");
                }
                write!(f, "the largest allowed type, {instance_type}, has {free} free; the pod asks for {wanted}")
            }
            Self::AttachLimit { driver, wanted, most } => {
                write!(f, "allowed types attach at most {most} volumes of {driver}; the pod has {wanted}")
            }
            Self::HostPort { port, daemon_set } => write!(f, "DaemonSet {daemon_set} holds host port {port}"),
            Self::SoldOut { offerings: 1 } => write!(f, "the only offering that would do is sold out"),
            Self::SoldOut { offerings } => write!(f, "all {offerings} offerings that would do are sold out"),
            Self::Spread { key, max_skew, counts, min_domains } => {
                let spread = listed(counts.iter().map(|(domain, pods)| format!("{domain} has {pods}")), 6, ", ");
                write!(f, "a node here would spread it over {key} with a skew above {max_skew} ({spread}")?;
                if counts.len() < *min_domains as usize {
                    write!(f, "; minDomains is {min_domains}")?;
                }
                write!(f, ")")
            }
            Self::Affinity { key } => write!(f, "a new node would share no {key} with the pods that it must join"),
            Self::AntiAffinity { key } => write!(f, "anti-affinity rules out every {key} that the pool offers"),
            Self::MinValues { key, wanted, found } => {
                write!(f, "the types that would do span {found} values of {key}; minValues is {wanted}")
            }
            Self::Limit { all_pools: true, excess } => write!(f, "the limit over all pools is {excess}"),
            Self::Limit { excess, .. } => write!(f, "the pool's limit is {excess}"),
            Self::Conflict => write!(f, "a node for it would break the spread or affinity of other pending pods"),
        }
    }
}

/// One line, for an Event.
impl fmt::Display for WhyNot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked(why) => f.write_str(why),
            Self::NoPools => f.write_str("there is no NodePool to launch from"),
            Self::Pools(verdicts) => {
                let each = verdicts.iter().map(|verdict| format!("pool {}: {}", verdict.pool, verdict.obstacle));
                f.write_str(&listed(each, 3, ". "))
            }
        }
    }
}
