//! What the node-class controller does for an EC2NodeClass.

mod deletion;

use std::sync::Arc;

use async_trait::async_trait;
use tenon_cloud::class_controller::{self, INVALID, Pass, Resolver};
use tenon_cloud::market::Latest;
use tenon_cloud::{ClassStamp, Failure, Found, Identity, Mandate};
use tenon_model::Catalog;

use super::Shared;
use super::catalog::{self, Market, Reach};
use super::resolve::{Account, Facts, Findings, Resolved, needs_of_images};
use crate::class::{Ec2NodeClass, FINALIZER, STAMP};
use crate::{Family, IDENTITY, with_ec2_keys};

struct Ec2Resolver<'a> {
    shared: &'a Shared,
    account: Account,
}

pub(super) async fn run(shared: &Shared, mandate: &Mandate) {
    let account = Account::new(shared.settings.clone(), shared.region.clone(), &shared.clients);
    class_controller::run(&Ec2Resolver { shared, account }, &shared.kube, mandate, &shared.resolved, &shared.classes)
        .await;
}

#[async_trait]
impl Resolver for Ec2Resolver<'_> {
    type Class = Ec2NodeClass;
    type Facts = Facts;
    type Market = Market;
    type Findings = Findings;
    type Resolved = Resolved;

    const IDENTITY: Identity = IDENTITY;
    const FINALIZER: &'static str = FINALIZER;
    const STAMP: ClassStamp = STAMP;

    fn validate(&self, class: &Ec2NodeClass) -> Found<()> {
        class.spec.validate().map_err(|faults| {
            let of_tags = faults.0.iter().all(|fault| fault.field.starts_with("spec.tags"));
            Failure::lasting(if of_tags { "TagValidationFailed" } else { INVALID }, faults.to_string())
        })
    }

    fn hash(class: &Ec2NodeClass) -> String {
        class.spec.hash()
    }

    fn empty_catalog() -> Catalog {
        with_ec2_keys(&Catalog::default())
    }

    fn no_findings(class: &Ec2NodeClass) -> Findings {
        Findings::new(class)
    }

    async fn refresh_facts(&self, facts: &mut Facts) -> bool {
        facts.refresh(&self.account, &self.shared.kube).await
    }

    async fn follow_market(&self, latest: &Latest<Market>) {
        catalog::follow(&self.account, latest).await;
    }

    async fn look_up(&self, pass: &Pass<'_, Self>, findings: &mut Findings) -> bool {
        findings.refresh(&self.account, pass.class, pass.facts, pass.may_write).await
    }

    fn catalog(&self, Pass { class, market, .. }: &Pass<'_, Self>, findings: &Findings) -> Option<Catalog> {
        let reach = Reach {
            spec: &class.spec,
            subnets: findings.subnets.as_ref().ok()?,
            needs: &needs_of_images(findings.images.as_ref().ok()?),
            reservations: findings.reservations.as_deref().unwrap_or_default(),
            placement_group: findings.placement_group.as_ref().ok().and_then(Option::as_ref),
        };
        Some(reach.catalog(market.types.as_ref().ok()?, &market.prices, &self.shared.settings, &self.shared.region))
    }

    async fn resolve(&self, pass: &Pass<'_, Self>, findings: &mut Findings, catalog: Arc<Catalog>) -> Found<Resolved> {
        pass.market.types.as_ref().map_err(Failure::clone)?;
        let resolved = Resolved {
            class: pass.class.clone(),
            cluster: pass.facts.cluster(&self.shared.settings, pass.class.spec.family() == Family::Al2023)?,
            subnets: findings.subnets.clone()?,
            security_groups: findings.security_groups.clone()?,
            images: findings.images.clone()?,
            instance_profile: findings.instance_profile.clone()?,
            profile_is_pending: findings.profile_is_pending,
            reservations: findings.reservations.clone()?,
            placement_group: findings.placement_group.clone()?,
            catalog,
        };
        findings.validation.check(self.shared, &resolved, pass.may_write).await.map(|()| resolved)
    }

    fn with_status(resolved: Resolved, class: &Ec2NodeClass) -> Resolved {
        Resolved { class: class.clone(), ..resolved }
    }

    async fn clean_up(&self, class: &Ec2NodeClass) -> Found<()> {
        self.delete_resources(class).await
    }
}
