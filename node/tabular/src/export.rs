//! Writes CSV that a spreadsheet opens safely, and that is read back as the same values.
//!
//! - NULL is an empty field. Text that could be taken for NULL, or be trimmed, is in quotes.
//! - Text that a spreadsheet would run as a formula gets an apostrophe in front. So does such text
//!   that already starts with apostrophes, so that dropping one always undoes it.

use std::fmt::Write;

use crate::cell::NULL_SPELLINGS;
use crate::number::looks_shortened;
use crate::survey::is_total_label;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    Number(&'a str),
    Text(&'a str),
    Bytes(&'a [u8]),
}

/// One record, without its line end.
pub fn csv_record(values: &[Value<'_>]) -> String {
    let mut record = String::new();
    // A line of separators alone would be skipped as blank.
    if values.iter().all(|value| *value == Value::Null) {
        record.push_str("NULL");
    }
    for (position, value) in values.iter().enumerate() {
        if position > 0 {
            record.push(',');
        }
        match *value {
            Value::Null => {}
            Value::Number(digits) => record.push_str(digits),
            Value::Bytes(bytes) => record.push_str(&hex(bytes)),
            Value::Text(text) => {
                let guard = if is_formula(text) { "'" } else { "" };
                _ = match needs_quotes(text) {
                    true => write!(record, "\"{guard}{}\"", text.replace('"', "\"\"")),
                    false => write!(record, "{guard}{text}"),
                };
            }
        }
    }
    record
}

pub fn hex(bytes: &[u8]) -> String {
    let mut text = String::from("0x");
    bytes.iter().for_each(|byte| _ = write!(text, "{byte:02X}"));
    text
}

fn needs_quotes(text: &str) -> bool {
    text.contains([',', ';', '\t', '|', '"', '\r', '\n'])
        || text.trim().len() < text.len()
        || NULL_SPELLINGS.contains(&text)
        || looks_shortened(text)
        || is_total_label(text)
}

pub(crate) fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// The text without its apostrophe, if that is one that [`csv_record`] would have added.
pub(crate) fn unguarded(text: &str) -> Option<&str> {
    text.strip_prefix('\'').filter(|rest| is_formula(rest))
}
