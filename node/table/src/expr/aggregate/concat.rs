//! `GROUP_CONCAT`.

use crate::Code;
use crate::expr::{Context, Expr, STRING_BYTES_MAX};
use crate::value::order::row_order;
use crate::value::{ColumnType, Value};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Joining {
    /// Each value to sort by, and whether it descends.
    pub order: Vec<(Expr, bool)>,
    pub separator: String,
    /// `group_concat_max_len`
    pub bytes_max: u64,
}

impl Joining {
    fn bytes_max(&self) -> usize {
        self.bytes_max.min(STRING_BYTES_MAX as u64) as usize
    }

    pub(super) fn result_type(&self, operands: impl Iterator<Item = ColumnType>) -> ColumnType {
        let (length, mut collation) = (self.bytes_max() as u32, None);
        for operand in operands {
            if operand.is_string() && operand.collation().is_none() {
                return ColumnType::VarBinary(length);
            }
            collation = collation.max(operand.collation());
        }
        ColumnType::VarChar(length, collation.unwrap_or_default())
    }

    /// Whether no later row can show, after `rows` rows whose values take `value_bytes`.
    pub(super) fn is_full(&self, rows: usize, value_bytes: usize) -> bool {
        let separator_bytes = rows.saturating_sub(1).saturating_mul(self.separator.len());
        self.order.is_empty() && value_bytes.saturating_add(separator_bytes) > self.bytes_max()
    }

    /// Each row holds the values to join, and then those to sort by.
    pub(super) fn join(&self, mut rows: Vec<Vec<Value>>, context: &Context) -> Value {
        let Some(first) = rows.first() else { return Value::Null };
        let width = first.len().saturating_sub(self.order.len());
        let is_binary = first[..width].iter().any(|value| matches!(value, Value::Bytes(_)));
        let descending = || self.order.iter().map(|(_, descending)| *descending);
        rows.sort_by(|a, b| row_order(a[width..].iter().zip(&b[width..]).zip(descending())));
        let mut joined = Vec::new();
        for (index, row) in rows.iter().enumerate() {
            if index > 0 {
                joined.extend_from_slice(self.separator.as_bytes());
            }
            for value in &row[..width] {
                joined.extend_from_slice(&value.to_bytes(&context.zone).unwrap_or_default());
            }
            if joined.len() > self.bytes_max() {
                joined.truncate(self.bytes_max());
                context.warn(
                    Code::GROUP_CONCAT_CUT
                        .error(format!("Row {} was cut by GROUP_CONCAT()", index + 1)),
                );
                break;
            }
        }
        if is_binary {
            return Value::Bytes(joined);
        }
        // The cut may have split a character.
        joined.utf8_chunks().next().map_or("", |chunk| chunk.valid()).into()
    }
}
