//! The highest value that operations had established by any given time.

use std::collections::BTreeMap;

use super::group;
use crate::operation::{Micros, Operation, Value};

/// A value, and the operation whose return established it.
pub type Mark<'a> = (Value, &'a Operation);

/// `Scope` says whose operations count together: a key's, say, or one session's on one key.
pub struct Frontier<'a, Scope>(BTreeMap<Scope, Vec<Mark<'a>>>);

impl<'a, Scope: Ord> Frontier<'a, Scope> {
    pub fn new(marks: impl IntoIterator<Item = (Scope, Mark<'a>)>) -> Self {
        let mut scopes = group(marks);
        for marks in scopes.values_mut() {
            marks.sort_by_key(|(_, operation)| operation.return_us);
            marks.dedup_by(|later, highest| later.0 <= highest.0);
        }
        Self(scopes)
    }

    /// The highest of the marks whose operations returned strictly before `time`.
    pub fn before(&self, scope: Scope, time: Micros) -> Option<Mark<'a>> {
        let marks = self.0.get(&scope)?;
        marks[..marks.partition_point(|(_, it)| it.return_us < time)].last().copied()
    }
}
