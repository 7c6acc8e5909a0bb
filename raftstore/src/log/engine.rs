//! The seam to raft-engine. A test opens the engine on its own `FileSystem` to lose unsynced
//! writes or fill the disk.

use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use raft::eraftpb::Entry;
use raft_engine::env::FileSystem;
use raft_engine::{Config, Engine, LogBatch, MessageExt, Result};

use super::zeroing::Zeroing;

pub trait Disk: Send + Sync {
    fn open_log(&self, config: Config) -> Result<Arc<dyn LogEngine>>;

    /// What this process may still write to the file system that holds `dir`.
    fn free_bytes(&self, dir: &Path) -> io::Result<u64> {
        let space = nix::sys::statvfs::statvfs(dir)?;
        let bytes = u128::from(space.blocks_available()) * u128::from(space.fragment_size());
        Ok(bytes.try_into().unwrap_or(u64::MAX))
    }
}

pub struct SystemDisk;

impl Disk for SystemDisk {
    fn open_log(&self, config: Config) -> Result<Arc<dyn LogEngine>> {
        Ok(Arc::new(Engine::open_with_file_system(config, Arc::new(Zeroing))?))
    }
}

/// A raft-engine on any file system.
pub trait LogEngine: Send + Sync {
    fn write(&self, batch: &mut LogBatch, sync: bool) -> Result<()>;
    fn get(&self, group: u64, key: &[u8]) -> Option<Vec<u8>>;
    /// At least one entry, and then as many as fit in `max_bytes`.
    fn entries(&self, group: u64, range: Range<u64>, max_bytes: usize) -> Result<Vec<Entry>>;
    fn last_index(&self, group: u64) -> Option<u64>;
    fn groups(&self) -> Vec<u64>;
    fn bytes(&self) -> u64;
    fn purge(&self) -> Result<Vec<u64>>;
}

pub struct Entries;

impl MessageExt for Entries {
    type Entry = Entry;

    fn index(entry: &Entry) -> u64 {
        entry.index
    }
}

impl<F: FileSystem> LogEngine for Engine<F> {
    fn write(&self, batch: &mut LogBatch, sync: bool) -> Result<()> {
        Engine::write(self, batch, sync).map(drop)
    }

    fn get(&self, group: u64, key: &[u8]) -> Option<Vec<u8>> {
        Engine::get(self, group, key)
    }

    fn entries(&self, group: u64, range: Range<u64>, max_bytes: usize) -> Result<Vec<Entry>> {
        let (Range { start, end }, mut entries) = (range, Vec::new());
        self.fetch_entries_to::<Entries>(group, start, end, Some(max_bytes), &mut entries)?;
        Ok(entries)
    }

    fn last_index(&self, group: u64) -> Option<u64> {
        Engine::last_index(self, group)
    }

    fn groups(&self) -> Vec<u64> {
        self.raft_groups()
    }

    fn bytes(&self) -> u64 {
        self.get_used_size() as u64
    }

    fn purge(&self) -> Result<Vec<u64>> {
        self.purge_expired_files()
    }
}
