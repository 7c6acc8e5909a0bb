//! Carries statements out, by calls on the cluster.
//!
//! `planned` runs the statements about rows. A query then goes on in `query`, which pulls pages
//! from a `feed` through a `pipeline`. The others go on in `insert` and `change`, and end in `write`.
//! The rest need no plan: `accounts`, `check`, `chore`, `define`, `load`, `routing`, `session`,
//! `set`, `show` and `system`. Before any of them, `rights` says whether the account may.

mod accounts;
mod batches;
mod change;
mod check;
mod chore;
mod compiled;
mod define;
mod describe;
mod explain;
mod facts;
mod feed;
mod given;
mod groups;
mod held;
mod insert;
mod load;
mod names;
mod pipeline;
mod planned;
mod query;
mod rights;
mod routing;
mod session;
mod set;
mod show;
mod sorter;
mod system;
mod write;

use std::sync::Arc;

use table::consistency::Consistency;
use table::value::{ColumnType, Value};
use table::{Code, Result};

pub use self::compiled::Compiled;
pub use self::load::Loader;
pub use self::query::ResultSet;
use crate::ast::{Chore, Listing, Show, Statement};
use crate::error::unsupported;
use crate::information::Body;
use crate::server::Server;
use crate::session::{Level, Session};
use crate::wire::Heading;

type Row = Vec<Value>;

pub struct Executor<'a> {
    pub server: &'a Server,
    pub session: &'a mut Session,
}

pub enum Answer {
    Done {
        affected_rows: u64,
        info: String,
    },
    Rows(ResultSet),
    /// The statement goes on once the client sends its file.
    WantsFile(Box<Loader>),
}

impl Answer {
    fn affecting(affected_rows: u64) -> Self {
        Self::Done { affected_rows, info: String::new() }
    }
}

impl Executor<'_> {
    /// The columns of the statement's result, if it has one.
    pub async fn describe(&mut self, compiled: &mut Compiled) -> Result<Arc<[Heading]>> {
        self.authorize(compiled).await?;
        if let Some((_, relation)) = compiled.information_view()? {
            return Ok(self.new_plan(&compiled.statement, compiled, relation).await?.headings());
        }
        Ok(match &*compiled.statement {
            Statement::Select(_) | Statement::Insert(_) | Statement::Change(_) => {
                let consistency = self.consistency(&compiled.statement);
                self.plan(compiled, consistency).await?.headings()
            }
            Statement::Show(show) => self.listing(&show.listing, compiled).await?.headings.into(),
            Statement::ExplainAlter { .. } => explain::dry_run_headings(),
            Statement::Explain(_) => explain::headings(),
            Statement::Routing(query) => routing::headings(query),
            Statement::CheckTables(_) | Statement::Chore(Chore::Maintain(..)) => check::headings(),
            _ => Arc::new([]),
        })
    }

    /// Call before [`Self::execute`], and end the session's statement after its answer is sent.
    /// `values` has one for each parameter.
    pub async fn begin(&mut self, compiled: &Compiled, values: &[Value]) -> Result<()> {
        let (statement, session) = (compiled.statement(), &mut *self.session);
        let shows_conditions = matches!(
            statement,
            Statement::Show(Show {
                listing: Listing::Conditions { .. } | Listing::ConditionCount { .. },
                ..
            })
        );
        if !shows_conditions {
            session.conditions.clear();
        }
        session.insert_id = 0;
        session.report(Level::Warning, compiled.warnings.iter().cloned());
        if !compiled.settings.is_empty() {
            session.usual_variables = Some(Box::new(session.variables.clone()));
            Box::pin(self.set(&compiled.settings, values)).await?;
        }
        self.authorize(compiled).await?;
        if statement.writes() || statement.subject().0.is_some() {
            self.session.transaction.admit(statement.writes(), &self.session.variables)?;
        }
        if compiled.has_latin1 || compiled.has_latin1_arguments {
            Box::pin(self.refuse_converted_bytes(compiled)).await?;
        }
        Ok(())
    }

    /// A latin1 string is converted as it is read, before its column is known. If that may be a
    /// binary one, which must get the bytes that were sent, the statement cannot be trusted.
    async fn refuse_converted_bytes(&self, compiled: &Compiled) -> Result<()> {
        let (Some(name), _) = compiled.statement.subject() else { return Ok(()) };
        let Body::Table(table) = self.subject(name, compiled.database_of(name)?).await?.body else {
            return Ok(());
        };
        let is_binary = |kind: ColumnType| kind.is_string() && kind.collation().is_none();
        if table.schema.columns.iter().any(|column| is_binary(column.column_type)) {
            return Err(unsupported(
                "latin1 strings beyond ASCII for a table with binary columns: use utf8mb4",
            ));
        }
        Ok(())
    }

    pub async fn execute(&mut self, compiled: &mut Compiled, values: Vec<Value>) -> Result<Answer> {
        if let Some(view) = compiled.information_view()? {
            return Box::pin(self.query_information(view, compiled, &values)).await;
        }
        let statement = &*compiled.statement;
        // The rare statements are boxed, so that the common ones do not carry their state around.
        match statement {
            Statement::Select(_) | Statement::Insert(_) | Statement::Change(_) => {
                return self.run_until_current(compiled, values).await;
            }
            Statement::Show(show) => return Box::pin(self.show(show, compiled, values)).await,
            Statement::Explain(_) => return Box::pin(self.explain(compiled, values)).await,
            Statement::Load(load) => return Box::pin(self.load(load, compiled)).await,
            Statement::Define(definition) => {
                return Box::pin(self.define(definition, compiled)).await;
            }
            Statement::ExplainAlter { table, alteration } => {
                return Box::pin(self.dry_run(table, alteration, compiled)).await;
            }
            Statement::CheckTables(names) => return Box::pin(self.check(names, compiled)).await,
            Statement::AlterSystem(alter) => Box::pin(self.alter_system(alter, compiled)).await?,
            Statement::Accounts(it) => Box::pin(self.change_accounts(it, compiled)).await?,
            Statement::Set(sets) => Box::pin(self.set(sets, &values)).await?,
            Statement::Use(name) => Box::pin(self.use_database(name)).await?,
            Statement::Transaction(statement) => self.transaction(statement)?,
            Statement::Chore(chore) => return Box::pin(self.chore(chore, compiled)).await,
            Statement::Routing(query) => return Box::pin(self.route(query, &values)).await,
            Statement::Kill(kill, id) => Box::pin(self.kill(*kill, id, &values)).await?,
            Statement::Do(exprs) => {
                for expr in exprs {
                    Box::pin(self.evaluate(expr, &values)).await?;
                }
            }
            Statement::Named(_) => unreachable!("the connection keeps prepared statements"),
            Statement::Nothing => {}
        }
        Ok(Answer::affecting(0))
    }

    /// Only a SELECT can be relaxed.
    fn consistency(&self, statement: &Statement) -> Consistency {
        let Statement::Select(select) = statement else { return Consistency::STRONG };
        self.session.client().consistency(select.level.or(self.session.variables.read_consistency))
    }
}

fn no_database() -> table::Error {
    Code::NO_DATABASE.error("No database selected")
}
