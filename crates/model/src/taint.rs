//! Taints, and their typed form `key[=value]:Effect`.

use std::fmt;
use std::str::FromStr;

use crate::Text;
use crate::labels::{self, LabelError};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Taint {
    pub key: Text,
    /// Empty when the taint has none.
    pub value: Text,
    pub effect: Effect,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TaintError {
    #[error("{0:?} has no effect: write key[=value]:Effect, such as dedicated=batch:NoSchedule")]
    NoEffect(String),
    #[error("{0:?} is not an effect: write NoSchedule, PreferNoSchedule or NoExecute")]
    Effect(String),
    #[error(transparent)]
    Label(#[from] LabelError),
}

impl Taint {
    pub fn new(key: &str, value: &str, effect: Effect) -> Result<Self, TaintError> {
        labels::check_key(key)?;
        labels::check_value(value)?;
        Ok(Self { key: key.into(), value: value.into(), effect })
    }

    /// Whether the scheduler keeps out a pod that does not tolerate it.
    pub fn is_hard(&self) -> bool {
        self.effect != Effect::PreferNoSchedule
    }
}

impl FromStr for Effect {
    type Err = TaintError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "NoSchedule" => Ok(Self::NoSchedule),
            "PreferNoSchedule" => Ok(Self::PreferNoSchedule),
            "NoExecute" => Ok(Self::NoExecute),
            _ => Err(TaintError::Effect(text.into())),
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl FromStr for Taint {
    type Err = TaintError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (pair, effect) = text.rsplit_once(':').ok_or_else(|| TaintError::NoEffect(text.into()))?;
        let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
        Self::new(key.trim(), value.trim(), effect.trim().parse()?)
    }
}

impl fmt::Display for Taint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let equals = if self.value.is_empty() { "" } else { "=" };
        write!(f, "{}{equals}{}:{}", self.key, self.value, self.effect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_taints_print_as_they_are_read() {
        for text in ["dedicated=batch:NoSchedule", "example.com/gpu:NoExecute", "a=b:PreferNoSchedule"] {
            assert_eq!(text.parse::<Taint>().unwrap().to_string(), text);
        }
        assert_eq!(" a = b : NoSchedule ".parse::<Taint>().unwrap().to_string(), "a=b:NoSchedule");
    }

    #[test]
    fn a_bad_taint_names_the_part_that_is_wrong() {
        for (text, error) in [
            ("a=b", TaintError::NoEffect("a=b".into())),
            ("a=b:noschedule", TaintError::Effect("noschedule".into())),
            (":NoSchedule", LabelError::Key(String::new()).into()),
            ("a=b=c:NoSchedule", LabelError::Value("b=c".into()).into()),
        ] {
            assert_eq!(text.parse::<Taint>(), Err(error));
        }
    }
}
