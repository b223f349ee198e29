//! The AMIs that a class selects, and the choice among them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use aws_sdk_ec2::types::{self as ec2, ArchitectureValues, Filter};
use futures::future::try_join_all;
use jiff::Timestamp;
use tenon_cloud::{Failure, Found};
use tenon_model::Requirements;

use super::aliases::{Variant, arch};
use super::filters::{describe, of_fields};
use super::{Account, Image, failed};
use crate::class::{Alias, AmiTerm, Ec2NodeClassSpec};
use crate::sdk::tags::filter;

const NOT_FOUND: &str = "AMINotFound";

impl Account {
    /// Best first. Only an alias needs the version of Kubernetes.
    pub async fn images(&self, spec: &Ec2NodeClassSpec, kubernetes: &Found<String>) -> Found<Vec<Image>> {
        let found = match spec.alias() {
            Some(alias) => self.images_of_alias(alias, &kubernetes.clone()?).await?,
            None => self.images_of_terms(&spec.ami_selector_terms).await?,
        };
        Ok(best(found))
    }

    async fn images_of_alias(&self, alias: Alias<'_>, kubernetes: &str) -> Found<Vec<Image>> {
        let variants = Variant::all_of(alias.family);
        let names = variants.iter().map(|variant| variant.parameter(alias, kubernetes)).collect::<Found<Vec<_>>>()?;
        let ids = try_join_all(names.iter().map(|name| self.alias_parameter(name))).await?;
        let distinct: BTreeSet<_> = ids.iter().flatten().cloned().collect();
        let described = match distinct.is_empty() {
            true => Vec::new(),
            false => self.search_images(vec![filter("image-id", distinct)], None).await?,
        };
        let mut images = Vec::new();
        for ((variant, name), id) in variants.iter().zip(&names).zip(&ids) {
            let image = described.iter().find(|image| Some(&image.id) == id.as_ref());
            if image.is_none_or(|image| image.deprecated && alias.version == Alias::LATEST) {
                self.parameters.forget(name).await;
            }
            images.extend(image.map(|image| Image { requirements: variant.requirements(), ..image.clone() }));
        }
        if images.is_empty() {
            let Alias { family, version } = alias;
            let message = format!(
                "spec.amiSelectorTerms: there is no {family} image of version {version} for Kubernetes {kubernetes} in \
                 {}; looked up {} and the like",
                self.region,
                names.first().map_or("", String::as_str),
            );
            return Err(Failure::lasting(NOT_FOUND, message));
        }
        Ok(images)
    }

    async fn images_of_terms(&self, terms: &[AmiTerm]) -> Found<Vec<Image>> {
        let (mut images, mut asked) = (Vec::new(), Vec::new());
        for term in terms {
            let mut id = term.id.clone();
            if let Some(name) = &term.ssm_parameter {
                id = self.parameter(name).await?.filter(|value| value.starts_with("ami-"));
                if id.is_none() {
                    asked.push(format!("the parameter {name}, which is missing or holds no AMI id"));
                    continue;
                }
            }
            let filters = of_fields([("image-id", id.as_deref()), ("name", term.name.as_deref())], &term.tags);
            if !filters.is_empty() {
                let owners = owners(term);
                let of = owners.as_ref().map(|owners| format!(", owned by {}", owners.join(" or ")));
                asked.push(describe(std::slice::from_ref(&filters)) + &of.unwrap_or_default());
                images.extend(self.search_images(filters, owners).await?);
            }
        }
        if images.is_empty() {
            let (region, asked) = (&self.region, asked.join("; or "));
            let message = format!("spec.amiSelectorTerms match no available x86_64 or arm64 AMI in {region}: {asked}");
            return Err(Failure::lasting(NOT_FOUND, message));
        }
        Ok(images)
    }

