//! The type that a result announces before its first row is known.
//!
//! Invariant: [`ColumnType::cast`] to an expression's type makes none of its values NULL.

use ttl::Zone;

use super::arithmetic::result_sign;
use super::time::scan;
use super::{Expr, Function, IntervalUnit, Role, STRING_BYTES_MAX};
use crate::value::{Collation, ColumnType, Decimal, FSP_MAX, Fsp, IntWidth, LobSize, Sign, Value};

/// Of a time that may be a date, a time of day or both.
const TIME_AS_TEXT: ColumnType = ColumnType::varchar(26);

impl Expr {
    /// `column` gives the type at a position. [`ColumnType::cast`] fits a value to the result.
    pub fn result_type(&self, column: &dyn Fn(usize) -> ColumnType) -> ColumnType {
        match self {
            Self::Literal(value) => ColumnType::of(value),
            Self::Column(position) => column(*position),
            Self::In(_) => ColumnType::BIGINT,
            Self::Call(function, operands) => {
                let types: Vec<_> = operands.iter().map(|it| it.result_type(column)).collect();
                function.result_type(operands, &types)
            }
        }
    }
}

impl Function {
    /// `types` are those of the operands.
    pub fn result_type(self, operands: &[Expr], types: &[ColumnType]) -> ColumnType {
        (self.definition().result_type)(&Shape { function: self, operands, types })
    }
}

impl ColumnType {
    pub(crate) fn sum_type(self) -> Self {
        match numeric(self).exact_digits() {
            Some((whole, scale)) => Self::decimal(whole + 22, scale),
            None => Self::Double,
        }
    }

    pub(crate) fn average_type(self) -> Self {
        arithmetic(Function::Divide, numeric(self), Self::decimal(1, 0))
    }

    /// A type that holds the values of both.
    pub fn common(self, other: Self) -> Self {
        use ColumnType as T;
        let is_date = |of: T| of == T::Date || of.fsp().is_some();
        match (self, other) {
            (T::Null, T::Enum(..)) | (T::Enum(..), T::Null | T::Enum(..)) => joined(&[self, other]),
            (T::Null, either) | (either, T::Null) => either,
            _ if self == other => self,
            (T::Int(_, one), T::Int(_, another)) if one == another => T::Int(IntWidth::Big, one),
            (T::Int(..), T::Int(..)) if ![self, other].contains(&T::BIGINT_UNSIGNED) => T::BIGINT,
            (T::Time(one), T::Time(another)) => T::Time(one.max(another)),
            (T::Timestamp(one), T::Timestamp(another)) => T::Timestamp(one.max(another)),
            _ if is_date(self) && is_date(other) => {
                T::DateTime(self.fsp().max(other.fsp()).unwrap_or(0))
            }
            _ if self.is_number() && other.is_number() => {
                match self.exact_digits().zip(other.exact_digits()) {
                    Some((one, another)) => T::decimal(one.0.max(another.0), one.1.max(another.1)),
                    None => T::Double,
                }
            }
            _ => string_type(&[self, other], self.display_chars().max(other.display_chars())),
        }
    }
}

/// A call, as far as it is known without a row.
pub(super) struct Shape<'a> {
    function: Function,
    operands: &'a [Expr],
    types: &'a [ColumnType],
}

impl Shape<'_> {
    pub fn count(&self) -> u32 {
        self.types.len() as u32
    }

    fn at(&self, position: usize) -> ColumnType {
        self.types.get(position).copied().unwrap_or(ColumnType::Null)
    }

    fn with_role(&self, role: Role) -> Vec<ColumnType> {
        let has_role = |&at: &usize| self.function.role(at, self.types.len()) == role;
        (0..self.types.len()).filter(has_role).map(|at| self.types[at]).collect()
    }

    fn literal(&self, at: usize) -> Option<&Value> {
        if let Expr::Literal(value) = self.operands.get(at)? { Some(value) } else { None }
    }

    fn setting(&self, at: usize) -> Option<i64> {
        self.operands.get(at)?.as_integer()
    }

    /// The fractional digits that an operand asks for.
    pub fn fsp_given(&self, at: usize) -> Fsp {
        self.setting(at).unwrap_or(0).clamp(0, FSP_MAX.into()) as Fsp
    }

    /// The fractional digits of an operand that is a number of seconds.
    pub fn fraction(&self, at: usize) -> Fsp {
        numeric(self.at(at)).exact_digits().map_or(FSP_MAX, |(_, scale)| scale.min(FSP_MAX))
    }

    /// The fractional digits of an operand that is a time.
    pub fn fsp(&self, at: usize) -> Fsp {
        match self.literal(at) {
            Some(time) => time.to_duration(&Zone::utc()).map_or(0, |(_, fsp)| fsp),
            None if at < self.types.len() => self.fraction(at),
            None => 0,
        }
    }
}

