//! Pods, reduced to what scheduling depends on.

use std::fmt;
use std::sync::Arc;

use crate::{Attachments, Labels, Requirements, Resources, Taint, Text, Toleration};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodId {
    pub namespace: Text,
    pub name: Text,
}

impl PodId {
    pub fn new(namespace: impl Into<Text>, name: impl Into<Text>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// For room that is asked for in advance. No real pod's name has a colon.
    pub fn stand_in(namespace: impl Into<Text>, kind: &str, name: impl fmt::Display) -> Self {
        Self::new(namespace, format!("{kind}:{name}"))
    }

    pub fn is_stand_in(&self) -> bool {
        self.name.contains(':')
    }
}

impl fmt::Display for PodId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// Replicas should share their `labels`, `owner` and `spec`: the planner does its work once for each `Arc`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pod {
    pub id: PodId,
    pub labels: Arc<Labels>,
    pub owner: Option<Arc<Owner>>,
    pub spec: Arc<PodSpec>,
    /// A terminating pod holds its room and repels others, but no longer counts towards a spread.
    pub terminating: bool,
    /// Why no node may be bought for it, as a sentence: a missing claim, DRA, a backoff.
    pub blocked: Option<Text>,
}

/// The controller of a pod, in the pod's namespace.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    pub kind: Text,
    pub name: Text,
}

/// The namespace and name of a pod's controller.
pub type OwnerId = (Text, Text);

impl Pod {
    pub fn owner_id(&self) -> Option<OwnerId> {
        Some((self.id.namespace.clone(), self.owner.as_ref()?.name.clone()))
    }

    /// The static pool for one of whose nodes it stands in.
    pub fn replica_of(&self) -> Option<&Text> {
        let owner = self.owner.as_ref().filter(|owner| *owner.kind == *crate::Pool::KIND && self.id.is_stand_in());
        owner.map(|owner| &owner.name)
    }

    /// The name of the DaemonSet that owns it.
    pub fn daemon_set(&self) -> Option<&Text> {
        self.owner.as_ref().filter(|owner| &*owner.kind == "DaemonSet").map(|owner| &owner.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodSpec {
    /// What the scheduler charges a node: init containers, sidecars and overhead included, and `pods: 1`.
    pub requests: Resources,
    pub priority: i32,
    pub node_selector: Requirements,
    pub node_affinity: Option<AnyOf>,
    pub tolerations: Vec<Toleration>,
    /// Spreads that are `DoNotSchedule`.
    pub spreads: Vec<Spread>,
    pub affinity: Vec<AffinityTerm>,
    pub anti_affinity: Vec<AffinityTerm>,
    pub host_ports: Vec<HostPort>,
    /// Where each of its volumes can be reached from, for those that are confined.
    pub volume_reach: Vec<AnyOf>,
    pub attachments: Attachments,
    pub preferences: Preferences,
}

impl PodSpec {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.tolerates(taint))
    }
}

/// Node selector terms, of which one must hold. With no terms, no node matches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AnyOf(pub Vec<Requirements>);

impl AnyOf {
    pub fn matches_with<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.0.iter().any(|term| term.matches_with(&label))
    }
}

impl fmt::Display for AnyOf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("an empty term, which matches no node");
        }
        f.write_str(&self.0.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or "))
    }
}

/// What a pod would like but can do without.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Preferences {
    pub node_affinity: Vec<Weighted<Requirements>>,
    pub affinity: Vec<Weighted<AffinityTerm>>,
    pub anti_affinity: Vec<Weighted<AffinityTerm>>,
    /// Spreads that are `ScheduleAnyway`.
    pub spreads: Vec<Spread>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Weighted<T> {
    pub weight: i32,
    pub term: T,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub key: Text,
    pub max_skew: u32,
    /// 1 when the pod leaves it out.
    pub min_domains: u32,
    /// Includes `matchLabelKeys`. `None` counts no pod, and so does an empty selector, as in kube-scheduler.
    pub selector: Option<Requirements>,
    /// `nodeAffinityPolicy: Honor`, the default.
    pub honor_affinity: bool,
    /// `nodeTaintsPolicy: Honor`.
    pub honor_taints: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffinityTerm {
    pub key: Text,
    /// Includes `matchLabelKeys` and `mismatchLabelKeys`. `None` matches no pod.
    pub selector: Option<Requirements>,
    /// The pod's own namespace when the term names none and has no namespace selector.
    pub namespaces: Vec<Text>,
    pub namespace_selector: Option<Requirements>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u16,
    pub protocol: Text,
    /// `None` is every address.
    pub ip: Option<Text>,
}

impl HostPort {
    pub fn clashes(&self, other: &Self) -> bool {
        self.port == other.port
            && self.protocol == other.protocol
            && (self.ip.is_none() || other.ip.is_none() || self.ip == other.ip)
    }
}

impl fmt::Display for HostPort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.port, self.protocol)
    }
}
