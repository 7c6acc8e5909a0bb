//! Reads a file's records, and puts each field in the place of its column.

use std::io::BufRead;

use crate::json::{Object, Objects};
use crate::layout::{Layout, Sheet};
use crate::names::{Coverage, Names, Slot};
use crate::problem::excerpt;
use crate::scanner::Scanner;
use crate::{Column, Field, Form, Lines, Options, Problem};

pub struct Record {
    pub line: u64,
    /// One for each of the table's columns.
    pub fields: Vec<Option<Field>>,
}

/// What is known of a file before its records are read.
#[derive(Clone, Debug)]
pub struct Shape {
    pub layout: Layout,
    pub names: Names,
}

pub struct Records<'a, R> {
    text: Scanner<R>,
    shape: &'a Shape,
    columns: &'a [Column],
    options: &'a Options,
    objects: Objects,
    fields: Vec<Field>,
    /// The line of the first row, and how many fields it has.
    first_row: Option<(u64, usize)>,
    pub coverage: Coverage,
}

impl<'a, R: BufRead> Records<'a, R> {
    pub fn new(
        text: R,
        shape: &'a Shape,
        columns: &'a [Column],
        options: &'a Options,
    ) -> Result<Self, Problem> {
        let (mut text, mut coverage) = (Scanner::new(text), Coverage::new(columns));
        let rows_after = match &shape.layout {
            Layout::Json => options.skip_lines.unwrap_or(0),
            Layout::Csv(Sheet { rows_after, headings, .. }) => {
                headings.iter().for_each(|(name, slot)| coverage.add(*rows_after, name, *slot));
                *rows_after
            }
        };
        while text.line <= rows_after && text.peek()?.is_some() {
            text.skip_line().map_err(|error| Problem::at(text.line, error.to_string()))?;
        }
        let (objects, fields) = (Objects::default(), Vec::new());
        Ok(Self { text, shape, columns, options, objects, fields, first_row: None, coverage })
    }

    pub fn next(&mut self) -> Result<Option<Record>, Problem> {
        let last_line = self.options.lines.as_ref().map_or(Lines::END, Lines::last);
        while self.text.line <= last_line {
            match &self.shape.layout {
                Layout::Json => match self.objects.next(&mut self.text)? {
                    Some(object) if self.is_chosen(object.line) => {
                        return self.place_members(object).map(Some);
                    }
                    Some(_) => {}
                    None => break,
                },
                Layout::Csv(sheet) => {
                    let line = self.text.line;
                    sheet.dialect.read(&mut self.text, &mut self.fields).map_err(|error| {
                        Problem::at(line, error.to_string())
                            .in_column(sheet.heading(self.fields.len()))
                    })?;
                    if self.fields.is_empty() {
                        break;
                    }
                    if self.is_chosen(line) && !sheet.is_blank(&self.fields) {
                        return self.place_fields(line, sheet).map(Some);
                    }
                }
            }
        }
        Ok(None)
    }

    fn is_chosen(&self, line: u64) -> bool {
        self.options.lines.as_ref().is_none_or(|lines| lines.contains(line))
    }

    fn place_members(&mut self, Object { line, members }: Object) -> Result<Record, Problem> {
        let mut fields = vec![None; self.columns.len()];
        for (key, field) in members {
            let slot = match self.shape.names.slot(&key) {
                Slot::Nameless => Slot::Unknown,
                slot => slot,
            };
            self.coverage.add(line, &key, slot);
            if let Slot::Column(index) = slot
                && fields[index].replace(field).is_some()
            {
                let problem = Problem::at(line, "the object has it twice");
                return Err(problem.in_column(&self.columns[index].name));
            }
        }
        Ok(Record { line, fields })
    }

    fn place_fields(&mut self, line: u64, sheet: &Sheet) -> Result<Record, Problem> {
        self.check_width(line, sheet)?;
        self.refuse_second_header(line, sheet)?;
        let mut fields = vec![None; self.columns.len()];
        for (position, field) in self.fields.drain(..).enumerate() {
            match sheet.headings.get(position).map_or(Slot::Nameless, |(_, slot)| *slot) {
                Slot::Column(index) => fields[index] = Some(field),
                Slot::Nameless if !field.is_blank() => {
                    let message = format!(
                        "{} is under no heading. If a field holds a {}, it needs quotes; to leave \
                         the column out, pass --skip-column '' or list the others with --columns",
                        excerpt(&field.text),
                        excerpt(&char::from(sheet.dialect.separator).to_string()),
                    );
                    return Err(Problem::at(line, message).in_column(sheet.heading(position)));
                }
                _ => {}
            }
        }
        Ok(Record { line, fields })
    }

    /// Files that were joined end to end have one. Whoever has chosen the lines has seen to it.
    fn refuse_second_header(&self, line: u64, sheet: &Sheet) -> Result<(), Problem> {
        let repeats = |(field, (name, _)): (&Field, &(String, Slot))| {
            field.text.trim_start_matches('\u{feff}').trim() == name
        };
        let is_header = self.fields.iter().zip(&sheet.headings).all(repeats);
        if is_header && self.options.lines.is_none() && self.options.columns.is_none() {
            let message = format!(
                "this repeats the header. Pass --lines 1-{},{}- to leave it out, or --lines 1- to \
                 load it",
                line - 1,
                line + 1
            );
            return Err(Problem::at(line, message));
        }
        Ok(())
    }

    /// A row of another width than the rest has lost a field, or has a separator in one.
    fn check_width(&mut self, line: u64, sheet: &Sheet) -> Result<(), Problem> {
        let width = self.fields.len();
        let (first_line, first_width) = *self.first_row.get_or_insert((line, width));
        let is_named = |(_, slot): &(String, Slot)| *slot != Slot::Nameless;
        let named = sheet.headings.iter().rposition(is_named).map_or(0, |last| last + 1);
        let other = match width {
            _ if self.options.ragged => return Ok(()),
            _ if width < named => format!("there are {named} columns"),
            _ if width != first_width => format!("line {first_line} has {first_width}"),
            _ => return Ok(()),
        };
        let message = format!(
            "the row has {width} field{}, but {other}. If a field holds the separator, it needs \
             quotes; if rows may differ in their empty fields at the end, pass --ragged",
            if width == 1 { "" } else { "s" }
        );
        Err(Problem::at(line, message))
    }
}

impl Sheet {
    fn heading(&self, position: usize) -> String {
        match self.headings.get(position) {
            Some((name, Slot::Column(_))) => name.clone(),
            _ => (position + 1).to_string(),
        }
    }

    /// `""` is an empty string, unless everything is in quotes.
    fn is_blank(&self, fields: &[Field]) -> bool {
        fields
            .iter()
            .all(|field| field.is_blank() && (self.quotes_header || field.form == Form::Bare))
    }
}
