//! What the reader has to say about a file.

use std::collections::BTreeMap;
use std::{fmt, io};

const EXCERPT_CHARS_MAX: usize = 40;

/// Why a file cannot be read, or not in only one way.
#[derive(Debug, PartialEq, Eq)]
pub struct Problem {
    line: Option<u64>,
    column: Option<String>,
    message: String,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { line: None, column: None, message: message.into() }
    }

    pub fn at(line: u64, message: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::new(message) }
    }

    pub fn in_column(self, column: impl Into<String>) -> Self {
        Self { column: Some(column.into()), ..self }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::new(error.to_string())
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.line, &self.column) {
            (Some(line), Some(column)) => write!(f, "line {line}, column {column}: ")?,
            (Some(line), None) => write!(f, "line {line}: ")?,
            (None, _) => {}
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}

/// What was skipped, or not taken literally. Each kind is told once, with its first line.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    about_file: Vec<String>,
    /// By column and kind: the first line, and how many there were.
    about_cells: BTreeMap<(String, &'static str), (u64, u64)>,
}

impl Notes {
    pub(crate) fn add(&mut self, note: String) {
        self.about_file.push(note);
    }

    pub(crate) fn count(&mut self, line: u64, column: &str, what: &'static str) {
        self.about_cells.entry((column.to_owned(), what)).or_insert((line, 0)).1 += 1;
    }

    pub fn iter(&self) -> impl Iterator<Item = String> {
        let about_cells = self.about_cells.iter().map(|((column, what), (line, count))| {
            let others = if *count > 1 { format!(" and {} more", count - 1) } else { "".into() };
            format!("column {column}, line {line}{others}: {what}")
        });
        self.about_file.iter().cloned().chain(about_cells)
    }
}

/// The start of a file's text, in quotes and on one line.
pub fn excerpt(text: &str) -> String {
    let shown = text.chars().take(EXCERPT_CHARS_MAX);
    let mut excerpt = String::from("'");
    for c in shown {
        if c.is_control() { excerpt.extend(c.escape_default()) } else { excerpt.push(c) }
    }
    excerpt + if text.chars().nth(EXCERPT_CHARS_MAX).is_some() { "…'" } else { "'" }
}
