//! Loads a file into a table.
//!
//! The file is read three times: [`tabular`] surveys it, every value is checked by the `target`'s
//! own rules, and only then does the `sender` load it. So a fault in the file loads nothing. What
//! only the cluster can refuse, such as a duplicate key, stops the load, and the `ledger` then says
//! which lines are in the table.

mod ledger;
mod progress;
mod sender;
mod target;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use indicatif::ProgressBar;
use tabular::{Cell, Lines, Options, Problem, Survey};
use tokio::sync::mpsc;

use self::progress::Tracked;
use self::sender::{Batch, Sender};
use self::target::Target;
use crate::login::Login;
use crate::terminal::{counted, harmless, remark};

const CONNECTIONS: usize = 4;
const NOTHING_LOADED: &str = "Nothing was loaded.";

pub struct Job {
    pub login: Login,
    pub table: String,
    pub file: PathBuf,
    pub duplicates: Duplicates,
    pub time_zone: Option<String>,
    pub only_checks: bool,
    pub reading: Options,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Duplicates {
    /// Stop at it
    Refuse,
    /// Keep the row that was there
    Ignore,
    /// Keep the later row
    Replace,
}

/// Returns a line that says what was done.
pub async fn run(job: Job) -> Result<String> {
    let Job { login, table, file, duplicates, time_zone, only_checks, reading } = job;
    let (began, chosen) = (Instant::now(), reading.lines.clone().unwrap_or_else(Lines::all));
    let target = Target::look_up(&login, &table, time_zone.as_deref()).await?;
    let file = open(&file).with_context(|| format!("cannot read {}", file.display()))?;
    let mut file = Tracked::new(file)?;
    let bar = file.bar.clone();

    let checked = check(&mut file, &target, reading, &bar).map_err(before_loading)?;
    if only_checks {
        return Ok(format!("Checked {}. {NOTHING_LOADED}", counted(checked.rows, "row")));
    }

    // The order of the rows shows in which duplicate is kept, and in the ids that they are given.
    let keeps_order = duplicates != Duplicates::Refuse || checked.generates_ids;
    let positions = target.positions(&checked.survey);
    let (head, tail) = target.around_rows(&positions, duplicates);
    let sender = Sender { head, tail, duplicates };
    let mut connections = Vec::new();
    for _ in 0..if keeps_order { 1 } else { CONNECTIONS } {
        connections.push(target.connect(&login).await.map_err(before_loading)?);
    }
    let can_repeat = target.has_key() && !checked.generates_ids;
    let (batches, queue) = mpsc::channel(1);
    bar.set_message("loading");
    let reader = tokio::task::spawn_blocking(move || {
        read_batches(&mut file, &checked.survey, &positions, &batches)
    });
    let mut ledger = sender.send_all(connections, queue, &bar).await?;
    match reader.await? {
        Ok(rows) if rows == checked.rows => {}
        Ok(_) => ledger.fail("the file changed while it was read".into()),
        Err(problem) => ledger.fail(format!("the file changed while it was read: {problem}")),
    }
    bar.finish_and_clear();
    if let Some(report) = ledger.failure(&chosen, can_repeat) {
        bail!("{}", harmless(&report));
    }
    Ok(ledger.success(duplicates, began.elapsed()))
}

fn before_loading(error: impl Display) -> anyhow::Error {
    anyhow!("{}\n{NOTHING_LOADED}", harmless(&error.to_string()))
}

/// What can be read only once, such as a pipe, is copied to a temporary file.
fn open(path: &Path) -> Result<File> {
    let mut source: Box<dyn Read> = if path == "-" {
        Box::new(io::stdin())
    } else {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "it is a folder");
        if metadata.is_file() {
            return Ok(file);
        }
        Box::new(file)
    };
    let mut copy = tempfile::tempfile()?;
    io::copy(&mut source, &mut copy).context("while copying it to a temporary file")?;
    Ok(copy)
}

struct Checked {
    survey: Survey,
    rows: u64,
    /// Whether any row leaves its `AUTO_INCREMENT` column to the table.
    generates_ids: bool,
}

fn check(
    file: &mut (impl Read + Seek),
    target: &Target,
    options: Options,
    bar: &ProgressBar,
) -> Result<Checked, Problem> {
    bar.set_message("reading");
    let survey = Survey::of(file, target.for_reading(), options)?;
    bar.set_message("checking");
    let (mut rows, mut count, mut generates_ids) = (survey.rows(file)?, 0, false);
    for row in &mut rows {
        let row = row?;
        generates_ids |= target.generates_id(&row);
        target.check(row)?;
        count += 1;
    }
    bar.suspend(|| rows.notes.iter().for_each(|note| remark(format!("note: {}", harmless(&note)))));
    Ok(Checked { survey, rows: count, generates_ids })
}

/// Returns how many rows it read. It stops early if nobody takes the batches.
fn read_batches(
    file: &mut (impl Read + Seek),
    survey: &Survey,
    positions: &[usize],
    batches: &mpsc::Sender<Batch>,
) -> Result<u64, Problem> {
    let (mut batch, mut count) = (Batch::default(), 0);
    for row in survey.rows(file)? {
        let row = row?;
        let cells: Vec<&Cell> = positions.iter().map(|&position| &row.cells[position]).collect();
        count += 1;
        if let Some(full) = batch.push(row.line, &cells)
            && batches.blocking_send(full).is_err()
        {
            return Ok(count);
        }
    }
    if count > 0 {
        _ = batches.blocking_send(batch);
    }
    Ok(count)
}
