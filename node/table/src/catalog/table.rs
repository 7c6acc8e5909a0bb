//! A table as the catalog has it, and the job that its state calls for.

use std::sync::Arc;

use cluster_config::{DatabaseId, NodeId, TableId, TenantId};
use serde::{Deserialize, Serialize};

use super::Tablet;
use crate::schema::{Endings, Schema};
use crate::{Code, Error, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Table {
    pub id: TableId,
    pub tenant: TenantId,
    pub database: DatabaseId,
    pub name: String,
    /// The newest. While the table is [`TableState::Altering`] some tablets have an older one.
    pub schema: Arc<Schema>,
    /// By partition number.
    pub tablets: Vec<Tablet>,
    pub state: TableState,
    /// Set while the tablets are building what `schema` asks for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) endings: Option<Endings>,
    /// The last version that a stored row refused, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) refusal: Option<(u64, Error)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableState {
    Creating,
    Ready,
    Altering,
    Truncating,
    /// The empty table that a TRUNCATE has made. It is being created, but is visible already.
    Renewing,
    /// Truncated. Its name has passed on, and it is dropped as any other.
    Replaced,
    Dropping,
}

/// What must be committed in each of a table's tablets before the table moves on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Job {
    InstallSchema {
        version: u64,
    },
    Retire,
    /// Retires the tablets, to make way for an empty table.
    Replace,
}

/// A table as a statement names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableName {
    pub tenant: TenantId,
    pub database: String,
    pub table: String,
}

impl Table {
    pub(crate) fn is_visible(&self) -> bool {
        !matches!(self.state, TableState::Creating | TableState::Replaced | TableState::Dropping)
    }

    /// Whether each tablet is known to have committed something. A table can be dropped before.
    pub(super) fn is_founded(&self) -> bool {
        !matches!(self.state, TableState::Creating | TableState::Renewing | TableState::Dropping)
    }

    pub fn job(&self) -> Option<Job> {
        match self.state {
            TableState::Ready => None,
            TableState::Creating | TableState::Renewing | TableState::Altering => {
                Some(Job::InstallSchema { version: self.schema.version })
            }
            TableState::Truncating => Some(Job::Replace),
            TableState::Replaced | TableState::Dropping => Some(Job::Retire),
        }
    }

    pub(crate) fn tablet(&self, partition: usize) -> Result<&Tablet> {
        self.tablets.get(partition).ok_or_else(|| {
            let message = format!("Unknown partition 'p{partition}' in table '{}'", self.name);
            Code::UNKNOWN_PARTITION.error(message)
        })
    }

    pub(crate) fn tablets_on(&self, node: NodeId) -> impl Iterator<Item = &Tablet> {
        self.tablets.iter().filter(move |tablet| tablet.hosts.contains(&node))
    }
}
