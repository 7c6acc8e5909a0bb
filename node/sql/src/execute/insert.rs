//! Runs INSERT and REPLACE, and counts what they did as MySQL does.

use std::ops::Range;
use std::sync::Arc;

use table::Result;
use table::catalog::Table;
use table::tablet::OnDuplicate;

use super::batches::Batches;
use super::held::row_bytes;
use super::write::{Tally, allowance};
use super::{Answer, Executor, Row};
use crate::offload::Weight;
use crate::plan::{Contents, Draft, Inserted, Insertion, NewRows, Plan, Query, id_of};

/// What a statement has done so far.
#[derive(Default)]
struct Progress {
    records: u64,
    tally: Tally,
    has_generated_id: bool,
}

impl Executor<'_> {
    /// `bytes` is the statement's size with its parameters.
    pub(super) async fn insert(
        &mut self,
        plan: &Plan,
        Insertion { rules, rows }: Insertion,
        bytes: usize,
        weight: Weight,
    ) -> Result<Answer> {
        let (table, rules, mut progress) =
            (plan.relation.table()?, Arc::new(rules), Progress::default());
        let is_query = matches!(rows, Inserted::Selected(..));
        let result = match rows {
            Inserted::Drafted(draft) => {
                self.insert_draft(table, &rules, draft, bytes, &mut progress).await
            }
            Inserted::Selected(query, positions) => {
                Box::pin(self.insert_selected(
                    plan,
                    &rules,
                    *query,
                    positions.into(),
                    weight,
                    &mut progress,
                ))
                .await
            }
        };
        let Progress { records, tally, .. } = progress;
        result.map_err(|error| tally.failure(error))?;
        let Tally { inserted, deleted, matched, changed } = tally;
        let found_unchanged = if self.session.wishes.found_rows { matched - changed } else { 0 };
        let mut info = String::new();
        if records > 1 || is_query {
            let duplicates = match rules.on_duplicate {
                OnDuplicate::Ignore => records - inserted,
                _ => deleted + changed + found_unchanged,
            };
            let warnings = self.session.warning_count();
            info = format!("Records: {records}  Duplicates: {duplicates}  Warnings: {warnings}");
        }
        Ok(Answer::Done { affected_rows: inserted + deleted + 2 * changed + found_unchanged, info })
    }

    async fn insert_selected(
        &mut self,
        plan: &Plan,
        rules: &Arc<NewRows>,
        query: Query,
        positions: Arc<[usize]>,
        weight: Weight,
        progress: &mut Progress,
    ) -> Result<()> {
        let (table, context) = (plan.relation.table()?, query.steps.context.clone());
        let reader = || self.session.client().reader_for_write();
        let stream = self.open(query, &plan.source, || vec![Row::new()], weight, reader).await?;
        let mut batches = Batches::new(stream, row_bytes);
        if matches!(&plan.source.contents, Contents::Table(source) if source.id == table.id) {
            batches.read_ahead(self.server).await?;
        }
        loop {
            let batch = batches.next(self.server).await?;
            if !rules.lenient
                && let Some(warning) = context.take_warnings().0.into_iter().next()
            {
                return Err(warning);
            }
            let Some((rows, bytes)) = batch else { return Ok(()) };
            let (shared, positions) = (Arc::clone(rules), Arc::clone(&positions));
            let mut draft = Draft::new(progress.records, rows.len());
            let draft = move || {
                for mut row in rows {
                    let extras = row.split_off(positions.len());
                    shared.add(
                        &mut draft,
                        Ok(positions.iter().copied().zip(row).collect()),
                        extras,
                    )?;
                }
                Ok::<_, table::Error>(draft)
            };
            let draft = self.server.offload.run(Weight::of_statement(bytes), draft).await?;
            self.insert_draft(table, rules, draft, bytes, progress).await?;
        }
    }

    async fn insert_draft(
        &mut self,
        table: &Table,
        rules: &Arc<NewRows>,
        draft: Draft,
        bytes: usize,
        progress: &mut Progress,
    ) -> Result<()> {
        let (rows, given_id) = (draft.rows(), draft.last_given_id);
        progress.records = draft.records;
        let ids = self.reserve_ids(table, &draft).await?;
        let weight = if ids.is_empty() { Weight::Light } else { Weight::of_statement(bytes) };
        let shared = Arc::clone(rules);
        let finish = move || shared.finish(draft, &ids).map(|write| (write, ids));
        let (write, ids) = self.server.offload.run(weight, finish).await?;

        let (returns, before) = (!write.returning.is_empty(), progress.tally);
        let returned =
            self.write(table, write, allowance(rows, bytes), &mut progress.tally).await?;
        let Progress { tally, has_generated_id, .. } = progress;
        if *has_generated_id {
            return Ok(());
        }
        let stored_ids = returned.iter().filter_map(|row| row.first().map(id_of));
        let is_generated = |id: &u64| ids.iter().any(|run| run.contains(id));
        let first_generated = match returns {
            true => stored_ids.clone().filter(is_generated).min(),
            false => ids.first().map(|run| run.start).filter(|_| tally.inserted > before.inserted),
        };
        let remembered = rules.remembered.filter(|_| tally.matched > before.matched);
        let remembered = remembered.and_then(|_| returned.last()?.last()).map(id_of);
        if let Some(id) = first_generated.or(remembered) {
            self.session.record_generated_id(id);
            *has_generated_id = true;
        } else if rules.schema.auto_increment().is_some() && tally.inserted + tally.changed > 0 {
            let updated = { stored_ids }.next_back().filter(|_| tally.changed > before.changed);
            self.session.record_given_id(updated.unwrap_or(given_id));
        }
        Ok(())
    }

    /// A range for each of the draft's runs. No later id will be one that the draft was given.
    async fn reserve_ids(&self, table: &Table, draft: &Draft) -> Result<Vec<Range<u64>>> {
        let (client, mut ids) = (self.session.client(), Vec::new());
        for run in &draft.runs {
            ids.push(
                client.reserve_ids(table, run.count, run.above, self.session.deadline()).await?,
            );
        }
        if draft.highest_given_id > draft.runs.last().map_or(0, |run| run.above) {
            client.reserve_ids(table, 0, draft.highest_given_id, self.session.deadline()).await?;
        }
        Ok(ids)
    }
}
