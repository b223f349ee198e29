//! The daemon's requests, as the API server recorded them.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::Object;

pub(crate) const LOG: &str = "audit.log";

#[derive(Debug)]
pub struct Request {
    pub verb: String,
    /// With its subresource, such as `pods/eviction`.
    pub resource: String,
    pub name: String,
    pub code: u64,
    /// For want of a permission.
    pub is_forbidden: bool,
}

impl Request {
    /// A write other than the leader's renewal of its Lease.
    pub fn is_change(&self) -> bool {
        self.is_write() && self.resource != "leases"
    }

    pub fn is_write(&self) -> bool {
        !["get", "list", "watch"].contains(&self.verb.as_str())
    }
}

/// Only daemons run as service accounts.
pub(crate) fn policy() -> Value {
    json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived", "ResponseStarted"],
        "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
    })
}

pub(crate) fn read(log: &Path) -> Result<Vec<Request>> {
    let text = fs::read_to_string(log)?;
    let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole_lines.map(|line| Ok(request(&serde_json::from_str::<Value>(line)?.into()))).collect()
}

/// A server that is killed may leave half a line, which the next would go on from.
pub(crate) fn drop_torn_line(log: &Path) -> Result<()> {
    let whole = fs::read(log)?.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    Ok(File::options().write(true).open(log)?.set_len(whole as u64)?)
}

fn request(entry: &Object) -> Request {
    let resource = [entry.text("/objectRef/resource"), entry.text("/objectRef/subresource")].join("/");
    let code = entry["responseStatus"]["code"].as_u64().unwrap_or_default();
    Request {
        verb: entry.text("/verb").into(),
        resource: resource.trim_end_matches('/').into(),
        name: entry.text("/objectRef/name").into(),
        code,
        // Nobody may create anything in a namespace that is being deleted.
        is_forbidden: code == 403 && !entry.text("/responseStatus/message").contains("being terminated"),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_log_is_read_across_a_server_that_was_killed_in_mid_line() -> Result<()> {
        let mut log = tempfile::Builder::new().append(true).tempfile()?;
        write!(log, "{}\n{{\"verb\":\"li", json!({"verb": "get"}))?;
        drop_torn_line(log.path())?;
        writeln!(log, "{}", json!({"verb": "patch"}))?;
        assert!(read(log.path())?.iter().map(|request| &request.verb).eq(["get", "patch"]));
        Ok(())
    }
}
