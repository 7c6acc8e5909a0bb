//! A wall clock that a test moves from outside the node's process, through a file.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use cluster_config::Timestamp;
use raftstore::{SystemClock, WallClock};

/// The real clock, plus the seconds written in a file beside the node's data folder.
pub struct SteeredClock {
    file: PathBuf,
}

impl SteeredClock {
    pub fn of(data_dir: &Path) -> Self {
        Self { file: data_dir.with_extension("clock") }
    }

    /// Holds from the node's next look at the clock, and across its restarts.
    pub fn set_ahead(&self, ahead: Duration) -> io::Result<()> {
        let draft = self.file.with_added_extension("new");
        fs::write(&draft, ahead.as_secs().to_string())?;
        fs::rename(draft, &self.file)
    }
}

impl WallClock for SteeredClock {
    fn now(&self) -> Timestamp {
        let seconds = fs::read_to_string(&self.file).ok().and_then(|text| text.parse().ok());
        SystemClock.now().saturating_add(Duration::from_secs(seconds.unwrap_or(0)))
    }
}
