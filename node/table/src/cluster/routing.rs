//! One command to one tablet, and what to do when a tablet and the catalog disagree.

use std::borrow::Cow;
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use raftstore::{Refusal, WriteError};
use tokio::time::sleep;

use super::{Cluster, Deadline, RETRY_PAUSE, after, off_arbiter, until};
use crate::catalog::{Catalog, Table, TableState, Tablet};
use crate::tablet::{Command, Reply, Write};
use crate::{Code, Error, Result};

/// How long a write still waits for its reply once its table has been dropped.
const DROPPED_GRACE: Duration = Duration::from_secs(1);

impl Cluster {
    /// Commits a small command. The tablet's refusal is an `Err` too.
    pub(crate) async fn propose(
        &self,
        tablet: &Tablet,
        command: &Command,
        deadline: Deadline,
    ) -> Result<Reply> {
        Reply::decode(&self.send(tablet, command.encode()?, deadline).await?)
    }

    /// Returns the state machine's reply.
    pub(super) async fn send(
        &self,
        tablet: &Tablet,
        command: raftstore::Command,
        deadline: Deadline,
    ) -> Result<bytes::Bytes> {
        let is_dropped = |catalog: &Catalog| catalog.has_dropped(tablet.id);
        let mut hosts = Cow::from(&tablet.hosts);
        while !is_dropped(&self.0.catalog.borrow()) {
            let write = self.store().write(tablet.id, &hosts, command.clone(), deadline);
            let dropped = async {
                until(&self.0.catalog, |catalog| is_dropped(catalog)).await;
                sleep(DROPPED_GRACE).await;
            };
            let error = tokio::select! {
                biased;
                result = write => match result {
                    Ok(applied) => return Ok(applied.reply),
                    Err(error) => error,
                },
                // No replica is left to answer, so waiting longer would not settle it.
                () = dropped => WriteError::Unknown,
            };
            if error != WriteError::Unknown && is_dropped(&self.catalog()) {
                break;
            }
            // Its hosts are ahead of this node's catalog, or behind it.
            if error != Refusal::NoSuchTablet.into() || after(RETRY_PAUSE) >= deadline {
                return Err(write_failure(format_args!("Tablet {}", tablet.id), error));
            }
            sleep(RETRY_PAUSE).await;
            hosts = self.catalog().tablet(tablet.id).unwrap_or(tablet).hosts.clone().into();
        }
        Err(table_changed())
    }

    /// Call when `tablet` has refused a request under schema `version`. Returns the version under
    /// which to send it again, or fails as [`Code::SCHEMA_CHANGED`] if it must be planned again.
    pub(super) async fn realign(
        &self,
        planned: &Table,
        tablet: &Tablet,
        version: u64,
        deadline: Deadline,
    ) -> Result<u64> {
        let table = self.current(planned, deadline).await?;
        let is_renamed = (table.database, &table.name) != (planned.database, &planned.name);
        let schema = &table.schema;
        if is_renamed || !schema.honours(&planned.schema) {
            return Err(table_changed());
        }
        if schema.version == version {
            // It is the tablet that is behind. Its job may be held up by another tablet.
            let install = Command::SetSchema(schema.clone());
            self.propose(tablet, &install, deadline).await.map_err(without_effect)?;
        }
        Ok(schema.version)
    }

    /// Rewords a write for the table as it is now, which is returned with it. It is for the rest
    /// of a statement that has been applied in part, and so cannot be planned again.
    pub(crate) async fn carry_over(
        &self,
        planned: &Table,
        mut write: Write,
        deadline: Deadline,
    ) -> Result<(Arc<Table>, Write)> {
        let table = self.current(planned, deadline).await?;
        if write.context.now == Default::default() {
            // The plan had no use for the time, but a new ON UPDATE column may have.
            write.context.now = self.now()?;
        }
        let (from, to) = (planned.schema.clone(), table.schema.clone());
        let carried = off_arbiter(move || write.carried_over(&from, &to).ok_or_else(table_changed));
        Ok((table, carried.await?))
    }

    /// Waits out a TRUNCATE, after which the name means another table.
    async fn current(&self, planned: &Table, deadline: Deadline) -> Result<Arc<Table>> {
        self.fresh_catalog(deadline).await?;
        let is_settled = |catalog: &Catalog| {
            catalog.table_by_id(planned.id).is_none_or(|it| it.state != TableState::Truncating)
        };
        if !self.wait_for_catalog(is_settled, deadline).await {
            return Err(Code::UNAVAILABLE.error("The table is still being truncated"));
        }
        self.catalog().table_by_id(planned.id).cloned().ok_or_else(table_changed)
    }
}

pub(super) fn table_changed() -> Error {
    Code::SCHEMA_CHANGED.error("The table was changed or dropped while the statement ran")
}

/// For the failure of an entry that only prepares the way: whatever became of that entry, the
/// client's own request had no effect.
pub(super) fn without_effect(error: Error) -> Error {
    match error.code {
        Code::OUTCOME_UNKNOWN => {
            Code::UNAVAILABLE.error("No majority of the tablet's nodes answered in time")
        }
        _ => error,
    }
}

pub(super) fn write_failure(group: impl Display, error: WriteError) -> Error {
    let WriteError::Refused(refusal) = error else {
        return Code::OUTCOME_UNKNOWN.error(format!("Timeout. {group}: {error}"));
    };
    let code = match refusal {
        Refusal::NoLeader | Refusal::NoClock | Refusal::NoSuchTablet | Refusal::Damaged => {
            Code::UNAVAILABLE
        }
        Refusal::DiskFull(_) => Code::DISK_FULL,
        Refusal::Overloaded => Code::OVERLOADED,
        Refusal::TooLarge => Code::TOO_LARGE,
    };
    code.error(format!("{group} refused the write: {refusal}"))
}
