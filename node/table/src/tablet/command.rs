//! What goes into a tablet's log, and what comes back.

use std::sync::Arc;

use raftstore::{COMMAND_BYTES_MAX, Priority};
use ttl::{Fence, Progress, Sweep};

use super::{Commit, Load, Outcome, Script, Write};
use crate::codec::key;
use crate::expr::Expr;
use crate::schema::Schema;
use crate::{Code, Result};

/// All but a write, a script and a commit are safe to repeat.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// Ignored unless it is newer than the tablet's.
    SetSchema(Arc<Schema>),
    /// Works off some of what that schema has left to do, such as building an index. Refused if a
    /// stored row does not allow the schema.
    Step {
        schema_version: u64,
    },
    /// The table is dropped. Reads and writes are refused from here on.
    Retire,
    Write(Write),
    Script(Script),
    Commit(Commit),
    /// Indexes some of the documents that a lazy index has queued.
    CatchUp,
    Fence(Fence),
    Sweep(Sweep),
    /// Adds rows of a backup to a tablet that is being restored.
    Load(Load),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    Done,
    /// After a schema or a step, if the tablet needs a further step.
    Unfinished,
    Written(Outcome),
    /// What came of each step of a script.
    Transcript(Vec<Result<Outcome>>),
    /// After a fence or a sweep, whether or not it was admitted.
    Progress(Progress),
    /// How many rows of its backup the tablet has by now.
    Loaded(u64),
}

impl Command {
    /// Refuses what a replica could not apply, since an entry in the log cannot be taken back.
    pub fn encode(&self) -> Result<raftstore::Command> {
        let (slow, priority) = match self {
            Self::Write(write) => {
                write.exprs().try_for_each(Expr::check)?;
                (!write.is_quick(), Priority::Foreground)
            }
            Self::Script(script) => {
                script.exprs().try_for_each(Expr::check)?;
                (!script.is_quick(), Priority::Foreground)
            }
            Self::Sweep(sweep) => {
                check_order(sweep)?;
                (sweep.scanned > 0, Priority::Background)
            }
            Self::Commit(commit) => (!commit.is_quick(), Priority::Foreground),
            Self::Step { .. } | Self::CatchUp | Self::Load(_) => (true, Priority::Background),
            Self::SetSchema(_) | Self::Retire | Self::Fence(_) => (false, Priority::Control),
        };
        let bytes = self.to_bytes();
        if bytes.len() > COMMAND_BYTES_MAX {
            let mib = COMMAND_BYTES_MAX >> 20;
            let message = format!("The statement sends more than {mib} MiB to one partition");
            return Err(Code::WRITE_TOO_LARGE.error(message));
        }
        let adds_data = matches!(self, Self::Write(write) if write.adds_data())
            || matches!(self, Self::Script(script) if script.adds_data())
            || matches!(self, Self::Commit(commit) if commit.adds_data())
            || matches!(self, Self::Load(_));
        Ok(raftstore::Command { bytes: bytes.into(), slow, adds_data, priority })
    }
}

/// A row that was named twice would count twice, and a key outside the rows would delete a record.
fn check_order(sweep: &Sweep) -> Result<()> {
    let keys = &sweep.expired.keys;
    let bounds = || sweep.spans.iter().flat_map(|span| [&span.start, &span.end]).chain(keys);
    let ascending = [&sweep.from].into_iter().chain(bounds()).chain(&sweep.next).is_sorted()
        && keys.is_sorted_by(|a, b| a < b);
    if ascending && bounds().chain(&sweep.next).all(|bound| key::is_row(bound)) {
        return Ok(());
    }
    Err(Code::BAD_ARGUMENTS.error("A sweep's rows must ascend from its checkpoint to the next"))
}
