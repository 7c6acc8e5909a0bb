//! What a connection remembers between statements.

mod sql_mode;
mod transaction;
pub mod variables;

use std::sync::Arc;

use cluster_config::TenantId;
use table::Error;
use table::cluster::{Client, Deadline};

use self::transaction::TransactionState;
use self::variables::Variables;
use crate::wire::response::Status;

const CONDITIONS_MAX: usize = 64;

pub struct Session {
    pub id: u32,
    pub tenant: TenantId,
    /// `user@host`
    pub account: String,
    /// Whether UPDATE reports the rows that it matched, and not those that it changed.
    pub found_rows: bool,
    /// Whether the client will send a file for LOAD DATA LOCAL.
    pub local_files: bool,
    /// The AUTO_INCREMENT value that this statement reports, or 0.
    pub insert_id: u64,
    pub last_insert_id: u64,
    pub database: Option<Arc<str>>,
    pub variables: Variables,
    pub transaction: TransactionState,
    /// What the last statement had to say, for SHOW WARNINGS.
    pub conditions: Vec<(Level, Error)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Note,
    Warning,
    Error,
}

impl Session {
    pub fn client(&self) -> &Client {
        &self.variables.client
    }

    /// The end of a wait for a quorum that starts now.
    pub fn deadline(&self) -> Deadline {
        Deadline::now() + self.variables.query_timeout
    }

    pub fn report(&mut self, level: Level, conditions: impl IntoIterator<Item = Error>) {
        let room = CONDITIONS_MAX - self.conditions.len();
        self.conditions.extend(conditions.into_iter().take(room).map(|error| (level, error)));
    }

    /// Notes the first AUTO_INCREMENT value that the statement generated.
    #[allow(dead_code)]
    pub fn record_generated_id(&mut self, id: u64) {
        (self.insert_id, self.last_insert_id) = (id, id);
    }

    /// Notes the AUTO_INCREMENT value of a statement that generated none.
    #[allow(dead_code)]
    pub fn record_given_id(&mut self, id: u64) {
        self.insert_id = id;
    }

    pub fn warning_count(&self) -> u64 {
        self.conditions.len() as u64
    }

    pub fn status(&self) -> Status {
        Status {
            autocommit: self.variables.autocommit,
            in_transaction: self.transaction.is_open(),
            warnings: self.warning_count().try_into().unwrap_or(u16::MAX),
        }
    }
}
