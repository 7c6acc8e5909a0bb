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
        Self(Arc::new(Inner { point: tree.read_point(at.index), at, state }))
    }

    pub fn at(&self) -> Position {
        self.0.at
    }

    /// What the state machine published, if it is a `T`.
    pub fn state<T: 'static>(&self) -> Option<&T> {
        self.0.state.downcast_ref()
    }

    pub(crate) fn tree(&self) -> &Arc<Tree> {
        &self.0.point.0.tree
    }
}

impl Source for View {
    fn get(&self, key: &[u8]) -> Result<Option<Slice>, StorageError> {
        self.0.point.0.get(key)
    }

    fn range(&self, range: &KeyRange, direction: Direction) -> Pairs<'_> {
        self.0.point.0.range(range, direction)
    }
}
