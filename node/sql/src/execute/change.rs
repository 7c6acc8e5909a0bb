//! Runs UPDATE and DELETE: in one write where that is small, and otherwise in batches.
//!
//! Unless its keys show a change to be small, a read goes over its rows first. That also finds a
//! bad value before any tablet has been written, and a missing quorum within the query timeout.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use table::Result;
use table::catalog::Table;
use table::cluster::Deadline;
use table::codec::{Keys, RowKey};
use table::value::Value;

use super::batches::{BATCH_BYTES, BATCH_ROWS, Batches};
use super::feed::Tablets;
use super::write::{ROWS_PER_EXTRA_SECOND, Tally, allowance};
use super::{Answer, Executor, Row};
use crate::offload::Weight;
use crate::plan::{Change, PICKED_WIDTH, Relation, id_of};

impl Executor<'_> {
    pub(super) async fn change(
        &mut self,
        relation: &Relation,
        change: Change,
        weight: Weight,
    ) -> Result<Answer> {
        let (table, mut tally) = (relation.table()?, Tally::default());
        let deletes = change.assignments.is_none();
        let allowance = match change.must_pick() {
            true => None,
            false if is_plainly_small(&change) => Some(Duration::ZERO),
            false => Box::pin(self.survey(table, &change)).await?,
        };
        let result = match allowance {
            Some(allowance) => {
                self.change_at_once(table, change, allowance, weight, &mut tally).await
            }
            None => Box::pin(self.change_picked(relation, change, weight, &mut tally)).await,
        };
        result.map_err(|error| tally.failure(error))?;
        let Tally { deleted, matched, changed, .. } = tally;
        if deletes {
            return Ok(Answer::affecting(deleted));
        }
        let warnings = self.session.warning_count();
        Ok(Answer::Done {
            affected_rows: if self.session.found_rows { matched } else { changed },
            info: format!("Rows matched: {matched}  Changed: {changed}  Warnings: {warnings}"),
        })
    }

    async fn change_at_once(
        &mut self,
        table: &Table,
        change: Change,
        allowance: Duration,
        weight: Weight,
        tally: &mut Tally,
    ) -> Result<()> {
        let schema = Arc::clone(&table.schema);
        let write = self.server.offload.run(weight, move || change.into_write(&schema)).await;
        let returned = self.write(table, write, allowance, tally).await?;
        if let Some(remembered) = returned.last().and_then(|row| row.last()) {
            self.session.record_generated_id(id_of(remembered));
        }
        Ok(())
    }

    /// The time to allow for the change as one write, or `None` if it is too large for that.
    async fn survey(&self, table: &Arc<Table>, change: &Change) -> Result<Option<Duration>> {
        let pass = change.survey(&table.schema, BATCH_ROWS as u64 + 1);
        let mut tablets =
            Tablets::new(self.session.client().reader_for_write(), Arc::clone(table), pass);
        let (mut is_small, mut rows, mut bytes) = (true, 0, 0);
        while (is_small || change.has_trial())
            && let Some((_, page)) = tablets.next(self.session.variables.query_timeout).await?
        {
            let (matched, examined_bytes) = (page.matched as usize, page.examined_bytes as usize);
            is_small &=
                page.resume.is_none() && matched <= BATCH_ROWS && examined_bytes <= BATCH_BYTES;
            (rows, bytes) = (rows + matched, bytes + examined_bytes);
        }
        Ok(is_small.then(|| allowance(rows, bytes)))
    }

    /// Another client may take a picked row first. What that leaves of a LIMIT is picked again,
    /// unless the rows that this statement has updated could be among it.
    async fn change_picked(
        &mut self,
        relation: &Relation,
        change: Change,
        weight: Weight,
        tally: &mut Tally,
    ) -> Result<()> {
        let (table, deadline) = (relation.table()?, self.session.deadline());
        let left = |tally: &Tally| change.limit.map(|limit| limit - tally.deleted - tally.matched);
        loop {
            let (wanted, mut picked) = (left(tally), 0);
            let (query, reader) =
                (change.pick(relation, wanted)?, || self.session.client().reader_for_write());
            let stream = self.open(query, relation, Vec::new, weight, reader).await?;
            let mut batches = Batches::new(stream, stored_bytes);
            if change.moves_rows(&table.schema) {
                batches.read_ahead(self.server).await?;
            }
            while let Some(rows) = batches.next(self.server).await? {
                picked += rows.len() as u64;
                let allowance =
                    allowance(rows.len(), rows.iter().map(|row| stored_bytes(row)).sum());
                let keys = self
                    .server
                    .offload
                    .run(Weight::of_rows(rows.len()), || by_partition(rows))
                    .await;
                let batch = change.of_picked(keys, &table.schema);
                // Without a LIMIT, all the rows have had their trial.
                if wanted.is_some() && batch.needs_trial() {
                    self.survey(table, &batch).await?;
                }
                self.change_at_once(table, batch, allowance, weight, tally).await?;
            }
            let has_lost_rows = wanted == Some(picked) && left(tally) != Some(0);
            if !has_lost_rows || tally.matched > 0 || Deadline::now() >= deadline {
                return Ok(());
            }
        }
    }
}

/// Whether it names a few rows by key, and is atomic or cannot meet a bad value.
fn is_plainly_small(change: &Change) -> bool {
    let reach = &change.path.partitions;
    let rows_max: Option<usize> = reach.iter().map(|(_, keys)| keys.rows_max()).sum();
    rows_max.is_some_and(|rows| rows <= ROWS_PER_EXTRA_SECOND) && !change.needs_trial()
}

fn stored_bytes(picked: &[Value]) -> usize {
    picked.last().map_or(0, id_of) as usize
}

fn by_partition(picked: Vec<Row>) -> Vec<(usize, Keys)> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for mut row in picked {
        let [partition, key, _] = row.last_chunk_mut::<PICKED_WIDTH>().expect("the row was picked");
        let key = RowKey::from_value(std::mem::take(key));
        keys.entry(id_of(partition) as usize).or_default().extend(key);
    }
    keys.into_iter().map(|(partition, keys)| (partition, Keys::exact(keys))).collect()
}
