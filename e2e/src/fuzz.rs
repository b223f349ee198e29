//! Seeded mutation of text, for the tests of each crate's parsers.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use fastrand::Rng;

/// What parsers tend to trip on, whatever their grammar.
const AWKWARD: &str = "019.-+:=,;#'\"\\/[]{}&*!|>%$ \t\r\n\0\u{7f}\u{85}\u{a0}\u{2028}\u{feff}é١İ😀";

/// Checks mutations of the examples, into which the grammar's words are mixed. `TENON_FUZZ=N` tries N times as many.
///
/// `check` asserts, and says whether the parser took the text. If under 1% are taken, too little was checked.
pub fn fuzz(cases: u64, examples: &[&str], words: &[&str], check: impl Fn(&str) -> bool) {
    let times = env::var("TENON_FUZZ").map_or(1, |text| text.parse().expect("TENON_FUZZ must be a whole number"));
    let cases = cases.saturating_mul(times);
    let taken = (0..cases).filter(|&seed| {
        let text = mutation(&mut Rng::with_seed(seed), examples, words);
        catch_unwind(AssertUnwindSafe(|| check(&text))).unwrap_or_else(|panic| {
            eprintln!("Seed {seed} gave {text:?}");
            resume_unwind(panic)
        })
    });
    let taken = taken.count() as u64;
    assert!(taken > cases / 100, "the parser took only {taken} of {cases} texts");
}

fn mutation(random: &mut Rng, examples: &[&str], words: &[&str]) -> String {
    let one_of = |random: &mut Rng, texts: &[&str]| texts[random.usize(..texts.len())].chars().collect::<Vec<_>>();
    let (awkward, mut text): (Vec<_>, _) = (AWKWARD.chars().collect(), one_of(random, examples));
    for _ in 0..random.usize(1..=4) {
        let start = random.usize(..=text.len());
        let end = text.len().min(start + random.usize(..=4));
        let replacement = match random.u8(..7) {
            0 => Vec::new(),
            1 => text[start..end].repeat(random.usize(2..=24)),
            2 => vec![awkward[random.usize(..awkward.len())]],
            3 => vec![random.alphanumeric()],
            4 => {
                let other = one_of(random, examples);
                other[random.usize(..=other.len())..].to_vec()
            }
            _ => [&one_of(random, words), &text[start..end]].concat(),
        };
        text.splice(start..end, replacement);
    }
    text.into_iter().collect()
}
