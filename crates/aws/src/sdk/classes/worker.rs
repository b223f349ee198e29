//! Keeps one class resolved, published and written.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::ResourceExt;
use tenon_api::{Conditioned, Verdict};
use tenon_cloud::{NodeClass, NotReady};
use tenon_model::Catalog;
use tokio::time::{Instant, sleep_until};

use super::{Controller, FIRST_RETRY, Object};
use crate::class::{Ec2NodeClass, FINALIZER, conditions};
use crate::sdk::catalog::{Market, Reach};
use crate::sdk::resolve::{Facts, Failure, Findings, Found, Resolved, Validation, needs_of_images};
use crate::with_ec2_keys;

const REFRESH: Duration = Duration::from_mins(1);
const LONGEST_DELETION_WAIT: Duration = Duration::from_secs(15);
const TERMINATING: &str = "NodeClassTerminating";

pub(super) struct Worker<'a> {
    controller: &'a Controller<'a>,
    object: Object,
    /// The last that was built. Nodes still need their types' sizes and prices while their class is not Ready.
    catalog: Arc<Catalog>,
}

/// What is known of one generation of the spec.
struct Knowledge {
    findings: Findings,
    validation: Validation,
    /// `None` before the first lookup.
    outcome: Option<Found<Resolved>>,
}

impl<'a> Worker<'a> {
    pub fn new(controller: &'a Controller<'a>, object: Object) -> Self {
        let mut worker = Self { controller, object, catalog: Arc::default() };
        worker.catalog = controller.catalogs.share(with_ec2_keys(&worker.catalog));
        worker
    }

    pub async fn run(mut self) {
        let mut copies = self.object.subscribe();
        loop {
            let stage = |meta: &kube::api::ObjectMeta| (meta.generation, meta.deletion_timestamp.is_some());
            let current = stage(&self.object.get().metadata);
            let superseded = async { drop(copies.wait_for(|copy| stage(&copy.metadata) != current).await) };
            let work = async { if current.1 { self.finalize().await } else { self.keep_resolved().await } };
            tokio::select! {
                biased;
                () = superseded => {}
                () = work => return,
            }
        }
    }

    /// Never returns.
    async fn keep_resolved(&mut self) {
        let (mut facts, mut market) = (self.controller.facts.subscribe(), self.controller.market.subscribe());
        let mut copies = self.object.subscribe();
        let (class, sound) = self.object.read();
        let validated = conditions::VALIDATION_SUCCEEDED;
        let validation = Validation::new(class.is_true(validated) && class.is_current(validated));
        let mut known = Knowledge { findings: Findings::default(), validation, outcome: sound.clone().err().map(Err) };
        self.publish(&class, Err(Failure::Transient("its selectors are being resolved".into())));
        let (mut due, mut retry) = (Instant::now(), FIRST_RETRY);
        loop {
            copies.mark_unchanged();
            let (class, _) = self.object.read();
            // The finalizer comes before anything that it would have to remove.
            let adopted = sound.is_err() || self.is_written(self.object.adopt(&self.controller.api, &class).await);
            let is_due = due <= Instant::now();
            let mut settled = adopted;
            if is_due && sound.is_ok() && (adopted || has_finalizer(&class)) {
                let inputs = facts.borrow_and_update().clone().zip(market.borrow_and_update().clone());
                if let Some((facts, market)) = inputs {
                    settled &= self.look_up(&class, &mut known, &facts, &market).await;
                }
            }
            settled &= self.announce(&known).await;
            if !settled {
                due = if is_due { Instant::now() + retry } else { due.min(Instant::now() + retry) };
                retry = (retry * 2).min(REFRESH);
            } else if is_due {
                (due, retry) = (Instant::now() + REFRESH, FIRST_RETRY);
            }
            tokio::select! {
                () = sleep_until(due) => {}
                _ = copies.changed() => if known.outcome.is_none() { due = Instant::now() },
                _ = facts.changed() => due = Instant::now(),
                _ = market.changed() => due = Instant::now(),
            }
        }
    }

    /// False if it should be done again soon.
    async fn look_up(&mut self, class: &Ec2NodeClass, known: &mut Knowledge, facts: &Facts, market: &Market) -> bool {
        let answered = known.findings.refresh(&self.controller.account, class, facts).await;
        let outcome = match self.resolve(class, &known.findings, facts, market) {
            Ok(resolved) => known.validation.check(self.controller.shared, &resolved).await.map(|()| resolved),
            Err(failure) => Err(failure),
        };
        let settled = answered && !outcome.as_ref().is_err_and(Failure::is_transient);
        if let Err(cause) = &outcome
            && known.outcome.as_ref().and_then(|before| before.as_ref().err()) != Some(cause)
        {
            tracing::warn!(class = class.name_any(), %cause, "an EC2NodeClass is not Ready");
        }
        known.outcome = Some(outcome);
        settled
    }

