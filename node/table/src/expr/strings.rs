//! String functions.

use std::borrow::Cow;

use ttl::Zone;

use super::{Function, STRING_BYTES_MAX};
use crate::value::{Collation, Value};
use crate::{Code, Result};

fn check_length(function: Function, bytes: usize) -> Result<()> {
    if bytes <= STRING_BYTES_MAX {
        return Ok(());
    }
    let name = function.name();
    let message = format!("The result of {name}() is longer than {STRING_BYTES_MAX} bytes");
    Err(Code::RESULT_TOO_LONG.error(message))
}

/// Text, unless some part of it was binary and so had no collation.
fn string(bytes: Vec<u8>, collation: Option<Collation>) -> Value {
    match collation {
        Some(collation) => {
            Value::Text(String::from_utf8(bytes).expect("each part was text"), collation)
        }
        None => Value::Bytes(bytes),
    }
}

pub(super) fn concat<'a>(
    parts: impl Iterator<Item = Result<Cow<'a, Value>>>,
    zone: &Zone,
) -> Result<Value> {
    let (mut joined, mut collation) = (Vec::new(), Some(Collation::default()));
    for part in parts {
        let part = part?;
        let Some(bytes) = part.to_bytes(zone) else { return Ok(Value::Null) };
        check_length(Function::Concat, joined.len() + bytes.len())?;
        joined.extend_from_slice(&bytes);
        collation = collation.zip(part.collation()).map(|(one, another)| one.max(another));
    }
    Ok(string(joined, collation))
}

pub(super) fn repeat(value: &Value, times: &Value, zone: &Zone) -> Result<Value> {
    let Some((bytes, times)) = value.to_bytes(zone).zip(times.to_exact_number(zone)) else {
        return Ok(Value::Null);
    };
    let times = usize::try_from(times.rounded().max(0)).unwrap_or(usize::MAX);
    check_length(Function::Repeat, bytes.len().saturating_mul(times))?;
    Ok(string(bytes.repeat(times), value.collation()))
}

pub(super) fn hex(value: &Value, zone: &Zone) -> Result<Value> {
    if let Value::Int(_) | Value::UInt(_) | Value::Decimal(_) | Value::Double(_) = value {
        let clamped = |number: i128| number.clamp(i64::MIN.into(), u64::MAX.into()) as u64;
        let number = value.to_number(zone).map(|number| clamped(number.rounded()));
        return Ok(number.map(|number| format!("{number:X}")).into());
    }
    let Some(bytes) = value.to_bytes(zone) else { return Ok(Value::Null) };
    check_length(Function::Hex, bytes.len() * 2)?;
    let digit = |nibble: u8| char::from(b"0123456789ABCDEF"[usize::from(nibble)]);
    Ok(bytes
        .iter()
        .flat_map(|byte| [digit(byte >> 4), digit(byte & 15)])
        .collect::<String>()
        .into())
}

/// As in MySQL, bytes have no case, and a letter that would become several stays as it is.
pub(super) fn change_case<I>(value: &Value, change: fn(char) -> I, zone: &Zone) -> Value
where
    I: ExactSizeIterator<Item = char>,
{
    let Some((text, collation)) = value.to_text(zone).zip(value.collation()) else {
        return value.clone();
    };
    let single = |letter| Some(change(letter)).filter(|changed| changed.len() == 1)?.next();
    Value::Text(text.chars().map(|letter| single(letter).unwrap_or(letter)).collect(), collation)
}
