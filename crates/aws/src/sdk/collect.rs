//! Removing this cluster's launch templates and instance profiles once nothing uses them.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::time::Duration;

use aws_sdk_ec2::types::{InstanceStateName, LaunchTemplate};
use aws_sdk_iam::types::InstanceProfile;
use jiff::Timestamp;
use kube::{Api, ResourceExt};
use tenon_cloud::CloudError;
use tokio::time::sleep;

use super::errors::classify;
use super::resolve::Account;
use super::{Shared, tags, template};
use crate::class::Ec2NodeClass;

/// Time for launches that an earlier process began to take up their templates again.
const SETTLE: Duration = Duration::from_secs(30);
const TEMPLATE_PERIOD: Duration = Duration::from_mins(5);
/// A younger template may be about to be used by a process that is handing over.
const TEMPLATE_GRACE_SECONDS: i64 = 600;
/// Templates draw on a small bucket, which new ones need more.
const BETWEEN_DELETIONS: Duration = Duration::from_millis(500);
const PROFILE_PERIOD: Duration = Duration::from_mins(30);
const PROFILE_GRACE_SECONDS: i64 = 3600;

pub(super) async fn run(shared: &Shared) {
    sleep(SETTLE).await;
    let templates = async {
        loop {
            if let Err(error) = collect_templates(shared).await {
                tracing::warn!(%error, "could not collect launch templates");
            }
            sleep(TEMPLATE_PERIOD).await;
        }
    };
    let profiles = async {
        // IAM has no endpoint inside a VPC.
        if shared.settings.isolated_vpc {
            return;
        }
        let mut unnamed = Unnamed::default();
        loop {
            if let Err(error) = collect_profiles(shared, &mut unnamed).await {
                tracing::warn!(%error, "could not collect instance profiles");
            }
            sleep(PROFILE_PERIOD).await;
        }
    };
    tokio::join!(templates, profiles);
}

async fn collect_templates(shared: &Shared) -> Result<(), CloudError> {
    let (ec2, cluster) = (&shared.clients.ec2, &shared.settings.cluster_name);
    let request = ec2.describe_launch_templates().set_filters(Some(tags::our_filters(cluster))).max_results(200);
    let templates = request.into_paginator().items().send().try_collect().await.map_err(classify)?;
    for name in templates.iter().filter_map(|template| old_template(template, cluster, Timestamp::now())) {
        if shared.templates.in_use(name) {
            continue;
        }
        shared.templates.forget(name);
        match ec2.delete_launch_template().launch_template_name(name).send().await.map_err(classify) {
            Err(CloudError::NotFound(_)) => {}
            deleted => report("launch template", name, deleted.map(drop)),
        }
        sleep(BETWEEN_DELETIONS).await;
    }
    Ok(())
}

/// Its name, if a launch for this cluster made it some time ago.
fn old_template<'a>(template: &'a LaunchTemplate, cluster: &str, now: Timestamp) -> Option<&'a str> {
    let is_old = template.create_time()?.secs() <= now.as_second() - TEMPLATE_GRACE_SECONDS;
    let name = template.launch_template_name()?;
    (is_old && name.starts_with(template::PREFIX) && tags::are_ours(template.tags(), cluster)).then_some(name)
}

async fn collect_profiles(shared: &Shared, unnamed: &mut Unnamed) -> Result<(), CloudError> {
    let root = format!("/karpenter/{}/{}/", shared.region, shared.settings.cluster_name);
    let request = shared.clients.iam.list_instance_profiles().path_prefix(&root);
    let profiles = request.into_paginator().items().send().try_collect().await.map_err(classify)?;
    // Read afresh and after the profiles, so that it has every class that made one, Ready or not.
    let classes = Api::<Ec2NodeClass>::all(shared.kube.clone()).list(&Default::default()).await;
    let classes = classes.map_err(|error| CloudError::Transient(format!("listing EC2NodeClasses: {error}")))?;
    let mut claimed = Claimed::default();
    for class in classes {
        claimed.class_uids.extend(class.uid());
        claimed.names.extend(class.spec.instance_profile);
        claimed.names.extend(class.status.and_then(|status| status.instance_profile));
    }
    let due = unnamed.due(&profiles, &root, &claimed, Timestamp::now());
    if due.is_empty() {
        return Ok(());
    }
    let attached = attached_profiles(shared).await?;
    let account = Account::new(shared.settings.clone(), shared.region.clone(), &shared.clients);
    for profile in due.into_iter().filter(|profile| !attached.contains(profile.instance_profile_name())) {
        report("instance profile", profile.instance_profile_name(), account.delete_profile(profile).await);
    }
    Ok(())
}

