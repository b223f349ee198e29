//! What is wrong with a file, and where.

use std::fmt;

pub(super) const NO_BREAK_SPACE: char = '\u{a0}';

/// Prints as `pools.yaml:12: NodePool default: spec.weight: problem`, without the parts that are unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct InputError(Box<Parts>);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Parts {
    file: String,
    line: Option<usize>,
    object: String,
    field: String,
    problem: String,
}

impl InputError {
    pub fn new(problem: impl fmt::Display) -> Self {
        Self(Box::new(Parts { problem: problem.to_string(), ..Parts::default() }))
    }

    pub fn in_file(mut self, file: &str) -> Self {
        self.0.file = file.into();
        self
    }

    /// The first line given is kept, since it is the nearest to the fault.
    pub fn at_line(mut self, line: usize) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    /// Text pasted from a web page has no-break spaces, which cannot be seen and spoil the line or the next one.
    pub(super) fn point_out_odd_spaces(mut self, text: &str) -> Self {
        let near = self.0.line.map(|line| (1..).zip(text.lines()).skip(line.saturating_sub(2)).take(line.min(2)));
        if let Some((line, _)) = near.into_iter().flatten().find(|(_, text)| text.contains(NO_BREAK_SPACE)) {
            self.0.problem += &format!(" (line {line} has a no-break space, U+00A0: type an ordinary one)");
        }
        self
    }

    pub fn in_object(mut self, object: impl fmt::Display) -> Self {
        self.0.object = object.to_string();
        self
    }

    /// Puts a field, a path or an `[index]` in front of the path so far.
    pub fn under(mut self, parent: &str) -> Self {
        let field = &self.0.field;
        let dot = if parent.is_empty() || field.is_empty() || field.starts_with('[') { "" } else { "." };
        self.0.field = format!("{parent}{dot}{field}");
        self
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Parts { file, line, object, field, problem } = &*self.0;
        let place = line.map_or_else(|| file.clone(), |line| format!("{file}:{line}"));
        for part in [&place, object, field].into_iter().filter(|part| !part.is_empty()) {
            write!(f, "{part}: ")?;
        }
        f.write_str(problem)
    }
}

impl std::error::Error for InputError {}

impl serde::de::Error for InputError {
    fn custom<T: fmt::Display>(problem: T) -> Self {
        Self::new(problem)
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("unknown field; {}", instead(field, known)))
    }

    fn unknown_variant(value: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("{value:?} is not allowed here; {}", instead(value, known)))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new("this field is required: add it").under(field)
    }
}

fn instead(typed: &str, known: &[&str]) -> String {
    match (nearest(typed, known.iter().copied()), known) {
        (Some(meant), _) => format!("did you mean {meant}?"),
        (None, []) => "remove it".into(),
        (None, _) => format!("write one of {}", known.join(", ")),
    }
}

/// The known name that `typed` is most likely a misspelling of.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed: String = typed.to_lowercase().chars().take(256).collect();
    let distances = known.into_iter().map(|name| (strsim::damerau_levenshtein(&typed, &name.to_lowercase()), name));
    distances.filter(|(distance, name)| *distance <= (name.len() / 3).clamp(1, 4)).min().map(|(_, name)| name)
}
