//! The cluster that some files describe.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use jiff::Timestamp;
use tenon_api::manifests::{Found, Manifests, Source, Workload, files_under};
use tenon_api::{NodeClaim, NodeClassRef};
use tenon_cloud::{Identity, NodeClass, NodeClasses};
use tenon_controller::drift;
use tenon_controller::index::{Index, Indexed, Settings};
use tenon_kwok::KWOKNodeClassSpec;
use tenon_model::Catalog;

use crate::BadInput;
use crate::classes::{Apply, apply_ec2, apply_gce};
use crate::setup::Setup;

#[derive(Args)]
pub struct FileArgs {
    /// YAML or JSON manifests, folders of them, a snapshot, or - for standard input [default: the live cluster]
    #[arg(short = 'f', long = "filename", value_name = "PATH", num_args = 1..)]
    pub files: Vec<PathBuf>,
}

pub struct Offline {
    pub index: Index,
    /// What was left out or assumed, as sentences.
    pub notes: Vec<String>,
    /// The raw catalog of each EC2NodeClass and GCENodeClass in the input.
    pub of_classes: Vec<Arc<Catalog>>,
    pub lacks_budgets: bool,
}

impl FileArgs {
    pub fn sources(&self) -> Result<Vec<Source>, BadInput> {
        let mut sources = Vec::new();
        for path in &self.files {
            for file in files_under(path)? {
                sources.push(Source::read(&file)?);
            }
        }
        Ok(sources)
    }
}

impl Offline {
    pub fn read(setup: &Setup, sources: &[Source], extra: Vec<Workload>) -> Result<Self, BadInput> {
        let mut manifests = Manifests::read(sources, extra)?;
        let providers = setup.offline();
        let identities = providers.iter().map(|(identity, _)| *identity).collect();
        let settings = Settings { config: setup.config.clone(), identities, offline: true, ..Settings::default() };
        let notes = std::mem::take(&mut manifests.notes);
        let lacks_budgets = manifests.budgets.is_empty();
        let mut offline = Self { index: Index::new(settings), notes, of_classes: Vec::new(), lacks_budgets };
        for (identity, catalog) in &providers {
            offline.add_classes(*identity, catalog, setup, &manifests)?;
        }

        for Found { object, origin } in manifests.pools {
            let NodeClassRef { group, kind, .. } = &object.spec.template.spec.node_class_ref;
            if !providers.iter().any(|(identity, _)| identity.serves(group, kind)) {
                let served = providers.iter().map(|(own, _)| format!("{} in {}", own.class_kind, own.class_group));
                let served = served.collect::<Vec<_>>().join(" or ");
                let name = object.metadata.name.as_deref().unwrap_or_default();
                offline.notes.push(format!("Pool {name} launches nothing: its {kind} in {group} is not {served}."));
            }
            offline.index.validate_pool(&object).map_err(|faults| origin.blame(origin.tree.error_of(&faults)))?;
            offline.notes.extend(origin.warnings(&object.idle_fields()));
            offline.index.apply(object);
        }
        for Found { object, origin } in manifests.overlays {
            offline.index.validate_overlay(&object).map_err(|faults| origin.blame(origin.tree.error_of(&faults)))?;
            offline.notes.extend(origin.warnings(&object.idle_fields()));
            offline.index.apply(object);
        }
        let conflicts = offline.index.catalogs().conflicts().iter();
        offline.notes.extend(conflicts.map(|(name, why)| format!("NodeOverlay {name} is void. {why}.")));

        offline.add(manifests.buffers.into_iter().map(|found| found.object).collect());
        offline.add(manifests.buffer_templates);
        offline.add(manifests.namespaces);
        offline.add(manifests.runtime_classes);
        offline.add(manifests.storage_classes);
        offline.add(manifests.volumes);
        offline.add(manifests.volume_claims);
        offline.add(manifests.csi_nodes);
        offline.add(manifests.daemon_sets);
        offline.add(manifests.budgets);
        offline.add(manifests.claims);
        offline.add(manifests.nodes);
        offline.add(manifests.pods);
        for Found { object, origin } in manifests.reservations {
            let fault = object.validate().err().map(|faults| origin.blame(origin.tree.error_of(&faults)));
            offline.notes.extend(fault.map(|fault| format!("Nothing is bought for a malformed Reservation: {fault}")));
            offline.index.apply(object);
        }
        for workload in manifests.workloads {
            offline.index.add_replicas(&workload.pod, workload.names());
        }
        Ok(offline)
    }

    /// A pool may have been edited since its claims were saved.
    pub fn judge_drift(&mut self, now: Timestamp) {
        let amended = self.index.claims().filter_map(|claim| drift::rejudged(&self.index, claim, now)).collect();
        self.add::<NodeClaim>(amended);
    }

    fn add<K: Indexed>(&mut self, objects: Vec<K>) {
        for object in objects {
            self.index.apply(object);
        }
    }

    /// The provider's classes that are in the input, and a default one for each other name that a pool gives.
    fn add_classes(
        &mut self,
        identity: Identity,
        catalog: &Arc<Catalog>,
        setup: &Setup,
        manifests: &Manifests,
    ) -> Result<(), BadInput> {
        let served = |class: &NodeClassRef| identity.serves(&class.group, &class.kind);
        let (kind, default) = (identity.class_kind, NodeClass { catalog: catalog.clone(), ..NodeClass::default() });
        let apply = (identity == tenon_aws::IDENTITY).then_some(apply_ec2 as Apply);
        let apply = apply.or((identity == tenon_gce::IDENTITY).then_some(apply_gce as Apply));
        let mut classes = NodeClasses::new();
        for Found { object, origin } in manifests.classes.iter().filter(|found| served(&found.object.reference)) {
            let name = object.reference.name.as_str();
            let mut class = NodeClass { labels: object.labels.clone(), ..default.clone() };
            if let Some(apply) = apply {
                let (catalog, notes) = apply(&origin.tree, catalog, setup).map_err(|error| origin.blame(error))?;
                self.notes.extend(notes.iter().map(|note| format!("{kind} {name} {note}")));
                class.catalog = Arc::new(catalog);
                self.of_classes.push(class.catalog.clone());
            } else if let Some(spec) = origin.tree.get("spec") {
                spec.read_strictly::<KWOKNodeClassSpec>().map_err(|error| origin.blame(error.under("spec")))?;
            }
            classes.insert(name.into(), class);
        }
        let named = manifests.pools.iter().map(|found| &found.object.spec.template.spec.node_class_ref);
        for name in named.filter(|class| served(class)).map(|class| class.name.as_str()).collect::<BTreeSet<_>>() {
            classes.entry(name.into()).or_insert_with(|| {
                self.notes.push(format!("{kind} {name} is not in the input, so its pools are planned with defaults."));
                default.clone()
            });
        }
        self.index.set_node_classes(identity, Arc::new(classes));
        Ok(())
    }
}