pub(super) fn integer(_: &Shape) -> ColumnType {
    ColumnType::BIGINT
}

pub(super) fn unsigned(_: &Shape) -> ColumnType {
    ColumnType::BIGINT_UNSIGNED
}

pub(super) fn double(_: &Shape) -> ColumnType {
    ColumnType::Double
}

pub(super) fn first(shape: &Shape) -> ColumnType {
    shape.at(0)
}

pub(super) fn branches(shape: &Shape) -> ColumnType {
    shape.with_role(Role::Branch).into_iter().fold(ColumnType::Null, ColumnType::common)
}

pub(super) fn number(shape: &Shape) -> ColumnType {
    numeric(shape.at(0))
}

pub(super) fn negated(shape: &Shape) -> ColumnType {
    if let ColumnType::Int(..) = number(shape) { ColumnType::BIGINT } else { number(shape) }
}

pub(super) fn operation(shape: &Shape) -> ColumnType {
    arithmetic(shape.function, numeric(shape.at(0)), numeric(shape.at(1)))
}

pub(super) fn rounded(shape: &Shape) -> ColumnType {
    let ColumnType::Decimal { precision, scale } = number(shape) else { return number(shape) };
    let places = if shape.count() > 1 { shape.setting(1) } else { Some(0) };
    let places = places.map_or(scale, |it| it.clamp(0, Decimal::SCALE_MAX.into()) as u8);
    ColumnType::decimal(u32::from(precision.saturating_sub(scale)) + 1, places)
}

pub(super) fn declared_decimal(shape: &Shape) -> ColumnType {
    let [precision, scale] = [1, 2].map(|at| shape.setting(at).unwrap_or(0) as u8);
    ColumnType::decimal(precision.saturating_sub(scale).into(), scale)
}

/// What a type becomes in arithmetic.
fn numeric(of: ColumnType) -> ColumnType {
    match of {
        ColumnType::Int(_, sign) => ColumnType::Int(IntWidth::Big, sign),
        ColumnType::Year | ColumnType::Bit(_) => ColumnType::BIGINT_UNSIGNED,
        ColumnType::Decimal { .. } => of,
        ColumnType::Date => ColumnType::BIGINT,
        _ => of.time_digits().map_or(ColumnType::Double, with_scale),
    }
}

fn with_scale(scale: u8) -> ColumnType {
    if scale == 0 { ColumnType::BIGINT } else { ColumnType::decimal(14, scale) }
}

fn arithmetic(function: Function, a: ColumnType, b: ColumnType) -> ColumnType {
    let sign = |of| if let ColumnType::Int(_, sign) = of { sign } else { Sign::Signed };
    let are_integers = matches!((a, b), (ColumnType::Int(..), ColumnType::Int(..)));
    if function == Function::IntegerDivide || are_integers && function != Function::Divide {
        return ColumnType::Int(IntWidth::Big, result_sign(function, sign(a), sign(b)));
    }
    let Some((a, b)) = a.exact_digits().zip(b.exact_digits()) else { return ColumnType::Double };
    match function {
        Function::Divide => {
            ColumnType::decimal(a.0 + u32::from(b.1), a.1 + Decimal::DIVISION_DIGITS)
        }
        Function::Multiply => ColumnType::decimal(a.0 + b.0, a.1 + b.1),
        _ => ColumnType::decimal(a.0.max(b.0) + 1, a.1.max(b.1)),
    }
}

pub(super) fn text<const CHARS: u32>(_: &Shape) -> ColumnType {
    ColumnType::varchar(CHARS)
}

