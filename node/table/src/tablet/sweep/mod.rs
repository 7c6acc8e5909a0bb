//! Deletes expired rows.
//!
//! An executor [finds](find_expired) them on one replica, outside Raft, and proposes the spans of
//! keys in which it saw some. That is only a hint. Apply scans the spans and judges each row again,
//! at the entry's stamp and under the policy that the tablet has then. So a row that was refreshed
//! in between survives, and no sweep deletes under a policy that has been replaced.
//!
//! Spans cost less than keys: they keep entries small, and scanning a row takes a fraction of
//! looking one up.
//!
//! The deletes of rows and of their index entries, the checkpoint and the counters share a batch,
//! which keeps the counts exact.

mod find;
mod judge;

use cluster_config::Timestamp;
pub use find::{Census, count_expired, find_expired};
use judge::{Judge, Verdict};
use raftstore::{Batch, Direction, KeyRange, Source, StorageError, failpoints};
use ttl::{Deleted, Policy, Sweep};

use super::indexer::Indexer;
use super::{TabletState, state, wire};
use crate::codec::key;
use crate::codec::row::Body;
use crate::failpoints::BUG_SKIP_SWEEP_RECHECK;
use crate::proto::tablet as pb;

/// Rows may have been inserted into the spans since they were found. Past this many more than the
/// executor saw, the sweep ends early, and leaves the rest to the next.
const UNFORESEEN_ROWS_MAX: u64 = 4096;

pub(super) fn apply(
    mut sweep: Sweep,
    stamp: Timestamp,
    state: &mut TabletState,
    batch: &mut Batch,
) -> Result<(), StorageError> {
    if !state.progress.admits(&sweep) {
        return Ok(());
    }
    let deleted = match swept_policy(state) {
        Some(policy) => delete_from_spans(&mut sweep, policy, Indexer::of(state), stamp, batch)?,
        None => Deleted::default(),
    };
    state.progress.record(&sweep, deleted);
    state.save_progress(batch);
    let rows = state.rows - deleted.expired - deleted.surplus_versions;
    state.set_counts(rows, state.hidden_keys, batch);
    Ok(())
}

fn swept_policy(state: &TabletState) -> Option<&Policy> {
    state.live_schema()?.ttl.as_ref().filter(|policy| policy.enabled)
}

/// Amends `sweep` where the rows have outgrown what it says.
fn delete_from_spans(
    sweep: &mut Sweep,
    policy: &Policy,
    mut indexer: Option<Indexer>,
    stamp: Timestamp,
    batch: &mut Batch,
) -> Result<Deleted, StorageError> {
    let stored = batch.stored();
    let mut judge = Judge::new(stored, policy, stamp);
    let versions = policy.max_versions.map(|max| SweptVersions::load(stored, sweep, max));
    let mut versions = versions.transpose()?;
    let (mut deleted, mut examined) = (Deleted::default(), 0);
    'spans: for span in &sweep.spans {
        judge.skip_ahead();
        let range = KeyRange { start: span.start.clone(), end: Some(span.end.clone()) };
        for pair in stored.range(&range, Direction::Forward) {
            let (key, row) = pair?;
            if examined == sweep.scanned.saturating_add(UNFORESEEN_ROWS_MAX) {
                sweep.next = Some(key.to_vec());
                break 'spans;
            }
            examined += 1;
            let verdict = judge.judge(&key, &row)?;
            if !verdict.is_due() && !failpoints::hit(BUG_SKIP_SWEEP_RECHECK) {
                continue;
            }
            if versions.as_mut().is_some_and(|versions| versions.note(&key, &verdict)) {
                deleted.surplus_versions += 1;
            } else {
                deleted.expired += 1;
            }
            if let Some(indexer) = &mut indexer {
                let entries = indexer.entries(&key, Body::of_row(&row)?)?;
                entries.into_iter().for_each(|entry| batch.delete(entry.key));
            }
            batch.delete(key.to_vec());
        }
    }
    sweep.scanned = sweep.scanned.max(examined);
    if let Some(versions) = versions {
        batch.put(key::SWEPT_VERSIONS.into(), wire::serialize(&versions.latest));
    }
    Ok(deleted)
}

/// Remembers the versions of an HBase cell that a task has already deleted.
///
/// A version that is both expired and surplus counts as surplus. A sweep may end among a cell's
/// versions, having deleted the newest as expired. If the next forgot those, the two counts would
/// depend on where sweeps happen to end. This never decides whether a version is deleted.
struct SweptVersions {
    max_versions: u64,
    /// As the sweeps before this one left it.
    earlier: pb::SweptVersions,
    latest: pb::SweptVersions,
}

impl SweptVersions {
    fn load(source: &dyn Source, sweep: &Sweep, max_versions: u32) -> Result<Self, StorageError> {
        let mut earlier = pb::SweptVersions::default();
        if !sweep.from.is_empty() {
            earlier = state::record(source, key::SWEPT_VERSIONS)?;
        }
        Ok(Self { max_versions: max_versions.into(), latest: earlier.clone(), earlier })
    }

    /// Notes a deleted version, and says whether it was surplus before the task began.
    fn note(&mut self, key: &[u8], verdict: &Verdict) -> bool {
        let cell = key::without_version(key);
        if self.latest.cell != cell {
            (self.latest.cell, self.latest.deleted) = (cell.to_vec().into(), 0);
        }
        self.latest.deleted += 1;
        let gone = if self.earlier.cell == cell { self.earlier.deleted } else { 0 };
        verdict.newer_versions + gone >= self.max_versions
    }
}
