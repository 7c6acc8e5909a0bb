//! Many Raft groups on one node.

mod data;
mod error;
mod machine;

pub use data::{Batch, Direction, KEY_BYTES_MAX, KeyRange, Pairs, Slice, Source};
pub use error::StorageError;
pub use machine::{Position, Published, StateMachine};
