//! Aggregates. Each tablet folds its own rows into a [`Partial`], and the partials are merged.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Context, Expr, Function, arithmetic};
use crate::value::{ColumnType, Decimal, Value};
use crate::{Code, Result};

/// The most memory that the values of one `DISTINCT` aggregate may take.
const DISTINCT_BYTES_MAX: usize = 512 << 20;

/// The numbers are sent between nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AggregateFunction {
    Count = 1,
    Sum = 2,
    Min = 3,
    Max = 4,
    Avg = 5,
}

impl AggregateFunction {
    pub(super) const NAMES: [(Self, &str); 5] = [
        (Self::Count, "COUNT"),
        (Self::Sum, "SUM"),
        (Self::Min, "MIN"),
        (Self::Max, "MAX"),
        (Self::Avg, "AVG"),
    ];

    /// Finds an aggregate by its SQL name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let found = Self::NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
        found.map(|(function, _)| *function)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub function: AggregateFunction,
    pub distinct: bool,
    /// None for `COUNT(*)`, any number for `COUNT(DISTINCT …)`, and otherwise one. A row in which
    /// any is NULL is left out.
    pub operands: Vec<Expr>,
}

/// An aggregate over some of the rows. The default is that of no rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partial {
    pub(super) count: u64,
    /// The sum, or the extreme.
    pub(super) value: Value,
    /// For `DISTINCT`, what has been folded in, by identity.
    pub(super) seen: HashMap<Vec<u8>, Value>,
    /// What `seen` takes, or else the longest that `value` has been.
    pub(super) seen_bytes: usize,
}

impl Partial {
    /// Roughly the memory that grows with the rows. It never falls.
    pub fn footprint_bytes(&self) -> usize {
        self.seen_bytes
    }
}

impl Aggregate {
    /// `COUNT(*)`
    pub fn count_rows() -> Self {
        Self { function: AggregateFunction::Count, distinct: false, operands: Vec::new() }
    }

    pub fn add(&self, partial: &mut Partial, row: &[Value], context: &Context) -> Result<()> {
        let (mut identity, mut last) = (Vec::new(), Value::Null);
        for operand in &self.operands {
            let value = operand.eval(row, context)?;
            if value.is_null() {
                return Ok(());
            }
            if self.distinct {
                value.write_identity(&mut identity);
            }
            if self.function != AggregateFunction::Count {
                last = value.into_owned();
            }
        }
        if self.distinct {
            self.fold_if_new(partial, identity, last, context)
        } else {
            self.fold(partial, 1, last, context)
        }
    }

    pub fn merge(&self, partial: &mut Partial, other: Partial, context: &Context) -> Result<()> {
        if !self.distinct {
            return self.fold(partial, other.count, other.value, context);
        }
        let mut seen = other.seen.into_iter();
        seen.try_for_each(|(identity, value)| self.fold_if_new(partial, identity, value, context))
    }

    pub fn finish(&self, partial: Partial, context: &Context) -> Result<Value> {
        let count = Value::Int(partial.count as i64);
        match self.function {
            AggregateFunction::Count => Ok(count),
            AggregateFunction::Avg => {
                arithmetic::binary(Function::Divide, &partial.value, &count, &context.zone)
            }
            _ => Ok(partial.value),
        }
    }

    pub fn result_type(&self, column: &dyn Fn(usize) -> ColumnType) -> ColumnType {
        let operand = self.operands.first().map_or(ColumnType::Null, |o| o.result_type(column));
        match self.function {
            AggregateFunction::Count => ColumnType::BIGINT,
            AggregateFunction::Sum => operand.sum_type(),
            AggregateFunction::Avg => operand.average_type(),
            AggregateFunction::Min | AggregateFunction::Max => operand,
        }
    }

    fn fold_if_new(
        &self,
        partial: &mut Partial,
        identity: Vec<u8>,
        value: Value,
        context: &Context,
    ) -> Result<()> {
        let Entry::Vacant(entry) = partial.seen.entry(identity) else { return Ok(()) };
        partial.seen_bytes += size_of::<Vec<u8>>() + entry.key().len() + value.footprint_bytes();
        if partial.seen_bytes > DISTINCT_BYTES_MAX {
            let mib = DISTINCT_BYTES_MAX >> 20;
            let message = format!("The distinct values of an aggregate take more than {mib} MiB");
            return Err(Code::OUT_OF_SORT_MEMORY.error(message));
        }
        entry.insert(value.clone());
        self.fold(partial, 1, value, context)
    }

    /// Folds in `count` rows, whose sum or extreme is `value`.
    fn fold(&self, into: &mut Partial, count: u64, value: Value, context: &Context) -> Result<()> {
        into.count += count;
        if value.is_null() {
            return Ok(());
        }
        let beats = |wanted| {
            into.value.is_null() || value.compare(&into.value, &context.zone) == Some(wanted)
        };
        match self.function {
            AggregateFunction::Sum | AggregateFunction::Avg => {
                // Starting from a decimal lets a sum of integers outgrow 64 bits.
                let zero = Value::Decimal(Decimal::ZERO);
                let sum = if into.value.is_null() { &zero } else { &into.value };
                into.value = arithmetic::binary(Function::Add, sum, &value, &context.zone)?;
            }
            AggregateFunction::Min if beats(Ordering::Less) => into.value = value,
            AggregateFunction::Max if beats(Ordering::Greater) => into.value = value,
            _ => {}
        }
        into.seen_bytes = into.seen_bytes.max(into.value.footprint_bytes() - size_of::<Value>());
        Ok(())
    }
}
