//! Cuts a file into lines and fields by MySQL's rules, wherever its packets happen to end.
//!
//! It departs from MySQL only where that would misread the file: at a byte-order mark, at line ends
//! of another kind than the statement expects, and at an enclosure that is never closed.

use encoding_rs::Encoding;
use table::{Code, Error, Result};

use super::decoding::Decoding;
use crate::STATEMENT_BYTES_MAX;
use crate::ast::FileFormat;
use crate::parse::unescape;

#[derive(Debug, PartialEq)]
pub struct Record {
    /// Its first and last line, as `IGNORE n LINES` counts them.
    pub line: u64,
    pub last_line: u64,
    /// `None` is NULL.
    pub fields: Vec<Option<Vec<u8>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// In one of the lines to ignore.
    Ignored,
    /// Before the `STARTING BY` prefix.
    BeforeLine,
    BeforeField,
    Bare,
    Enclosed,
}

pub struct Reader {
    format: FileFormat,
    width: usize,
    decoding: Decoding,
    /// Text that waits for enough after it to tell what it is.
    pending: Vec<u8>,
    place: Place,
    line: u64,
    record: Record,
    record_bytes: usize,
    field: Vec<u8>,
    /// Whether the field has a `\N`.
    has_null_mark: bool,
    /// Whether the first line ended in CRLF. Then any may, though the statement says LF.
    is_from_windows: bool,
    /// Whether a CR or an LF has been taken for data, outside of an enclosure.
    has_stray_break: bool,
}

impl Reader {
    /// Each line is to have `width` fields.
    pub fn new(format: FileFormat, width: usize) -> Self {
        Self {
            width,
            decoding: Decoding::new(format.encoding),
            pending: Vec::new(),
            place: if format.ignored_lines > Some(0) { Place::Ignored } else { Place::BeforeLine },
            line: 1,
            record: Record { line: 1, last_line: 1, fields: Vec::new() },
            record_bytes: 0,
            field: Vec::new(),
            has_null_mark: false,
            is_from_windows: false,
            has_stray_break: false,
            format,
        }
    }

