//! The placement group.

use tenon_cloud::{Failure, Found};

use super::filters::{describe, of_fields};
use super::{Account, PlacementGroup, failed};
use crate::class::{Ec2NodeClassSpec, Tags};
use crate::sdk::errors::code;

impl Account {
    pub async fn placement_group(&self, spec: &Ec2NodeClassSpec) -> Found<Option<PlacementGroup>> {
        let Some(selector) = &spec.placement_group_selector else { return Ok(None) };
        let (id, name) = (selector.id.as_deref(), selector.name.as_deref());
        // There is no filter on the id.
        let search = self.ec2.describe_placement_groups().set_group_ids(id.map(|id| vec![id.into()]));
        let search =
            search.set_filters(Some(of_fields([("group-name", name), ("state", Some("available"))], &Tags::new())));
        let groups = match search.send().await {
            Ok(answer) => answer.placement_groups.unwrap_or_default(),
            Err(error) if code(&error).is_some_and(|code| code.starts_with("InvalidPlacementGroup")) => Vec::new(),
            Err(error) => {
                return Err(failed("ec2:DescribePlacementGroups")(error).because("PlacementGroupResolutionFailed"));
            }
        };
        let groups = groups.into_iter().filter_map(|group| {
            Some(PlacementGroup {
                id: group.group_id?,
                name: group.group_name?,
                strategy: group.strategy?.as_str().into(),
                partitions: group.partition_count.unwrap_or_default(),
            })
        });
        let mut named = groups.filter(|group| id == Some(&*group.id) || name == Some(&*group.name));
        named.next().map(Some).ok_or_else(|| {
            let (region, asked) = (&self.region, describe(&[of_fields([("id", id), ("name", name)], &Tags::new())]));
            let message = format!("spec.placementGroupSelector matches no available group in {region}: {asked}");
            Failure::lasting("PlacementGroupNotFound", message)
        })
    }
}
