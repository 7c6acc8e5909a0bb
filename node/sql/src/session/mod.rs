//! What a connection remembers between statements.

mod conditions;
mod sql_mode;
mod transaction;
mod user_variables;
pub mod variables;

use std::sync::Arc;

use cluster_config::TenantId;
use ports::Cipher;
use table::access::Principal;
use table::cluster::{Client, Deadline};
use table::{Error, Result};

use self::conditions::Conditions;
pub use self::conditions::Level;
use self::transaction::TransactionState;
pub use self::user_variables::Pending;
use self::user_variables::UserVariables;
use self::variables::Variables;
use crate::server::Server;
use crate::wire::Wishes;
use crate::wire::response::Status;

pub struct Session {
    pub id: u32,
    pub tenant: TenantId,
    pub principal: Principal,
    /// `user@host`
    pub account: String,
    pub wishes: Wishes,
    /// `None` without TLS.
    pub cipher: Option<Cipher>,
    pub database: Option<Arc<str>>,
    pub variables: Variables,
    /// The variables to go back to, while SET STATEMENT has changed them.
    pub usual_variables: Option<Box<Variables>>,
    pub user_variables: UserVariables,
    pub transaction: TransactionState,
    pub conditions: Conditions,
    /// The AUTO_INCREMENT value that this statement reports, or 0.
    pub insert_id: u64,
    pub last_insert_id: u64,
    /// The rows that the last statement affected, unless it was a query or failed.
    pub row_count: Option<u64>,
    /// By the last query.
    pub rows_sent: u64,
}

impl Session {
    pub fn new(
        server: &Server,
        id: u32,
        principal: Principal,
        account: String,
        wishes: Wishes,
    ) -> Result<Self> {
        let tenant = principal.tenant;
        let mut variables = Variables::global(server, tenant)?;
        (variables.client_charset, variables.results_charset) =
            (wishes.charset, Some(wishes.charset));
        Ok(Self {
            id,
            tenant,
            principal,
            account,
            wishes,
            cipher: None,
            database: None,
            variables,
            usual_variables: None,
            user_variables: UserVariables::default(),
            transaction: TransactionState::default(),
            conditions: Conditions::default(),
            insert_id: 0,
            last_insert_id: 0,
            row_count: Some(0),
            rows_sent: 0,
        })
    }

    /// Forgets all but the login and the database.
    pub fn reset(&mut self, server: &Server) -> Result<()> {
        let new =
            Self::new(server, self.id, self.principal.clone(), self.account.clone(), self.wishes)?;
        *self = Self { database: self.database.take(), cipher: self.cipher, ..new };
        Ok(())
    }

    pub fn client(&self) -> &Client {
        &self.variables.client
    }

    /// The end of a wait for a quorum that starts now.
    pub fn deadline(&self) -> Deadline {
        Deadline::now() + self.variables.query_timeout
    }

    pub fn report(&mut self, level: Level, conditions: impl IntoIterator<Item = Error>) {
        if level != Level::Note || self.variables.sql_notes {
            conditions.into_iter().for_each(|error| self.conditions.push(level, error));
        }
    }

    pub fn warning_count(&mut self) -> u64 {
        self.conditions.gather();
        self.conditions.counts().all
    }

    /// Notes the first AUTO_INCREMENT value that the statement generated.
    pub fn record_generated_id(&mut self, id: u64) {
        (self.insert_id, self.last_insert_id) = (id, id);
    }

    /// Notes the AUTO_INCREMENT value of a statement that generated none.
    pub fn record_given_id(&mut self, id: u64) {
        self.insert_id = id;
    }

    pub fn end_statement(&mut self) {
        if let Some(usual) = self.usual_variables.take() {
            self.variables = *usual;
        }
    }

    pub fn fail(&mut self, error: Error) {
        if error.may_have_applied() {
            self.transaction.record_write(self.variables.autocommit);
        }
        self.row_count = None;
        // A killed statement's work may still be running, and holds the old sink.
        self.conditions = Conditions::default();
        self.conditions.push(Level::Error, error);
    }

    pub fn status(&mut self) -> Status {
        Status {
            autocommit: self.variables.autocommit,
            in_transaction: self.transaction.is_open(),
            has_more_results: false,
            warnings: self.warning_count().try_into().unwrap_or(u16::MAX),
        }
    }
}
