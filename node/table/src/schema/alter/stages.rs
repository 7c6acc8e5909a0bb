//! An ALTER TABLE that the stored rows can refuse takes two versions, so that it is all or nothing.
//!
//! The first is the old schema with only additions: the new indexes and constraints, marked as
//! being built, and any new columns that those read. Writes keep to them at once, and each tablet
//! goes through its older rows. The second version is one of two [`Endings`].

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::columns::unsupported;
use crate::Result;
use crate::expr::Expr;
use crate::schema::{Readiness, Schema, SpentIds};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endings {
    /// What the statement asked for.
    pub proved: Arc<Schema>,
    /// The schema as it was, for when a row refuses.
    pub refused: Arc<Schema>,
}

impl Schema {
    /// Whether tablets have to go through the rows that they held before this version.
    pub(crate) fn is_building(&self) -> bool {
        let (indexes, checks) = (self.indexes.iter(), self.checks.iter());
        let mut states = indexes.map(|it| it.state).chain(checks.map(|it| it.state));
        !self.narrowed.is_empty() || states.any(|state| state == Readiness::Building)
    }

    /// The version between this and `altered`, which is building, and those that may follow it.
    pub(crate) fn stages(&self, altered: &Self) -> Result<(Self, Endings)> {
        let (version, spent_ids) = (altered.version, altered.used_ids());
        let refused = Self { version: version + 1, spent_ids, ..self.clone() };

        let mut added = altered.clone();
        added.indexes.retain(|index| index.state == Readiness::Building);
        added.checks.retain(|check| check.state == Readiness::Building);
        let is_new = |at: &usize| self.position_of(altered.columns[*at].id).is_none();
        let indexed = added.indexes.iter().flat_map(|index| index.columns());
        let checked = added.checks.iter().flat_map(|check| check.columns());

        let mut interim = Self { version, narrowed: altered.narrowed.clone(), ..refused.clone() };
        if indexed.chain(checked).any(|at| is_new(&at)) {
            // All of them, since a row that has a column is taken to have every older one.
            for column in (0..altered.columns.len()).filter(is_new).map(|at| &altered.columns[at]) {
                if self.position(&column.name).is_some() {
                    let what = format!("Reusing the name '{}' while adding an index", column.name);
                    return Err(unsupported(format!("{what} or a CHECK in the same statement")));
                }
                interim.columns.push(column.clone());
            }
            interim.backfill.clone_from(&altered.backfill);
            interim.check_column_count()?;
        }
        added.columns.clone_from(&interim.columns);
        added.renumber_from(altered);
        interim.indexes.extend(added.indexes);
        interim.checks.extend(added.checks);

        let mut proved = Self { version: version + 1, narrowed: Vec::new(), ..altered.clone() };
        proved.indexes.iter_mut().for_each(|index| index.state = Readiness::Ready);
        proved.checks.iter_mut().for_each(|check| check.state = Readiness::Ready);
        Ok((interim, Endings { proved: proved.into(), refused: refused.into() }))
    }

    /// For a new table with the same definition, as in `CREATE TABLE … LIKE`.
    pub fn for_empty_table(&self) -> Self {
        let (backfill, narrowed) = (Vec::new(), Vec::new());
        let mut schema = Self { version: 1, first_id: 0, backfill, narrowed, ..self.clone() };
        schema.indexes.retain(|index| index.state == Readiness::Ready);
        schema.checks.retain(|check| check.state == Readiness::Ready);
        schema.ttl.iter_mut().for_each(|policy| policy.backfills.clear());
        schema
    }

    /// The highest ids that this version or an earlier one has used.
    pub(super) fn used_ids(&self) -> SpentIds {
        let columns = self.columns.iter().map(|column| column.id.0);
        let column = columns.fold(self.spent_ids.column, u32::max);
        SpentIds { column, index: self.next_index_id().0 - 1 }
    }

    /// Where each of `other`'s columns is in this schema.
    pub(crate) fn positions_from(&self, other: &Self) -> Vec<Option<usize>> {
        other.columns.iter().map(|column| self.position_of(column.id)).collect()
    }

    /// Makes positions in `other` into this schema's own. It must have all the columns in question.
    pub(super) fn renumber_from(&mut self, other: &Self) {
        let positions = self.positions_from(other);
        let moved = |at: usize| positions[at].expect("a column in use is never dropped");
        let partitioning = self.partitioning.iter_mut().flat_map(|by| &mut by.columns);
        let parts = self.indexes.iter_mut().flat_map(|index| &mut index.parts);
        let placing = self.primary_key.iter_mut().chain(partitioning);
        placing.chain(parts.map(|part| &mut part.column)).for_each(|at| *at = moved(*at));
        for check in &mut self.checks {
            check.condition = check.condition.map_columns(&mut |at| Expr::Column(moved(at)));
        }
    }
}
