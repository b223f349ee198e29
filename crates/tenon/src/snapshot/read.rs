//! From a snapshot file to the answers that the cluster gave.

use std::io::{self, Write};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tenon_api::manifests::{Source, Workload};

use super::{End, FORMAT, Header};
use crate::BadInput;
use crate::cluster::{Kind, KindVisitor, Picture, each_kind};
use crate::setup::SetupArgs;
use crate::world::World;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Version {
    tenon_snapshot: u32,
}

#[derive(Deserialize)]
struct Typed {
    kind: String,
}

/// Whether it opens as a header does, even if it has been laid out afresh or cut short.
pub fn is_snapshot(source: &Source) -> bool {
    source.text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with("\"tenonSnapshot\""))
}

pub fn read(source: &Source, setup: &SetupArgs, extra: Option<Workload>) -> Result<World, BadInput> {
    let mut values = Values { source, stream: serde_json::Deserializer::from_str(&source.text).into_iter(), start: 0 };
    let first = values.next()?;
    let Version { tenon_snapshot: format } = values.decode(first)?;
    if format > FORMAT {
        return Err(values.error(format!("its format is {format}, and this release reads up to {FORMAT}: upgrade")));
    }
    let Header { taken_at, published, .. } = values.decode(first)?;
    let mut picture = Picture::new(setup, &published, taken_at)?;
    let mut unknown = std::collections::BTreeSet::new();
    let End { mut notes } = loop {
        let value = values.next()?;
        let Typed { kind } = values.decode(value)?;
        if kind == "End" {
            break values.decode(value)?;
        }
        let mut object = Object { kind: &kind, value, values: &values, picture: &mut picture, taken: false };
        each_kind(&mut object)?;
        if !object.taken {
            unknown.insert(kind);
        }
    };
    if !source.text[values.stream.byte_offset()..].trim().is_empty() {
        return Err(values.error("more follows the end of the snapshot: keep one snapshot in a file"));
    }
    notes.extend(unknown.iter().map(|kind| format!("Skipped: {kind}, which this release does not read.")));
    // Not a note, so that the output is the same as the cluster's was.
    let _ = writeln!(io::stderr(), "As of {taken_at:.0}, when the snapshot was taken.");
    Ok(picture.finish(notes, extra))
}

struct Values<'a> {
    source: &'a Source,
    stream: serde_json::StreamDeserializer<'a, serde_json::de::StrRead<'a>, &'a RawValue>,
    /// Where the latest value begins.
    start: usize,
}

impl<'a> Values<'a> {
    fn next(&mut self) -> Result<&'a RawValue, BadInput> {
        let text = &self.source.text;
        self.start = text.len() - text[self.stream.byte_offset()..].trim_start().len();
        match self.stream.next() {
            Some(Ok(value)) => Ok(value),
            Some(Err(error)) if !error.is_eof() => Err(self.error(format!("this is not JSON: {error}"))),
            _ => Err(self.error("the snapshot is cut short: take or copy it again")),
        }
    }

    fn decode<T: DeserializeOwned>(&self, value: &RawValue) -> Result<T, BadInput> {
        serde_json::from_str(value.get()).map_err(|error| self.error(format!("{error} of this object")))
    }

    fn error(&self, problem: impl std::fmt::Display) -> BadInput {
        let line = 1 + self.source.text[..self.start].matches('\n').count();
        BadInput::new(problem).in_file(&self.source.name).at_line(line)
    }
}

/// An object in search of its type.
struct Object<'a> {
    kind: &'a str,
    value: &'a RawValue,
    values: &'a Values<'a>,
    picture: &'a mut Picture,
    taken: bool,
}

impl KindVisitor for Object<'_> {
    type Error = BadInput;

    fn visit<K: Kind>(&mut self) -> Result<(), BadInput> {
        if K::kind(&()) == self.kind {
            self.picture.add(self.values.decode::<K>(self.value)?);
            self.taken = true;
        }
        Ok(())
    }
}
