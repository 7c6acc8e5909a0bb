//! A tenant as the catalog has it, with its databases and its settings.

use std::sync::Arc;

use cluster_config::parameters::{ConsistencyLevel, Parameters};
use cluster_config::{DatabaseId, TenantId};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};
use ttl::Zone;

use super::Freezes;
use super::names::{self, fold};
use crate::access::Accounts;
use crate::backup::Location;
use crate::schema::is_default;
use crate::value::Collation;
use crate::{Code, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tenant {
    pub id: TenantId,
    pub name: String,
    pub parameters: Parameters,
    pub globals: Globals,
    pub freezes: Freezes,
    /// Signs the document API's requests. `None` until it is first asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document_key: Option<Vec<u8>>,
    /// The key before the last rotation, which signs too until it is discarded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_document_key: Option<Vec<u8>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub accounts: Accounts,
    /// `DATA_BACKUP_DEST`
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backup_destination: Option<Location>,
    /// Hidden until its tablets are loaded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub restoring: bool,
    /// By folded name.
    pub(super) databases: OrdMap<String, Database>,
    /// Hidden, and removed with its last table.
    pub(super) dropping: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Database {
    pub id: DatabaseId,
    pub name: String,
    /// Of the tables that name none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub collation: Collation,
    /// Hidden, and removed with its last table.
    pub(super) dropping: bool,
}

/// What `SET GLOBAL` sets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Globals {
    /// The zone of the daily schedules, of new sessions and of new TTL policies.
    pub time_zone: Zone,
    pub hide_expired_rows: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Global {
    TimeZone(Zone),
    HideExpiredRows(bool),
    /// Another name for the parameter `default_consistency_level`.
    ReadConsistency(ConsistencyLevel),
}

pub(super) const SYS_HOLDS_NO_TABLES: &str =
    "the sys tenant holds no user tables; log in to a user tenant, such as root@test";

impl Tenant {
    pub fn document_keys(&self) -> impl Iterator<Item = &[u8]> {
        [&self.document_key, &self.old_document_key].into_iter().filter_map(Option::as_deref)
    }

    pub fn databases(&self) -> impl Iterator<Item = &Database> {
        self.databases.values().filter(|database| !database.dropping)
    }

    pub fn database(&self, name: &str) -> Option<&Database> {
        self.databases.get(&*fold(name)).filter(|database| !database.dropping)
    }

    /// As [`Self::database`], with the reason why there is none.
    pub(crate) fn user_database(&self, name: &str) -> Result<&Database> {
        self.database(name).ok_or_else(|| {
            let (code, what) = if names::is_system_database(name) {
                (Code::DATABASE_ACCESS_DENIED, "Access denied to the read-only database")
            } else {
                (Code::UNKNOWN_DATABASE, "Unknown database")
            };
            match self.id {
                TenantId::SYS => code.error(format!("{what} '{name:.64}': {SYS_HOLDS_NO_TABLES}")),
                _ => code.error(format!("{what} '{name:.64}'")),
            }
        })
    }

    pub(super) fn unless_restoring(self: &Arc<Self>) -> Result<&Arc<Self>> {
        if !self.restoring {
            return Ok(self);
        }
        let message = format!("Tenant '{}' is being restored", self.name);
        Err(Code::TENANT_RESTORING.error(message))
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

pub(crate) fn only_sys_can(action: &str) -> crate::Error {
    Code::PRIVILEGE_NEEDED
        .error(format!("Access denied: only the sys tenant can {action}; log in as root@sys"))
}
