//! Instance profiles: the user's own, or one made for the class's role.

use std::time::Duration;

use aws_sdk_iam::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_iam::types::{InstanceProfile, Tag};
use kube::ResourceExt;
use sha2::{Digest, Sha256};
use tenon_cloud::{Failure, Found};
use tenon_model::labels::REGION;

use super::{Account, failed};
use crate::class::Ec2NodeClass;
use crate::sdk::errors::code;
use crate::sdk::tags;

const CHECK_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Profile {
    pub name: String,
    /// It would have been made, or given its role, if writing were allowed.
    pub is_pending: bool,
}

impl Profile {
    fn ready(name: String) -> Self {
        Self { name, is_pending: false }
    }
}

impl Account {
    pub async fn instance_profile(&self, class: &Ec2NodeClass, may_write: bool) -> Found<Profile> {
        match &class.spec.role {
            // A role may be written with its path, which IAM's calls do not take.
            Some(role) => self.profile_for_role(class, role.rsplit('/').next().unwrap_or(role), may_write).await,
            None => {
                self.users_profile(class.spec.instance_profile.as_deref().unwrap_or_default()).await.map(Profile::ready)
            }
        }
    }

    /// `instanceProfile` is what clusters with no access to IAM use, so only a definite "no such profile" counts.
    async fn users_profile(&self, name: &str) -> Found<String> {
        if !self.settings.isolated_vpc
            && matches!(tokio::time::timeout(CHECK_TIMEOUT, self.get_profile(name)).await, Ok(Ok(None)))
        {
            let message = format!("spec.instanceProfile: IAM has no instance profile {name}");
            return Err(Failure::lasting("InstanceProfileNotFound", message));
        }
        Ok(name.into())
    }

    async fn profile_for_role(&self, class: &Ec2NodeClass, role: &str, may_write: bool) -> Found<Profile> {
        let has_role =
            |profile: &InstanceProfile| profile.roles.iter().any(|own| own.role_name.eq_ignore_ascii_case(role));
        // It may be one that Karpenter made.
        if let Some(profile) = self.profile_in_status(class).await?.filter(has_role) {
            return Ok(Profile::ready(profile.instance_profile_name));
        }
        let name = profile_name(&self.settings.cluster_name, &self.profile_path(class), role);
        match self.get_profile(&name).await? {
            Some(profile) if has_role(&profile) => return Ok(Profile::ready(name)),
            _ if !may_write => return Ok(Profile { name, is_pending: true }),
            Some(profile) => self.empty_profile(&profile).await?,
            None => self.create_profile(class, &name).await?,
        }
        match self.iam.add_role_to_instance_profile().instance_profile_name(&name).role_name(role).send().await {
            Ok(_) => Ok(Profile::ready(name)),
            Err(error) if code(&error) == Some("LimitExceeded") => {
                Err(Failure::Transient(format!("the instance profile {name} was given a role meanwhile")))
            }
            Err(error) => {
                let call = format!("iam:AddRoleToInstanceProfile of spec.role {role}");
                Err(failed(&call)(error).because("InstanceProfileCreationFailed"))
            }
        }
    }

    async fn create_profile(&self, class: &Ec2NodeClass, name: &str) -> Found<()> {
        let cluster = &self.settings.cluster_name;
        let mut all = class.spec.tags.clone();
        all.extend([
            (tags::ownership(cluster), "owned".into()),
            (tags::CLUSTER.into(), cluster.clone()),
            (tags::CLASS.into(), class.name_any()),
            (REGION.into(), self.region.clone()),
        ]);
        let all = all.into_iter().filter_map(|(key, value)| Tag::builder().key(key).value(value).build().ok());
        let create = self.iam.create_instance_profile().instance_profile_name(name).path(self.profile_path(class));
        let created = create.set_tags(Some(all.collect())).send().await;
        created.map(drop).or_else(|error| match code(&error) {
            Some("EntityAlreadyExists") => Ok(()),
            _ => Err(failed("iam:CreateInstanceProfile")(error)),
        })
    }

