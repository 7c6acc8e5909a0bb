//! A statement that has been parsed, and can be executed any number of times.

use std::sync::Arc;

use bytes::Bytes;
use cluster_config::TenantId;
use table::catalog::SYSTEM_DATABASE;
use table::value::Value;
use table::{Error, Result};

use super::{Executor, no_database};
use crate::ast::{Named, Set, Statement, TableName};
use crate::charset::Charset;
use crate::offload::Weight;
use crate::parse::{Parsed, Syntax, parse_first, parse_routing};
use crate::plan::Plan;

pub struct Compiled {
    pub parameters: usize,
    pub text_bytes: usize,
    /// Whether a string among this execution's arguments was converted from latin1.
    pub has_latin1_arguments: bool,
    /// The same, of its own text.
    pub(super) has_latin1: bool,
    pub(super) statement: Arc<Statement>,
    /// What SET STATEMENT sets for it.
    pub(super) settings: Vec<Set>,
    pub(super) warnings: Vec<Error>,
    /// The database that was current when it was compiled, which its names go on meaning.
    pub(super) database: Option<Arc<str>>,
    /// Good for as long as the table is the same.
    pub(super) plan: Option<Arc<Plan>>,
}

impl Executor<'_> {
    /// Compiles the first statement, and returns the text of the others if there are any.
    pub async fn compile(&self, text: Bytes) -> Result<(Compiled, Option<Bytes>)> {
        self.compile_from(text, self.session.variables.client_charset).await
    }

    pub async fn compile_from(
        &self,
        text: Bytes,
        charset: Charset,
    ) -> Result<(Compiled, Option<Bytes>)> {
        let ansi_quotes = self.session.variables.sql_mode.ansi_quotes;
        let (syntax, source) =
            (Syntax { ansi_quotes, is_latin1: charset == Charset::Latin1 }, text.clone());
        // OBKV clients ask for routes there, and no other statement should pay for the attempt.
        let may_route = self.session.tenant == TenantId::SYS
            || self.session.database.as_deref() == Some(SYSTEM_DATABASE);
        let parse = move || match may_route.then(|| parse_routing(&source, syntax)).flatten() {
            Some(routing) => Ok(routing),
            None => parse_first(&source, syntax),
        };
        let (Parsed { statement, settings, parameters, has_latin1, warnings }, next) =
            self.server.offload.run(Weight::of_statement(text.len()), parse).await?;
        let compiled = Compiled {
            parameters,
            text_bytes: next.unwrap_or(text.len()),
            has_latin1_arguments: false,
            has_latin1,
            statement: Arc::new(statement),
            settings,
            warnings,
            database: self.session.database.clone(),
            plan: None,
        };
        Ok((compiled, next.map(|next| text.slice(next..))))
    }
}

impl Compiled {
    pub fn statement(&self) -> &Statement {
        &self.statement
    }

    /// `text`, as far as others may see it.
    pub fn shown(&self, text: Bytes) -> Bytes {
        self.statement.discreet_text().map_or(text, Bytes::from)
    }

    /// Its size with these parameters.
    pub fn bytes_with(&self, values: &[Value]) -> usize {
        self.text_bytes + values.iter().map(Value::footprint_bytes).sum::<usize>()
    }

    pub fn named(&self) -> Option<&Named> {
        if let Statement::Named(named) = self.statement() { Some(named) } else { None }
    }

    pub(super) fn database_of<'a>(&'a self, name: &'a TableName) -> Result<&'a str> {
        self.database_or(name.database.as_deref())
    }

    pub(super) fn database_or<'a>(&'a self, named: Option<&'a str>) -> Result<&'a str> {
        named.or(self.database.as_deref()).ok_or_else(no_database)
    }
}
