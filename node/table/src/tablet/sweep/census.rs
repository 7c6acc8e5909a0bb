//! Counts the rows that are due, and changes nothing.

use cluster_config::Timestamp;
use raftstore::{Source, StorageError};
use serde::{Deserialize, Serialize};

use super::find::{SCANNED_BYTES_MAX, rows_from};
use super::judge::Judge;
use crate::schema::Schema;

const CENSUS_PAGE_ROWS: u64 = 1 << 16;

/// What a task would find in some of a tablet's rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Census {
    pub rows: u64,
    /// Of their keys and values, before compression.
    pub bytes: u64,
    /// As in a task's counts, a row that is both is only surplus.
    pub expired: u64,
    pub surplus_versions: u64,
    /// Of any row, expired yet or not.
    pub earliest_expiry: Option<Timestamp>,
    /// Where the next page starts, or `None` at the end of the tablet.
    pub next: Option<Vec<u8>>,
}

impl Census {
    /// How many rows a task would delete.
    pub fn due(&self) -> u64 {
        self.expired + self.surplus_versions
    }

    /// Adds a later page, or another tablet.
    pub fn merge(&mut self, later: Self) {
        self.rows += later.rows;
        self.bytes += later.bytes;
        self.expired += later.expired;
        self.surplus_versions += later.surplus_versions;
        self.note_expiry(later.earliest_expiry);
        self.next = later.next;
    }

    fn note_expiry(&mut self, expiry: Option<Timestamp>) {
        self.earliest_expiry = self.earliest_expiry.into_iter().chain(expiry).min();
    }
}

/// Counts a page of rows under `schema`'s policy, which need not be the tablet's own. An empty
/// `from` is the start.
pub fn count_expired(
    source: &dyn Source,
    schema: &Schema,
    now: Timestamp,
    from: &[u8],
) -> Result<Census, StorageError> {
    let mut judge = schema.ttl.as_ref().map(|policy| Judge::new(source, policy, now));
    let mut census = Census::default();
    for pair in rows_from(source, from) {
        let (key, row) = pair?;
        if census.rows >= CENSUS_PAGE_ROWS || census.bytes >= SCANNED_BYTES_MAX as u64 {
            census.next = Some(key.to_vec());
            break;
        }
        census.rows += 1;
        census.bytes += (key.len() + row.len()) as u64;
        if let Some(judge) = &mut judge {
            let verdict = judge.judge(&key, &row)?;
            census.surplus_versions += u64::from(verdict.is_surplus);
            census.expired += u64::from(verdict.is_expired && !verdict.is_surplus);
            census.note_expiry(verdict.expiry);
        }
    }
    Ok(census)
}
