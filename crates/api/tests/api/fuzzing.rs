//! Mutated values, against slow and plain references.

use std::iter::repeat_n;

use serde_json::json;
use tenon_api::{Duration, PriceChange, parse_go_duration};
use tenon_e2e::fuzz;
use tenon_model::{Quantity, Taint, Toleration};

const CASES: u64 = 10_000;
const TAINTS: [&str; 4] = ["a=b:NoSchedule", "example.com/gpu:NoExecute", "A_1=:PreferNoSchedule", "k = v : NoExecute"];
const TAINT_WORDS: [&str; 8] = [":", "=", " ", "/", "a", ":Exists", ":Equal", ":NoSchedule"];

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_decimal(text: &str) -> bool {
    is_digits(&text.replacen('.', "", 1))
}

fn without_sign(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// `decimal × factor × 10^exponent` by long multiplication: the whole part, and whether anything is left over.
fn product(decimal: &str, factor: u128, exponent: i32) -> (u128, bool) {
    let places = decimal.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let (mut digits, mut carry) = (Vec::new(), 0);
    for digit in decimal.chars().rev().filter_map(|c| c.to_digit(10)).chain(repeat_n(0, 20)) {
        carry += u128::from(digit) * factor;
        digits.push(carry % 10);
        carry /= 10;
    }
    let shift = i64::from(exponent) - places as i64;
    let (left_over, whole) = digits.split_at(digits.len().min((-shift).max(0) as usize));
    let whole = whole.iter().rev().copied().chain(repeat_n(0, shift.clamp(0, 40) as usize));
    (whole.fold(0, |sum, digit| sum.saturating_mul(10).saturating_add(digit)), left_over.iter().any(|&digit| digit > 0))
}

fn reference_quantity(text: &str) -> Option<Quantity> {
    let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).map(|(name, n)| (name, 1024u128.pow(n), 0));
    let decimal =
        ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"].into_iter().zip(-3..).map(|(name, n)| (name, 1, 3 * n));
    let unsigned = without_sign(text.trim());
    let suffixed =
        binary.chain(decimal).filter_map(|(name, factor, power)| Some((unsigned.strip_suffix(name)?, factor, power)));
    let scientific =
        unsigned.split_once(['e', 'E']).and_then(|(number, power)| Some((number, 1, power.parse::<i32>().ok()?)));
    let (number, factor, power) = suffixed.chain(scientific).find(|(number, ..)| is_decimal(number))?;
    let (milli, has_more) = product(number, factor, power.saturating_add(3));
    let milli = milli.saturating_add(has_more.into()).min(i64::MAX as u128 * 1000);
    let size = Quantity::from_units((milli / 1000) as i64) + Quantity::from_milli((milli % 1000) as i64);
    Some(if text.trim().starts_with('-') { Quantity::ZERO - size } else { size })
}

fn reference_nanos(text: &str) -> Option<u128> {
    let units = [
        ("ns", 1, 0),
        ("us", 1, 3),
        ("µs", 1, 3),
        ("μs", 1, 3),
        ("ms", 1, 6),
        ("s", 1, 9),
        ("m", 60, 9),
        ("h", 3600, 9),
    ];
    let (number, rest) = text.split_at(text.find(char::is_alphabetic)?);
    let (rest, factor, power) =
        units.iter().find_map(|&(name, factor, power)| Some((rest.strip_prefix(name)?, factor, power)))?;
    let first = is_decimal(number).then(|| product(number, factor, power).0)?;
    let others = if rest.is_empty() { 0 } else { reference_nanos(rest)? };
    Some(first.saturating_add(others).min(i64::MAX as u128))
}

#[test]
fn fuzzed_quantities_are_exact_and_print_as_they_are_read() {
    let examples = ["500m", "1.5Gi", "-2e3", "0.1Ei", "9223372036854775807", "+.001k", "1500u", "1E-2"];
    fuzz(CASES, &examples, &["0", "9", "1", ".", "e", "Ki", "Pi", "n", "2147483647"], |text| {
        let quantity = text.parse::<Quantity>().ok();
        assert_eq!(quantity, reference_quantity(text));
        quantity.inspect(|quantity| assert_eq!(quantity.to_string().parse(), Ok(*quantity))).is_some()
    });
}

