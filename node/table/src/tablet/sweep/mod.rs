//! Deletes expired rows.
//!
//! An executor [finds](find_expired) them on one replica, outside Raft. It reads no row if the
//! [`outlook`] says that none is due, only those on the [`shortlist`] if that is enough, and else
//! all. It proposes their keys, and says as of which entry it saw them.
//!
//! Apply deletes a row only if it is expired at the entry's stamp, under the policy that the tablet
//! has then. So a row that was refreshed in between survives, and no sweep deletes under a policy
//! that has been replaced. Reading a row costs more than deleting it, so apply reads only those
//! that may have been written since that entry. For the others the executor's verdict still holds.
//!
//! The deletes of rows and of their index entries, the checkpoint and the counters share a batch,
//! which keeps the counts exact.

mod census;
mod find;
mod judge;
mod outlook;
mod shortlist;
mod versions;

pub use census::{Census, count_expired};
use cluster_config::Timestamp;
pub use find::find_expired;
use judge::expiry_of;
pub(super) use outlook::Outlook;
pub use outlook::Prospect;
use raftstore::{Batch, StorageError, failpoints};
pub(super) use shortlist::Shortlist;
use ttl::{Deleted, Expired, Policy, Spared, Sweep};

use super::TabletState;
use super::indexer::Indexer;
use crate::codec::key;
use crate::codec::row::Body;
use crate::failpoints::BUG_SKIP_SWEEP_RECHECK;

pub(super) fn apply(
    mut sweep: Sweep,
    stamp: Timestamp,
    state: &mut TabletState,
    batch: &mut Batch,
) -> Result<(), StorageError> {
    if !state.progress.admits(&sweep) {
        return Ok(());
    }
    let (deleted, survivors) = Default::default();
    let mut reaper = Reaper { batch, indexer: Indexer::of(state), deleted, survivors };
    match swept_policy(state) {
        Some(policy) => {
            reaper.delete_expired(std::mem::take(&mut sweep.expired), policy, stamp)?;
            if let Some(max_versions) = policy.max_versions {
                versions::delete_from_spans(&mut sweep, policy, max_versions, stamp, &mut reaper)?;
            }
        }
        // The rows that it names are spared too.
        None => sweep.spared = Spared::default(),
    }
    let Reaper { deleted, survivors, .. } = reaper;
    state.note_sweep(&sweep, &survivors);
    state.progress.record(&sweep, deleted);
    state.save_progress(batch);
    let rows = state.rows - deleted.expired - deleted.surplus_versions;
    state.set_counts(rows, state.hidden_keys, batch);
    Ok(())
}

fn swept_policy(state: &TabletState) -> Option<&Policy> {
    state.live_schema()?.swept_policy()
}

struct Reaper<'a, 'b> {
    batch: &'a mut Batch<'b>,
    indexer: Option<Indexer<'a>>,
    deleted: Deleted,
    /// The rows that were examined and not deleted, with their expiries.
    survivors: Vec<(Vec<u8>, Timestamp)>,
}

impl Reaper<'_, '_> {
    fn delete_expired(
        &mut self,
        Expired { keys, as_of, by }: Expired,
        policy: &Policy,
        stamp: Timestamp,
    ) -> Result<(), StorageError> {
        let stored = self.batch.stored();
        // Only a row can tell which index entries it has.
        let may_go_unread =
            by <= stamp && self.indexer.is_none() && stored.is_unchanged_since(key::SCHEMA, as_of);
        for key in keys {
            if may_go_unread && stored.is_unchanged_since(&key, as_of) {
                self.batch.delete(key);
                self.deleted.expired += 1;
                continue;
            }
            let Some(row) = stored.get(&key)? else {
                self.survivors.push((key, Timestamp::MAX));
                continue;
            };
            let expiry = expiry_of(&row, policy)?;
            if expiry <= stamp || failpoints::hit(BUG_SKIP_SWEEP_RECHECK) {
                self.delete(key, &row)?;
                self.deleted.expired += 1;
            } else {
                self.survivors.push((key, expiry));
            }
        }
        Ok(())
    }

    fn delete(&mut self, key: Vec<u8>, row: &[u8]) -> Result<(), StorageError> {
        if let Some(indexer) = &mut self.indexer {
            let entries = indexer.entries(&key, Body::of_row(row)?)?;
            entries.into_iter().for_each(|entry| self.batch.delete(entry.key));
        }
        self.batch.delete(key);
        Ok(())
    }
}
