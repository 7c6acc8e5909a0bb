//! One request of one client, and what came of it.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Workload;

/// Microseconds since the run began, on the harness's monotonic clock.
pub type Micros = i64;
pub type Key = u64;
/// What a row holds. No workload writes [`ABSENT`].
pub type Value = u64;

/// What a read of a missing row returns.
pub const ABSENT: Value = 0;

pub fn micros(duration: Duration) -> Micros {
    duration.as_micros().try_into().unwrap_or(Micros::MAX)
}

/// A moment of the run, for people.
pub fn seconds(time: Micros) -> String {
    format!("{:.3} s", time as f64 / 1e6)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Operation {
    pub workload: Workload,
    /// When it was called.
    pub phase: Phase,
    /// A client that loses its session token goes on under a new number, so this names a session.
    pub client: u32,
    /// The node that was asked.
    pub node: u32,
    /// The node whose replica served a read. SQL is asked only about bounded ones.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replica: Option<u32>,
    /// Taken before the request was sent.
    pub call_us: Micros,
    /// Taken after the answer came, or the client gave up.
    pub return_us: Micros,
    pub action: Action,
    pub outcome: Outcome,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Before the first fault.
    Calm,
    Faults,
    /// Every fault has ended, and the clients go on.
    Healed,
    /// The clients have stopped, and the tables are inspected.
    Final,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Strong,
    BoundedStaleness,
    /// Bounded staleness with K unlimited. Only here does t decide alone.
    Weak,
    Session,
    ConsistentPrefix,
    Eventual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Read {
        key: Key,
        level: Level,
    },
    Scan {
        level: Level,
    },
    Write {
        key: Key,
        value: Value,
    },
    /// Writes a row that expires.
    Lease {
        key: Key,
        value: Value,
        expires_us: Micros,
    },
    Swap {
        key: Key,
        from: Value,
        to: Value,
    },
    Increment {
        key: Key,
    },
    Delete {
        key: Key,
    },
    /// Its outcome is a mismatch if `from` has too little.
    Transfer {
        from: Key,
        to: Key,
        amount: Value,
    },
    /// Starts a TTL task.
    Trigger,
    /// Reads the counters of all TTL tasks, once a last one has run to its end.
    Tally,
    /// Compares the checksums of each tablet's replicas.
    Compare,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    /// A compare-and-set found another value. That is an answer, not a failure.
    Mismatch,
    Value(Value),
    /// In key order.
    Rows(Vec<(Key, Value)>),
    /// In task order.
    Tasks(Vec<TaskCounters>),
    /// What a comparison of replicas objected to.
    Differences(Vec<String>),
    /// Certainly had no effect.
    Refused(String),
    /// May have taken effect, or may yet, however much later.
    Unknown(String),
    /// An answer that no fault excuses, such as a syntax error. Its effect is unknown too.
    Unexpected(String),
}

/// What one TTL task did to a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskCounters {
    pub deleted: u64,
    pub scanned: u64,
}

/// Actions, as coarsely as they are counted to tell whether a run did anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Read(Level),
    Write,
    Swap,
    Task,
}

impl Operation {
    pub fn is_ok(&self) -> bool {
        !self.is_refused() && !self.is_unknown()
    }

