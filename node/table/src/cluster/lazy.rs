//! Each node has the lazy indexes of the tablets that it leads catch up.
//!
//! The work yields to clients. A tablet that is being written to takes a step a second, and one
//! that is idle takes step after step.

use std::time::Duration;

use cluster_config::TabletId;
use tokio::time::{Instant, sleep};

use super::crew::Crew;
use super::local::state;
use super::{ATTEMPT, Cluster, TICK, after};
use crate::tablet::{Command, lagging_indexes};

const STEP_AT_LEAST_EVERY: Duration = Duration::from_secs(1);

impl Cluster {
    pub(super) async fn keep_up_lazy_indexes(self) {
        let (mut seen, mut lazy, mut crew) = (None, Vec::new(), Crew::new());
        loop {
            let catalog = self.catalog();
            if !seen.as_deref().is_some_and(|seen| catalog.has_same_tables(seen)) {
                let tables = catalog.all_tables().filter(|it| it.schema.lazy_indexes().count() > 0);
                let tablets = tables.flat_map(|table| table.tablets_on(self.node()));
                lazy = tablets.map(|tablet| tablet.id).collect();
            }
            seen = Some(catalog);
            let owing = lazy.iter().filter(|&&id| self.lagging_at(id).is_some());
            crew.assign(owing.map(|&id| (id, ())), |&id, ()| self.clone().index_lazily(id));
            sleep(TICK).await;
        }
    }

    /// The applied index, if this node leads the tablet and its index lags.
    fn lagging_at(&self, id: TabletId) -> Option<u64> {
        let view = self.leads(id).then(|| self.store().local_view(id))??;
        (!lagging_indexes(&view, state(&view)).ok()?.is_empty()).then(|| view.at().index)
    }

    async fn index_lazily(self, id: TabletId) {
        let (mut idle_at, mut due) = (None, after(STEP_AT_LEAST_EVERY));
        while let Some((applied, tablet)) =
            self.lagging_at(id).zip(self.catalog().tablet(id).cloned())
        {
            if idle_at == Some(applied) || due <= Instant::now() {
                // After a failure the log is not where expected, so a pause follows.
                _ = self.propose(&tablet, &Command::CatchUp, after(ATTEMPT)).await;
                (idle_at, due) = (Some(applied + 1), after(STEP_AT_LEAST_EVERY));
            } else {
                idle_at = Some(applied);
                sleep(TICK).await;
            }
        }
    }
}
