//! An ALTER TABLE that the stored rows can refuse takes two versions, so that it is all or nothing.
//!
//! The first is the old schema with only additions: the new indexes and constraints, marked as
//! being built, and any new columns that those read. Writes keep to them at once, and each tablet
//! goes through its older rows. The second version is one of two [`Endings`].
//!
//! If the statement changes how a column is stored, the first version proves that each value can be
//! converted. The second reads rows of either form, while the tablets rewrite them. A third then
//! forgets the old form.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::expr::Expr;
use crate::schema::{Column, Demand, Readiness, Schema, SpentIds};
use crate::{Code, Result};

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
        !self.demands.is_empty() || states.any(|state| state == Readiness::Building)
    }

    /// The version between this and `altered`, which is building, and those that may follow it.
    pub(crate) fn stages(&self, altered: &Self) -> Result<(Self, Endings)> {
        let (version, spent_ids) = (altered.version, altered.used_ids());
        // A container's change is acknowledged before its build ends, so its TTL must not wait.
        let ttl = if self.holds_documents { altered.ttl.clone() } else { self.ttl.clone() };
        let refused = Self { version: version + 1, spent_ids, ttl, ..self.clone() };

        let mut proved = Self { version: version + 1, demands: Vec::new(), ..altered.clone() };
        proved.indexes.iter_mut().for_each(|index| index.state = Readiness::Ready);
        proved.checks.iter_mut().for_each(|check| check.state = Readiness::Ready);

        let mut interim = Self { version, ..refused.clone() };
        if let Some(no_rows) = altered.demands.iter().find(|it| matches!(it, Demand::NoRows(_))) {
            interim.demands.push(no_rows.clone());
            proved.forget_older_rows();
        } else {
            interim.take_on_additions(altered)?;
        }
        Ok((interim, Endings { proved: proved.into(), refused: refused.into() }))
    }

    fn take_on_additions(&mut self, altered: &Self) -> Result<()> {
        let mut added = altered.clone();
        added.indexes.retain(|index| index.state == Readiness::Building);
        added.checks.retain(|check| check.state == Readiness::Building);
        let is_new = |column: &&Column| {
            let is_converted = altered.conversions.iter().any(|it| it.to.id == column.id);
            self.position_of(column.id).is_none() && !is_converted
        };
        let indexed = added.indexes.iter().flat_map(|index| index.columns());
        let checked = added.checks.iter().flat_map(|check| check.columns());
        if indexed.chain(checked).any(|at| is_new(&&altered.columns[at])) {
            // All of them, since a row that has a column is taken to have every older one.
            for column in Vec::from_iter(altered.columns.iter().filter(is_new)) {
                if self.position(&column.name).is_some() {
                    return Err(Code::NOT_SUPPORTED.error(format!(
                        "Reusing the name '{}' while adding an index or a CHECK in the same \
                         statement is not supported",
                        column.name
                    )));
                }
                self.columns.push(column.clone());
            }
            self.backfill.clone_from(&altered.backfill);
            self.check_column_count()?;
        }
        added.columns.clone_from(&self.columns);
        added.renumber_from(altered);
        self.indexes.extend(added.indexes);
        self.checks.extend(added.checks);
        self.demands = added.demands;
        Ok(())
    }

    /// The version that follows once every tablet has rewritten its rows, if they are doing that.
    pub(crate) fn after_conversions(&self) -> Option<Self> {
        let (version, conversions) = (self.version + 1, Vec::new());
        (!self.conversions.is_empty()).then(|| Self { version, conversions, ..self.clone() })
    }

    /// For a new table with the same definition, as in `CREATE TABLE … LIKE`.
    pub fn for_empty_table(&self) -> Self {
        let mut schema = Self { version: 1, first_id: 0, demands: Vec::new(), ..self.clone() };
        schema.indexes.retain(|index| index.state == Readiness::Ready);
        schema.checks.retain(|check| check.state == Readiness::Ready);
        schema.primary_key = schema.declared_key();
        schema.indexes.retain(|index| !index.is_primary());
        schema.forget_older_rows();
        schema
    }

    fn forget_older_rows(&mut self) {
        self.backfill.clear();
        self.conversions.clear();
        self.ttl.iter_mut().for_each(|policy| policy.backfills.clear());
    }

    /// The highest ids that this version or an earlier one has used.
    pub(crate) fn used_ids(&self) -> SpentIds {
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
