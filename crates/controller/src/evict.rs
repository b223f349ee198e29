//! Removing one pod through the Eviction API, so that its PodDisruptionBudget holds.

use serde::de::IgnoredAny;
use serde_json::json;
use tenon_model::PodId;

use crate::context::Context;
use crate::error::Result;
use crate::events::Subject;
use crate::requests::pod_path;

/// Asks once. A pod that has gone counts as evicted, and a budget's refusal is an error with the code 429.
///
/// `why` is a clause that ends the Event's "evicted, as".
pub(crate) async fn evict(context: &Context, id: &PodId, uid: &str, why: &str) -> Result<()> {
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": id.name, "namespace": id.namespace},
        "deleteOptions": {"preconditions": {"uid": uid}},
    });
    let outcome = context.api.post::<IgnoredAny>(&format!("{}/eviction", pod_path(id)), &eviction).await;
    if let Some(code) = outcome.as_ref().map_or_else(|error| error.code(), |_| Some(200)) {
        context.metrics.evictions.with_label_values(&[code.to_string()]).inc();
    }
    match outcome {
        Ok(_) => drop(context.events.publish(Subject::pod(id, uid).normal("Evicted", format!("evicted, as {why}")))),
        Err(error) if error.is_stale() => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::script::{Script, refusal};

    #[tokio::test]
    async fn a_pod_that_has_gone_is_evicted_and_a_refusal_is_not_asked_again() {
        for (code, error) in [(404, None), (409, None), (429, Some(429)), (500, Some(500))] {
            let script = Script::new([refusal("POST /api/v1/namespaces/shop/pods/web/eviction", code)]);
            let outcome = evict(&script.context, &PodId::new("shop", "web"), "uid", "its node is going").await;
            assert_eq!(outcome.err().and_then(|error| error.code()), error);
            script.assert_played();
        }
    }
}
