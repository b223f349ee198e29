//! YAML and JSON documents as trees.
//!
//! A document's type is known only once its `kind` has been read. Until then its scalars keep their spelling, so that
//! an unquoted `1.10` or `+0.02` loses nothing, and every value keeps its line for errors.

use std::borrow::Cow;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde_json::value::RawValue;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

use super::error::NO_BREAK_SPACE;
use super::{InputError, Source};
use crate::Faults;

const MOST_DEPTH: usize = 100;
/// How many values the aliases of one document may stand for.
const MOST_ALIASED: usize = 2_000_000;

#[derive(Clone, Debug)]
pub struct Tree<'a> {
    /// For the value of a field, the line of its key.
    pub line: usize,
    pub(super) value: Value<'a>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Null,
    /// Without quotes, so it may be a number or a boolean.
    Plain(Cow<'a, str>),
    Quoted(Cow<'a, str>),
    List(Rc<[Tree<'a>]>),
    Map(Rc<[Entry<'a>]>),
}

pub(super) type Entry<'a> = (Cow<'a, str>, Tree<'a>);

impl PartialEq for Tree<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl<'a> Tree<'a> {
    /// A field of a map. As in Kubernetes, one that is null counts as absent.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(entries) = &self.value else { return None };
        entries.iter().find(|(own, tree)| own == key && tree.value != Value::Null).map(|(_, tree)| tree)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Plain(text) | Value::Quoted(text) => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Self]> {
        let Value::List(items) = &self.value else { return None };
        Some(items)
    }

    /// An error about the field at a path such as `spec.taints[0].key`, on the line of as much of it as exists.
    pub fn error_at(&self, path: &str, problem: impl std::fmt::Display) -> InputError {
        let (mut tree, mut rest) = (self, path);
        while let Some((child, after)) = tree.step(rest) {
            (tree, rest) = (child, after);
        }
        InputError::new(problem).under(path).at_line(tree.line)
    }

    /// The faults as one error, on the line of the first.
    pub fn error_of(&self, faults: &Faults) -> InputError {
        match &faults.0[..] {
            [] => self.error_at("", "this is not valid"),
            [only] => self.error_at(&only.field, &only.problem),
            [first, rest @ ..] => {
                self.error_at(&first.field, format!("{}; also {}", first.problem, Faults(rest.into())))
            }
        }
    }

    /// Keys may hold dots themselves, so a path is matched against the keys rather than split.
    fn step<'p>(&self, path: &'p str) -> Option<(&Self, &'p str)> {
        if let Some((key, rest)) = path.strip_prefix('[').and_then(|path| path.split_once(']')) {
            let child = self
                .items()
                .map_or_else(|| self.get(key.trim_matches('"')), |items| items.get(key.parse::<usize>().ok()?));
            return Some((child?, rest));
        }
        let Value::Map(entries) = &self.value else { return None };
        let path = path.trim_start_matches('.');
        let steps = entries.iter().filter_map(|(key, tree)| Some((tree, path.strip_prefix(&**key)?)));
        steps.filter(|(_, rest)| rest.is_empty() || rest.starts_with(['.', '['])).min_by_key(|(_, rest)| rest.len())
    }
}

type Visit<'v, 'a> = &'v mut dyn FnMut(Tree<'a>) -> Result<(), InputError>;

impl Source {
    /// Hands over each document that is not empty, one at a time, and names this file in any error.
    pub fn each_document<'a>(
        &'a self,
        mut visit: impl FnMut(Tree<'a>) -> Result<(), InputError>,
    ) -> Result<(), InputError> {
        self.walk(false, &mut visit)
    }

    /// As [`Self::each_document`], but hands over the objects of a List ahead of what is left of it, so that a whole
    /// cluster's pods are never held as one tree.
    pub(super) fn each_object<'a>(&'a self, visit: Visit<'_, 'a>) -> Result<(), InputError> {
        self.walk(true, visit)
    }

    fn walk<'a>(&'a self, unpack_lists: bool, visit: Visit<'_, 'a>) -> Result<(), InputError> {
        let mut lines_before = 0;
        for text in streams(&self.text) {
            let builder = Builder {
                parser: Parser::new_from_str(text),
                visit,
                unpack_lists,
                in_items: false,
                lines_before,
                anchors: FxHashMap::default(),
                written: 0,
                aliased: 0,
            };
            builder.run().map_err(|error| error.point_out_odd_spaces(&self.text).in_file(&self.name))?;
            lines_before += text.matches('\n').count();
        }
        Ok(())
    }
}

/// JSON is YAML, except that tools such as `jq` print one value after another with no `---` between them.
fn streams(text: &str) -> Vec<&str> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        if value.is_err() {
            return yaml_streams(text);
        }
        pieces.push(&text[start..values.byte_offset()]);
        start = values.byte_offset();
    }
    pieces
}

/// kubectl takes two things that YAML does not: `---#` as a separator, and the byte order mark of a joined-on file.
fn yaml_streams(text: &str) -> Vec<&str> {
    let (mut pieces, mut start, mut offset) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let separator = line.strip_prefix("---").filter(|rest| rest.starts_with('#'));
        if let Some(rest) = separator.or(line.strip_prefix('\u{feff}')) {
            pieces.push(&text[start..offset]);
            start = offset + line.len() - rest.len();
        }
        offset += line.len();
    }
    pieces.push(&text[start..]);
    pieces
}

