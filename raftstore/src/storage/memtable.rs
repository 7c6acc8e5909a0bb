//! A tree's latest writes, in memory.
//!
//! It stands in for lsm-tree's own, a skip list that misses the processor's cache twice for each
//! key that it compares, and keeps every version until the flush. This is a B-tree with the start
//! of each key in its nodes, and it keeps an old version only for a reader that needs it.
//!
//! Writes and readers each have a log index, and a reader sees the writes up to its own. Nobody
//! holds the lock for more than a few hundred keys.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ops::{Bound, Range};
use std::sync::Arc;

use parking_lot::RwLock;

use crate::{Direction, KeyRange, Slice};

/// What the B-tree and the allocator take for a key, and for each older version of it.
const KEY_OVERHEAD_BYTES: u64 = 128;
const VERSION_OVERHEAD_BYTES: u64 = 64;
/// A walk that is only after its first keys copies few.
const FIRST_TURN_KEYS: usize = 4;
const TURN_KEYS: usize = 256;

/// A reader at this index sees every write.
pub const LATEST: u64 = u64::MAX;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub bytes: u64,
    pub keys: u64,
    pub tombstones: u64,
}

#[derive(Default)]
pub struct Memtable(RwLock<Contents>);

#[derive(Default)]
struct Contents {
    keys: BTreeMap<Key, Version>,
    size: Size,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    /// The first 16 bytes, padded with zeros. They decide most comparisons.
    head: (u64, u64),
    whole: Slice,
}

impl Key {
    fn new(whole: Slice) -> Self {
        let (mut head, length) = ([0; 16], whole.len().min(16));
        head[..length].copy_from_slice(&whole[..length]);
        let head = u128::from_be_bytes(head);
        Self { head: ((head >> 64) as u64, head as u64), whole }
    }
}

struct Version {
    index: u64,
    /// `None` is a tombstone.
    value: Option<Slice>,
    older: Option<Box<Version>>,
}

impl Version {
    fn history(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |version| version.older.as_deref())
    }

    fn seen_at(&self, index: u64) -> Option<Option<Slice>> {
        Some(self.history().find(|version| version.index <= index)?.value.clone())
    }

    fn bytes(&self) -> u64 {
        let values = self.history().map(|it| it.value.as_ref().map_or(0, |value| value.len()));
        values.map(|bytes| bytes as u64 + VERSION_OVERHEAD_BYTES).sum::<u64>()
            - VERSION_OVERHEAD_BYTES
    }

    /// Keeps of the present versions those that `is_read` at the indexes at which they held.
    fn replace(&mut self, newest: Self, is_read: impl Fn(Range<u64>) -> bool) {
        let mut until = newest.index;
        let mut rest = Some(std::mem::replace(self, newest));
        let mut end = &mut self.older;
        while let Some(mut version) = rest {
            rest = version.older.take().map(|older| *older);
            let held = version.index..std::mem::replace(&mut until, version.index);
            if is_read(held) {
                end = &mut end.insert(Box::new(version)).older;
            }
        }
    }
}

impl Memtable {
    /// `readers` must ascend.
    pub fn write(
        &self,
        writes: impl Iterator<Item = (Vec<u8>, Option<Slice>)>,
        index: u64,
        readers: &[u64],
    ) {
        let is_read = |held: Range<u64>| {
            let first = readers.get(readers.partition_point(|&reader| reader < held.start));
            first.is_some_and(|reader| held.contains(reader))
        };
        let mut writes = writes.peekable();
        while writes.peek().is_some() {
            let Contents { keys, size } = &mut *self.0.write();
            for (key, value) in writes.by_ref().take(TURN_KEYS) {
                size.tombstones += u64::from(value.is_none());
                let newest = Version { index, value, older: None };
                match keys.entry(Key::new(key.into())) {
                    Entry::Vacant(place) => {
                        size.keys += 1;
                        size.bytes += place.key().whole.len() as u64 + KEY_OVERHEAD_BYTES;
                        size.bytes += place.insert(newest).bytes();
                    }
                    Entry::Occupied(place) => {
                        let version = place.into_mut();
                        size.tombstones -= u64::from(version.value.is_none());
                        size.bytes -= version.bytes();
                        version.replace(newest, is_read);
                        size.bytes += version.bytes();
                    }
                }
            }
        }
    }

    pub fn size(&self) -> Size {
        self.0.read().size
    }

    /// `None` if the key must be looked for further down.
    pub fn get(&self, key: &[u8], index: u64) -> Option<Option<Slice>> {
        self.0.read().keys.get(&Key::new(key.into()))?.seen_at(index)
    }

    pub fn has_written_after(&self, key: &[u8], index: u64) -> bool {
        self.0.read().keys.get(&Key::new(key.into())).is_some_and(|version| version.index > index)
    }

    pub fn walk(self: Arc<Self>, range: &KeyRange, direction: Direction, index: u64) -> Walk {
        let key = |bytes: &[u8]| Key::new(bytes.into());
        let left = range.bounds().map(|(start, end)| (start.map(key), end.map(key)));
        let (copied, turn_keys) = (Vec::new().into_iter(), FIRST_TURN_KEYS);
        Walk { memtable: self, direction, index, left, copied, turn_keys }
    }
}

/// Yields tombstones too.
pub struct Walk {
    memtable: Arc<Memtable>,
    direction: Direction,
    index: u64,
    /// What has yet to be copied.
    left: Option<(Bound<Key>, Bound<Key>)>,
    copied: std::vec::IntoIter<(Slice, Option<Slice>)>,
    turn_keys: usize,
}

impl Walk {
    fn take_turn(&mut self, (start, end): (Bound<Key>, Bound<Key>)) {
        let contents = self.memtable.0.read();
        let mut keys = self.direction.walk(contents.keys.range((start.as_ref(), end.as_ref())));
        let mut copied = Vec::with_capacity(self.turn_keys);
        for (key, version) in keys.by_ref().take(self.turn_keys) {
            copied.extend(version.seen_at(self.index).map(|value| (key.whole.clone(), value)));
        }
        let next = keys.next().map(|(key, _)| Bound::Included(Key::new(key.whole.clone())));
        self.left = next.map(|next| match self.direction {
            Direction::Forward => (next, end),
            Direction::Backward => (start, next),
        });
        self.copied = copied.into_iter();
        self.turn_keys = TURN_KEYS.min(self.turn_keys * 4);
    }
}

impl Iterator for Walk {
    type Item = (Slice, Option<Slice>);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(write) = self.copied.next() {
                return Some(write);
            }
            let left = self.left.take()?;
            self.take_turn(left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_that_is_rewritten_keeps_only_the_versions_that_are_read() {
        let memtable = Memtable::default();
        let write = |index: u64, readers: &[u64]| {
            let value = Some(index.to_be_bytes().into());
            memtable.write([(b"k".to_vec(), value)].into_iter(), index, readers);
            memtable.size().bytes
        };
        let alone = write(1, &[]);
        let version = VERSION_OVERHEAD_BYTES + 8;
        (2..1000).for_each(|index| _ = write(index, &[1, index - 1]));
        assert_eq!(memtable.size().bytes, alone + 2 * version);
        assert_eq!(memtable.get(b"k", 1), Some(Some(1_u64.to_be_bytes().into())));
        assert_eq!(write(1000, &[]), alone);
    }
}
