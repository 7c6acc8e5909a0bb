//! A tenant, and the rule for which tenants a statement may reach.

use std::sync::Arc;

use cluster_config::parameters::{ConsistencyLevel, Parameters};
use cluster_config::{DatabaseId, TenantId};
use imbl::OrdMap;
use serde::{Deserialize, Serialize};
use ttl::{Quorum, Zone};

use super::names::{self, fold};
use super::{Catalog, Freezes};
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

/// A statement's `TENANT` clause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// There is none.
    Implicit,
    /// `all` or `all_user`.
    AllUser,
    Named(Vec<String>),
}

impl Scope {
    /// Tenants that are named must all be able to act. Otherwise those that cannot are skipped.
    pub(super) fn quorum(&self) -> Quorum {
        if matches!(self, Self::Named(_)) { Quorum::All } else { Quorum::Any }
    }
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

impl Catalog {
    /// The tenants, each once, that a statement of `caller` acts on. Without a clause, `sys` acts
    /// on every user tenant.
    pub fn resolve(&self, caller: TenantId, scope: &Scope) -> Result<Vec<TenantId>> {
        let own = self.tenant(caller)?;
        match (caller, scope) {
            (TenantId::SYS, Scope::Implicit | Scope::AllUser) => {
                Ok(self.user_tenants().map(|tenant| tenant.id).collect())
            }
            (TenantId::SYS, Scope::Named(names)) => {
                let mut ids = Vec::new();
                for name in names {
                    let id = self.tenant_named(name)?.id;
                    if !ids.contains(&id) {
                        ids.push(id);
                    }
                }
                Ok(ids)
            }
            (_, Scope::Implicit) => Ok(vec![caller]),
            (_, Scope::Named(names)) if names.iter().all(|it| own.is_named(it)) => Ok(vec![caller]),
            // The same answer whether or not the other tenant exists.
            _ => Err(only_sys_can("act on other tenants")),
        }
    }

    /// Those that [`Self::resolve`] leaves out of all tenants, and that a command should warn of.
    pub(super) fn skipped_as_restoring(&self, caller: TenantId, scope: &Scope) -> Vec<TenantId> {
        let means_all = caller == TenantId::SYS && scope.quorum() == Quorum::Any;
        self.all_tenants().filter(|it| means_all && it.restoring).map(|it| it.id).collect()
    }
}

pub(crate) fn only_sys_can(action: &str) -> crate::Error {
    Code::PRIVILEGE_NEEDED
        .error(format!("Access denied: only the sys tenant can {action}; log in as root@sys"))
}
