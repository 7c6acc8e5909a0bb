//! What a change of a column's type means for the values that are stored in it.

use std::mem::discriminant;

use super::Edit;
use crate::Result;
use crate::schema::{Column, Conversion, Demand, Schema};
use crate::value::ColumnType as T;

pub enum Retyping {
    /// The new column holds every value that the old one could.
    Widens,
    /// It stores values in the same way, but each row must be shown to fit.
    Narrows,
    /// As [`Self::Narrows`], but some values would be rounded, padded or renumbered.
    Adjusts,
    /// It stores values in another way.
    Rewrites,
}

impl Retyping {
    pub fn of(old: &Column, new: &Column) -> Self {
        let (from, to) = (old.column_type, new.column_type);
        let is_longer = from.bytes_max() <= to.bytes_max();
        let widens = match (from, to) {
            (T::Int(from, old_sign), T::Int(to, sign)) => {
                let (from, to) = (from.range(old_sign), to.range(sign));
                to.contains(from.start()) && to.contains(from.end())
            }
            (T::Decimal { scale: from, .. }, T::Decimal { scale: to, .. }) if from != to => {
                return Self::Rewrites;
            }
            (T::Decimal { precision: from, .. }, T::Decimal { precision: to, .. }) => {
                from <= to && old.refinement == new.refinement
            }
            (T::Enum(..), T::Enum(..)) => {
                new.refinement.members.starts_with(&old.refinement.members)
            }
            _ if from == to => old.refinement == new.refinement,
            (T::Char(..), T::Char(..) | T::VarChar(..)) | (T::VarChar(..), T::VarChar(..)) => {
                is_longer
            }
            (T::VarBinary(_) | T::Binary(_), T::VarBinary(_)) => is_longer,
            (T::Char(..) | T::VarChar(..) | T::Text(..), T::Text(..))
            | (T::VarBinary(_) | T::Binary(_) | T::Blob(_), T::Blob(_)) => {
                to.facts().octets_max >= from.facts().octets_max
            }
            (T::VarChar(..) | T::Text(..), T::Char(..) | T::VarChar(..))
            | (T::VarBinary(_) | T::Binary(_) | T::Blob(_), T::VarBinary(_) | T::Binary(_)) => {
                false
            }
            (T::DateTime(from), T::DateTime(to))
            | (T::Timestamp(from), T::Timestamp(to))
            | (T::Time(from), T::Time(to)) => from <= to,
            _ if discriminant(&from) == discriminant(&to) => false,
            _ => return Self::Rewrites,
        };
        match to {
            _ if widens && (new.nullable || !old.nullable) => Self::Widens,
            _ if widens || to.is_lob() => Self::Narrows,
            T::Int(..) | T::Decimal { .. } | T::VarChar(..) | T::VarBinary(_) => Self::Narrows,
            _ => Self::Adjusts,
        }
    }
}

impl Edit<'_> {
    /// Call last, when it is known what uses each column.
    pub fn finish_types(&mut self) -> Result<()> {
        let before = self.old;
        for (old, at) in before.columns.iter().zip(self.new.positions_from(before)) {
            if let Some(at) = at.filter(|&at| self.new.columns[at] != *old) {
                self.finish_auto_increment(old, at)?;
                self.finish_type(old, at)?;
            }
        }
        Ok(())
    }

    /// Keys and partitions were computed under the old type, and so were the verdicts of CHECKs.
    fn finish_type(&mut self, old: &Column, at: usize) -> Result<()> {
        let new = self.new.columns[at].clone();
        let (name, from, to) = (&new.name, old.column_type, new.column_type);
        match (Retyping::of(old, &new), self.new.user_of(at)) {
            (Retyping::Rewrites, Some(user)) => self.demand_no_rows(&format!(
                "Changing column '{name}' from {from} to {to}, since {user} uses it,"
            ))?,
            (_, Some(user)) if !sorts_alike(from, to) => self.demand_no_rows(&format!(
                "Changing the sign or collation of column '{name}', since {user} uses it,"
            ))?,
            (Retyping::Widens, _) => {}
            (Retyping::Narrows, _) | (Retyping::Adjusts, Some(_)) => {
                self.new.demands.push(Demand::Fit(new));
            }
            (Retyping::Adjusts | Retyping::Rewrites, None) => {
                let to = Column { id: self.next_column_id(), ..new };
                self.new.columns[at].id = to.id;
                let it = Conversion { from: old.clone(), to, zone: self.context.zone.clone() };
                self.new.demands.push(Demand::Convertible(it.clone().into()));
                self.new.conversions.push(it);
                self.new.generation = self.old.generation + 1;
            }
        }
        Ok(())
    }

    fn finish_auto_increment(&mut self, old: &Column, at: usize) -> Result<()> {
        if old.auto_increment || !self.new.columns[at].auto_increment {
            return Ok(());
        }
        if !matches!(old.column_type, T::Int(..)) {
            return self.demand_no_rows("Making a column AUTO_INCREMENT that is not an integer");
        }
        self.new.first_id = self.new.first_id.max(self.contents.highest_id.saturating_add(1));
        self.new.demands.push(Demand::IdBelow(old.id, self.new.first_id));
        self.new.generation = self.old.generation + 1;
        Ok(())
    }
}

impl Schema {
    /// One of the things that depend on how a column's values are stored.
    fn user_of(&self, at: usize) -> Option<String> {
        let id = self.columns[at].id;
        if self.declared_key().contains(&at) {
            Some("the primary key".to_owned())
        } else if self.partition_columns().contains(&at) {
            Some("the partitioning".to_owned())
        } else if self.ttl.iter().any(|policy| policy.columns().any(|it| it == id)) {
            Some("the TTL".to_owned())
        } else if let Some(index) = self.indexes.iter().find(|it| it.columns().any(|it| it == at)) {
            Some(format!("the index '{}'", index.name))
        } else {
            let check = self.checks.iter().find(|check| check.columns().contains(&at))?;
            Some(format!("the CHECK constraint '{}'", check.name))
        }
    }
}

/// Whether a value that both types hold has the same key, and the same partition, under each.
fn sorts_alike(from: T, to: T) -> bool {
    match (from, to) {
        (T::Int(_, from), T::Int(_, to)) => from == to,
        _ => from.collation() == to.collation(),
    }
}
