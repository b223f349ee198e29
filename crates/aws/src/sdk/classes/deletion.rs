//! What must happen before a deleted class may go.

use kube::ResourceExt;
use tenon_cloud::{CloudError, Failure, Found};

use super::Ec2Resolver;
use crate::class::Ec2NodeClass;
use crate::sdk::errors::classify;
use crate::sdk::resolve::failed;
use crate::sdk::{tags, template};

impl Ec2Resolver<'_> {
    pub(super) async fn delete_resources(&self, class: &Ec2NodeClass) -> Found<()> {
        self.delete_templates(&class.name_any()).await?;
        if class.spec.role.is_some() {
            return self.account.delete_profiles(class).await;
        }
        // It may have had a role once, but it may as well have no access to IAM. Collection comes after it.
        if !self.shared.settings.isolated_vpc
            && let Err(error) = self.account.delete_profiles(class).await
        {
            tracing::warn!(class = class.name_any(), %error, "could not look for instance profiles to delete");
        }
        Ok(())
    }

    async fn delete_templates(&self, class: &str) -> Found<()> {
        let (ec2, cluster) = (&self.account.ec2, &self.shared.settings.cluster_name);
        let search = ec2.describe_launch_templates().set_filters(Some(tags::our_filters(cluster)));
        let found = search.into_paginator().page_size(200).items().send().try_collect().await;
        for own in found.map_err(failed("ec2:DescribeLaunchTemplates"))? {
            let is_of_class =
                tags::are_ours(own.tags(), cluster) && tags::value(own.tags(), tags::CLASS) == Some(class);
            let name = own.launch_template_name().filter(|name| is_of_class && name.starts_with(template::PREFIX));
            let Some(name) = name else { continue };
            self.shared.templates.forget(name);
            match ec2.delete_launch_template().launch_template_name(name).send().await.map_err(classify) {
                Ok(_) | Err(CloudError::NotFound(_)) => {}
                Err(error) => return Err(Failure::of_call("ec2:DeleteLaunchTemplate", &error)),
            }
        }
        Ok(())
    }
}
