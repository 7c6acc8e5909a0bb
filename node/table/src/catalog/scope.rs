//! Which tenants a statement may reach.

use cluster_config::TenantId;
use serde::{Deserialize, Serialize};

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
    fn is_named(&self) -> bool {
        matches!(self, Self::Named(_))
    }

    /// Given each tenant's answer, returns the refusals to warn about, or the first if the command
    /// fails. Tenants that are named must all be able to act. Otherwise one is enough.
    pub(super) fn decide<E>(
        &self,
        answers: impl IntoIterator<Item = std::result::Result<(), E>>,
    ) -> std::result::Result<Vec<E>, E> {
        let (mut has_acted, mut refusals) = (false, Vec::new());
        for answer in answers {
            has_acted |= answer.is_ok();
            refusals.extend(answer.err());
        }
        if !refusals.is_empty() && (self.is_named() || !has_acted) {
            return Err(refusals.swap_remove(0));
        }
        Ok(refusals)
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
        let means_all = caller == TenantId::SYS && !scope.is_named();
        self.all_tenants().filter(|it| means_all && it.restoring).map(|it| it.id).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Scope;

    #[test]
    fn named_tenants_act_all_or_none() {
        let named = Scope::Named(Vec::new());
        assert_eq!(named.decide::<char>([Ok(()), Ok(())]), Ok(vec![]));
        assert_eq!(named.decide([Ok(()), Err('b'), Err('c')]), Err('b'));
    }

    #[test]
    fn unnamed_tenants_are_skipped_unless_none_can_act() {
        assert_eq!(Scope::AllUser.decide([Err('a'), Ok(())]), Ok(vec!['a']));
        assert_eq!(Scope::AllUser.decide([Err('a'), Err('b')]), Err('a'));
    }
}
