//! The published state as ConfigMaps: a head, which holds the lessons, and the parts of the setup, which it names.
//!
//! A part is named after the setup's content and is never changed. Parts are written before the head that names them
//! and deleted after it, so any one list shows a whole state.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::io::{self, BufReader, BufWriter, Read};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use kube::api::ObjectMeta;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Lessons, Published, PublishedError, Setup};

/// The label of every such ConfigMap. Its value is the provider's name.
pub const SELECTOR: &str = "tenon.sh/published";

/// It changes only when an older reader would misread the state.
const VERSION: &str = "1";
const FORMAT: &str = "format";
const PARTS: &str = "parts";
const LESSONS: &str = "lessons.json.gz";
const SETUP: &str = "setup.json.gz";
/// Under a ConfigMap's 1 MiB, even in Base64.
const PART_BYTES: usize = 700 << 10;
const MOST_UNPACKED_BYTES: u64 = 1 << 30;

impl Published {
    /// `None` if no daemon has published. The ConfigMaps must come from one list, and unrelated ones are ignored.
    pub fn from_config_maps(maps: &[ConfigMap]) -> Result<Option<Self>, PublishedError> {
        let heads: Vec<_> = maps.iter().filter(|map| is_head(map)).collect();
        let head = match heads[..] {
            [] => return Ok(None),
            [head] => head,
            _ => return Err(PublishedError::Several(heads.into_iter().map(full_name).collect())),
        };
        let lessons = lessons_of(head)?;
        let mut packed = Vec::new();
        for name in text(head, PARTS).split(',') {
            let part = maps.iter().find(|map| map.name_any() == name && map.namespace() == head.namespace());
            let part = part.ok_or_else(|| damaged(head, format_args!("its part {name} is missing")))?;
            packed.extend(bytes(part, SETUP));
        }
        Ok(Some(Self { setup: unpack(head, &packed)?, lessons }))
    }
}

pub(super) fn is_head(map: &ConfigMap) -> bool {
    map.labels().get(SELECTOR).is_some_and(|provider| map.name_any() == head_name(provider))
}

pub(super) fn lessons_of(head: &ConfigMap) -> Result<Lessons, PublishedError> {
    match text(head, FORMAT) {
        VERSION => unpack(head, bytes(head, LESSONS)),
        format => Err(PublishedError::Format { name: full_name(head), format: format.into() }),
    }
}

pub(super) fn parts(setup: &Setup) -> io::Result<Vec<ConfigMap>> {
    let packed = pack(setup)?;
    let stem = format!("{}-{:016x}", head_name(&setup.provider), FxBuildHasher.hash_one(&packed));
    let part = |(index, chunk): (usize, &[u8])| ConfigMap {
        immutable: Some(true),
        ..holding(&setup.provider, format!("{stem}-{index}"), SETUP, chunk.to_vec())
    };
    Ok(packed.chunks(PART_BYTES).enumerate().map(part).collect())
}

pub(super) fn head(provider: &str, parts: &[String], lessons: &Lessons) -> io::Result<ConfigMap> {
    let data = BTreeMap::from([(FORMAT.into(), VERSION.into()), (PARTS.into(), parts.join(","))]);
    Ok(ConfigMap { data: Some(data), ..holding(provider, head_name(provider), LESSONS, pack(lessons)?) })
}

fn head_name(provider: &str) -> String {
    format!("tenon-state-{provider}")
}

fn holding(provider: &str, name: String, key: &str, bytes: Vec<u8>) -> ConfigMap {
    let labels = BTreeMap::from([(SELECTOR.into(), provider.into())]);
    ConfigMap {
        metadata: ObjectMeta { name: Some(name), labels: Some(labels), ..ObjectMeta::default() },
        binary_data: Some(BTreeMap::from([(key.into(), ByteString(bytes))])),
        ..ConfigMap::default()
    }
}

fn text<'a>(map: &'a ConfigMap, key: &str) -> &'a str {
    map.data.as_ref().and_then(|data| data.get(key)).map_or("", String::as_str)
}

fn bytes<'a>(map: &'a ConfigMap, key: &str) -> &'a [u8] {
    map.binary_data.as_ref().and_then(|data| data.get(key)).map_or(&[], |bytes| &bytes.0)
}

fn pack(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut out = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
    serde_json::to_writer(&mut out, value)?;
    out.into_inner()?.finish()
}

fn unpack<T: DeserializeOwned>(head: &ConfigMap, packed: &[u8]) -> Result<T, PublishedError> {
    let json = BufReader::new(GzDecoder::new(packed).take(MOST_UNPACKED_BYTES));
    serde_json::from_reader(json).map_err(|error| damaged(head, error))
}

fn damaged(head: &ConfigMap, problem: impl ToString) -> PublishedError {
    PublishedError::Damaged { name: full_name(head), problem: problem.to_string() }
}

fn full_name(map: &ConfigMap) -> String {
    format!("{}/{}", map.namespace().unwrap_or_default(), map.name_any())
}
