//! A launch with `DryRun` set, which tells whether a real one would be allowed.

use std::sync::Arc;

use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ec2::types::{InstanceNetworkInterfaceSpecification, LaunchTemplateSpecification, ResourceType};
use kube::ResourceExt;
use tenon_api::{DurationOrNever, NodeClaim, NodeClaimSpec, NodeClassRef};
use tenon_cloud::{CloudError, Failure, Found};
use tenon_model::Choice;
use tenon_model::labels::NODE_POOL;

use super::Resolved;
use crate::sdk::errors::{classify, code};
use crate::sdk::fleet::Fleet;
use crate::sdk::subnets::Addresses;
use crate::sdk::{Shared, tags};

/// The IAM policy wants a pool's name on everything.
const POOL: &str = "dry-run";

/// Its launch template is real, and is collected like any other.
pub(super) async fn dry_run(shared: &Shared, resolved: &Resolved, choice: &Choice) -> Found<()> {
    let spec = NodeClaimSpec {
        requirements: Vec::new(),
        node_class_ref: NodeClassRef { name: resolved.class.name_any(), ..NodeClassRef::default() },
        taints: Vec::new(),
        startup_taints: Vec::new(),
        expire_after: DurationOrNever(None),
        termination_grace_period: None,
        resources: Default::default(),
    };
    let mut claim = NodeClaim::new(POOL, spec);
    claim.metadata.uid = resolved.class.uid();
    claim.labels_mut().insert(NODE_POOL.into(), POOL.into());
    let fleet =
        Fleet::new(Arc::new(resolved.clone()), &claim, std::slice::from_ref(choice), &[], &Addresses::default());
    let (Fleet { request, pools, .. }, templates) = fleet.map_err(|error| Failure::of_call("a dry run", &error))?;
    for template in &templates {
        let made = shared.templates.ensure(template).await;
        made.map_err(|error| {
            Failure::of_call("ec2:CreateLaunchTemplate", &error).because("CreateLaunchTemplateAuthCheckFailed")
        })?;
    }
    let ec2 = &shared.clients.ec2;
    let tags = tags::of_launch(&shared.settings.cluster_name, &resolved.class, POOL);
    let mut outcome =
        judge("ec2:CreateFleet", "CreateFleetAuthCheckFailed", request.dry_run(true).send_with(ec2).await);
    // A fleet's dry run does not check what the fleet itself would go on to call.
    if let Some(pool) = pools.first().filter(|_| outcome.is_ok()) {
        let template = LaunchTemplateSpecification::builder().launch_template_name(&pool.template).version("$Latest");
        let interface = InstanceNetworkInterfaceSpecification::builder().device_index(0).subnet_id(&pool.subnet.id);
        let groups = resolved.security_groups.iter().map(|group| group.id.clone()).collect();
        let tagged = [ResourceType::Instance, ResourceType::Volume, ResourceType::NetworkInterface];
        let run = ec2.run_instances().dry_run(true).min_count(1).max_count(1).launch_template(template.build());
        let run = run
            .instance_type((*choice.instance_type.name).into())
            .network_interfaces(interface.set_groups(Some(groups)).build())
            .set_tag_specifications(Some(tagged.map(|resource| tags::on(resource, &tags)).into()));
        outcome = judge("ec2:RunInstances", "RunInstancesAuthCheckFailed", run.send().await);
    }
    if outcome.as_ref().is_err_and(Failure::is_transient) {
        // It may have been deleted.
        templates.iter().for_each(|template| shared.templates.forget(&template.name));
    }
    outcome
}

/// Only a denial counts against the class. Another refusal may concern just the type that was tried.
fn judge<T, E>(call: &str, reason: &'static str, answer: Result<T, SdkError<E>>) -> Found<()>
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    let Some(error) = answer.err().filter(|error| code(error) != Some("DryRunOperation")) else { return Ok(()) };
    let lacks_template = code(&error).is_some_and(|code| code.starts_with("InvalidLaunchTemplate"));
    match classify(error) {
        error @ CloudError::NotFound(_) if lacks_template => Err(Failure::Transient(format!("{call}: {error}"))),
        error if error.is_retryable() || matches!(error, CloudError::Denied(_)) => {
            Err(Failure::of_call(call, &error).because(reason))
        }
        error => {
            tracing::warn!(call, %error, "a dry run was refused, though not for want of permission");
            Ok(())
        }
    }
}
