//! Keeps one class resolved, published and written.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use tenon_api::slim::model_labels;
use tenon_api::{Conditioned, Verdict, conditions};
use tenon_model::Catalog;
use tokio::time::{Instant, sleep_until};

use super::{Controller, FIRST_RETRY, Findings, Object, Pass, Resolver, TERMINATING};
use crate::{Failure, Found, NodeClass, NotReady};

const REFRESH: Duration = Duration::from_mins(1);
const LONGEST_DELETION_WAIT: Duration = Duration::from_secs(15);

pub(super) struct Worker<'a, R: Resolver> {
    controller: &'a Controller<'a, R>,
    object: Object,
    /// The last that was built. Nodes still need their types' sizes and prices while their class is not Ready.
    catalog: Arc<Catalog>,
}

/// What is known of one generation of the spec.
struct Knowledge<R: Resolver> {
    findings: R::Findings,
    /// `None` before the first lookup.
    outcome: Option<Found<R::Resolved>>,
    /// That of the class which was last looked up.
    generation: Option<i64>,
}

impl<'a, R: Resolver> Worker<'a, R> {
    pub fn new(controller: &'a Controller<'a, R>, object: Object) -> Self {
        Self { controller, object, catalog: controller.catalogs.share(R::empty_catalog()) }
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
        let (mut copies, Controller { mandate, api, .. }) = (self.object.subscribe(), self.controller);
        let (class, read) = self.object.read::<R::Class>();
        let sound = read.and_then(|()| self.controller.resolver.validate(&class));
        let outcome = sound.clone().err().map(Err);
        let mut known = Knowledge { findings: R::no_findings(&class), outcome, generation: None };
        self.publish(&class, Err(Failure::Transient("its selectors are being resolved".into())));
        let (mut due, mut retry) = (Instant::now(), FIRST_RETRY);
        loop {
            copies.mark_unchanged();
            let (class, _) = self.object.read::<R::Class>();
            let may_write = mandate.holds();
            // The finalizer comes before anything that it would have to remove.
            let adopted = sound.is_err() || !may_write || self.write(self.object.adopt::<R>(api, &class)).await;
            let is_due = due <= Instant::now();
            let mut settled = adopted;
            if is_due && sound.is_ok() && (adopted || has_finalizer::<R>(&class)) {
                let inputs = facts.borrow_and_update().clone().zip(market.borrow_and_update().clone());
                if let Some((facts, market)) = inputs {
                    let pass = Pass { class: &class, facts: &*facts, market: &*market, may_write };
                    let look_up = self.look_up(&pass, &mut known);
                    settled &= if may_write { mandate.guard(look_up).await == Some(true) } else { look_up.await };
                }
            }
            settled &= self.announce(&known, may_write).await;
            if !settled {
                due = if is_due { Instant::now() + retry } else { due.min(Instant::now() + retry) };
                retry = (retry * 2).min(REFRESH);
            } else if is_due {
                (due, retry) = (Instant::now() + REFRESH, FIRST_RETRY);
            }
            tokio::select! {
                () = sleep_until(due) => {}
                // What is published stands meanwhile, so no claim finds its class not Ready.
                () = mandate.granted(), if !may_write => (due, retry) = (Instant::now(), FIRST_RETRY),
                _ = copies.changed() => if known.outcome.is_none() || self.is_reannotated(&class) { due = Instant::now() },
                _ = facts.changed() => due = Instant::now(),
                _ = market.changed() => due = Instant::now(),
            }
        }
    }

    fn is_reannotated(&self, before: &R::Class) -> bool {
        let now = self.object.get();
        R::ANNOTATIONS.iter().any(|key| now.annotations().get(*key) != before.annotations().get(*key))
    }