    async fn search_images(&self, filters: Vec<Filter>, owners: Option<Vec<String>>) -> Found<Vec<Image>> {
        let search = self.ec2.describe_images().set_filters(Some(filters)).filters(filter("state", ["available"]));
        let pages = search.set_owners(owners).include_deprecated(true).into_paginator().page_size(1000);
        let found = pages.items().send().try_collect().await.map_err(failed("ec2:DescribeImages"))?;
        let now = Timestamp::now();
        Ok(found.into_iter().filter_map(|image| read(image, now)).collect())
    }

    /// What the class's images ask of a type. An alias says so without a lookup, which would need a cluster's version.
    pub async fn needs_without_cluster(&self, spec: &Ec2NodeClassSpec) -> Found<Vec<Requirements>> {
        match spec.alias() {
            Some(alias) => Ok(Variant::all_of(alias.family).into_iter().map(Variant::requirements).collect()),
            None => Ok(needs_of_images(&best(self.images_of_terms(&spec.ami_selector_terms).await?))),
        }
    }
}

pub(crate) fn needs_of_images(images: &[Image]) -> Vec<Requirements> {
    images.iter().map(|image| image.requirements.clone()).collect()
}

/// Anyone can publish an image under any name, whereas only the account's own tags are visible.
fn owners(term: &AmiTerm) -> Option<Vec<String>> {
    match &term.owner {
        Some(owner) => Some(vec![owner.clone()]),
        None => term.name.as_ref().map(|_| vec!["self".into(), "amazon".into()]),
    }
}

fn read(image: ec2::Image, now: Timestamp) -> Option<Image> {
    let time = |text: Option<String>| text?.parse::<Timestamp>().ok();
    let arm = match image.architecture? {
        ArchitectureValues::Arm64 => true,
        ArchitectureValues::X8664 => false,
        _ => return None,
    };
    Some(Image {
        id: image.image_id?,
        name: image.name.unwrap_or_default(),
        created: time(image.creation_date).unwrap_or_default(),
        deprecated: time(image.deprecation_time).is_some_and(|since| since <= now),
        requirements: arch(arm),
    })
}

/// For each set of requirements, the newest image that is not deprecated, or failing that the newest.
fn best(mut images: Vec<Image>) -> Vec<Image> {
    images.sort_by_cached_key(|image| (image.deprecated, Reverse(image.created), image.id.clone()));
    let mut seen = BTreeSet::new();
    images.retain(|image| seen.insert(image.requirements.clone()));
    images
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_architecture_gets_its_newest_image_that_is_not_deprecated() {
        let now = "2026-06-01T00:00:00Z".parse().unwrap();
        let images = [
            ("old", "x86_64", 1, "2030"),
            ("current", "x86_64", 2, "2030"),
            ("withdrawn", "x86_64", 3, "2026"),
            ("older-arm", "arm64", 1, "2026"),
            ("only-deprecated-arm", "arm64", 2, "2026"),
            ("mac", "arm64_mac", 4, "2030"),
        ];
        let images = images.map(|(id, architecture, month, deprecation)| {
            let image = ec2::Image::builder().image_id(id).architecture(architecture.into());
            let image = image.creation_date(format!("2025-0{month}-01T00:00:00.000Z"));
            read(image.deprecation_time(format!("{deprecation}-01-01T00:00:00.000Z")).build(), now)
        });
        let chosen = best(images.into_iter().flatten().collect());
        let chosen: Vec<_> = chosen.iter().map(|image| (image.id.as_str(), image.deprecated)).collect();
        assert_eq!(chosen, [("current", false), ("only-deprecated-arm", true)]);
    }

    #[test]
    fn a_name_alone_never_finds_a_strangers_image() {
        let named = AmiTerm { name: Some("eks-*".into()), ..AmiTerm::default() };
        assert_eq!(owners(&named).unwrap(), ["self", "amazon"]);
        assert_eq!(owners(&AmiTerm { owner: Some("123".into()), ..named }).unwrap(), ["123"]);
    }
}
