//! Tolerations, and their typed form `key[=value][:Operator][:Effect]`.

use std::str::FromStr;

use crate::labels::{self, LabelError};
use crate::{Effect, Taint, Text};

/// Each field that is `None` matches anything, so a `value` of `None` is the operator `Exists`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Toleration {
    pub key: Option<Text>,
    pub value: Option<Text>,
    pub effect: Option<Effect>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TolerationError {
    #[error("{0:?} has both a value and the operator Exists: drop the value, or write Equal")]
    ExistsWithValue(String),
    #[error(
        "{0:?} is not a toleration: write key[=value][:Equal|Exists][:NoSchedule|PreferNoSchedule|NoExecute], such as \
         dedicated=batch:NoSchedule"
    )]
    Shape(String),
    #[error(transparent)]
    Label(#[from] LabelError),
}

impl Toleration {
    pub fn tolerates(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

impl FromStr for Toleration {
    type Err = TolerationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let misshapen = || TolerationError::Shape(text.into());
        let parts: Vec<_> = text.split(':').map(str::trim).collect();
        let (pair, operator, effect) = match parts[..] {
            [pair] => (pair, "", ""),
            [pair, operator @ ("Equal" | "Exists")] => (pair, operator, ""),
            [pair, effect] => (pair, "", effect),
            [pair, operator @ ("Equal" | "Exists" | ""), effect] => (pair, operator, effect),
            _ => return Err(misshapen()),
        };
        let (key, value) = pair.split_once('=').map_or((pair, None), |(key, value)| (key.trim(), Some(value.trim())));
        let value = match operator {
            "Exists" if value.is_some_and(|value| !value.is_empty()) => {
                return Err(TolerationError::ExistsWithValue(text.into()));
            }
            "Exists" => None,
            "Equal" => value.or(Some("")),
            _ => value,
        };
        // Only an explicit Exists may leave the key out, and so tolerate every taint.
        let key = Some(key).filter(|key| !key.is_empty() || operator != "Exists");
        key.map(labels::check_key).transpose()?;
        value.map(labels::check_value).transpose()?;
        let effect = Some(effect).filter(|effect| !effect.is_empty()).map(str::parse).transpose();
        Ok(Self { key: key.map(Into::into), value: value.map(Into::into), effect: effect.map_err(|_| misshapen())? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_tolerations_match_the_taints_that_they_name() {
        let taints = ["k=v:NoSchedule", "k=v:NoExecute", "k=w:NoSchedule", "k:NoSchedule", "other:NoSchedule"];
        for (text, expected) in [
            ("k", [true, true, true, true, false]),
            ("k=v", [true, true, false, false, false]),
            ("k=", [false, false, false, true, false]),
            ("k:Equal", [false, false, false, true, false]),
            ("k=v:NoSchedule", [true, false, false, false, false]),
            ("k=v:Equal:NoSchedule", [true, false, false, false, false]),
            ("k:Exists:NoSchedule", [true, false, true, true, false]),
            ("k:NoExecute", [false, true, false, false, false]),
            (":Exists", [true; 5]),
        ] {
            let toleration: Toleration = text.parse().unwrap();
            assert_eq!(taints.map(|taint| toleration.tolerates(&taint.parse().unwrap())), expected, "{text}");
        }
    }

    #[test]
    fn contradictions_and_misspellings_are_refused() {
        assert_eq!("k=v:Exists".parse::<Toleration>(), Err(TolerationError::ExistsWithValue("k=v:Exists".into())));
        for text in ["k=v:Equals:NoSchedule", "k:NoSchedul", "k:Exists:NoSchedule:5"] {
            assert_eq!(text.parse::<Toleration>(), Err(TolerationError::Shape(text.into())));
        }
        assert_eq!("".parse::<Toleration>(), Err(LabelError::Key(String::new()).into()));
    }
}
