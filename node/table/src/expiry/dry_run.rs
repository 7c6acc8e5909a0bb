//! `EXPLAIN ALTER TABLE … TTL`.

use std::sync::Arc;

use crate::Result;
use crate::catalog::TableName;
use crate::cluster::survey::{Survey, count_all};
use crate::cluster::{Cluster, Deadline};
use crate::expr::Context;
use crate::schema::Alteration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DryRun {
    pub rows: u64,
    /// Those that a task would delete now.
    pub expired: u64,
}

impl Cluster {
    /// Changes nothing, and fails as the alteration itself would.
    pub async fn count_expired_under(
        &self,
        name: TableName,
        alteration: Alteration,
        deadline: Deadline,
    ) -> Result<DryRun> {
        let (catalog, now) = (self.fresh_catalog(deadline).await?, self.now()?);
        let table = catalog.table(name.tenant, &name.database, &name.table)?;
        let zone = &catalog.tenant(name.tenant)?.globals.time_zone;
        let schema =
            Arc::new(table.schema.altered(&alteration, &Context::new(zone.clone(), now), zone)?);

        let surveys = Survey::open_all(self, table, deadline).await;
        let surveys = surveys.into_iter().collect::<Result<Vec<_>>>()?;
        let census = count_all(&surveys, &schema, now, deadline).await?;
        Ok(DryRun { rows: census.rows, expired: census.due() })
    }
}
