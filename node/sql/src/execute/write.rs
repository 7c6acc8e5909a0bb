//! Sends a statement's writes, one after another, and keeps account of what they did.

use std::time::Duration;

use table::catalog::Table;
use table::tablet::{Outcome, Write};
use table::{Error, Result};

use super::{Executor, Row};
use crate::session::Session;

/// A large write gets a second on top of the query timeout for each this many rows, and bytes.
pub const ROWS_PER_EXTRA_SECOND: usize = 2000;
const BYTES_PER_EXTRA_SECOND: usize = 256 << 10;

pub fn allowance(rows: usize, bytes: usize) -> Duration {
    Duration::from_secs((rows / ROWS_PER_EXTRA_SECOND + bytes / BYTES_PER_EXTRA_SECOND) as u64)
}

/// Counts of rows, as in an [`Outcome`].
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub inserted: u64,
    pub deleted: u64,
    pub matched: u64,
    pub changed: u64,
}

impl Tally {
    fn has_effect(self) -> bool {
        self.inserted + self.deleted + self.changed > 0
    }

    /// For the failure of a statement that has got this far.
    pub fn failure(self, error: Error) -> Error {
        if !self.has_effect() {
            return error;
        }
        let rows = self.inserted.max(self.deleted) + self.changed;
        let at_least = if error.may_have_applied() { "at least " } else { "" };
        let changed =
            format!("{at_least}{rows} rows were changed before that, and are not restored");
        error.part_way(&changed)
    }
}

/// Tells the transaction of a write unless that is known to have had no effect, so also if KILL
/// drops the statement while the write is on its way.
struct InFlight<'a> {
    session: &'a mut Session,
    may_have_effect: bool,
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if self.may_have_effect {
            self.session.transaction.record_write(self.session.variables.autocommit);
        }
    }
}

impl Executor<'_> {
    /// Adds to `tally`, and returns the rows that the write asked for.
    pub(super) async fn write(
        &mut self,
        table: &Table,
        write: Write,
        allowance: Duration,
        tally: &mut Tally,
    ) -> Result<Vec<Row>> {
        let (context, deadline) = (write.context.clone(), self.session.deadline() + allowance);
        let mut in_flight = InFlight { session: self.session, may_have_effect: true };
        let client = in_flight.session.client();
        let result = match tally.has_effect() {
            true => Box::pin(client.write_further(table, write, deadline)).await,
            false => client.write(table, write, deadline).await,
        };
        in_flight.may_have_effect =
            result.as_ref().map_or_else(Error::may_have_applied, Outcome::has_effect);
        let outcome = result?;
        tally.inserted += outcome.inserted;
        tally.deleted += outcome.deleted;
        tally.matched += outcome.matched;
        tally.changed += outcome.changed;
        context.add_warnings(outcome.warnings, outcome.warning_count);
        if outcome.highest_id > 0 {
            let client = in_flight.session.client();
            let noted = Box::pin(client.reserve_ids(table, 0, outcome.highest_id, deadline)).await;
            noted.map_err(|error| context.warn(error)).ok();
        }
        Ok(outcome.rows)
    }
}
