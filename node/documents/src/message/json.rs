//! Reads the JSON that clients send, and words what is wrong with it.

use table::document::{DEPTH_MAX, Json};

use crate::error::{Error, Result};

/// A batch wraps a patch's value in this many levels.
const WRAPPING_DEPTH: usize = 5;

pub fn parse_json(subject: &str, text: &[u8]) -> Result<Json> {
    Json::parse(text, DEPTH_MAX + WRAPPING_DEPTH)
        .map_err(|error| Error::bad(format!("{subject} is not valid JSON: {error}")))
}

pub fn parse_body(body: &[u8]) -> Result<Json> {
    parse_json("The request's body", body)
}

/// The string that a member must be.
pub fn required<'a>(object: &'a Json, member: &str) -> Result<&'a str> {
    let missing = || Error::bad(format!("The property '{member}' is required, as a string"));
    object.get(member).as_str().ok_or_else(missing)
}

/// The elements of a member that may be left out.
pub fn elements<'a>(object: &'a Json, member: &str) -> Result<&'a [Json]> {
    match object.get(member) {
        Json::Undefined | Json::Null => Ok(&[]),
        other => other.as_array().ok_or_else(|| Error::bad(format!("'{member}' must be an array"))),
    }
}

/// The choice that `word` names, in any letter case.
pub fn choose<T: Copy>(subject: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|(name, _)| *name)).join(", ");
        Error::bad(format!("{subject} cannot be '{word:.40}': choose one of {names}"))
    })
}
