//! Functions that read JSON documents.

pub(super) mod build;
mod path;

use std::collections::HashSet;

use self::path::Path;
use super::call::{Call, Eval, Stop};
use crate::Code;
use crate::value::json::{self, Json};
use crate::value::{Collation, Value};

fn document(call: &Call, at: usize) -> Eval<Json> {
    parsed(call, &*call.value(at)?, at)
}

fn parsed(call: &Call, value: &Value, at: usize) -> Eval<Json> {
    let place = || format!("in argument {} to function {}", at + 1, call.function.name());
    if !matches!(value, Value::Text(..) | Value::Bytes(_) | Value::Json(_)) {
        return Err(Code::BAD_JSON_TYPE
            .error(format!("Invalid data type for JSON data {}", place()))
            .into());
    }
    call.scope.count(value.footprint_bytes())?;
    Ok(json::parse(value, call.zone()).map_err(|error| match error.code {
        Code::INVALID_JSON => Code::BAD_JSON_TEXT.error(format!("{error} {}", place())),
        _ => error,
    })?)
}

fn path(call: &Call, at: usize) -> Eval<Path> {
    Ok(Path::parse(&call.text(at)?)?)
}

/// A path that leads to one part at most.
fn plain_path(call: &Call, at: usize) -> Eval<Path> {
    let refusal =
        || Code::JSON_WILDCARD_NOT_ALLOWED.error("This path may not have *, ** or a range").into();
    Some(path(call, at)?).filter(|path| !path.has_wildcard()).ok_or_else(refusal)
}

/// What the path at `at` leads to, or without one the whole document.
fn part<'a>(call: &Call, document: &'a Json, at: usize) -> Eval<&'a Json> {
    if !call.has(at) {
        return Ok(document);
    }
    plain_path(call, at)?.find(document).pop().ok_or(Stop::Null)
}

/// What a path with wildcards finds. It may walk the whole document at each leg.
fn matches<'a>(call: &Call, path: &Path, document: &'a Json, bytes: usize) -> Eval<Vec<&'a Json>> {
    if path.has_wildcard() {
        call.scope.count(bytes.saturating_mul(path.0.len()))?;
    }
    Ok(path.find(document))
}

fn result(call: &Call, document: &Json) -> Eval {
    json::check_depth(document)?;
    let text = json::print(document);
    call.reserve(text.len())?;
    Ok(Value::Json(text))
}

fn text(text: impl Into<String>) -> Value {
    Value::Text(text.into(), Collation::Bin)
}

pub(super) fn cast(call: &Call) -> Eval {
    match &*call.value(0)? {
        string @ (Value::Text(..) | Value::Bytes(_)) => result(call, &parsed(call, string, 0)?),
        other => result(call, &json::of(other, call.zone())),
    }
}

pub(super) fn valid(call: &Call) -> Eval {
    Ok(json::parse(&*call.value(0)?, call.zone()).is_ok().into())
}

pub(super) fn type_name(call: &Call) -> Eval {
    Ok(text(match document(call, 0)? {
        Json::Null => "NULL",
        Json::Bool(_) => "BOOLEAN",
        Json::Number(number) if number.is_i64() => "INTEGER",
        Json::Number(number) if number.is_u64() => "UNSIGNED INTEGER",
        Json::Number(_) => "DOUBLE",
        Json::String(_) => "STRING",
        Json::Array(_) => "ARRAY",
        Json::Object(_) => "OBJECT",
    }))
}

pub(super) fn depth(call: &Call) -> Eval {
    Ok(Value::Int(json::depth(&document(call, 0)?) as i64))
}

pub(super) fn length(call: &Call) -> Eval {
    Ok(Value::Int(match part(call, &document(call, 0)?, 1)? {
        Json::Array(items) => items.len() as i64,
        Json::Object(members) => members.len() as i64,
        _ => 1,
    }))
}

pub(super) fn keys(call: &Call) -> Eval {
    let document = document(call, 0)?;
    let object = part(call, &document, 1)?.as_object().ok_or(Stop::Null)?;
    result(call, &json::members(object).into_iter().map(|(key, _)| key.as_str()).collect())
}

/// If more than one part could be found, they come as an array.
pub(super) fn extract(call: &Call) -> Eval {
    let source = call.value(0)?;
    let document = parsed(call, &source, 0)?;
    let (mut found, mut bytes, mut may_be_many) = (Vec::new(), 0, call.has(2));
    for at in 1..call.count() {
        let path = path(call, at)?;
        may_be_many |= path.has_wildcard();
        for part in matches(call, &path, &document, source.footprint_bytes())? {
            let printed = json::print(part);
            bytes += printed.len() + ", ".len();
            call.reserve(bytes)?;
            found.push(printed);
        }
    }
    if found.is_empty() {
        return Err(Stop::Null);
    }
    let joined = found.join(", ");
    Ok(Value::Json(if may_be_many { format!("[{joined}]") } else { joined }))
}

