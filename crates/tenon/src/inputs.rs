//! Chooses between manifests, a snapshot and the live cluster.

use clap::Args;
use jiff::Timestamp;
use tenon_api::manifests::{Source, Workload};

use crate::cluster::{Cluster, ClusterArgs, Picture, Purpose};
use crate::offline::{FileArgs, Offline};
use crate::policy::PolicyArgs;
use crate::setup::SetupArgs;
use crate::world::World;
use crate::{BadInput, snapshot};

#[derive(Args)]
pub struct InputArgs {
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    setup: SetupArgs,
    #[command(flatten)]
    cluster: ClusterArgs,
}

impl InputArgs {
    /// `extra` stands for pods that are in no file or cluster.
    pub fn load(&self, policy: &PolicyArgs, extra: Option<Workload>) -> anyhow::Result<World> {
        let mut world = self.named(Purpose::Plan, extra)?;
        world.policy = policy.over(world.policy);
        world.overlays = policy.overlays().unwrap_or(world.overlays);
        world.index.set_gates(policy.gates_over(world.index.gates()));
        world.spot_to_spot = policy.spot_to_spot().unwrap_or(world.spot_to_spot);
        world
            .notes
            .extend(policy.inert_gates().map(|gate| format!("The feature gate {gate} has no effect on a plan.")));
        Ok(world)
    }

    /// There is a catalog to show even with neither files nor a cluster.
    pub fn load_for_catalog(&self) -> anyhow::Result<World> {
        if !self.files.files.is_empty() || self.cluster.is_given() {
            return self.named(Purpose::Catalog, None);
        }
        match self.cluster.connect() {
            Ok(cluster) => self.live(&cluster, Purpose::Catalog, None),
            Err(_) => {
                let mut world = self.saved(&[], None)?;
                world.notes.push("No cluster was read, as there is no usable kubeconfig.".into());
                Ok(world)
            }
        }
    }

    /// Takes back the last of several paths, if no such file exists.
    pub fn take_trailing_word(&mut self) -> Option<String> {
        let several = self.files.files.len() > 1;
        self.files.files.pop_if(|last| several && !last.exists()).map(|last| last.display().to_string())
    }

    /// The files, or else the cluster.
    fn named(&self, purpose: Purpose, extra: Option<Workload>) -> anyhow::Result<World> {
        if self.files.files.is_empty() {
            self.live(&self.cluster.connect()?, purpose, extra)
        } else if self.cluster.is_given() {
            Err(BadInput::new("with -f no cluster is read: leave out -f, or the flags that name a cluster").into())
        } else {
            Ok(self.saved(&self.files.sources()?, extra)?)
        }
    }

    fn live(&self, cluster: &Cluster, purpose: Purpose, extra: Option<Workload>) -> anyhow::Result<World> {
        let mut notes = Vec::new();
        let mut picture = Picture::new(&self.setup, &cluster.published(&mut notes)?, Timestamp::now())?;
        cluster.read(purpose, &mut picture, &mut notes)?;
        Ok(World { namespace: Some(cluster.namespace().into()), ..picture.finish(notes, extra) })
    }

    fn saved(&self, sources: &[Source], extra: Option<Workload>) -> Result<World, BadInput> {
        if let Some(source) = sources.iter().find(|source| snapshot::is_snapshot(source)) {
            if sources.len() > 1 {
                let problem = "a snapshot is a whole cluster: give it alone, and add pods with --pods";
                return Err(BadInput::new(problem).in_file(&source.name));
            }
            return snapshot::read(source, &self.setup, extra);
        }
        let setup = self.setup.load_or_survey()?;
        let (mut offline, now) = (Offline::read(&setup, sources, extra.into_iter().collect())?, Timestamp::now());
        offline.judge_drift(now);
        let Offline { index, notes, of_classes, lacks_budgets } = offline;
        let world = World::new(index, &setup, now, notes);
        let raw = <[_; 1]>::try_from(of_classes).map_or(world.raw, |[of_only_class]| of_only_class);
        Ok(World { raw, lacks_budgets, ..world })
    }
}
