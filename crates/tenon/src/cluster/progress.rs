//! A line on the terminal that counts what has been read, and leaves no trace.

use std::io::{self, IsTerminal, Write};

const CLEAR_LINE: &str = "\r\x1b[K";
const SHOWN_EVERY: usize = 500;

pub struct Progress<'a> {
    what: &'a str,
    pub count: usize,
}

impl<'a> Progress<'a> {
    pub fn start(what: &'a str) -> Self {
        show(&format!("Reading {what}"));
        Self { what, count: 0 }
    }

    pub fn advance(&mut self) {
        self.count += 1;
        if self.count.is_multiple_of(SHOWN_EVERY) {
            show(&format!("Reading {}: {}", self.what, self.count));
        }
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        show("");
    }
}

fn show(line: &str) {
    if io::stderr().is_terminal() {
        // Losing it does no harm.
        let _ = write!(io::stderr(), "{CLEAR_LINE}{line}");
    }
}
