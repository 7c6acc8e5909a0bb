//! The first pass over a file, which settles how to read it, and the passes that then do.

use std::io::{Read, Seek};

use crate::cell::{CellReader, Habits, NULL_SPELLINGS};
use crate::charset::Charset;
use crate::convention::{Convention, Evidence, Surroundings};
use crate::escapes::Signs;
use crate::layout::{Finder, Layout};
use crate::names::Names;
use crate::records::{Record, Records, Shape};
use crate::text::Decoded;
use crate::{Column, Field, Form, Kind, Notes, Options, Problem, Row, Table, export};

/// How to read one file for one table.
#[derive(Debug)]
pub struct Survey {
    table: Table,
    options: Options,
    charset: Charset,
    shape: Shape,
    habits: Habits,
    conventions: Vec<Convention>,
    present: Vec<bool>,
    notes: Notes,
}

pub struct Rows<'a, F> {
    survey: &'a Survey,
    records: Records<'a, Decoded<&'a mut F>>,
    /// About the file, and the rows that have been read.
    pub notes: Notes,
}

impl Survey {
    pub fn of(
        file: &mut (impl Read + Seek),
        table: Table,
        options: Options,
    ) -> Result<Self, Problem> {
        let (columns, mut notes) = (&table.columns[..], Notes::default());
        let charset = Charset::of(file, options.encoding, &mut notes)?;
        let names = Names::new(columns, &options);
        let finder = Finder { columns, names: &names, options: &options };
        let shape = Shape { layout: finder.layout(charset.open(file)?, &mut notes)?, names };
        let mut records = Records::new(charset.open(file)?, &shape, columns, &options)?;
        let mut findings = Findings::new(columns, &shape.layout);
        // A header's faults explain those of the rows. JSON's names are only known at the end.
        let has_header = matches!(shape.layout, Layout::Csv(_));
        if has_header {
            records.coverage.check(columns, &mut notes)?;
        }
        while let Some(record) = records.next()? {
            findings.add(columns, record);
        }
        if !has_header && findings.last.is_some() {
            records.coverage.check(columns, &mut notes)?;
        }
        if options.backslashes.is_none() {
            findings.backslashes.refuse_doubt()?;
        }
        if options.lines.is_none() {
            findings.refuse_totals(columns)?;
        }
        let conventions = findings.conventions(columns, &options)?;
        let (habits, present) = (findings.habits, records.coverage.present);
        Ok(Self { table, options, charset, shape, habits, conventions, present, notes })
    }

    /// Whether the file has anything for the column at this position.
    pub fn has_column(&self, position: usize) -> bool {
        self.present[position]
    }

    /// Reads the file that was surveyed, from its start.
    pub fn rows<'a, F: Read + Seek>(&'a self, file: &'a mut F) -> Result<Rows<'a, F>, Problem> {
        let text = self.charset.open(file)?;
        let records = Records::new(text, &self.shape, &self.table.columns, &self.options)?;
        Ok(Rows { survey: self, records, notes: self.notes.clone() })
    }
}

impl<F: Read> Rows<'_, F> {
    fn read(&mut self, Record { line, fields }: Record) -> Result<Row, Problem> {
        let Survey { table: Table { columns, zone }, options, conventions, habits, .. } =
            self.survey;
        let cells = columns.iter().zip(conventions).zip(fields);
        let cells = cells.map(|((column, &convention), field)| {
            let mut reader =
                CellReader { column, convention, habits: *habits, zone, options, note: None };
            let cell = reader.read(field);
            if let Some(note) = reader.note {
                self.notes.count(line, &column.name, note);
            }
            cell.map_err(|message| Problem::at(line, message).in_column(&column.name))
        });
        Ok(Row { line, cells: cells.collect::<Result<_, _>>()? })
    }
}

impl<F: Read> Iterator for Rows<'_, F> {
    type Item = Result<Row, Problem>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.records.next().transpose()?.and_then(|record| self.read(record)))
    }
}

/// What the records have shown so far.
struct Findings {
    habits: Habits,
    has_semicolons: bool,
    backslashes: Signs,
    evidence: Vec<Evidence>,
    last: Option<Record>,
}

impl Findings {
    fn new(columns: &[Column], layout: &Layout) -> Self {
        let (quotes_all, separator) = match layout {
            Layout::Csv(sheet) => (sheet.quotes_header, Some(sheet.dialect.separator)),
            Layout::Json => (false, None),
        };
        Self {
            habits: Habits { quotes_all, guards_formulas: true },
            has_semicolons: separator == Some(b';'),
            backslashes: Signs::new(separator),
            evidence: vec![Evidence::default(); columns.len()],
            last: None,
        }
    }

    fn add(&mut self, columns: &[Column], record: Record) {
        for ((column, evidence), field) in
            columns.iter().zip(&mut self.evidence).zip(&record.fields)
        {
            let Some(field @ Field { text, form }) = field else { continue };
            self.backslashes.add(record.line, &column.name, field);
            self.habits.quotes_all &= *form == Form::Quoted;
            if column.kind == Kind::Text && export::is_formula(text) && !text.starts_with('\'') {
                self.habits.guards_formulas = false;
            }
            if *form != Form::JsonValue && !NULL_SPELLINGS.contains(&text.trim()) {
                evidence.add(column.kind, record.line, text.trim());
            }
        }
        self.last = Some(record);
    }

    /// A last row that has a label such as `Total` and otherwise only numbers is no data.
    fn refuse_totals(&self, columns: &[Column]) -> Result<(), Problem> {
        let Some(Record { line, fields }) = &self.last else { return Ok(()) };
        let cells = columns.iter().zip(fields).filter_map(|(c, field)| Some((c, field.as_ref()?)));
        let (labels, sums): (Vec<_>, Vec<_>) = cells
            .filter(|(_, field)| !field.is_blank())
            .partition(|(_, field)| is_total_label(field.text.trim()));
        let is_bare = |field: &Field| field.form == Form::Bare || self.habits.quotes_all;
        if let [(_, label)] = labels[..]
            && is_bare(label)
            && !sums.is_empty()
            && sums.iter().all(|(column, _)| column.kind.is_number())
        {
            let message = format!(
                "this looks like a row of totals. Pass --lines 1-{} to leave it out, or --lines 1- \
                 to load it",
                line - 1
            );
            return Err(Problem::at(*line, message));
        }
        Ok(())
    }

    fn conventions(
        &self,
        columns: &[Column],
        options: &Options,
    ) -> Result<Vec<Convention>, Problem> {
        let found = columns.iter().zip(&self.evidence);
        let kinds = found.clone().map(|(column, evidence)| (column.kind, evidence));
        let around = Surroundings::new(kinds, self.has_semicolons);
        found.map(|(column, evidence)| evidence.settle(column, around, options)).collect()
    }
}

pub fn is_total_label(text: &str) -> bool {
    let labels =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "合计", "总计", "合計"];
    labels.iter().any(|label| text.trim_end_matches(':').eq_ignore_ascii_case(label))
}
