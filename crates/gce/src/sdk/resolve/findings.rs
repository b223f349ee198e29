//! All the lookups of one generation of a class.

use std::sync::Arc;

use kube::ResourceExt;
use tenon_cloud::class_controller::{self, list};
use tenon_cloud::{Failure, Found, update};
use tenon_model::labels::ARCH;
use tenon_model::{Operator, Requirement};

use super::{Image, Lookup, Project, RESERVATIONS, Reservation, arch};
use crate::GceNodeClass;
use crate::class::{self, conditions};
use crate::labels::GPU_COUNT;
use crate::sdk::catalog::Types;

pub(crate) struct Findings {
    pub images: Found<Vec<Image>>,
    pub reservations: Found<Vec<Reservation>>,
    /// The reservations that were named and not found. That is no failure: they end, and their class goes on.
    missing: Vec<String>,
}

impl Default for Findings {
    fn default() -> Self {
        let unread = Failure::Transient("it has not been looked up".into());
        Self { images: Err(unread.clone()), reservations: Err(unread), missing: Vec::new() }
    }
}

impl Findings {
    /// False if some lookup got no answer.
    pub async fn refresh(
        &mut self,
        lookup: &Lookup,
        class: &GceNodeClass,
        project: &Found<Arc<Project>>,
        types: &Found<Types>,
    ) -> bool {
        let images = async {
            let gke = project.as_ref().map_err(Failure::clone)?.gke.as_ref();
            lookup.images(&class.spec, gke).await
        };
        let reservations = async {
            let (project, types) = (project.as_ref().map_err(Failure::clone)?, types.as_ref().map_err(Failure::clone)?);
            let names = class.annotations().get(RESERVATIONS).map_or("", String::as_str);
            lookup.reservations(names, &project.node_zones, &types.shapes).await
        };
        let (images, reservations) = tokio::join!(images, reservations);
        let reservations = reservations.map(|(found, missing)| {
            if !missing.is_empty() && missing != self.missing {
                tracing::warn!(class = class.name_any(), ?missing, "{RESERVATIONS} names what none of the zones has");
            }
            self.missing = missing;
            found
        });
        update(&mut self.images, images) & update(&mut self.reservations, reservations)
    }
}

impl class_controller::Findings<GceNodeClass> for Findings {
    fn outcomes(&self) -> Vec<(&'static str, Option<&Failure>)> {
        vec![(conditions::IMAGES_READY, self.images.as_ref().err())]
    }

    fn record(&self, class: &mut GceNodeClass) {
        list(&mut class.status.get_or_insert_default().images, &self.images, |Image { source, arm, gpu }| {
            let presence = gpu.map(|gpu| if gpu { Operator::Exists } else { Operator::DoesNotExist });
            let gpus = presence.map(|operator| Requirement::new(GPU_COUNT, operator, None::<&str>));
            let requirements = [Requirement::equals(ARCH, arch(arm))].into_iter().chain(gpus);
            class::Image { source_image: source, requirements: requirements.map(|own| (&own).into()).collect() }
        });
    }
}
