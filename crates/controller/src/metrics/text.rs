//! Prometheus's text format, written a piece at a time so that a large fleet is never in memory as text.

use std::fmt::Write;

use prometheus::{Registry, TextEncoder};

const PIECE: usize = 64 << 10;

/// Labels as they stand between the braces. An empty value is the same as none, and is left out.
#[derive(Clone, Default)]
pub(super) struct LabelSet(String);

impl LabelSet {
    pub fn with(mut self, name: &str, value: &str) -> Self {
        if !value.is_empty() {
            self.0.extend([if self.0.is_empty() { "" } else { "," }, name, "=\""]);
            for character in value.chars() {
                match character {
                    '\\' | '"' => self.0.extend(['\\', character]),
                    '\n' => self.0.push_str("\\n"),
                    _ => self.0.push(character),
                }
            }
            self.0.push('"');
        }
        self
    }

    pub fn flag(self, name: &str, value: bool) -> Self {
        self.with(name, if value { "true" } else { "false" })
    }
}

/// A Kubernetes key as the name of a label.
pub(super) fn label_name(key: &str) -> String {
    key.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' }).collect()
}

pub(crate) fn resource_type(resource: &str) -> String {
    resource.to_lowercase().replace('-', "_")
}

pub(super) struct Exposition<'a> {
    piece: String,
    family: String,
    send: &'a mut dyn FnMut(String),
}

impl<'a> Exposition<'a> {
    pub fn new(send: &'a mut dyn FnMut(String)) -> Self {
        Self { piece: String::new(), family: String::new(), send }
    }

    pub fn registry(&mut self, registry: &Registry) {
        if let Err(error) = TextEncoder::new().encode_utf8(&registry.gather(), &mut self.piece) {
            tracing::error!(%error, "could not encode the metrics");
        }
    }

    /// Begins the family that the following samples belong to.
    pub fn family(&mut self, kind: &str, name: &str, help: &str) {
        name.clone_into(&mut self.family);
        _ = writeln!(self.piece, "# HELP {name} {help}\n# TYPE {name} {kind}");
    }

    pub fn gauge(&mut self, name: &str, help: &str) {
        self.family("gauge", name, help);
    }

    pub fn single(&mut self, name: &str, help: &str, value: f64) {
        self.gauge(name, help);
        self.sample(&LabelSet::default(), value);
    }

    pub fn sample(&mut self, labels: &LabelSet, value: f64) {
        self.suffixed("", labels, value);
    }

    pub fn suffixed(&mut self, suffix: &str, LabelSet(labels): &LabelSet, value: f64) {
        let (open, close) = if labels.is_empty() { ("", "") } else { ("{", "}") };
        _ = writeln!(self.piece, "{}{suffix}{open}{labels}{close} {value}", self.family);
        if self.piece.len() >= PIECE {
            self.flush();
        }
    }

    pub fn flush(&mut self) {
        (self.send)(std::mem::take(&mut self.piece));
    }
}
