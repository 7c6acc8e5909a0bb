//! LOAD DATA LOCAL: takes the client's file a packet at a time.
//!
//! The `reader` cuts it into records, and the `mapping` makes an INSERT of each batch of them.
//! Batches go one after another, so what a failed load has loaded is the start of the file.

mod decoding;
mod mapping;
mod reader;

use std::sync::Arc;

use bytes::Bytes;
use table::consistency::Consistency;
use table::{Code, Error, Result};

use self::mapping::Mapping;
use self::reader::{Reader, Record};
use super::{Answer, Compiled, Executor};
use crate::ast::{Load, Statement};
use crate::error::unsupported;
use crate::offload::Weight;
use crate::plan::Contents;
use crate::session::Level;

/// A packet is read this much at a time, since short lines take many times their size in memory.
const SLICE_BYTES: usize = 64 << 10;
/// These two count memory, not the file's bytes.
const BATCH_BYTES: usize = 2 << 20;
const ROW_BYTES_MAX: usize = 64 << 20;

pub struct Loader {
    file_name: String,
    database: Option<Arc<str>>,
    mapping: Arc<Mapping>,
    /// It is away while it reads.
    reader: Option<Reader>,
    /// Whether the statement says nothing of these, so that the first row may suggest them.
    may_have_header: bool,
    may_have_quotes: bool,
    batch: Vec<Record>,
    batch_bytes: usize,
    loaded: Loaded,
}

#[derive(Default)]
struct Loaded {
    records: u64,
    affected_rows: u64,
    last_line: u64,
    /// The last line of a batch that was sent, and neither acknowledged nor refused whole.
    last_doubtful_line: Option<u64>,
}

impl Executor<'_> {
    /// Finds what faults it can before the client is asked for its file.
    pub(super) async fn load(&mut self, load: &Load, compiled: &Compiled) -> Result<Answer> {
        if compiled.parameters > 0 {
            return Err(unsupported("placeholders in LOAD DATA"));
        }
        let contents = self.look_up(&load.table, compiled, Consistency::STRONG).await?;
        let Contents::Table(table) = contents else {
            return Err(unsupported("LOAD DATA into a view"));
        };
        let mapping = Arc::new(Mapping::new(load, &table.schema));
        let loader = Loader {
            file_name: load.file_name.clone(),
            database: compiled.database.clone(),
            reader: Some(Reader::new(load.format.clone(), mapping.width())),
            mapping,
            may_have_header: load.format.ignored_lines.is_none(),
            may_have_quotes: load.format.enclosure.is_none(),
            batch: Vec::new(),
            batch_bytes: 0,
            loaded: Loaded::default(),
        };
        let sample = Record { line: 0, last_line: 0, fields: vec![None; loader.mapping.width()] };
        let insert = loader.mapping.insert(vec![sample], None)?;
        self.plan(&mut loader.compiled(insert, compiled.text_bytes), Consistency::STRONG).await?;
        Ok(Answer::WantsFile(Box::new(loader)))
    }
}

impl Loader {
    pub fn file_name(&self) -> &str {
        &self.file_name
    }

    pub async fn take(&mut self, executor: &mut Executor<'_>, mut packet: Bytes) -> Result<()> {
        while !packet.is_empty() {
            let slice = packet.split_to(packet.len().min(SLICE_BYTES));
            self.read(executor, slice).await?;
        }
        Ok(())
    }

    pub async fn finish(&mut self, executor: &mut Executor<'_>) -> Result<Answer> {
        self.read(executor, Bytes::new()).await?;
        let Loaded { records, affected_rows, .. } = self.loaded;
        let others = records.abs_diff(affected_rows);
        let (deleted, skipped) = if self.mapping.replaces() { (others, 0) } else { (0, others) };
        let warnings = executor.session.warning_count();
        let info = format!(
            "Records: {records}  Deleted: {deleted}  Skipped: {skipped}  Warnings: {warnings}"
        );
        Ok(Answer::Done { affected_rows, info })
    }

    /// Adds what was loaded to whatever ended the load.
    pub fn explain(&self, error: Error) -> Error {
        let Loaded { records, last_line, last_doubtful_line, .. } = self.loaded;
        let loaded = format!("The {records} rows up to line {last_line} were loaded");
        let outcome = match (records, last_doubtful_line) {
            (0, None) => "Nothing was loaded".into(),
            (0, Some(line)) => format!("Any of the rows up to line {line} may have been loaded"),
            (_, None) => {
                format!("{loaded}, and no others: IGNORE {last_line} LINES goes on from there")
            }
            (_, Some(line)) => format!("{loaded}, and any up to line {line} may have been"),
        };
        let failed_part_way = error.failed_part_way || records > 0;
        Error { message: format!("{error}. {outcome}"), failed_part_way, ..error }
    }

