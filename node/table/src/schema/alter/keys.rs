//! Adding and dropping the primary key.
//!
//! Rows are stored under their primary key, so it can change only while there are none. But a table
//! that has rows and no key can still gain one, as in the dumps that add their keys last. The rows
//! keep their hidden numbers, and the key is a unique index named `PRIMARY`.

use super::columns::needed_by;
use super::{Edit, nothing_to_drop};
use crate::schema::definition::{duplicate_column, unknown_key_column};
use crate::schema::{Index, IndexPart, PRIMARY, Readiness, Schema, hbase};
use crate::{Code, Result};

impl Edit<'_> {
    pub fn add_primary_key(&mut self, names: &[String]) -> Result<()> {
        if !self.new.declared_key().is_empty() {
            return Err(Code::SECOND_PRIMARY_KEY.error("Multiple primary key defined"));
        }
        let key = self.new.positions(names, unknown_key_column, duplicate_column)?;
        key.iter().for_each(|&at| self.new.columns[at].nullable = false);
        if self.contents.is_empty {
            self.new.primary_key = key;
            return self.demand_no_rows("Storing a table under a new primary key");
        }
        if key.iter().any(|&at| self.old.position_of(self.new.columns[at].id).is_none()) {
            return self.demand_no_rows("Adding a column together with a primary key on it");
        }
        self.new.indexes.push(Index {
            id: self.new.next_index_id(),
            name: PRIMARY.to_owned(),
            unique: true,
            paths: None,
            parts: key.into_iter().map(IndexPart::whole).collect(),
            comment: String::new(),
            state: Readiness::Building,
        });
        Ok(())
    }

    pub fn drop_primary_key(&mut self) -> Result<()> {
        if let Some(at) = self.index(PRIMARY) {
            self.new.indexes.remove(at);
            return Ok(());
        }
        let first =
            self.new.primary_key.first().ok_or_else(|| nothing_to_drop("INDEX", PRIMARY))?;
        let first = &self.old.columns[*first];
        if self.new.ttl.as_ref().is_some_and(|policy| hbase::needs(policy, first)) {
            return Err(needed_by(&first.name, "the table's TTL"));
        }
        self.new.primary_key.clear();
        self.demand_no_rows("Dropping the primary key")
    }
}

impl Schema {
    /// The positions in the `PRIMARY KEY`, whether or not the rows are stored under it.
    pub(super) fn declared_key(&self) -> Vec<usize> {
        let added = self.indexes.iter().filter(|index| index.is_primary());
        self.primary_key.iter().copied().chain(added.flat_map(Index::columns)).collect()
    }
}
