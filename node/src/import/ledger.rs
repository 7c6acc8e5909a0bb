//! Which lines of the file are in the table.

use std::fmt::Write;
use std::time::Duration;

use tabular::Lines;

use super::sender::Tuple;
use super::{Duplicates, NOTHING_LOADED};
use crate::terminal::counted;

#[derive(Default)]
pub struct Ledger {
    /// With the lines before each row that hold none, so that neighbouring batches join up.
    loaded: Lines,
    /// Sent, and neither acknowledged nor refused whole.
    unknown: Lines,
    rows: u64,
    affected_rows: u64,
    failure: Option<Failure>,
}

struct Failure {
    line: Option<u64>,
    message: String,
    is_duplicate: bool,
}

fn lines_of(rows: &[Tuple]) -> Lines {
    let mut lines = Lines::default();
    if let (Some(first), Some(last)) = (rows.first(), rows.last()) {
        lines.add(first.after_line + 1..=last.line);
    }
    lines
}

impl Ledger {
    pub fn sent(&mut self, rows: &[Tuple]) {
        self.unknown.join(&lines_of(rows));
    }

    pub fn refused(&mut self, rows: &[Tuple]) {
        self.unknown = self.unknown.without(&lines_of(rows));
    }

    pub fn loaded(&mut self, rows: &[Tuple], affected_rows: u64) {
        self.unknown = self.unknown.without(&lines_of(rows));
        self.loaded.join(&lines_of(rows));
        self.rows += rows.len() as u64;
        self.affected_rows += affected_rows;
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn fail(&mut self, message: String) {
        self.failure.get_or_insert(Failure { line: None, message, is_duplicate: false });
    }

    /// Of several rows at fault, the first in the file is named.
    pub fn fail_at(&mut self, line: u64, message: &str, is_duplicate: bool) {
        if self.failure.as_ref().is_none_or(|known| known.line > Some(line)) {
            let message = format!("line {line}: {message}");
            self.failure = Some(Failure { line: Some(line), message, is_duplicate });
        }
    }

    /// What went wrong, what was loaded of the `chosen` lines, and how to go on. `can_repeat` is
    /// whether a row that is sent twice would be known for a duplicate.
    pub fn failure(&self, chosen: &Lines, can_repeat: bool) -> Option<String> {
        let Failure { message, is_duplicate, .. } = self.failure.as_ref()?;
        let (loaded, unknown) = (self.loaded.within(chosen), self.unknown.within(chosen));
        let mut report = match self.rows {
            0 if unknown.is_empty() => format!("{message}\n{NOTHING_LOADED}"),
            0 => message.clone(),
            rows => format!("{message}\nLoaded {}: lines {loaded}.", counted(rows, "row")),
        };
        let mut rest = chosen.without(&loaded);
        let mut flags = if *is_duplicate { " and --duplicates ignore or replace" } else { "" };
        if !unknown.is_empty() {
            _ = write!(report, "\nAny of the rows of lines {unknown} may have been loaded.");
            if can_repeat {
                flags = " and --duplicates ignore or replace";
            } else {
                report += " They have no key to be known by, so look for them in the table.";
                rest = rest.without(&unknown);
            }
        }
        let others = if self.rows > 0 || !unknown.is_empty() { "No others were. " } else { "" };
        _ = write!(report, "\n{others}To go on, run it again with --lines {rest}{flags}.");
        Some(report)
    }

    pub fn success(&self, duplicates: Duplicates, elapsed: Duration) -> String {
        let others = self.rows.abs_diff(self.affected_rows);
        let (rows, remark) = match duplicates {
            Duplicates::Refuse => (self.rows, String::new()),
            Duplicates::Ignore => {
                (self.affected_rows, format!(", and skipped {}", counted(others, "duplicate")))
            }
            Duplicates::Replace => (self.rows, format!(", replacing {others}")),
        };
        format!("Loaded {} in {:.1} s{remark}.", counted(rows, "row"), elapsed.as_secs_f64())
    }
}
