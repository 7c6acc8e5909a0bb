//! Applies a sweep to a table with `MaxVersions`, where a row's fate depends on its neighbours.
//!
//! Such a sweep names spans, which apply scans, judging each row in turn.

use cluster_config::Timestamp;
use raftstore::{Direction, KeyRange, Source, StorageError, failpoints};
use ttl::{Policy, Sweep};

use super::Reaper;
use super::judge::{Judge, Verdict};
use crate::codec::key;
use crate::failpoints::BUG_SKIP_SWEEP_RECHECK;
use crate::proto::tablet as pb;
use crate::tablet::{state, wire};

/// Rows may have been inserted into the spans since they were found. Past this many more than the
/// executor saw, the sweep ends early, and leaves the rest to the next.
const UNFORESEEN_ROWS_MAX: u64 = 4096;

/// Amends `sweep` where the rows have outgrown what it says.
pub(super) fn delete_from_spans(
    sweep: &mut Sweep,
    policy: &Policy,
    max_versions: u32,
    stamp: Timestamp,
    reaper: &mut Reaper,
) -> Result<(), StorageError> {
    let stored = reaper.batch.stored();
    let mut judge = Judge::new(stored, policy, stamp);
    let (mut versions, mut examined) = (SweptVersions::load(stored, sweep, max_versions)?, 0);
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
                reaper.survivors.push((key.to_vec(), verdict.expiry.unwrap_or(Timestamp::MAX)));
                continue;
            }
            match versions.note(&key, &verdict) {
                true => reaper.deleted.surplus_versions += 1,
                false => reaper.deleted.expired += 1,
            }
            reaper.delete(key.to_vec(), &row)?;
        }
    }
    sweep.scanned = sweep.scanned.max(examined);
    reaper.batch.put(key::SWEPT_VERSIONS.into(), wire::serialize(&versions.latest));
    Ok(())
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
