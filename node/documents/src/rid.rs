//! Rids: the ids that the server gives. Each is its parent's bytes and then its own, in base64.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use table::catalog::Resource;

use crate::address::Feed;

const DATABASE_BYTES: usize = 4;

pub fn encode(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes).replace('/', "-")
}

pub fn decode(text: &str) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(text.replace('-', "/")).ok()
}

/// The SDKs take such a name for a rid, even if its last digit has bits to spare.
pub fn looks_like_a_database(name: &str) -> bool {
    let is_digit = |byte: u8| byte.is_ascii_alphanumeric() || b"+-".contains(&byte);
    name.strip_suffix("==").is_some_and(|digits| digits.len() == 6 && digits.bytes().all(is_digit))
}

/// Of the last resource of `lineage`, which starts at a database or an offer.
pub fn bytes_of(lineage: &[Arc<Resource>]) -> Vec<u8> {
    let mut bytes = Vec::from_iter(lineage.iter().flat_map(|it| it.id.0.to_le_bytes()));
    bytes.resize(bytes.len().next_power_of_two(), 0);
    if lineage.is_empty() { Vec::new() } else { bytes }
}

pub fn of(lineage: &[Arc<Resource>]) -> String {
    encode(&bytes_of(lineage))
}

/// The number of the resource that `text` names, if that has `depth` ancestors.
pub fn number_in(text: &str, depth: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*decode(text)?.get(depth * DATABASE_BYTES..)?.first_chunk()?))
}

/// With `shift` added to the numbers of its first `resources`. What is no rid stays as it is.
pub fn shifted(text: &str, resources: usize, shift: u32) -> String {
    let Some(mut bytes) = decode(text) else { return text.to_owned() };
    for number in bytes.as_chunks_mut().0.iter_mut().take(resources) {
        *number = u32::from_le_bytes(*number).saturating_add(shift).to_le_bytes();
    }
    encode(&bytes)
}

pub fn self_link(lineage: &[Arc<Resource>]) -> String {
    let link = |(at, resource): (usize, &Arc<Resource>)| {
        format!("{}/{}/", Feed::Resources(resource.family.kind).segment(), of(&lineage[..=at]))
    };
    lineage.iter().enumerate().map(link).collect()
}
