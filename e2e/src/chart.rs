//! The Helm chart, through the real `helm`.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::process::Process;
use crate::{ControlPlane, Object, programs};

pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("charts").join("tenon")
}

/// Runs `helm` as the administrator and returns what it printed. `--values=-` among the arguments reads `values`.
pub async fn helm(plane: &ControlPlane, arguments: &[&str], values: &Value) -> Result<String> {
    let mut command = Command::from(Process::command(&programs::find("helm")?));
    command.args(arguments).env("KUBECONFIG", plane.kubeconfig()).env("HOME", plane.folder()).kill_on_drop(true);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // If it stops reading, its status says why.
    let _ = child.stdin.take().context("helm has no input")?.write_all(values.to_string().as_bytes()).await;
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "helm {arguments:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// The objects of a release, which is not installed.
pub async fn render(plane: &ControlPlane, namespace: &str, values: &Value) -> Result<Vec<Object>> {
    let chart = folder();
    let arguments = ["template", "karpenter", &chart.to_string_lossy(), "--namespace", namespace, "--values=-"];
    let documents = serde_saphyr::from_multiple::<Value>(&helm(plane, &arguments, values).await?)?;
    Ok(documents.into_iter().filter(Value::is_object).map(Object::from).collect())
}
