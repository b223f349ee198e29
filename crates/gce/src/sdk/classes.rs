//! What the node-class controller does for a GCENodeClass.

use std::sync::Arc;

use async_trait::async_trait;
use kube::ResourceExt;
use tenon_cloud::class_controller::{self, INVALID, Pass, Resolver};
use tenon_cloud::market::Latest;
use tenon_cloud::{ClassStamp, Failure, Found, Identity, Mandate};
use tenon_model::Catalog;

use super::Shared;
use super::catalog::{self, Market, Reach};
use super::resolve::{Facts, Findings, Lookup, RESERVATIONS, Resolved};
use crate::class::{FINALIZER, STAMP};
use crate::labels::with_gce_keys;
use crate::{GceNodeClass, IDENTITY};

struct GceResolver<'a> {
    shared: &'a Shared,
    lookup: Lookup,
}

pub(super) async fn run(shared: &Shared, mandate: &Mandate) {
    let lookup = Lookup::new(shared.settings.clone(), shared.clients.clone());
    class_controller::run(&GceResolver { shared, lookup }, &shared.kube, mandate, &shared.resolved, &shared.classes)
        .await;
}

#[async_trait]
impl Resolver for GceResolver<'_> {
    type Class = GceNodeClass;
    type Facts = Facts;
    type Market = Market;
    type Findings = Findings;
    type Resolved = Resolved;

    const IDENTITY: Identity = IDENTITY;
    const FINALIZER: &'static str = FINALIZER;
    const STAMP: ClassStamp = STAMP;
    const ANNOTATIONS: &'static [&'static str] = &[RESERVATIONS];

    fn validate(&self, class: &GceNodeClass) -> Found<()> {
        let sound = class.spec.validate_for(self.shared.settings.joining);
        sound.map_err(|faults| Failure::lasting(INVALID, faults.to_string()))
    }

    fn hash(class: &GceNodeClass) -> String {
        class.spec.hash()
    }

    fn empty_catalog() -> Catalog {
        with_gce_keys(&Catalog::default())
    }

    fn no_findings(_: &GceNodeClass) -> Findings {
        Findings::default()
    }

    async fn refresh_facts(&self, facts: &mut Facts) -> bool {
        let complete = facts.refresh(&self.lookup).await;
        if *self.shared.project.borrow() != facts.known {
            self.shared.project.send_replace(facts.known.clone());
        }
        complete
    }

    async fn follow_market(&self, latest: &Latest<Market>) {
        catalog::follow(&self.lookup, latest).await;
    }

    async fn look_up(&self, pass: &Pass<'_, Self>, findings: &mut Findings) -> bool {
        findings.refresh(&self.lookup, pass.class, &pass.facts.project, &pass.market.types).await
    }

    fn catalog(&self, Pass { class, facts, market, .. }: &Pass<'_, Self>, findings: &Findings) -> Option<Catalog> {
        let reach = Reach {
            spec: &class.spec,
            project: facts.project.as_ref().ok()?,
            images: Some(findings.images.as_ref().ok()?),
            reservations: findings.reservations.as_deref().unwrap_or_default(),
        };
        Some(reach.catalog(market.types.as_ref().ok()?, &market.prices, &self.shared.settings))
    }

    async fn resolve(&self, pass: &Pass<'_, Self>, findings: &mut Findings, catalog: Arc<Catalog>) -> Found<Resolved> {
        let Pass { class, facts, market, .. } = pass;
        let resolved = Resolved {
            name: class.name_any(),
            spec: class.spec.clone(),
            hash: class.spec.hash(),
            project: facts.project.clone()?,
            shapes: market.types.as_ref().map_err(Failure::clone)?.shapes.clone(),
            images: findings.images.clone()?,
            reservations: findings.reservations.clone()?,
            catalog,
        };
        if resolved.catalog.types().is_empty() {
            let why = "no machine type in the cluster's zones suits its images, disks and hardware settings. On GKE, \
                       an architecture also needs a node pool of its own to borrow a template from";
            return Err(Failure::lasting("NoMachineTypes", why));
        }
        Ok(resolved)
    }
}