/// Text that is up to `TIMES` as long as the first operand.
pub(super) fn text_of<const TIMES: u32>(shape: &Shape) -> ColumnType {
    ColumnType::varchar(longest(shape.at(0).display_chars().saturating_mul(TIMES)))
}

pub(super) fn bytes_of(shape: &Shape) -> ColumnType {
    let given = shape.setting(1).filter(|_| shape.function == Function::ToBinary);
    let given = given.and_then(|bytes| bytes.try_into().ok());
    ColumnType::VarBinary(longest(given.unwrap_or(shape.at(0).display_chars().saturating_mul(4))))
}

/// No longer than its operands together.
pub(super) fn string(shape: &Shape) -> ColumnType {
    joined(&shape.with_role(Role::String))
}

pub(super) fn long_string(shape: &Shape) -> ColumnType {
    string_type(&shape.with_role(Role::String), u32::MAX)
}

pub(super) fn collated(shape: &Shape) -> ColumnType {
    text_of::<1>(shape).with_collation(shape.operands.get(1).and_then(Expr::as_collation))
}

fn longest(length: u32) -> u32 {
    length.min(STRING_BYTES_MAX as u32)
}

fn joined(parts: &[ColumnType]) -> ColumnType {
    string_type(parts, parts.iter().map(|it| it.display_chars()).fold(0, u32::saturating_add))
}

fn string_type(parts: &[ColumnType], chars: u32) -> ColumnType {
    if parts.iter().any(|part| part.is_string() && part.collation().is_none()) {
        return ColumnType::VarBinary(longest(chars.saturating_mul(4)));
    }
    let of = |&it: &ColumnType| {
        if it == ColumnType::Json { Some(Collation::Bin) } else { it.collation() }
    };
    ColumnType::VarChar(longest(chars), parts.iter().filter_map(of).max().unwrap_or_default())
}

pub(super) fn json(_: &Shape) -> ColumnType {
    ColumnType::Json
}

pub(super) fn json_text(_: &Shape) -> ColumnType {
    ColumnType::Text(LobSize::Long, Collation::Bin)
}

pub(super) fn date(_: &Shape) -> ColumnType {
    ColumnType::Date
}

pub(super) fn time(shape: &Shape) -> ColumnType {
    ColumnType::Time(shape.fsp(0).max(shape.fsp(1)))
}

pub(super) fn date_time(shape: &Shape) -> ColumnType {
    ColumnType::DateTime(shape.fsp(0).max(shape.fsp(1)))
}

pub(super) fn seconds(shape: &Shape) -> ColumnType {
    with_scale(shape.fsp(0))
}

pub(super) fn from_unix_time(shape: &Shape) -> ColumnType {
    if shape.count() > 1 { formatted(shape) } else { ColumnType::DateTime(shape.fraction(0)) }
}

pub(super) fn formatted(shape: &Shape) -> ColumnType {
    ColumnType::varchar(longest(shape.at(1).display_chars().saturating_mul(6)))
}

pub(super) fn scanned(shape: &Shape) -> ColumnType {
    scan::result_type(shape.literal(1))
}

pub(super) fn shifted(shape: &Shape) -> ColumnType {
    let Some(unit) = shape.setting(2).and_then(IntervalUnit::numbered) else { return TIME_AS_TEXT };
    let added = if unit == IntervalUnit::Second { shape.fraction(1) } else { unit.fsp() };
    match shape.at(0) {
        ColumnType::Date if unit.is_whole_days() => ColumnType::Date,
        ColumnType::Date => ColumnType::DateTime(added),
        ColumnType::Time(fsp) if !unit.is_months() => ColumnType::Time(fsp.max(added)),
        start => start.time_digits().map_or(TIME_AS_TEXT, |it| ColumnType::DateTime(it.max(added))),
    }
}

pub(super) fn time_added(shape: &Shape) -> ColumnType {
    match shape.at(0) {
        ColumnType::Time(_) => time(shape),
        ColumnType::Date | ColumnType::DateTime(_) | ColumnType::Timestamp(_) => date_time(shape),
        _ => TIME_AS_TEXT,
    }
}
