//! Which changes of a column's type leave its stored values as they are.

use std::mem::discriminant;

use crate::schema::Column;
use crate::value::ColumnType as T;

pub enum Retyping {
    /// The new column holds every value that the old one could.
    Widens,
    /// It stores values in the same way, but each row must be shown to fit.
    Narrows,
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
        if widens && (new.nullable || !old.nullable) { Self::Widens } else { Self::Narrows }
    }
}

/// Whether a value that both types hold has the same key, and the same partition, under each.
pub fn sorts_alike(from: T, to: T) -> bool {
    match (from, to) {
        (T::Int(_, from), T::Int(_, to)) => from == to,
        _ => from.collation() == to.collation(),
    }
}