/// The names of the profiles of all instances in the region, since deleting one takes away their credentials.
async fn attached_profiles(shared: &Shared) -> Result<HashSet<String>, CloudError> {
    let mut reservations = shared.clients.ec2.describe_instances().max_results(1000).into_paginator().items().send();
    let mut names = HashSet::new();
    while let Some(reservation) = reservations.try_next().await.map_err(classify)? {
        for instance in reservation.instances() {
            if instance.state().and_then(|state| state.name()) != Some(&InstanceStateName::Terminated) {
                let arn = instance.iam_instance_profile().and_then(|profile| profile.arn());
                names.extend(arn.and_then(|arn| arn.rsplit('/').next()).map(str::to_owned));
            }
        }
    }
    Ok(names)
}

fn report(kind: &str, name: &str, deletion: Result<(), impl Display>) {
    match deletion {
        Ok(()) => tracing::info!(kind, name, "deleted what is no longer used"),
        Err(error) => tracing::warn!(kind, name, %error, "could not delete what is no longer used"),
    }
}

#[derive(Default)]
struct Claimed {
    class_uids: HashSet<String>,
    /// Of the profiles that classes use.
    names: HashSet<String>,
}

/// The second in which each profile was first found with no class that uses it.
#[derive(Default)]
struct Unnamed(HashMap<String, i64>);

impl Unnamed {
    /// A class that is still there may have a launch under way with the profile that it has just replaced.
    fn due<'a>(
        &mut self,
        profiles: &'a [InstanceProfile],
        root: &str,
        claimed: &Claimed,
        now: Timestamp,
    ) -> Vec<&'a InstanceProfile> {
        let (before, mut due) = (std::mem::take(&mut self.0), Vec::new());
        for profile in profiles {
            let name = profile.instance_profile_name();
            let class = profile.path().strip_circumfix(root, '/');
            let Some(class) = class.filter(|_| !claimed.names.contains(name)) else { continue };
            let found = before.get(name).copied().unwrap_or(now.as_second());
            self.0.insert(name.into(), found);
            let since = if claimed.class_uids.contains(class) { found } else { profile.create_date().secs() };
            if since <= now.as_second() - PROFILE_GRACE_SECONDS {
                due.push(profile);
            }
        }
        due
    }
}

#[cfg(test)]
mod tests {
    use aws_sdk_ec2::primitives::DateTime;

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn only_this_clusters_old_templates_are_collected() {
        let ours = format!("{}1", template::PREFIX);
        for (name, cluster, age, collected) in [
            (&*ours, "shop", 600, true),
            (&ours, "shop", 599, false),
            (&ours, "shop-2", 600, false),
            ("eks-node-group", "shop", 600, false),
        ] {
            let keys = [&*tags::ownership(cluster), tags::CLASS, tenon_model::labels::NODE_POOL].map(String::from);
            let template = LaunchTemplate::builder()
                .launch_template_name(name)
                .create_time(DateTime::from_secs(-age))
                .set_tags(Some(tags::to_sdk(&keys.map(|key| (key, "owned".to_owned())).into())))
                .build();
            assert_eq!(old_template(&template, "shop", NOW).is_some(), collected, "{name} {cluster} {age}");
        }
    }

    #[test]
    fn a_profile_is_due_an_hour_after_it_was_made_or_replaced() {
        let profiles = [
            ("current", "shop/class", 9000),
            ("replaced", "shop/class", 9000),
            ("orphan", "shop/gone", 9000),
            ("young", "shop/gone", 10),
            ("foreign", "shop-2/gone", 9000),
        ];
        let profiles = profiles.map(|(name, path, age): (&str, &str, i64)| {
            let profile = InstanceProfile::builder().instance_profile_name(name).path(format!("/karpenter/r/{path}/"));
            let profile = profile.instance_profile_id("").arn("").set_roles(Some(Vec::new()));
            profile.create_date(DateTime::from_secs(-age)).build().unwrap()
        });
        let claimed = Claimed { class_uids: ["class".into()].into(), names: ["current".into()].into() };
        let mut unnamed = Unnamed::default();
        let mut due = |minutes| {
            let due = unnamed.due(&profiles, "/karpenter/r/shop/", &claimed, NOW + Duration::from_mins(minutes));
            due.into_iter().map(InstanceProfile::instance_profile_name).collect::<Vec<_>>()
        };
        assert_eq!(due(0), ["orphan"]);
        assert_eq!(due(30), ["orphan"]);
        assert_eq!(due(60), ["replaced", "orphan", "young"]);
    }
}
