//! A time before which no row of the tablet is due, so that a task until then reads none.
//!
//! It is a record of the tablet, and so outlasts a restart. A write can only lower it. To raise it
//! takes a task's whole *pass* over the keys:
//!
//! 1. The first sweep is empty, and opens the pass. Each write from then on counts towards it.
//! 2. Each later sweep was found on a replica that had applied the first, and says when the rows
//!    that it passed over expire. Those that apply examines and keeps count too.
//! 3. At the last, every row has been counted one way or the other.
//!
//! The [`Shortlist`] follows the same passes, and is kept up to date here.

use cluster_config::Timestamp;
use raftstore::{Batch, Source, StorageError};
use ttl::Sweep;

use super::Shortlist;
use super::judge::expiry_of;
use crate::codec::key;
use crate::proto::tablet as pb;
use crate::tablet::{TabletState, wire};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::tablet) struct Outlook {
    pub earliest: Timestamp,
    /// The same for the rows that the open pass has counted.
    pass_earliest: Timestamp,
}

/// Knows nothing.
impl Default for Outlook {
    fn default() -> Self {
        Self { earliest: Timestamp::MIN, pass_earliest: Timestamp::MIN }
    }
}

impl Outlook {
    pub fn load(source: &dyn Source) -> Result<Self, StorageError> {
        let Some(stored) = source.get(key::OUTLOOK)? else { return Ok(Self::default()) };
        let pb::Outlook { earliest, pass_earliest, .. } =
            protobuf::Message::parse_from_bytes(&stored)?;
        Ok(Self { earliest: Timestamp(earliest), pass_earliest: Timestamp(pass_earliest) })
    }

    pub fn save(self, batch: &mut Batch) {
        let (earliest, pass_earliest) = (self.earliest.0, self.pass_earliest.0);
        let record = pb::Outlook { earliest, pass_earliest, ..Default::default() };
        batch.put(key::OUTLOOK.into(), wire::serialize(&record));
    }
}

/// What a task would find, as far as can be told without reading a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Prospect {
    NothingDue,
    RowsDue,
    Unknown,
}

impl TabletState {
    pub fn prospect(&self, now: Timestamp) -> Prospect {
        if self.outlook.earliest > now {
            Prospect::NothingDue
        } else if self.shortlist.starting_at(&[]).any(|(_, expiry)| expiry <= now) {
            Prospect::RowsDue
        } else if self.shortlist.complete_below() > now {
            Prospect::NothingDue
        } else {
            Prospect::Unknown
        }
    }

    pub fn no_expiry_before(&self) -> Timestamp {
        self.outlook.earliest
    }

    /// Of all rows, if that is known without reading any.
    pub fn earliest_listed_expiry(&self) -> Option<Timestamp> {
        self.shortlist.earliest()
    }

    /// Follows the rows that a command has written or deleted, whichever command that is.
    pub(in crate::tablet) fn note_rows(&mut self, batch: &Batch) -> Result<(), StorageError> {
        let schema = self.schema.clone();
        let Some(policy) = schema.as_ref().and_then(|it| it.ttl.as_ref()) else { return Ok(()) };
        for (key, row) in batch.writes().filter(|(key, _)| key::is_row(key)) {
            match row {
                // It may have made an older version of its cell surplus.
                Some(_) if policy.max_versions.is_some() => self.forget_expiries(),
                Some(row) => self.note_row(key, expiry_of(row, policy)?),
                None => self.shortlist.set(key, Timestamp::MAX),
            }
        }
        if self.rows == 0 {
            self.outlook.earliest = Timestamp::MAX;
            self.shortlist = Shortlist::new(Timestamp::MAX);
        }
        self.shortlist.trim(self.rows);
        Ok(())
    }

    fn note_row(&mut self, key: &[u8], expiry: Timestamp) {
        self.outlook.earliest = self.outlook.earliest.min(expiry);
        self.outlook.pass_earliest = self.outlook.pass_earliest.min(expiry);
        self.shortlist.set(key, expiry);
    }

    pub(in crate::tablet) fn forget_expiries(&mut self) {
        (self.outlook, self.shortlist) = Default::default();
    }

    pub(super) fn note_sweep(&mut self, sweep: &Sweep, survivors: &[(Vec<u8>, Timestamp)]) {
        let Self { outlook, shortlist, .. } = self;
        if sweep.from.is_empty() && sweep.next == Some(key::rows().start) {
            outlook.pass_earliest = Timestamp::MAX;
            return shortlist.open_pass();
        }
        let expiries = survivors.iter().map(|&(_, expiry)| expiry).chain([sweep.spared.earliest()]);
        outlook.pass_earliest = expiries.fold(outlook.pass_earliest, Timestamp::min);
        shortlist.absorb(&sweep.spared);
        survivors.iter().for_each(|(key, expiry)| shortlist.set(key, *expiry));
        if sweep.next.is_none() {
            let earliest = outlook.earliest.max(outlook.pass_earliest);
            *outlook = Outlook { earliest, ..Outlook::default() };
            shortlist.close_pass();
        }
    }
}
