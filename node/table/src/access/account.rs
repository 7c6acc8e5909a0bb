//! An account, and the one check of its rights.

use std::fmt;
use std::sync::Arc;

use cluster_config::TenantId;
use imbl::OrdMap;
use serde::{Deserialize, Serialize};

use super::{Rights, Verifier};
use crate::catalog::{SYSTEM_DATABASE, fold};
use crate::schema::is_default;
use crate::{Code, Error, Result};

pub const ROOT: &str = "root";

/// Of a login that names none, as in OceanBase.
pub const DEFAULT_TENANT: &str = "sys";

/// The user and the tenant in `user@tenant`.
pub fn split_login(login: &str) -> (&str, &str) {
    login.rsplit_once('@').unwrap_or((login, DEFAULT_TENANT))
}

/// Tells an account from an earlier one of its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AccountId(u64);

/// Who has logged in.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Principal {
    pub tenant: TenantId,
    pub user: Arc<str>,
    pub id: AccountId,
}

/// Where an account's logins may come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Host {
    #[default]
    Any,
    Loopback,
}

/// What a right is held on. The names match in any letter case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Object<Name = String> {
    Tenant,
    Database(Name),
    Table(Name, Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Accounts {
    last_id: AccountId,
    by_name: OrdMap<String, Arc<Account>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub id: AccountId,
    pub name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub host: Host,
    #[serde(default, skip_serializing_if = "is_default")]
    pub verifier: Option<Verifier>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_locked: bool,
    on_tenant: Rights,
    /// By folded name.
    #[serde(default, skip_serializing_if = "is_default")]
    databases: OrdMap<String, DatabaseGrants>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct DatabaseGrants {
    on_database: Rights,
    /// By folded name.
    tables: OrdMap<String, Rights>,
}

impl Default for Accounts {
    fn default() -> Self {
        let root = Account { name: ROOT.into(), on_tenant: Rights::EVERY, ..Account::default() };
        Self { last_id: root.id, by_name: OrdMap::unit(ROOT.into(), Arc::new(root)) }
    }
}

impl Accounts {
    /// By name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Arc<Account>> {
        self.by_name.values()
    }

    pub fn named(&self, name: &str) -> Option<&Arc<Account>> {
        self.by_name.get(name)
    }

    /// Fails once the account has been dropped or locked.
    pub fn of(&self, Principal { user, id, .. }: &Principal) -> Result<&Arc<Account>> {
        let refusal =
            |code: Code, why| code.error(format!("Access denied for user '{user}': {why}"));
        match self.named(user).filter(|account| account.id == *id) {
            None => Err(refusal(Code::LOGIN_DENIED, "the account has been dropped")),
            Some(it) if it.is_locked => Err(refusal(Code::ACCOUNT_LOCKED, "the account is locked")),
            Some(account) => Ok(account),
        }
    }

    /// It has no password and no rights.
    pub(crate) fn add(&mut self, name: &str, host: Host) {
        self.last_id.0 += 1;
        let account = Account { id: self.last_id, name: name.into(), host, ..Account::default() };
        self.by_name.insert(name.into(), Arc::new(account));
    }

    pub(crate) fn named_mut(&mut self, name: &str) -> Option<&mut Account> {
        self.by_name.get_mut(name).map(Arc::make_mut)
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.by_name.remove(name);
    }
}

impl Account {
    /// The answer is the same whether or not the object exists.
    pub fn require(&self, rights: Rights, on: Object<&str>) -> Result<()> {
        if self.on_tenant.includes(rights) {
            return Ok(());
        }
        match rights - self.rights_on(on) {
            Rights::NONE => Ok(()),
            missing => Err(self.denial(&missing, on)),
        }
    }

    /// For what only describes the object.
    pub fn require_any(&self, on: Object<&str>) -> Result<()> {
        if self.sees(on) { Ok(()) } else { Err(self.denial(&"a right", on)) }
    }

    /// Whether the account may know that the object exists.
    pub fn sees(&self, object: Object<&str>) -> bool {
        let has_any = |rights: Rights| !(rights - Rights::CREATE_USER).is_empty();
        let has_tables = |name| self.databases.contains_key(&*fold(name));
        has_any(self.rights_on(object))
            || matches!(object, Object::Database(name) if has_tables(name))
    }

    /// From grants on the object or on what contains it, and what those imply.
    pub fn rights_on(&self, object: Object<&str>) -> Rights {
        let (granted, is_view) = match object {
            Object::Tenant => (self.on_tenant, false),
            Object::Database(database) | Object::Table(database, _) => (
                self.on_tenant | self.granted(Object::Database(database)) | self.granted(object),
                database.eq_ignore_ascii_case(SYSTEM_DATABASE),
            ),
        };
        let watches = !(self.on_tenant & (Rights::PROCESS | Rights::SUPER)).is_empty();
        granted
            | Rights::INDEX.only_if(granted.includes(Rights::ALTER))
            | Rights::PROCESS.only_if(watches)
            | Rights::SELECT.only_if(watches && is_view)
    }

    /// Whether `other` holds nothing that this account lacks.
    pub fn covers(&self, other: &Self) -> bool {
        other.grants().all(|(object, rights)| self.rights_on(object).includes(rights))
    }

    /// From the grant on this very object.
    pub fn granted(&self, object: Object<&str>) -> Rights {
        let within = |database| self.databases.get(&*fold(database));
        let rights = match object {
            Object::Tenant => Some(&self.on_tenant),
            Object::Database(name) => within(name).map(|it| &it.on_database),
            Object::Table(name, table) => within(name).and_then(|it| it.tables.get(&*fold(table))),
        };
        rights.copied().unwrap_or_default()
    }

    /// The tenant's comes first, even if it is empty.
    pub fn grants(&self) -> impl Iterator<Item = (Object<&str>, Rights)> {
        let narrow = self.databases.iter().flat_map(|(database, it)| {
            let tables =
                it.tables.iter().map(|(name, it)| (Object::Table(&**database, &**name), *it));
            [(Object::Database(&**database), it.on_database)].into_iter().chain(tables)
        });
        let narrow = narrow.filter(|(_, rights)| !rights.is_empty());
        [(Object::Tenant, self.on_tenant)].into_iter().chain(narrow)
    }

    /// Replaces the grant on this very object.
    pub(crate) fn set(&mut self, object: Object<&str>, rights: Rights) {
        let (Object::Database(database) | Object::Table(database, _)) = object else {
            self.on_tenant = rights;
            return;
        };
        let database = fold(database).into_owned();
        let mut grants = self.databases.remove(&database).unwrap_or_default();
        match object {
            Object::Table(_, name) if rights.is_empty() => _ = grants.tables.remove(&*fold(name)),
            Object::Table(_, name) => _ = grants.tables.insert(fold(name).into_owned(), rights),
            _ => grants.on_database = rights,
        }
        if !is_default(&grants) {
            self.databases.insert(database, grants);
        }
    }

    pub(crate) fn revoke_everything(&mut self) {
        (self.on_tenant, self.databases) = Default::default();
    }

    fn denial(&self, missing: &dyn fmt::Display, on: Object<&str>) -> Error {
        let code = match on {
            Object::Tenant => Code::PRIVILEGE_NEEDED,
            Object::Database(_) => Code::DATABASE_ACCESS_DENIED,
            Object::Table(..) => Code::TABLE_ACCESS_DENIED,
        };
        code.error(format!("Access denied for user '{}': it needs {missing} on {on}", self.name))
    }
}

impl Host {
    pub fn name(self) -> &'static str {
        match self {
            Self::Any => "%",
            Self::Loopback => "localhost",
        }
    }
}

impl Object {
    pub fn borrowed(&self) -> Object<&str> {
        match self {
            Self::Tenant => Object::Tenant,
            Self::Database(database) => Object::Database(database),
            Self::Table(database, table) => Object::Table(database, table),
        }
    }
}

impl fmt::Display for Object<&str> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tenant => f.write_str("*.*"),
            Self::Database(database) => write!(f, "{database:.64}.*"),
            Self::Table(database, table) => write!(f, "{database:.64}.{table:.64}"),
        }
    }
}
