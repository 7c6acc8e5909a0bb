//! Sends writes, and counts what they did as MySQL does.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use table::Result;
use table::catalog::Table;
use table::cluster::Deadline;
use table::codec::{Keys, RowKey};
use table::tablet::{Outcome, Output, Write};

use super::feed::Tablets;
use super::sorter::Sorter;
use super::{Answer, Executor};
use crate::offload::Weight;
use crate::plan::{Change, Pick};

/// A large INSERT gets a second on top of the query timeout for each this many rows, and bytes.
const ROWS_PER_EXTRA_SECOND: usize = 2000;
const BYTES_PER_EXTRA_SECOND: usize = 256 << 10;
/// How long a tablet may take over an UPDATE or a DELETE of a range, or of many keys.
const BULK_ALLOWANCE: Duration = Duration::from_secs(600);

impl Executor<'_> {
    pub(super) async fn insert(
        &mut self,
        table: &Table,
        write: Write,
        bytes: usize,
    ) -> Result<Answer> {
        let records = write.operations.len();
        let extra_s = records / ROWS_PER_EXTRA_SECOND + bytes / BYTES_PER_EXTRA_SECOND;
        let deadline = self.session.deadline() + Duration::from_secs(extra_s as u64);
        let Outcome { inserted, deleted, matched, changed, .. } =
            self.write(table, write, deadline).await?;
        let found_unchanged = if self.session.found_rows { matched - changed } else { 0 };
        let info = match records {
            1 => String::new(),
            _ => {
                let duplicates = deleted + records as u64 - inserted;
                format!("Records: {records}  Duplicates: {duplicates}  Warnings: 0")
            }
        };
        Ok(Answer::Done { affected_rows: inserted + deleted + 2 * changed + found_unchanged, info })
    }

    pub(super) async fn change(
        &mut self,
        table: &Arc<Table>,
        mut change: Change,
        weight: Weight,
    ) -> Result<Answer> {
        if let Some(pick) = change.pick(&table.schema) {
            change.reach = Box::pin(self.pick(table, pick, change.reach)).await?;
        }
        let rows_max: Option<usize> = change.reach.iter().map(|(_, keys)| keys.rows_max()).sum();
        let mut allowance = Duration::ZERO;
        if rows_max.is_none_or(|rows| rows > ROWS_PER_EXTRA_SECOND) {
            Box::pin(self.confirm_quorums(table, &change)).await?;
            allowance = BULK_ALLOWANCE;
        }
        let (deletes, schema) = (change.assignments.is_none(), Arc::clone(&table.schema));
        let write = self.server.offload.run(weight, move || change.into_write(&schema)).await;
        let Outcome { deleted, matched, changed, .. } =
            self.write(table, write, self.session.deadline() + allowance).await?;
        if deletes {
            return Ok(Answer::affecting(deleted));
        }
        Ok(Answer::Done {
            affected_rows: if self.session.found_rows { matched } else { changed },
            info: format!("Rows matched: {matched}  Changed: {changed}  Warnings: 0"),
        })
    }

    async fn write(&mut self, table: &Table, write: Write, deadline: Deadline) -> Result<Outcome> {
        let result = self.session.client().write(table, write, deadline).await;
        let has_effect = match &result {
            Ok(outcome) => outcome.inserted + outcome.deleted + outcome.changed > 0,
            Err(error) => error.may_have_applied(),
        };
        if has_effect {
            self.session.transaction.record_write(self.session.variables.autocommit);
        }
        result
    }

    /// Reads nothing from each tablet. So a write that is allowed a long time still fails within
    /// the query timeout if there is no quorum, and before any of it is applied.
    async fn confirm_quorums(&self, table: &Arc<Table>, change: &Change) -> Result<()> {
        let nothing = || Keys::exact(Vec::new());
        let request = change.read(&table.schema, nothing(), Output::Rows(Vec::new()));
        let reach = change.reach.iter().map(|&(partition, _)| (partition, nothing())).collect();
        let reader = self.session.client().reader_for_write();
        let mut tablets = Tablets::new(reader, Arc::clone(table), request, reach);
        let patience = self.session.variables.query_timeout;
        while tablets.next(patience).await?.is_some() {}
        Ok(())
    }

    /// Narrows `reach` to the keys of the rows that come first.
    async fn pick(
        &self,
        table: &Arc<Table>,
        Pick { request, order, count }: Pick,
        reach: Vec<(usize, Keys)>,
    ) -> Result<Vec<(usize, Keys)>> {
        let (server, patience) = (self.server, self.session.variables.query_timeout);
        let any_will_do = order.is_empty();
        let reader = self.session.client().reader_for_write();
        let mut tablets = Tablets::new(reader, Arc::clone(table), request, reach);
        let mut sorter = Sorter::new(order, count);
        while !(any_will_do && sorter.len() as u64 >= count)
            && let Some((partition, page)) = tablets.next(patience).await?
        {
            let weight = Weight::of_rows(sorter.len() + page.keys.len());
            let take_in = move || {
                let mut rows = page.rows.into_iter().zip(page.keys);
                rows.try_for_each(|(row, key)| sorter.push(row, (partition, key))).map(|()| sorter)
            };
            sorter = server.offload.run(weight, take_in).await?;
        }
        Ok(server.offload.run(Weight::of_rows(sorter.len()), || by_partition(sorter)).await)
    }
}

fn by_partition(picked: Sorter<(usize, RowKey)>) -> Vec<(usize, Keys)> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for (_, (partition, key)) in picked.finish() {
        keys.entry(partition).or_default().push(key);
    }
    keys.into_iter().map(|(partition, keys)| (partition, Keys::exact(keys))).collect()
}
