//! How fresh a read must be.

use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ConsistencyLevel {
    #[default]
    Strong,
    BoundedStaleness,
    /// OceanBase's name for staleness that is bounded in time alone.
    Weak,
    Session,
    ConsistentPrefix,
    Eventual,
}

/// How far behind a bounded read may be. Both limits hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StalenessBound {
    /// K, or `None` for unlimited.
    pub versions: Option<u64>,
    /// t.
    pub time: Duration,
}

impl ConsistencyLevel {
    pub const ALL: [Self; 6] = [
        Self::Strong,
        Self::BoundedStaleness,
        Self::Weak,
        Self::Session,
        Self::ConsistentPrefix,
        Self::Eventual,
    ];

    /// For error messages.
    pub const CHOICES: &str =
        "STRONG, BOUNDED_STALENESS, WEAK, SESSION, CONSISTENT_PREFIX or EVENTUAL";

    pub fn name(self) -> &'static str {
        match self {
            Self::Strong => "STRONG",
            Self::BoundedStaleness => "BOUNDED_STALENESS",
            Self::Weak => "WEAK",
            Self::Session => "SESSION",
            Self::ConsistentPrefix => "CONSISTENT_PREFIX",
            Self::Eventual => "EVENTUAL",
        }
    }

    /// Takes any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(name))
    }

    /// Whether a read includes everything that its session has written or read before.
    pub fn follows_session(self) -> bool {
        !matches!(self, Self::ConsistentPrefix | Self::Eventual)
    }
}
