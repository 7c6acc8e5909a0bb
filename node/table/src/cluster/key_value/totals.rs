//! Aggregates over the rows of a query.

use std::sync::Arc;

use super::RangeQuery;
use super::query::check_time;
use crate::Result;
use crate::catalog::Table;
use crate::cluster::{Client, Deadline};
use crate::consistency::Consistency;
use crate::expr::{Aggregate, Context, Grouping, Groups};
use crate::tablet::{Output, check_answer};
use crate::value::Value;

const ROWS_AT_ONCE: usize = 1024;
const BYTES_AT_ONCE: usize = 1 << 20;

impl Client {
    /// A value for each aggregate, whose operands are columns of the table.
    pub async fn total_ranges(
        &self,
        table: Arc<Table>,
        query: RangeQuery,
        aggregates: Vec<Aggregate>,
        consistency: Consistency,
        deadline: Deadline,
    ) -> Result<Vec<Value>> {
        let (grouping, context) = (Grouping { keys: Vec::new(), aggregates }, Context::default());
        let takes_every_row = query.offset == 0 && query.limit.is_none();
        let (read, mut totals) = ((table, query, consistency), Groups::new(Vec::new()));
        if takes_every_row {
            self.fold_in_tablets(read, &grouping, &mut totals, deadline).await?;
        } else {
            self.fold_here(read, &grouping, &mut totals, deadline).await?;
        }
        let total = totals.into_groups().pop().unwrap_or_else(|| grouping.empty_group(Vec::new()));
        grouping.finish(total, &context)
    }

    async fn fold_in_tablets(
        &self,
        (table, query, consistency): (Arc<Table>, RangeQuery, Consistency),
        grouping: &Grouping,
        totals: &mut Groups,
        deadline: Deadline,
    ) -> Result<()> {
        let (mut reader, context) = (self.reader(consistency), Context::default());
        for stretch in query.stretches(&table)? {
            let partitions = query.partitions(&table, &stretch);
            reader.ask_ahead(&table, partitions.clone());
            let request = query.request(&table, &stretch, Output::Groups(grouping.clone()));
            for partition in partitions {
                let mut scan = reader.scan(table.clone(), partition, request.clone());
                while let Some(page) = scan.next(deadline).await? {
                    for group in page.groups {
                        totals.merge(grouping, group, &context, check_answer)?;
                    }
                    check_time(deadline).await?;
                }
            }
        }
        Ok(())
    }

    /// Which rows an offset and a limit leave is known only once the partitions are merged.
    async fn fold_here(
        &self,
        (table, mut query, consistency): (Arc<Table>, RangeQuery, Consistency),
        grouping: &Grouping,
        totals: &mut Groups,
        deadline: Deadline,
    ) -> Result<()> {
        let mut columns = Vec::new();
        grouping.exprs().for_each(|operand| operand.for_each_column(&mut |at| columns.push(at)));
        columns.sort_unstable();
        columns.dedup();
        query.columns.clone_from(&columns);
        let (mut row, context) = (table.schema.blank_row(), Context::default());
        let mut rows = self.query_ranges(table, query, consistency)?;
        while !rows.is_finished() {
            for values in rows.next_page(ROWS_AT_ONCE, BYTES_AT_ONCE, deadline).await? {
                columns.iter().zip(values).for_each(|(&at, value)| row[at] = value);
                totals.add(grouping, &row, &context, check_answer)?;
            }
        }
        Ok(())
    }
}
