//! Rounding, and the functions of doubles. `libm` gives the same bits on every replica.

mod precise;

pub(super) use self::precise::{exp, ln};
use super::Function;
use super::arithmetic::overflow;
use super::call::{Call, Eval, Stop, optional};
use crate::Code;
use crate::value::{Decimal, Number, Rounding, Value};

/// Outside its function's domain a result is NULL.
fn checked(call: &Call, result: f64) -> Eval {
    match result {
        _ if result.is_nan() => Err(Stop::Null),
        _ if result.is_infinite() => Err(overflow("DOUBLE", call.function).into()),
        _ => Ok(Value::Double(result)),
    }
}

pub(super) fn unary(call: &Call, function: fn(f64) -> f64) -> Eval {
    checked(call, function(call.double(0)?))
}

pub(super) fn pi(_: &Call) -> Eval {
    Ok(Value::Double(std::f64::consts::PI))
}

pub(super) fn pow(call: &Call) -> Eval {
    let power = libm::pow(call.double(0)?, call.double(1)?);
    checked(call, if power.is_nan() { f64::INFINITY } else { power })
}

pub(super) fn atan(call: &Call) -> Eval {
    if !call.has(1) {
        return unary(call, libm::atan);
    }
    checked(call, libm::atan2(call.double(0)?, call.double(1)?))
}

/// Of two operands, the first is the base.
pub(super) fn logarithm(call: &Call, log: fn(f64) -> f64) -> Eval {
    let first = log(call.double(0)?);
    let result = if call.has(1) { log(call.double(1)?) / first } else { first };
    if !(first.is_finite() && result.is_finite()) {
        return Err(call.refuse(Code::BAD_LOGARITHM.error("Invalid argument for logarithm")));
    }
    Ok(Value::Double(result))
}

pub(super) fn sign(call: &Call) -> Eval {
    let number = call.double(0)?;
    Ok(Value::Int(i64::from(number > 0.0) - i64::from(number < 0.0)))
}

/// `ROUND`, `TRUNCATE`, `FLOOR` and `CEILING`.
pub(super) fn round(call: &Call) -> Eval {
    let (rounding, of_double): (_, fn(f64) -> f64) = match call.function {
        Function::Round => (Rounding::Nearest, f64::round_ties_even),
        Function::Truncate => (Rounding::TowardZero, f64::trunc),
        Function::Floor => (Rounding::Floor, f64::floor),
        _ => (Rounding::Ceiling, f64::ceil),
    };
    let (number, places) = (call.number(0)?, call.integer_or(1, 0)?);
    let exactly =
        |number: Decimal, most: u8| number.rounded(places.clamp(-100, most.into()) as i8, rounding);
    match number {
        Number::Int(number, sign) => {
            let rounded = exactly(Decimal::new(number, 0), 0).to_integer(rounding);
            Ok(sign.value(rounded).ok_or_else(|| overflow("BIGINT", call.function))?)
        }
        Number::Decimal(number) => {
            let is_fixed = call.operands.get(1).is_none_or(|it| it.as_integer().is_some());
            let most = if is_fixed { Decimal::SCALE_MAX } else { number.scale() };
            Ok(exactly(number, most).into())
        }
        Number::Double(number) => checked(call, round_double(number, places, of_double)),
    }
}

fn round_double(number: f64, places: i64, round: fn(f64) -> f64) -> f64 {
    let unit = libm::pow(10.0, places.abs() as f64);
    match places {
        ..0 if unit.is_infinite() => 0.0,
        ..0 => round(number / unit) * unit,
        _ if (number * unit).is_finite() => round(number * unit) / unit,
        _ => number,
    }
}

/// With a seed, it is the first number of MySQL's generator.
pub(super) fn rand(call: &Call) -> Eval {
    const MODULUS: u64 = 0x3fff_ffff;
    if !call.has(0) {
        let bits = call.scope.context.random() as u64 >> (u64::BITS - f64::MANTISSA_DIGITS);
        return Ok(Value::Double(bits as f64 / (1_u64 << f64::MANTISSA_DIGITS) as f64));
    }
    let seed = optional(call.bits(0))?.unwrap_or(0) as u32;
    let one = u64::from(seed.wrapping_mul(0x1_0001).wrapping_add(55_555_555));
    let another = u64::from(seed.wrapping_mul(0x1000_0001));
    Ok(Value::Double(((one * 3 + another) % MODULUS) as f64 / MODULUS as f64))
}

/// Rounds, and puts commas between the thousands.
pub(super) fn format(call: &Call) -> Eval {
    if call.has(2) && !call.text(2)?.eq_ignore_ascii_case("en_US") {
        let message = "Ebb does not support FORMAT in a locale other than en_US";
        return Err(Code::NOT_SUPPORTED.error(message).into());
    }
    let (number, places) = (call.number(0)?, call.integer(1)?.clamp(0, Decimal::SCALE_MAX.into()));
    let plain = match number {
        Number::Double(number) => {
            format!("{:.*}", places as usize, round_double(number, places, f64::round_ties_even))
        }
        exact => exact.into_decimal().rescaled(places as u8).to_string(),
    };
    let (sign, unsigned) = plain.split_at(usize::from(plain.starts_with('-')));
    let (whole, fraction) = unsigned.split_at(unsigned.find('.').unwrap_or(unsigned.len()));
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    Ok(format!("{sign}{}{fraction}", Vec::from_iter(groups).join(",")).into())
}