    /// False if it should be done again soon.
    async fn look_up(&mut self, pass: &Pass<'_, R>, known: &mut Knowledge<R>) -> bool {
        let Controller { resolver, catalogs, .. } = self.controller;
        let answered = resolver.look_up(pass, &mut known.findings).await;
        if let Some(catalog) = resolver.catalog(pass, &known.findings) {
            self.catalog = catalogs.share(catalog);
        }
        let outcome = match known.findings.failure().cloned() {
            Some(failure) => Err(failure),
            None => resolver.resolve(pass, &mut known.findings, self.catalog.clone()).await,
        };
        let settled = answered && !outcome.as_ref().is_err_and(Failure::is_transient);
        if let Err(cause) = &outcome
            && known.outcome.as_ref().and_then(|before| before.as_ref().err()) != Some(cause)
        {
            tracing::warn!(class = pass.class.name_any(), %cause, "the {} is not Ready", R::IDENTITY.class_kind);
        }
        (known.outcome, known.generation) = (Some(outcome), pass.class.meta().generation);
        settled
    }

    /// Publishes first, so that a class which says Ready can launch. False if the status could not be written.
    async fn announce(&self, Knowledge { findings, outcome, generation }: &Knowledge<R>, may_write: bool) -> bool {
        let Some(outcome) = outcome else { return true };
        let (mut class, _) = self.object.read::<R::Class>();
        if outcome.is_ok() && *generation != class.meta().generation {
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
        self.publish(&class, outcome.clone().map(|resolved| R::with_status(resolved, &class)));
        self.finish_pass(&class);
        !may_write || self.write(self.object.write_status::<R>(&self.controller.api, &class)).await
    }

    fn publish(&self, class: &R::Class, outcome: Found<R::Resolved>) {
        let not_ready = outcome.as_ref().err().map(|failure| {
            let reason = match failure {
                Failure::Transient(_) => conditions::AWAITING,
                Failure::Lasting { reason, .. } => reason,
            };
            NotReady { reason: reason.into(), message: failure.to_string().into() }
        });
        let described = NodeClass {
            labels: model_labels(&class.meta().labels),
            generation: class.meta().generation.unwrap_or_default(),
            not_ready,
            catalog: self.catalog.clone(),
        };
        self.controller.report(&class.name_any(), described, outcome.ok());
    }

    fn finish_pass(&self, class: &R::Class) {
        self.controller.reports.send_if_modified(|reports| reports.awaited.remove(&class.name_any()));
    }

    /// Whether it was made.
    async fn write(&self, write: impl Future<Output = kube::Result<()>>) -> bool {
        let Some(write) = self.controller.mandate.guard(write).await else { return false };
        match &write {
            Ok(()) => {}
            // The watch brings the copy that it conflicts with.
            Err(kube::Error::Api(status)) if status.code == 409 => {}
            Err(error) => {
                tracing::warn!(class = self.object.get().name_any(), %error, "could not write the {}", R::IDENTITY.class_kind)
            }
        }
        write.is_ok()
    }

    async fn finalize(&self) {
        let (mut wait, Controller { mandate, resolver, api, .. }) = (FIRST_RETRY, self.controller);
        loop {
            let (mut class, _) = self.object.read::<R::Class>();
            self.publish(&class, Err(Failure::lasting(TERMINATING, "it is being deleted")));
            self.finish_pass(&class);
            if !has_finalizer::<R>(&class) {
                return;
            }
            if !mandate.holds() {
                mandate.granted().await;
                continue;
            }
            let obstacle = match self.controller.claim_of(&class.name_any()).await {
                Ok(Some(claim)) => Some(format!("it waits for its NodeClaims to go, such as {claim}")),
                Ok(None) => match mandate.guard(resolver.clean_up(&class)).await {
                    Some(outcome) => outcome.err().map(|failure| failure.to_string()),
                    None => continue,
                },
                Err(error) => Some(format!("could not list NodeClaims: {error}")),
            };
            if let Some(obstacle) = obstacle {
                let verdict = Verdict::false_because(TERMINATING, format!("it is being deleted, and {obstacle}"));
                class.set_condition(conditions::VALIDATION_SUCCEEDED, verdict, Timestamp::now());
                self.write(self.object.write_status::<R>(api, &class)).await;
            } else if self.write(self.object.release::<R>(api)).await {
                return;
            }
            tokio::time::sleep(wait).await;
            wait = (wait * 2).min(LONGEST_DELETION_WAIT);
        }
    }
}

fn has_finalizer<R: Resolver>(class: &R::Class) -> bool {
    class.finalizers().iter().any(|own| own == R::FINALIZER)
}
