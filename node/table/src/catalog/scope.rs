//! Which tenants a statement may reach.

use cluster_config::TenantId;
use serde::{Deserialize, Serialize};
use ttl::Quorum;

use super::Catalog;
use super::tenant::only_sys_can;
use crate::Result;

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
