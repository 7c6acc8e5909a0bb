//! What readers see of a replica.

use std::sync::Arc;

use super::Tree;
use super::keys::ReadPoint;
use crate::{Direction, KeyRange, Pairs, Position, Published, Slice, Source, StorageError};

/// A replica's keys and state as of one log entry. Hold it briefly: while it lives, the memtables
/// and files that it reads cannot be freed.
#[derive(Clone)]
pub struct View(Arc<Inner>);

struct Inner {
    point: ReadPoint,
    at: Position,
    state: Published,
}

impl View {
    pub(crate) fn new(tree: &Arc<Tree>, at: Position, state: Published) -> Self {
        Self(Arc::new(Inner { point: tree.read_point(), at, state }))
    }

    pub fn at(&self) -> Position {
        self.0.at
    }

    /// What the state machine published, if it is a `T`.
    pub fn state<T: 'static>(&self) -> Option<&T> {
        self.0.state.downcast_ref()
    }

    /// Every key in order, for a reader that takes long.
    pub(crate) fn into_pairs(self) -> Pairs<'static> {
        self.0.point.export()
    }

    pub(crate) fn tree(&self) -> &Arc<Tree> {
        &self.0.point.tree
    }
}

impl Source for View {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        self.0.point.get(key)
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        self.0.point.range(range, direction)
    }
}
