//! The rights to watch and steer a tenant, which are the same in SQL and in the console.

use super::{Account, Object, Rights};
use crate::Result;
use crate::catalog::{SYSTEM_DATABASE, Scope};

impl Account {
    /// A view is read as any table is.
    pub fn may_read_view(&self, view: &str) -> Result<()> {
        self.require(Rights::SELECT, Object::Table(SYSTEM_DATABASE, view))
    }

    pub fn may_list_parameters(&self, of: &Scope) -> Result<()> {
        self.require(Rights::PROCESS.only_if(*of != Scope::Implicit), Object::Tenant)
    }

    /// `on` is the tenant, unless a TTL task is triggered for one of the account's own tables.
    pub fn may_alter_system(&self, on: Object<&str>) -> Result<()> {
        self.require(Rights::SUPER, on)
    }
}
