//! Looks for rows that are due, and changes nothing.

use cluster_config::Timestamp;
use raftstore::{Direction, Pairs, Source, StorageError, failpoints};
use serde::{Deserialize, Serialize};
use ttl::{Found, Search, Span, Sweep};

use super::judge::Judge;
use super::swept_policy;
use crate::codec::key;
use crate::failpoints::BEFORE_SWEEP;
use crate::schema::Schema;
use crate::tablet::TabletState;

/// A seek costs about as much as stepping over this many rows, so a span bridges such a gap.
const BRIDGED_ROWS_MAX: u64 = 16;

/// Bounds one step where rows or keys are large, as a count of rows cannot.
const SCANNED_BYTES_MAX: usize = 16 << 20;

const CENSUS_PAGE_ROWS: u64 = 1 << 16;

/// The next sweep of a tablet. It examines at least one row if any is left, whatever the budget.
pub fn find_expired(
    source: &dyn Source,
    state: &TabletState,
    search: &Search,
    now: Timestamp,
) -> Result<Found, StorageError> {
    let mut sweep = Sweep { fence: search.fence, from: search.from.clone(), ..Sweep::default() };
    let Some(policy) = swept_policy(state) else { return Ok(Found { sweep, rows: 0 }) };
    let mut judge = Judge::new(source, policy, now);
    let (mut due, mut gap, mut bytes) = (0, 0, 0);
    for pair in rows_from(source, &search.from) {
        let (key, row) = pair?;
        if sweep.scanned >= search.budget.scanned_max.max(1)
            || due >= search.budget.deleted_max.max(1)
            || bytes >= SCANNED_BYTES_MAX
        {
            sweep.next = Some(key.to_vec());
            break;
        }
        sweep.scanned += 1;
        bytes += key.len() + row.len();
        if !judge.judge(&key, &row)?.is_due() {
            gap += 1;
            continue;
        }
        match sweep.spans.last_mut() {
            Some(span) if gap <= BRIDGED_ROWS_MAX => span.end = key::after(&key),
            _ => sweep.spans.push(Span { start: key.to_vec(), end: key::after(&key) }),
        }
        (due, gap) = (due + 1, 0);
    }
    failpoints::hit(BEFORE_SWEEP);
    Ok(Found { sweep, rows: due })
}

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

fn rows_from<'a>(source: &'a dyn Source, from: &[u8]) -> Pairs<'a> {
    let mut rows = key::rows();
    rows.start = rows.start.max(from.to_vec());
    source.range(&rows, Direction::Forward)
}