    /// What the file is decoded from, if anything.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        self.decoding.encoding()
    }

    /// Returns the records that `bytes` complete.
    pub fn read(&mut self, bytes: &[u8], is_last: bool) -> Result<Vec<Record>> {
        let mut text = std::mem::take(&mut self.pending);
        let is_sound = self.decoding.decode(bytes, is_last, &mut text);
        let FileFormat { field_end, line_start, .. } = &self.format;
        let lookahead = 2 + field_end.len() + line_start.len() + self.line_end().len();
        let held = if is_last || !is_sound { 0 } else { lookahead };
        let (mut rest, mut records) = (&text[..], Vec::new());
        while rest.len() > held {
            rest = &rest[self.step(rest, &mut records)?..];
        }
        self.pending = rest.to_vec();
        if !is_sound {
            let name = self.encoding().map_or("", Encoding::name);
            let problem = format!("Invalid {name} text");
            return Err(self.error(Code::INVALID_TEXT, &problem, ": check CHARACTER SET"));
        }
        if is_last {
            self.end_file(&mut records)?;
        }
        Ok(records)
    }

    fn line_end(&self) -> &[u8] {
        self.format.line_end.as_deref().unwrap_or(b"\n")
    }

    /// The length of the line end that `rest` starts with.
    fn at_line_end(&self, rest: &[u8]) -> Option<usize> {
        let may_be_crlf = self.is_from_windows || self.line == 1;
        match (self.line_end(), rest) {
            (b"\n", [b'\r', b'\n', ..]) if may_be_crlf && self.format.field_end != b"\r" => Some(2),
            (end, _) => starts_with(rest, end).then_some(end.len()),
        }
    }

    fn next_line(&mut self, end_bytes: usize) -> usize {
        self.is_from_windows |= end_bytes > self.line_end().len();
        self.line += 1;
        end_bytes
    }

    /// Takes a piece from the start of `rest`, and returns its length.
    fn step(&mut self, rest: &[u8], records: &mut Vec<Record>) -> Result<usize> {
        let FileFormat { escape, enclosure, .. } = self.format;
        let is_escape = Some(rest[0]) == escape && rest.len() > 1;
        Ok(match self.place {
            Place::Ignored | Place::BeforeLine => self.pass_over(rest, is_escape),
            Place::BeforeField if Some(rest[0]) == enclosure => {
                self.place = Place::Enclosed;
                1
            }
            Place::BeforeField => {
                self.place = Place::Bare;
                0
            }
            _ if is_escape && escape != enclosure => {
                self.has_null_mark |= rest[1] == b'N';
                self.push(unescape(rest[1]))?;
                2
            }
            Place::Bare => match self.end_field(rest, records)? {
                Some(length) => length,
                None => self.push_bare(rest).map(|()| 1)?,
            },
            Place::Enclosed => self.step_enclosed(rest, records)?,
        })
    }

    fn pass_over(&mut self, rest: &[u8], is_escape: bool) -> usize {
        if self.place == Place::BeforeLine && rest.starts_with(&self.format.line_start) {
            (self.place, self.record.line) = (Place::BeforeField, self.line);
            return self.format.line_start.len();
        }
        let Some(length) = self.at_line_end(rest) else {
            self.has_stray_break |= matches!(rest[0], b'\r' | b'\n');
            return if is_escape && self.place == Place::Ignored { 2 } else { 1 };
        };
        if Some(self.line) == self.format.ignored_lines {
            self.place = Place::BeforeLine;
        }
        self.next_line(length)
    }

    fn step_enclosed(&mut self, rest: &[u8], records: &mut Vec<Record>) -> Result<usize> {
        if Some(rest[0]) != self.format.enclosure {
            self.line += u64::from(starts_with(rest, self.line_end()));
            return self.push(rest[0]).map(|()| 1);
        }
        if rest.get(1) == Some(&rest[0]) {
            return self.push(rest[0]).map(|()| 2);
        }
        if rest.len() == 1 {
            return self.end_record(records).map(|()| 1);
        }
        match self.end_field(&rest[1..], records)? {
            Some(length) => Ok(1 + length),
            // MySQL would read on into the next row.
            None if matches!(rest[1], b'\r' | b'\n') && self.format.line_end.is_none() => {
                Err(self.wrong_line_ends())
            }
            None => self.push(rest[0]).map(|()| 1),
        }
    }

    /// If `rest` starts with a terminator, ends the field or the record, and returns its length.
    fn end_field(&mut self, rest: &[u8], records: &mut Vec<Record>) -> Result<Option<usize>> {
        if let Some(length) = self.at_line_end(rest) {
            self.end_record(records)?;
            return Ok(Some(self.next_line(length)));
        }
        if !starts_with(rest, &self.format.field_end) {
            return Ok(None);
        }
        self.keep_field();
        if self.record.fields.len() > self.width {
            return Err(self.too_many_fields());
        }
        Ok(Some(self.format.field_end.len()))
    }

    fn push_bare(&mut self, rest: &[u8]) -> Result<()> {
        if self.format.line_end.is_none() && rest.starts_with(b"\r\n") {
            let advice = ", unlike in line 1. Make the line ends alike, or add LINES TERMINATED BY \
                '\\n' to keep the CR as data";
            return Err(self.error(Code::TRUNCATED, "CRLF ends the line", advice));
        }
        self.has_stray_break |= matches!(rest[0], b'\r' | b'\n');
        self.push(rest[0])
    }

    fn push(&mut self, byte: u8) -> Result<()> {
        self.field.push(byte);
        self.record_bytes += 1;
        if self.record_bytes > STATEMENT_BYTES_MAX {
            let problem = format!("The row is over {} MiB", STATEMENT_BYTES_MAX >> 20);
            let advice = ": check ENCLOSED BY and LINES TERMINATED BY";
            return Err(self.error(Code::TOO_LARGE, &problem, advice));
        }
        Ok(())
    }

    fn keep_field(&mut self) {
        let field = std::mem::take(&mut self.field);
        let spells_null = self.format.enclosure.is_some() && self.place != Place::Enclosed;
        let is_null = (self.has_null_mark && field.len() == 1) || (spells_null && field == b"NULL");
        self.record.fields.push((!is_null).then_some(field));
        (self.place, self.has_null_mark) = (Place::BeforeField, false);
    }

    fn end_record(&mut self, records: &mut Vec<Record>) -> Result<()> {
        // A line may end with a field's terminator. An empty one is no row, unless it could be.
        let is_empty = self.field.is_empty() && self.place != Place::Enclosed;
        let count = self.record.fields.len();
        if !(is_empty && (count == self.width || (count == 0 && self.width > 1))) {
            self.keep_field();
        }
        match self.record.fields.len() {
            0 => {}
            count if count > self.width => return Err(self.too_many_fields()),
            count if count < self.width => {
                let problem = format!("The row has {count} of its {} fields", self.width);
                return Err(self.error(
                    Code::TOO_FEW_FIELDS,
                    &problem,
                    ": check FIELDS TERMINATED BY",
                ));
            }
            _ => {
                let fields =
                    std::mem::replace(&mut self.record.fields, Vec::with_capacity(count + 1));
                records.push(Record { line: self.record.line, last_line: self.line, fields });
            }
        }
        (self.place, self.record_bytes) = (Place::BeforeLine, 0);
        Ok(())
    }

    fn end_file(&mut self, records: &mut Vec<Record>) -> Result<()> {
        match self.place {
            Place::Enclosed => {
                let advice = ": check ENCLOSED BY, ESCAPED BY and LINES TERMINATED BY";
                Err(self.error(Code::TRUNCATED, "An enclosed field is never closed", advice))
            }
            _ if self.line == 1 && self.has_stray_break => Err(self.wrong_line_ends()),
            Place::Ignored | Place::BeforeLine => Ok(()),
            Place::BeforeField | Place::Bare => self.end_record(records),
        }
    }

    fn too_many_fields(&self) -> Error {
        if self.has_stray_break {
            return self.wrong_line_ends();
        }
        let problem = format!("The row has more than its {} fields", self.width);
        let advice = ": check ENCLOSED BY, or list a @variable for each field to skip";
        self.error(Code::TOO_MANY_FIELDS, &problem, advice)
    }

    fn wrong_line_ends(&self) -> Error {
        let advice = ": set LINES TERMINATED BY to '\\n', '\\r\\n' or '\\r'";
        self.error(Code::TOO_MANY_FIELDS, "The line ends are not the statement's", advice)
    }

    fn error(&self, code: Code, problem: &str, advice: &str) -> Error {
        let is_in_record = !matches!(self.place, Place::Ignored | Place::BeforeLine);
        let line = if is_in_record { self.record.line } else { self.line };
        code.error(format!("{problem} at line {line}{advice}"))
    }
}

