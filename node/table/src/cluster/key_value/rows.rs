//! Operations on single rows, alone or in a batch.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::require_key;
use crate::catalog::Table;
use crate::cluster::{Client, Deadline};
use crate::codec::{Keys, RowKey};
use crate::consistency::Consistency;
use crate::expr::{Context, Expr};
use crate::schema::Schema;
use crate::tablet::{
    Cells, Match, Operation, Outcome, Output, ReadRequest, RowWrite, Script, Sequel, Step, Verb,
    Visibility, Write, count_answer, overwritten_columns,
};
use crate::{Code, Result};

/// Defaults can make a batch's rows far larger than the request that named them.
const NEW_ROWS_BYTES_MAX: usize = 64 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct RowCall {
    pub verb: Verb,
    /// The whole primary key, and what is to be written.
    pub cells: Cells,
    /// To return, as they are afterwards.
    pub columns: Vec<usize>,
}

/// One for each call, in order.
type Outcomes = Vec<Result<Outcome>>;

/// The calls that go to one partition: their places in the batch, and what each asks.
type Shares<T> = BTreeMap<usize, (Vec<usize>, Vec<T>)>;

impl Client {
    /// A get's row, if there is one, is among the outcome's rows.
    pub async fn call_row(
        &self,
        table: &Arc<Table>,
        RowCall { verb, cells, columns }: RowCall,
        consistency: Consistency,
        deadline: Deadline,
    ) -> Result<Outcome> {
        require_key(table)?;
        let schema = &table.schema;
        if verb == Verb::Get {
            let context = Context::default();
            let (partition, key) = schema.locate(cells, &context.zone)?;
            let (keys, output) = (Keys::exact(vec![key]), Output::Rows(projection(&columns)));
            let request = ReadRequest::new(schema, context, Visibility::HideExpired, keys, output);
            let page = self
                .reader(consistency)
                .scan(table.clone(), partition, request)
                .next(deadline)
                .await?;
            return Ok(Outcome { rows: page.unwrap_or_default().rows, ..Outcome::default() });
        }
        let id = self.generate_ids(table, [(verb, &cells)].into_iter(), deadline).await?.pop();
        let (operation, if_absent) =
            verb.plan(schema, cells, id.flatten(), &self.write_context(table)?)?;
        // As with a script, the tablet has no use for the zone or the time.
        let write =
            Write::new(schema, Context::default(), Visibility::HideExpired, vec![operation]);
        let outcome = self.write(table, Write { returning: columns, ..write }, deadline).await?;
        self.note_ids(table, &outcome, deadline).await;
        outcome.unless_absent(if_absent)
    }

    /// Runs `calls` in order. A batch that writes reads at its place in each tablet's log, and one
    /// that does not at `consistency`.
    ///
    /// With `is_atomic`, the first refusal undoes its tablet's share and fails the batch. Without,
    /// it is only that call's outcome.
    pub async fn call_rows(
        &self,
        table: &Arc<Table>,
        calls: Vec<RowCall>,
        is_atomic: bool,
        consistency: Consistency,
        deadline: Deadline,
    ) -> Result<Outcomes> {
        require_key(table)?;
        if calls.iter().all(|call| call.verb == Verb::Get) {
            return self.get_rows(table, calls, is_atomic, consistency, deadline).await;
        }
        self.write_rows(table, calls, is_atomic, deadline).await
    }

    async fn write_rows(
        &self,
        table: &Table,
        calls: Vec<RowCall>,
        is_atomic: bool,
        deadline: Deadline,
    ) -> Result<Outcomes> {
        let (schema, context) = (&table.schema, self.write_context(table)?);
        let writes = calls.iter().map(|call| (call.verb, &call.cells));
        let mut ids = self.generate_ids(table, writes, deadline).await?.into_iter();
        let mut new_rows_bytes = 0;
        let (mut outcomes, shares) = share_out(calls, is_atomic, |call| {
            let (partition, step) = step(schema, call, ids.next().flatten(), &context)?;
            if let Step::Write(RowWrite { operation: Operation::Insert { row, .. }, .. })
            | Step::Put(row, _) = &step
            {
                new_rows_bytes += row.footprint_bytes();
            }
            if new_rows_bytes > NEW_ROWS_BYTES_MAX {
                let message = format!("The batch's rows exceed {} MiB", NEW_ROWS_BYTES_MAX >> 20);
                return Err(Code::WRITE_TOO_LARGE.error(message));
            }
            Ok((partition, step))
        })?;

        let script = |(partition, (places, steps))| {
            (places, Script { schema_version: schema.version, partition, steps, is_atomic })
        };
        let (places, scripts): (Vec<Vec<_>>, Vec<_>) = shares.into_iter().map(script).unzip();
        let transcripts = self.run_scripts(table, scripts.into_iter(), deadline).await?;
        for (place, outcome) in places.into_iter().flatten().zip(transcripts.into_iter().flatten())
        {
            outcomes[place] = outcome;
        }
        Ok(outcomes)
    }

