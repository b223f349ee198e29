//! The IAM policy that Karpenter publishes: its actions, and its conditions on tags.

use super::region::{self, CLUSTER, NODE_ROLE, QUEUE, Tags};
use super::wire::{Answer, Call, Refusal, tags, tags_for, text};
use super::{Account, ec2};

const DESCRIBABLE: [&str; 11] = [
    "CapacityReservations",
    "Images",
    "Instances",
    "InstanceStatus",
    "InstanceTypeOfferings",
    "InstanceTypes",
    "LaunchTemplates",
    "PlacementGroups",
    "SecurityGroups",
    "SpotPriceHistory",
    "Subnets",
];
const CLUSTER_NAME: &str = "eks:eks-cluster-name";
const LATE_TAGS: [&str; 3] = ["Name", "karpenter.sh/nodeclaim", CLUSTER_NAME];

pub(super) fn authorize(account: &mut Account, call: &Call) -> Answer<()> {
    if !account.revoked.contains(&call.action) {
        if allows(account, call) {
            return Ok(());
        }
        account.complaints.insert(format!(
            "denied {} in {}: {:.1500}",
            call.action,
            call.region,
            call.input.to_string()
        ));
    }
    let code = match call.service() {
        "ec2" => "UnauthorizedOperation",
        "iam" => "AccessDenied",
        _ => "AccessDeniedException",
    };
    Err(Refusal { status: 403, code, message: format!("You are not authorized to perform: {}", call.action) })
}

/// A resource that does not exist meets every condition, so that its service can say that it is missing.
fn allows(account: &Account, call: &Call) -> bool {
    let input = &call.input;
    let instances_are_ours = |field| {
        let mut named = account.instances.iter().filter(|each| input.items(field).iter().any(|id| *id == each.id));
        named.all(|instance| is_ours(&instance.tags))
    };
    let profile_is_ours =
        || account.profiles.get(input.text("/InstanceProfileName")).is_none_or(|each| is_our_profile(&each.tags));
    match call.action.as_str() {
        "pricing:GetProducts" | "iam:GetInstanceProfile" | "iam:ListInstanceProfiles" => true,
        "iam:CreateInstanceProfile" | "iam:TagInstanceProfile" => {
            let requested = tags(&input["Tags"]["member"]);
            is_our_profile(&requested) && has(&requested, CLUSTER_NAME, CLUSTER) && profile_is_ours()
        }
        "iam:AddRoleToInstanceProfile" => profile_is_ours() && input["RoleName"] == NODE_ROLE,
        "iam:RemoveRoleFromInstanceProfile" | "iam:DeleteInstanceProfile" => profile_is_ours(),
        _ if call.region != region::NAME => false,
        "ssm:GetParameter" => input.text("/Name").starts_with("/aws/service/"),
        "eks:DescribeCluster" => input["name"] == CLUSTER,
        "sqs:GetQueueUrl" => input["QueueName"] == QUEUE,
        "sqs:ReceiveMessage" | "sqs:DeleteMessage" => input["QueueUrl"] == account.queue.url,
        "ec2:CreateLaunchTemplate" => may_create(&tags_for(input, "launch-template")),
        "ec2:DeleteLaunchTemplate" => ec2::template(account, input).ok().is_none_or(|each| is_ours(&each.tags)),
        "ec2:RunInstances" => may_launch(account, call, &input["LaunchTemplate"]),
        "ec2:CreateFleet" => {
            let mut configs = input.items("/LaunchTemplateConfigs").iter();
            may_create(&tags_for(input, "fleet"))
                && configs.all(|config| may_launch(account, call, &config["LaunchTemplateSpecification"]))
        }
        "ec2:TerminateInstances" => instances_are_ours("/InstanceId"),
        "ec2:CreateTags" => {
            let requested = tags(&input["Tag"]);
            input.items("/ResourceId").iter().all(|id| text(id).starts_with("i-"))
                && instances_are_ours("/ResourceId")
                && requested.keys().all(|key| LATE_TAGS.contains(&key.as_str()))
                && requested.get(CLUSTER_NAME).is_none_or(|name| name == CLUSTER)
        }
        action => action.strip_prefix("ec2:Describe").is_some_and(|what| DESCRIBABLE.contains(&what)),
    }
}

fn may_launch(account: &Account, call: &Call, template: &serde_json::Value) -> bool {
    let Ok(template) = ec2::template(account, template) else { return true };
    let spot_request = ec2::is_spot(call).then_some("spot-instances-request");
    let mut created = ["instance", "volume", "network-interface"].into_iter().chain(spot_request);
    is_ours(&template.tags) && created.all(|resource| may_create(&ec2::launch_tags(call, template, resource)))
}

fn has(tags: &Tags, key: &str, value: &str) -> bool {
    tags.get(key).is_some_and(|found| found == value)
}

fn is_owned(tags: &Tags) -> bool {
    has(tags, &format!("kubernetes.io/cluster/{CLUSTER}"), "owned")
}

fn is_ours(tags: &Tags) -> bool {
    is_owned(tags) && tags.contains_key("karpenter.sh/nodepool")
}

fn may_create(tags: &Tags) -> bool {
    is_ours(tags) && has(tags, CLUSTER_NAME, CLUSTER)
}

fn is_our_profile(tags: &Tags) -> bool {
    is_owned(tags)
        && has(tags, "topology.kubernetes.io/region", region::NAME)
        && tags.contains_key("karpenter.k8s.aws/ec2nodeclass")
}
