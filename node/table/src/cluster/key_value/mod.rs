//! The key-value API: rows by their keys, and queries by the ends of their ranges.
//!
//! An expired row is absent on every path here. `rows` runs single operations and batches, `query`
//! reads ranges a page at a time, `totals` aggregates them, and `mutate` changes what a query
//! finds. A lone write is an ordinary one. The others send a [`Script`] to each tablet.
//!
//! As in SQL, a call fails as [`Code::SCHEMA_CHANGED`] only if nothing was applied and the catalog
//! has been refreshed, so the caller can simply plan again.
//!
//! The work that is done here grows with the call, so a large one must not be made on an arbiter
//! that runs replicas.

mod mutate;
mod query;
mod rows;
mod totals;

use futures_util::{StreamExt, stream};

pub use self::mutate::Mutation;
pub use self::query::{RangeQuery, RangeRows};
pub use self::rows::RowCall;
use super::write::{TABLETS_AT_ONCE, sum_up};
use super::{Client, Deadline};
use crate::catalog::Table;
use crate::expr::Context;
use crate::schema::{ColumnDefault, id_in};
use crate::tablet::{Cells, Command, Outcome, Reply, Script, Verb, count_answer};
use crate::value::Value;
use crate::{Code, Error, Result};

/// The outcome of each step of a script.
type Transcript = Vec<Result<Outcome>>;

impl Client {
    /// The zone in which the tenant's times are read and its defaults are made.
    pub fn zone(&self) -> Result<ttl::Zone> {
        Ok(self.cluster().0.catalog.borrow().tenant(self.tenant())?.globals.time_zone.clone())
    }

    /// Needs a confirmed clock only if the table has a use for the time.
    fn write_context(&self, table: &Table) -> Result<Context> {
        let mut columns = table.schema.columns.iter();
        let needs_time =
            columns.any(|it| it.on_update_now || matches!(it.default, Some(ColumnDefault::Now(_))));
        let now = if needs_time { self.cluster().now()? } else { Default::default() };
        Ok(Context::new(self.zone()?, now))
    }

    /// For each write, the AUTO_INCREMENT id that its row gets if it is inserted and gives none.
    /// The ids that are given are never generated afterwards.
    async fn generate_ids<'a>(
        &self,
        table: &Table,
        writes: impl Iterator<Item = (Verb, &'a Cells)>,
        deadline: Deadline,
    ) -> Result<Vec<Option<u64>>> {
        let Some(position) = table.schema.auto_increment() else { return Ok(Vec::new()) };
        let (mut needs, mut above) = (Vec::new(), 0);
        for (verb, cells) in writes {
            let given = match cells.iter().find(|(at, _)| *at == position) {
                None | Some((_, Value::Null | Value::Int(0) | Value::UInt(0))) => None,
                Some((_, id)) => Some(id_in(id).unwrap_or(0)),
            };
            above = above.max(given.filter(|_| verb.may_insert()).unwrap_or(0));
            needs.push(verb.may_insert() && given.is_none());
        }
        let count = needs.iter().filter(|needs| **needs).count() as u64;
        let mut ids = Box::pin(self.reserve_ids(table, count, above, deadline)).await?;
        Ok(needs.into_iter().map(|needs| needs.then(|| ids.next()).flatten()).collect())
    }

    /// Sends each script to its tablet, all at once. If any is refused whole, so is the call, and
    /// the error says whether others were applied. So it is if together they return too much.
    async fn run_scripts(
        &self,
        table: &Table,
        scripts: impl Iterator<Item = Script>,
        deadline: Deadline,
    ) -> Result<Vec<Transcript>> {
        table.schema.check_is_no_container()?;
        let runs = stream::iter(scripts).map(|script| self.run_script(table, script, deadline));
        let (mut answer_bytes, mut excess) = (0, None);
        let bounded = |mut result: Result<Transcript>| {
            for step in result.iter_mut().flatten().flatten() {
                if let Err(error) = count_answer(&mut answer_bytes, step.rows.iter().flatten()) {
                    (step.rows, excess) = (Vec::new(), Some(error));
                }
            }
            result
        };
        let results: Vec<_> = runs.buffered(TABLETS_AT_ONCE).map(bounded).collect().await;
        let totals = results.iter().map(|result| result.as_ref().map(counts).map_err(Clone::clone));
        let total = sum_up(totals.collect())?;
        self.note_ids(table, &total, deadline).await;
        match excess {
            None => results.into_iter().collect(),
            Some(error) if total.has_effect() => {
                let message = format!("{error}. The writes were applied, and are not undone");
                Err(Error { code: Code::WRITE_TOO_LARGE, message, failed_part_way: true })
            }
            Some(error) => Err(error),
        }
    }

    async fn run_script(
        &self,
        table: &Table,
        script: Script,
        deadline: Deadline,
    ) -> Result<Transcript> {
        match self
            .send_realigning(table, script.partition, Command::Script(script), deadline)
            .await?
        {
            (Reply::Transcript(transcript), _) => Ok(transcript),
            _ => Err(Code::OUTCOME_UNKNOWN.error("The reply was not a script's")),
        }
    }

    /// Keeps an id that an update has assigned from being generated.
    async fn note_ids(&self, table: &Table, outcome: &Outcome, deadline: Deadline) {
        if outcome.highest_id > 0 {
            // The rows are written either way. At worst a later insert meets a duplicate key.
            _ = Box::pin(self.reserve_ids(table, 0, outcome.highest_id, deadline)).await;
        }
    }
}

/// What the steps changed, without their rows.
fn counts(transcript: &Transcript) -> Outcome {
    let mut total = Outcome::default();
    for step in transcript.iter().flatten() {
        let &Outcome { inserted, deleted, changed, highest_id, .. } = step;
        total.merge(Outcome { inserted, deleted, changed, highest_id, ..Outcome::default() });
    }
    total
}

fn require_key(table: &Table) -> Result<()> {
    if table.schema.primary_key.is_empty() {
        let message = format!("Table '{}' has no primary key, so only SQL can use it", table.name);
        return Err(Code::NOT_SUPPORTED.error(message));
    }
    Ok(())
}
