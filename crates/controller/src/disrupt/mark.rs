//! Removing a node in steps that can be undone: taint it, look again, and only then delete its claim.

use std::time::Duration;

use kube::ResourceExt;
use serde::Deserialize;
use serde_json::json;
use tenon_api::conditions::DISRUPTION_REASON;
use tenon_api::{Conditioned, NodeClaim, Verdict, keys, slim};

use super::{is_protected, wanted};
use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::objects::taints_when_disrupted;
use crate::requests::path_of;

/// Time for a binding that the scheduler chose before it saw the taint to arrive.
const SETTLE: Duration = Duration::from_secs(1);
const PLAN_POLLS: u32 = 8;

#[derive(Deserialize)]
struct Pods {
    items: Vec<slim::Pod>,
}

pub(super) async fn remove_if_empty(context: &Context, claim: &NodeClaim, node: &slim::Node) -> Result<()> {
    context.patch(node, json!({"spec": {"taints": taints_when_disrupted(node, true)}})).await?;
    tokio::time::sleep(SETTLE).await;

    // A plan that is being made may want the node, and will not be long.
    for _ in 0..PLAN_POLLS {
        if wanted(&context.state()).is_some() {
            break;
        }
        tokio::time::sleep(SETTLE / 4).await;
    }

    let name = node.name_any();
    let node: slim::Node = context.api.get(&path_of(node)).await?;
    let pods: Pods = context.api.get(&format!("/api/v1/pods?fieldSelector=spec.nodeName%3D{name}")).await?;
    let pods: Vec<_> = pods.items.iter().filter(|pod| !pod.has_ended()).map(slim::Pod::facts).collect();
    let is_wanted = wanted(&context.state()).is_none_or(|wanted| wanted.contains(&*claim.name_any()));
    if is_wanted
        || pods.iter().any(|pod| pod.is_reschedulable())
        || is_protected(&node, pods.iter(), context.clock.now())
    {
        tracing::info!(node = name, "keeping a node that is needed after all");
        return undo(context, claim, &node).await;
    }

    context.set_condition(claim, DISRUPTION_REASON, Verdict::true_because("Empty", "the node holds no pods")).await?;
    context.delete_claim(claim, "empty").await?;
    context.metrics.disruption_decisions.with_label_values(&["delete", "empty", "empty"]).inc();
    for subject in [Subject::of(&node), Subject::of(claim)] {
        context.events.publish(subject.normal("DisruptionTerminating", "Disrupting: Empty"));
    }
    Ok(())
}

pub(super) async fn undo(context: &Context, claim: &NodeClaim, node: &slim::Node) -> Result<()> {
    if node.has_taint(keys::DISRUPTED_TAINT) {
        context.patch(node, json!({"spec": {"taints": taints_when_disrupted(node, false)}})).await?;
    }
    let now = context.clock.now();
    context.edit_status(claim, |claim| _ = claim.clear_condition(DISRUPTION_REASON, now)).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{claim, node};
    use crate::script::{Exchange, Script};

    const PATCH_NODE: &str = "PATCH /api/v1/nodes/n";

    /// Removes a node on which a fresh list finds `pods`, and expects `ending` after that.
    async fn play(pods: serde_json::Value, ending: Vec<Exchange>) {
        let tainted = json!(node(&["karpenter.sh/disrupted:NoSchedule"]));
        let opening = [
            (PATCH_NODE, 200, tainted.clone()),
            ("GET /api/v1/nodes/n", 200, tainted),
            ("GET /api/v1/pods?fieldSelector=spec.nodeName%3Dn", 200, json!({"items": pods})),
        ];
        let script = Script::new(opening.into_iter().chain(ending));
        script.context.state().intent = Some(Vec::new());
        remove_if_empty(&script.context, &claim(&[tenon_api::conditions::INITIALIZED]), &node(&[])).await.unwrap();
        script.assert_played();
    }

    #[tokio::test(start_paused = true)]
    async fn a_node_that_is_still_empty_after_its_taint_is_deleted() {
        let ending = vec![
            ("PATCH /apis/karpenter.sh/v1/nodeclaims/web-x/status", 200, json!(claim(&[]))),
            ("DELETE /apis/karpenter.sh/v1/nodeclaims/web-x", 200, json!({"kind": "Status"})),
        ];
        play(json!([]), ending).await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_pod_that_lands_before_the_taint_keeps_the_node() {
        let pod = json!({"metadata": {"name": "late"}, "spec": {"nodeName": "n"}});
        play(json!([pod]), vec![(PATCH_NODE, 200, json!(node(&[])))]).await;
    }
}
