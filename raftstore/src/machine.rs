//! What a Raft group replicates.

use std::any::Any;
use std::sync::Arc;

use bytes::Bytes;
use cluster_config::Timestamp;

use crate::{Batch, Source, StorageError};

pub const COMMAND_BYTES_MAX: usize = 128 << 20;

/// One write, as its state machine encoded it. An empty one only moves the group's stamp.
#[derive(Clone, Debug)]
pub struct Command {
    pub bytes: Bytes,
    /// It is small but may take long to apply, so it must not run on an arbiter.
    pub slow: bool,
    pub priority: Priority,
    /// It may store more than it frees, so it is refused while a voter's disk is nearly full.
    pub adds_data: bool,
}

impl Command {
    /// A small change that steers the system. Neither a full memstore nor a full disk refuses it.
    pub fn control(bytes: Bytes) -> Self {
        Self { bytes, slow: false, priority: Priority::Control, adds_data: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    /// A client is waiting.
    Foreground,
    /// Work that yields to clients, such as a sweep.
    Background,
    /// A small change that steers the system, and so is admitted even when the memstore is full.
    Control,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Applied {
    pub at: Position,
    pub reply: Bytes,
}

/// A place in a group's log. Neither number ever goes back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    pub index: u64,
    /// The highest time that a leader has stamped on an entry so far.
    pub stamp: Timestamp,
}

/// What a state machine keeps in memory for its readers, such as a decoded schema.
pub type Published = Arc<dyn Any + Send + Sync>;

/// One replica's state. All of it must follow from its keys: after a restart or a snapshot the
/// machine is made anew from them.
pub trait StateMachine: Send + 'static {
    /// Applies one command, and returns the reply for its proposer.
    ///
    /// The outcome must depend on the arguments alone. A failure that follows from them, such as
    /// a duplicate key, belongs in the reply; an `Err` that is not the tree's own stops the node.
    fn apply(
        &mut self,
        at: Position,
        command: &Bytes,
        batch: &mut Batch<'_>,
    ) -> Result<Vec<u8>, StorageError>;

    /// Called once after opening and after each run of commands, just before readers see them.
    fn publish(&mut self) -> Published;
}

/// Makes a replica's state machine from its stored keys.
pub type MachineFactory =
    Arc<dyn Fn(&dyn Source) -> Result<Box<dyn StateMachine>, StorageError> + Send + Sync>;
