//! Comparing claims with their classes as those are now. It takes no call.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use tenon_api::conditions::DRIFTED;
use tenon_api::{Conditioned, NodeClaim};
use tenon_cloud::Review;
use tenon_model::labels::INSTANCE_TYPE;

use super::Shared;
use super::resolve::Resolved;
use super::vm::TEMPLATE;
use crate::class::STAMP;
use crate::labels::RESERVATION_ID;

const IMAGE_DRIFT: &str = "ImageDrift";
const TEMPLATE_DRIFT: &str = "NodePoolTemplateDrift";
const RESERVATION_DRIFT: &str = "CapacityReservationDrift";
/// On an adopted claim: the class's image at that time, if the VM has another. It drifts when the class moves on.
const ADOPTED_IMAGE: &str = "tenon.sh/adopted-image";

pub(super) fn review(shared: &Shared, claims: &[Arc<NodeClaim>]) -> BTreeMap<String, Review> {
    let classes = shared.resolved.borrow().clone();
    let launched = claims.iter().filter(|claim| claim.provider_id().is_some());
    launched
        .filter_map(|claim| Some((claim.name_any(), judge(claim, classes.get(&*claim.spec.node_class_ref.name)?))))
        .collect()
}

fn judge(claim: &NodeClaim, class: &Resolved) -> Review {
    let label = |key: &str| claim.labels().get(key).map(String::as_str);
    // The upstream provider may have left it empty, or given a whole URL.
    let image = claim.status.as_ref().and_then(|status| status.image_id.as_deref()).filter(|image| !image.is_empty());
    let wanted = label(INSTANCE_TYPE).and_then(|name| class.image_for(class.shapes.get(name)?));
    let is_current = |image: &str| match wanted {
        Some(wanted) => image.ends_with(&wanted.source),
        None => class.images.iter().any(|other| image.ends_with(&other.source)),
    };
    // The same terms may have led the upstream provider to another image, which is no reason to replace every node.
    let is_adopted_now = STAMP.of(claim).is_none() && !claim.is_true(DRIFTED);
    let stands_for = wanted.or(class.images.first()).filter(|_| is_adopted_now && !image.is_some_and(is_current));
    let adopted = stands_for.map(|image| &image.source).or(claim.annotations().get(ADOPTED_IMAGE));
    let is_superseded = !image.is_some_and(is_current) && !adopted.map_or(image.is_none(), |image| is_current(image));
    let is_dropped = label(RESERVATION_ID).is_some_and(|name| class.reservations.iter().all(|one| one.name != name));
    let (gke, stamp) = (class.project.gke.as_ref(), claim.annotations().get(TEMPLATE));
    let (pool, hash) = stamp.and_then(|stamp| stamp.split_once('/')).unzip();
    // The pool that stands in for the claim's may be of another version, and the claim's may recover.
    let can_tell = !gke.zip(pool).is_some_and(|(gke, pool)| gke.unusable_pools.contains(pool));
    let lender = label(INSTANCE_TYPE).and_then(|name| gke?.lender_for(class.shapes.get(name)?)).filter(|_| can_tell);
    let is_stale = hash.map_or(Some(false), |hash| lender.map(|lender| lender.hash != hash));
    let findings = [
        (IMAGE_DRIFT, can_tell.then_some(is_superseded)),
        (RESERVATION_DRIFT, Some(is_dropped)),
        (TEMPLATE_DRIFT, is_stale),
    ];
    let mut review = STAMP.review(claim, &class.hash, &findings);
    review.annotations.extend(stands_for.map(|image| (ADOPTED_IMAGE.into(), image.source.as_str().into())));
    review
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sdk::request::tests::{claim, class, gke};
    use crate::sdk::resolve::{Gke, Project};

    fn review(version: &str, hash: &str, image: &str, reservation: Option<&str>) -> Review {
        let mut claim = claim();
        claim
            .annotations_mut()
            .extend([(STAMP.hash_key.into(), hash.into()), (STAMP.version_key.into(), version.into())]);
        claim.labels_mut().extend(reservation.map(|name| (RESERVATION_ID.into(), name.into())));
        claim.status.get_or_insert_default().image_id = Some(image.into());
        judge(&claim, &class(json!({})))
    }

    #[test]
    fn each_difference_has_its_reason() {
        let image = "projects/p/global/images/node-1";
        assert_eq!(review(STAMP.version, "hash", image, None), Review::default());
        assert_eq!(review(STAMP.version, "old", image, None).drift, Some("NodeClassDrift"));
        assert_eq!(review(STAMP.version, "hash", "projects/p/global/images/node-0", None).drift, Some(IMAGE_DRIFT));
        assert_eq!(review(STAMP.version, "hash", image, Some("gone")).drift, Some(RESERVATION_DRIFT));
    }

    #[test]
    fn a_vm_of_the_upstream_provider_drifts_only_when_its_class_next_changes() {
        for image in ["", "https://www.googleapis.com/compute/v1/projects/p/global/images/node-1", "another"] {
            let (mut claim, mut class) = (claim(), class(json!({})));
            claim
                .annotations_mut()
                .extend([(STAMP.hash_key.into(), "theirs".into()), (STAMP.version_key.into(), "v4".into())]);
            claim.status.get_or_insert_default().image_id = Some(image.into());
            let Review { drift, annotations, .. } = judge(&claim, &class);
            claim.annotations_mut().extend(annotations.iter().map(|(key, value)| (key.to_string(), value.to_string())));
            assert_eq!((drift, judge(&claim, &class)), (None, Review::default()), "{image}");
            class.images[0].source = "projects/p/global/images/node-2".into();
            assert_eq!(judge(&claim, &class).drift, Some(IMAGE_DRIFT), "{image}");
        }
    }

    #[test]
    fn a_template_drifts_only_a_stamped_claim_and_only_by_what_lasts() {
        let stamp = format!("pool/{}", gke("pool", "").lenders["amd64"].hash);
        let drift = |stamp: Option<&String>, gke| {
            let mut claim = claim();
            claim.labels_mut().insert(INSTANCE_TYPE.into(), "n2-standard-4".into());
            claim.annotations_mut().extend(stamp.map(|stamp| (TEMPLATE.into(), stamp.clone())));
            let project = Arc::new(Project { gke: Some(gke), ..Project::default() });
            judge(&claim, &Resolved { project, ..class(json!({})) }).drift
        };
        for change in ["CA_CERT: new", "KUBERNETES_MASTER_NAME: new", "SERVER_BINARY_TAR_URL: new-linux-amd64"] {
            assert_eq!(drift(Some(&stamp), gke("pool", change)), Some(TEMPLATE_DRIFT), "{change}");
            assert_eq!(drift(None, gke("pool", change)), None);
            let standing_in = Gke { unusable_pools: ["pool".into()].into(), ..gke("other", change) };
            assert_eq!(drift(Some(&stamp), standing_in), None);
        }
        assert_eq!(drift(Some(&stamp), gke("other", "NODE_TAINTS: new")), None);
        assert_eq!(drift(Some(&stamp), Gke::default()), None);
    }
}
