//! Arithmetic. Overflow is an error, and division by zero is NULL with a warning.

use ttl::Zone;

use super::Function;
use super::call::{Call, Eval};
use crate::value::{Decimal, Number, Rounding, Sign, Value};
use crate::{Code, Error, Result};

pub(super) fn operate(call: &Call) -> Eval {
    let read = if call.function == Function::IntegerDivide { Call::exact } else { Call::number };
    let (a, b) = (read(call, 0)?, read(call, 1)?);
    if divides_by_zero(call.function, &b) {
        return Err(call.refuse(Code::DIVISION_BY_ZERO.error("Division by 0")));
    }
    Ok(compute(call.function, a, b)?)
}

/// The same without warnings.
pub(super) fn binary(function: Function, a: &Value, b: &Value, zone: &Zone) -> Result<Value> {
    match a.to_number(zone).zip(b.to_number(zone)) {
        Some((a, b)) if !divides_by_zero(function, &b) => compute(function, a, b),
        _ => Ok(Value::Null),
    }
}

fn divides_by_zero(function: Function, divisor: &Number) -> bool {
    matches!(function, Function::Divide | Function::IntegerDivide | Function::Modulo)
        && divisor.to_f64() == 0.0
}

fn compute(function: Function, a: Number, b: Number) -> Result<Value> {
    let sign = |of: &Number| if let Number::Int(_, sign) = of { *sign } else { Sign::Signed };
    let sign = result_sign(function, sign(&a), sign(&b));
    let integer_type = if sign == Sign::Signed { "BIGINT" } else { "BIGINT UNSIGNED" };
    let (result, type_name) = match (a, b) {
        (Number::Int(a, _), Number::Int(b, _)) if function != Function::Divide => {
            (integers(function, a, b).and_then(|result| sign.value(result)), integer_type)
        }
        (a, b) if function == Function::IntegerDivide => {
            let quotient = a.into_decimal().divided_by(&b.into_decimal());
            (quotient.and_then(|it| sign.value(it.to_integer(Rounding::TowardZero))), integer_type)
        }
        (a @ Number::Double(_), b) | (a, b @ Number::Double(_)) => {
            (doubles(function, a.to_f64(), b.to_f64()).map(Value::Double), "DOUBLE")
        }
        (a, b) => (decimals(function, &a.into_decimal(), &b.into_decimal()), "DECIMAL"),
    };
    result.ok_or_else(|| overflow(type_name, function))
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

fn decimals(function: Function, a: &Decimal, b: &Decimal) -> Option<Value> {
    let result = match function {
        Function::Add => a.plus(b),
        Function::Subtract => a.minus(b),
        Function::Multiply => a.times(b),
        Function::Modulo => a.remainder(b)?,
        _ => a.divided_by(b)?,
    };
    (result.whole_digits() <= Decimal::PRECISION_MAX.into()).then(|| result.into())
}

pub(super) fn overflow(type_name: &str, function: Function) -> Error {
    let message = format!("{type_name} value is out of range in '{}'", function.name());
    Code::ARITHMETIC_OVERFLOW.error(message)
}

pub(super) fn negate(call: &Call) -> Eval {
    negated(call.number(0)?, call.function)
}

fn negated(number: Number, function: Function) -> Eval {
    Ok(match number {
        Number::Int(number, _) => {
            Sign::Signed.value(-number).ok_or_else(|| overflow("BIGINT", function))?
        }
        Number::Decimal(number) => number.negated().into(),
        Number::Double(number) => Value::Double(-number),
    })
}

pub(super) fn abs(call: &Call) -> Eval {
    match call.number(0)? {
        number if number.to_f64() < 0.0 => negated(number, call.function),
        number => Ok(compute(Function::Add, number, Number::Int(0, Sign::Signed))?),
    }
}

pub(super) fn shift(call: &Call, shift: fn(u64, u32) -> Option<u64>) -> Eval {
    let (bits, by) = (call.bits(0)?, call.bits(1)?);
    Ok(by.try_into().ok().and_then(|by| shift(bits, by)).unwrap_or(0).into())
}

pub(super) fn bit_count(call: &Call) -> Eval {
    Ok(Value::Int(call.bits(0)?.count_ones().into()))
}