    /// Deletes all that were made for the class, whatever its roles have been.
    pub async fn delete_profiles(&self, class: &Ec2NodeClass) -> Found<()> {
        let path = self.profile_path(class);
        let pages = self.iam.list_instance_profiles().path_prefix(&path).into_paginator();
        let mut profiles = pages.items().send().try_collect().await.map_err(failed("iam:ListInstanceProfiles"))?;
        profiles.retain(|profile| profile.path == path);
        if class.spec.role.is_some() {
            profiles.extend(self.profile_in_status(class).await?.filter(|profile| profile.path != path));
        }
        // The user may have named one of them since, and it is then theirs.
        profiles.retain(|profile| class.spec.instance_profile.as_ref() != Some(&profile.instance_profile_name));
        for profile in &profiles {
            self.delete_profile(profile).await?;
        }
        Ok(())
    }

    pub async fn delete_profile(&self, profile: &InstanceProfile) -> Found<()> {
        self.empty_profile(profile).await?;
        let delete = self.iam.delete_instance_profile().instance_profile_name(&profile.instance_profile_name);
        unless_absent("iam:DeleteInstanceProfile", delete.send().await).map(drop)
    }

    async fn empty_profile(&self, profile: &InstanceProfile) -> Found<()> {
        for role in &profile.roles {
            let remove = self.iam.remove_role_from_instance_profile().role_name(&role.role_name);
            let removed = remove.instance_profile_name(&profile.instance_profile_name).send().await;
            unless_absent("iam:RemoveRoleFromInstanceProfile", removed)?;
        }
        Ok(())
    }

    /// The profile that the class's status names, if it was made for this class of this cluster.
    async fn profile_in_status(&self, class: &Ec2NodeClass) -> Found<Option<InstanceProfile>> {
        let Some(name) = class.status.as_ref().and_then(|status| status.instance_profile.as_ref()) else {
            return Ok(None);
        };
        let marks = [
            (tags::ownership(&self.settings.cluster_name), "owned".into()),
            (tags::CLASS.into(), class.name_any()),
            (REGION.into(), self.region.clone()),
        ];
        Ok(self.get_profile(name).await?.filter(|profile| {
            marks.iter().all(|(key, value)| profile.tags().iter().any(|tag| tag.key == *key && tag.value == *value))
        }))
    }

    async fn get_profile(&self, name: &str) -> Found<Option<InstanceProfile>> {
        let answer = self.iam.get_instance_profile().instance_profile_name(name).send().await;
        Ok(unless_absent("iam:GetInstanceProfile", answer)?.and_then(|answer| answer.instance_profile))
    }

    fn profile_path(&self, class: &Ec2NodeClass) -> String {
        format!("/karpenter/{}/{}/{}/", self.region, self.settings.cluster_name, class.uid().unwrap_or_default())
    }
}

fn unless_absent<T, E>(call: &str, answer: Result<T, SdkError<E>>) -> Found<Option<T>>
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    match answer {
        Err(error) if code(&error) == Some("NoSuchEntity") => Ok(None),
        answer => answer.map(Some).map_err(failed(call)),
    }
}

/// The same after a crash, so that none is made twice; and another for another role, so that running nodes keep theirs.
fn profile_name(cluster: &str, path: &str, role: &str) -> String {
    let digest = Sha256::digest(format!("{path}{role}"));
    format!("{cluster}_{}", digest.iter().take(8).fold(0, |number, byte| (number << 8) | u64::from(*byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_belongs_to_one_class_and_role_and_its_name_fits_iam() {
        let cluster = "c".repeat(100);
        let name = profile_name(&cluster, "/a/", "node");
        assert!(name.len() <= 128 && name.starts_with(&format!("{cluster}_")));
        assert_ne!(name, profile_name(&cluster, "/b/", "node"));
        assert_ne!(name, profile_name(&cluster, "/a/", "other"));
    }
}
