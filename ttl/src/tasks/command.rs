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

/// How many of the tenants that a command addresses must be able to take it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quorum {
    /// They were named.
    All,
    /// They were not, so those that cannot are skipped.
    Any,
}

impl Quorum {
    /// Given each tenant's answer, says whether the command goes ahead. If it does, returns the
    /// successes, and the refusals to warn about. If not, returns the first refusal.
    pub fn decide<T, E>(
        self,
        answers: impl IntoIterator<Item = Result<T, E>>,
    ) -> Result<(Vec<T>, Vec<E>), E> {
        let (mut accepted, mut refused) = (Vec::new(), Vec::new());
        for answer in answers {
            match answer {
                Ok(success) => accepted.push(success),
                Err(refusal) => refused.push(refusal),
            }
        }
        if !refused.is_empty() && (self == Self::All || accepted.is_empty()) {
            return Err(refused.swap_remove(0));
        }
        Ok((accepted, refused))
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn named_tenants_act_all_or_none() {
        assert_eq!(Quorum::All.decide::<_, ()>([Ok(1), Ok(2)]), Ok((vec![1, 2], vec![])));
        assert_eq!(Quorum::All.decide([Ok(1), Err('b'), Err('c')]), Err('b'));
    }

    #[test]
    fn unnamed_tenants_are_skipped_unless_none_can_act() {
        assert_eq!(Quorum::Any.decide([Err('a'), Ok(2)]), Ok((vec![2], vec!['a'])));
        assert_eq!(Quorum::Any.decide::<(), _>([Err('a'), Err('b')]), Err('a'));
    }
}
