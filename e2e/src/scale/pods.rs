//! Running pods with the bulk of real ones. They are filled in as text, since there are too many to build as values.

use anyhow::Result;
use serde_json::Value;

use super::etcd::encode;

/// The parts of a pod that its siblings share, with `@` before each blank.
const METADATA_AND_SPEC: &str = include_str!("pod_spec.txt");
const STATUS: &str = include_str!("pod_status.txt");

/// A ReplicaSet or a DaemonSet.
pub struct Owner {
    name: String,
    shared: [String; 2],
    encoded: [String; 2],
}

impl Owner {
    /// `placement` is fields of the pods' spec, each followed by a comma.
    pub fn new(kind: &str, name: &str, uid: &str, millicores: u64, mebibytes: u64, placement: &str) -> Self {
        let requests = format!(r#"{{"cpu":"{millicores}m","memory":"{mebibytes}Mi"}}"#);
        let fill = |template: &str| {
            let blanks =
                [("kind", kind), ("app", name), ("uid", uid), ("requests", &requests), ("placement", placement)];
            let mut pieces = template.split('@');
            let mut text = pieces.next().unwrap_or_default().to_owned();
            for piece in pieces {
                let filled = blanks.iter().find_map(|(blank, value)| Some([*value, piece.strip_prefix(blank)?]));
                text.extend(filled.unwrap_or(["@", piece]));
            }
            text
        };
        let shared = [METADATA_AND_SPEC, STATUS].map(fill);
        Self { name: name.into(), encoded: shared.each_ref().map(|part| encode(part)), shared }
    }

    /// Its path and value in etcd. No two pods may have the same number.
    pub fn stored_pod(&self, number: usize, node: &str) -> (String, String) {
        let [head, middle] = self.own_parts(number, node).map(|part| encode(&part));
        let value = [head.as_str(), &self.encoded[0], &middle, &self.encoded[1]].concat();
        (format!("pods/default/{}-{number:06}", self.name), value)
    }

    pub fn pod(&self, number: usize, node: &str) -> Result<Value> {
        let [head, middle] = self.own_parts(number, node);
        Ok(serde_json::from_str(&[head.as_str(), &self.shared[0], &middle, &self.shared[1]].concat())?)
    }

    fn own_parts(&self, number: usize, node: &str) -> [String; 2] {
        let (name, uid) = (&self.name, uid(0, number));
        let address = format!("10.{}.{}.{}", (number >> 16) & 255, (number >> 8) & 255, number & 255);
        [
            format!(r#"{{"kind":"Pod","apiVersion":"v1","metadata":{{"name":"{name}-{number:06}","uid":"{uid}","#),
            format!(r#""nodeName":"{node}"}},"status":{{"podIP":"{address}","podIPs":[{{"ip":"{address}"}}],"#),
        ]
    }
}

/// Distinct for each series and number.
pub fn uid(series: u16, number: usize) -> String {
    format!("{:08x}-{series:04x}-4000-8000-{number:012x}", fastrand::Rng::with_seed(number as u64).u32(..))
}
