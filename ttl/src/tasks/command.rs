//! `ALTER SYSTEM TRIGGER | SUSPEND | RESUME | CANCEL TTL`.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Context, Phase, Status, Suspender, Table, Tasks, Trigger};
use crate::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    Trigger,
    Suspend,
    Resume,
    Cancel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum TaskError {
    #[error("TTL feature is not enabled: run ALTER SYSTEM SET enable_kv_ttl = true")]
    NotEnabled,
    #[error("{command} TTL is not allowed in the current status: task {task} is {status}")]
    NotAllowed { command: Command, task: TaskId, status: Status },
    #[error("No TTL task is running")]
    NoTask,
}

impl Tasks {
    pub(super) fn obey(
        &mut self,
        command: Command,
        context: Context<'_>,
        tables: impl FnOnce() -> Vec<Table>,
    ) -> Result<(), TaskError> {
        if !context.parameters.ttl_enabled() {
            return Err(TaskError::NotEnabled);
        }
        let Some(task) = &mut self.current else {
            if command != Command::Trigger {
                return Err(TaskError::NoTask);
            }
            self.start(Trigger::User, context, tables());
            return Ok(());
        };
        match (command, task.phase()) {
            (Command::Suspend, Phase::Running) => task.suspend(Suspender::Command, context.now),
            (Command::Resume, Phase::Suspended(_)) => task.resume(context),
            (Command::Cancel, Phase::Running | Phase::Suspended(_)) => task.cancel(context.now),
            // Too late to change anything, but the task is ending, as was asked.
            (Command::Cancel, Phase::Moving { .. }) => {}
            _ => {
                let (task, status) = (task.id(), task.status());
                return Err(TaskError::NotAllowed { command, task, status });
            }
        }
        Ok(())
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Trigger => "TRIGGER",
            Self::Suspend => "SUSPEND",
            Self::Resume => "RESUME",
            Self::Cancel => "CANCEL",
        })
    }
}
