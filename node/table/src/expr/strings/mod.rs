//! Functions that cut and join strings. Positions count characters, from 1.

mod chars;
pub(super) mod encode;
pub(super) mod identifier;
pub(super) mod search;

pub(super) use self::chars::Chars;
use super::Function;
use super::call::{Call, Eval, Stop, optional};
use crate::value::{Collation, Value};

/// A string that grows. It is text, unless some part of it is binary.
struct Joined {
    bytes: Vec<u8>,
    collation: Option<Collation>,
}

impl Joined {
    fn new() -> Self {
        Self { bytes: Vec::new(), collation: Some(Collation::default()) }
    }

    fn push(&mut self, part: &Value, call: &Call) -> Eval<()> {
        let bytes = part.to_bytes(call.zone()).ok_or(Stop::Null)?;
        call.reserve(self.bytes.len() + bytes.len())?;
        self.bytes.extend_from_slice(&bytes);
        self.collation = chars::shared(self.collation, part.collation());
        Ok(())
    }

    fn finish(self) -> Value {
        match self.collation {
            Some(it) => Value::Text(String::from_utf8(self.bytes).expect("each part was text"), it),
            None => Value::Bytes(self.bytes),
        }
    }
}

pub(super) fn concat(call: &Call) -> Eval {
    let mut joined = Joined::new();
    (0..call.count()).try_for_each(|at| joined.push(&*call.value(at)?, call))?;
    Ok(joined.finish())
}

pub(super) fn concat_ws(call: &Call) -> Eval {
    separated(call, &*call.value(0)?, 1..call.count())
}

pub(super) fn make_set(call: &Call) -> Eval {
    let bits = call.bits(0)?;
    let chosen = (1..call.count()).take(u64::BITS as usize).filter(|at| bits >> (at - 1) & 1 == 1);
    separated(call, &",".into(), chosen)
}

/// Leaves out the operands that are NULL.
fn separated(call: &Call, separator: &Value, positions: impl Iterator<Item = usize>) -> Eval {
    let mut joined = Joined { collation: separator.collation(), ..Joined::new() };
    for (index, part) in positions.filter_map(|at| optional(call.value(at)).transpose()).enumerate()
    {
        if index > 0 {
            joined.push(separator, call)?;
        }
        joined.push(&*part?, call)?;
    }
    Ok(joined.finish())
}

pub(super) fn elt(call: &Call) -> Eval {
    let at = usize::try_from(call.integer(0)?).ok().filter(|&at| at > 0 && call.has(at));
    let chosen = call.string(at.ok_or(Stop::Null)?)?;
    Ok(chosen.result(&*chosen))
}

pub(super) fn length<const UNITS_PER_BYTE: i64>(call: &Call) -> Eval {
    Ok(Value::Int(call.bytes(0)?.len() as i64 * UNITS_PER_BYTE))
}

pub(super) fn char_length(call: &Call) -> Eval {
    Ok(call.string(0)?.count().into())
}

/// As in MySQL, bytes have no case, and a letter that would become several stays as it is.
pub(super) fn recase<I: ExactSizeIterator<Item = char>>(
    call: &Call,
    change: fn(char) -> I,
) -> Eval {
    let string = call.string(0)?;
    let has_case = string.collation.is_some();
    let single = |letter| Some(change(letter)).filter(|it| has_case && it.len() == 1)?.next();
    Ok(string.result(String::from_iter(string.chars().map(|it| single(it).unwrap_or(it)))))
}

pub(super) fn repeat(call: &Call) -> Eval {
    let (string, times) = (call.string(0)?, call.integer(1)?.max(0) as usize);
    call.reserve(string.size_of(&string).saturating_mul(times))?;
    Ok(string.result(string.repeat(times)))
}

pub(super) fn space(call: &Call) -> Eval {
    let count = call.integer(0)?.max(0) as usize;
    call.reserve(count)?;
    Ok(" ".repeat(count).into())
}

pub(super) fn reverse(call: &Call) -> Eval {
    let string = call.string(0)?;
    Ok(string.result(String::from_iter(string.chars().rev())))
}

pub(super) fn left(call: &Call) -> Eval {
    let string = call.string(0)?;
    Ok(string.result(&string[..string.offset(call.integer(1)?)]))
}

pub(super) fn right(call: &Call) -> Eval {
    let string = call.string(0)?;
    Ok(string.result(&string[string.offset(string.count().saturating_sub(call.integer(1)?))..]))
}

/// A negative position counts from the end.
pub(super) fn substring(call: &Call) -> Eval {
    let (string, position) = (call.string(0)?, call.integer(1)?);
    let length = call.integer_or(2, i64::MAX)?;
    let first = if position < 0 { string.count() + position } else { position - 1 };
    if first < 0 || length < 0 {
        return Ok(string.result(""));
    }
    Ok(string.result(&string[string.offset(first)..string.offset(first.saturating_add(length))]))
}

pub(super) fn insert(call: &Call) -> Eval {
    let ([string, new], position, length) =
        (call.strings([0, 3])?, call.integer(1)?, call.integer(2)?);
    if !(1..=string.count()).contains(&position) {
        return Ok(string.result(&*string));
    }
    let end = if length < 0 { i64::MAX } else { length.saturating_add(position - 1) };
    let parts = [&string[..string.offset(position - 1)], &new, &string[string.offset(end)..]];
    call.reserve(parts.iter().map(|part| string.size_of(part)).sum())?;
    Ok(string.result(parts.concat()))
}

pub(super) fn trim(call: &Call) -> Eval {
    let [string, given] = match call.has(1) {
        true => call.strings([0, 1])?,
        false => [call.string(0)?, Chars::default()],
    };
    let (mut kept, unwanted) = (&*string, if call.has(1) { &given } else { " " });
    if !unwanted.is_empty() && call.function != Function::TrimEnd {
        kept = kept.trim_start_matches(unwanted);
    }
    if !unwanted.is_empty() && call.function != Function::TrimStart {
        kept = kept.trim_end_matches(unwanted);
    }
    Ok(string.result(kept))
}

pub(super) fn pad(call: &Call) -> Eval {
    let ([string, padding], length) = (call.strings([0, 2])?, call.integer(1)?);
    let missing = length.saturating_sub(string.count());
    match (length, missing) {
        (..0, _) => return Err(Stop::Null),
        (_, ..=0) => return Ok(string.result(&string[..string.offset(length)])),
        _ if padding.is_empty() => return Err(Stop::Null),
        _ => {}
    }
    let times = (missing / padding.count()) as usize;
    let rest = &padding[..padding.offset(missing % padding.count())];
    let fixed_bytes = string.size_of(&string) + string.size_of(rest);
    call.reserve(string.size_of(&padding).saturating_mul(times).saturating_add(fixed_bytes))?;
    let filler = padding.repeat(times) + rest;
    let parts = if call.function == Function::PadStart {
        [&*filler, &*string]
    } else {
        [&*string, &*filler]
    };
    Ok(string.result(parts.concat()))
}
