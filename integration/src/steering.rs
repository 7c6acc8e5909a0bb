//! How a test steers a [node under test](crate::node) from outside its process.
//!
//! Orders go through a file beside the node's data folder, so they hold across restarts. The node
//! answers in its log: that it has taken an order, and that a fault has landed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// Begins the log line that a node writes once a new [`Steering`] is in force.
pub const STEERED: &str = "steered: ";
/// Begins a log line that tells what a fault has just done.
pub const LANDED: &str = "fault landed: ";
/// As [`LANDED`], from a node that then kills itself.
pub const DYING: &str = "fault landed: died ";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Steering {
    /// Keeps the Raft log's writes in memory until they are synced, so that a kill loses them.
    /// Read only when the node starts.
    pub volatile_disk: bool,
    /// The failpoint of a seeded bug to switch on.
    pub bug: Option<String>,
    pub clock_offset_ms: i64,
    /// What the disk says that it has left, whatever it has.
    #[serde(default)]
    pub free_bytes: Option<u64>,
    pub trap: Option<Trap>,
}

/// Something that goes wrong when the node next does the work in question.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trap {
    /// Dies at this failpoint.
    Crash(String),
    /// Sweeps wait between their search and their proposal.
    SlowSweeps,
    /// Dies in a write to the log, and only a part of what was unsynced reaches the disk.
    PowerCut,
    DiskFull,
    SyncError,
    FlushError,
}

impl Steering {
    /// `None` if the node has never been steered.
    pub fn load(data_dir: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(file(data_dir)).ok()?).ok()
    }

    pub fn save(&self, data_dir: &Path) -> io::Result<()> {
        let draft = file(data_dir).with_added_extension("new");
        fs::write(&draft, serde_json::to_vec(self)?)?;
        fs::rename(draft, file(data_dir))
    }

    /// The log line that says that this is in force.
    pub fn receipt(&self) -> String {
        format!("{STEERED}{self:?}")
    }
}

fn file(data_dir: &Path) -> PathBuf {
    data_dir.with_extension("steering")
}
