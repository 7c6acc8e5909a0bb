//! An aggregate over some of the rows: how it takes in a row or another partial, and how it ends.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::Aggregate;
use super::AggregateFunction::*;
use crate::Result;
use crate::expr::{Context, Function, arithmetic};
use crate::value::{Decimal, Value};

/// The default is that of no rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Partial {
    pub(super) count: u64,
    /// The sum, the extreme, the bits or the mean.
    pub(super) value: Value,
    /// The sum of the squared distances from the mean.
    pub(super) squares: f64,
    pub(super) kept: Option<Box<Kept>>,
    pub(super) footprint_bytes: usize,
}

/// The rows that `DISTINCT` and `GROUP_CONCAT` can fold only at the end, in order of arrival.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Kept {
    pub rows: Vec<Vec<Value>>,
    pub identities: HashSet<Vec<u8>>,
    /// Of the operands as text, for `GROUP_CONCAT`.
    pub text_bytes: usize,
}

impl Partial {
    pub fn rows_kept(&self) -> usize {
        self.kept.as_ref().map_or(0, |kept| kept.rows.len())
    }

    /// Roughly the memory that grows with the rows. It never falls.
    pub(crate) fn footprint_bytes(&self) -> usize {
        self.footprint_bytes
    }
}

impl Aggregate {
    fn keeps_rows(&self) -> bool {
        self.function == GroupConcat || self.distinct && !matches!(self.function, Min | Max)
    }

    pub(crate) fn add(
        &self,
        partial: &mut Partial,
        row: &[Value],
        context: &Context,
    ) -> Result<()> {
        let (mut values, mut last) = (Vec::new(), Value::Null);
        for operand in &self.operands {
            let value = operand.eval(row, context)?;
            if value.is_null() && self.function != AnyValue {
                return Ok(());
            } else if self.keeps_rows() {
                values.push(value.into_owned());
            } else if self.function != Count {
                last = value.into_owned();
            }
        }
        if !self.keeps_rows() {
            return self.fold(
                partial,
                Partial { count: 1, value: last, ..Partial::default() },
                context,
            );
        }
        for (value, _) in &self.joining.order {
            values.push(value.eval(row, context)?.into_owned());
        }
        self.keep(partial, values, context);
        Ok(())
    }

    pub(crate) fn merge(
        &self,
        partial: &mut Partial,
        other: Partial,
        context: &Context,
    ) -> Result<()> {
        let Some(kept) = other.kept else { return self.fold(partial, other, context) };
        kept.rows.into_iter().for_each(|values| self.keep(partial, values, context));
        Ok(())
    }

    pub(crate) fn finish(&self, mut partial: Partial, context: &Context) -> Result<Value> {
        let rows = partial.kept.take().map(|kept| kept.rows).unwrap_or_default();
        if self.function == GroupConcat {
            return Ok(self.joining.join(rows, context));
        }
        for value in rows.into_iter().filter_map(|mut values| values.pop()) {
            self.fold(&mut partial, Partial { count: 1, value, ..Partial::default() }, context)?;
        }
        let Partial { count, value, squares, .. } = partial;
        let variance = |lost: u64| (count > lost).then(|| squares / (count - lost) as f64);
        let double = |number: Option<f64>| number.map_or(Value::Null, Value::Double);
        Ok(match self.function {
            Count => Value::Int(count as i64),
            Avg => arithmetic::binary(Function::Divide, &value, &count.into(), &context.zone)?,
            BitAnd if count == 0 => u64::MAX.into(),
            BitOr | BitXor if count == 0 => 0_u64.into(),
            VarPop => double(variance(0)),
            VarSamp => double(variance(1)),
            StddevPop => double(variance(0).map(f64::sqrt)),
            StddevSamp => double(variance(1).map(f64::sqrt)),
            Sum | Min | Max | AnyValue | BitAnd | BitOr | BitXor | GroupConcat => value,
        })
    }

    fn keep(&self, partial: &mut Partial, values: Vec<Value>, context: &Context) {
        let kept = partial.kept.get_or_insert_default();
        let operands = || values.iter().take(self.operands.len());
        if self.function == GroupConcat && self.joining.is_full(kept.rows.len(), kept.text_bytes) {
            return;
        }
        if kept.rows.is_empty() {
            partial.footprint_bytes += size_of::<Kept>();
        }
        if self.distinct {
            let mut identity = Vec::new();
            operands().for_each(|value| value.write_identity(&mut identity));
            let bytes = size_of::<Vec<u8>>() + identity.len();
            if !kept.identities.insert(identity) {
                return;
            }
            partial.footprint_bytes += bytes;
        }
        if self.function == GroupConcat {
            let texts = operands().filter_map(|value| value.to_bytes(&context.zone));
            kept.text_bytes += texts.map(|text| text.len()).sum::<usize>();
        }
        let value_bytes: usize = values.iter().map(Value::footprint_bytes).sum();
        partial.footprint_bytes += size_of::<Vec<Value>>() + value_bytes;
        kept.rows.push(values);
    }

    fn fold(&self, into: &mut Partial, other: Partial, context: &Context) -> Result<()> {
        let (zone, before) = (&context.zone, into.count);
        if other.count == 0 {
            return Ok(());
        }
        into.count += other.count;
        let beats = |wanted| before == 0 || other.value.compare(&into.value, zone) == Some(wanted);
        let double = |value: &Value| value.to_number(zone).map_or(0.0, |number| number.to_f64());
        let bits = |value: &Value| bits(value, context);
        into.value = match self.function {
            Sum | Avg => {
                // Starting from a decimal lets a sum of integers outgrow 64 bits.
                let zero = Value::Decimal(Decimal::ZERO);
                let sum = if before == 0 { &zero } else { &into.value };
                arithmetic::binary(Function::Add, sum, &other.value, zone)?
            }
            Min if beats(Ordering::Less) => other.value,
            Max if beats(Ordering::Greater) => other.value,
            AnyValue if before == 0 => other.value,
            BitAnd if before > 0 => (bits(&into.value) & bits(&other.value)).into(),
            BitAnd | BitOr => (bits(&into.value) | bits(&other.value)).into(),
            BitXor => (bits(&into.value) ^ bits(&other.value)).into(),
            VarPop | VarSamp | StddevPop | StddevSamp => {
                // Distances from the mean keep their digits where a sum of squares would not.
                let (mean, share) = (double(&into.value), other.count as f64 / into.count as f64);
                let distance = double(&other.value) - mean;
                into.squares += other.squares + distance * (distance * share * before as f64);
                if !into.squares.is_finite() {
                    let message = "DOUBLE value is out of range in a variance";
                    return Err(crate::Code::ARITHMETIC_OVERFLOW.error(message));
                }
                Value::Double(mean + distance * share)
            }
            Count | Min | Max | AnyValue | GroupConcat => return Ok(()),
        };
        let value_bytes = into.value.footprint_bytes() - size_of::<Value>();
        into.footprint_bytes = into.footprint_bytes.max(value_bytes);
        Ok(())
    }
}

/// NULL has none set.
fn bits(value: &Value, context: &Context) -> u64 {
    let whole = value.to_number(&context.zone).map_or(0, |number| number.rounded());
    whole.clamp(i64::MIN.into(), u64::MAX.into()) as u64
}
