//! Whether a row is due for deletion. The executor's search and apply both ask here.

use cluster_config::Timestamp;
use raftstore::{Direction, KeyRange, Source, StorageError};
use ttl::Policy;

use crate::codec::key;
use crate::codec::row::Body;

/// Is shown consecutive rows, in key order.
pub(super) struct Judge<'a> {
    source: &'a dyn Source,
    policy: &'a Policy,
    now: Timestamp,
    /// In an HBase table, the cell of the row before. Empty if that row was not shown.
    cell: Vec<u8>,
    /// How many of its versions have gone by.
    versions: u64,
}

pub(super) struct Verdict {
    pub expiry: Option<Timestamp>,
    pub is_expired: bool,
    /// Whether at least `MaxVersions` newer versions of its cell are stored.
    pub is_surplus: bool,
    /// How many are. Counting may stop at `MaxVersions`.
    pub newer_versions: u64,
}

impl Verdict {
    pub fn is_due(&self) -> bool {
        self.is_expired || self.is_surplus
    }
}

impl<'a> Judge<'a> {
    pub fn new(source: &'a dyn Source, policy: &'a Policy, now: Timestamp) -> Self {
        Self { source, policy, now, cell: Vec::new(), versions: 0 }
    }

    /// The next row may not be the one that follows the last.
    pub fn skip_ahead(&mut self) {
        self.cell.clear();
    }

    pub fn judge(&mut self, key: &[u8], row: &[u8]) -> Result<Verdict, StorageError> {
        let expiry = Body::of_row(row)?.expires_at(self.policy)?;
        let is_expired = expiry.is_some_and(|expiry| expiry <= self.now);
        let Some(max_versions) = self.policy.max_versions else {
            return Ok(Verdict { expiry, is_expired, is_surplus: false, newer_versions: 0 });
        };
        let newer_versions = self.newer_versions(key, max_versions)?;
        let is_surplus = newer_versions >= max_versions.into();
        Ok(Verdict { expiry, is_expired, is_surplus, newer_versions })
    }

    /// A scan that starts among a cell's versions looks back at them, so none escapes there.
    fn newer_versions(&mut self, key: &[u8], max_versions: u32) -> Result<u64, StorageError> {
        let cell = key::without_version(key);
        if self.cell != cell {
            self.versions = 0;
            if self.cell.is_empty() {
                let before = KeyRange { start: cell.to_vec(), end: Some(key.to_vec()) };
                for newer in
                    self.source.range(&before, Direction::Forward).take(max_versions as usize)
                {
                    newer?;
                    self.versions += 1;
                }
            }
            cell.clone_into(&mut self.cell);
        }
        self.versions += 1;
        Ok(self.versions - 1)
    }
}

/// A row that never expires does so at the end of time.
pub(super) fn expiry_of(row: &[u8], policy: &Policy) -> Result<Timestamp, StorageError> {
    Ok(Body::of_row(row)?.expires_at(policy)?.unwrap_or(Timestamp::MAX))
}
