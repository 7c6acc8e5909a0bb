//! A tenant's latest TTL tasks, each summed up from its records in the history.

use std::collections::BTreeSet;
use std::sync::Arc;

use cluster_config::{TabletId, TenantId, Timestamp};
use serde::Serialize;
use ttl::{Record, Status, TaskId, Trigger};

use super::task::Tally;
use crate::Result;
use crate::catalog::history;
use crate::cluster::{Cluster, off_arbiter};

const TASKS_MAX: usize = 20;
/// No further task is begun after this many.
const RECORDS_MAX: u64 = 20_000;

#[derive(Debug, Serialize)]
pub struct PastTask {
    pub id: TaskId,
    pub trigger: Trigger,
    pub status: Status,
    pub started: Timestamp,
    pub ended: Timestamp,
    pub tables: BTreeSet<Arc<str>>,
    #[serde(flatten)]
    pub tally: Tally,
}

impl Cluster {
    /// The newest first.
    pub async fn past_tasks(&self, tenant: TenantId) -> Result<Vec<PastTask>> {
        let Some(keys) = self.store().local_view(TabletId::META) else { return Ok(Vec::new()) };
        off_arbiter(move || {
            let (mut tasks, mut records) = (Vec::<PastTask>::new(), 0);
            for record in history::newest_first(&keys, tenant) {
                let Record { subject, task: id, start, end, trigger, status, counters } = record?;
                // A task's own record comes first. One that has none yet is still being moved.
                match (subject, tasks.last_mut().filter(|task| task.id == id)) {
                    (Some(subject), Some(task)) => {
                        task.tally.add(status, counters);
                        task.tables.insert(subject.table_name);
                        records += 1;
                    }
                    (Some(_), None) => {}
                    (None, _) => {
                        if tasks.len() == TASKS_MAX || records >= RECORDS_MAX {
                            break;
                        }
                        let (started, ended, (tables, tally)) = (start, end, Default::default());
                        tasks.push(PastTask { id, trigger, status, started, ended, tables, tally });
                    }
                }
            }
            Ok(tasks)
        })
        .await
    }
}
