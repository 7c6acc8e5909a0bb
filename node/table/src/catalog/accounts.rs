//! The rules for changing accounts. They are judged with the change itself, so its author's rights
//! cannot be revoked in between.

use cluster_config::TenantId;
use serde::{Deserialize, Serialize};

use super::change::Draft;
use super::tenant::only_sys_can;
use super::{SYSTEM_DATABASE, names};
use crate::access::{Account, Host, Object, Principal, ROOT, Rights, Verifier};
use crate::{Code, Error, Result};

/// A tenant's record holds them all, and is written whole.
const ACCOUNTS_MAX: usize = 1000;
const GRANTS_MAX: usize = 10_000;

/// One statement, which takes effect for all of its users or for none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountChange {
    pub author: Principal,
    /// Whose accounts they are. Only `sys` can name another tenant than its own.
    pub tenant: TenantId,
    pub edits: Vec<(UserName, AccountEdit)>,
    /// `IF EXISTS` or `IF NOT EXISTS`.
    pub is_conditional: bool,
}

/// A name belongs to one account, whatever its host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UserName {
    pub name: String,
    pub host: Host,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AccountEdit {
    Create { verifier: Option<Verifier>, is_locked: bool },
    SetPassword(Option<Verifier>),
    SetLocked(bool),
    Drop,
    Grant(Rights, Object),
    Revoke(Rights, Object),
    RevokeEverything,
}

impl Draft {
    pub fn change_accounts(&mut self, change: AccountChange) -> Result<()> {
        let AccountChange { author, tenant, edits, is_conditional } = change;
        let own = self.catalog.tenant(author.tenant)?.accounts.of(&author)?.clone();
        if tenant != author.tenant {
            if author.tenant != TenantId::SYS {
                return Err(only_sys_can("act on other tenants"));
            }
            own.require(Rights::EVERY, Object::Tenant)?;
        }
        for (user, edit) in &edits {
            let is_own = tenant == author.tenant && user.name == own.name;
            // First, so that only those who manage accounts learn which exist.
            edit.check_author(&own, is_own)?;
            match self.edit_account(tenant, &own, user, edit) {
                Err(error) if is_conditional && error.code == Code::ACCOUNT_STATEMENT_FAILED => {
                    self.accepted.warnings.push(error);
                }
                edited => edited?,
            }
        }
        let accounts = &self.catalog.tenant(tenant)?.accounts;
        let grants: usize = accounts.iter().map(|account| account.grants().count() - 1).sum();
        if accounts.iter().len() > ACCOUNTS_MAX || grants > GRANTS_MAX {
            return Err(Code::NOT_ALLOWED.error(format!(
                "A tenant may have {ACCOUNTS_MAX} accounts, and {GRANTS_MAX} grants on databases \
                 and tables"
            )));
        }
        Ok(())
    }

    fn edit_account(
        &mut self,
        tenant: TenantId,
        author: &Account,
        user: &UserName,
        edit: &AccountEdit,
    ) -> Result<()> {
        let accounts = &mut self.tenant_mut(tenant)?.accounts;
        if let AccountEdit::Create { .. } = edit {
            names::check_user(&user.name)?;
            if accounts.named(&user.name).is_some() {
                return Err(user.failure("already exists"));
            }
            accounts.add(&user.name, user.host);
        }
        let account =
            accounts.named_mut(&user.name).ok_or_else(|| user.failure("does not exist"))?;
        edit.check_subject(author, account, user.host)?;
        match edit {
            AccountEdit::Create { verifier, is_locked } => {
                (account.verifier, account.is_locked) = (*verifier, *is_locked);
            }
            AccountEdit::SetPassword(verifier) => account.verifier = *verifier,
            AccountEdit::SetLocked(is_locked) => account.is_locked = *is_locked,
            AccountEdit::Drop => accounts.remove(&user.name),
            AccountEdit::RevokeEverything => account.revoke_everything(),
            AccountEdit::Grant(rights, on) => {
                check_grantable(*rights, on)?;
                account.set(on.borrowed(), account.granted(on.borrowed()) | *rights);
                self.warn_if_absent(tenant, on)?;
            }
            AccountEdit::Revoke(rights, on) => {
                let warning = revoke(account, *rights, on.borrowed())?;
                self.accepted.warnings.extend(warning);
            }
        }
        Ok(())
    }

