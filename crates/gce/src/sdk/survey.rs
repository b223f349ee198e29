//! The region's catalog for commands that launch nothing. Every call made here only reads, and none is to GKE.

use futures::future::try_join_all;
use tenon_cloud::Failure;
use tenon_model::Catalog;
use tokio::runtime::Runtime;

use super::catalog::{Prices, Reach, Types, unpriced};
use super::clients::Clients;
use super::resolve::{Image, Lookup, Project};
use crate::{GceNodeClassSpec, Settings};

pub struct Survey {
    lookup: Lookup,
    project: Project,
    types: Types,
    prices: Prices,
    runtime: Runtime,
}

impl Survey {
    /// Blocks, as do the other methods. An error is a sentence.
    pub fn take(settings: Settings) -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        let clients = runtime.block_on(Clients::new(&settings)).map_err(|error| error.to_string())?;
        let lookup = Lookup::new(settings, clients);
        let lookups = runtime.block_on(async {
            let project = lookup.without_gke(lookup.zones().await?);
            let (types, rates) = tokio::join!(lookup.machine_types(&project.node_zones), lookup.rates());
            Ok::<_, Failure>((project, types?, rates))
        });
        let (project, types, rates) = lookups.map_err(|failure| failure.to_string())?;
        Ok(Self { lookup, project, types, prices: Prices { on_demand: rates.clone(), spot: rates }, runtime })
    }

    /// What a reader should know of the catalogs, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let source = format!("The catalog is Compute Engine's, for {}.", self.lookup.settings.cluster_location);
        [source].into_iter().chain(self.prices.caveats()).chain(unpriced(&self.types, &self.prices)).collect()
    }

    /// That of a default class.
    pub fn catalog(&self) -> Catalog {
        self.within(&GceNodeClassSpec::default(), None)
    }

    /// The error is why the class would not be Ready. A family of images is taken to suit every type.
    pub fn catalog_of(&self, spec: &GceNodeClassSpec) -> Result<Catalog, String> {
        let terms = &spec.image_selector_terms;
        let by_id = terms.iter().filter_map(|term| term.id.as_deref()).map(|id| self.lookup.image(id));
        let images = self.runtime.block_on(try_join_all(by_id)).map_err(|failure| failure.to_string())?;
        Ok(self.within(spec, (images.len() == terms.len()).then_some(&images)))
    }

    fn within(&self, spec: &GceNodeClassSpec, images: Option<&[Image]>) -> Catalog {
        let reach = Reach { spec, project: &self.project, images, reservations: &[] };
        reach.catalog(&self.types, &self.prices, &self.lookup.settings)
    }
}
