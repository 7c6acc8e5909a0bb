//! Sends batches of rows over several connections, until they end or one fails.

use std::cell::RefCell;
use std::pin::pin;

use anyhow::Result;
use futures_util::future::join_all;
use indicatif::ProgressBar;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Error, ServerError};
use table::Code;
use tabular::{Cell, export};
use tokio::sync::{Mutex, mpsc};

use super::Duplicates;
use super::ledger::Ledger;
use crate::{client, signals};

const BATCH_BYTES: usize = 512 << 10;
const BATCH_ROWS: usize = 4000;

/// Refusals that are not about any one row.
const TROUBLES: [Code; 6] = [
    Code::DISK_FULL,
    Code::OVERLOADED,
    Code::SCHEMA_CHANGED,
    Code::STORAGE_FAILED,
    Code::UNAVAILABLE,
    Code::UNKNOWN_TABLE,
];

#[derive(Default)]
pub struct Batch {
    rows: Vec<Tuple>,
    bytes: usize,
}

/// A row, as SQL.
pub struct Tuple {
    pub line: u64,
    /// The line of the row before, or 0.
    pub after_line: u64,
    text: String,
}

impl Batch {
    /// If the row does not fit, it starts the batch anew, and the full one is returned.
    pub fn push(&mut self, line: u64, cells: &[&Cell]) -> Option<Self> {
        let after_line = self.rows.last().map_or(0, |row| row.line);
        let text = format!("({})", cells.iter().map(|c| literal(c)).collect::<Vec<_>>().join(","));
        let is_full = self.rows.len() == BATCH_ROWS || self.bytes + text.len() > BATCH_BYTES;
        let full = (is_full && !self.rows.is_empty()).then(|| std::mem::take(self));
        self.bytes += text.len();
        self.rows.push(Tuple { line, after_line, text });
        full
    }
}

fn literal(cell: &Cell) -> String {
    match cell {
        Cell::Null => "NULL".into(),
        Cell::Default => "DEFAULT".into(),
        Cell::Text(text) => format!("'{}'", text.replace('\\', r"\\").replace('\'', "''")),
        Cell::Bytes(bytes) => format!("_binary x'{}'", &export::hex(bytes)[2..]),
    }
}

pub struct Sender {
    /// The statement, before and after its rows.
    pub head: String,
    pub tail: String,
    pub duplicates: Duplicates,
}

impl Sender {
    /// After a failure or a Ctrl-C it still waits for the batches in flight, to learn their fate.
    pub async fn send_all(
        &self,
        connections: Vec<Conn>,
        queue: mpsc::Receiver<Batch>,
        bar: &ProgressBar,
    ) -> Result<Ledger> {
        let (queue, ledger) = (Mutex::new(queue), RefCell::new(Ledger::default()));
        let work = async |mut connection: Conn| {
            loop {
                let batch = queue.lock().await.recv().await;
                let Some(batch) = batch.filter(|_| !ledger.borrow().has_failed()) else { break };
                self.send(&mut connection, &batch.rows, &ledger).await;
            }
            _ = connection.disconnect().await;
        };
        {
            let stop = signals::stop_requested()?;
            let mut workers = pin!(join_all(connections.into_iter().map(work)));
            tokio::select! {
                _ = &mut workers => {}
                () = stop => {
                    bar.set_message("stopping");
                    ledger.borrow_mut().fail("interrupted".into());
                    tokio::select! {
                        _ = workers => {}
                        () = signals::stop_requested()? => {}
                    }
                }
            }
        }
        Ok(ledger.into_inner())
    }

    /// A refused batch is halved until the row at fault is alone. The rows before it are loaded.
    async fn send(&self, connection: &mut Conn, rows: &[Tuple], ledger: &RefCell<Ledger>) {
        let mut parts = vec![rows];
        while let Some(part) = parts.pop() {
            let tuples: Vec<&str> = part.iter().map(|row| &*row.text).collect();
            ledger.borrow_mut().sent(part);
            let statement = format!("{}{}{}", self.head, tuples.join(","), self.tail);
            let Err(error) = connection.query_drop(statement).await else {
                ledger.borrow_mut().loaded(part, connection.affected_rows());
                continue;
            };
            let (mut ledger, message) = (ledger.borrow_mut(), client::explain(&error));
            let Some(code) = refusal(&error) else { return ledger.fail(message) };
            ledger.refused(part);
            match part {
                _ if TROUBLES.contains(&code) => return ledger.fail(message),
                [row] => {
                    let is_duplicate =
                        code == Code::DUPLICATE_KEY && self.duplicates == Duplicates::Refuse;
                    let message = message.trim_end_matches(" at row 1");
                    return ledger.fail_at(row.line, message, is_duplicate);
                }
                _ => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
            }
        }
    }
}

/// The error's number, if it is certain that the statement changed nothing.
fn refusal(error: &Error) -> Option<Code> {
    let Error::Server(ServerError { code, message, .. }) = error else { return None };
    let is_certain = ![Code::OUTCOME_UNKNOWN, Code::INTERRUPTED].contains(&Code(*code))
        && !message.contains(table::Error::PART_WAY);
    is_certain.then_some(Code(*code))
}