    /// A grant may come before its table, but a misspelled name should not pass in silence.
    fn warn_if_absent(&mut self, tenant: TenantId, object: &Object) -> Result<()> {
        let absence = match object.borrowed() {
            Object::Tenant => None,
            Object::Database(name) | Object::Table(name, _)
                if name.eq_ignore_ascii_case(SYSTEM_DATABASE) =>
            {
                None
            }
            Object::Database(name) => self.catalog.tenant(tenant)?.user_database(name).err(),
            Object::Table(database, name) => self.catalog.table(tenant, database, name).err(),
        };
        let warnings = &mut self.accepted.warnings;
        warnings.extend(absence.filter(|it| !warnings.contains(it)));
        Ok(())
    }
}

impl AccountEdit {
    fn check_author(&self, author: &Account, is_own: bool) -> Result<()> {
        match self {
            Self::SetPassword(_) if is_own => Ok(()),
            Self::Grant(rights, on) | Self::Revoke(rights, on) => {
                author.require(*rights | Rights::GRANT_OPTION, on.borrowed())
            }
            _ => author.require(Rights::CREATE_USER, Object::Tenant),
        }
    }

    fn check_subject(&self, author: &Account, subject: &Account, named_host: Host) -> Result<()> {
        let name = &subject.name;
        if named_host == Host::Loopback && subject.host != Host::Loopback {
            return Err(Code::NOT_ALLOWED.error(format!(
                "The account '{name}' is not limited to localhost: name it as '{name}'@'%'"
            )));
        }
        let takes_away = matches!(
            self,
            Self::SetLocked(true) | Self::Drop | Self::Revoke(..) | Self::RevokeEverything
        );
        if takes_away && name == ROOT {
            return Err(Code::NOT_ALLOWED.error("root cannot be dropped, locked, or lose a right"));
        }
        if !matches!(self, Self::Grant(..) | Self::Revoke(..)) && !author.covers(subject) {
            return Err(Code::PRIVILEGE_NEEDED.error(format!(
                "Access denied for user '{}': '{name}' holds rights that it lacks",
                author.name
            )));
        }
        Ok(())
    }
}

impl UserName {
    fn failure(&self, why: &str) -> Error {
        Code::ACCOUNT_STATEMENT_FAILED.error(format!("The account '{:.64}' {why}", self.name))
    }
}

fn check_grantable(rights: Rights, on: &Object) -> Result<()> {
    let (Object::Database(database) | Object::Table(database, _)) = on else { return Ok(()) };
    names::check_database(database)?;
    if let Object::Table(_, table) = on {
        names::check_table(table)?;
    }
    match rights & Rights::TENANT_ONLY {
        Rights::NONE => Ok(()),
        wide => Err(Code::WRONG_GRANT_LEVEL.error(format!("{wide} can be granted only on *.*"))),
    }
}

/// Warns of what the account still holds by a wider grant.
fn revoke(account: &mut Account, rights: Rights, on: Object<&str>) -> Result<Option<Error>> {
    let (granted, name) = (account.granted(on), account.name.clone());
    if granted.is_empty() && on != Object::Tenant {
        return Err(Code::NO_SUCH_GRANT
            .error(format!("There is no grant for user '{name}' on {on}: see SHOW GRANTS")));
    }
    account.set(on, granted - rights);
    let kept = account.rights_on(on) & rights;
    let message = format!("'{name}' still has {kept} on {on} by another grant");
    Ok((!kept.is_empty()).then(|| Code::NO_SUCH_GRANT.error(message)))
}
