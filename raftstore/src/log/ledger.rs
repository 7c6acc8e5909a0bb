//! Tells a damaged log from one whose last write was torn by a crash.
//!
//! raft-engine cannot: it cuts its last file at the first bad batch, whatever follows, and skips
//! all files before a missing one. So each batch carries a tally of the batches and groups so far,
//! and the count of synced batches is copied to a small file beside the log. That file is never
//! synced. It may thus fall short after a power cut, but it never names a batch that a crash could
//! tear, and a log that comes up with less has lost what it had promised to keep.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use cluster_config::TabletId;
use protobuf::Message;
use raft_engine::LogBatch;
use rustc_hash::FxHashSet;

use super::{Log, LogWrite, NODE_GROUP};
use crate::StorageError;
use crate::proto::stored::LogTally;

const FILE_NAME: &str = "synced";
const TALLY_KEY: &[u8] = b"tally";

pub struct Ledger {
    file: File,
    batches: u64,
    groups: FxHashSet<TabletId>,
}

impl Ledger {
    /// Fails if the log in `dir` has lost anything. Nothing may be written to it before this.
    pub fn open(log: &Log, dir: &Path) -> Result<Self, StorageError> {
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).open(dir.join(FILE_NAME))?;
        let tally = log.engine.get(NODE_GROUP, TALLY_KEY).unwrap_or_default();
        let LogTally { batches, groups: groups_had, .. } = LogTally::parse_from_bytes(&tally)?;
        let groups = FxHashSet::from_iter(log.tablets());
        let loss = match read_count(&file) {
            Some(synced) if synced > batches => format!("it ends at batch {batches} of {synced}"),
            _ if groups_had > groups.len() as u64 => {
                format!("it holds {} of {groups_had} replicas", groups.len())
            }
            _ => return Ok(Self { file, batches, groups }),
        };
        Err(StorageError::LogDamaged(loss))
    }

    pub(super) fn count(&mut self, tablet: TabletId, write: &LogWrite) {
        match write {
            LogWrite::Destroy { .. } => _ = self.groups.remove(&tablet),
            LogWrite::Bar { .. } => {}
            _ => _ = self.groups.insert(tablet),
        }
    }

    pub(super) fn add_to(&mut self, batch: &mut LogBatch) -> Result<(), StorageError> {
        self.batches += 1;
        let (batches, groups) = (self.batches, self.groups.len() as u64);
        let tally = LogTally { batches, groups, ..Default::default() };
        Ok(batch.put_message(NODE_GROUP, TALLY_KEY.to_vec(), &tally)?)
    }

    pub(super) fn note_synced(&self) -> Result<(), StorageError> {
        let record = [self.batches, !self.batches].map(u64::to_le_bytes);
        Ok(self.file.write_all_at(record.as_flattened(), 0)?)
    }
}

/// `None` if the file is new, or was itself torn.
fn read_count(file: &File) -> Option<u64> {
    let mut record = [[0; 8]; 2];
    file.read_exact_at(record.as_flattened_mut(), 0).ok()?;
    let [count, inverse] = record.map(u64::from_le_bytes);
    (count == !inverse).then_some(count)
}
