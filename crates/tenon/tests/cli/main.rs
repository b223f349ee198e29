//! Runs the `tenon` binary as a user would.

#![allow(clippy::unwrap_used, reason = "helpers of tests")]

mod classes;
mod clusters;
mod commands;
mod explaining;
mod files;
mod fleet;
mod moves;
mod nodes;
mod recorded;
mod snapshots;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

const POOLS: &str = "config/examples/pools.yaml";

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tenon"));
    command.args(arguments.split_whitespace()).current_dir(root()).env_remove("INSTANCE_TYPES_FILE_PATH");
    // No test may read the cluster of whoever runs it.
    command.env("KUBECONFIG", root().join("absent.kubeconfig")).env_remove("KUBERNETES_SERVICE_HOST");
    command.env_remove("FEATURE_GATES").env_remove("PREFERENCE_POLICY").env_remove("MIN_VALUES_POLICY");
    // Nor their Google Cloud project.
    command.env_remove("PROJECT_ID").env_remove("GCE_JOINING");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

#[derive(Debug, PartialEq)]
struct Outcome {
    code: i32,
    stdout: String,
    stderr: String,
}

fn run(command: &mut Command, input: &[u8]) -> Outcome {
    let mut child = command.spawn().unwrap();
    // A command that refuses its flags never reads its input.
    let _ = child.stdin.take().unwrap().write_all(input);
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Outcome { code: output.status.code().unwrap(), stdout, stderr }
}

fn tenon(arguments: &str, input: impl AsRef<[u8]>) -> Outcome {
    run(&mut command(arguments), input.as_ref())
}

impl Outcome {
    fn json(&self) -> Value {
        assert_eq!(self.code, 0, "{self:?}");
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn assert_refused(&self, expected: &str) {
        assert!(self.code == 2 && self.stdout.is_empty() && self.stderr.contains(expected), "{expected}: {self:?}");
    }
}
