//! Finds the subjects that `information_schema` and SHOW describe, and queries the views of them.

use std::sync::Arc;

use table::access::Object;
use table::expr::Function;
use table::value::{Collation, Value};
use table::{Code, Result, views};

use super::{Answer, Compiled, Executor, Row};
use crate::ast::{Expr, Fact, Statement, TableName};
use crate::information::{self, Body, Content, Subject, View, server};
use crate::offload::Weight;
use crate::plan::{Contents, Relation};
use crate::session::Level;
use crate::wire::Heading;

/// A view's rows are all made before any is filtered.
const VIEW_BYTES_MAX: usize = 256 << 20;

/// Which subjects can matter. No name means any.
#[derive(Default)]
pub struct Wanted {
    pub database: Option<Value>,
    pub table: Option<Value>,
}

impl Wanted {
    fn includes(&self, database: &str, table: &str) -> bool {
        let is = |wanted: &Option<Value>, name: &str| {
            wanted.as_ref().is_none_or(|wanted| wanted.sort_order(&name.into()).is_eq())
        };
        is(&self.database, database) && is(&self.table, table)
    }
}

impl Compiled {
    /// The view that a SELECT from `information_schema` reads, and that as a relation.
    pub(super) fn information_view(&self) -> Result<Option<(&'static View, Relation)>> {
        let (Statement::Select(_), (_, Some(source))) =
            (self.statement(), self.statement.subject())
        else {
            return Ok(None);
        };
        if !information::is_named(self.database_of(&source.table)?) {
            return Ok(None);
        }
        let view = information::find(&source.table.table)?;
        let alias = source.alias.as_ref().unwrap_or(&source.table.table);
        let contents = Contents::Given(information::headings(view.columns));
        let mut relation = Relation::new(contents, information::DATABASE, alias);
        if let Some(partitions) = &source.partitions {
            relation.restrict(partitions)?;
        }
        Ok(Some((view, relation)))
    }
}

