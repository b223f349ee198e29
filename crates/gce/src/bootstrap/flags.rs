//! A kubelet's command line.

/// Each is a flag with its value, which may have spaces in it.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Flags(Vec<String>);

impl Flags {
    pub fn parse(line: &str) -> Self {
        let mut flags = Vec::<String>::new();
        for word in line.split_whitespace() {
            match flags.last_mut().filter(|_| !word.starts_with("--")) {
                Some(flag) => flag.extend([" ", word]),
                None => flags.push(word.into()),
            }
        }
        Self(flags)
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(move |flag| value_of(flag, name))
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.remove(name);
        self.0.push(format!("--{name}={value}"));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|flag| value_of(flag, name).is_none());
    }

    pub fn text(&self) -> String {
        self.0.join(" ")
    }
}

fn value_of<'a>(flag: &'a str, name: &str) -> Option<&'a str> {
    let (given, value) = flag.split_once(['=', ' ']).unwrap_or((flag, ""));
    (given.strip_prefix("--") == Some(name)).then(|| value.trim_matches(['"', '\'']))
}