/// Most bytes differ from the terminator's first, which is quicker to see.
fn starts_with(text: &[u8], terminator: &[u8]) -> bool {
    text.first() == terminator.first() && text.starts_with(terminator)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_makes_no_difference_where_the_packets_end(
            file in "\u{feff}?((>>)?(\"[a,\n]{0,2}\"|[aé]?|\\\\.),,[aN\"\\\\]{0,2}(\n|\r\n|\r)){0,4}",
            line_end in prop::option::of("\n|\r\n"),
            line_start in "(>>)?",
            ignored_lines in prop::option::of(0..2_u64),
            packet_bytes in 1..5_usize,
        ) {
            let format = FileFormat {
                field_end: b",,".into(),
                enclosure: Some(b'"'),
                line_start: line_start.into(),
                line_end: line_end.map(String::into_bytes),
                ignored_lines,
                ..FileFormat::default()
            };
            let whole = Reader::new(format.clone(), 2).read(file.as_bytes(), true);
            let mut reader = Reader::new(format, 2);
            let packets = file.as_bytes().chunks(packet_bytes).chain([&[][..]]);
            let pieces: Result<Vec<_>> = packets.map(|p| reader.read(p, p.is_empty())).collect();
            prop_assert_eq!(pieces.map(|pieces| pieces.into_iter().flatten().collect()), whole);
        }
    }
}
