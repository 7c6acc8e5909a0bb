//! LOAD DATA.

use encoding_rs::Encoding;
use table::{Code, Result};

use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{FieldTarget, FileFormat, Load, Statement, Variable, VariableScope};
use crate::error::unsupported;

const TERMINATOR_BYTES_MAX: usize = 64;

impl Cursor<'_> {
    pub fn load(&mut self) -> Result<Statement> {
        if !self.eat("DATA") {
            return Err(self.unsupported_form("LOAD"));
        }
        // They only say how to wait for a table's lock.
        self.eat_any(&["LOW_PRIORITY", "CONCURRENT"]);
        if self.is("INFILE") {
            return Err(unsupported("LOAD DATA without LOCAL, which reads the server's files"));
        }
        self.expect("LOCAL INFILE")?;
        let file_name = self.string()?;
        let replaces = self.choose(&[("REPLACE", true), ("IGNORE", false)]) == Some(true);
        self.expect("INTO TABLE")?;
        Ok(Statement::Load(Box::new(Load {
            file_name,
            replaces,
            table: self.table_name()?,
            partitions: self.partition_names()?,
            format: self.file_format()?,
            targets: match self.is("(") && !self.eat("( )") {
                true => self.parenthesized(|c| c.list(Self::field_target))?,
                false => Vec::new(),
            },
            assignments: self.clause("SET", Self::assignments)?.unwrap_or_default(),
        })))
    }

    fn file_format(&mut self) -> Result<FileFormat> {
        let mut format = FileFormat::default();
        if self.eat_any(&["CHARACTER SET", "CHARSET"]) {
            format.encoding = encoding(&self.word()?)?;
        }
        let has_fields = self.eat_any(&["FIELDS", "COLUMNS"]);
        loop {
            match has_fields {
                true if self.eat("TERMINATED BY") => format.field_end = self.terminator()?,
                true if self.eat("ESCAPED BY") => format.escape = self.character()?,
                true if self.eat_any(&["ENCLOSED BY", "OPTIONALLY ENCLOSED BY"]) => {
                    format.enclosure = self.character()?;
                }
                _ => break,
            }
        }
        let has_lines = self.eat("LINES");
        loop {
            match has_lines {
                true if self.eat("TERMINATED BY") => format.line_end = Some(self.terminator()?),
                true if self.eat("STARTING BY") => format.line_start = self.marker()?,
                _ => break,
            }
        }
        if format.line_end.as_deref().unwrap_or(b"\n") == format.field_end {
            return Err(unsupported("LOAD DATA whose fields and lines end alike"));
        }
        format.ignored_lines = self.clause("IGNORE", Self::unsigned)?;
        if format.ignored_lines.is_some() && !self.eat("ROWS") {
            self.expect("LINES")?;
        }
        Ok(format)
    }

    fn marker(&mut self) -> Result<Vec<u8>> {
        let bytes = match &self.token {
            Token::Text(text) => text.clone().into_bytes(),
            Token::Binary(bytes) | Token::Hex(bytes) => bytes.clone(),
            _ => return Err(self.unexpected("a string")),
        };
        if bytes.len() > TERMINATOR_BYTES_MAX {
            let message = format!("A separator may have {TERMINATOR_BYTES_MAX} bytes");
            return Err(Code::BAD_FIELD_SEPARATOR.error(message));
        }
        self.advance();
        Ok(bytes)
    }

    fn terminator(&mut self) -> Result<Vec<u8>> {
        Some(self.marker()?)
            .filter(|bytes| !bytes.is_empty())
            .ok_or_else(|| unsupported("LOAD DATA with an empty terminator, as for fixed widths"))
    }

    fn character(&mut self) -> Result<Option<u8>> {
        match self.marker()?[..] {
            [] => Ok(None),
            [byte] => Ok(Some(byte)),
            _ => Err(Code::BAD_FIELD_SEPARATOR
                .error("ENCLOSED BY and ESCAPED BY take one byte, or none")),
        }
    }

    fn field_target(&mut self) -> Result<FieldTarget> {
        if let Token::Variable(spelling) = self.token
            && let variable = Variable::spelled(spelling)
            && variable.scope == VariableScope::User
        {
            self.advance();
            return Ok(FieldTarget::Variable(variable));
        }
        self.column_name().map(FieldTarget::Column)
    }
}

fn encoding(charset: &str) -> Result<Option<&'static Encoding>> {
    let name = charset.to_ascii_lowercase();
    let label = match &*name {
        "utf8" | "utf8mb3" | "utf8mb4" | "ascii" | "binary" => return Ok(None),
        "utf16" | "ucs2" => "utf-16be",
        "utf16le" => "utf-16le",
        "cp932" => "sjis",
        "ujis" | "eucjpms" => "euc-jp",
        "euckr" => "euc-kr",
        "koi8r" => "koi8-r",
        "koi8u" => "koi8-u",
        "latin7" => "iso-8859-13",
        "macroman" => "macintosh",
        "tis620" => "tis-620",
        same => same,
    };
    let unknown = || Code::UNKNOWN_CHARSET.error(format!("Unknown character set: '{charset}'"));
    Encoding::for_label_no_replacement(label.as_bytes()).map(Some).ok_or_else(unknown)
}
