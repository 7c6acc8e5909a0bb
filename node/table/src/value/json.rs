//! JSON. A column keeps the text as it was given. What is computed is printed as MySQL prints it.

use std::cmp::Ordering;

use serde_json::Map;
pub(crate) use serde_json::Value as Json;
use ttl::Zone;

use super::{Decimal, Value, format_double};
use crate::{Code, Error, Result};

/// MySQL's limit. It also lets everything that walks a document recurse.
pub(crate) const DEPTH_MAX: usize = 100;

/// The document that a string holds.
pub(crate) fn parse(value: &Value, zone: &Zone) -> Result<Json> {
    let invalid = |why: &str| Code::INVALID_JSON.error(format!("Invalid JSON text: \"{why}\""));
    let is_string = matches!(value, Value::Text(..) | Value::Bytes(_) | Value::Json(_));
    let bytes =
        value.to_bytes(zone).filter(|_| is_string).ok_or_else(|| invalid("not a string"))?;
    match serde_json::from_slice(&bytes).map_err(|error| error.to_string()) {
        Ok(document) => check_depth(&document).map(|()| document),
        Err(why) if why.starts_with("recursion limit") => Err(too_deep()),
        Err(why) => Err(invalid(&why)),
    }
}

pub(crate) fn check_depth(document: &Json) -> Result<()> {
    if depth(document) > DEPTH_MAX { Err(too_deep()) } else { Ok(()) }
}

fn too_deep() -> Error {
    Code::JSON_TOO_DEEP.error(format!("The JSON document is nested more than {DEPTH_MAX} deep"))
}

pub(crate) fn depth(document: &Json) -> usize {
    let deepest = match document {
        Json::Array(items) => items.iter().map(depth).max(),
        Json::Object(members) => members.values().map(depth).max(),
        _ => None,
    };
    1 + deepest.unwrap_or(0)
}

/// A value as a part of a document, where a string is just a string.
pub(crate) fn of(value: &Value, zone: &Zone) -> Json {
    match value {
        Value::Json(text) => serde_json::from_str(text).unwrap_or_default(),
        Value::Int(number) => (*number).into(),
        Value::UInt(number) => (*number).into(),
        Value::Decimal(number) => number.to_string().parse().unwrap_or_default(),
        Value::Float(number) => f64::from(*number).into(),
        Value::Double(number) => (*number).into(),
        _ => value.to_text(zone).into(),
    }
}

/// In MySQL's order: the shorter keys first.
pub(crate) fn members(object: &Map<String, Json>) -> Vec<(&String, &Json)> {
    let mut members: Vec<_> = object.iter().collect();
    members.sort_by_key(|(key, _)| (key.len(), *key));
    members
}

pub(crate) fn print(document: &Json) -> String {
    let mut text = String::new();
    write(document, &mut text);
    text
}

fn write(document: &Json, text: &mut String) {
    let separator = |position| if position == 0 { "" } else { ", " };
    match document {
        Json::Array(items) => {
            text.push('[');
            for (position, item) in items.iter().enumerate() {
                text.push_str(separator(position));
                write(item, text);
            }
            text.push(']');
        }
        Json::Object(object) => {
            text.push('{');
            for (position, (key, member)) in members(object).into_iter().enumerate() {
                text.extend([separator(position), &Json::from(key.as_str()).to_string(), ": "]);
                write(member, text);
            }
            text.push('}');
        }
        Json::Number(number) if number.is_f64() => {
            let digits = format_double(number.as_f64().unwrap_or_default());
            text.extend([digits.as_str(), if digits.contains(['.', 'e']) { "" } else { ".0" }]);
        }
        _ => text.push_str(&document.to_string()),
    }
}

/// Beside SQL's TRUE and FALSE, which are numbers, JSON's are numbers too.
pub(super) fn compare(left: &Value, right: &Value, zone: &Zone) -> Ordering {
    let beside = |value, other: &Value| match of(value, zone) {
        Json::Bool(truth) if other.is_number() => u8::from(truth).into(),
        document => document,
    };
    order(&beside(left, right), &beside(right, left))
}

