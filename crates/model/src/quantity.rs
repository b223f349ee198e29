//! Kubernetes quantities such as `500m`, `1.5Gi` and `2e3`.

use std::fmt;
use std::ops::{Add, AddAssign, Mul, Sub};
use std::str::FromStr;

/// An amount in thousandths of a unit. Finer amounts round up, as the API server rounds resource lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a quantity: {fix}")]
pub struct QuantityError {
    text: String,
    fix: &'static str,
}

const BINARY: [(&str, u32); 6] = [("Ei", 60), ("Pi", 50), ("Ti", 40), ("Gi", 30), ("Mi", 20), ("Ki", 10)];
const DECIMAL: [(&str, i32); 10] =
    [("n", -9), ("u", -6), ("m", -3), ("", 0), ("k", 3), ("M", 6), ("G", 9), ("T", 12), ("P", 15), ("E", 18)];
/// Kubernetes caps a quantity at the largest 64-bit number of whole units.
const MOST_MILLI: u128 = i64::MAX as u128 * 1000;

impl Quantity {
    pub const ZERO: Self = Self(0);

    pub const fn from_milli(milli: i64) -> Self {
        Self(milli as i128)
    }

    pub const fn from_units(units: i64) -> Self {
        Self(units as i128 * 1000)
    }

    pub fn milli(self) -> i64 {
        saturate(self.0)
    }

    /// Whole units, rounded up.
    pub fn units(self) -> i64 {
        saturate((self.0 + 999).div_euclid(1000))
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

fn saturate(value: i128) -> i64 {
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// The powers of two and of ten that a suffix stands for.
fn scale_of(suffix: &str) -> Option<(u32, i32)> {
    if let Some((_, shift)) = BINARY.iter().find(|(name, _)| *name == suffix) {
        return Some((*shift, 0));
    }
    if let Some((_, exponent)) = DECIMAL.iter().find(|(name, _)| *name == suffix) {
        return Some((0, *exponent));
    }
    Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?))
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let refuse = |fix| QuantityError { text: text.chars().take(64).collect(), fix };
        let signed = text.trim();
        let unsigned = signed.strip_prefix(['+', '-']).unwrap_or(signed);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        if whole.is_empty() && fraction.is_empty() || fraction.contains('.') {
            return Err(refuse("write a number with an optional suffix, such as 500m, 2 or 1.5Gi"));
        }
        let (shift, exponent) = scale_of(suffix).ok_or_else(|| {
            refuse("write decimals with a point, and a suffix from m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi and Ei")
        })?;

        // With the point moved to count thousandths, zeros may stand between it and the digits, on either side.
        let digits = whole.bytes().chain(fraction.bytes()).map(|digit| u128::from(digit - b'0'));
        let (count, point) = (whole.len() + fraction.len(), whole.len() as i64 + i64::from(exponent) + 3);
        let before = point.clamp(0, count as i64) as usize;
        let tens = |zeros: i64| u32::try_from(zeros.max(0)).map_or(u128::MAX, |zeros| 10u128.saturating_pow(zeros));
        let large = digits.clone().take(before).fold(0u128, |sum, digit| sum.saturating_mul(10).saturating_add(digit));
        let small = digits.rev().take(count - before).fold(0, |sum, digit| (sum + (digit << shift)).div_ceil(10));
        let large = large.saturating_mul(tens(point - count as i64)).saturating_mul(1 << shift);
        let milli = large.saturating_add(small.div_ceil(tens(-point)));
        let milli = milli.min(MOST_MILLI) as i128;
        Ok(Self(if signed.starts_with('-') { -milli } else { milli }))
    }
}

/// The shortest exact spelling that uses `m`, a binary suffix or none.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 % 1000 != 0 {
            return write!(f, "{}m", self.0);
        }
        let units = self.0 / 1000;
        // Counts such as 2048 CPUs read better without a suffix.
        match BINARY.iter().find(|(_, shift)| units.abs() >= 1 << 20 && units % (1 << shift) == 0) {
            Some((suffix, shift)) => write!(f, "{}{suffix}", units >> shift),
            None => write!(f, "{units}"),
        }
    }
}

impl Add for Quantity {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Quantity {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Quantity {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

impl Mul<u32> for Quantity {
    type Output = Self;
    fn mul(self, times: u32) -> Self {
        Self(self.0 * i128::from(times))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_its_amount() {
        for (text, milli) in [
            ("0", 0),
            ("1", 1000),
            ("+1", 1000),
            ("-1.5", -1500),
            ("500m", 500),
            (".5", 500),
            ("5.", 5000),
            ("0.0001", 1),
            ("1500u", 2),
            ("1n", 1),
            ("2k", 2_000_000),
            ("129M", 129_000_000_000),
            ("129e6", 129_000_000_000),
            ("1E3", 1_000_000),
            ("1e-3", 1),
            ("1e+2", 100_000),
            ("1.5Gi", 1_610_612_736_000),
            ("0.1Ki", 102_400),
            ("007", 7000),
            (" 2 ", 2000),
            ("1.00000000000000000000000001", 1001),
            ("1e-2000000000", 1),
            ("0e2000000000", 0),
        ] {
            assert_eq!(text.parse::<Quantity>().unwrap().milli(), milli, "{text}");
        }
    }

    #[test]
    fn huge_amounts_stop_at_the_largest_that_kubernetes_holds() {
        for text in ["9999999999999999999999999999999999999999999Ei", "1e2000000000", "8Ei"] {
            assert_eq!(text.parse::<Quantity>().unwrap().units(), i64::MAX, "{text}");
        }
    }

    #[test]
    fn digits_past_the_nineteenth_count() {
        assert_eq!("1.1Ei".parse::<Quantity>(), "1268213655067531673600m".parse());
        assert_eq!("0.00097656249999999999999999999Ki".parse::<Quantity>().unwrap().milli(), 1000);
    }

    #[test]
    fn near_misses_are_refused() {
        for text in ["", ".", "Gi", "1GB", "1gi", "1K", "1 Gi", "1,5", "1.2.3", "1e", "--1", "1e1.5", "١"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn printing_loses_nothing() {
        for text in ["0", "250m", "2048", "1536Mi", "17Gi", "1000000000", "-3Gi", "1025Ki"] {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), text);
        }
    }
}
