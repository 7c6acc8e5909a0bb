//! Runs UPDATE and DELETE: in one write where that is small, and otherwise in batches.
//!
//! Unless its keys show a change to be small, a read goes over its rows first. That also finds a
//! bad value before any tablet has been written, and a missing quorum within the query timeout.

use std::collections::{BTreeMap, BTreeSet};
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

/// A row's partition and key.
type Picked = (usize, RowKey);

enum Size {
    /// One write will do, given this much more time.
    Small(Duration),
    /// The rows may grow to about this many bytes each.
    Large(usize),
}

impl Executor<'_> {
    pub(super) async fn change(
        &mut self,
        relation: &Relation,
        change: Change,
        weight: Weight,
    ) -> Result<Answer> {
        let (table, mut tally) = (relation.table()?, Tally::default());
        let deletes = change.assignments.is_none();
        let size = match change.must_pick() {
            true => Size::Large(0),
            false if is_plainly_small(&change) => Size::Small(Duration::ZERO),
            false => Box::pin(self.survey(table, &change)).await?,
        };
        let result = match size {
            Size::Small(allowance) => {
                self.change_at_once(table, change, allowance, weight, &mut tally).await
            }
            Size::Large(row_bytes) => {
                Box::pin(self.change_picked(relation, change, row_bytes, weight, &mut tally)).await
            }
        };
        result.map_err(|error| tally.failure(error))?;
        let Tally { deleted, matched, changed, .. } = tally;
        if deletes {
            return Ok(Answer::affecting(deleted));
        }
        let warnings = self.session.warning_count();
        Ok(Answer::Done {
            affected_rows: if self.session.wishes.found_rows { matched } else { changed },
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

    async fn survey(&self, table: &Arc<Table>, change: &Change) -> Result<Size> {
        let pass = change.survey(&table.schema, BATCH_ROWS as u64 + 1);
        let mut tablets =
            Tablets::new(self.session.client().reader_for_write(), Arc::clone(table), pass);
        let (mut is_small, mut rows, mut bytes, mut row_bytes) = (true, 0, 0, 0);
        while (is_small || change.has_trial())
            && let Some((_, page)) = tablets.next(self.session.variables.query_timeout).await?
        {
            let (matched, rewritten_bytes) = (page.matched as usize, page.rewritten_bytes as usize);
            let page_bytes = rewritten_bytes.max(page.examined_bytes as usize);
            is_small &= page.resume.is_none() && matched <= BATCH_ROWS && page_bytes <= BATCH_BYTES;
            (rows, bytes) = (rows + matched, bytes + page_bytes);
            row_bytes = row_bytes.max(rewritten_bytes / matched.max(1));
        }
        Ok(if is_small { Size::Small(allowance(rows, bytes)) } else { Size::Large(row_bytes) })
    }

    /// Another client may take a picked row first. What that leaves of a LIMIT is picked again,
    /// unless the rows that this statement has updated could not be told from the others.
    async fn change_picked(
        &mut self,
        relation: &Relation,
        change: Change,
        row_bytes: usize,
        weight: Weight,
        tally: &mut Tally,
    ) -> Result<()> {
        let (table, deadline) = (relation.table()?, self.session.deadline());
        let left = |tally: &Tally| change.limit.map(|limit| limit - tally.deleted - tally.matched);
        let remembers = change.limit.is_some_and(|limit| limit <= BATCH_ROWS as u64)
            && !change.moves_keys(&table.schema);
        let mut updated = BTreeSet::<Picked>::new();
        loop {
            let count = left(tally).map(|left| left + updated.len() as u64);
            let mut batches = self.pick(relation, &change, count, weight).await?;
            batches.least_bytes = row_bytes;
            let mut to_pick = left(tally).unwrap_or(u64::MAX);
            while let Some((rows, bytes)) = batches.next(self.server).await? {
                let keys = rows.into_iter().filter_map(key_of).filter(|key| !updated.contains(key));
                let keys: Vec<_> = keys.take(to_pick as usize).collect();
                let matched_before = tally.matched;
                to_pick -= keys.len() as u64;
                self.change_batch(table, &change, &keys, bytes, weight, tally).await?;
                if remembers && tally.matched > matched_before {
                    updated.extend(keys);
                }
            }
            let has_lost_rows = to_pick == 0 && left(tally) != Some(0);
            let knows_its_rows = tally.matched == 0 || remembers && updated.len() <= BATCH_ROWS;
            if !has_lost_rows || !knows_its_rows || Deadline::now() >= deadline {
                return Ok(());
            }
        }
    }

    async fn pick(
        &self,
        relation: &Relation,
        change: &Change,
        count: Option<u64>,
        weight: Weight,
    ) -> Result<Batches> {
        let reader = || self.session.client().reader_for_write();
        let stream = self.open(change.pick(relation, count)?, relation, Vec::new, weight, reader);
        let mut batches = Batches::new(stream.await?, stored_bytes);
        if change.moves_rows(&relation.table()?.schema) {
            batches.read_ahead(self.server).await?;
        }
        Ok(batches)
    }

    async fn change_batch(
        &mut self,
        table: &Arc<Table>,
        change: &Change,
        keys: &[Picked],
        bytes: usize,
        weight: Weight,
        tally: &mut Tally,
    ) -> Result<()> {
        let batch = change.of_picked(by_partition(keys), &table.schema);
        // Without a LIMIT, all the rows have had their trial.
        if change.limit.is_some() && batch.needs_trial() {
            self.survey(table, &batch).await?;
        }
        self.change_at_once(table, batch, allowance(keys.len(), bytes), weight, tally).await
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

fn key_of(mut picked: Row) -> Option<Picked> {
    let [partition, key, _] = picked.last_chunk_mut::<PICKED_WIDTH>()?;
    Some((id_of(partition) as usize, RowKey::from_value(std::mem::take(key))?))
}

fn by_partition(picked: &[Picked]) -> Vec<(usize, Keys)> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for (partition, key) in picked {
        keys.entry(*partition).or_default().push(key.clone());
    }
    keys.into_iter().map(|(partition, keys)| (partition, Keys::exact(keys))).collect()
}
