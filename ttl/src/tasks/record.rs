//! A row of the task views, live or history.

use std::fmt;
use std::sync::Arc;

use cluster_config::{TableId, TabletId, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Counters, TaskId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// `None` in the tenant's own row.
    pub subject: Option<Subject>,
    pub task: TaskId,
    pub start: Timestamp,
    /// When the record last changed, which is its end once it has ended.
    pub end: Timestamp,
    pub trigger: Trigger,
    pub status: Status,
    pub counters: Counters,
}

/// The tablet that a record is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    /// As it was when the task started: the record outlives the table.
    pub table_name: Arc<str>,
    pub table: TableId,
    pub tablet: TabletId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trigger {
    User,
    Periodic,
}

/// The `STATUS` column. A tenant's row has an `Rs` status until it reaches the history.
///
/// OceanBase also lists `INVALID`, for a stored status that it cannot read. Ebb stores none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    Prepared,
    Running,
    Pending,
    Canceled,
    Finished,
    RsTriggering,
    RsSuspending,
    RsCanceling,
    RsMoving,
}

impl Record {
    /// The `RET_CODE` of every record. A step that fails is tried again, so no task ends in error.
    pub const RET_CODE: &str = "OB_SUCCESS";
}

impl Status {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Canceled | Self::Finished)
    }
}

impl fmt::Display for Trigger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::User => "USER",
            Self::Periodic => "PERIODIC",
        })
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Prepared => "PREPARED",
            Self::Running => "RUNNING",
            Self::Pending => "PENDING",
            Self::Canceled => "CANCELED",
            Self::Finished => "FINISHED",
            Self::RsTriggering => "RS_TRIGGERING",
            Self::RsSuspending => "RS_SUSPENDING",
            Self::RsCanceling => "RS_CANCELING",
            Self::RsMoving => "RS_MOVING",
        })
    }
}
