//! Voluntary disruption: which nodes may go and on what terms, and the moves that remove them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::{Launch, Pod, PodId, Text};

/// Why a node should go, the most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Motive {
    /// Its static pool has more nodes than `replicas`. No budget holds it back.
    Surplus,
    Empty,
    Drifted,
    /// A DaemonSet's pod does not fit beside its tenants. Budgets count it as drift.
    Crowded,
    Underutilized,
}

impl Motive {
    /// Whether the node must go even if that costs money.
    pub fn is_rotation(self) -> bool {
        matches!(self, Self::Drifted | Self::Crowded)
    }

    /// The reason that budgets, conditions and Events know it by.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Surplus => "Surplus",
            Self::Empty => "Empty",
            Self::Drifted | Self::Crowded => "Drifted",
            Self::Underutilized => "Underutilized",
        }
    }
}

/// All that the search for moves needs beside a snapshot. Nodes are indices into the snapshot's.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// Each node at most once. Drifted nodes are taken in the order given.
    pub candidates: Vec<Candidate>,
    /// By pool. Every candidate's pool is here.
    pub terms: BTreeMap<Text, Terms>,
    /// Nodes within their `consolidateAfter`. No saving may rely on their room.
    pub unsettled: BTreeSet<usize>,
    /// Nodes that bear Tenon's soft taint, which the scheduler therefore uses last.
    pub shunned: BTreeSet<usize>,
    /// The feature gate `SpotToSpotConsolidation`.
    pub spot_to_spot: bool,
    /// A node that stays is priced by real machines. Otherwise a bound will do, which gives the same moves sooner.
    pub exact: bool,
    pub progress: Progress,
    /// For a drifted node of a static pool, the replacement that an interrupted move has left.
    pub replacements: BTreeMap<usize, usize>,
}

/// A node that nothing protects.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub node: usize,
    pub motive: Motive,
    /// The pods that would need another node.
    pub movers: Vec<Mover>,
    /// It is not Ready, so it has its share of the budget already.
    pub unavailable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Mover {
    /// An index into its node's pods.
    pub pod: usize,
    /// What evicting it weighs, by its priority and deletion cost: 1 for an ordinary pod, and never negative.
    pub cost: f64,
    /// How often Tenon has moved it and its predecessors in quick succession.
    pub moves: u32,
}

/// A pool's rules at this moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Terms {
    pub empty: Allowance,
    pub drifted: Allowance,
    pub underutilized: Allowance,
    /// Its nodes that use budget now.
    pub unavailable: usize,
    /// `consolidationPolicy: Balanced`.
    pub balanced: bool,
    /// The disruption cost of all its nodes, for `Balanced`.
    pub disruption_cost: f64,
    /// Its moves are reported and not made.
    pub observe: bool,
    /// Pods have come to it lately, so room that is free now may soon be wanted.
    pub busy: bool,
}

/// How many of a pool's nodes may be going at once, those already going included.
pub type Allowance = usize;

impl Terms {
    /// Whether such a node will go once it is its turn.
    pub fn permit(&self, motive: Motive) -> bool {
        !self.observe && self.allowance(motive) > 0
    }

    pub fn allowance(&self, motive: Motive) -> Allowance {
        match motive {
            Motive::Surplus => u32::MAX as Allowance,
            Motive::Empty => self.empty,
            Motive::Drifted | Motive::Crowded => self.drifted,
            Motive::Underutilized => self.underutilized,
        }
    }
}

/// The moves that have begun.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Oldest first.
    pub moves: Vec<Underway>,
    /// Evicted pods whose successors have no node yet, and are not among the snapshot's pending pods.
    pub in_flight: Vec<Pod>,
}

#[derive(Clone, Debug, Default)]
pub struct Underway {
    /// Each node, with the pods that are still to leave it.
    pub sources: Vec<(usize, Vec<usize>)>,
    /// In the order in which they open, each with the pods that are meant for it.
    pub replacements: Vec<(usize, Vec<PodId>)>,
    /// Its replacements are initialized and its sources have been read afresh.
    pub ready: bool,
    /// Pods that must not be evicted now.
    pub held_back: BTreeSet<PodId>,
    /// Pods that need a place, but go only when their node does.
    pub staying: BTreeSet<PodId>,
}

/// What to do next about a move that is under way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Wait,
    /// Open this replacement.
    Open(usize),
    /// Each has a place, wherever the scheduler puts the others.
    Evict(Vec<Hop>),
    /// The rest no longer fits: this pod would have no place.
    Stop(PodId),
}

/// Every move that is worth making, and why each other candidate stays.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outlook {
    /// Each is planned on the cluster that those before it leave.
    pub moves: Vec<Move>,
    pub stays: BTreeMap<usize, Stay>,
    /// The nodes that should bear the soft taint: they are to go later, and the due moves count on their being shunned.
    pub shunned: BTreeSet<usize>,
}

