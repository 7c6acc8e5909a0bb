//! Writes that depend on what a query finds. Each tablet decides and writes in one command.

use std::collections::BTreeMap;

use super::RangeQuery;
use crate::catalog::Table;
use crate::cluster::{Client, Deadline};
use crate::codec::Keys;
use crate::tablet::{Cells, Match, Outcome, Script, Sequel, Step, Verb};
use crate::{Code, Result};

/// Of all the ranges together, since one may go to every partition.
const TABLET_RANGES_MAX: usize = 1 << 16;
/// Every replica scans each range as it applies the write, and no deadline can stop that.
const OVERLAP_MAX: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Mutation {
    /// Updates, increments, appends to or deletes every row found. The cells hold no key.
    Each(Verb, Cells),
    /// Writes one row, with a key of its own, if some row is found, or else if none is.
    Once { verb: Verb, cells: Cells, if_any: bool },
}

impl Client {
    /// The outcome's rows are the query's, as they were before.
    ///
    /// Over several partitions it is atomic in each. So it refuses what would need them to agree:
    /// a limit, an offset, or a write in one that depends on another.
    pub async fn mutate_ranges(
        &self,
        table: &Table,
        query: RangeQuery,
        mutation: Mutation,
        deadline: Deadline,
    ) -> Result<Outcome> {
        let (mut ranges, mut count) = (BTreeMap::<_, Vec<_>>::new(), 0);
        let is_check = matches!(mutation, Mutation::Once { .. });
        for stretch in query.stretches(table)? {
            let partitions = match stretch.partition {
                // Passing over a range that the route does not cover would find no row in it.
                Some(pinned) if is_check => pinned..pinned + 1,
                _ => query.partitions(table, &stretch),
            };
            count += partitions.len();
            if count > TABLET_RANGES_MAX {
                let message =
                    format!("A write may have {TABLET_RANGES_MAX} ranges in all partitions");
                return Err(Code::WRITE_TOO_LARGE.error(message));
            }
            partitions.for_each(|at| ranges.entry(at).or_default().push(stretch.keys.clone()));
        }
        if ranges.values().any(|ranges| Keys::deepest_overlap(ranges) > OVERLAP_MAX) {
            let message = format!("A key may lie in at most {OVERLAP_MAX} of a write's ranges");
            return Err(Code::WRITE_TOO_LARGE.error(message));
        }
        let sequel = self.sequel(table, mutation, deadline).await?;

        let (direction, mut limit) = (query.direction(), query.limit);
        let RangeQuery { filter, offset, columns, .. } = query;
        let mut needs_one_partition = offset > 0 || limit.is_some();
        if let Sequel::IfAny(operation) | Sequel::IfNone(operation) = &sequel {
            ranges.entry(operation.partition()).or_default();
            needs_one_partition = true;
            if columns.is_empty() {
                limit = Some(limit.map_or(1, |limit| limit.min(1)));
            }
        }
        if needs_one_partition && ranges.len() > 1 {
            return Err(Code::NOT_SUPPORTED.error(
                "A conditional insert, or a write with a limit or an offset, must stay within one \
                 partition: give the partition columns the same values throughout",
            ));
        }
        let script = |(partition, ranges)| {
            let (filter, columns) = (filter.clone(), columns.clone());
            let query = Match { ranges, direction, filter, offset, limit, columns };
            let steps = vec![Step::Query(query, sequel.clone())];
            Script { schema_version: table.schema.version, partition, steps, is_atomic: true }
        };
        let transcripts = self.run_scripts(table, ranges.into_iter().map(script), deadline).await?;
        let mut total = Outcome::default();
        for outcome in transcripts.into_iter().flatten() {
            total.merge(outcome?);
        }
        Ok(total)
    }

    async fn sequel(
        &self,
        table: &Table,
        mutation: Mutation,
        deadline: Deadline,
    ) -> Result<Sequel> {
        let (schema, context) = (&table.schema, self.write_context(table)?);
        Ok(match mutation {
            Mutation::Each(Verb::Delete, _) => Sequel::DeleteEach,
            Mutation::Each(verb, cells) => {
                Sequel::UpdateEach(verb.assignments(schema, &cells, &context)?)
            }
            Mutation::Once { verb, cells, if_any } => {
                let mut ids =
                    self.generate_ids(table, [(verb, &cells)].into_iter(), deadline).await?;
                let operation = verb.operation(schema, cells, ids.pop().flatten(), &context)?;
                if if_any { Sequel::IfAny(operation) } else { Sequel::IfNone(operation) }
            }
        })
    }
}
