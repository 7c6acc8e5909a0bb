//! One partition of a table: the state machine that Raft replicates, and the reads of it.
//!
//! Operations are replicated, not their results. Whether a key is taken, what `n + 1` comes to and
//! which rows are expired are all decided at apply, from the entry and the tablet's own keys. So
//! writes to one row pipeline, and nothing can change between a check and its write.
//!
//! `machine` takes each `command` to the file that applies it: `write` for SQL, `script` for the
//! key-value API, `documents` for a container, `sweep` for a TTL task, `backlog` for what a new
//! schema leaves to do, and `transfer` for a restore. Scripts and commits end in `write` too.
//! `wire` is how all of them are stored and sent.
//!
//! Invariants:
//!
//! - Apply reads no clock. Expiry is judged at the entry's stamp, which never goes back, so a row
//!   that was once treated as expired stays so. A read keeps to the same rule: see [`read`].
//! - A command is atomic. One that is refused part way leaves nothing behind.
//! - A refusal follows from the entry and the rows, so every replica gives it. That includes the
//!   limit on how much one command writes, [`WRITE_BYTES_MAX`].
//! - A row's index entries change in the same batch as the row, whatever changes it. Only a
//!   lazy index of a container lags.
//! - [`TabletState`] is only a cache of the tablet's records, which change in the same batch as
//!   the rows that they describe. Its list of the rows that expire soonest is a mere hint.
//!
//! A write never removes an expired row that is hidden from it, unless it needs one of its keys.
//! Such rows are left for a sweep to delete and count.

mod audit;
mod backlog;
mod carry;
mod command;
mod documents;
mod failure;
mod indexer;
mod key_value;
mod machine;
mod operation;
mod read;
mod script;
mod select;
mod state;
mod sweep;
#[cfg(test)]
mod tests;
mod transfer;
mod update;
mod wire;
mod write;

pub(crate) use audit::audit_indexes;
pub use command::Command;
pub(crate) use command::Reply;
pub(crate) use documents::{Commit, lagging_indexes};
pub use documents::{Edit, Expectation, Guard};
pub use key_value::{Cells, Verb};
pub(crate) use key_value::{RowWrite, overwritten_columns};
pub(crate) use machine::TabletMachine;
pub use operation::{
    Assignment, OnDuplicate, Operation, Outcome, Selection, SortKey, Visibility, Write,
};
pub use raftstore::Direction;
pub use read::{Output, Page, ReadRequest, Top};
pub(crate) use read::{ReadOutcome, read};
pub(crate) use script::{Match, Script, Sequel, Step, check_answer, count_answer};
pub use state::TabletState;
pub use sweep::find_expired;
pub(crate) use sweep::{Census, Prospect, count_expired};
pub(crate) use transfer::{Block, Export, Load};
pub(crate) use write::WRITE_BYTES_MAX;

pub use crate::value::order::SortColumn;
