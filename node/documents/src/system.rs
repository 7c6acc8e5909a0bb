//! The system properties, which documents and resources both have: `id`, `_etag` and the like.

use table::document::Json;

use crate::error::{Error, Result};

/// The server gives these, and no document's stored text has them.
pub const SYSTEM_MEMBERS: [&str; 5] = ["_rid", "_self", "_etag", "_attachments", "_ts"];

/// Clients send back what they were given.
pub fn strip_system_members(given: &mut Json) {
    for member in SYSTEM_MEMBERS {
        given.set(member, Json::Undefined);
    }
}

/// It has to be a segment of a path.
pub fn check_id(id: &str) -> Result<()> {
    match id.is_empty() || id.contains(['/', '\\']) {
        true => Err(Error::bad("An id cannot be empty, or hold / or \\")),
        false => Ok(()),
    }
}

/// In the service's words, which clients look for.
pub fn advice_on_length(limit: usize) -> String {
    format!("Ensure to provide a unique non-empty string less than '{limit}' characters.")
}

pub fn new_uuid() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

pub fn etag(number: u64) -> String {
    format!("\"{number:016x}\"")
}

/// An etag that Ebb never gave reads as 0, which nothing has.
pub fn number_in_etag(etag: &str) -> u64 {
    u64::from_str_radix(etag.trim_matches('"'), 16).unwrap_or(0)
}
