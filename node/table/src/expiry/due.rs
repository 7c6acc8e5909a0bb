//! Whether a task would delete anything, so that `kv_ttl_job_interval` starts none in vain.
//!
//! A tablet can mostly tell without reading a row. One that cannot is searched up to the first row
//! that is due. If it has none, its earliest expiry is remembered: until that time, or its next
//! write, it is not read again.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use cluster_config::{TabletId, TenantId, Timestamp};

use crate::Result;
use crate::catalog::{Table, Tablet};
use crate::cluster::survey::Survey;
use crate::cluster::{Cluster, Deadline};
use crate::tablet::{Census, Prospect};

/// How long the search spends on one tablet.
const SEARCH_MAX: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Forecasts(RefCell<HashMap<TabletId, Forecast>>);

/// Nothing is due before `earliest_expiry`, as long as the other two stay as they are.
#[derive(Clone, Copy)]
struct Forecast {
    index: u64,
    schema_version: u64,
    earliest_expiry: Option<Timestamp>,
}

impl Forecasts {
    pub async fn has_rows_due(&self, cluster: &Cluster, tenant: TenantId) -> Result<bool> {
        let (catalog, now) = (cluster.catalog(), cluster.now()?);
        self.0.borrow_mut().retain(|&tablet, _| catalog.table_of(tablet).is_some());
        for table in catalog.tables(tenant).filter(|table| table.is_swept()) {
            for tablet in &table.tablets {
                if self.is_due(cluster, table, tablet, now).await {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    async fn is_due(
        &self,
        cluster: &Cluster,
        table: &Table,
        tablet: &Tablet,
        now: Timestamp,
    ) -> bool {
        let deadline = Deadline::now() + SEARCH_MAX;
        // A task could delete nothing in a tablet that cannot be read.
        let Ok(survey) = Survey::open(cluster, tablet, deadline).await else { return false };
        if survey.summary.prospect != Prospect::Unknown {
            return survey.summary.prospect == Prospect::RowsDue;
        }
        let (index, schema_version) = (survey.summary.index, table.schema.version);
        let known = self.0.borrow().get(&tablet.id).copied();
        if let Some(known) =
            known.filter(|it| (it.index, it.schema_version) == (index, schema_version))
        {
            return known.earliest_expiry.is_some_and(|expiry| expiry <= now);
        }
        let found_one = |census: &Census| census.due() > 0;
        match survey.count(&table.schema, now, found_one, deadline).await {
            Ok(census) if found_one(&census) => true,
            Ok(Census { earliest_expiry, .. }) => {
                let forecast = Forecast { index, schema_version, earliest_expiry };
                self.0.borrow_mut().insert(tablet.id, forecast);
                false
            }
            // One that is too large to search is left to a task, which can take its time.
            Err(_) => Deadline::now() >= deadline,
        }
    }
}
