//! Cuts text into records and fields.
//!
//! The `csv` crate does not tell `NULL` from `"NULL"`, and takes an unclosed quote for a field that
//! runs to the end of the file. Both would be silent misreads here.

use std::io::{self, BufRead};

use crate::options::Backslashes;
use crate::scanner::{Scanner, is_line_end};
use crate::{Field, Form, Options, RECORD_BYTES_MAX, escapes};

/// As many as a spreadsheet has.
const FIELDS_MAX: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub separator: u8,
    has_quotes: bool,
    has_escapes: bool,
}

impl Dialect {
    pub fn new(separator: u8, options: &Options) -> Self {
        let has_escapes = options.backslashes == Some(Backslashes::Escape);
        // What writes tabs and escapes leaves a text's own quotes as they are.
        let lacks_quotes = options.no_quotes || (has_escapes && separator == b'\t');
        Self { separator, has_quotes: !lacks_quotes, has_escapes }
    }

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
            bytes = self.quoted(text, room)?;
            while text.eat(is_padding)?.is_some() {}
            if text.peek()?.is_some_and(|byte| byte != self.separator && !is_line_end(byte)) {
                return Err(io::Error::other(
                    "the field goes on after its closing quote. A quote within quotes is written \
                     twice; if quotes are ordinary characters in this file, pass --no-quotes",
                ));
            }
            Form::Quoted
        } else {
            self.unquoted(text, &mut bytes, room)?
        };
        Ok(Field { text: String::from_utf8(bytes).map_err(io::Error::other)?, form })
    }

    fn starts_escape(self, byte: u8) -> bool {
        self.has_escapes && byte == b'\\'
    }

    fn unquoted(
        self,
        text: &mut Scanner<impl BufRead>,
        bytes: &mut Vec<u8>,
        room: usize,
    ) -> io::Result<Form> {
        let mut form = Form::Bare;
        loop {
            fits(bytes, room)?;
            if text.copy_run(|byte| byte == self.separator || self.starts_escape(byte), bytes)? {
                continue;
            }
            if text.eat(|byte| self.starts_escape(byte))?.is_none() {
                return Ok(form);
            }
            if bytes.is_empty() && text.eat(|byte| byte == b'N')?.is_some() {
                bytes.extend(escapes::NULL.bytes());
            } else {
                bytes.push(self.escaped(text)?);
                form = Form::Escaped;
            }
        }
    }

    /// Reads what follows a backslash.
    fn escaped(self, text: &mut Scanner<impl BufRead>) -> io::Result<u8> {
        let is_itself = |byte: &u8| *byte == self.separator || byte.is_ascii_control();
        let meant =
            text.next()?.and_then(|byte| Some(byte).filter(is_itself).or(escapes::meaning(byte)));
        meant.ok_or_else(|| {
            io::Error::other(
                "a backslash starts no escape. If backslashes are ordinary characters in this \
                 file, pass --backslashes literal",
            )
        })
    }

    /// Reads from after an opening quote to after its partner.
    fn quoted(self, text: &mut Scanner<impl BufRead>, room: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        loop {
            fits(&bytes, room)?;
            if text.copy_run(|byte| byte == b'"' || self.starts_escape(byte), &mut bytes)? {
                continue;
            }
            match text.next()? {
                Some(b'"') if text.eat(|byte| byte == b'"')?.is_none() => return Ok(bytes),
                Some(byte) if self.starts_escape(byte) => bytes.push(self.escaped(text)?),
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
}

fn fits(bytes: &[u8], room: usize) -> io::Result<()> {
    if bytes.len() > room {
        let mib = RECORD_BYTES_MAX >> 20;
        return Err(io::Error::other(format!("the row is over {mib} MiB: is a quote left open?")));
    }
    Ok(())
}