#[test]
fn fuzzed_durations_are_exact_and_fit_the_pattern_of_the_crd() {
    let examples = ["720h", "1h30m5s", "+1.5h", "300ms", "2µs1ns", ".25s"];
    fuzz(CASES, &examples, &["0", "9", "3", ".", "h", "m", "s", "1s", "ns"], |text| {
        let length = parse_go_duration(text);
        let unsigned = text.strip_prefix('+').unwrap_or(text);
        let expected = if unsigned == "0" { Some(0) } else { reference_nanos(unsigned) };
        assert_eq!(length.map(|length| length.as_nanos()), expected);
        let units = ['h', 'm', 's'];
        let fits = text.strip_suffix(units).is_some_and(|text| text.split(units).all(is_digits));
        let duration = text.parse::<Duration>().ok().map(|duration| (duration.get(), json!(duration)));
        assert_eq!(duration, length.filter(|_| fits).map(|length| (length, json!(text))));
        fits
    });
}

#[test]
fn fuzzed_prices_move_the_way_that_their_sign_says() {
    fuzz(CASES, &["0.5", "+0.02", "-3", "-18%", "+5.5%", "-100%"], &["0", "9", ".", "%", "e3", "inf", "NaN"], |text| {
        let (change, text) = (text.parse::<PriceChange>(), text.trim());
        let number = text.strip_suffix('%').unwrap_or(text);
        let amount = number.parse::<f64>().ok().filter(|amount| is_decimal(without_sign(number)) && amount.is_finite());
        let expected = amount.and_then(|amount| match (text.starts_with(['+', '-']), text.ends_with('%')) {
            (false, false) => Some(amount),
            (true, false) => Some((2.0 + amount).max(0.0)),
            (is_signed, true) => (is_signed && amount >= -100.0).then_some(2.0 + amount / 50.0),
        });
        match (change.map(|change| change.apply(2.0)), expected) {
            (Ok(price), Some(expected)) => assert!(price >= 0.0 && (price - expected).abs() <= 1e-12 * (1.0 + price)),
            (price, expected) => assert_eq!(price.ok(), expected),
        }
        expected.is_some()
    });
}

#[test]
fn fuzzed_taints_lose_only_spaces_and_are_tolerated_by_their_own_text() {
    fuzz(CASES, &TAINTS, &TAINT_WORDS, |text| {
        let Ok(taint) = text.parse::<Taint>() else { return false };
        let printed = taint.to_string();
        assert_eq!(printed, text.replace(char::is_whitespace, "").replace("=:", ":"));
        // It goes into a kubelet's comma-separated flag.
        assert!(printed.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:".contains(c)));
        assert_eq!(printed.parse().as_ref(), Ok(&taint));
        let object = json!(tenon_api::Taint::from(&taint));
        assert_eq!(serde_json::from_value::<tenon_api::Taint>(object).unwrap().to_model(), taint);
        assert!(text.parse::<Toleration>().unwrap().tolerates(&taint));
        true
    });
}

#[test]
fn fuzzed_tolerations_are_no_wider_than_they_are_written() {
    let examples = [&TAINTS[..], &["k", "k=v", ":Exists", "k:Exists:NoExecute", "k=v:Equal:NoSchedule"]].concat();
    fuzz(CASES, &examples, &TAINT_WORDS, |text| {
        let Ok(Toleration { key, value, effect }) = text.parse() else { return false };
        let text = text.replace(char::is_whitespace, "");
        let (pair, rest) = text.split_once(':').unwrap_or((&text, ""));
        let (written_key, written_value) = pair.split_once('=').unwrap_or((pair, ""));
        assert_eq!((key.as_deref().unwrap_or(""), value.as_deref().unwrap_or("")), (written_key, written_value));
        assert!(key.is_some() || rest.starts_with("Exists"));
        assert_eq!(value.is_some(), rest.starts_with("Equal") || pair.contains('=') && !rest.starts_with("Exists"));
        let written_effect = rest.split(':').find(|word| !["", "Equal", "Exists"].contains(word));
        assert_eq!(effect.map(|effect| effect.to_string()).as_deref(), written_effect);
        true
    });
}

/// Quadratic work would not end.
#[test]
fn values_as_large_as_an_object_are_read() {
    let (zeros, seconds) = ("0".repeat(1 << 20), "1s".repeat(1 << 19));
    assert_eq!(format!("{zeros}1.{zeros}1").parse(), Ok(Quantity::from_milli(1001)));
    assert_eq!(parse_go_duration(&seconds).map(|length| length.as_secs()), Some(1 << 19));
    assert_eq!(format!("+{zeros}5%").parse(), Ok(PriceChange::Percent(5.0)));
    assert!(format!("{zeros}:NoSchedule").parse::<Taint>().is_err());
    assert!(":".repeat(1 << 20).parse::<Toleration>().is_err());
}
