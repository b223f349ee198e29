//! A cluster as its leader sees it, built up from what the leader published and the cluster's objects.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use tenon_api::manifests::Workload;
use tenon_api::slim::PodCondition;
use tenon_cloud::{NodeClass, NodeClasses};
use tenon_controller::index::{Index, Settings};
use tenon_controller::published::Published;

use super::{Kind, Sink};
use crate::BadInput;
use crate::setup::{ProviderName, Setup, SetupArgs};
use crate::world::World;

pub struct Picture {
    world: World,
    /// What stands in for the leader's knowledge, if it has published none.
    guess: Option<Setup>,
}

impl Picture {
    pub fn new(args: &SetupArgs, maps: &[ConfigMap], now: Timestamp) -> Result<Self, BadInput> {
        let why = match Published::from_config_maps(maps) {
            Ok(Some(published)) => return Ok(Self { world: leaders_world(args, published, now)?, guess: None }),
            Ok(None) => "Found nothing that a Tenon daemon has published".into(),
            Err(error) => format!("What the daemon has published cannot be read ({error})"),
        };
        let setup = args.load_or_survey()?;
        let identities = setup.offline().into_iter().map(|(identity, _)| identity).collect();
        let index = Index::new(Settings { config: setup.config.clone(), identities, ..Settings::default() });
        let note = format!(
            "{why}, so this may not be its answer: the catalog and configuration are those of the command line, node \
             classes have their defaults, and no stock-out or backoff is known."
        );
        Ok(Self { world: World { is_cluster: true, ..World::new(index, &setup, now, vec![note]) }, guess: Some(setup) })
    }

    pub fn add<K: Kind>(&mut self, object: K) {
        self.world.index.apply(object);
    }

    /// `notes` are those of reading the objects. The pods of `extra` count as unschedulable.
    pub fn finish(self, notes: Vec<String>, extra: Option<Workload>) -> World {
        let Self { mut world, guess } = self;
        for (identity, catalog) in guess.iter().flat_map(Setup::offline) {
            let of_pools = world.index.node_pools().map(|pool| &pool.spec.template.spec.node_class_ref);
            let named = of_pools.chain(world.index.claims().map(|claim| &claim.spec.node_class_ref));
            let default = NodeClass { catalog, ..NodeClass::default() };
            let served = named.filter(|class| identity.serves(&class.group, &class.kind));
            let classes: NodeClasses = served.map(|class| (class.name.as_str().into(), default.clone())).collect();
            world.index.set_node_classes(identity, Arc::new(classes));
        }
        if let Some(mut workload) = extra {
            let [kind, status, reason] = ["PodScheduled", "False", "Unschedulable"].map(String::from);
            workload.pod.status.conditions.push(PodCondition { kind, status, reason });
            world.index.add_replicas(&workload.pod, workload.names());
        }
        world.notes.extend(notes);
        world
    }
}

impl Sink for Picture {
    fn take<K: Kind>(&mut self, object: K) -> anyhow::Result<()> {
        self.add(object);
        Ok(())
    }
}

/// With the catalog and the configuration of the command line, where it gives them.
fn leaders_world(args: &SetupArgs, mut published: Published, now: Timestamp) -> Result<World, BadInput> {
    let leader = &mut published.setup;
    let first_catalog = |classes: &NodeClasses| classes.values().next().map(|class| class.catalog.clone());
    let setup = args.load_beside(first_catalog(&leader.classes).as_deref())?;
    let known = ProviderName::identities();
    let own = setup.offline().into_iter().find(|(identity, _)| identity.name == leader.provider);
    let Some((_, catalog)) = own else {
        let problem = format!("the cluster's daemon has the provider {}", leader.provider);
        let is_known = known.iter().any(|identity| identity.name == leader.provider);
        let fix = if is_known { "leave out --provider" } else { "use the daemon's release of tenon" };
        return Err(BadInput::new(format!("{problem}: {fix}")));
    };
    let mut notes = Vec::new();
    if args.gives_catalog() {
        Arc::make_mut(&mut leader.classes).values_mut().for_each(|class| class.catalog = catalog.clone());
        leader.sample = setup.sample;
        notes.push("The catalog that was given stands in for the daemon's.".into());
    }
    if args.gives_config() {
        leader.config = setup.config.clone();
        notes.push("The configuration that was given stands in for the daemon's.".into());
    }
    let index = published.index(&known, now).map_err(BadInput::new)?;
    let Published { setup: leader, lessons } = published;
    let paused = lessons.sold_out.into_iter().filter(|pause| now < pause.until);
    Ok(World {
        policy: leader.policy,
        overlays: leader.overlays,
        spot_to_spot: leader.spot_to_spot,
        raw: first_catalog(&leader.classes).unwrap_or_default(),
        sample: leader.sample,
        sold_out: paused.map(|pause| (pause.offering, pause.until)).collect(),
        failures: lessons.failures,
        paused: lessons.paused,
        taken_over: lessons.taken_over,
        is_cluster: true,
        ..World::new(index, &setup, now, notes)
    })
}