    fn resolve(
        &mut self,
        class: &Ec2NodeClass,
        findings: &Findings,
        facts: &Facts,
        market: &Market,
    ) -> Found<Resolved> {
        let Controller { shared, catalogs, .. } = self.controller;
        let Findings { subnets, security_groups, images, instance_profile, reservations, placement_group, .. } =
            findings;
        if let (Ok(subnets), Ok(images), Ok(types)) = (subnets, images, &market.types) {
            let reach = Reach {
                spec: &class.spec,
                subnets,
                needs: &needs_of_images(images),
                reservations: reservations.as_deref().unwrap_or_default(),
                placement_group: placement_group.as_ref().ok().and_then(Option::as_ref),
            };
            self.catalog = catalogs.share(reach.catalog(types, &market.prices, &shared.settings, &shared.region));
        }
        if let Some(failure) = findings.failure() {
            return Err(failure.clone());
        }
        market.types.as_ref().map_err(Failure::clone)?;
        Ok(Resolved {
            class: class.clone(),
            cluster: facts.cluster(&shared.settings, class.spec.family() == crate::Family::Al2023)?,
            subnets: subnets.clone()?,
            security_groups: security_groups.clone()?,
            images: images.clone()?,
            instance_profile: instance_profile.clone()?,
            reservations: reservations.clone()?,
            placement_group: placement_group.clone()?,
            catalog: self.catalog.clone(),
        })
    }

    /// Publishes first, so that a class which says Ready can launch. False if the status could not be written.
    async fn announce(&self, Knowledge { findings, outcome, .. }: &Knowledge) -> bool {
        let Some(outcome) = outcome else { return true };
        let (mut class, _) = self.object.read();
        if outcome.as_ref().is_ok_and(|resolved| resolved.class.metadata.generation != class.metadata.generation) {
            return true;
        }
        let waiting = "it waits for the other conditions";
        let validation = match outcome.as_ref().err() {
            Some(own) if findings.failure() != Some(own) => Some(own.clone()),
            Some(Failure::Lasting { .. }) => Some(Failure::lasting("DependenciesNotReady", waiting)),
            Some(Failure::Transient(_)) => Some(Failure::Transient(waiting.into())),
            None => None,
        };
        findings.write_status(&mut class, validation.as_ref(), Timestamp::now());
        self.publish(&class, outcome.clone().map(|resolved| Resolved { class: class.clone(), ..resolved }));
        self.finish_pass(&class);
        self.is_written(self.object.write_status(&self.controller.api, &class).await)
    }

    fn publish(&self, class: &Ec2NodeClass, outcome: Found<Resolved>) {
        let not_ready = outcome.as_ref().err().map(|failure| {
            let reason = match failure {
                Failure::Transient(_) => "AwaitingReconciliation",
                Failure::Lasting { reason, .. } => reason,
            };
            NotReady { reason: reason.into(), message: failure.to_string().into() }
        });
        let described = NodeClass {
            labels: class.labels().iter().map(|(key, value)| (key.as_str().into(), value.as_str().into())).collect(),
            generation: class.metadata.generation.unwrap_or_default(),
            not_ready,
            catalog: self.catalog.clone(),
        };
        self.controller.report(&class.name_any(), described, outcome.ok());
    }

    fn finish_pass(&self, class: &Ec2NodeClass) {
        self.controller.reports.send_if_modified(|reports| reports.awaited.remove(&class.name_any()));
    }

    fn is_written(&self, write: kube::Result<()>) -> bool {
        match &write {
            Ok(()) => {}
            // The watch brings the copy that it conflicts with.
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            Err(error) => {
                tracing::warn!(class = self.object.get().name_any(), %error, "could not write an EC2NodeClass")
            }
        }
        write.is_ok()
    }

    async fn finalize(&self) {
        let mut wait = FIRST_RETRY;
        loop {
            let (mut class, _) = self.object.read();
            self.publish(&class, Err(Failure::lasting(TERMINATING, "it is being deleted")));
            self.finish_pass(&class);
            if !has_finalizer(&class) {
                return;
            }
            let obstacle = match self.controller.claim_of(&class.name_any()).await {
                Ok(Some(claim)) => Some(format!("it waits for its NodeClaims to go, such as {claim}")),
                Ok(None) => self.controller.delete_resources(&class).await.err().map(|failure| failure.to_string()),
                Err(error) => Some(format!("could not list NodeClaims: {error}")),
            };
            if let Some(obstacle) = obstacle {
                let verdict = Verdict::false_because(TERMINATING, format!("it is being deleted, and {obstacle}"));
                class.set_condition(conditions::VALIDATION_SUCCEEDED, verdict, Timestamp::now());
                self.is_written(self.object.write_status(&self.controller.api, &class).await);
            } else if self.is_written(self.object.release(&self.controller.api).await) {
                return;
            }
            tokio::time::sleep(wait).await;
            wait = (wait * 2).min(LONGEST_DELETION_WAIT);
        }
    }
}

fn has_finalizer(class: &Ec2NodeClass) -> bool {
    class.finalizers().iter().any(|own| own == FINALIZER)
}
