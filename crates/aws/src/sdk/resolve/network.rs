//! Subnets and security groups.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use aws_sdk_ec2::types::Filter;
use tenon_cloud::{Failure, Found};

use super::filters::{describe, of_fields, searches};
use super::{Account, SecurityGroup, Subnet, failed};
use crate::class::Ec2NodeClassSpec;

impl Account {
    pub async fn subnets(&self, spec: &Ec2NodeClassSpec) -> Found<Vec<Subnet>> {
        let terms = spec.subnet_selector_terms.iter().map(|term| (term.id.as_deref(), of_fields([], &term.tags)));
        let searches = searches("subnet-id", terms);
        let mut by_id = BTreeMap::new();
        for filters in &searches {
            let found = self.search_subnets(Some(filters.clone())).await?;
            by_id.extend(found.into_iter().map(|subnet| (subnet.id.clone(), subnet)));
        }
        if by_id.is_empty() {
            let message =
                format!("spec.subnetSelectorTerms match no subnet in {}: {}", self.region, describe(&searches));
            return Err(Failure::lasting("SubnetsNotFound", message));
        }
        let mut subnets: Vec<_> = by_id.into_values().collect();
        subnets.sort_by_key(|subnet| Reverse(subnet.free_addresses));
        Ok(subnets)
    }

    pub async fn search_subnets(&self, filters: Option<Vec<Filter>>) -> Found<Vec<Subnet>> {
        let pages = self.ec2.describe_subnets().set_filters(filters).into_paginator().page_size(1000);
        let found = pages.items().send().try_collect().await.map_err(failed("ec2:DescribeSubnets"))?;
        let read = |subnet: aws_sdk_ec2::types::Subnet| {
            Some(Subnet {
                id: subnet.subnet_id?,
                zone: subnet.availability_zone?,
                zone_id: subnet.availability_zone_id.unwrap_or_default(),
                free_addresses: subnet.available_ip_address_count.unwrap_or_default().into(),
            })
        };
        Ok(found.into_iter().filter_map(read).collect())
    }

    pub async fn security_groups(&self, spec: &Ec2NodeClassSpec) -> Found<Vec<SecurityGroup>> {
        let terms = spec.security_group_selector_terms.iter();
        let terms =
            terms.map(|term| (term.id.as_deref(), of_fields([("group-name", term.name.as_deref())], &term.tags)));
        let searches = searches("group-id", terms);
        let mut groups = BTreeSet::new();
        for filters in &searches {
            let search = self.ec2.describe_security_groups().set_filters(Some(filters.clone()));
            let found = search.into_paginator().page_size(1000).items().send().try_collect().await;
            for group in found.map_err(failed("ec2:DescribeSecurityGroups"))? {
                groups
                    .extend(group.group_id.map(|id| SecurityGroup { id, name: group.group_name.unwrap_or_default() }));
            }
        }
        if groups.is_empty() {
            let (region, asked) = (&self.region, describe(&searches));
            let message = format!("spec.securityGroupSelectorTerms match no security group in {region}: {asked}");
            return Err(Failure::lasting("SecurityGroupsNotFound", message));
        }
        Ok(groups.into_iter().collect())
    }
}
