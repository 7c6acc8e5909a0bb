//! What an executor proposes to a tablet, and what comes of it.
//!
//! Whether a tablet takes a sweep at all is for its [`Progress`](crate::Progress) to say.

use cluster_config::Timestamp;

use crate::Fence;

/// One step of a task in one tablet: what an executor found from `from` up to `next`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sweep {
    pub fence: Fence,
    /// The checkpoint that the executor started at.
    pub from: Vec<u8>,
    pub expired: Expired,
    /// Where it saw rows to delete, in key order, if their fate depends on their neighbours. Only a
    /// hint: apply judges each row again.
    pub spans: Vec<Span>,
    /// The next checkpoint, or `None` at the end of the tablet.
    pub next: Option<Vec<u8>>,
    /// How many rows the executor examined.
    pub scanned: u64,
    pub spared: Spared,
}

/// The rows that an executor found expired. Apply judges each again, unless it knows that neither
/// the row nor the policy has changed since, and that its own time is past `by`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expired {
    /// Ascending.
    pub keys: Vec<Vec<u8>>,
    /// The last entry that the executor's replica had applied.
    pub as_of: u64,
    /// The latest of their expiries.
    pub by: Timestamp,
}

/// When the rows expire that a sweep passes over. It lets later tasks read less, and has no say
/// in what is deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spared {
    /// Keys, with their rows' expiries.
    pub soonest: Vec<(Vec<u8>, Timestamp)>,
    /// No other row expires before this.
    pub others_from: Timestamp,
}

/// Says nothing.
impl Default for Spared {
    fn default() -> Self {
        Self { soonest: Vec::new(), others_from: Timestamp::MIN }
    }
}

impl Spared {
    pub fn earliest(&self) -> Timestamp {
        self.soonest.iter().map(|&(_, expiry)| expiry).fold(self.others_from, Timestamp::min)
    }
}

/// The keys from `start` up to, but not including, `end`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: Vec<u8>,
    pub end: Vec<u8>,
}

/// The rows that applying a sweep deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Deleted {
    pub expired: u64,
    pub surplus_versions: u64,
}
