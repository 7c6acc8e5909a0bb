//! The index entries that a stored row must have. Writes, sweeps and builds all ask here.

use raftstore::StorageError;

use super::TabletState;
use super::backlog::Backlog;
use crate::codec::ColumnSet;
use crate::codec::row::Body;
use crate::schema::{Entry, Index, Readiness, Schema};
use crate::value::Value;

pub(super) struct Indexer<'a> {
    schema: &'a Schema,
    backlog: &'a Backlog,
    /// The columns that the indexes and the constraints read.
    pub read: ColumnSet,
    /// Those columns, of the row that was last loaded.
    pub row: Vec<Value>,
}

impl<'a> Indexer<'a> {
    /// `None` if the table has neither indexes nor constraints, so that it pays nothing for them.
    pub fn of(state: &'a TabletState) -> Option<Self> {
        let schema = state.live_schema()?;
        if schema.indexes.is_empty() && schema.checks.is_empty() && schema.demands.is_empty() {
            return None;
        }
        let mut read = schema.checked_columns();
        read.extend(schema.indexes.iter().flat_map(|index| index.columns()));
        Some(Self { schema, backlog: &state.backlog, read, row: schema.blank_row() })
    }

    pub fn has_path_index(&self) -> bool {
        self.schema.indexes.iter().any(|index| index.paths.is_some())
    }

    pub fn load(&mut self, body: Body) -> Result<(), StorageError> {
        body.decode(self.schema, &self.read, &mut self.row)
    }

    /// Loads the row. It has no entry in a new index until the build has come to it.
    pub fn entries(&mut self, key: &[u8], body: Body) -> Result<Vec<Entry<'a>>, StorageError> {
        let mut entries = self.column_entries(key, body)?;
        for index in self.indexes_of(key) {
            let Some(paths) = &index.paths else { continue };
            let keys = paths.entries(index.id, self.schema, key, body)?.into_iter();
            entries.extend(keys.map(|key| Entry { index, key, is_exclusive: false }));
        }
        Ok(entries)
    }

    /// Without those of a container's paths, which a commit adds by itself.
    pub fn column_entries(
        &mut self,
        key: &[u8],
        body: Body,
    ) -> Result<Vec<Entry<'a>>, StorageError> {
        self.load(body)?;
        let indexes = self.indexes_of(key).filter(|index| index.paths.is_none());
        Ok(indexes.map(|index| index.entry(key, &self.row)).collect())
    }

    fn indexes_of(&self, key: &[u8]) -> impl Iterator<Item = &'a Index> + use<'a> {
        let is_visited = self.backlog.has_visited(key);
        self.schema.indexes.iter().filter(move |it| is_visited || it.state == Readiness::Ready)
    }
}
