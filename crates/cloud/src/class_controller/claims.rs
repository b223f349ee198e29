//! The claims that keep a deleted class from going.

use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use tenon_api::NodeClaim;

use super::{Controller, Resolver};

impl<R: Resolver> Controller<'_, R> {
    /// The name of one of the class's claims, if it has any.
    pub(super) async fn claim_of(&self, class: &str) -> kube::Result<Option<String>> {
        let api = Api::<DynamicObject>::all_with(self.kube.clone(), &ApiResource::erase::<NodeClaim>(&()));
        let mut params = ListParams::default().limit(200);
        loop {
            let page = api.list(&params).await?;
            let is_of_class = |claim: &&DynamicObject| {
                let named = &claim.data["spec"]["nodeClassRef"];
                named["name"] == class
                    && named["kind"] == R::IDENTITY.class_kind
                    && named["group"] == R::IDENTITY.class_group
            };
            let found = page.items.iter().find(is_of_class).map(ResourceExt::name_any);
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if found.is_some() || params.continue_token.is_none() {
                return Ok(found);
            }
        }
    }
}