impl Outlook {
    /// By the hour.
    pub fn saving(&self) -> f64 {
        self.moves.iter().fold(0.0, |sum, each| sum + each.saving)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub motive: Motive,
    /// The nodes that go. They are of one pool.
    pub sources: Vec<usize>,
    /// Each lists the pods that are meant for it. Unless the move is a rotation, it saves even at their dearest.
    pub launches: Vec<Launch>,
    /// In an order in which the pods can be evicted and their successors bound, one after another.
    pub hops: Vec<Hop>,
    /// A node of a static pool has no hops: these pods leave it in an ordinary drain.
    pub drained: Vec<PodId>,
    /// By the hour, with each launch's first choice. It may be negative for a rotation.
    pub saving: f64,
    /// It fits the budgets beside the due moves before it, and waits for none of them.
    pub due: bool,
}

impl Move {
    /// Stand-ins move without one.
    pub fn evictions(&self) -> impl Iterator<Item = &Hop> {
        self.hops.iter().filter(|hop| !hop.pod.is_stand_in())
    }

    /// Those of a drain included.
    pub fn eviction_count(&self) -> usize {
        self.evictions().count() + self.drained.iter().filter(|pod| !pod.is_stand_in()).count()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hop {
    pub pod: PodId,
    pub from: usize,
    /// A launch is one of the same move.
    pub to: crate::Target,
}

/// Why a candidate is not worth a move. Amounts are by the hour.
#[derive(Clone, Debug, PartialEq)]
pub enum Stay {
    /// No other node has a place for this pod, and none can be bought.
    NoPlace {
        pod: PodId,
    },
    /// The same, and a limit is what forbids a new node.
    Limit {
        pod: PodId,
    },
    /// Its pods would need new nodes that cost at least this, which is no less than it does.
    NoSaving {
        replacements: f64,
    },
    NotWorth {
        saving: f64,
        evictions: usize,
        needed: f64,
    },
    /// The policy `Balanced` scores the move below one half.
    Unbalanced {
        saving: f64,
        score: f64,
    },
    /// Replacing spot by spot would save this, and the gate is off.
    SpotGate {
        saving: f64,
    },
    /// Too few cheaper spot types would do, so a replacement might soon be interrupted.
    SpotTypes {
        saving: f64,
        types: usize,
        wanted: usize,
    },
    /// Its static pool's `limits.nodes` leaves no room for a replacement beside it.
    NodeLimit,
    /// Its static pool can buy no machine now.
    NoReplica,
    /// The search spent its effort on more promising nodes.
    Later,
}

impl Stay {
    /// A fixed name for JSON.
    pub fn rule(&self) -> &'static str {
        match self {
            Self::NoPlace { .. } => "no-place",
            Self::Limit { .. } => "limit",
            Self::NoSaving { .. } => "no-saving",
            Self::NotWorth { .. } => "not-worth",
            Self::Unbalanced { .. } => "unbalanced",
            Self::SpotGate { .. } => "spot-gate",
            Self::SpotTypes { .. } => "spot-types",
            Self::NodeLimit => "node-limit",
            Self::NoReplica => "no-replica",
            Self::Later => "later",
        }
    }

    /// What removing the node would save, where that is known.
    pub fn saving(&self) -> Option<f64> {
        match self {
            Self::NotWorth { saving, .. }
            | Self::Unbalanced { saving, .. }
            | Self::SpotGate { saving }
            | Self::SpotTypes { saving, .. } => Some(*saving),
            Self::NoPlace { .. } | Self::Limit { .. } | Self::NoSaving { .. } | Self::Later => None,
            Self::NodeLimit | Self::NoReplica => None,
        }
    }
}

impl fmt::Display for Stay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoPlace { pod } => write!(f, "{pod} has no place on another node, old or new"),
            Self::Limit { pod } => {
                write!(f, "{pod} needs a new node, and the limits leave no room for one beside this")
            }
            Self::NoSaving { replacements } => {
                write!(f, "its pods would need new nodes for at least ${replacements:.4}/h, which saves nothing")
            }
            Self::NotWorth { saving, evictions, needed } => {
                let pods = if *evictions == 1 { "pod" } else { "pods" };
                write!(f, "removing it would save at most ${saving:.4}/h, and evicting {evictions} {pods} ")?;
                write!(f, "is worth it from ${needed:.4}/h")
            }
            Self::Unbalanced { saving, score } => {
                write!(f, "removing it would save ${saving:.4}/h, which the policy Balanced scores {score:.2} of 0.50")
            }
            Self::SpotGate { saving } => {
                write!(f, "other spot nodes would save ${saving:.4}/h, with the feature gate SpotToSpotConsolidation")
            }
            Self::SpotTypes { saving, types, wanted } => {
                write!(
                    f,
                    "another spot node would save ${saving:.4}/h, but {types} cheaper types would do, of {wanted} needed"
                )
            }
            Self::NodeLimit => {
                write!(f, "its replacement comes first, and limits.nodes leaves no room: set it above spec.replicas")
            }
            Self::NoReplica => write!(f, "its pool can buy no replacement now"),
            Self::Later => write!(f, "nodes that waste more come first"),
        }
    }
}
