//! A row on its way in: checked, completed, placed and encoded before it is proposed, so that
//! apply has only to look for its key and store it.

use bytes::Bytes;
use ttl::Zone;

use super::{Index, PRIMARY, Schema};
use crate::codec::row::{self, Body};
use crate::codec::{ColumnSet, RowKey};
use crate::expr::Context;
use crate::value::Value;
use crate::{Code, Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewRow {
    pub(crate) partition: usize,
    pub(crate) key: Option<RowKey>,
    pub(crate) body: Bytes,
}

impl NewRow {
    pub fn partition(&self) -> usize {
        self.partition
    }

    /// `None` if the table has no primary key.
    pub fn key(&self) -> Option<&RowKey> {
        self.key.as_ref()
    }

    /// Roughly what it takes in memory. Defaults can make that far more than its statement did.
    pub fn footprint_bytes(&self) -> usize {
        size_of::<Self>() + self.key().map_or(0, |key| key.0.len()) + self.body.len()
    }

    /// The keys in unique indexes that must be free for the row.
    pub(crate) fn unique_entries<'a>(
        &self,
        schema: &'a Schema,
    ) -> Result<Vec<(&'a Index, Vec<u8>)>> {
        let unique = schema.ready_indexes().filter(|index| index.unique);
        if unique.clone().next().is_none() {
            return Ok(Vec::new());
        }
        let row = Body(&self.body).values(schema, unique.clone().flat_map(Index::columns))?;
        let entries = unique.map(|index| index.entry(&[], &row)).filter(|it| it.is_exclusive);
        Ok(entries.map(|entry| (entry.index, entry.key)).collect())
    }

    /// The refusal to give if its key in `index`, or else its own, is taken.
    pub(crate) fn duplicate_in(
        &self,
        schema: &Schema,
        index: Option<&Index>,
        zone: &Zone,
    ) -> Error {
        schema.duplicate_in(index, Body(&self.body), zone)
    }
}

impl Schema {
    /// A row with `cells` at their positions, and its default in every other column.
    pub fn new_row(
        &self,
        cells: impl IntoIterator<Item = (usize, Value)>,
        context: &Context,
    ) -> Result<NewRow> {
        let (mut row, given) = self.store_cells(cells, &context.zone)?;
        for (position, column) in self.columns.iter().enumerate() {
            if !given.contains(position) {
                row[position] = column.default_value(context)?;
            }
        }
        self.check_row(&row)?;
        Ok(NewRow {
            partition: self.partition_of(|position| &row[position]),
            key: self.key_of(&row),
            body: row::encode_body(self, &row).into(),
        })
    }

    /// The partition and key of the row whose primary key is among `cells`.
    pub(crate) fn locate(
        &self,
        cells: impl IntoIterator<Item = (usize, Value)>,
        zone: &Zone,
    ) -> Result<(usize, RowKey)> {
        let (row, given) = self.store_cells(cells, zone)?;
        let is_whole = self.primary_key.iter().all(|&position| given.contains(position));
        let Some(key) = is_whole.then(|| self.key_of(&row)).flatten() else {
            return Err(Code::BAD_ARGUMENTS.error("The row must be named by its whole primary key"));
        };
        Ok((self.partition_of(|position| &row[position]), key))
    }

    fn store_cells(
        &self,
        cells: impl IntoIterator<Item = (usize, Value)>,
        zone: &Zone,
    ) -> Result<(Vec<Value>, ColumnSet)> {
        let (mut row, mut given) = (self.blank_row(), ColumnSet::default());
        for (position, value) in cells {
            let column = self.column(position)?;
            if given.contains(position) {
                let message = format!("Column '{}' specified twice", column.name);
                return Err(Code::COLUMN_GIVEN_TWICE.error(message));
            }
            given.insert(position);
            row[position] = column.store(value, zone)?;
        }
        Ok((row, given))
    }

    pub(crate) fn blank_row(&self) -> Vec<Value> {
        vec![Value::Null; self.columns.len()]
    }

    /// `None` if the table has no primary key.
    pub(crate) fn key_of(&self, row: &[Value]) -> Option<RowKey> {
        let values = self.primary_key.iter().map(|&position| &row[position]);
        (!self.primary_key.is_empty()).then(|| RowKey::of(values))
    }

    /// The refusal to give if the key that a row has in `index`, or else its own, is taken.
    pub(crate) fn duplicate_in(&self, index: Option<&Index>, body: Body, zone: &Zone) -> Error {
        let (name, parts) = match index {
            Some(index) => (index.name.as_str(), index.parts.clone()),
            None => (PRIMARY, self.primary_key_parts()),
        };
        let row = match body.values(self, parts.iter().map(|part| part.column)) {
            Ok(row) => row,
            Err(error) => return error.into(),
        };
        let key: Vec<_> = parts.iter().map(|it| it.cut(&row[it.column]).excerpt(zone)).collect();
        Code::DUPLICATE_KEY.error(format!("Duplicate entry '{}' for key '{name}'", key.join("-")))
    }
}
