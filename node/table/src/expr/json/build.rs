//! Functions that make and change JSON documents.

use serde_json::Map;

use super::path::Leg;
use super::{document, parsed, plain_path, result};
use crate::Code;
use crate::expr::Function;
use crate::expr::call::{Call, Eval, optional};
use crate::value::json::{self, Json};

/// An operand as a part of a document, where NULL is JSON's. `bytes` sums those of the call.
fn member(call: &Call, at: usize, bytes: &mut usize) -> Eval<Json> {
    let value = call.nullable(at)?;
    *bytes += value.footprint_bytes();
    call.reserve(*bytes)?;
    Ok(json::of(&value, call.zone()))
}

pub(in crate::expr) fn array(call: &Call) -> Eval {
    let mut bytes = 0;
    result(call, &(0..call.count()).map(|at| member(call, at, &mut bytes)).collect::<Eval<_>>()?)
}

pub(in crate::expr) fn object(call: &Call) -> Eval {
    let (mut object, mut bytes) = (Map::new(), 0);
    for at in (0..call.count()).step_by(2) {
        let key = optional(call.text(at))?;
        let key = key
            .ok_or_else(|| Code::NULL_JSON_KEY.error("A key in a JSON document cannot be NULL"))?;
        bytes += key.len();
        object.insert(key, member(call, at + 1, &mut bytes)?);
    }
    result(call, &object.into())
}

/// As in reading, anything but an array is its own first item.
fn reach<'a>(document: &'a mut Json, legs: &[Leg]) -> Option<&'a mut Json> {
    legs.iter().try_fold(document, |part, leg| match (leg, part) {
        (Leg::Key(key), part) => part.get_mut(key),
        (Leg::Item(index), Json::Array(items)) => {
            index.within(items.len()).map(|at| &mut items[at])
        }
        (Leg::Item(index), part) => index.within(1).map(|_| part),
        _ => None,
    })
}

/// `JSON_SET`, `JSON_INSERT`, `JSON_REPLACE` and `JSON_ARRAY_APPEND`.
pub(in crate::expr) fn put(call: &Call) -> Eval {
    use Function::{JsonArrayAppend, JsonInsert, JsonReplace, JsonSet};
    let source = call.value(0)?;
    let (mut document, mut bytes) = (parsed(call, &source, 0)?, 0);
    for at in (1..call.count()).step_by(2) {
        let (legs, value) = (plain_path(call, at)?.0, member(call, at + 1, &mut bytes)?);
        // Each step may wrap a part in an array, so the depth is checked as it grows.
        json::check_depth(&document)?;
        call.scope.count(source.footprint_bytes() + bytes)?;
        match (reach(&mut document, &legs), call.function) {
            (Some(part), JsonSet | JsonReplace) => *part = value,
            (Some(part), JsonArrayAppend) => insert_item(part, |count| count, value),
            (None, JsonSet | JsonInsert) => add(&mut document, &legs, value),
            _ => {}
        }
    }
    result(call, &document)
}

/// Adds a part that is missing, if its parent is there.
fn add(document: &mut Json, legs: &[Leg], value: Json) {
    let Some((last, above)) = legs.split_last() else { return };
    match (last, reach(document, above)) {
        (Leg::Key(key), Some(Json::Object(members))) => drop(members.insert(key.clone(), value)),
        (Leg::Item(index), Some(parent)) => {
            insert_item(parent, |count| if index.among(count) < 0 { 0 } else { count }, value);
        }
        _ => {}
    }
}

/// Makes `part` an array first, if need be. `place` is given the number of items.
fn insert_item(part: &mut Json, place: impl Fn(usize) -> usize, value: Json) {
    let mut items = match part.take() {
        Json::Array(items) => items,
        other => vec![other],
    };
    items.insert(place(items.len()), value);
    *part = items.into();
}

pub(in crate::expr) fn remove(call: &Call) -> Eval {
    let mut document = document(call, 0)?;
    for at in 1..call.count() {
        let mut legs = plain_path(call, at)?.0;
        let last = legs
            .pop()
            .ok_or_else(|| Code::JSON_PATH_IS_ROOT.error("The path '$' cannot be removed"))?;
        match (last, reach(&mut document, &legs)) {
            (Leg::Key(key), Some(Json::Object(members))) => drop(members.remove(&key)),
            (Leg::Item(index), Some(Json::Array(items))) => {
                drop(index.within(items.len()).map(|at| items.remove(at)));
            }
            _ => {}
        }
    }
    result(call, &document)
}

/// As RFC 7396.
pub(in crate::expr) fn merge_patch(call: &Call) -> Eval {
    let mut merged = document(call, 0)?;
    for at in 1..call.count() {
        merged = patched(merged, document(call, at)?);
    }
    result(call, &merged)
}

fn patched(target: Json, patch: Json) -> Json {
    let Json::Object(changes) = patch else { return patch };
    let mut members = if let Json::Object(members) = target { members } else { Map::new() };
    for (key, change) in changes {
        let old = members.remove(&key).unwrap_or_default();
        if !change.is_null() {
            members.insert(key, patched(old, change));
        }
    }
    members.into()
}
