//! `CAST`, `CONVERT` and `COLLATE`. What does not fit becomes the nearest value, with a warning.

use super::arithmetic::overflow;
use super::call::{Call, Eval};
use super::{Expr, Function};
use crate::Code;
use crate::value::{Collation, ColumnType, Decimal, Value, temporal};

impl Expr {
    /// Makes an expression of the type `from` give values of the wider type `to`, so that it does
    /// not matter to an outer function which branch of a `CASE` was taken.
    pub fn widened(self, from: ColumnType, to: ColumnType) -> Self {
        let is_alike = !matches!(from, ColumnType::Enum(..)) && from.zero() == to.zero();
        if is_alike || from == ColumnType::Null {
            return self;
        }
        Self::call(Function::Widen, [self, Self::Literal(to.zero())])
    }

    pub fn collated(self, collation: Collation) -> Self {
        Self::call(Function::Collate, [self, Self::literal(collation.name())])
    }

    /// The collation that a literal names.
    pub fn as_collation(&self) -> Option<Collation> {
        if let Self::Literal(Value::Text(name, _)) = self { Collation::parse(name) } else { None }
    }
}

pub(super) fn widen(call: &Call) -> Eval {
    let value = call.value(0)?.into_owned();
    let wider = ColumnType::of(&value).common(ColumnType::of(&*call.value(1)?));
    Ok(wider.cast(value, call.zone()))
}

/// An unsigned integer wraps around, and any other number saturates.
pub(super) fn signed(call: &Call) -> Eval {
    let value = call.value(0)?;
    let wraps = matches!(*value, Value::UInt(_) | Value::Text(..) | Value::Bytes(_));
    let whole = call.whole(&value)?;
    let nearest =
        whole.clamp(i64::MIN.into(), if wraps { u64::MAX.into() } else { i64::MAX.into() });
    if nearest != whole {
        call.scope.warn(call.scope.truncated("INTEGER", &value))?;
    }
    Ok(Value::Int(nearest as i64))
}

pub(super) fn decimal(call: &Call) -> Eval {
    let (precision, scale) = (call.setting::<u8>(1)?, call.setting(2)?);
    if precision > Decimal::PRECISION_MAX || scale > precision.min(Decimal::SCALE_MAX) {
        return Err(call.bad_arguments().into());
    }
    let mut number = call.exact(0)?.into_decimal().into();
    ColumnType::Decimal { precision, scale }.fit(&mut number, call.zone()).or_else(|misfit| {
        let message = format!("Out of range value for DECIMAL({precision},{scale})");
        call.scope.warn(Code::OUT_OF_RANGE.error(message))?;
        Ok(misfit.nearest)
    })
}

pub(super) fn float(call: &Call) -> Eval {
    let number = Some(call.double(0)? as f32).filter(|number| number.is_finite());
    Ok(Value::Float(number.ok_or_else(|| overflow("FLOAT", call.function))?))
}

pub(super) fn text(call: &Call) -> Eval {
    let mut text = String::from_utf8(call.bytes(0)?.into_owned()).map_err(|error| {
        let shown = Value::Bytes(error.into_bytes()).excerpt(call.zone());
        call.refuse(
            Code::INVALID_TEXT.error(format!("Invalid utf8mb4 character string: '{shown}'")),
        )
    })?;
    if call.has(1)
        && let length = call.setting(1)?
        && let Some((end, _)) = text.char_indices().nth(length)
    {
        call.scope.warn(call.scope.truncated(&format!("CHAR({length})"), &text.as_str().into()))?;
        text.truncate(end);
    }
    Ok(text.into())
}

pub(super) fn binary(call: &Call) -> Eval {
    let mut bytes = call.bytes(0)?.into_owned();
    if call.has(1) {
        let length = call.setting(1)?;
        call.reserve(length)?;
        if bytes.len() > length {
            let kind = format!("BINARY({length})");
            call.scope.warn(call.scope.truncated(&kind, &Value::Bytes(bytes.clone())))?;
        }
        bytes.resize(length, 0);
    }
    Ok(Value::Bytes(bytes))
}

pub(super) fn year(call: &Call) -> Eval {
    let mut value = call.value(0)?.into_owned();
    let year = ColumnType::Year.fit(&mut value, call.zone());
    year.map_err(|_| call.refuse(call.scope.incorrect("YEAR", &value)))
}

pub(super) fn time(call: &Call) -> Eval {
    let fsp = call.precision(1)?;
    call.time_value(temporal::round_duration(call.duration(0)?.0, fsp), fsp)
}

pub(super) fn date_time(call: &Call) -> Eval {
    let (micros, fsp) = (call.wall_time(0)?.micros, call.precision(1)?);
    if micros == temporal::ZERO_DATE {
        return Ok(Value::DateTime(micros, fsp));
    }
    Ok(Value::DateTime(call.in_calendar(Some(temporal::round(micros, fsp)))?, fsp))
}

pub(super) fn collate(call: &Call) -> Eval {
    let collation = call.operands.get(1).and_then(Expr::as_collation);
    let collation = collation.ok_or_else(|| call.bad_arguments())?;
    let value = call.value(0)?;
    if value.collation().is_none() {
        let name = collation.name();
        let message = format!("COLLATION '{name}' is not valid for CHARACTER SET 'binary'");
        return Err(Code::COLLATION_MISMATCH.error(message).into());
    }
    Ok(Value::Text(value.to_text(call.zone()).unwrap_or_default().into_owned(), collation))
}

pub(super) fn charset_name(call: &Call) -> Eval {
    Ok(ColumnType::of(&*call.nullable(0)?).facts().charset.unwrap_or("binary").into())
}

pub(super) fn collation_name(call: &Call) -> Eval {
    Ok(ColumnType::of(&*call.nullable(0)?).facts().collation.unwrap_or("binary").into())
}
