//! Applies a tablet's commands.

use std::sync::Arc;

use bytes::Bytes;
use raftstore::{Batch, Position, Published, Source, StateMachine, StorageError};
use ttl::Zone;

use super::failure::Failure;
use super::{
    Command, Reply, TabletState, WRITE_BYTES_MAX, backlog, documents, sweep, transfer, wire, write,
};

pub struct TabletMachine {
    state: TabletState,
    /// The zone of the last write, which the next is likely to share.
    recent_zone: Zone,
    pub(super) write_bytes_max: usize,
    pub(super) step_rows: usize,
}

impl TabletMachine {
    pub fn open(source: &dyn Source) -> Result<Self, StorageError> {
        let state = TabletState::load(source)?;
        let (write_bytes_max, step_rows) = (WRITE_BYTES_MAX, backlog::STEP_ROWS);
        Ok(Self { state, recent_zone: Zone::utc(), write_bytes_max, step_rows })
    }

    fn run(&mut self, at: Position, command: Command, batch: &mut Batch) -> Result<Reply, Failure> {
        let state = &mut self.state;
        Ok(match command {
            Command::SetSchema(schema) => {
                state.set_schema(schema, batch);
                state.backlog.reply()
            }
            Command::Step { schema_version } => {
                backlog::step(schema_version, at.stamp, state, batch, self.step_rows)?;
                state.backlog.reply()
            }
            Command::Retire => {
                state.retire(batch);
                Reply::Done
            }
            Command::Write(write) => {
                let outcome = write::apply(&write, at, state, batch, self.write_bytes_max);
                self.recent_zone = write.context.zone;
                Reply::Written(outcome?)
            }
            Command::Script(script) => {
                Reply::Transcript(script.apply(at, state, batch, self.write_bytes_max)?)
            }
            Command::Commit(commit) => {
                Reply::Written(documents::apply(commit, at, state, batch, self.write_bytes_max)?)
            }
            Command::CatchUp => documents::catch_up(state, batch)?,
            Command::Load(load) => Reply::Loaded(transfer::load(&load, at.index, state, batch)?),
            Command::Fence(fence) => {
                state.progress.accept(fence);
                state.save_progress(batch);
                Reply::Progress(state.progress.clone())
            }
            Command::Sweep(sweep) => {
                sweep::apply(sweep, at.stamp, state, batch)?;
                Reply::Progress(state.progress.clone())
            }
        })
    }
}

impl StateMachine for TabletMachine {
    fn apply(
        &mut self,
        at: Position,
        command: &Bytes,
        batch: &mut Batch<'_>,
    ) -> Result<Vec<u8>, StorageError> {
        let command = Command::decode(command, &self.recent_zone)?;
        let outlook = self.state.outlook;
        match self.run(at, command, batch) {
            Ok(reply) => {
                self.state.note_rows(batch)?;
                if self.state.outlook != outlook {
                    self.state.outlook.save(batch);
                }
                Ok(wire::encode_reply(Ok(reply), at.index))
            }
            Err(Failure::Refused(error)) => {
                batch.discard();
                Ok(wire::encode_reply(Err(error), at.index))
            }
            Err(Failure::Storage(error)) => Err(error),
        }
    }

    fn publish(&mut self) -> Published {
        Arc::new(self.state.clone())
    }
}
