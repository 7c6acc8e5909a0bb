//! Adding, dropping, renaming and changing columns.

use ttl::Policy;

use super::{ColumnPlace, Edit, nothing_to_drop};
use crate::codec::row;
use crate::schema::definition::{COLUMNS_MAX, duplicate_column, too_many_columns};
use crate::schema::names::check_column_name;
use crate::schema::{Column, ColumnDefault, ColumnDefinition, Readiness, hbase};
use crate::value::{Collation, ColumnType, Value};
use crate::{Code, Error, Result};

impl Edit<'_> {
    /// Rows that are already stored show the column's default as it is now, for good.
    pub fn add_column(
        &mut self,
        column: &ColumnDefinition,
        place: Option<&ColumnPlace>,
    ) -> Result<()> {
        if column.auto_increment {
            self.demand_no_rows("Adding an AUTO_INCREMENT column")?;
        }
        if self.new.columns.len() >= COLUMNS_MAX {
            return Err(too_many_columns());
        }
        let id = self.next_column_id();
        let column = column.clone().build(id, false, self.new.collation, &self.context.zone)?;
        let backfill = match column.default {
            None if !column.nullable => column.implicit_default(),
            _ => column.default_value(self.context)?,
        };
        row::append_field(id, &backfill, &mut self.new.backfill);
        self.insert(column, place, self.new.columns.len())
    }

    /// As in MySQL, the column leaves the indexes that have it, and takes its own CHECKs along.
    pub fn drop_column(&mut self, name: &str) -> Result<()> {
        let (was_at, at) = self.existing(name).map_err(|_| nothing_to_drop("COLUMN", name))?;
        if self.new.columns.len() == 1 {
            let message = "You can't delete all columns with ALTER TABLE; use DROP TABLE instead";
            return Err(Code::LAST_COLUMN.error(message));
        }
        self.check_not_for_ttl(was_at)?;
        self.check_not_for_partitions(was_at)?;
        if self.new.primary_key.contains(&was_at) {
            self.demand_no_rows(&format!("Dropping the primary key's column '{name}'"))?;
            self.new.primary_key.retain(|&column| column != was_at);
        }
        self.new.checks.retain(|check| {
            let columns = check.columns();
            columns.is_empty() || columns.iter().any(|&column| column != was_at)
        });
        self.check_not_for_checks(was_at)?;

        self.new.indexes.retain(|index| index.columns().any(|column| column != was_at));
        for place in 0..self.new.indexes.len() {
            let id = self.new.next_index_id();
            let index = &mut self.new.indexes[place];
            if index.columns().all(|column| column != was_at) {
                continue;
            }
            index.parts.retain(|part| part.column != was_at);
            (index.id, index.state) = (id, Readiness::Building);
        }
        self.new.columns.remove(at);
        Ok(())
    }

    pub fn rename_column(&mut self, name: &str, to: &str) -> Result<()> {
        let (was_at, at) = self.existing(name)?;
        check_column_name(to)?;
        if !self.old.columns[was_at].is_named(to) {
            self.check_not_for_ttl(was_at)?;
            self.check_not_for_partitions(was_at)?;
            self.check_not_for_checks(was_at)?;
        }
        to.clone_into(&mut self.new.columns[at].name);
        Ok(())
    }

    pub fn change_column(
        &mut self,
        name: &str,
        to: &ColumnDefinition,
        place: Option<&ColumnPlace>,
    ) -> Result<()> {
        self.rename_column(name, &to.name)?;
        let (was_at, at) = self.existing(name)?;
        let (old, in_key) = (&self.old.columns[was_at], self.new.declared_key().contains(&was_at));
        let new = to.clone().build(old.id, in_key, self.new.collation, &self.context.zone)?;
        self.check_not_for_ttl(was_at)?;
        self.new.columns.remove(at);
        self.insert(new, place, at)
    }

    pub fn set_default(&mut self, name: &str, default: Option<ColumnDefault>) -> Result<()> {
        let (_, at) = self.existing(name)?;
        let column = &mut self.new.columns[at];
        // 0x31 is the number 49, but as bytes it would be read as '1'.
        let reads_digits =
            column.column_type.is_number() && !matches!(column.column_type, ColumnType::Bit(_));
        if reads_digits && matches!(default, Some(ColumnDefault::Value(Value::Bytes(_)))) {
            let message = format!("Invalid default value for '{name}': write it in decimal");
            return Err(Code::INVALID_DEFAULT.error(message));
        }
        column.default = column.check_default(default, &self.context.zone)?;
        Ok(())
    }

    /// From here on, positions are the new ones.
    pub fn finish_columns(&mut self) -> Result<()> {
        for (at, column) in self.new.columns.iter().enumerate() {
            if self.new.position(&column.name) != Some(at) {
                return Err(duplicate_column(&column.name));
            }
        }
        self.new.renumber_from(self.old);
        Ok(())
    }

    pub fn convert_text(&mut self, collation: Collation) -> Result<()> {
        self.new.collation = collation;
        for column in self.new.columns.iter_mut().filter(|it| it.column_type.collation().is_some())
        {
            column.column_type = column.column_type.with_collation(Some(collation));
            column.refinement.check(column.column_type, &column.name)?;
            column.default = column.check_default(column.default.clone(), &self.context.zone)?;
        }
        Ok(())
    }

    /// Where the column that had this name before the statement was then, and is now.
    pub fn existing(&self, name: &str) -> Result<(usize, usize)> {
        let was_at = self.old.position(name);
        let at = was_at.and_then(|was_at| self.new.position_of(self.old.columns[was_at].id));
        was_at.zip(at).ok_or_else(|| unknown_column(name))
    }

    fn insert(
        &mut self,
        column: Column,
        place: Option<&ColumnPlace>,
        otherwise: usize,
    ) -> Result<()> {
        let at = match place {
            None => otherwise,
            Some(ColumnPlace::First) => 0,
            Some(ColumnPlace::After(name)) => {
                self.new.position(name).ok_or_else(|| unknown_column(name))? + 1
            }
        };
        self.new.columns.insert(at, column);
        Ok(())
    }

    fn check_not_for_ttl(&self, was_at: usize) -> Result<()> {
        let column = &self.old.columns[was_at];
        let needs = |policy: &Policy| {
            policy.columns().any(|id| id == column.id) || hbase::needs(policy, column)
        };
        match self.new.ttl.as_ref().is_some_and(needs) {
            true => Err(needed_by(&column.name, "the table's TTL")),
            false => Ok(()),
        }
    }

    fn check_not_for_partitions(&self, was_at: usize) -> Result<()> {
        if !self.old.partition_columns().contains(&was_at) {
            return Ok(());
        }
        let name = &self.old.columns[was_at].name;
        let message =
            format!("Column '{name}' partitions the table: it cannot be dropped or renamed");
        Err(Code::COLUMN_IN_USE.error(message))
    }

    fn check_not_for_checks(&self, was_at: usize) -> Result<()> {
        match self.new.checks.iter().find(|check| check.columns().contains(&was_at)) {
            Some(check) => {
                let user = format!("the CHECK constraint '{}'", check.name);
                Err(needed_by(&self.old.columns[was_at].name, &user))
            }
            None => Ok(()),
        }
    }
}

fn unknown_column(name: &str) -> Error {
    Code::UNKNOWN_COLUMN.error(format!("Unknown column '{name}'"))
}

pub(super) fn needed_by(column: &str, user: &str) -> Error {
    let message = format!("Column '{column}' is used by {user}: it cannot be dropped or changed");
    Code::NOT_SUPPORTED.error(message)
}
