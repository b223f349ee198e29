//! GKE's `kube-env`: a YAML mapping that the node turns into shell variables. It holds credentials.
//!
//! Some programs on the node read it line by line and not as YAML, so an entry that is not set keeps its very bytes.

use std::collections::BTreeMap;

use serde_json::Value;

#[derive(Clone, PartialEq, Eq)]
pub(super) struct KubeEnv {
    /// Each is a line that begins with a name, and the lines that continue it.
    entries: Vec<String>,
}

impl KubeEnv {
    pub fn parse(text: &str) -> Self {
        let (mut entries, mut start, mut quoted_until) = (Vec::<String>::new(), 0, 0);
        for line in text.split_terminator('\n') {
            // Within quotes a line need not be indented, and so may look like an entry.
            let name = name_of(line).filter(|_| start >= quoted_until);
            if let Some(value) = name.map(|name| start + name.len() + 1) {
                quoted_until = value + closing_quote(&text[value..]).unwrap_or(0);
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

/// The offset of the quote that ends the value at the start of `text`, if that value is in quotes.
fn closing_quote(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate().skip_while(|(_, byte)| byte.is_ascii_whitespace()).peekable();
    let (_, quote) = bytes.next().filter(|(_, byte)| matches!(byte, b'"' | b'\''))?;
    loop {
        match (quote, bytes.next()?) {
            (b'"', (_, b'\\')) => _ = bytes.next(),
            (b'\'', (_, b'\'')) if bytes.next_if(|(_, next)| *next == quote).is_some() => {}
            (_, (offset, byte)) if byte == quote => return Some(offset),
            _ => {}
        }
    }
}

fn value_of(entry: &str) -> Option<String> {
    // The parser's error would quote the entry.
    let (_, value) = serde_saphyr::from_str::<BTreeMap<String, Value>>(entry).ok()?.pop_first()?;
    value.as_str().map(Into::into)
}
