//! Text for the person at the terminal. What came from a node or a file must be made [`harmless`].

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

/// Whether a terminal would act on it, or reorder the text around it.
fn is_hazard(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

pub fn replace_hazards(text: &str, kept: char, escape: fn(char) -> String) -> Cow<'_, str> {
    let is_replaced = |c| c != kept && is_hazard(c);
    if !text.contains(is_replaced) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_replaced(c) { escape(c) } else { c.into() })
        .collect::<String>()
        .into()
}

/// Escapes all that a terminal would act on, but for line feeds.
pub fn harmless(text: &str) -> Cow<'_, str> {
    replace_hazards(text, '\n', |c| c.escape_default().collect())
}

/// Prints a line beside the results, where it cannot get into a file of them.
pub fn remark(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}

pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
