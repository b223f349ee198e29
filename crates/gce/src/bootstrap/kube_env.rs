//! GKE's `kube-env`: a YAML mapping that the node turns into shell variables. It holds credentials.
//!
//! Some programs on the node read it line by line and not as YAML, so an entry that is not set keeps its very bytes.

use std::collections::BTreeMap;
use std::iter::Peekable;

use serde_json::Value;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct KubeEnv {
    /// Each is a line that begins with a name, and the lines that continue it.
    entries: Vec<String>,
}

impl KubeEnv {
    pub fn parse(text: &str) -> Self {
        let (mut entries, mut start, mut open_until) = (Vec::<String>::new(), 0, 0);
        for line in text.split_terminator('\n') {
            // Within quotes or brackets a line need not be indented, and so may look like an entry.
            let name = name_of(line).filter(|_| start >= open_until);
            if let Some(value) = name.map(|name| start + name.len() + 1) {
                open_until = value + enclosed_length(&text[value..]);
            }
            match entries.last_mut().filter(|_| name.is_none()) {
                Some(entry) => entry.extend([line, "\n"]),
                None => entries.push(format!("{line}\n")),
            }
            start += line.len() + 1;
        }
        Self { entries }
    }

    /// `None` if it is absent, or is not text.
    pub fn get(&self, name: &str) -> Option<String> {
        value_of(self.entries.iter().rfind(|entry| name_of(entry) == Some(name))?)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        // GKE quotes only what needs it.
        let plain = format!("{name}: {value}\n");
        let is_faithful = !value.contains(needs_escape) && value_of(&plain).is_some_and(|read| read == value);
        self.remove(name);
        self.entries.push(if is_faithful { plain } else { format!("{name}: {}\n", quoted(value)) });
    }

    pub fn remove(&mut self, name: &str) {
        self.entries.retain(|entry| name_of(entry) != Some(name));
    }

    pub fn text(&self) -> String {
        self.entries.concat()
    }
}

/// YAML forbids these, or some of its readers end a line at them.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn quoted(value: &str) -> String {
    let escaped = |c: char| if needs_escape(c) { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    Value::from(value).to_string().chars().map(escaped).collect()
}

fn name_of(entry: &str) -> Option<&str> {
    let (name, rest) = entry.split_once(':')?;
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && rest.chars().next().is_none_or(char::is_whitespace)).then_some(name)
}

/// How far the value at the start of `text` reaches, if it is in quotes or brackets. One that is left open has all the rest.
fn enclosed_length(text: &str) -> usize {
    let (mut bytes, mut depth) = (text.bytes().enumerate().peekable(), 0);
    // A quote or a comment cannot begin within a word.
    let (mut may_quote, mut may_comment) = (true, true);
    while let Some((_, byte)) = bytes.next() {
        match byte {
            b'"' | b'\'' if may_quote => _ = skip_quoted(&mut bytes, byte),
            b'#' if may_comment => while bytes.next_if(|(_, next)| *next != b'\n').is_some() {},
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth > 0 => depth -= 1,
            _ => {}
        }
        let is_blank = byte.is_ascii_whitespace() || (byte == b'#' && may_comment);
        if depth == 0 && !is_blank {
            return bytes.peek().map_or(text.len(), |(next, _)| *next) - 1;
        }
        (may_quote, may_comment) = (b"[{,:".contains(&byte) || (may_quote && is_blank), is_blank);
    }
    text.len()
}

fn skip_quoted(bytes: &mut Peekable<impl Iterator<Item = (usize, u8)>>, quote: u8) -> Option<()> {
    loop {
        match (quote, bytes.next()?) {
            (b'"', (_, b'\\')) => _ = bytes.next(),
            (b'\'', (_, b'\'')) if bytes.next_if(|(_, next)| *next == quote).is_some() => {}
            (_, (_, byte)) if byte == quote => return Some(()),
            _ => {}
        }
    }
}

fn value_of(entry: &str) -> Option<String> {
    // The parser's error would quote the entry.
    let (_, value) = serde_saphyr::from_str::<BTreeMap<String, Value>>(entry).ok()?.pop_first()?;
    value.as_str().map(Into::into)
}