    pub fn is_refused(&self) -> bool {
        matches!(self.outcome, Outcome::Refused(_))
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.outcome, Outcome::Unknown(_) | Outcome::Unexpected(_))
    }

    pub fn kind(&self) -> Kind {
        match self.action {
            Action::Read { level, .. } | Action::Scan { level } => Kind::Read(level),
            Action::Write { .. }
            | Action::Lease { .. }
            | Action::Increment { .. }
            | Action::Transfer { .. }
            | Action::Delete { .. } => Kind::Write,
            Action::Swap { .. } => Kind::Swap,
            Action::Trigger | Action::Tally | Action::Compare => Kind::Task,
        }
    }

    /// The level of a read that was answered.
    pub fn level(&self) -> Option<Level> {
        match self.kind() {
            Kind::Read(level) if self.is_ok() => Some(level),
            _ => None,
        }
    }

    /// What it wrote, or may have written.
    pub fn written(&self) -> Option<(Key, Value)> {
        match self.action {
            _ if self.is_refused() || self.outcome == Outcome::Mismatch => None,
            Action::Write { key, value }
            | Action::Lease { key, value, .. }
            | Action::Swap { key, to: value, .. } => Some((key, value)),
            _ => None,
        }
    }

    /// What it found under `key`, if it looked there.
    pub fn found(&self, key: Key) -> Option<Value> {
        match (self.action, &self.outcome) {
            (Action::Read { key: read, .. }, Outcome::Value(value)) if read == key => Some(*value),
            (_, Outcome::Rows(rows)) => {
                Some(rows.binary_search_by_key(&key, |row| row.0).map_or(ABSENT, |at| rows[at].1))
            }
            _ => None,
        }
    }

    /// The rows that it returned.
    pub fn rows(&self) -> impl Iterator<Item = (Key, Value)> {
        let (one, many) = match (self.action, &self.outcome) {
            (Action::Read { key, .. }, Outcome::Value(value)) => (Some((key, *value)), &[][..]),
            (_, Outcome::Rows(rows)) => (None, &rows[..]),
            _ => (None, &[][..]),
        };
        one.into_iter().chain(many.iter().copied()).filter(|&(_, value)| value != ABSENT)
    }
}

impl Level {
    pub const ALL: [Self; 6] = [
        Self::Strong,
        Self::BoundedStaleness,
        Self::Weak,
        Self::Session,
        Self::ConsistentPrefix,
        Self::Eventual,
    ];

    pub(crate) fn is_bounded(self) -> bool {
        matches!(self, Self::BoundedStaleness | Self::Weak)
    }
}

/// As SQL spells it.
impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Strong => "STRONG",
            Self::BoundedStaleness => "BOUNDED_STALENESS",
            Self::Weak => "WEAK",
            Self::Session => "SESSION",
            Self::ConsistentPrefix => "CONSISTENT_PREFIX",
            Self::Eventual => "EVENTUAL",
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Read(level) => write!(f, "{level} reads"),
            Self::Write => f.write_str("writes"),
            Self::Swap => f.write_str("compare-and-sets"),
            Self::Task => f.write_str("TTL triggers"),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Read { key, level } => write!(f, "read key {key} at {level}"),
            Self::Scan { level } => write!(f, "scan at {level}"),
            Self::Write { key, value } => write!(f, "write {value} to key {key}"),
            Self::Lease { key, value, expires_us } => {
                write!(f, "write {value} to key {key}, expiring at {}", seconds(expires_us))
            }
            Self::Swap { key, from, to } => write!(f, "set key {key} to {to} if it holds {from}"),
            Self::Increment { key } => write!(f, "increment key {key}"),
            Self::Delete { key } => write!(f, "delete key {key}"),
            Self::Transfer { from, to, amount } => {
                write!(f, "move {amount} from key {from} to key {to}")
            }
            Self::Trigger => f.write_str("trigger a TTL task"),
            Self::Tally => f.write_str("read the TTL tasks' counters"),
            Self::Compare => f.write_str("compare the replicas' checksums"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const ROWS_SHOWN_MAX: usize = 8;
        match self {
            Self::Done => f.write_str("ok"),
            Self::Mismatch => f.write_str("mismatch"),
            Self::Value(ABSENT) => f.write_str("absent"),
            Self::Value(value) => write!(f, "{value}"),
            Self::Rows(rows) if rows.len() > ROWS_SHOWN_MAX => write!(f, "{} rows", rows.len()),
            Self::Rows(rows) => f.debug_map().entries(rows.iter().copied()).finish(),
            Self::Tasks(tasks) => write!(f, "{} tasks", tasks.len()),
            Self::Differences(differences) => write!(f, "{} differences", differences.len()),
            Self::Refused(why) => write!(f, "refused: {why}"),
            Self::Unknown(why) => write!(f, "unknown: {why}"),
            Self::Unexpected(why) => write!(f, "unexpected: {why}"),
        }
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { workload, client, node, action, outcome, .. } = self;
        let (call, returned) = (seconds(self.call_us), seconds(self.return_us));
        write!(f, "{call} to {returned}, {workload} client {client} on node {node}: ")?;
        write!(f, "{action} -> {outcome}")
    }
}
