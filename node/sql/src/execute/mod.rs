//! Carries statements out, by calls on the cluster.
//!
//! `planned` runs the statements about rows. A query then goes on in `query`, which pulls pages
//! from a `feed` through a `pipeline`, and the others in `write`. The rest need no plan: `check`,
//! `define`, `set`, `show` and `system`.

mod check;
mod define;
mod explain;
mod feed;
mod given;
mod groups;
mod load;
mod pipeline;
mod planned;
mod query;
mod set;
mod show;
mod sorter;
mod system;
mod write;

use std::sync::Arc;

use bytes::Bytes;
use cluster_config::Timestamp;
use table::consistency::Consistency;
use table::expr::Context;
use table::tablet::Visibility;
use table::value::Value;
use table::{Code, Result, views};

pub use self::load::Loader;
pub use self::query::ResultSet;
use crate::ast::{self, Fact, Listing, Show, Statement, Variable, VariableScope};
use crate::error::{code, unsupported};
use crate::offload::Weight;
use crate::parse::{Parsed, parse};
use crate::plan::{Binding, Contents, Needs, Plan};
use crate::server::Server;
use crate::session::Session;
use crate::session::variables::Variables;
use crate::wire::rows::Heading;

type Row = Vec<Value>;

pub struct Executor<'a> {
    pub server: &'a Server,
    pub session: &'a mut Session,
}

/// A statement that can be executed any number of times.
pub struct Compiled {
    pub parameters: usize,
    pub text_bytes: usize,
    statement: Arc<Statement>,
    /// The database that was current when it was compiled, which its names go on meaning.
    database: Option<Arc<str>>,
    /// Good for as long as the table is the same.
    plan: Option<Arc<Plan>>,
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
    pub async fn compile(&self, text: Bytes) -> Result<Compiled> {
        let text_bytes = text.len();
        let parsed =
            self.server.offload.run(Weight::of_statement(text_bytes), move || parse(&text));
        let Parsed { statement, parameters } = parsed.await?;
        let (statement, database) = (Arc::new(statement), self.session.database.clone());
        Ok(Compiled { parameters, text_bytes, statement, database, plan: None })
    }

    /// The columns of the statement's result, if it has one.
    pub async fn describe(&mut self, compiled: &mut Compiled) -> Result<Arc<[Heading]>> {
        Ok(match &*compiled.statement {
            Statement::Select(_) | Statement::Insert(_) | Statement::Change(_) => {
                let consistency = self.consistency(&compiled.statement);
                self.plan(compiled, consistency).await?.headings()
            }
            Statement::Show(show) => self.listing(&show.listing, compiled).await?.headings.into(),
            Statement::ExplainAlter { .. } => define::dry_run_headings(),
            Statement::Explain(_) => explain::headings(),
            Statement::CheckTables(_) => check::headings(),
            _ => Arc::new([]),
        })
    }

    pub async fn execute(&mut self, compiled: &mut Compiled, values: Vec<Value>) -> Result<Answer> {
        if values.len() != compiled.parameters {
            return Err(Code::SYNTAX.error("Only a prepared statement may hold a '?'"));
        }
        let statement = &*compiled.statement;
        let shows_conditions = matches!(
            statement,
            Statement::Show(Show { listing: Listing::Warnings | Listing::Errors, .. })
        );
        if !shows_conditions {
            self.session.conditions.clear();
        }
        self.session.insert_id = 0;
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
            Statement::Set(sets) => Box::pin(self.set(sets, &values)).await?,
            Statement::Use(name) => Box::pin(self.use_database(name)).await?,
            Statement::Transaction(statement) => {
                self.session.transaction.apply(statement, self.session.variables.autocommit)?;
            }
            Statement::Nothing => {}
        }
        Ok(Answer::affecting(0))
    }

    pub async fn use_database(&mut self, name: &str) -> Result<()> {
        let found =
            self.server.cluster.database(self.session.tenant, name, self.session.deadline());
        self.session.database = Some(found.await?.into());
        Ok(())
    }

    /// Only a SELECT can be relaxed.
    fn consistency(&self, statement: &Statement) -> Consistency {
        let Statement::Select(select) = statement else { return Consistency::STRONG };
        self.session.client().consistency(select.level.or(self.session.variables.read_consistency))
    }

    async fn look_up(
        &self,
        name: &ast::TableName,
        compiled: &Compiled,
        consistency: Consistency,
    ) -> Result<Contents> {
        let (tenant, database) = (self.session.tenant, compiled.database_of(name)?);
        if database.eq_ignore_ascii_case(views::DATABASE) {
            return views::find(tenant, &name.table).map(Contents::View);
        }
        if database.eq_ignore_ascii_case("information_schema") {
            return Err(unsupported("information_schema: use SHOW"));
        }
        let (client, deadline) = (self.session.client(), self.session.deadline());
        client.table(database, &name.table, consistency.level, deadline).await.map(Contents::Table)
    }

    fn binding(
        &self,
        needs: &Needs,
        parameters: &[Value],
        consistency: Consistency,
    ) -> Result<Binding> {
        let variables = &self.session.variables;
        let mut inputs = parameters.to_vec();
        for fact in &needs.facts {
            inputs.push(self.fact(fact)?);
        }
        let now = match needs.clock {
            false => Timestamp::default(),
            true if consistency.is_strong() => self.server.cluster.now()?,
            true => self.server.cluster.estimated_now(),
        };
        let visibility = match variables.hide_expired_rows {
            true => Visibility::HideExpired,
            false => Visibility::ShowExpired,
        };
        Ok(Binding { inputs, context: Context::new(variables.time_zone.clone(), now), visibility })
    }

    fn fact(&self, fact: &Fact) -> Result<Value> {
        let session = &*self.session;
        Ok(match fact {
            Fact::Variable(Variable { scope: VariableScope::User, .. }) => {
                return Err(unsupported("user variables"));
            }
            Fact::Variable(variable) => self.variables(variable.scope)?.get(&variable.name)?,
            Fact::LastInsertId => session.last_insert_id.into(),
            Fact::Database => session.database.as_deref().into(),
            Fact::User => session.account.as_str().into(),
            Fact::ConnectionId => u64::from(session.id).into(),
        })
    }

    fn variables(&self, scope: VariableScope) -> Result<Variables> {
        match scope {
            VariableScope::Session | VariableScope::User => Ok(self.session.variables.clone()),
            VariableScope::Global => Variables::global(self.server, self.session.tenant),
        }
    }
}

impl Compiled {
    fn database_of<'a>(&'a self, name: &'a ast::TableName) -> Result<&'a str> {
        self.database_or(name.database.as_deref())
    }

    fn database_or<'a>(&'a self, named: Option<&'a str>) -> Result<&'a str> {
        let database = named.or(self.database.as_deref());
        database.ok_or_else(|| code::NO_DATABASE.error("No database selected"))
    }
}
