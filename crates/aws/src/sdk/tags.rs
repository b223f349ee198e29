//! The tags that say whose a resource is. The published IAM policy grants nothing without them.

use std::collections::BTreeMap;

use aws_sdk_ec2::types::{Filter, ResourceType, Tag, TagSpecification};
use tenon_model::labels::NODE_POOL;

use crate::class::Ec2NodeClass;

pub(crate) const CLUSTER: &str = "eks:eks-cluster-name";
pub(crate) const CLASS: &str = crate::class::CLASS_LABEL;
pub(crate) const CLAIM: &str = "karpenter.sh/nodeclaim";
pub(crate) const CLAIM_UID: &str = "tenon.sh/nodeclaim-uid";
pub(crate) const CLASS_HASH: &str = "tenon.sh/ec2nodeclass-hash";
pub(crate) const NAME: &str = "Name";

pub(crate) type Tags = BTreeMap<String, String>;

/// The key of the tag whose value is `owned`.
pub(crate) fn ownership(cluster: &str) -> String {
    format!("kubernetes.io/cluster/{cluster}")
}

/// For everything that a launch creates.
pub(crate) fn of_launch(cluster: &str, class: &Ec2NodeClass, pool: &str) -> Tags {
    let mut tags: Tags = class.spec.tags.clone();
    tags.extend([
        (ownership(cluster), "owned".into()),
        (NODE_POOL.into(), pool.into()),
        (CLUSTER.into(), cluster.into()),
        (CLASS.into(), class.metadata.name.clone().unwrap_or_default()),
    ]);
    tags
}

pub(crate) fn to_sdk(tags: &Tags) -> Vec<Tag> {
    tags.iter().map(|(key, value)| Tag::builder().key(key).value(value).build()).collect()
}

pub(crate) fn on(resource: ResourceType, tags: &Tags) -> TagSpecification {
    TagSpecification::builder().resource_type(resource).set_tags(Some(to_sdk(tags))).build()
}

pub(crate) fn value<'a>(tags: &'a [Tag], key: &str) -> Option<&'a str> {
    tags.iter().find(|tag| tag.key() == Some(key)).map(|tag| tag.value().unwrap_or_default())
}

/// Whether a launch for this cluster made the resource. Managed node groups have the cluster's tags but no class.
pub(crate) fn are_ours(tags: &[Tag], cluster: &str) -> bool {
    value(tags, &ownership(cluster)) == Some("owned")
        && value(tags, CLUSTER).is_none_or(|name| name == cluster)
        && value(tags, NODE_POOL).is_some()
        && value(tags, CLASS).is_some()
}

/// Narrows a search. [`are_ours`] has the last word, since filters take wildcards.
pub(crate) fn our_filters(cluster: &str) -> Vec<Filter> {
    vec![filter(format!("tag:{}", ownership(cluster)), ["owned"]), filter("tag-key", [CLASS])]
}

pub(crate) fn filter(name: impl Into<String>, values: impl IntoIterator<Item = impl Into<String>>) -> Filter {
    Filter::builder().name(name).set_values(Some(values.into_iter().map(Into::into).collect())).build()
}