struct Builder<'v, 'a> {
    parser: Parser<'a, StrInput<'a>>,
    visit: Visit<'v, 'a>,
    unpack_lists: bool,
    /// The document's latest key is `items`.
    in_items: bool,
    lines_before: usize,
    /// Each with the number of values that it stands for.
    anchors: FxHashMap<usize, (Value<'a>, usize)>,
    written: usize,
    aliased: usize,
}

impl<'a> Builder<'_, 'a> {
    fn run(mut self) -> Result<(), InputError> {
        while let Some(tree) = self.next(0)? {
            if tree.value != Value::Null {
                (self.visit)(tree)?;
            }
            self.in_items = false;
            self.anchors.clear();
            self.aliased = 0;
        }
        Ok(())
    }

    /// The next value, or `None` where the list, map or stream ends.
    fn next(&mut self, depth: usize) -> Result<Option<Tree<'a>>, InputError> {
        while let Some(parsed) = self.parser.next_event() {
            let (event, span) = parsed.map_err(|error| {
                let line = self.lines_before + error.marker().line();
                InputError::new(format!("this is not valid YAML or JSON: {}", error.info())).at_line(line)
            })?;
            let line = self.lines_before + span.start.line();
            let refuse = |problem: String| Err(InputError::new(problem).at_line(line));
            if depth > MOST_DEPTH {
                return refuse(format!("this is nested deeper than the limit of {MOST_DEPTH} levels"));
            }
            let before = self.written + self.aliased;
            let (value, anchor) = match event {
                Event::Scalar { value, style: ScalarStyle::Plain { .. }, anchor_id, tag: None, .. } => match &*value {
                    "" | "~" | "null" | "Null" | "NULL" => (Value::Null, anchor_id),
                    _ => (Value::Plain(value), anchor_id),
                },
                Event::Scalar { value, anchor_id, .. } => (Value::Quoted(value), anchor_id),
                Event::SequenceStart { anchor_id, .. } => (self.list(depth + 1)?, anchor_id),
                Event::MappingStart { anchor_id, .. } => (self.map(depth + 1)?, anchor_id),
                Event::Alias { anchor_id, .. } => {
                    let Some((value, size)) = self.anchors.get(&anchor_id) else {
                        return refuse("an alias must follow the end of its anchor, in the same document".into());
                    };
                    self.aliased += size;
                    if self.aliased > MOST_ALIASED {
                        return refuse(format!("the aliases here expand past the limit of {MOST_ALIASED} values"));
                    }
                    (value.clone(), 0)
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                _ => continue,
            };
            self.written += 1;
            if anchor != 0 {
                self.anchors.insert(anchor, (value.clone(), self.written + self.aliased - before));
            }
            return Ok(Some(Tree { line, value }));
        }
        Ok(None)
    }

    fn list(&mut self, depth: usize) -> Result<Value<'a>, InputError> {
        let unpack = self.unpack_lists && self.in_items && depth == 2;
        let mut items = Vec::new();
        while let Some(item) = self.next(depth)? {
            // The others need the List's own kind, which may come after them.
            if unpack && item.get("apiVersion").and(item.get("kind")).is_some() {
                (self.visit)(item)?;
            } else {
                items.push(item);
            }
        }
        Ok(Value::List(items.into()))
    }

    fn map(&mut self, depth: usize) -> Result<Value<'a>, InputError> {
        // Each entry says whether it is the map's own, or merged in.
        let mut entries: Vec<(Entry, bool)> = Vec::new();
        while let Some(Tree { line, value: key }) = self.next(depth)? {
            if depth == 1 {
                self.in_items = matches!(&key, Value::Plain(key) | Value::Quoted(key) if key == "items");
            }
            let tree = Tree { line, value: self.next(depth)?.map_or(Value::Null, |tree| tree.value) };
            match key {
                Value::Plain(key) if key == "<<" => {
                    for source in tree.items().unwrap_or(std::slice::from_ref(&tree)).iter().rev() {
                        let Value::Map(more) = &source.value else {
                            return Err(InputError::new("<< merges maps only: point it at one").at_line(line));
                        };
                        entries.extend(more.iter().map(|entry| (entry.clone(), false)));
                    }
                }
                Value::Plain(key) if key.starts_with(NO_BREAK_SPACE) => {
                    return Err(InputError::new("this is not indented as it seems to be").at_line(line));
                }
                Value::Plain(key) | Value::Quoted(key) => entries.push(((key, tree), true)),
                Value::Null => entries.push((("null".into(), tree), true)),
                Value::List(_) | Value::Map(_) => {
                    let problem = "a key must be text: if this is a template such as {{ … }}, render it first";
                    return Err(InputError::new(problem).at_line(line));
                }
            }
        }
        // The last of each key wins. So, as in kubectl though not in YAML, a merge overrides the keys above it.
        entries.reverse();
        entries.sort_by(|(a, _), (b, _)| a.0.cmp(&b.0));
        let own = || entries.iter().filter(|(_, own)| *own).map(|(entry, _)| entry);
        if let Some(((key, second), (_, first))) = own().zip(own().skip(1)).find(|(a, b)| a.0 == b.0 && a.1 != b.1) {
            let fix = if depth == 1 { "keep one, or put --- between two documents" } else { "keep one" };
            let problem = format!("{key} is also set on line {}, to another value: {fix}", first.line);
            return Err(InputError::new(problem).at_line(second.line));
        }
        entries.dedup_by(|(a, _), (b, _)| a.0 == b.0);
        Ok(Value::Map(entries.into_iter().map(|(entry, _)| entry).collect()))
    }
}
