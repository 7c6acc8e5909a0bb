//! Cuts text into records and fields.
//!
//! The `csv` crate does not tell `NULL` from `"NULL"`, and takes an unclosed quote for a field that
//! runs to the end of the file. Both would be silent misreads here.

use std::io::{self, BufRead};

use crate::text::{Scanner, is_line_end};
use crate::{Field, Form, RECORD_BYTES_MAX};

/// As many as a spreadsheet has.
const FIELDS_MAX: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub separator: u8,
    pub has_quotes: bool,
}

impl Dialect {
    /// Reads the next record, which at the end of the text has no fields. After an error, `fields`
    /// holds those before the one at fault.
    pub fn read(self, text: &mut Scanner<impl BufRead>, fields: &mut Vec<Field>) -> io::Result<()> {
        fields.clear();
        if text.peek()?.is_none() {
            return Ok(());
        }
        let mut room = RECORD_BYTES_MAX;
        loop {
            let field = self.field(text, room)?;
            room -= field.text.len();
            fields.push(field);
            if text.eat(|byte| byte == self.separator)?.is_none() {
                return text.skip_line();
            }
            if fields.len() == FIELDS_MAX {
                return Err(io::Error::other(format!("the row has over {FIELDS_MAX} fields")));
            }
        }
    }

    fn field(self, text: &mut Scanner<impl BufRead>, room: usize) -> io::Result<Field> {
        let is_padding = |byte| byte != self.separator && matches!(byte, b' ' | b'\t');
        let mut bytes = Vec::new();
        while let Some(space) = text.eat(is_padding)? {
            bytes.push(space);
            fits(&bytes, room)?;
        }
        let form = if self.has_quotes && text.eat(|byte| byte == b'"')?.is_some() {
            bytes = quoted(text, room)?;
            while text.eat(is_padding)?.is_some() {}
            if text.peek()?.is_some_and(|byte| byte != self.separator && !is_line_end(byte)) {
                return Err(io::Error::other(
                    "the field goes on after its closing quote. A quote within quotes is written \
                     twice; if quotes are ordinary characters in this file, pass --no-quotes",
                ));
            }
            Form::Quoted
        } else {
            while text.copy_run(|byte| byte == self.separator, &mut bytes)? {
                fits(&bytes, room)?;
            }
            Form::Bare
        };
        Ok(Field { text: String::from_utf8(bytes).map_err(io::Error::other)?, form })
    }
}

/// Reads from after an opening quote to after its partner.
fn quoted(text: &mut Scanner<impl BufRead>, room: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    loop {
        fits(&bytes, room)?;
        if text.copy_run(|byte| byte == b'"', &mut bytes)? {
            continue;
        }
        match text.next()? {
            Some(b'"') if text.eat(|byte| byte == b'"')?.is_none() => return Ok(bytes),
            Some(byte) => bytes.push(byte),
            None => {
                return Err(io::Error::other(
                    "the quote is never closed. If quotes are ordinary characters in this file, \
                     pass --no-quotes",
                ));
            }
        }
    }
}

fn fits(bytes: &[u8], room: usize) -> io::Result<()> {
    if bytes.len() > room {
        let mib = RECORD_BYTES_MAX >> 20;
        return Err(io::Error::other(format!("the row is over {mib} MiB: is a quote left open?")));
    }
    Ok(())
}
