//! Finds the documents that a path index names, in the order of their keys.
//!
//! The entries of one value are in that order already, so they are read only as far as needed, and
//! an intersection leaps over what any of its parts lacks. Those of a span of values must all be
//! read and sorted first. If they are too many, the span narrows nothing.

use std::ops::Range;

use raftstore::{Direction, KeyRange, Pairs, Source, StorageError};

use super::paths::path_code;
use super::{IndexedValue, Section, Step, section};
use crate::codec::{Keys, RowKey, key};
use crate::schema::{IndexId, Schema};

/// The most entries that a span may have, where something else narrows the search anyway.
const FEW_ENTRIES: u64 = 4096;
/// Elsewhere it may have up to this many, if they are at most a quarter of the rows.
const MANY_ENTRIES: u64 = 1 << 16;
/// Once the spans of one search have taken this much, its other spans narrow nothing.
const LISTED_BYTES_MAX: u64 = 32 << 20;
/// A union of more values than this is read as spans are.
const MERGED_VALUES_MAX: usize = 16;

/// What a document must have. The bytes are a path's code, and then values as entries hold them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Condition {
    Equal(Vec<u8>),
    Within(Range<Vec<u8>>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PathSearch {
    pub(crate) index: IndexId,
    pub(crate) condition: Condition,
    /// Whether it covers only some partition keys, which may be quicker to scan.
    pub(crate) is_confined: bool,
}

/// The first documents that a search names.
pub(crate) struct Candidates {
    pub keys: Keys,
    /// The one after those.
    pub next: Option<RowKey>,
    pub examined_bytes: u64,
}

impl Condition {
    pub fn equal(path: &[Step], value: &IndexedValue) -> Self {
        Self::Equal([&path_code(path)[..], &value.0].concat())
    }

    /// From `first` to `last`, and all that begin as `last` does. `None` leaves that end open.
    pub fn between(
        path: &[Step],
        first: Option<&IndexedValue>,
        last: Option<&IndexedValue>,
    ) -> Self {
        Self::Within(span(path, first, last))
    }

    fn as_span(&self) -> Option<Range<Vec<u8>>> {
        match self {
            Self::Equal(value) => Some(value.clone()..past(value)),
            Self::Within(span) => Some(span.clone()),
            Self::All(_) | Self::Any(_) => None,
        }
    }
}

pub(super) fn span(
    path: &[Step],
    first: Option<&IndexedValue>,
    last: Option<&IndexedValue>,
) -> Range<Vec<u8>> {
    let at = |value: Option<&IndexedValue>| {
        [&path_code(path)[..], value.map_or(&[], |value| &value.0)].concat()
    };
    at(first)..past(&at(last))
}

/// Above all that begins with `prefix`. Only a path's code alone can be all ones, and no value
/// begins with that byte.
fn past(prefix: &[u8]) -> Vec<u8> {
    KeyRange::prefixed(prefix).end.unwrap_or_else(|| [prefix, &[u8::MAX]].concat())
}

pub(super) fn entries_within(index: IndexId, span: &Range<Vec<u8>>) -> KeyRange {
    let at = |bound: &[u8]| [&section(index, Section::Values), bound].concat();
    KeyRange { start: at(&span.start), end: Some(at(&span.end)) }
}

impl PathSearch {
    /// Up to `count` of `keys`. `None` if the index is gone or narrows nothing.
    pub(crate) fn candidates(
        &self,
        source: &dyn Source,
        schema: &Schema,
        stored_rows: u64,
        keys: &Keys,
        count: usize,
    ) -> Result<Option<Candidates>, StorageError> {
        let ready = schema.ready_path_index();
        let Some(ranges) = keys.as_ranges().filter(|_| ready.is_some_and(|it| it.0 == self.index))
        else {
            return Ok(None);
        };
        let mut finder = Finder { source, index: self.index, examined_bytes: 0 };
        let many = (stored_rows / 4).clamp(FEW_ENTRIES, MANY_ENTRIES);
        let entries_max = if self.is_confined { FEW_ENTRIES } else { many };
        let Some(matching) = finder.open(&self.condition, entries_max)? else { return Ok(None) };
        let left_out = Stream::entries(section(self.index, Section::LeftOut));
        let named = Stream::Any(vec![matching, left_out]);
        let mut stream = Stream::All(vec![Stream::Within(ranges), named]);

        let (mut found, mut next) = (Vec::new(), finder.seek(&mut stream, &key::rows().start)?);
        while let Some(row) = next.take_if(|_| found.len() < count) {
            next = finder.seek(&mut stream, &key::after(&row))?;
            found.push(RowKey(row));
        }
        let (keys, next) = (Keys::exact(found), next.map(RowKey));
        Ok(Some(Candidates { keys, next, examined_bytes: finder.examined_bytes }))
    }
}

/// Keys of rows, ascending.
enum Stream<'a> {
    /// Every key that there could be in these.
    Within(&'a [KeyRange]),
    Listed(Vec<Vec<u8>>),
    Entries {
        prefix: Vec<u8>,
        /// `None` before the first seek. It holds the key that it is at, unless it has ended.
        cursor: Option<(Pairs<'a>, Option<Vec<u8>>)>,
    },
    All(Vec<Stream<'a>>),
    Any(Vec<Stream<'a>>),
}

impl Stream<'_> {
    fn entries(prefix: Vec<u8>) -> Self {
        Self::Entries { prefix, cursor: None }
    }
}

struct Finder<'a> {
    source: &'a dyn Source,
    index: IndexId,
    examined_bytes: u64,
}

impl<'a> Finder<'a> {
    /// `None` if it narrows nothing.
    fn open(
        &mut self,
        condition: &Condition,
        entries_max: u64,
    ) -> Result<Option<Stream<'a>>, StorageError> {
        match condition {
            Condition::Equal(value) => Ok(Some(Stream::entries(
                [&section(self.index, Section::Values), &**value].concat(),
            ))),
            Condition::Within(span) => self.list(std::slice::from_ref(span), entries_max),
            Condition::All(parts) => {
                let has_value = parts.iter().any(|part| matches!(part, Condition::Equal(_)));
                let entries_max = if has_value { FEW_ENTRIES } else { entries_max };
                let streams = parts.iter().filter_map(|it| self.open(it, entries_max).transpose());
                let streams: Vec<_> = streams.collect::<Result<_, _>>()?;
                Ok((!streams.is_empty()).then_some(Stream::All(streams)))
            }
            Condition::Any(parts) => {
                let spans: Option<Vec<_>> = parts.iter().map(Condition::as_span).collect();
                if let Some(spans) = spans.filter(|spans| spans.len() > MERGED_VALUES_MAX) {
                    return self.list(&spans, entries_max);
                }
                let streams = parts.iter().map(|part| self.open(part, entries_max));
                Ok(streams.collect::<Result<Option<_>, _>>()?.map(Stream::Any))
            }
        }
    }

    fn list(
        &mut self,
        spans: &[Range<Vec<u8>>],
        entries_max: u64,
    ) -> Result<Option<Stream<'a>>, StorageError> {
        let mut rows = Vec::new();
        for span in spans.iter().filter(|span| !span.is_empty()) {
            let mut pairs =
                self.source.range(&entries_within(self.index, span), Direction::Forward);
            while let Some(row) = self.next_row(&mut pairs)? {
                if rows.len() as u64 == entries_max || self.examined_bytes > LISTED_BYTES_MAX {
                    return Ok(None);
                }
                rows.push(row);
            }
        }
        rows.sort_unstable();
        Ok(Some(Stream::Listed(rows)))
    }

    fn next_row(&mut self, pairs: &mut Pairs) -> Result<Option<Vec<u8>>, StorageError> {
        let Some((entry, row)) = pairs.next().transpose()? else { return Ok(None) };
        self.examined_bytes += entry.len() as u64;
        Ok(Some(row.to_vec()))
    }

    /// The first key from `target` on. Targets never go back.
    fn seek(
        &mut self,
        stream: &mut Stream<'a>,
        target: &[u8],
    ) -> Result<Option<Vec<u8>>, StorageError> {
        match stream {
            Stream::Within(ranges) => {
                let is_past = |it: &KeyRange| it.end.as_deref().is_some_and(|end| end <= target);
                let range = ranges.get(ranges.partition_point(is_past));
                Ok(range.map(|range| target.max(&range.start).to_vec()))
            }
            Stream::Listed(rows) => {
                Ok(rows.get(rows.partition_point(|it| **it < *target)).cloned())
            }
            Stream::Entries { prefix, cursor } => {
                let is_behind = |at: &Option<Vec<u8>>| at.as_deref().is_some_and(|at| at < target);
                // The next entry is often the one, and a step costs far less than a seek.
                if let Some((pairs, at)) = cursor.as_mut().filter(|(_, at)| is_behind(at)) {
                    *at = self.next_row(pairs)?;
                }
                if cursor.as_ref().is_none_or(|(_, at)| is_behind(at)) {
                    let start = [prefix, target].concat();
                    let rest = KeyRange { start, ..KeyRange::prefixed(prefix) };
                    let mut pairs = self.source.range(&rest, Direction::Forward);
                    let at = self.next_row(&mut pairs)?;
                    *cursor = Some((pairs, at));
                }
                Ok(cursor.as_ref().and_then(|(_, at)| at.clone()))
            }
            Stream::All(parts) => {
                let (mut target, mut agreeing, mut turn) = (target.to_vec(), 0, 0);
                while agreeing < parts.len() {
                    let Some(at) = self.seek(&mut parts[turn], &target)? else { return Ok(None) };
                    agreeing = if at == target { agreeing + 1 } else { 1 };
                    (target, turn) = (at, (turn + 1) % parts.len());
                }
                Ok(Some(target))
            }
            Stream::Any(parts) => {
                let mut first = None;
                for part in parts {
                    first = first.into_iter().chain(self.seek(part, target)?).min();
                }
                Ok(first)
            }
        }
    }
}