impl Executor<'_> {
    pub(super) async fn query_information(
        &mut self,
        (view, relation): (&View, Relation),
        compiled: &Compiled,
        values: &[Value],
    ) -> Result<Answer> {
        let mut wanted = Wanted::default();
        if let Statement::Select(select) = compiled.statement()
            && let Some(filter) = &select.filter
        {
            self.narrow(&mut wanted, filter, values);
        }
        let rows = self.view_rows(view, &wanted).await?;
        self.query_given(&compiled.statement, compiled, relation, rows, values).await
    }

    /// Notes the database and the table that `condition` insists on, if it plainly does.
    fn narrow(&self, wanted: &mut Wanted, condition: &Expr, parameters: &[Value]) {
        let (column, value) = match condition {
            Expr::Call(Function::And, conditions) => {
                return conditions.iter().for_each(|it| self.narrow(wanted, it, parameters));
            }
            Expr::Call(Function::Equal, operands) => match &operands[..] {
                [Expr::Column(column), value] => (column.name.to_ascii_uppercase(), value),
                _ => return,
            },
            _ => return,
        };
        let value = match value {
            Expr::Literal(value) => value.clone(),
            Expr::Parameter(index) => parameters[*index].clone(),
            Expr::Fact(Fact::Database) => self.session.database.as_deref().into(),
            _ => return,
        };
        match (&*column, &value) {
            ("TABLE_SCHEMA", Value::Text(..)) => wanted.database = Some(value),
            ("TABLE_NAME", Value::Text(..)) => wanted.table = Some(value),
            _ => {}
        }
    }

    pub(super) async fn view_rows(&mut self, view: &View, wanted: &Wanted) -> Result<Vec<Row>> {
        let (cluster, tenant) = (&self.server.cluster, self.session.tenant);
        match view.content {
            Content::OfEachTable(_) => self.rows_about(view, self.subjects(wanted).await?).await,
            Content::Constant(rows) => Ok(rows()),
            Content::Databases => {
                let catalog = cluster.fresh_catalog(self.session.deadline()).await?;
                let account = catalog.account(&self.session.principal)?;
                let own = catalog.tenant(tenant)?.databases().map(|it| (&*it.name, it.collation));
                let own = own.chain([(views::DATABASE, Collation::default())]);
                let seen = own.filter(|(name, _)| account.sees(Object::Database(name)));
                let seen = seen.chain([(information::DATABASE, Collation::default())]);
                let mut rows: Vec<_> = seen.map(|(name, it)| server::database(name, it)).collect();
                rows.sort_by(|a, b| a[1].sort_order(&b[1]));
                Ok(rows)
            }
            Content::Processes => {
                let (processes, warnings) =
                    cluster.processes(&self.session.principal, self.session.deadline()).await?;
                self.session.report(Level::Warning, warnings);
                Ok(processes.into_iter().map(server::process).collect())
            }
        }
    }

    pub(super) async fn rows_about(&self, view: &View, subjects: Vec<Subject>) -> Result<Vec<Row>> {
        let Content::OfEachTable(describe) = view.content else { return Ok(Vec::new()) };
        let zone = self.session.variables.time_zone.clone();
        let make = move || {
            let (mut rows, mut bytes) = (Vec::new(), 0);
            for row in subjects.iter().flat_map(|subject| describe(subject, &zone)) {
                bytes += row.iter().map(Value::footprint_bytes).sum::<usize>();
                if bytes > VIEW_BYTES_MAX {
                    return Err(Code::OUT_OF_SORT_MEMORY.error(format!(
                        "The view has over {} MiB of rows: give TABLE_SCHEMA or TABLE_NAME with =",
                        VIEW_BYTES_MAX >> 20
                    )));
                }
                rows.push(row);
            }
            Ok(rows)
        };
        self.server.offload.run(Weight::Heavy, make).await
    }

    /// In order of database and name.
    async fn subjects(&self, wanted: &Wanted) -> Result<Vec<Subject>> {
        let catalog = self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        let tables = catalog.tables(self.session.tenant).filter_map(|table| {
            let database = catalog.database_name(table);
            wanted.includes(database, &table.name).then(|| self.table_subject(database, table))
        });
        let views = views::all(self.session.tenant).map(system_view);
        let account = catalog.account(&self.session.principal)?;
        let seen =
            tables.chain(views).filter(|it| account.sees(Object::Table(&it.database, &it.name)));
        let all = seen.chain(information::all().map(information_view));
        let mut subjects: Vec<_> =
            all.filter(|it| wanted.includes(&it.database, &it.name)).collect();
        subjects.sort_by_cached_key(|it| (it.database.to_lowercase(), it.name.to_lowercase()));
        Ok(subjects)
    }

    /// The table as it is now, even if this node has yet to hear of a change.
    pub(super) async fn subject(&self, name: &TableName, database: &str) -> Result<Subject> {
        if information::is_named(database) {
            return information::find(&name.table).map(information_view);
        }
        self.require(|account| account.require_any(Object::Table(database, &name.table))).await?;
        if database.eq_ignore_ascii_case(views::DATABASE) {
            return views::find(self.session.tenant, &name.table).map(system_view);
        }
        let catalog = self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        let table = catalog.table(self.session.tenant, database, &name.table)?;
        Ok(self.table_subject(catalog.database_name(table), table))
    }

    fn table_subject(&self, database: &str, table: &Arc<table::catalog::Table>) -> Subject {
        let body = Body::Table(Arc::clone(table));
        let next_id = self.server.cluster.next_auto_increment(table);
        Subject { database: database.to_owned(), name: table.name.clone(), body, next_id }
    }

    /// Each column of a table in the current database, with its default.
    pub async fn fields(&self, table: &str) -> Result<Vec<(Heading, Option<String>)>> {
        let name = TableName { database: None, table: table.to_owned() };
        let database = self.session.database.as_deref().ok_or_else(super::no_database)?;
        Ok(match self.subject(&name, database).await?.body {
            Body::View(columns) => columns
                .into_iter()
                .map(|(name, kind)| (Heading::computed(name, kind), None))
                .collect(),
            Body::Table(table) => {
                let relation =
                    Relation::new(Contents::Table(Arc::clone(&table)), database, &table.name);
                let field = |(at, column): (usize, &table::schema::Column)| {
                    let mut heading = Heading::computed(&column.name, column.column_type);
                    heading.origin = relation.origin_at(at);
                    (heading, information::default_of(column, &self.session.variables.time_zone))
                };
                table.schema.columns.iter().enumerate().map(field).collect()
            }
        })
    }
}

fn system_view(view: &views::View) -> Subject {
    let body = Body::View(view.columns.to_vec());
    Subject { database: views::DATABASE.into(), name: view.name.into(), body, next_id: None }
}

fn information_view(view: &View) -> Subject {
    let body = Body::View(information::columns(view.columns).collect());
    Subject { database: information::DATABASE.into(), name: view.name.into(), body, next_id: None }
}