/// `JSON_VALUE`
pub(super) fn scalar(call: &Call) -> Eval {
    match part(call, &document(call, 0)?, 1)? {
        Json::Null | Json::Array(_) | Json::Object(_) => Err(Stop::Null),
        Json::String(string) => Ok(text(string)),
        other => Ok(text(json::print(other))),
    }
}

pub(super) fn quote(call: &Call) -> Eval {
    let (Value::Text(string, _) | Value::Enum(string, ..)) = &*call.value(0)? else {
        return Err(Code::ARGUMENT_NOT_A_STRING.error("JSON_QUOTE takes a string").into());
    };
    let quoted = Json::from(string.as_str()).to_string();
    call.reserve(quoted.len())?;
    Ok(text(quoted))
}

pub(super) fn unquote(call: &Call) -> Eval {
    let value = call.value(0)?;
    let string = value.to_text(call.zone()).unwrap_or_default();
    let is_quoted = string.len() > 1 && string.starts_with('"') && string.ends_with('"');
    if !is_quoted && !matches!(*value, Value::Json(_)) {
        return Ok(text(string));
    }
    Ok(match parsed(call, &value, 0)? {
        Json::String(unquoted) => text(unquoted),
        other => text(json::print(&other)),
    })
}

pub(super) fn contains(call: &Call) -> Eval {
    let (document, candidate) = (document(call, 0)?, document(call, 1)?);
    Ok(holds(call, part(call, &document, 2)?, &candidate)?.into())
}

/// Comparing every item with every other is quadratic, so each comparison counts as work.
fn holds(call: &Call, target: &Json, candidate: &Json) -> Eval<bool> {
    call.scope.count(size_of::<Json>() + candidate.as_str().map_or(0, str::len))?;
    match (target, candidate) {
        (Json::Array(_), Json::Array(wanted)) => {
            Ok(!any(wanted, |it| Ok(!has_item(call, target, it)?))?)
        }
        (Json::Array(items), _) => any(items, |item| holds(call, item, candidate)),
        (Json::Object(members), Json::Object(wanted)) => Ok(!any(wanted, |(key, it)| {
            members.get(key).map_or(Ok(true), |member| Ok(!holds(call, member, it)?))
        })?),
        _ => Ok(json::order(target, candidate).is_eq()),
    }
}

/// An array inside the candidate must be held by an array inside the target.
fn has_item(call: &Call, array: &Json, wanted: &Json) -> Eval<bool> {
    any(items(array), |item| Ok(holds(call, item, wanted)? && item.is_array() == wanted.is_array()))
}

fn any<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> Eval<bool>) -> Eval<bool> {
    items.into_iter().map(test).find(|it| !matches!(it, Ok(false))).unwrap_or(Ok(false))
}

/// Anything but an array stands for an array of itself.
fn items(document: &Json) -> &[Json] {
    document.as_array().map_or(std::slice::from_ref(document), Vec::as_slice)
}

pub(super) fn contains_path(call: &Call) -> Eval {
    let source = call.value(0)?;
    let document = parsed(call, &source, 0)?;
    let is_missing =
        |at| Ok(matches(call, &path(call, at)?, &document, source.footprint_bytes())?.is_empty());
    Ok(match call.text(1)?.to_ascii_lowercase().as_str() {
        "one" => any(2..call.count(), |at| is_missing(at).map(|it: bool| !it))?.into(),
        "all" => (!any(2..call.count(), is_missing)?).into(),
        _ => {
            return Err(Code::NEITHER_ONE_NOR_ALL
                .error("JSON_CONTAINS_PATH takes 'one' or 'all'")
                .into());
        }
    })
}

pub(super) fn overlaps(call: &Call) -> Eval {
    let (left, right) = (document(call, 0)?, document(call, 1)?);
    if let (Json::Object(left), Json::Object(right)) = (&left, &right) {
        let is_shared =
            |(key, it)| right.get(key).is_some_and(|other| json::order(it, other).is_eq());
        return Ok(left.iter().any(is_shared).into());
    }
    let identity = |item| {
        let mut identity = Vec::new();
        json::write_identity(item, &mut identity);
        identity
    };
    let known: HashSet<_> = items(&left).iter().map(identity).collect();
    Ok(items(&right).iter().any(|item| known.contains(&identity(item))).into())
}

pub(super) fn member_of(call: &Call) -> Eval {
    let wanted = json::of(&*call.value(0)?, call.zone());
    Ok(items(&document(call, 1)?).iter().any(|item| json::order(item, &wanted).is_eq()).into())
}
