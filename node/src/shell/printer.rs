//! Prints one result as its rows arrive.

use std::io::{self, Write};

use mysql_async::Column;
use mysql_async::consts::ColumnType;
use tabular::export::{Value, csv_record};
use unicode_width::UnicodeWidthStr;

use super::spelling::{for_people, json_object};
use crate::grid::{Align, Frame};
use crate::terminal::harmless;

/// A table's rows are held back to be measured, but only this much of them.
const HELD_BYTES_MAX: usize = 4 << 20;
const BINARY_CHARSET: u16 = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    /// A line for each value, as with \G
    Vertical,
    Csv,
    /// An array of objects
    Json,
    /// An object to a line
    Jsonl,
}

pub struct Heading {
    name: String,
    content: Content,
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Numbers,
    Text,
    Json,
    Bytes,
}

impl From<&Column> for Heading {
    fn from(column: &Column) -> Self {
        use ColumnType::*;
        let content = match column.column_type() {
            MYSQL_TYPE_JSON => Content::Json,
            MYSQL_TYPE_DATE | MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP | MYSQL_TYPE_TIME
            | MYSQL_TYPE_YEAR => Content::Text,
            numeric if numeric.is_numeric_type() => Content::Numbers,
            _ if column.character_set() == BINARY_CHARSET => Content::Bytes,
            _ => Content::Text,
        };
        Self { name: column.name_str().into(), content }
    }
}

impl Heading {
    fn value<'v>(&self, cell: &'v mysql_async::Value) -> Value<'v> {
        let mysql_async::Value::Bytes(bytes) = cell else { return Value::Null };
        match (self.content, str::from_utf8(bytes)) {
            (Content::Bytes, _) | (_, Err(_)) => Value::Bytes(bytes),
            (Content::Numbers, Ok(digits)) => Value::Number(digits),
            (Content::Text | Content::Json, Ok(text)) => Value::Text(text),
        }
    }
}

pub struct Printer<W> {
    out: W,
    format: Format,
    /// CSV is exact, except on a terminal.
    is_terminal: bool,
    headings: Vec<Heading>,
    rows: u64,
    frame: Option<Frame>,
    held: Vec<Vec<(String, Align)>>,
    held_bytes: usize,
}

impl<W: Write> Printer<W> {
    pub fn start(
        out: W,
        format: Format,
        is_terminal: bool,
        headings: Vec<Heading>,
    ) -> io::Result<Self> {
        let held = Vec::new();
        let mut printer =
            Self { out, format, is_terminal, headings, rows: 0, frame: None, held, held_bytes: 0 };
        if format == Format::Csv {
            let names: Vec<_> = printer.headings.iter().map(|h| Value::Text(&h.name)).collect();
            printer.csv(&csv_record(&names))?;
        }
        Ok(printer)
    }

    pub fn row(&mut self, cells: &[mysql_async::Value]) -> io::Result<()> {
        self.rows += 1;
        let values = self.headings.iter().zip(cells).map(|(heading, cell)| heading.value(cell));
        let values: Vec<Value<'_>> = values.collect();
        let named = self.headings.iter().zip(values.iter().copied());
        match self.format {
            Format::Table => {
                let cell = |(heading, value): (&Heading, _)| {
                    let is_number = heading.content == Content::Numbers;
                    (for_people(value).into(), if is_number { Align::Right } else { Align::Left })
                };
                let row: Vec<(String, _)> = named.map(cell).collect();
                self.held_bytes += row.iter().map(|c| size_of_val(c) + c.0.len()).sum::<usize>();
                self.held.push(row);
                if self.held_bytes > HELD_BYTES_MAX { self.release() } else { Ok(()) }
            }
            Format::Vertical => {
                let stars = "*".repeat(27);
                writeln!(self.out, "{stars} {}. row {stars}", self.rows)?;
                let widest = self.headings.iter().map(|h| harmless(&h.name).width()).max();
                named.into_iter().try_for_each(|(heading, value)| {
                    let name = harmless(&heading.name);
                    let padding = " ".repeat(widest.unwrap_or(0) - name.width());
                    writeln!(self.out, "{padding}{name}: {}", for_people(value))
                })
            }
            Format::Csv => self.csv(&csv_record(&values)),
            Format::Json | Format::Jsonl => {
                let members = named.map(|(h, value)| (&*h.name, value, h.content == Content::Json));
                let object = json_object(members);
                match (self.format, self.rows) {
                    (Format::Jsonl, _) => writeln!(self.out, "{object}"),
                    (_, 1) => write!(self.out, "[\n{object}"),
                    _ => write!(self.out, ",\n{object}"),
                }
            }
        }
    }

    /// Returns how many rows there were. An array that was cut short is left open, so that it
    /// cannot be taken for the whole.
    pub fn finish(mut self, is_whole: bool) -> io::Result<u64> {
        self.release()?;
        match (self.format, &self.frame) {
            (_, Some(frame)) => writeln!(self.out, "{}", frame.rule())?,
            (Format::Json, _) if !is_whole => writeln!(self.out)?,
            (Format::Json, _) if self.rows == 0 => writeln!(self.out, "[]")?,
            (Format::Json, _) => writeln!(self.out, "\n]")?,
            _ => {}
        }
        self.out.flush().map(|()| self.rows)
    }

    fn csv(&mut self, record: &str) -> io::Result<()> {
        writeln!(self.out, "{}", if self.is_terminal { harmless(record) } else { record.into() })
    }

    /// Prints the rows that are held. If they need wider columns, the headings come again.
    fn release(&mut self) -> io::Result<()> {
        if self.held.is_empty() {
            return Ok(());
        }
        let names = self.headings.iter().map(|h| (harmless(&h.name).into_owned(), Align::Left));
        let names: Vec<_> = names.collect();
        let mut frame = self.frame.clone().unwrap_or_default();
        self.held.iter().chain([&names]).for_each(|row| frame.fit(row));
        if self.frame.as_ref() != Some(&frame) {
            writeln!(self.out, "{}", frame.head(&names))?;
        }
        for row in self.held.drain(..) {
            writeln!(self.out, "{}", frame.row(&row))?;
        }
        (self.frame, self.held_bytes) = (Some(frame), 0);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printer(out: &mut Vec<u8>, format: Format, is_terminal: bool) -> Printer<&mut Vec<u8>> {
        let heading = Heading { name: "t".into(), content: Content::Text };
        Printer::start(out, format, is_terminal, vec![heading]).unwrap()
    }

    #[test]
    fn a_long_table_is_printed_before_it_ends_and_widens_when_it_must() {
        let (mut out, short) = (Vec::new(), "x".repeat(100));
        let mut table = printer(&mut out, Format::Table, false);
        while table.out.is_empty() {
            assert!(table.rows as usize * short.len() <= HELD_BYTES_MAX);
            table.row(&[short.as_str().into()]).unwrap();
        }
        table.row(&[format!("{short}y").into()]).unwrap();
        let rows = table.finish(true).unwrap() as usize;
        let text = String::from_utf8(out).unwrap();
        let widths: Vec<_> = text.lines().map(str::len).collect();
        assert_eq!(widths, [vec![104; 3 + rows - 1], vec![105; 3 + 1 + 1]].concat());
    }

    #[test]
    fn csv_is_exact_except_on_a_terminal() {
        for (is_terminal, expected) in [(false, "t\n\x1b[0m\n"), (true, "t\n\\u{1b}[0m\n")] {
            let mut out = Vec::new();
            printer(&mut out, Format::Csv, is_terminal).row(&["\x1b[0m".into()]).unwrap();
            assert_eq!(out, expected.as_bytes());
        }
    }
}
