//! Comparisons and choices, with SQL's three-valued logic.

use std::cmp::Ordering;

use super::call::{Call, Eval, Stop, optional};
use crate::Result;
use crate::value::{ColumnType, Value};

pub(super) fn holds(call: &Call, test: fn(Ordering) -> bool) -> Eval {
    Ok(call.scope.compare(&*call.value(0)?, &*call.value(1)?)?.map(test).into())
}

fn equals(call: &Call, value: &Value, at: usize) -> Result<bool> {
    Ok(call.scope.compare(value, &*call.nullable(at)?)? == Some(Ordering::Equal))
}

pub(super) fn null_safe_equal(call: &Call) -> Eval {
    let left = call.nullable(0)?;
    Ok(if left.is_null() { call.nullable(1)?.is_null() } else { equals(call, &left, 1)? }.into())
}

pub(super) fn between(call: &Call) -> Eval {
    let value = call.value(0)?;
    let above = call.scope.compare(&value, &*call.nullable(1)?)?.map(Ordering::is_ge);
    let below = call.scope.compare(&value, &*call.nullable(2)?)?.map(Ordering::is_le);
    let is_outside = above == Some(false) || below == Some(false);
    Ok(if is_outside { Some(false) } else { above.and(below) }.into())
}

/// AND is settled by its first false operand, and OR by its first true one.
pub(super) fn connect(call: &Call, settling: bool) -> Eval {
    let mut result = Some(!settling);
    for at in 0..call.count() {
        match call.truth(at)? {
            Some(truth) if truth == settling => return Ok(settling.into()),
            Some(_) => {}
            None => result = None,
        }
    }
    Ok(result.into())
}

pub(super) fn xor(call: &Call) -> Eval {
    Ok(call.truth(0)?.zip(call.truth(1)?).map(|(left, right)| left != right).into())
}

pub(super) fn not(call: &Call) -> Eval {
    Ok(call.truth(0)?.map(|truth| !truth).into())
}

pub(super) fn case(call: &Call) -> Eval {
    choose(call, 0, |at| Ok(call.truth(at)? == Some(true)))
}

pub(super) fn case_of(call: &Call) -> Eval {
    let subject = call.nullable(0)?;
    choose(call, 1, |at| equals(call, &subject, at))
}

fn choose(call: &Call, first: usize, is_taken: impl Fn(usize) -> Result<bool>) -> Eval {
    for at in (first..call.count()).step_by(2) {
        if !call.has(at + 1) {
            return Ok(call.value(at)?.into_owned());
        } else if is_taken(at)? {
            return Ok(call.value(at + 1)?.into_owned());
        }
    }
    Err(Stop::Null)
}

pub(super) fn coalesce(call: &Call) -> Eval {
    let mut values = (0..call.count()).filter_map(|at| optional(call.value(at)).transpose());
    Ok(values.next().ok_or(Stop::Null)??.into_owned())
}

pub(super) fn null_if(call: &Call) -> Eval {
    let value = call.value(0)?;
    if equals(call, &value, 1)? { Err(Stop::Null) } else { Ok(value.into_owned()) }
}

pub(super) fn extreme(call: &Call, beats: fn(Ordering) -> bool) -> Eval {
    let mut best = call.value(0)?;
    let mut common = ColumnType::of(&best);
    for at in 1..call.count() {
        let value = call.value(at)?;
        common = common.common(ColumnType::of(&value));
        if beats(call.scope.compare(&value, &best)?.ok_or(Stop::Null)?) {
            best = value;
        }
    }
    Ok(if common.is_string() {
        common.cast(best.into_owned(), call.zone())
    } else {
        best.into_owned()
    })
}

/// How many of the later operands, which ascend, are at most the first.
pub(super) fn interval(call: &Call) -> Eval {
    let Some(number) = optional(call.exact(0))? else { return Ok(Value::Int(-1)) };
    let number = number.into_decimal();
    for at in 1..call.count() {
        if optional(call.exact(at))?.is_some_and(|it| it.into_decimal().compare(&number).is_gt()) {
            return Ok(Value::Int(at as i64 - 1));
        }
    }
    Ok(Value::Int(call.count() as i64 - 1))
}

pub(super) fn field(call: &Call) -> Eval {
    let needle = call.nullable(0)?;
    for at in 1..call.count() {
        if equals(call, &needle, at)? {
            return Ok(Value::Int(at as i64));
        }
    }
    Ok(Value::Int(0))
}
