//! Backslash escapes, which databases write where a spreadsheet would use quotes.
//!
//! `a\tb` may hold a tab, and `C:\temp` does not. So escapes are undone only by an option, and a file
//! that may have them is refused without one.

use crate::problem::excerpt;
use crate::{Field, Form, Problem};

pub const NULL: &str = r"\N";

/// The byte that a backslash and `byte` stand for, if databases write that pair.
pub fn meaning(byte: u8) -> Option<u8> {
    Some(match byte {
        b'0' => 0,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => b'\r',
        b'Z' => 0x1a,
        b'\\' | b'"' | b'\'' => byte,
        _ => return None,
    })
}

/// What the backslashes of a file show, when it is read without escapes.
pub struct Signs {
    /// Whether it has tabs between its fields, or a database's NULL.
    looks_dumped: bool,
    /// Whether some backslash starts no escape, which shows that none does.
    has_literal: bool,
    doubt: Option<Problem>,
}

impl Signs {
    pub fn new(separator: Option<u8>) -> Self {
        Self { looks_dumped: separator == Some(b'\t'), has_literal: false, doubt: None }
    }

    pub fn add(&mut self, line: u64, column: &str, Field { text, form }: &Field) {
        if !matches!(form, Form::Bare | Form::Quoted) || !text.contains('\\') {
            return;
        }
        if text == NULL {
            self.looks_dumped |= *form == Form::Bare;
            return;
        }
        let mut bytes = text.bytes();
        while bytes.any(|byte| byte == b'\\') {
            // At the end of a field it may escape the separator.
            let starts_none = |byte: u8| meaning(byte).is_none() && !byte.is_ascii_control();
            self.has_literal |= bytes.next().is_some_and(starts_none);
        }
        self.doubt.get_or_insert_with(|| {
            let message = format!(
                "{} may hold an escape, as in a database's output: pass --backslashes escape or \
                 --backslashes literal",
                excerpt(text)
            );
            Problem::at(line, message).in_column(column)
        });
    }

    pub fn refuse_doubt(&mut self) -> Result<(), Problem> {
        self.doubt.take().filter(|_| self.looks_dumped && !self.has_literal).map_or(Ok(()), Err)
    }
}
