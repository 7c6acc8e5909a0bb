//! Folds rows into groups.

use std::collections::HashMap;

use table::Result;
use table::expr::{Context, Partial};
use table::value::Value;

use super::Row;
use super::pipeline::{cast, evaluate, identity};
use super::sorter::{Held, row_bytes};
use crate::plan::Grouping;

const STEP: &str = "grouping";

pub struct Groups {
    grouping: Grouping,
    /// In the order in which they were first seen.
    groups: Vec<Group>,
    by_identity: HashMap<Vec<u8>, usize>,
    held: Held,
}

struct Group {
    key: Row,
    partials: Vec<Partial>,
}

impl Groups {
    pub fn new(grouping: Grouping) -> Self {
        let mut groups = Self {
            grouping,
            groups: Vec::new(),
            by_identity: HashMap::new(),
            held: Held::default(),
        };
        // Without GROUP BY there is one group, even if there are no rows.
        if groups.grouping.key_width == 0 {
            groups.open(Row::new(), Vec::new());
        }
        groups
    }

    pub fn len(&self) -> usize {
        self.groups.len()
    }

    fn open(&mut self, key: Row, identity: Vec<u8>) -> usize {
        let partials = vec![Partial::default(); self.grouping.aggregates.len()];
        self.by_identity.insert(identity, self.groups.len());
        self.groups.push(Group { key, partials });
        self.groups.len() - 1
    }

    pub fn add(&mut self, mut row: Row, context: &Context) -> Result<()> {
        let key = &mut row[..self.grouping.key_width];
        cast(key, &self.grouping.types, context);
        let identity = identity(key);
        let index = match self.by_identity.get(&identity) {
            Some(&index) => index,
            None => {
                // The whole row stands in for the extremes that the group may come to keep.
                let partials_bytes = self.grouping.aggregates.len() * size_of::<Partial>();
                let key = key.to_vec();
                self.held.add(row_bytes(&row) + identity.len() + partials_bytes, STEP)?;
                self.open(key, identity)
            }
        };
        for (aggregate, partial) in
            self.grouping.aggregates.iter().zip(&mut self.groups[index].partials)
        {
            let before = partial.footprint_bytes();
            aggregate.add(partial, &row, context)?;
            self.held.add(partial.footprint_bytes() - before, STEP)?;
        }
        Ok(())
    }

    /// Takes in what a tablet has folded. There is then only the one group.
    pub fn merge(&mut self, others: Vec<Partial>, context: &Context) -> Result<()> {
        let Some(group) = self.groups.first_mut() else { return Ok(()) };
        let partials = group.partials.iter_mut().zip(others);
        for (aggregate, (partial, other)) in self.grouping.aggregates.iter().zip(partials) {
            let before = partial.footprint_bytes();
            aggregate.merge(partial, other, context)?;
            self.held.add(partial.footprint_bytes() - before, STEP)?;
        }
        Ok(())
    }

    /// The outputs of each group.
    pub fn finish(self, context: &Context) -> impl Iterator<Item = Result<Vec<Value>>> {
        let Grouping { aggregates, types, outputs, .. } = self.grouping;
        self.groups.into_iter().map(move |Group { key: mut row, partials }| {
            for (aggregate, partial) in aggregates.iter().zip(partials) {
                row.push(aggregate.finish(partial, context)?);
            }
            cast(&mut row, &types, context);
            evaluate(&outputs, &row, context)
        })
    }
}
