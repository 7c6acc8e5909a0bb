//! Functions of strings. Lengths and positions count characters, from 0.

use table::document::Json;

use super::{Arguments, Fault, Function, Outcome, function};
use crate::query::evaluate::{VALUE_BYTES_MAX, value_too_large};

pub static ALL: &[Function] = &[
    function("||", 2..=2, concatenate),
    function("CONCAT", 2..=usize::MAX, concatenate),
    function("CONTAINS", 2..=3, |it| test(it, |text, part| text.contains(part))),
    function("STARTSWITH", 2..=3, |it| test(it, |text, part| text.starts_with(part))),
    function("ENDSWITH", 2..=3, |it| test(it, |text, part| text.ends_with(part))),
    function("STRINGEQUALS", 2..=3, |it| test(it, |text, other| text == other)),
    function("INDEX_OF", 2..=3, index_of),
    function("LENGTH", 1..=1, |it| Ok(it.text(0)?.chars().count().into())),
    function("LOWER", 1..=1, |it| Ok(it.text(0)?.to_lowercase().into())),
    function("UPPER", 1..=1, |it| Ok(it.text(0)?.to_uppercase().into())),
    function("SUBSTRING", 3..=3, |it| Ok(part(it.text(0)?, it.size(1)?, it.size(2)?))),
    function("LEFT", 2..=2, |it| Ok(part(it.text(0)?, 0, it.size(1)?))),
    function("RIGHT", 2..=2, |it| {
        let (text, length) = (it.text(0)?, it.size(1)?);
        Ok(part(text, text.chars().count().saturating_sub(length), length))
    }),
    function("REPLACE", 3..=3, replace),
    function("TRIM", 1..=1, |it| Ok(it.text(0)?.trim().into())),
    function("LTRIM", 1..=1, |it| Ok(it.text(0)?.trim_start().into())),
    function("RTRIM", 1..=1, |it| Ok(it.text(0)?.trim_end().into())),
    function("REVERSE", 1..=1, |it| Ok(String::from_iter(it.text(0)?.chars().rev()).into())),
    function("TOSTRING", 1..=1, |it| {
        Ok(match it.value(0) {
            same @ (Json::Undefined | Json::String(_)) => same.clone(),
            other => other.to_string().into(),
        })
    }),
];

fn concatenate(arguments: &Arguments) -> Outcome {
    let parts = (0..arguments.values.len()).map(|at| arguments.text(at));
    Ok(parts.collect::<Outcome<String>>()?.into())
}

/// The third argument says to ignore case.
fn test(arguments: &Arguments, holds: fn(&str, &str) -> bool) -> Outcome {
    let (text, other) = (arguments.text(0)?, arguments.text(1)?);
    let fold = |text: &str| String::from_iter(text.chars().flat_map(char::to_lowercase));
    Ok(if arguments.flag(2)? { holds(&fold(text), &fold(other)) } else { holds(text, other) }
        .into())
}

fn index_of(arguments: &Arguments) -> Outcome {
    let (text, sought) = (arguments.text(0)?, arguments.text(1)?);
    let skipped = if arguments.has(2) { arguments.size(2)? } else { 0 };
    let start = text.char_indices().nth(skipped).map_or(text.len(), |(at, _)| at);
    let found = text[start..].find(sought).map(|at| text[..start + at].chars().count());
    Ok(found.map_or(Json::from(-1_i64), Json::from))
}

fn part(text: &str, start: usize, length: usize) -> Json {
    String::from_iter(text.chars().skip(start).take(length)).into()
}

fn replace(arguments: &Arguments) -> Outcome {
    let (text, old, new) = (arguments.text(0)?, arguments.text(1)?, arguments.text(2)?);
    if old.is_empty() {
        return Ok(text.into());
    }
    match text.matches(old).count().saturating_mul(new.len()) <= VALUE_BYTES_MAX {
        true => Ok(text.replace(old, new).into()),
        false => Err(Fault::Refused(value_too_large())),
    }
}
