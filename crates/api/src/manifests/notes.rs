//! Notes on what was left out or assumed, kept short enough to be read.

use std::collections::BTreeSet;

const MOST_ALIKE: usize = 10;
const MOST_NAMES: usize = 100;

/// The first few of some notes that are alike, and how many more there are.
pub(super) fn first_few(notes: impl IntoIterator<Item = String, IntoIter: ExactSizeIterator>) -> Vec<String> {
    let notes = notes.into_iter();
    let more = notes.len().checked_sub(MOST_ALIKE).filter(|more| *more > 0);
    notes.take(MOST_ALIKE).chain(more.map(|more| format!("There are {more} more like that."))).collect()
}

/// One note that lists the names, if there are any.
pub(super) fn listing(heading: &str, names: &BTreeSet<String>) -> Option<String> {
    let shown: Vec<_> = names.iter().take(MOST_NAMES).map(String::as_str).collect();
    let more = if names.len() > MOST_NAMES { format!(" and {} more", names.len() - MOST_NAMES) } else { String::new() };
    (!names.is_empty()).then(|| format!("{heading}: {}{more}.", shown.join(", ")))
}
