//! Arithmetic. Overflow is an error, and division by zero is NULL.

use rust_decimal::RoundingStrategy;
use ttl::Zone;

use super::Function;
use crate::value::{Decimal, Number, Sign, Value};
use crate::{Code, Error, Result};

/// The digits that `/` adds to its dividend's: MySQL's `div_precision_increment`.
pub(super) const DIVISION_DIGITS: u8 = 4;

pub(super) fn binary(function: Function, a: &Value, b: &Value, zone: &Zone) -> Result<Value> {
    if divides_by_zero(function, a, b, zone) {
        return Ok(Value::Null);
    }
    let Some((a, b)) = a.to_number(zone).zip(b.to_number(zone)) else {
        return Ok(Value::Null);
    };
    let (result, type_name) = match (a, b) {
        (Number::Int(a, a_sign), Number::Int(b, b_sign)) if function != Function::Divide => {
            let sign = result_sign(function, a_sign, b_sign);
            let name = if sign == Sign::Signed { "BIGINT" } else { "BIGINT UNSIGNED" };
            (integers(function, a, b).and_then(|result| sign.value(result)), name)
        }
        _ if function == Function::IntegerDivide => {
            let quotient = a.to_decimal().checked_div(b.to_decimal());
            (
                quotient.and_then(|quotient| Sign::Signed.value(quotient.trunc().mantissa())),
                "BIGINT",
            )
        }
        (Number::Double(_), _) | (_, Number::Double(_)) => {
            (doubles(function, a.to_f64(), b.to_f64()).map(Value::Double), "DOUBLE")
        }
        _ => (decimals(function, a.to_decimal(), b.to_decimal()).map(Value::Decimal), "DECIMAL"),
    };
    result.ok_or_else(|| overflow(type_name, function))
}

pub(super) fn divides_by_zero(function: Function, a: &Value, b: &Value, zone: &Zone) -> bool {
    matches!(function, Function::Divide | Function::IntegerDivide | Function::Modulo)
        && !a.is_null()
        && b.to_number(zone).is_some_and(|divisor| divisor.to_f64() == 0.0)
}

/// A remainder follows its dividend. Any other result is unsigned if either operand is.
pub(super) fn result_sign(function: Function, a: Sign, b: Sign) -> Sign {
    if function == Function::Modulo || a == Sign::Unsigned { a } else { b }
}

fn integers(function: Function, a: i128, b: i128) -> Option<i128> {
    match function {
        Function::Add => a.checked_add(b),
        Function::Subtract => a.checked_sub(b),
        Function::Multiply => a.checked_mul(b),
        Function::Modulo => a.checked_rem(b),
        _ => a.checked_div(b),
    }
}

fn doubles(function: Function, a: f64, b: f64) -> Option<f64> {
    let result = match function {
        Function::Add => a + b,
        Function::Subtract => a - b,
        Function::Multiply => a * b,
        Function::Modulo => a % b,
        _ => a / b,
    };
    result.is_finite().then_some(result)
}

fn decimals(function: Function, a: Decimal, b: Decimal) -> Option<Decimal> {
    let (result, scale) = match function {
        Function::Add => (a.checked_add(b), a.scale().max(b.scale())),
        Function::Subtract => (a.checked_sub(b), a.scale().max(b.scale())),
        Function::Multiply => (a.checked_mul(b), a.scale() + b.scale()),
        Function::Modulo => (a.checked_rem(b), a.scale().max(b.scale())),
        _ => (a.checked_div(b), a.scale() + u32::from(DIVISION_DIGITS)),
    };
    let scale = scale.min(Decimal::MAX_SCALE);
    let mut result = result?.round_dp_with_strategy(scale, RoundingStrategy::MidpointAwayFromZero);
    result.rescale(scale);
    Some(without_negative_zero(result))
}

fn without_negative_zero(number: Decimal) -> Decimal {
    if number.is_zero() { number.abs() } else { number }
}

pub(super) fn negate(value: &Value, zone: &Zone) -> Result<Value> {
    Ok(match value.to_number(zone) {
        None => Value::Null,
        Some(Number::Int(number, _)) => {
            Sign::Signed.value(-number).ok_or_else(|| overflow("BIGINT", Function::Negate))?
        }
        Some(Number::Decimal(number)) => Value::Decimal(without_negative_zero(-number)),
        Some(Number::Double(number)) => Value::Double(-number),
    })
}

pub(super) fn abs(value: &Value, zone: &Zone) -> Result<Value> {
    Ok(match value.to_number(zone) {
        None => Value::Null,
        Some(Number::Int(number, sign)) => {
            sign.value(number.abs()).ok_or_else(|| overflow("BIGINT", Function::Abs))?
        }
        Some(Number::Decimal(number)) => Value::Decimal(number.abs()),
        Some(Number::Double(number)) => Value::Double(number.abs()),
    })
}

fn overflow(type_name: &str, function: Function) -> Error {
    let message = format!("{type_name} value is out of range in '{}'", function.name());
    Code::ARITHMETIC_OVERFLOW.error(message)
}
