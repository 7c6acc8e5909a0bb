//! The two ways in which a request can fail.

use raftstore::StorageError;

use crate::Error;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    /// Follows from the request and the rows, so every replica agrees.
    #[error(transparent)]
    Refused(#[from] Error),
    /// Happened on this machine only. At apply it stops the node.
    #[error(transparent)]
    Storage(#[from] StorageError),
}

pub(super) fn dangling_entry() -> StorageError {
    StorageError::Undecodable("index entry, whose row is missing".to_owned())
}

impl Failure {
    /// Outside apply, a failed disk fails only the request.
    pub fn into_error(self) -> Error {
        match self {
            Self::Refused(error) => error,
            Self::Storage(error) => error.into(),
        }
    }
}