    /// No bytes end the file.
    async fn read(&mut self, executor: &mut Executor<'_>, bytes: Bytes) -> Result<()> {
        let (is_last, weight) = (bytes.is_empty(), Weight::of_statement(bytes.len()));
        let mut reader = self.reader.take().expect("nothing is read after a read is dropped");
        let read = move || (reader.read(&bytes, is_last), reader);
        let (records, reader) = executor.server.offload.run(weight, read).await;
        self.reader = Some(reader);
        for record in records? {
            if self.loaded.records == 0 && self.batch.is_empty() {
                self.inspect_first(executor, &record)?;
            }
            let bytes = self.mapping.footprint_bytes(&record);
            if bytes > ROW_BYTES_MAX {
                let (mib, line) = (ROW_BYTES_MAX >> 20, record.line);
                let message = format!("SET makes the row over {mib} MiB at line {line}");
                return Err(Code::TOO_LARGE.error(message));
            }
            self.batch.push(record);
            self.batch_bytes += bytes;
            if self.batch_bytes >= BATCH_BYTES {
                self.insert_batch(executor).await?;
            }
        }
        if is_last && !self.batch.is_empty() { self.insert_batch(executor).await } else { Ok(()) }
    }

    fn inspect_first(&self, executor: &mut Executor<'_>, record: &Record) -> Result<()> {
        if self.may_have_header && self.mapping.is_header(record) {
            let line = record.line;
            return Err(Code::BAD_VALUE.error(format!(
                "Line {line} names the columns: add IGNORE {line} LINES, or IGNORE 0 LINES if it is \
                 a row"
            )));
        }
        let is_quoted = |field: &Vec<u8>| matches!(field[..], [b'"', .., b'"']);
        if self.may_have_quotes && record.fields.iter().flatten().any(is_quoted) {
            let message = "Quotes around fields were loaded as data: ENCLOSED BY '\"' drops them";
            executor.session.report(Level::Warning, [Code::BAD_VALUE.error(message)]);
        }
        Ok(())
    }

    async fn insert_batch(&mut self, executor: &mut Executor<'_>) -> Result<()> {
        let (batch, bytes) =
            (std::mem::take(&mut self.batch), std::mem::take(&mut self.batch_bytes));
        let lines: Vec<u64> = batch.iter().map(|record| record.line).collect();
        let last_line = batch.last().map_or(0, |record| record.last_line);
        let (mapping, encoding) =
            (Arc::clone(&self.mapping), self.reader.as_ref().and_then(Reader::encoding));
        let insert = move || mapping.insert(batch, encoding);
        let insert = executor.server.offload.run(Weight::of_statement(bytes), insert).await?;
        self.loaded.last_doubtful_line = Some(last_line);
        let answer =
            executor.run_until_current(&mut self.compiled(insert, bytes), Vec::new()).await;
        self.loaded
            .last_doubtful_line
            .take_if(|_| !answer.as_ref().is_err_and(Error::may_have_applied));
        if let Answer::Done { affected_rows, .. } = answer.map_err(|e| at_lines(e, &lines))? {
            self.loaded.affected_rows += affected_rows;
        }
        self.loaded.records += lines.len() as u64;
        self.loaded.last_line = last_line;
        Ok(())
    }

    fn compiled(&self, insert: Statement, text_bytes: usize) -> Compiled {
        Compiled {
            parameters: 0,
            text_bytes,
            has_latin1_arguments: false,
            has_latin1: false,
            statement: Arc::new(insert),
            settings: Vec::new(),
            warnings: Vec::new(),
            database: self.database.clone(),
            plan: None,
        }
    }
}

/// Words an INSERT's error in the lines that its rows came from.
fn at_lines(error: Error, lines: &[u64]) -> Error {
    let named = error.message.rsplit_once(" at row ").and_then(|(problem, row)| {
        Some((problem, lines.get(row.parse::<usize>().ok()?.checked_sub(1)?)?))
    });
    let message = match (named, lines) {
        (Some((problem, line)), _) => format!("{problem} at line {line}"),
        (None, [first, .., last]) => format!("{error}, in the rows of lines {first} to {last}"),
        (None, [line]) => format!("{error}, in the row of line {line}"),
        (None, []) => return error,
    };
    Error { message, ..error }
}
