//! What a run sets out to do. It heads the history, so a saved one is judged by the same bounds.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::operation::{Kind, Level};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// One line for the report, such as the commit and the configuration.
    pub title: String,
    /// What a reader of the report should type to make the same run again.
    pub rerun: String,
    /// Fixes each client's choices, but not how the clients interleave.
    pub seed: u64,
    pub workloads: Vec<Workload>,
    /// The SQL addresses of the nodes that the run begins with: 1, 2, 3 and so on.
    pub nodes: Vec<SocketAddr>,
    /// Whether the run must show that faults landed, and that the cluster recovered.
    pub has_faults: bool,
    /// How long a client rests between operations, on average.
    pub pause: Duration,
    /// K, for bounded staleness.
    pub max_stale_versions: u64,
    /// t, for bounded staleness.
    pub max_stale_time: Duration,
    /// How far cluster time may be from the host's. Within this of its expiry, a row may be
    /// present or absent.
    pub clock_error: Duration,
}

impl Plan {
    /// A run with faults, with bounds tight enough that a few seconds of lag exceed them.
    pub fn new(
        title: impl Into<String>,
        seed: u64,
        mut workloads: Vec<Workload>,
        nodes: Vec<SocketAddr>,
    ) -> Self {
        workloads.sort();
        workloads.dedup();
        Self {
            title: title.into(),
            rerun: String::new(),
            seed,
            // The load on the cluster is about the same however many workloads share it.
            pause: Duration::from_millis(10) * (workloads.len() as u32 + 1),
            workloads,
            nodes,
            has_faults: true,
            max_stale_versions: 5,
            max_stale_time: Duration::from_secs(1),
            // A node may follow a clock that is `max_clock_offset` out, and misread it by half that.
            clock_error: Duration::from_secs(1),
        }
    }
}

/// A table, and the clients that use it. Any number of workloads can run at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Workload {
    /// Reads, writes and compare-and-sets of one row at a time.
    Register,
    /// Inserts that must all be there at the end.
    Set,
    /// Increments that must each count once.
    Counter,
    /// One row counts up, and is read on every node at every level.
    Staleness,
    /// Sessions change node at each operation, carrying their token.
    Session,
    /// One writer goes round the rows of a tablet while others scan it.
    Prefix,
    /// Writes and deletes collide on the rows of several tablets.
    Convergence,
    /// Rows expire and are refreshed while TTL tasks sweep them.
    Ttl,
    /// TTL tasks delete a known number of rows.
    TtlCounters,
    /// As `Staleness`, through the document API.
    DocumentStaleness,
    /// As `Session`, through the document API.
    DocumentSession,
    /// A stored procedure moves money between accounts.
    Bank,
}

impl Workload {
    pub const ALL: [Self; 12] = [
        Self::Register,
        Self::Set,
        Self::Counter,
        Self::Staleness,
        Self::Session,
        Self::Prefix,
        Self::Convergence,
        Self::Ttl,
        Self::TtlCounters,
        Self::DocumentStaleness,
        Self::DocumentSession,
        Self::Bank,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Register => "register",
            Self::Set => "set",
            Self::Counter => "counter",
            Self::Staleness => "staleness",
            Self::Session => "session",
            Self::Prefix => "prefix",
            Self::Convergence => "convergence",
            Self::Ttl => "ttl",
            Self::TtlCounters => "ttl-counters",
            Self::DocumentStaleness => "document-staleness",
            Self::DocumentSession => "document-session",
            Self::Bank => "bank",
        }
    }

    pub(crate) fn uses_documents(self) -> bool {
        matches!(self, Self::DocumentStaleness | Self::DocumentSession | Self::Bank)
    }

    /// Whether its clients carry a session token from node to node.
    pub(crate) fn has_sessions(self) -> bool {
        matches!(self, Self::Session | Self::DocumentSession)
    }

    /// Those that its protocol has.
    pub(crate) fn levels(self) -> impl Iterator<Item = Level> + Clone {
        Level::ALL.into_iter().filter(move |&level| level != Level::Weak || !self.uses_documents())
    }

    /// The kinds of operation that must succeed for a run of this workload to prove anything.
    pub(crate) fn kinds(self) -> Vec<Kind> {
        let strong = Kind::Read(Level::Strong);
        match self {
            Self::Register => vec![Kind::Write, Kind::Swap, strong],
            Self::Set => vec![Kind::Write],
            Self::Counter => vec![Kind::Write, strong],
            Self::Staleness
            | Self::Session
            | Self::Prefix
            | Self::DocumentStaleness
            | Self::DocumentSession
            | Self::Bank => self.levels().map(Kind::Read).chain([Kind::Write]).collect(),
            Self::Convergence => vec![Kind::Write, Kind::Read(Level::Eventual)],
            Self::Ttl => vec![Kind::Write, strong, Kind::Task],
            Self::TtlCounters => vec![Kind::Write, Kind::Task],
        }
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Workload {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!("unknown workload '{name}': choose {}", Self::ALL.map(Self::name).join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workload_is_found_by_its_name() {
        for workload in Workload::ALL {
            assert_eq!(workload.to_string().parse(), Ok(workload));
        }
        assert!("queue".parse::<Workload>().unwrap_err().contains("choose register, set"));
    }
}
