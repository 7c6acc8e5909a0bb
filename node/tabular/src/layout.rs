//! Finds the shape of a file from its first lines: its format, separator and header.
//!
//! The header is the line that names the most columns of the table, and the separator is the one
//! under which it does. So neither is guessed from the look of the data.

use std::cmp::Reverse;
use std::io::BufRead;

use crate::csv::Dialect;
use crate::names::{Names, Slot, listed};
use crate::options::Format;
use crate::problem::excerpt;
use crate::scanner::Scanner;
use crate::{Column, Field, Form, Notes, Options, Problem};

const SEPARATORS: [u8; 4] = *b",;\t|";
const HEAD_BYTES_MAX: u64 = 1 << 20;
const HEAD_LINES_MAX: usize = 100;

#[derive(Clone, Debug)]
pub enum Layout {
    Json,
    Csv(Sheet),
}

#[derive(Clone, Debug)]
pub struct Sheet {
    pub dialect: Dialect,
    /// How many lines come before the rows. The header, if there is one, is the last of them.
    pub rows_after: u64,
    pub headings: Vec<(String, Slot)>,
    /// Whether the header is all in quotes, as it is in a file that quotes everything.
    pub quotes_header: bool,
}

/// One of the first lines, cut at a separator.
struct Candidate {
    line: u64,
    dialect: Dialect,
    fields: Vec<Field>,
}

pub struct Finder<'a> {
    pub columns: &'a [Column],
    pub names: &'a Names,
    pub options: &'a Options,
}

