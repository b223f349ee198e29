//! What the controller needs from a provider.

use std::sync::Arc;

use async_trait::async_trait;
use kube::Resource;
use kube::core::object::{HasSpec, HasStatus};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tenon_api::Conditioned;
use tenon_model::Catalog;

use super::Findings;
use crate::market::Latest;
use crate::{ClassStamp, Found, Identity};

/// The reason of a class whose spec is at fault.
pub const INVALID: &str = "NodeClassInvalid";
/// The reason of a class that is being deleted.
pub const TERMINATING: &str = "NodeClassTerminating";

/// What one pass over a class starts from.
pub struct Pass<'a, R: Resolver> {
    pub class: &'a R::Class,
    pub facts: &'a R::Facts,
    pub market: &'a R::Market,
    /// If not, the pass only reads, and takes it that what it would have made or tried would have succeeded.
    pub may_write: bool,
}

/// Works out what a provider's classes stand for. The controller makes every write to them.
#[async_trait]
pub trait Resolver: Sized + Sync {
    /// `ValidationSucceeded` must be among the conditions that its `Ready` sums up.
    type Class: Resource<DynamicType = ()>
        + HasSpec<Spec: DeserializeOwned>
        + HasStatus<Status: Serialize + DeserializeOwned + PartialEq>
        + Conditioned
        + Default
        + Send
        + Sync;
    /// What all classes need to know of the cluster.
    type Facts: Clone + Default + PartialEq + Send + Sync;
    /// The region's types and prices.
    type Market: Send + Sync;
    type Findings: Findings<Self::Class> + Send + Sync;
    /// All that a launch needs of a class that is Ready.
    type Resolved: Clone + PartialEq + Send + Sync;

    const IDENTITY: Identity;
    const FINALIZER: &'static str;
    const STAMP: ClassStamp;
    /// The annotations that lookups read. A change to one has them made again at once.
    const ANNOTATIONS: &'static [&'static str] = &[];

    fn validate(&self, class: &Self::Class) -> Found<()>;

    fn hash(class: &Self::Class) -> String;

    /// No types, but the provider's label keys.
    fn empty_catalog() -> Catalog;

    /// Before any lookup.
    fn no_findings(class: &Self::Class) -> Self::Findings;

    /// False if it should be done again soon.
    async fn refresh_facts(&self, facts: &mut Self::Facts) -> bool;

    /// Never returns.
    async fn follow_market(&self, latest: &Latest<Self::Market>);

    /// False if some lookup got no answer.
    async fn look_up(&self, pass: &Pass<'_, Self>, findings: &mut Self::Findings) -> bool;

    /// `None` if too little is known, and the last one stands.
    fn catalog(&self, pass: &Pass<'_, Self>, findings: &Self::Findings) -> Option<Catalog>;

    /// Called only if none of the findings is a failure.
    async fn resolve(
        &self,
        pass: &Pass<'_, Self>,
        findings: &mut Self::Findings,
        catalog: Arc<Catalog>,
    ) -> Found<Self::Resolved>;

    /// For a provider whose launches read the class's status.
    fn with_status(resolved: Self::Resolved, _class: &Self::Class) -> Self::Resolved {
        resolved
    }

    /// Deletes what was made for a class, once its claims have gone.
    async fn clean_up(&self, _class: &Self::Class) -> Found<()> {
        Ok(())
    }
}
