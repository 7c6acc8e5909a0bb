//! The errors that clients see, under MySQL's and OceanBase's numbers.

mod codes;

use serde::{Deserialize, Serialize};

pub use self::codes::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal, which had no effect, unless [`Error::may_have_applied`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// Whether a statement over several tablets changed some of them. Only the node that took the
    /// statement can know, so this is never sent or stored.
    #[serde(skip)]
    pub failed_part_way: bool,
}

impl Error {
    /// SQL has only the message to say it in, so programs look for these words.
    pub const PART_WAY: &str = "failed part way";

    /// `changed` says what the statement did before it failed.
    pub fn part_way(self, changed: &str) -> Self {
        let message = format!("{self}. The statement {}: {changed}", Self::PART_WAY);
        Self { code: self.code, message, failed_part_way: true }
    }

    pub fn may_have_applied(&self) -> bool {
        self.failed_part_way || self.code == Code::OUTCOME_UNKNOWN
    }
}

impl Code {
    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), failed_part_way: false }
    }
}

impl From<cluster_config::balance::Refusal> for Error {
    fn from(refusal: cluster_config::balance::Refusal) -> Self {
        Code::NOT_ALLOWED.error(format!("Refused: {refusal}"))
    }
}

/// A read of this node's disk failed. At apply that stops the node, but a reader can just be told.
impl From<raftstore::StorageError> for Error {
    fn from(error: raftstore::StorageError) -> Self {
        Code::STORAGE_FAILED.error(error.to_string())
    }
}
