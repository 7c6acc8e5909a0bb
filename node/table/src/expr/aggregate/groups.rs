//! Folds rows into groups. A tablet does so for each page, and the front door merges the pages.

use std::collections::HashMap;

use super::{Aggregate, Partial};
use crate::Result;
use crate::expr::{Context, Expr};
use crate::value::{ColumnType, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Grouping {
    /// With none, all rows are one group.
    pub keys: Vec<Expr>,
    pub aggregates: Vec<Aggregate>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub key: Vec<Value>,
    /// One for each aggregate.
    pub partials: Vec<Partial>,
}

/// In the order in which they were first seen.
pub struct Groups {
    key_types: Vec<ColumnType>,
    groups: Vec<Group>,
    by_identity: HashMap<Vec<u8>, usize>,
    footprint_bytes: usize,
}

impl Grouping {
    pub(crate) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.keys.iter().chain(self.aggregates.iter().flat_map(Aggregate::exprs))
    }

    /// The types of a group's row: its key, and then its aggregates.
    pub fn types(&self, column: &dyn Fn(usize) -> ColumnType) -> Vec<ColumnType> {
        let keys = self.keys.iter().map(|key| key.result_type(column));
        keys.chain(self.aggregates.iter().map(|aggregate| aggregate.result_type(column))).collect()
    }

    /// A group without rows.
    pub fn empty_group(&self, key: Vec<Value>) -> Group {
        Group { key, partials: vec![Partial::default(); self.aggregates.len()] }
    }

    pub fn finish(
        &self,
        Group { key: mut row, partials }: Group,
        context: &Context,
    ) -> Result<Vec<Value>> {
        for (aggregate, partial) in self.aggregates.iter().zip(partials) {
            row.push(aggregate.finish(partial, context)?);
        }
        Ok(row)
    }
}

impl Groups {
    pub fn new(key_types: Vec<ColumnType>) -> Self {
        Self { key_types, groups: Vec::new(), by_identity: HashMap::new(), footprint_bytes: 0 }
    }

    pub fn footprint_bytes(&self) -> usize {
        self.footprint_bytes
    }

    pub fn into_groups(self) -> Vec<Group> {
        self.groups
    }

    /// `check` hears of the footprint each time that it may have grown, and may refuse it.
    pub fn add(
        &mut self,
        grouping: &Grouping,
        row: &[Value],
        context: &Context,
        check: impl Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let (mut key, mut key_bytes) = (Vec::with_capacity(grouping.keys.len()), 0);
        for (expr, key_type) in grouping.keys.iter().zip(&self.key_types) {
            let value = key_type.cast(expr.eval(row, context)?.into_owned(), &context.zone);
            key_bytes += value.footprint_bytes();
            check(key_bytes)?;
            key.push(value);
        }
        self.update(grouping, key, check, |aggregate, partial| aggregate.add(partial, row, context))
    }

    pub fn merge(
        &mut self,
        grouping: &Grouping,
        Group { key, partials }: Group,
        context: &Context,
        check: impl Fn(usize) -> Result<()>,
    ) -> Result<()> {
        let mut others = partials.into_iter();
        self.update(grouping, key, check, |aggregate, partial| {
            aggregate.merge(partial, others.next().unwrap_or_default(), context)
        })
    }

    fn update(
        &mut self,
        grouping: &Grouping,
        key: Vec<Value>,
        check: impl Fn(usize) -> Result<()>,
        mut fold: impl FnMut(&Aggregate, &mut Partial) -> Result<()>,
    ) -> Result<()> {
        let index = self.find_or_open(grouping, key);
        check(self.footprint_bytes)?;
        for (aggregate, partial) in grouping.aggregates.iter().zip(&mut self.groups[index].partials)
        {
            let before = partial.footprint_bytes();
            fold(aggregate, partial)?;
            self.footprint_bytes += partial.footprint_bytes() - before;
            check(self.footprint_bytes)?;
        }
        Ok(())
    }

    fn find_or_open(&mut self, grouping: &Grouping, key: Vec<Value>) -> usize {
        if key.is_empty() && !self.groups.is_empty() {
            return 0;
        }
        let mut identity = Vec::new();
        key.iter().for_each(|value| value.write_identity(&mut identity));
        *self.by_identity.entry(identity).or_insert_with_key(|identity| {
            self.footprint_bytes += size_of::<(Group, Vec<u8>, usize)>()
                + identity.len()
                + key.iter().map(Value::footprint_bytes).sum::<usize>()
                + grouping.aggregates.len() * size_of::<Partial>();
            self.groups.push(grouping.empty_group(key));
            self.groups.len() - 1
        })
    }
}
