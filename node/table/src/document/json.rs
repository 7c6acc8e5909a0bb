//! JSON values that keep the order of their members, and are cheap to clone.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess};
use serde::{Serialize, Serializer};
use serde_json::Number;

use crate::codec::key;
use crate::value::Value;

/// How deep the arrays and objects of a document may nest. The document itself is the first level.
pub const DEPTH_MAX: usize = 128;

pub type Object = IndexMap<Arc<str>, Json>;

/// `==` compares numbers as doubles, and objects whatever the order of their members.
#[derive(Clone, Debug, Default)]
pub enum Json {
    /// What a missing member reads as. No text holds it.
    #[default]
    Undefined,
    Null,
    Bool(bool),
    Number(Number),
    String(Arc<str>),
    Array(Arc<Vec<Json>>),
    Object(Arc<Object>),
}

impl Json {
    pub fn parse(text: &[u8], depth_max: usize) -> serde_json::Result<Self> {
        let mut parser = serde_json::Deserializer::from_slice(text);
        parser.disable_recursion_limit();
        let value = Levels(depth_max).deserialize(&mut parser)?;
        parser.end().map(|()| value)
    }

    /// Leaves out the members that are undefined.
    pub fn object<K: Into<Arc<str>>>(members: impl IntoIterator<Item = (K, Self)>) -> Self {
        let defined = members.into_iter().filter(|(_, value)| value.is_defined());
        Self::Object(Arc::new(defined.map(|(name, value)| (name.into(), value)).collect()))
    }

    /// Leaves out the elements that are undefined.
    pub fn array(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::Array(Arc::new(elements.into_iter().filter(Self::is_defined).collect()))
    }

    pub fn is_defined(&self) -> bool {
        !matches!(self, Self::Undefined)
    }

    pub fn get(&self, name: &str) -> &Self {
        self.as_object().and_then(|members| members.get(name)).unwrap_or(&Self::Undefined)
    }

    /// Does nothing unless this is an object. An undefined value removes the member.
    pub fn set(&mut self, name: &str, value: impl Into<Self>) {
        let Self::Object(members) = self else { return };
        match value.into() {
            Self::Undefined if !members.contains_key(name) => {}
            Self::Undefined => drop(Arc::make_mut(members).shift_remove(name)),
            value => drop(Arc::make_mut(members).insert(name.into(), value)),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(*truth) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_f64() } else { None }
    }

    /// A whole number, however it was written.
    pub fn as_i64(&self) -> Option<i64> {
        let Self::Number(number) = self else { return None };
        number.as_i64().or_else(|| whole(number.as_f64()?))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Self]> {
        if let Self::Array(elements) = self { Some(elements) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    /// Where its type comes in the order of all values. Never 0.
    pub fn rank(&self) -> u8 {
        match self {
            Self::Undefined => 1,
            Self::Null => 2,
            Self::Bool(_) => 3,
            Self::Number(_) => 4,
            Self::String(_) => 5,
            Self::Array(_) => 6,
            Self::Object(_) => 7,
        }
    }

    /// Appends bytes that sort as values do, and are no prefix of another value's. Index entries
    /// hold them, so they never change.
    pub(crate) fn write_sort_key(&self, out: &mut Vec<u8>) {
        out.push(self.rank());
        match self {
            Self::Undefined | Self::Null => {}
            Self::Bool(truth) => out.push((*truth).into()),
            Self::Number(_) => key::write_column(&Value::Double(self.as_f64().unwrap_or(0.0)), out),
            Self::String(text) => key::write_bytes(text.as_bytes(), out),
            Self::Array(elements) => {
                elements.iter().for_each(|element| element.write_sort_key(out));
                out.push(0);
            }
            Self::Object(members) => {
                let mut members = Vec::from_iter(members.iter());
                members.sort_unstable_by_key(|(name, _)| *name);
                for (name, value) in members {
                    Self::String(name.clone()).write_sort_key(out);
                    value.write_sort_key(out);
                }
                out.push(0);
            }
        }
    }

    pub fn sort_key(&self) -> Vec<u8> {
        let mut key = Vec::new();
        self.write_sort_key(&mut key);
        key
    }

    /// `None` unless both are scalars of one type.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Null, Self::Null) => Some(Ordering::Equal),
            (Self::Bool(a), Self::Bool(b)) => Some(a.cmp(b)),
            (Self::String(a), Self::String(b)) => Some(a.cmp(b)),
            _ => self.as_f64()?.partial_cmp(&other.as_f64()?),
        }
    }

