//! Keys and bytes, as state machines and their readers see them.

use std::collections::BTreeMap;
use std::ops::Bound;

pub use lsm_tree::Slice;

use crate::StorageError;
use crate::overlay::overlay;

/// The longest key that can be stored or looked up. It leaves room below lsm-tree's 65,535, past
/// which that crate panics. A key is never empty, and a first byte of 0 is kept for this crate.
pub const KEY_BYTES_MAX: usize = 60 * 1024;

/// The keys from `start` up to, but not including, `end`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyRange {
    pub start: Vec<u8>,
    /// `None` runs to the last key.
    pub end: Option<Vec<u8>>,
}

impl KeyRange {
    /// Every key that starts with `prefix`.
    pub fn prefixed(prefix: &[u8]) -> Self {
        let end = prefix.iter().rposition(|&byte| byte != u8::MAX).map(|last| {
            let mut end = prefix[..=last].to_vec();
            end[last] += 1;
            end
        });
        Self { start: prefix.to_vec(), end }
    }

    /// The same stored keys, with this crate's own left out and no bound too long for lsm-tree.
    /// Cutting a bound just past the longest key leaves every key on its side of it.
    pub(crate) fn storable(&self) -> Self {
        let shortened = |bound: &[u8]| bound[..bound.len().min(KEY_BYTES_MAX + 1)].to_vec();
        Self {
            start: shortened(self.start.as_slice().max(&[1])),
            end: self.end.as_deref().map(shortened),
        }
    }

    /// `None` if no key can lie inside.
    pub(crate) fn bounds(&self) -> Option<KeyBounds<'_>> {
        let start = Bound::Included(self.start.as_slice());
        match self.end.as_deref() {
            None => Some((start, Bound::Unbounded)),
            Some(end) => (self.start.as_slice() < end).then_some((start, Bound::Excluded(end))),
        }
    }
}

pub(crate) type KeyBounds<'a> = (Bound<&'a [u8]>, Bound<&'a [u8]>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Direction {
    #[default]
    Forward,
    Backward,
}

impl Direction {
    pub(crate) fn walk<'a, T>(
        self,
        items: impl DoubleEndedIterator<Item = T> + 'a,
    ) -> Box<dyn Iterator<Item = T> + 'a> {
        match self {
            Self::Forward => Box::new(items),
            Self::Backward => Box::new(items.rev()),
        }
    }
}

pub type Pairs<'a> = Box<dyn Iterator<Item = Result<(Slice, Slice), StorageError>> + 'a>;

/// Ordered keys with their values, at one moment.
pub trait Source {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError>;
    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_>;

    /// True only if it is certain, without a look at the disk, that no entry after `index` has
    /// written the key. Replicas differ in what they know, so this may save a state machine work,
    /// but must never change what it does.
    fn is_unchanged_since(&self, _key: &[u8], _index: u64) -> bool {
        false
    }
}

/// Lets a state machine run in a test without a disk.
impl Source for BTreeMap<Vec<u8>, Slice> {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        Ok(BTreeMap::get(self, key).cloned())
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        let pairs = within(self, range, direction);
        Box::new(pairs.map(|(key, value)| Ok((key.as_slice().into(), value.clone()))))
    }
}

fn within<'a, V>(
    map: &'a BTreeMap<Vec<u8>, V>,
    range: &KeyRange,
    direction: Direction,
) -> Box<dyn Iterator<Item = (&'a Vec<u8>, &'a V)> + 'a> {
    let inside = range.bounds().map(|bounds| map.range::<[u8], _>(bounds));
    direction.walk(inside.unwrap_or_default())
}

/// The writes of one command. They reach storage together or not at all, and reads through the
/// batch already see them.
pub struct Batch<'a> {
    stored: &'a dyn Source,
    writes: BTreeMap<Vec<u8>, Option<Slice>>,
    bytes: usize,
}

impl<'a> Batch<'a> {
    pub fn new(stored: &'a dyn Source) -> Self {
        Self { stored, writes: BTreeMap::new(), bytes: 0 }
    }

    /// What was there before this command. Unlike the batch, it can be walked while writing.
    pub fn stored(&self) -> &'a dyn Source {
        self.stored
    }

    pub fn put(&mut self, key: Vec<u8>, value: impl Into<Slice>) {
        self.write(key, Some(value.into()));
    }

    pub fn delete(&mut self, key: Vec<u8>) {
        self.write(key, None);
    }

    fn write(&mut self, key: Vec<u8>, value: Option<Slice>) {
        assert!(key.first().is_some_and(|&kind| kind != 0), "key is empty or reserved");
        assert!(key.len() <= KEY_BYTES_MAX, "key was not validated before it was proposed");
        self.bytes += key.len() + value.as_ref().map_or(0, |value| value.len());
        self.writes.insert(key, value);
    }

    /// The size of every key and value written so far.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Forgets every write, as a command that is rejected part way must.
    pub fn discard(&mut self) {
        self.writes.clear();
        self.bytes = 0;
    }

    /// Each key's last write, in key order. `None` deletes.
    pub fn writes(&self) -> impl Iterator<Item = (&[u8], Option<&[u8]>)> {
        self.writes.iter().map(|(key, value)| (&key[..], value.as_deref()))
    }

    pub fn into_writes(self) -> BTreeMap<Vec<u8>, Option<Slice>> {
        self.writes
    }
}

impl Source for Batch<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        match self.writes.get(key) {
            Some(written) => Ok(written.clone()),
            None => self.stored.get(key),
        }
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        let written = within(&self.writes, range, direction);
        let written = written.map(|(key, value)| (key.as_slice().into(), value.clone()));
        overlay(self.stored.range(range, direction), written, direction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_range_ends_after_its_last_key() {
        assert_eq!(KeyRange::prefixed(&[1, 2]).end, Some(vec![1, 3]));
        assert_eq!(KeyRange::prefixed(&[1, 255]).end, Some(vec![2]));
        assert_eq!(KeyRange::prefixed(&[255, 255]).end, None);
    }

    #[test]
    fn a_batch_reads_as_if_it_were_already_stored() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut key = || vec![random.u8(1..20)];
            let stored: BTreeMap<_, _> = (0..8).map(|_| (key(), Slice::from("old"))).collect();
            let (mut batch, mut model) = (Batch::new(&stored), stored.clone());
            for _ in 0..4 {
                let (put, deleted) = (key(), key());
                model.insert(put.clone(), "new".into());
                batch.put(put, "new");
                model.remove(&deleted);
                batch.delete(deleted);
            }
            let range = KeyRange { start: key(), end: Some(key()) };
            for direction in [Direction::Forward, Direction::Backward] {
                let read = |source: &dyn Source| -> Vec<_> {
                    source.range(&range, direction).map(Result::unwrap).collect()
                };
                assert_eq!(read(&batch), read(&model));
            }
        }
    }
}
