//! Reads text a byte or a run at a time, and counts lines that end in LF, CRLF or CR.

use std::io::{self, BufRead};

pub struct Scanner<R> {
    source: R,
    pub line: u64,
    after_cr: bool,
}

impl<R: BufRead> Scanner<R> {
    pub fn new(source: R) -> Self {
        Self { source, line: 1, after_cr: false }
    }

    pub fn peek(&mut self) -> io::Result<Option<u8>> {
        Ok(self.source.fill_buf()?.first().copied())
    }

    pub fn next(&mut self) -> io::Result<Option<u8>> {
        let Some(byte) = self.peek()? else { return Ok(None) };
        self.source.consume(1);
        self.line += u64::from(byte == b'\r' || (byte == b'\n' && !self.after_cr));
        self.after_cr = byte == b'\r';
        Ok(Some(byte))
    }

    pub fn eat(&mut self, wanted: impl Fn(u8) -> bool) -> io::Result<Option<u8>> {
        if self.peek()?.is_some_and(wanted) { self.next() } else { Ok(None) }
    }

    /// Copies what is buffered up to `stop` or a line end. False if there was nothing before one.
    pub fn copy_run(&mut self, stop: impl Fn(u8) -> bool, out: &mut Vec<u8>) -> io::Result<bool> {
        let text = self.source.fill_buf()?;
        let ends = |&byte: &u8| stop(byte) || is_line_end(byte);
        let length = text.iter().position(ends).unwrap_or(text.len());
        out.extend(&text[..length]);
        self.source.consume(length);
        self.after_cr &= length == 0;
        Ok(length > 0)
    }

    /// Passes over the rest of the line, and its end.
    pub fn skip_line(&mut self) -> io::Result<()> {
        while self.eat(|byte| !is_line_end(byte))?.is_some() {}
        self.eat(|byte| byte == b'\r')?;
        self.eat(|byte| byte == b'\n').map(drop)
    }
}

pub fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}
