//! Functions that look for one string in another.
//!
//! As in MySQL, those that give a position follow the collation, and those that cut match exactly.

use crate::expr::call::{Call, Eval};
use crate::value::Value;

pub(in crate::expr) fn replace(call: &Call) -> Eval {
    let [string, old, new] = call.strings([0, 1, 2])?;
    if old.is_empty() {
        return Ok(string.result(&*string));
    }
    let count = string.matches(&*old).count();
    call.reserve(string.size_of(&string) - count * old.size_of(&old) + count * new.size_of(&new))?;
    Ok(string.result(string.replace(&*old, &new)))
}

/// What is before the nth delimiter, or for a negative count after the nth from the end.
pub(in crate::expr) fn substring_index(call: &Call) -> Eval {
    let ([string, delimiter], count) = (call.strings([0, 1])?, call.integer(2)?);
    if count == 0 || delimiter.is_empty() {
        return Ok(string.result(""));
    }
    let skipped = count.unsigned_abs() as usize - 1;
    let part = if count > 0 {
        string.match_indices(&*delimiter).nth(skipped).map(|(at, _)| &string[..at])
    } else {
        let found = string.rmatch_indices(&*delimiter).nth(skipped);
        found.map(|(at, _)| &string[at + delimiter.len()..])
    };
    Ok(string.result(part.unwrap_or(&string)))
}

/// `positions` are those of the needle and of the haystack among the operands.
pub(in crate::expr) fn locate(call: &Call, positions: [usize; 2]) -> Eval {
    let ([needle, haystack], start) = (call.strings(positions)?, call.integer_or(2, 1)?);
    let haystack = haystack.weights();
    let starts = || haystack.char_indices().map(|(at, _)| at).chain([haystack.len()]);
    let found = || {
        let rest = &haystack[starts().nth((start - 1).try_into().ok()?)?..];
        Some(start + rest[..rest.find(&*needle.weights())?].chars().count() as i64)
    };
    Ok(Value::Int(found().unwrap_or(0)))
}

pub(in crate::expr) fn find_in_set(call: &Call) -> Eval {
    let [needle, list] = call.strings([0, 1])?;
    let (needle, list) = (needle.weights(), list.weights());
    let index = list.split(',').position(|member| member == needle).filter(|_| !list.is_empty());
    Ok(Value::Int(index.map_or(0, |index| index as i64 + 1)))
}

pub(in crate::expr) fn strcmp(call: &Call) -> Eval {
    let [left, right] = call.strings([0, 1])?;
    let order =
        left.collation.map_or_else(|| str::cmp(&left, &right), |it| it.compare(&left, &right));
    Ok(Value::Int(order as i64))
}