    async fn get_rows(
        &self,
        table: &Arc<Table>,
        calls: Vec<RowCall>,
        is_atomic: bool,
        consistency: Consistency,
        deadline: Deadline,
    ) -> Result<Outcomes> {
        let context = Context::default();
        let (mut outcomes, shares) =
            share_out(calls, is_atomic, |RowCall { cells, columns, .. }| {
                let (partition, key) = table.schema.locate(cells, &context.zone)?;
                Ok((partition, (key, columns)))
            })?;

        let mut reader = self.reader(consistency);
        reader.ask_ahead(table, shares.keys().copied());
        let mut answer_bytes = 0;
        for (partition, (places, gets)) in shares {
            let read: BTreeSet<_> = gets.iter().flat_map(|(_, columns)| columns).copied().collect();
            let read = Vec::from_iter(read);
            let keys = Keys::exact(gets.iter().map(|(key, _)| key.clone()).collect());
            let output = Output::RowsWithKeys(projection(&read));
            let hidden = Visibility::HideExpired;
            let request = ReadRequest::new(&table.schema, context.clone(), hidden, keys, output);

            let mut gets: Vec<((RowKey, Vec<_>), _)> = gets.into_iter().zip(places).collect();
            gets.sort_unstable();
            let mut scan = reader.scan(table.clone(), partition, request);
            while let Some(page) = scan.next(deadline).await? {
                for (found, row) in page.keys.iter().zip(&page.rows) {
                    let from = gets.partition_point(|((key, _), _)| key < found);
                    for ((_, columns), place) in
                        gets[from..].iter().take_while(|it| it.0.0 == *found)
                    {
                        let value = |column: &usize| &row[read.partition_point(|it| it < column)];
                        // Before it is copied, since a get may name one column many times.
                        count_answer(&mut answer_bytes, columns.iter().map(value))?;
                        let row: Vec<_> = columns.iter().map(value).cloned().collect();
                        outcomes[*place] = Ok(Outcome { rows: vec![row], ..Outcome::default() });
                    }
                }
            }
        }
        Ok(outcomes)
    }
}

fn projection(columns: &[usize]) -> Vec<Expr> {
    columns.iter().copied().map(Expr::Column).collect()
}

/// Sorts the calls by partition. The outcomes are empty, but for the calls that `plan` refuses.
fn share_out<T>(
    calls: Vec<RowCall>,
    is_atomic: bool,
    mut plan: impl FnMut(RowCall) -> Result<(usize, T)>,
) -> Result<(Outcomes, Shares<T>)> {
    let (mut outcomes, mut shares) = (Vec::with_capacity(calls.len()), Shares::new());
    for (place, call) in calls.into_iter().enumerate() {
        match plan(call) {
            Ok((partition, planned)) => {
                let (places, share) = shares.entry(partition).or_default();
                places.push(place);
                share.push(planned);
                outcomes.push(Ok(Outcome::default()));
            }
            Err(error) if is_atomic || error.code == Code::WRITE_TOO_LARGE => return Err(error),
            Err(error) => outcomes.push(Err(error)),
        }
    }
    Ok((outcomes, shares))
}

fn step(
    schema: &Schema,
    call: RowCall,
    id: Option<u64>,
    context: &Context,
) -> Result<(usize, Step)> {
    let RowCall { verb, cells, columns } = call;
    if verb == Verb::Get {
        let (partition, key) = schema.locate(cells, &context.zone)?;
        return Ok((partition, Step::Query(Match::one_row(key, columns), Sequel::Nothing)));
    }
    if verb == Verb::InsertOrUpdate
        && id.is_none()
        && columns.is_empty()
        && let Some(overwritten) = overwritten_columns(schema, &cells)
    {
        let row = schema.new_row(cells, context)?;
        return Ok((row.partition(), Step::Put(row, overwritten)));
    }
    let (operation, if_absent) = verb.plan(schema, cells, id, context)?;
    Ok((operation.partition(), Step::Write(RowWrite { operation, if_absent, returning: columns })))
}
