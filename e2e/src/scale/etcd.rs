//! Objects written straight into etcd, many times faster than the API server would create them.

use std::time::Duration;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::{StreamExt, TryStreamExt, stream};

use super::patiently;
use crate::ControlPlane;

/// etcd's limit is 128.
const BATCH: usize = 100;

/// Base64 for a piece of JSON that ends between two tokens. Such pieces can be joined, so what many objects share is
/// encoded once.
pub fn encode(json: &str) -> String {
    BASE64_STANDARD.encode([json, &"  "[..json.len().next_multiple_of(3) - json.len()]].concat())
}

/// Stops the API server, stores each encoded object at its path below `/registry`, and returns once a new server has
/// filled its caches. No watch can resume from before.
pub async fn store(plane: &mut ControlPlane, mut objects: impl Iterator<Item = (String, String)>) -> Result<()> {
    plane.stop_apiserver()?;
    let etcd = plane.etcd()?;
    let put = |(path, value): (String, String)| {
        let key = BASE64_STANDARD.encode(format!("/registry/{path}"));
        format!(r#"{{"requestPut":{{"key":"{key}","value":"{value}"}}}}"#)
    };
    let batches = std::iter::from_fn(|| {
        let puts: Vec<_> = objects.by_ref().take(BATCH).map(put).collect();
        (!puts.is_empty()).then(|| format!(r#"{{"success":[{}]}}"#, puts.join(",")))
    });
    let send = async |body: String| -> Result<()> {
        etcd.client.request_text(http::Request::post("/v3/kv/txn").body(body.into_bytes())?).await?;
        Ok(())
    };
    stream::iter(batches).map(Ok).try_for_each_concurrent(3, send).await?;
    // The estimate would read every key from etcd, again and again.
    plane.restart_apiserver(&["--feature-gates=SizeBasedListCostEstimate=false"]).await?;
    for path in ["/api/v1/pods", "/api/v1/nodes", "/apis/karpenter.sh/v1/nodeclaims"] {
        // The server refuses this until the cache is full.
        let query = format!("{path}?resourceVersion=0&labelSelector=absent");
        let is_full = async || Ok(plane.api.get(&query).await.is_ok());
        patiently(&format!("{path} is cached"), Duration::from_secs(1), is_full).await?;
    }
    Ok(())
}
