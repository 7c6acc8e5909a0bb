//! Gathers the groups of all tablets, and makes rows of them in the order of their keys.

use table::Result;
use table::expr::{Context, Group, Groups};
use table::tablet::SortColumn;
use table::value::Value;

use super::Row;
use super::held::Held;
use super::pipeline::{cast, evaluate};
use crate::plan::Summary;

pub struct Summarizer {
    summary: Summary,
    groups: Groups,
}

fn check(bytes: usize) -> Result<()> {
    Held::check(bytes, "grouping")
}

impl Summarizer {
    pub fn new(summary: Summary) -> Self {
        let groups = Groups::new(summary.types[..summary.grouping.keys.len()].to_vec());
        Self { summary, groups }
    }

    /// Roughly how many values it takes work on to finish.
    pub fn work(&self) -> usize {
        self.groups.footprint_bytes() / size_of::<Value>()
    }

    pub fn add(&mut self, row: &[Value], context: &Context) -> Result<()> {
        self.groups.add(&self.summary.grouping, row, context, check)
    }

    pub fn merge(&mut self, group: Group, context: &Context) -> Result<()> {
        self.groups.merge(&self.summary.grouping, group, context, check)
    }

    /// Hands `take` the outputs of each group.
    pub fn finish(self, context: &Context, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let Self { summary: Summary { grouping, types, order, rollup, outputs }, groups } = self;
        let mut groups = groups.into_groups();
        // Without GROUP BY there is one group, even if there are no rows.
        if grouping.keys.is_empty() && groups.is_empty() {
            groups.push(grouping.empty_group(Row::new()));
        }
        groups.sort_by(|a, b| SortColumn::compare(&order, &a.key, &b.key));
        let mut emit = |group| {
            let mut row = grouping.finish(group, context)?;
            cast(&mut row, &types, context);
            take(evaluate(&outputs, &row, context)?)
        };
        if !rollup {
            return groups.into_iter().try_for_each(emit);
        }

        // A total is a group whose key ends in NULLs. It takes in those one level below it, each
        // as it ends, and ends itself when the next group differs in the part that it has kept.
        let mut totals: Vec<_> = order.iter().map(|_| Groups::new(Vec::new())).collect();
        let mut groups = groups.into_iter().peekable();
        while let Some(mut group) = groups.next() {
            let same = |next: &Group| {
                next.key.iter().zip(&group.key).take_while(|(a, b)| a.sort_order(b).is_eq()).count()
            };
            let first_ended = groups.peek().map_or(0, |next| same(next) + 1);
            for (kept, total) in totals.iter_mut().enumerate().rev() {
                let mut part = group.clone();
                part.key[kept..].fill(Value::Null);
                total.merge(&grouping, part, context, check)?;
                if kept < first_ended {
                    break;
                }
                let ended =
                    std::mem::replace(total, Groups::new(Vec::new())).into_groups().remove(0);
                emit(std::mem::replace(&mut group, ended))?;
            }
            emit(group)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use table::Code;
    use table::expr::{Aggregate, AggregateFunction, Expr, Grouping};
    use table::value::ColumnType;

    use super::*;

    #[test]
    fn a_grouping_past_its_memory_is_an_error() {
        let aggregates = vec![Aggregate::new(AggregateFunction::Max, vec![Expr::Column(1)])];
        let mut summarizer = Summarizer::new(Summary {
            grouping: Grouping { keys: vec![Expr::Column(0)], aggregates },
            types: vec![ColumnType::BIGINT],
            order: Vec::new(),
            rollup: false,
            outputs: Vec::new(),
        });
        let mut add = |key| {
            summarizer
                .add(&[Value::Int(key), Value::Bytes(vec![0; 100 << 20])], &Context::default())
        };
        add(1).and(add(2)).unwrap();
        assert_eq!(add(3).unwrap_err().code, Code::OUT_OF_SORT_MEMORY);
    }
}
