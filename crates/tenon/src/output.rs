//! Standard output, and what the tables on it have in common.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};

use anyhow::Context;
use clap::ValueEnum;
use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

const HOURS_A_MONTH: f64 = 730.0;
pub const SAMPLE_NOTE: &str = "Prices are approximate, from a sample of instance types. Give --catalog for your own.";

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
}

pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    written(write(&mut out).and_then(|()| out.flush()))
}

/// A reader that stops early, as `head` does, is no failure.
pub fn written(outcome: io::Result<()>) -> anyhow::Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("could not write the output"),
    }
}

pub fn json(out: &mut dyn Write, document: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

/// A heading that begins with `>` is that of a column of numbers.
pub fn table<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(headings.map(|heading| heading.trim_start_matches('>')));
    table.add_rows(rows);
    for (column, heading) in table.column_iter_mut().zip(headings) {
        column.set_padding((0, 2));
        if heading.starts_with('>') {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    writeln!(out, "{}", table.trim_fmt())
}

/// Named values, one a line, after an empty line.
pub fn facts(out: &mut dyn Write, facts: impl IntoIterator<Item = (&'static str, String)>) -> io::Result<()> {
    writeln!(out)?;
    facts.into_iter().try_for_each(|(name, fact)| writeln!(out, "{name:<11}{fact}"))
}

pub fn notes(out: &mut dyn Write, notes: &[String]) -> io::Result<()> {
    notes.iter().try_for_each(|note| writeln!(out, "Note: {note}"))
}

/// `1 node`, `2 nodes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Each item once, with how often it came, the most frequent first.
pub fn tallied<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<(T, usize)> {
    let mut counts = BTreeMap::<_, usize>::new();
    items.into_iter().for_each(|item| *counts.entry(item).or_default() += 1);
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}

/// `web`, `web ×3`.
pub fn times(name: String, count: usize) -> String {
    if count == 1 { name } else { format!("{name} ×{count}") }
}

/// `a, b, and 4 more`.
pub fn first_few(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = (items.len() > most).then(|| format!("and {} more", items.len() - most));
    items.take(most).chain(more).collect::<Vec<_>>().join(", ")
}

pub fn monthly(hourly: f64) -> f64 {
    hourly * HOURS_A_MONTH
}

/// Without the noise that binary fractions leave in sums.
pub fn rounded(number: f64, places: i32) -> f64 {
    (number * 10f64.powi(places)).round() / 10f64.powi(places)
}
