//! Looks for the rows of the next sweep, and changes nothing.

use cluster_config::Timestamp;
use raftstore::{Direction, Pairs, Source, StorageError, failpoints};
use ttl::{Budget, Found, Policy, Search, Span, Spared, Sweep};

use super::judge::{Judge, expiry_of};
use super::swept_policy;
use crate::codec::key;
use crate::codec::row::Body;
use crate::failpoints::BEFORE_SWEEP;
use crate::tablet::TabletState;
use crate::tablet::indexer::Indexer;
use crate::tablet::write::ROW_OVERHEAD_BYTES;

/// A seek costs about as much as stepping over this many rows, so a span bridges such a gap.
const BRIDGED_ROWS_MAX: u64 = 16;

/// Bounds one step where rows or keys are large, as a count of rows cannot.
pub(super) const SCANNED_BYTES_MAX: usize = 16 << 20;

/// The next sweep of a tablet, whose replica here has applied the entry `index`.
///
/// A task's first sweep is empty: it opens the pass, or ends a task that has nothing to do. Each
/// later one gets past a row at least, whatever the budget.
pub fn find_expired(
    source: &dyn Source,
    state: &TabletState,
    index: u64,
    search: &Search,
    now: Timestamp,
) -> Result<Found, StorageError> {
    let mut sweep = Sweep { fence: search.fence, from: search.from.clone(), ..Sweep::default() };
    let Some(policy) = swept_policy(state) else { return Ok(Found { sweep, rows: 0 }) };
    if search.from.is_empty() {
        sweep.next = (state.outlook.earliest <= now).then(|| key::rows().start);
        return Ok(Found { sweep, rows: 0 });
    }
    let budget = search.budget;
    let indexer = Indexer::of(state).filter(|it| it.has_path_index());
    let mut finder =
        Finder { source, state, policy, now, budget, indexer, sweep, due: 0, bytes: 0 };
    match now < state.shortlist.complete_below() && policy.max_versions.is_none() {
        true => finder.go_by_shortlist()?,
        false => finder.scan()?,
    }
    let Finder { mut sweep, due, .. } = finder;
    if !sweep.expired.keys.is_empty() {
        sweep.expired.as_of = index;
    }
    // A replica that lags may lack rows that were written before the pass opened.
    if !state.progress.admits(&sweep) {
        sweep.spared = Spared::default();
    }
    failpoints::hit(BEFORE_SWEEP);
    Ok(Found { sweep, rows: due })
}

struct Finder<'a> {
    source: &'a dyn Source,
    state: &'a TabletState,
    policy: &'a Policy,
    now: Timestamp,
    budget: Budget,
    /// Set for a container, where a row's entries can take far more than the row.
    indexer: Option<Indexer<'a>>,
    sweep: Sweep,
    due: u64,
    bytes: usize,
}

impl Finder<'_> {
    /// Counts the row under `key` as examined, or else ends the sweep before it.
    fn has_room_for(&mut self, key: &[u8]) -> bool {
        let has_room = self.sweep.scanned < self.budget.scanned_max.max(1)
            && self.due < self.budget.deleted_max.max(1)
            && self.bytes < SCANNED_BYTES_MAX;
        match has_room {
            true => self.sweep.scanned += 1,
            false => self.sweep.next = Some(key.to_vec()),
        }
        has_room
    }

    fn name(
        &mut self,
        key: &[u8],
        row: Option<&[u8]>,
        expiry: Timestamp,
    ) -> Result<(), StorageError> {
        let expired = &mut self.sweep.expired;
        expired.keys.push(key.to_vec());
        expired.by = expired.by.max(expiry);
        self.due += 1;
        if let Some((indexer, row)) = self.indexer.as_mut().zip(row) {
            let entries = indexer.entries(key, Body::of_row(row)?)?;
            self.bytes += entries.iter().map(|it| it.key.len() + ROW_OVERHEAD_BYTES).sum::<usize>();
        }
        Ok(())
    }

    /// A row that is listed by mistake is named all the same. Apply then reads and spares it, and
    /// corrects the list.
    fn go_by_shortlist(&mut self) -> Result<(), StorageError> {
        let shortlist = &self.state.shortlist;
        let mut others_from = shortlist.complete_below();
        for (key, listed_expiry) in shortlist.starting_at(&self.sweep.from) {
            if listed_expiry > self.now {
                others_from = others_from.min(listed_expiry);
                continue;
            }
            if !self.has_room_for(key) {
                break;
            }
            let row = self.source.get(key)?;
            self.bytes += key.len() + row.as_ref().map_or(0, |row| row.len());
            let row = row.as_deref();
            self.name(key, row, row.map_or(Ok(Timestamp::MAX), |it| expiry_of(it, self.policy))?)?;
        }
        self.sweep.spared.others_from = others_from;
        Ok(())
    }

    fn scan(&mut self) -> Result<(), StorageError> {
        let mut judge = Judge::new(self.source, self.policy, self.now);
        let (mut soonest, mut others_from) = (self.state.shortlist.draft(), Timestamp::MAX);
        let mut gap = 0;
        for pair in rows_from(self.source, &self.sweep.from) {
            let (key, row) = pair?;
            if !self.has_room_for(&key) {
                break;
            }
            self.bytes += key.len() + row.len();
            let verdict = judge.judge(&key, &row)?;
            let expiry = verdict.expiry.unwrap_or(Timestamp::MAX);
            gap += 1;
            match (verdict.is_due(), self.policy.max_versions) {
                (true, None) => self.name(&key, Some(&row[..]), expiry)?,
                (true, Some(_)) => self.span_over(&key, std::mem::take(&mut gap) - 1),
                (false, None) if soonest.admits(expiry) => {
                    soonest.set(&key, expiry);
                    others_from = others_from.min(soonest.trim(self.state.rows));
                }
                (false, _) => others_from = others_from.min(expiry),
            }
        }
        let soonest = soonest.starting_at(&[]).map(|(key, expiry)| (key.to_vec(), expiry));
        self.sweep.spared = Spared { soonest: soonest.collect(), others_from };
        Ok(())
    }

    /// `gap` rows lie between this one and the last that was due.
    fn span_over(&mut self, key: &[u8], gap: u64) {
        match self.sweep.spans.last_mut() {
            Some(span) if gap <= BRIDGED_ROWS_MAX => span.end = key::after(key),
            _ => self.sweep.spans.push(Span { start: key.to_vec(), end: key::after(key) }),
        }
        self.due += 1;
    }
}

pub(super) fn rows_from<'a>(source: &'a dyn Source, from: &[u8]) -> Pairs<'a> {
    let mut rows = key::rows();
    rows.start = rows.start.max(from.to_vec());
    source.range(&rows, Direction::Forward)
}
