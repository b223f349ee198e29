//! A real Prometheus on loopback.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::json::list;
use crate::port::Port;
use crate::process::Process;
use crate::{Cluster, Daemon, eventually, programs};

pub struct Prometheus {
    _process: Process,
    port: Port,
    started: u64,
}

impl Prometheus {
    /// Returns once it has scraped the daemon. `rules` is the content of a rule file.
    pub async fn start(cluster: &Cluster, daemon: &Daemon, rules: &Value) -> Result<Self> {
        let (folder, port) = (cluster.plane.folder(), Port::reserve()?);
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["rules.json"],
            "scrape_configs": [{"job_name": "tenon", "static_configs": [{"targets": [daemon.metrics_address()]}]}],
        });
        fs::write(folder.join("prometheus.json"), config.to_string())?;
        fs::write(folder.join("rules.json"), rules.to_string())?;
        let mut command = Process::command(&programs::find("prometheus")?);
        command.current_dir(folder).args(["--config.file=prometheus.json", "--storage.tsdb.path=prometheus"]);
        command.arg(format!("--web.listen-address=127.0.0.1:{}", port.number));
        let mut process = Process::spawn(&mut command, folder.join("prometheus.log"))?;
        eventually("Prometheus is ready", async || {
            process.check_running()?;
            Ok(port.api()?.get("/-/ready").await.ok())
        })
        .await?;
        let prometheus = Self { _process: process, port, started: now()? };
        prometheus.until("up == 1").await?;
        Ok(prometheus)
    }

    /// The `data` of an answer from below `/api/v1`.
    pub async fn get(&self, path: &str, parameters: &[(&str, &str)]) -> Result<Value> {
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
        let answer = self.port.api()?.get(&format!("/api/v1/{path}?{query}")).await;
        Ok(serde_json::from_str::<Value>(&answer.with_context(|| format!("{parameters:?}"))?)?["data"].take())
    }

    /// Waits until the query gives a series.
    pub async fn until(&self, query: &str) -> Result<()> {
        eventually(&format!("Prometheus has {query}"), async || {
            Ok(self.get("query", &[("query", query)]).await?["result"].get(0).map(drop))
        })
        .await
    }

    /// Whether a graph of the query since the start would show a number.
    pub async fn has_data(&self, query: &str) -> Result<bool> {
        let (start, end) = (self.started.to_string(), now()?.to_string());
        let data =
            self.get("query_range", &[("query", query), ("start", &start), ("end", &end), ("step", "1")]).await?;
        let mut points = list(&data["result"]).iter().flat_map(|series| list(&series["values"]));
        Ok(points.any(|point| point[1].as_str().and_then(|text| text.parse().ok()).is_some_and(f64::is_finite)))
    }
}

fn now() -> Result<u64> {
    Ok(SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs())
}