impl Finder<'_> {
    pub fn layout(&self, text: impl BufRead, notes: &mut Notes) -> Result<Layout, Problem> {
        let (mut lines, fault) = head(text, self.options.skip_lines.unwrap_or(0));
        lines.retain(|(_, line)| !line.trim().is_empty());
        let first = lines.first().map_or("", |(_, line)| line.trim());
        let after_bracket = first.strip_prefix('[').map(str::trim_start);
        let looks_like_json = first.starts_with('{')
            || after_bracket.is_some_and(|rest| rest.is_empty() || rest.starts_with(['{', ']']));
        match self.options.format {
            Some(Format::Json) => return Ok(Layout::Json),
            None if looks_like_json && self.options.columns.is_none() => return Ok(Layout::Json),
            _ if lines.is_empty() => {
                return Err(fault.unwrap_or_else(|| Problem::new("the file is empty")));
            }
            _ => {}
        }
        let declared = match first.trim_matches('"').as_bytes() {
            [name @ .., separator] if name.eq_ignore_ascii_case(b"sep=") => Some(*separator),
            name if name.eq_ignore_ascii_case(b"sep=") => Some(b'\t'),
            _ => None,
        };
        let lines = &lines[usize::from(declared.is_some())..];
        let separators = self.options.separator.or(declared).map_or(SEPARATORS.into(), |s| vec![s]);
        let mut candidates = Vec::new();
        for (line, text) in lines {
            candidates.extend(separators.iter().filter_map(|&s| self.cut(*line, text, s)));
        }
        let sheet = match &self.options.columns {
            Some(names) => self.without_header(names, lines, &candidates),
            None => self.with_header(lines, &candidates, notes),
        };
        // Text that could not be decoded may be why no header was found.
        sheet.map(Layout::Csv).map_err(|problem| fault.unwrap_or(problem))
    }

    fn cut(&self, line: u64, text: &str, separator: u8) -> Option<Candidate> {
        let dialect = Dialect::new(separator, self.options);
        let mut fields = Vec::new();
        dialect.read(&mut Scanner::new(text.as_bytes()), &mut fields).ok()?;
        Some(Candidate { line, dialect, fields })
    }

    fn with_header(
        &self,
        lines: &[(u64, String)],
        candidates: &[Candidate],
        notes: &mut Notes,
    ) -> Result<Sheet, Problem> {
        let first_line = lines.first().map_or(1, |(line, _)| *line);
        let is_placed = self.options.skip_lines.is_some();
        let best = candidates
            .iter()
            .filter(|candidate| !is_placed || candidate.line == first_line)
            .map(|candidate| (self.columns_named(&candidate.fields), candidate))
            .min_by_key(|&(named, candidate)| (Reverse(named), candidate.line));
        let Some((1.., header)) = best else {
            if let Some((line, _)) = lines.iter().find(|(_, text)| text.starts_with("{\"")) {
                let message = format!(
                    "this is neither a header nor JSON. If the rows start on line {line}, pass \
                     --skip-lines {}",
                    line - 1
                );
                return Err(Problem::at(first_line, message));
            }
            let columns = listed(self.columns);
            let message = format!(
                "found no header that names the table's columns ({columns}). If the file has \
                 none, list its columns with --columns; if its fields are not separated by a \
                 comma, semicolon, tab or bar, pass --separator; if it is JSON, --format json"
            );
            return Err(Problem::at(first_line, message));
        };
        let above =
            candidates.iter().filter(|c| c.line < header.line && c.dialect == header.dialect);
        for Candidate { line, fields, .. } in above {
            if filled(fields) >= filled(&header.fields) && !fields[0].text.starts_with('#') {
                let (header, before) = (header.line, header.line - 1);
                let message = format!(
                    "this looks like a row, but the header is on line {header}. Pass \
                     --skip-lines {before} to start there, or --columns if there is no header"
                );
                return Err(Problem::at(*line, message));
            }
        }
        if first_line < header.line {
            let (header, title) = (header.line, excerpt(&lines[0].1));
            notes.add(format!("skipped what is above the header on line {header}: {title}"));
        }
        let heading = |field: &Field| (field.text.trim().to_owned(), self.names.slot(&field.text));
        let is_quoted = |field: &Field| field.form == Form::Quoted || field.is_blank();
        let sheet = Sheet {
            dialect: header.dialect,
            rows_after: header.line,
            headings: header.fields.iter().map(heading).collect(),
            quotes_header: header.fields.iter().all(is_quoted),
        };
        self.refuse_repeats(&sheet).map_err(|message| Problem::at(header.line, message))?;
        Ok(sheet)
    }

    fn without_header(
        &self,
        names: &[String],
        lines: &[(u64, String)],
        candidates: &[Candidate],
    ) -> Result<Sheet, Problem> {
        let heading = |name: &String| match self.names.slot(name) {
            _ if name == "-" => Ok((name.clone(), Slot::Skipped)),
            Slot::Unknown | Slot::Nameless => {
                Err(Problem::new(format!("--columns: the table has no column {}", excerpt(name))))
            }
            slot => Ok((name.clone(), slot)),
        };
        let headings = names.iter().map(heading).collect::<Result<Vec<_>, _>>()?;
        let line = lines.first().map_or(1, |(line, _)| *line);
        let fits = |Candidate { fields, .. }: &&Candidate| {
            fields.get(names.len()..).is_some_and(|spare| filled(spare) == 0)
        };
        let fitting: Vec<_> = candidates.iter().filter(|c| c.line == line).filter(fits).collect();
        let (dialect, first_row) = match (&fitting[..], self.options.separator) {
            ([only], _) => (only.dialect, &only.fields[..]),
            ([any, ..], _) if names.len() == 1 => (any.dialect, &any.fields[..]),
            (_, Some(separator)) => (Dialect::new(separator, self.options), &[][..]),
            _ => {
                let count = names.len();
                let message =
                    format!("cannot tell what separates {count} fields: pass --separator");
                return Err(Problem::at(line, message));
            }
        };
        let sheet = Sheet { dialect, rows_after: line - 1, headings, quotes_header: false };
        if self.options.skip_lines.is_none() && 2 * self.columns_named(first_row) > names.len() {
            let message = format!(
                "this looks like a header. Pass --skip-lines {line} to skip it, or --skip-lines \
                 {} to load it",
                line - 1
            );
            return Err(Problem::at(line, message));
        }
        self.refuse_repeats(&sheet).map_err(Problem::new)?;
        Ok(sheet)
    }

    /// How many different columns of the table the fields name.
    fn columns_named(&self, fields: &[Field]) -> usize {
        let mut is_named = vec![false; self.columns.len()];
        for field in fields {
            if let Slot::Column(index) = self.names.slot(&field.text) {
                is_named[index] = true;
            }
        }
        is_named.into_iter().filter(|named| *named).count()
    }

    fn refuse_repeats(&self, sheet: &Sheet) -> Result<(), String> {
        let mut is_named = vec![false; self.columns.len()];
        for (_, slot) in &sheet.headings {
            if let Slot::Column(index) = *slot
                && std::mem::replace(&mut is_named[index], true)
            {
                return Err(format!("column {} is named twice", self.columns[index].name));
            }
        }
        Ok(())
    }
}

fn filled(fields: &[Field]) -> usize {
    fields.iter().filter(|field| !field.is_blank()).count()
}

/// The first lines after those to skip, with their numbers, and why no more could be read.
fn head(text: impl BufRead, skipped: u64) -> (Vec<(u64, String)>, Option<Problem>) {
    let (mut lines, mut text) = (Vec::new(), Scanner::new(text.take(HEAD_BYTES_MAX)));
    let mut read = || {
        while lines.len() < HEAD_LINES_MAX && text.peek()?.is_some() {
            let (line, mut bytes) = (text.line, Vec::new());
            let mut copy = || {
                while text.copy_run(|_| false, &mut bytes)? {}
                text.skip_line()
            };
            let copied = copy();
            if line > skipped {
                lines.push((line, String::from_utf8_lossy(&bytes).into_owned()));
            }
            copied?;
        }
        Ok(())
    };
    let fault = read().err().map(|error: std::io::Error| Problem::at(text.line, error.to_string()));
    (lines, fault)
}