    /// Roughly the length of its text, or `None` if that is over `bytes_max` or it nests deeper
    /// than `depth_max`. Values share their parts, so one that takes little memory may be vast.
    pub fn measure(&self, bytes_max: usize, depth_max: usize) -> Option<usize> {
        let add = |bytes: usize, value: &Self| {
            Some(bytes + value.measure(bytes_max.checked_sub(bytes)?, depth_max.checked_sub(1)?)?)
        };
        let bytes = match self {
            Self::Array(_) | Self::Object(_) if depth_max == 0 => return None,
            Self::Array(elements) => elements.iter().try_fold(2, add)?,
            Self::Object(members) => {
                members.iter().try_fold(2, |sum, (name, value)| add(sum + name.len() + 3, value))?
            }
            Self::String(text) => text.len() + 2,
            _ => 2,
        };
        (bytes <= bytes_max).then_some(bytes)
    }
}

/// Up to 2^53, beyond which a double is only near a whole number.
fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() <= (1_u64 << 53) as f64).then_some(number as i64)
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Undefined, Self::Undefined) => true,
            (Self::Array(a), Self::Array(b)) => Arc::ptr_eq(a, b) || a == b,
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b) || a == b,
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }
}

impl From<bool> for Json {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Self {
        Self::Number(number.into())
    }
}

impl From<usize> for Json {
    fn from(number: usize) -> Self {
        Self::Number(number.into())
    }
}

/// Undefined unless it is finite.
impl From<f64> for Json {
    fn from(number: f64) -> Self {
        let number = whole(number).map(Number::from).or_else(|| Number::from_f64(number));
        number.map_or(Self::Undefined, Self::Number)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl<T: Into<Self>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Undefined, Into::into)
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Undefined | Self::Null => out.serialize_unit(),
            Self::Bool(truth) => out.serialize_bool(*truth),
            Self::Number(number) => number.serialize(out),
            Self::String(text) => out.serialize_str(text),
            Self::Array(elements) => out.collect_seq(elements.iter()),
            Self::Object(members) => out.collect_map(members.iter()),
        }
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// Reads a value that may open this many more arrays and objects.
#[derive(Clone, Copy)]
struct Levels(usize);

impl Levels {
    fn inner<E: de::Error>(self) -> Result<Self, E> {
        let too_deep = || E::custom(format_args!("it is nested deeper than {DEPTH_MAX} levels"));
        self.0.checked_sub(1).map(Self).ok_or_else(too_deep)
    }
}

impl<'de> DeserializeSeed<'de> for Levels {
    type Value = Json;

    fn deserialize<D: de::Deserializer<'de>>(self, input: D) -> Result<Json, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Levels {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Json, E> {
        Ok(Json::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Json, E> {
        Ok(truth.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Json, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Json, E> {
        Ok(Json::Number(number.into()))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Json, E> {
        Ok(Number::from_f64(number).map_or(Json::Null, Json::Number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Json, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Json, A::Error> {
        let (inner, mut elements) = (self.inner()?, Vec::new());
        while let Some(element) = input.next_element_seed(inner)? {
            elements.push(element);
        }
        Ok(Json::Array(elements.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Json, A::Error> {
        let (inner, mut members) = (self.inner()?, Object::new());
        while let Some((Json::String(name), value)) = input.next_entry_seed(inner, inner)? {
            members.insert(name, value);
        }
        Ok(Json::Object(members.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn json(text: &str) -> Json {
        Json::parse(text.as_bytes(), DEPTH_MAX).unwrap()
    }

    #[test]
    fn text_comes_back_with_its_order_and_its_whole_numbers() {
        let text = r#"{"z":9007199254740993,"a":[1.5,null,true,"é\n"],"m":{}}"#;
        assert_eq!(json(text).to_string(), text);
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        let deepest = json(&nested(DEPTH_MAX));
        assert!(deepest.measure(1000, DEPTH_MAX).is_some());
        assert_eq!(deepest.measure(1000, DEPTH_MAX - 1), None);
        let error = Json::parse(nested(100_000).as_bytes(), DEPTH_MAX).unwrap_err();
        assert!(error.to_string().contains("deeper than 128 levels"), "{error}");
    }

    #[test]
    fn sort_keys_ascend_with_their_values() {
        let values = json(
            r#"[null, false, true, -1e9, -1, 0, 0.5, 2, 10, "", "a", "a\u0000", "ab", "é",
                [], [1], [1, 2], [2], {}, {"a": 1}, {"a": 2}, {"b": 0}]"#,
        );
        let keys = Vec::from_iter(values.as_array().unwrap().iter().map(Json::sort_key));
        assert!(keys.is_sorted_by(|a, b| a < b && !b.starts_with(a)));
        let (one, same) = (json(r#"{"a": 1, "b": -0.0}"#), json(r#"{"b": 0, "a": 1.0}"#));
        assert_eq!((&one, one.sort_key()), (&same, same.sort_key()));
    }
}
