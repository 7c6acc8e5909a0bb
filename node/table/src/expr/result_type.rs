//! The type that a result column announces before its first row is known.

use ttl::Zone;

use super::arithmetic::result_sign;
use super::{Expr, Function, IntervalUnit, STRING_BYTES_MAX, time};
use crate::value::{Collation, ColumnType, Decimal, FSP_MAX, Fsp, IntWidth, Sign};

impl Expr {
    /// `column` gives the type at a position. [`ColumnType::cast`] fits a value to the result.
    pub fn result_type(&self, column: &dyn Fn(usize) -> ColumnType) -> ColumnType {
        let types =
            || -> Vec<_> { self.operands().iter().map(|o| o.result_type(column)).collect() };
        match self {
            Self::Literal(value) => ColumnType::of(value),
            Self::Column(position) => column(*position),
            Self::In(_) => ColumnType::BIGINT,
            Self::Call(function, operands) => call(*function, operands, &types()),
            Self::AddInterval(_, unit) => {
                let types = types();
                let added = match unit {
                    IntervalUnit::Microsecond => FSP_MAX,
                    IntervalUnit::Second => fraction(types[1]),
                    _ => 0,
                };
                let text = ColumnType::varchar(ColumnType::DateTime(FSP_MAX).display_chars());
                types[0].fsp().map_or(text, |fsp| ColumnType::DateTime(fsp.max(added)))
            }
        }
    }
}

impl ColumnType {
    pub fn sum_type(self) -> Self {
        arithmetic(Function::Add, numeric(self), Self::decimal(41, 0))
    }

    pub fn average_type(self) -> Self {
        arithmetic(Function::Divide, numeric(self), Self::decimal(1, 0))
    }
}

fn call(function: Function, operands: &[Expr], types: &[ColumnType]) -> ColumnType {
    use Function as F;
    let first = types.first().copied().unwrap_or(ColumnType::Null);
    let chars = |of: &ColumnType| of.display_chars();
    match (function, types) {
        (
            F::Add | F::Subtract | F::Multiply | F::Divide | F::IntegerDivide | F::Modulo,
            &[a, b],
        ) => arithmetic(function, numeric(a), numeric(b)),
        (F::Negate, _) if matches!(first, ColumnType::Int(..)) => ColumnType::BIGINT,
        (F::Negate | F::Abs, _) => numeric(first),

        (F::Case | F::If, arms) | (F::CaseOf, [_, arms @ ..]) => {
            let results = arms.chunks(2).filter_map(|arm| arm.last().copied());
            results.fold(ColumnType::Null, common)
        }
        (F::Coalesce | F::IfNull, _) => types.iter().copied().fold(ColumnType::Null, common),
        (F::NullIf, _) => first,

        (F::Concat, _) => string(types, types.iter().map(chars).fold(0, u32::saturating_add)),
        (F::Lower | F::Upper, _) => string(types, chars(&first)),
        (F::Repeat, _) => string(&[first], STRING_BYTES_MAX as u32),
        (F::Hex, _) => ColumnType::varchar(chars(&first).saturating_mul(8)),

        (F::Now, _) => ColumnType::DateTime(match operands {
            [] => 0,
            [Expr::Literal(digits)] => time::precision(digits).unwrap_or(FSP_MAX),
            _ => FSP_MAX,
        }),
        (F::UnixTimestamp, [of]) => with_scale(match operands {
            [Expr::Literal(time)] => time.to_wall_time(&Zone::utc()).map_or(0, |wall| wall.fsp),
            _ => of.fsp().unwrap_or(FSP_MAX),
        }),
        (F::FromUnixTime, _) => ColumnType::DateTime(fraction(first)),
        _ => ColumnType::BIGINT,
    }
}

fn with_scale(scale: u8) -> ColumnType {
    if scale == 0 { ColumnType::BIGINT } else { ColumnType::decimal(14, scale) }
}

/// What a type becomes in arithmetic.
fn numeric(of: ColumnType) -> ColumnType {
    match of {
        ColumnType::Int(_, sign) => ColumnType::Int(IntWidth::Big, sign),
        ColumnType::Decimal { .. } => of,
        ColumnType::DateTime(fsp) | ColumnType::Timestamp(fsp) => with_scale(fsp),
        _ => ColumnType::Double,
    }
}

/// `None` unless the type is an exact number.
fn scale(of: ColumnType) -> Option<u8> {
    match of {
        ColumnType::Int(..) => Some(0),
        ColumnType::Decimal { scale, .. } => Some(scale),
        _ => None,
    }
}

/// The fractional digits of a number of seconds.
fn fraction(of: ColumnType) -> Fsp {
    scale(of).unwrap_or(FSP_MAX).min(FSP_MAX)
}

fn arithmetic(function: Function, a: ColumnType, b: ColumnType) -> ColumnType {
    if let (ColumnType::Int(_, a), ColumnType::Int(_, b)) = (a, b)
        && function != Function::Divide
    {
        return ColumnType::Int(IntWidth::Big, result_sign(function, a, b));
    }
    let scale = match (function, scale(a).zip(scale(b))) {
        (Function::IntegerDivide, _) => return ColumnType::BIGINT,
        (_, None) => return ColumnType::Double,
        (Function::Divide, Some((a, _))) => a + Decimal::DIVISION_DIGITS,
        (Function::Multiply, Some((a, b))) => a + b,
        (_, Some((a, b))) => a.max(b),
    };
    ColumnType::decimal(35, scale)
}

/// A type that holds the values of both.
fn common(a: ColumnType, b: ColumnType) -> ColumnType {
    use ColumnType as T;
    let is_number = |of| scale(of).is_some() || of == T::Double;
    match (a, b) {
        (T::Null, other) | (other, T::Null) => other,
        (T::Int(_, Sign::Signed), T::Int(_, Sign::Signed)) => T::BIGINT,
        (T::Int(_, Sign::Unsigned), T::Int(_, Sign::Unsigned)) => T::BIGINT_UNSIGNED,
        (T::Timestamp(a), T::Timestamp(b)) => T::Timestamp(a.max(b)),
        (T::DateTime(a) | T::Timestamp(a), T::DateTime(b) | T::Timestamp(b)) => {
            T::DateTime(a.max(b))
        }
        _ if is_number(a) && is_number(b) => match scale(a).zip(scale(b)) {
            Some((a, b)) => T::decimal(35, a.max(b)),
            None => T::Double,
        },
        _ => string(&[a, b], a.display_chars().max(b.display_chars())),
    }
}

fn string(parts: &[ColumnType], chars: u32) -> ColumnType {
    if parts.iter().any(|part| matches!(part, ColumnType::VarBinary(_))) {
        return ColumnType::VarBinary(chars.saturating_mul(4));
    }
    let collation = parts.iter().filter_map(|part| part.collation()).max();
    ColumnType::VarChar(chars, collation.unwrap_or(Collation::GeneralCi))
}
