//! Conditions on labels. Node selectors, label selectors and pool requirements are all made of them.

use std::fmt;

use crate::{Labels, Text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
    Gte,
    Lte,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirement {
    pub key: Text,
    pub operator: Operator,
    /// For a comparison, one integer.
    pub values: Vec<Text>,
}

impl Requirement {
    pub fn new<V: Into<Text>>(key: impl Into<Text>, operator: Operator, values: impl IntoIterator<Item = V>) -> Self {
        Self { key: key.into(), operator, values: values.into_iter().map(Into::into).collect() }
    }

    pub fn equals(key: impl Into<Text>, value: impl Into<Text>) -> Self {
        Self::new(key, Operator::In, [value])
    }

    /// Whether the key may have this value, or be absent.
    pub fn admits(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| **listed == *value));
        let compares = |holds: fn(&i64, &i64) -> bool| {
            value
                .and_then(|value| value.parse().ok())
                .zip(self.bound())
                .is_some_and(|(have, bound)| holds(&have, &bound))
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => compares(i64::gt),
            Operator::Lt => compares(i64::lt),
            Operator::Gte => compares(i64::ge),
            Operator::Lte => compares(i64::le),
        }
    }

    /// The integer that a comparison is made with.
    pub fn bound(&self) -> Option<i64> {
        self.values.first()?.parse().ok()
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 6;
        let key = &self.key;
        let mut values = self.values[..self.values.len().min(SHOWN)].join(", ");
        if self.values.len() > SHOWN {
            values += ", …";
        }
        match self.operator {
            Operator::In if self.values.len() == 1 => write!(f, "{key}={values}"),
            Operator::In => write!(f, "{key} in ({values})"),
            Operator::NotIn => write!(f, "{key} not in ({values})"),
            Operator::Exists => write!(f, "{key} exists"),
            Operator::DoesNotExist => write!(f, "{key} is absent"),
            Operator::Gt => write!(f, "{key} > {values}"),
            Operator::Lt => write!(f, "{key} < {values}"),
            Operator::Gte => write!(f, "{key} >= {values}"),
            Operator::Lte => write!(f, "{key} <= {values}"),
        }
    }
}

/// Requirements that must all hold. The empty list matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Requirements(pub Vec<Requirement>);

impl Requirements {
    pub fn iter(&self) -> std::slice::Iter<'_, Requirement> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_with(|key| labels.get(key).map(|value| &**value))
    }

    /// Like [`Self::matches`], for labels that are not in one map.
    pub fn matches_with<'a>(&self, label: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.iter().all(|requirement| requirement.admits(label(&requirement.key)))
    }

    /// Whether every requirement on `key` admits this value.
    pub fn admits(&self, key: &str, value: Option<&str>) -> bool {
        self.iter().filter(|requirement| *requirement.key == *key).all(|requirement| requirement.admits(value))
    }
}

impl FromIterator<Requirement> for Requirements {
    fn from_iter<I: IntoIterator<Item = Requirement>>(requirements: I) -> Self {
        Self(requirements.into_iter().collect())
    }
}

impl fmt::Display for Requirements {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::{Operator::*, *};

    #[test]
    fn each_operator_judges_present_absent_and_non_numeric_values() {
        let values = [None, Some("3"), Some("4"), Some("5"), Some("x")];
        for (operator, expected) in [
            (In, [false, false, true, false, false]),
            (NotIn, [true, true, false, true, true]),
            (Exists, [false, true, true, true, true]),
            (DoesNotExist, [true, false, false, false, false]),
            (Gt, [false, false, false, true, false]),
            (Gte, [false, false, true, true, false]),
            (Lt, [false, true, false, false, false]),
            (Lte, [false, true, true, false, false]),
        ] {
            let requirement = Requirement::new("k", operator, ["4"]);
            assert_eq!(values.map(|value| requirement.admits(value)), expected, "{operator:?}");
        }
    }
}
