//! Durations that keep their spelling, so that `720h` is never written back as `720h0m0s`.

use std::borrow::Cow;
use std::str::FromStr;
use std::{fmt, time};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

const NEVER: &str = "Never";
const SECOND: u64 = 1_000_000_000;
const UNITS: [(&str, u64); 8] = [
    ("ns", 1),
    ("us", 1000),
    ("µs", 1000),
    ("μs", 1000),
    ("ms", 1_000_000),
    ("s", SECOND),
    ("m", 60 * SECOND),
    ("h", 3600 * SECOND),
];

/// Whole hours, minutes and seconds, such as `1h30m`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Duration {
    text: String,
    length: time::Duration,
}

/// A [`Duration`], or `Never`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DurationOrNever(pub Option<Duration>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a duration: write whole hours, minutes and seconds, such as 720h or 1m30s{or}")]
pub struct DurationError {
    text: String,
    or: &'static str,
}

impl Duration {
    pub fn get(&self) -> time::Duration {
        self.length
    }

    pub(crate) fn from_count(count: u32, unit: &str) -> Self {
        let text = format!("{count}{unit}");
        Self { length: parse_go_duration(&text).unwrap_or_default(), text }
    }
}

impl DurationOrNever {
    /// `None` is never.
    pub fn get(&self) -> Option<time::Duration> {
        self.0.as_ref().map(Duration::get)
    }
}

/// A duration as Go spells it, such as `1.5h` or `300ms`. It stops at Go's longest, about 292 years.
pub fn parse_go_duration(text: &str) -> Option<time::Duration> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix('+').unwrap_or(text);
    if rest == "0" {
        return Some(time::Duration::ZERO);
    }
    let mut nanos = 0u64;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit)?;
        nanos = nanos.saturating_add(scaled(number, *scale)?);
        rest = tail;
        if rest.is_empty() {
            return Some(time::Duration::from_nanos(nanos.min(i64::MAX as u64)));
        }
    }
}

/// A decimal number times `scale`, rounded down. Floats would make 9.295s a nanosecond short.
fn scaled(number: &str, scale: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() || fraction.contains('.') {
        return None;
    }
    let worth = |digit: u8| u64::from(digit - b'0') * scale;
    let whole = whole.bytes().fold(0u64, |sum, digit| sum.saturating_mul(10).saturating_add(worth(digit)));
    Some(whole.saturating_add(fraction.bytes().rfold(0, |sum, digit| (sum + worth(digit)) / 10)))
}

impl FromStr for Duration {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let whole =
            text.chars().all(|c| c.is_ascii_digit() || "hms".contains(c)) && !text.contains("ms") && text != "0";
        let length =
            parse_go_duration(text).filter(|_| whole).ok_or_else(|| DurationError { text: text.into(), or: "" })?;
        Ok(Self { text: text.into(), length })
    }
}

impl FromStr for DurationOrNever {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let duration = Some(text).filter(|text| *text != NEVER).map(str::parse).transpose();
        duration.map(Self).map_err(|error| DurationError { or: ", or Never", ..error })
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Display for DurationOrNever {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_ref().map_or(NEVER, |duration| &duration.text))
    }
}

macro_rules! spelt_as_string {
    ($type:ty, $pattern:literal) => {
        impl TryFrom<String> for $type {
            type Error = DurationError;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }

        impl From<$type> for String {
            fn from(duration: $type) -> Self {
                duration.to_string()
            }
        }

        impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({"type": "string", "pattern": $pattern})
            }
        }
    };
}

spelt_as_string!(Duration, "^([0-9]+[smh])+$");
spelt_as_string!(DurationOrNever, "^(([0-9]+[smh])+|Never)$");
