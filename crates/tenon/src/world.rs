//! What `plan`, `explain` and `catalog` answer from, whether it came from manifests, a cluster or a snapshot.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use tenon_api::NodeOverlay;
use tenon_cloud::OfferingId;
use tenon_controller::index::{Index, Ride};
use tenon_controller::published::LaunchFailure;
use tenon_model::{Catalog, Plan, PodId, Policy, Snapshot, Target, Text};

use crate::output::{SAMPLE_NOTE, counted};
use crate::policy::OVERLAY_GATE;
use crate::setup::Setup;
use crate::survey::Survey;

pub struct World {
    /// It holds every NodeOverlay until [`Self::obey_gates`].
    pub index: Index,
    pub now: Timestamp,
    pub policy: Policy,
    /// Whether NodeOverlays apply.
    pub overlays: bool,
    /// Whether a spot node may be replaced by another to save money.
    pub spot_to_spot: bool,
    /// The pools whose moves the leader has paused, and why.
    pub paused: BTreeMap<Text, Text>,
    /// When the leader took over the claims that it had not made.
    pub taken_over: Option<Timestamp>,
    /// What the provider sells, before mutators.
    pub raw: Arc<Catalog>,
    /// The catalog is a sample, so its prices are approximate.
    pub sample: bool,
    /// Offerings that the leader has set aside, and until when.
    pub sold_out: BTreeMap<OfferingId, Timestamp>,
    /// The launches that failed lately, oldest first.
    pub failures: Vec<LaunchFailure>,
    /// That of the kubeconfig's context.
    pub namespace: Option<String>,
    /// It is a cluster, live or saved, and not some manifests.
    pub is_cluster: bool,
    /// It is some manifests, with no PodDisruptionBudget among them.
    pub lacks_budgets: bool,
    /// What was left out or assumed, as sentences.
    pub notes: Vec<String>,
}

pub struct Decision {
    pub snapshot: Snapshot,
    /// The claim of each of the snapshot's nodes.
    pub claims: Vec<Option<Text>>,
    pub plan: Plan,
    /// The snapshot for moves, with the stand-ins where the plan puts them.
    pub seated: Snapshot,
    /// The pending pods that will run in a stand-in's room, each with that stand-in.
    pub riders: BTreeMap<PodId, PodId>,
    /// The snapshot with the NodeOverlays that their gate keeps out, if there are any.
    pub ungated: Option<Snapshot>,
}

impl World {
    /// One that no leader has added to.
    pub fn new(index: Index, setup: &Setup, now: Timestamp, mut notes: Vec<String>) -> Self {
        notes.extend(setup.survey.iter().flat_map(Survey::notes));
        Self {
            index,
            now,
            policy: Policy::default(),
            overlays: true,
            spot_to_spot: false,
            paused: BTreeMap::new(),
            taken_over: None,
            raw: setup.offline().into_iter().next().map(|(_, raw)| raw).unwrap_or_default(),
            sample: setup.sample,
            sold_out: BTreeMap::new(),
            failures: Vec::new(),
            namespace: None,
            is_cluster: false,
            lacks_budgets: false,
            notes,
        }
    }

    pub fn obey_gates(&mut self) {
        if !self.overlays {
            for overlay in self.index.overlays().cloned().collect::<Vec<_>>() {
                self.index.delete::<NodeOverlay>(&overlay.metadata);
            }
        }
    }

    /// Plans as the daemon would, and notes what the answer rests on.
    pub fn decide(&mut self) -> anyhow::Result<Decision> {
        let is_gated = !self.overlays && self.index.overlays().next().is_some();
        let ungated = is_gated.then(|| self.snapshot().0);
        self.obey_gates();
        let opened = self.with_each_gate_opened();
        let (snapshot, claims) = self.snapshot();
        let plan = checked_plan(&snapshot)?;
        let others = ungated.iter().map(|other| (OVERLAY_GATE, tenon_planner::plan(other))).chain(opened);
        for (gate, other) in others.filter(|(_, other)| outline(other) != outline(&plan)) {
            self.notes.push(format!(
                "The feature gate {gate} is off. With {gate}=true the plan would have {} at ${:.4} an \
                 hour, and {} with no place.",
                counted(other.launches.len(), "new node"),
                other.hourly_cost(),
                counted(other.unplaced.len(), "pod"),
            ));
        }
        self.notes.extend(self.index.buffer_notes());
        if !self.is_cluster && snapshot.daemons.is_empty() && !plan.launches.is_empty() {
            self.notes.push("The input has no DaemonSets, so no room is kept for them.".into());
        }
        self.notes.extend(self.index.advance().faults.iter().map(|(object, _, fault)| {
            let name = [&object.namespace, &object.name].map(Option::as_deref).into_iter().flatten();
            format!("{} {}: {fault}.", object.kind.as_deref().unwrap_or_default(), Vec::from_iter(name).join("/"))
        }));
        self.notes.extend(self.sample.then(|| SAMPLE_NOTE.into()));
        let seats = plan.placements.iter().filter_map(|placement| match placement.target {
            Target::Node(at) => Some((&placement.pod, claims[at].as_ref().unwrap_or(&snapshot.nodes[at].name))),
            Target::Launch(_) => None,
        });
        self.index.note_seats(&snapshot.pending, seats);
        let (mut seated, mut ungated) = (snapshot.clone(), ungated);
        ungated.iter_mut().chain([&mut seated]).for_each(|each| self.index.seat_stand_ins(each, &claims));
        let riders = self.index.advance().rides.iter().filter_map(|(pod, ride)| match ride {
            Ride::In(stand_in) => Some((pod.clone(), stand_in.clone())),
            Ride::Blocked(_) => None,
        });
        Ok(Decision { snapshot, claims, plan, seated, riders: riders.collect(), ungated })
    }

    /// For each of the index's gates that is off, the plan if it were on.
    fn with_each_gate_opened(&mut self) -> Vec<(&'static str, Plan)> {
        let gates = self.index.gates();
        let plans = gates.each_opened().map(|(name, opened)| {
            self.index.set_gates(opened);
            (name, tenon_planner::plan(&self.snapshot().0))
        });
        let plans = plans.collect();
        self.index.set_gates(gates);
        plans
    }

    fn snapshot(&mut self) -> (Snapshot, Vec<Option<Text>>) {
        let (snapshot, claims) = self.index.snapshot_with_claims(self.now);
        (Snapshot { policy: self.policy, ..snapshot }, claims)
    }
}

pub fn checked_plan(snapshot: &Snapshot) -> anyhow::Result<Plan> {
    let plan = tenon_planner::plan(snapshot);
    if let Some(violation) = tenon_planner::check(snapshot, &plan).first() {
        anyhow::bail!("the plan failed its own check, which is a bug in Tenon: {violation}");
    }
    Ok(plan)
}

/// What a reader would call the answer: the machines, their prices, and how many pods are left out.
fn outline(plan: &Plan) -> impl PartialEq {
    let machines = plan.launches.iter().map(|launch| (OfferingId::of(&launch.choice), launch.choice.offering().price));
    (machines.collect::<Vec<_>>(), plan.unplaced.len())
}
