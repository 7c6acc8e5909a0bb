//! The node's one write-ahead log, shared by all its Raft groups.
//!
//! [`engine`] is the seam to raft-engine, [`writer`] the thread that syncs, and [`replica_log`]
//! one group's share as raft-rs sees it, with the group's [`configuration`]. The node's
//! [`identity`] is kept here too, and the [`ledger`] tells a damaged log from a torn one. This file
//! knows which records lie under which key.

mod configuration;
mod engine;
mod identity;
mod ledger;
mod replica_log;
mod writer;
mod zeroing;

use std::path::Path;
use std::sync::Arc;

use cluster_config::TabletId;
use protobuf::Message;
use raft::eraftpb::Entry;
use raft_engine::{Command, LogBatch, ReadableSize};

use crate::StorageError;
use crate::proto::stored::LogState;
pub use configuration::Configuration;
use engine::Entries;
pub use engine::{Disk, LogEngine, SystemDisk};
pub use identity::Identity;
pub use ledger::Ledger;
pub use replica_log::{FOUNDING_INDEX, FOUNDING_TERM, ReplicaLog, size_of_entry};
pub use writer::LogWriter;

/// The group under which the node keeps its own records. No tablet has this id.
const NODE_GROUP: u64 = 0;
const STATE_KEY: &[u8] = b"state";
const FILE_BYTES_MAX: u64 = 8 << 20;
const FILE_BYTES_MIN: u64 = 64 << 10;
/// Writers wait for the compression, and entries do not stay long.
const LZ4_ACCELERATION: usize = 16;

/// A change to one group's log. It reaches the disk whole or not at all.
pub enum LogWrite {
    /// Replaces any entries from the first of these onwards.
    Append { state: LogState, entries: Vec<Entry> },
    /// As `Append`, but drops all older entries, because a snapshot has replaced them.
    Restart { state: LogState, entries: Vec<Entry> },
    /// Drops the entries up to and including `through`.
    Cut { state: LogState, through: u64 },
    /// Drops the group's replica, and bars every generation up to `through` for good. Were one
    /// opened again, it would have forgotten its vote.
    Destroy { through: u32 },
    /// Only bars them, since the replica here is a newer one.
    Bar { through: u32 },
}

impl LogWrite {
    fn add_to(&self, tablet: TabletId, batch: &mut LogBatch) -> Result<(), raft_engine::Error> {
        let group = tablet.0;
        if let Self::Restart { .. } | Self::Destroy { .. } = self {
            batch.add_command(group, Command::Clean);
        }
        match self {
            Self::Append { state, entries } | Self::Restart { state, entries } => {
                batch.add_entries::<Entries>(group, entries)?;
                batch.put_message(group, STATE_KEY.to_vec(), state)
            }
            Self::Cut { state, through } => {
                batch.add_command(group, Command::Compact { index: through + 1 });
                batch.put_message(group, STATE_KEY.to_vec(), state)
            }
            Self::Destroy { through } | Self::Bar { through } => {
                batch.put(NODE_GROUP, tombstone_key(tablet), through.to_be_bytes().into())
            }
        }
    }
}

fn tombstone_key(tablet: TabletId) -> Vec<u8> {
    [b"destroyed/", &tablet.0.to_be_bytes()[..]].concat()
}

#[derive(Clone)]
pub struct Log {
    engine: Arc<dyn LogEngine>,
}

impl Log {
    pub fn open(disk: &dyn Disk, dir: &Path, limit_bytes: u64) -> Result<Self, StorageError> {
        let file_size = ReadableSize((limit_bytes / 8).clamp(FILE_BYTES_MIN, FILE_BYTES_MAX));
        let unicode = dir.to_str().ok_or_else(|| std::io::Error::other("the path is not UTF-8"))?;
        let config = raft_engine::Config {
            dir: unicode.to_owned(),
            target_file_size: file_size,
            // So that a purge acts whenever it is called. The memstore worker decides when.
            purge_threshold: file_size,
            recovery_threads: 1,
            compression_level: Some(LZ4_ACCELERATION),
            ..Default::default()
        };
        Ok(Self { engine: disk.open_log(config)? })
    }

    /// Past the writer's queue, so only for a group that has nothing in it.
    fn write_now(&self, tablet: TabletId, write: &LogWrite) -> Result<(), StorageError> {
        let mut batch = LogBatch::default();
        write.add_to(tablet, &mut batch)?;
        Ok(self.engine.write(&mut batch, true)?)
    }

    /// For a test that decides by itself which writes a crash loses.
    #[cfg(test)]
    pub fn write_unsynced(&self, tablet: TabletId, write: &LogWrite) {
        let mut batch = LogBatch::default();
        write.add_to(tablet, &mut batch).unwrap();
        self.engine.write(&mut batch, false).unwrap();
    }

    pub fn tablets(&self) -> Vec<TabletId> {
        let groups = self.engine.groups().into_iter();
        groups.filter(|&group| group != NODE_GROUP).map(TabletId).collect()
    }

    pub fn state(&self, tablet: TabletId) -> Result<Option<LogState>, StorageError> {
        self.state_of(tablet.0)
    }

    fn state_of<M: Message>(&self, group: u64) -> Result<Option<M>, StorageError> {
        let stored = self.engine.get(group, STATE_KEY);
        Ok(stored.map(|bytes| M::parse_from_bytes(&bytes)).transpose()?)
    }

    /// The newest generation that may never be opened again.
    pub fn destroyed_through(&self, tablet: TabletId) -> Option<u32> {
        let stored = self.engine.get(NODE_GROUP, &tombstone_key(tablet))?;
        Some(stored.try_into().map_or(u32::MAX, u32::from_be_bytes))
    }

    pub fn bytes(&self) -> u64 {
        self.engine.bytes()
    }

    /// Deletes the files that hold only cut entries, and names the tablets that pin the oldest.
    pub fn purge(&self) -> Result<Vec<TabletId>, StorageError> {
        Ok(self.engine.purge()?.into_iter().map(TabletId).collect())
    }
}
