//! A request that may only relax its tenant's level.

use std::cmp::Ordering;

use super::ConsistencyLevel;

/// The level that serves a request for `asked`. `None` if that is stronger than `default`.
pub fn relaxed(default: ConsistencyLevel, asked: ConsistencyLevel) -> Option<ConsistencyLevel> {
    match strength(asked).cmp(&strength(default)) {
        Ordering::Greater => None,
        Ordering::Equal => Some(default),
        Ordering::Less => Some(asked),
    }
}

fn strength(level: ConsistencyLevel) -> u8 {
    use ConsistencyLevel::*;
    match level {
        Strong => 4,
        BoundedStaleness | Weak => 3,
        Session => 2,
        ConsistentPrefix => 1,
        Eventual => 0,
    }
}
