//! Changes to a price.

use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

/// `0.5` sets a price, `+0.02` and `-0.02` shift it, and `+5%` and `-18%` scale it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PriceChange {
    Set(f64),
    Add(f64),
    Percent(f64),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a price or a change to one: {fix}")]
pub struct PriceError {
    text: String,
    fix: &'static str,
}

impl PriceChange {
    /// The changed price, which is never below zero.
    pub fn apply(self, price: f64) -> f64 {
        let changed = match self {
            Self::Set(price) => price,
            Self::Add(amount) => price + amount,
            Self::Percent(percent) => price * (1.0 + percent / 100.0),
        };
        changed.max(0.0)
    }
}

impl FromStr for PriceChange {
    type Err = PriceError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let refuse = |fix| PriceError { text: text.into(), fix };
        let trimmed = text.trim();
        let (number, percent) = trimmed.strip_suffix('%').map_or((trimmed, false), |number| (number, true));
        let digits = number.strip_prefix(['+', '-']);
        let plain = digits.unwrap_or(number).chars().all(|c| c.is_ascii_digit() || c == '.');
        let amount = number.parse::<f64>().ok().filter(|amount| plain && amount.is_finite());
        let amount = amount.ok_or_else(|| refuse("write 0.5 to set it, +0.02 to add to it, or -18% to scale it"))?;
        match (digits.is_some(), percent) {
            (false, false) => Ok(Self::Set(amount)),
            (true, false) => Ok(Self::Add(amount)),
            (false, true) => Err(refuse("give a percentage a sign, such as -18% or +5%")),
            (true, true) if amount < -100.0 => Err(refuse("a discount is at most -100%")),
            (true, true) => Ok(Self::Percent(amount)),
        }
    }
}

/// Only from a string: as a number, `+0.02` has lost the sign that tells it from `0.02`.
impl<'de> Deserialize<'de> for PriceChange {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
