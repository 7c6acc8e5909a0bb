//! Transactions, as MySQL has them for tables that cannot roll back.
//!
//! Each statement takes effect when it returns. All that is tracked is whether a rollback would
//! have had anything to undo, so that it can fail instead of pretending.

use table::{Code, Result};

use super::variables::Variables;
use crate::ast::Transaction;

const SAVEPOINTS_MAX: usize = 1024;
const NAME_BYTES_MAX: usize = 256;

#[derive(Debug, Default)]
pub struct TransactionState {
    begun: bool,
    /// Set for this transaction or the next, in place of the session's own access mode.
    read_only: Option<bool>,
    writes: u64,
    /// Each name, with the writes that came before it.
    savepoints: Vec<(String, u64)>,
}

impl TransactionState {
    pub fn is_open(&self) -> bool {
        self.begun || self.writes > 0
    }

    /// Notes a write that changed a row, or may have.
    pub fn record_write(&mut self, autocommit: bool) {
        self.writes += u64::from(self.begun || !autocommit);
    }

    /// `SET TRANSACTION READ ONLY`, or `READ WRITE`.
    pub fn set_next(&mut self, read_only: bool) -> Result<()> {
        if self.is_open() {
            let message =
                "Transaction characteristics can't be changed while a transaction is in progress";
            return Err(Code::TRANSACTION_UNDER_WAY.error(message));
        }
        self.read_only = Some(read_only);
        Ok(())
    }

    /// Call before a statement that uses a table. It may be a transaction all by itself.
    pub fn admit(&mut self, writes: bool, variables: &Variables) -> Result<()> {
        let read_only = self.read_only.unwrap_or(variables.read_only);
        if variables.autocommit && !self.begun {
            self.read_only = None;
        }
        if writes && read_only {
            let message = "Cannot execute statement in a READ ONLY transaction";
            return Err(Code::READ_ONLY_TRANSACTION.error(message));
        }
        Ok(())
    }

    pub fn commit(&mut self) {
        *self = Self::default();
    }

    pub fn apply(&mut self, statement: &Transaction, autocommit: bool) -> Result<()> {
        match statement {
            Transaction::Begin { read_only, .. } => {
                let read_only = read_only.or(self.read_only.filter(|_| !self.is_open()));
                *self = Self { begun: true, read_only, ..Self::default() };
            }
            Transaction::Commit => self.commit(),
            Transaction::Rollback => {
                let undone = self.undo_to(0);
                self.commit();
                return undone;
            }
            Transaction::Savepoint(name) => return self.save(name, autocommit),
            Transaction::RollbackTo(name) => {
                let position = self.find(name)?;
                self.savepoints.truncate(position + 1);
                return self.undo_to(self.savepoints[position].1);
            }
            Transaction::Release(name) => self.savepoints.truncate(self.find(name)?),
        }
        Ok(())
    }

    fn save(&mut self, name: &str, autocommit: bool) -> Result<()> {
        if let Ok(position) = self.find(name) {
            self.savepoints.remove(position);
        }
        if self.savepoints.len() == SAVEPOINTS_MAX || name.len() > NAME_BYTES_MAX {
            return Err(Code::TOO_LARGE.error(format!(
                "A transaction may have {SAVEPOINTS_MAX} savepoints, \
                 with names of up to {NAME_BYTES_MAX} bytes"
            )));
        }
        if self.begun || !autocommit {
            self.savepoints.push((name.to_owned(), self.writes));
        }
        Ok(())
    }

    fn find(&self, name: &str) -> Result<usize> {
        let position = self.savepoints.iter().position(|(n, _)| n.eq_ignore_ascii_case(name));
        position.ok_or_else(|| {
            Code::UNKNOWN_FUNCTION_OR_SAVEPOINT.error(format!("SAVEPOINT {name} does not exist"))
        })
    }

    fn undo_to(&self, writes: u64) -> Result<()> {
        if self.writes == writes {
            return Ok(());
        }
        Err(Code::INCOMPLETE_ROLLBACK.error(
            "Some non-transactional changed tables couldn't be rolled back: \
             in Ebb each statement takes effect when it returns",
        ))
    }
}