pub(crate) fn order(left: &Json, right: &Json) -> Ordering {
    fn by_items<T>(left: &[T], right: &[T], order: impl Fn(&T, &T) -> Ordering) -> Ordering {
        let mut orders = left.iter().zip(right).map(|(left, right)| order(left, right));
        orders.find(|order| order.is_ne()).unwrap_or(left.len().cmp(&right.len()))
    }
    match (left, right) {
        (Json::Number(left), Json::Number(right)) => {
            let by_digits = || exact(left).sort_order(&exact(right));
            nearest(left).total_cmp(&nearest(right)).then_with(by_digits)
        }
        (Json::String(left), Json::String(right)) => left.cmp(right),
        (Json::Bool(left), Json::Bool(right)) => left.cmp(right),
        (Json::Array(left), Json::Array(right)) => by_items(left, right, order),
        (Json::Object(left), Json::Object(right)) => {
            by_items(&members(left), &members(right), |a, b| {
                a.0.cmp(b.0).then_with(|| order(a.1, b.1))
            })
        }
        _ => rank(left).cmp(&rank(right)),
    }
}

fn rank(document: &Json) -> u8 {
    match document {
        Json::Null => 0,
        Json::Number(_) => 1,
        Json::String(_) => 2,
        Json::Object(_) => 3,
        Json::Array(_) => 4,
        Json::Bool(_) => 5,
    }
}

/// Tells apart the doubles that no decimal holds, as [`exact`] does the integers that no double does.
fn nearest(number: &serde_json::Number) -> f64 {
    number.as_f64().unwrap_or_default() + 0.0
}

fn exact(number: &serde_json::Number) -> Value {
    let integer = number.as_i64().map(Value::Int).or_else(|| number.as_u64().map(Value::UInt));
    integer.unwrap_or_else(|| Decimal::from_f64(nearest(number)).into())
}

/// See [`Value::write_identity`].
pub(crate) fn write_identity(document: &Json, identity: &mut Vec<u8>) {
    let write_text = |text: &str, identity: &mut Vec<u8>| {
        identity.extend(text.len().to_le_bytes().into_iter().chain(text.bytes()));
    };
    identity.push(rank(document));
    match document {
        Json::Null => {}
        Json::Bool(truth) => identity.push((*truth).into()),
        Json::Number(number) => {
            identity.extend(nearest(number).to_le_bytes());
            exact(number).write_identity(identity);
        }
        Json::String(text) => write_text(text, identity),
        Json::Array(items) => {
            identity.extend(items.len().to_le_bytes());
            items.iter().for_each(|item| write_identity(item, identity));
        }
        Json::Object(object) => {
            identity.extend(object.len().to_le_bytes());
            for (key, member) in members(object) {
                write_text(key, identity);
                write_identity(member, identity);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_any_size_keep_their_order_and_their_identity() {
        const ASCENDING: &str = "[[-1e200], [-1e100], [0, -0.0], [1e-200], [1e-100], [1, 1.0], \
            [9007199254740992], [9007199254740993], [1e100], [1e200]]";
        let ranks = serde_json::from_str::<Vec<Vec<Json>>>(ASCENDING).unwrap();
        let numbers = || ranks.iter().zip(0..).flat_map(|(same, rank)| same.iter().zip([rank; 2]));
        let identity = |number| {
            let mut identity = Vec::new();
            write_identity(number, &mut identity);
            identity
        };
        for ((a, i), (b, j)) in numbers().flat_map(|a| numbers().map(move |b| (a, b))) {
            assert_eq!(order(a, b), u8::cmp(&i, &j), "{a} and {b}");
            assert_eq!(identity(a) == identity(b), i == j, "{a} and {b}");
        }
    }
}
