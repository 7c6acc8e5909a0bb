//! From names to databases and tables.
//!
//! A name that the local catalog knows costs no message. One that it does not know may be new, so
//! the meta group is asked before the client is told no.

use std::sync::Arc;
use std::time::Duration;

use cluster_config::TenantId;

use super::{Cluster, Deadline, after};
use crate::Result;
use crate::catalog::{Catalog, SYSTEM_DATABASE, Table};
use crate::consistency::ConsistencyLevel;

/// How long a new connection waits for the meta group before it makes do with the local catalog.
const CONNECTING_WAIT: Duration = Duration::from_secs(2);

impl Cluster {
    /// The database's name as it was created. Like a login, it works without the meta group.
    pub async fn database(
        &self,
        tenant: TenantId,
        name: &str,
        deadline: Deadline,
    ) -> Result<String> {
        if name.eq_ignore_ascii_case(SYSTEM_DATABASE) {
            return Ok(SYSTEM_DATABASE.to_owned());
        }
        let find =
            |catalog: &Catalog| Ok(catalog.tenant(tenant)?.user_database(name)?.name.clone());
        self.find_even_if_cut_off(find, deadline).await
    }

    /// A node that is out of touch with the meta group finds tables for relaxed reads alone.
    pub(super) async fn table(
        &self,
        tenant: TenantId,
        database: &str,
        name: &str,
        level: ConsistencyLevel,
        deadline: Deadline,
    ) -> Result<Arc<Table>> {
        let find = |catalog: &Catalog| catalog.table(tenant, database, name).cloned();
        let known = find(&self.0.catalog.borrow());
        if known.is_ok() && self.trusts_catalog(level == ConsistencyLevel::Strong) {
            return known;
        }
        find(&*self.fresh_catalog(deadline).await?)
    }

    /// The catalog in which to look up what a request at `level` names. A node that is out of touch
    /// with the meta group has one for relaxed reads alone.
    pub async fn catalog_for(
        &self,
        level: ConsistencyLevel,
        deadline: Deadline,
    ) -> Result<Arc<Catalog>> {
        if self.trusts_catalog(level == ConsistencyLevel::Strong) {
            return Ok(self.catalog());
        }
        self.fresh_catalog(deadline).await
    }

    pub(super) fn trusts_catalog(&self, is_strong: bool) -> bool {
        !is_strong || self.0.contact.is_recent()
    }

    pub(super) async fn find_even_if_cut_off<T>(
        &self,
        find: impl Fn(&Catalog) -> Result<T>,
        deadline: Deadline,
    ) -> Result<T> {
        let missing = match find(&self.catalog()) {
            Ok(found) => return Ok(found),
            Err(missing) => missing,
        };
        let fresh = self.fresh_catalog(deadline.min(after(CONNECTING_WAIT))).await;
        fresh.map_or(Err(missing), |catalog| find(&catalog))
    }
}
