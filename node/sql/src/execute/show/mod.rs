//! SHOW and DESCRIBE. Each makes a small table, which LIKE or WHERE then filters as a query would.

mod catalog;
mod grants;
mod session;

use std::sync::Arc;

use table::Result;
use table::expr::Function;

use super::describe::Wanted;
use super::{Answer, Compiled, Executor, Row};
use crate::ast::{ColumnName, Expr, Item, Listing, Select, Show, ShowFilter, Statement};
use crate::information::{self, View, row, server};
use crate::plan::Relation;
use crate::wire::Heading;

pub struct Listed {
    pub headings: Vec<Heading>,
    rows: Vec<Row>,
}

impl Listed {
    /// `labels` are as [`information::headings`] reads them.
    fn new(labels: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        Self { headings: information::headings(labels), rows: rows.into_iter().collect() }
    }

    /// Some of a view's columns. Each pick is `Label=COLUMN`, or a label that is also the column.
    fn picked(view: &View, picks: &str, rows: Vec<Row>) -> Self {
        let columns: Vec<_> = information::columns(view.columns).collect();
        let pick = |pick: &str| {
            let (label, name) = pick.split_once('=').unwrap_or((pick, pick));
            let at = columns.iter().position(|(column, _)| column.eq_ignore_ascii_case(name));
            let at = at.expect("the view has the column");
            (Heading::computed(label.replace('+', " "), columns[at].1), at)
        };
        let (headings, places): (_, Vec<_>) = picks.split_ascii_whitespace().map(pick).unzip();
        let project =
            |mut row: Row| places.iter().map(|&at| std::mem::take(&mut row[at])).collect();
        Self { headings, rows: rows.into_iter().map(project).collect() }
    }
}

impl Executor<'_> {
    pub(super) async fn show(
        &mut self,
        show: &Show,
        compiled: &Compiled,
        values: Row,
    ) -> Result<Answer> {
        let Listed { mut headings, rows } = self.listing(&show.listing, compiled).await?;
        if let (
            Listing::Databases | Listing::Tables { .. },
            Some(ShowFilter::Like(Expr::Literal(pattern))),
        ) = (&show.listing, &show.filter)
        {
            headings[0].label +=
                &format!(" ({})", pattern.excerpt(&self.session.variables.time_zone));
        }
        let filter = show.filter.as_ref().map(|filter| match filter {
            ShowFilter::Where(condition) => condition.clone(),
            ShowFilter::Like(pattern) => {
                let first = ColumnName { qualifier: Vec::new(), name: headings[0].label.clone() };
                Expr::Call(Function::Like, vec![Expr::Column(Box::new(first)), pattern.clone()])
            }
        });
        let items = vec![Item::Wildcard { qualifier: Vec::new() }];
        let select = Statement::Select(Box::new(Select { items, filter, ..Select::default() }));
        self.query_given(&Arc::new(select), compiled, Relation::given(headings), rows, &values)
            .await
    }

    pub(super) async fn listing(
        &mut self,
        listing: &Listing,
        compiled: &Compiled,
    ) -> Result<Listed> {
        match listing {
            Listing::Databases => {
                self.whole(information::find("SCHEMATA")?, "Database=SCHEMA_NAME").await
            }
            Listing::Tables { database, full } => {
                self.tables(compiled.database_or(database.as_deref())?, *full).await
            }
            Listing::TableStatus { database } => {
                self.table_status(compiled.database_or(database.as_deref())?).await
            }
            Listing::CreateTable(name) => self.show_create_table(name, compiled).await,
            Listing::CreateDatabase { name, is_conditional } => {
                self.show_create_database(name, *is_conditional).await
            }
            Listing::Columns { table, full } => self.show_columns(table, compiled, *full).await,
            Listing::Indexes(table) => self.show_indexes(table, compiled).await,
            Listing::Variables(scope) => {
                let variables = self.variables(*scope)?;
                let rows = variables.list().map(|(name, value)| row![name, value]);
                Ok(Listed::new("Variable_name Value", rows))
            }
            Listing::Status(scope) => Ok(self.status(*scope)),
            &Listing::Conditions { only_errors, offset, count } => {
                Ok(self.conditions(only_errors, offset, count))
            }
            &Listing::ConditionCount { only_errors } => Ok(self.condition_count(only_errors)),
            Listing::Processes { full } => self.processes(*full).await,
            Listing::Collations => {
                let picks = "Collation=COLLATION_NAME Charset=CHARACTER_SET_NAME Id \
                             Default=IS_DEFAULT Compiled=IS_COMPILED Sortlen";
                self.whole(&server::COLLATIONS, picks).await
            }
            Listing::CharacterSets => {
                let picks = "Charset=CHARACTER_SET_NAME Description \
                             Default+collation=DEFAULT_COLLATE_NAME Maxlen";
                self.whole(&server::CHARACTER_SETS, picks).await
            }
            Listing::Engines => {
                self.whole(&server::ENGINES, "Engine Support Comment Transactions XA Savepoints")
                    .await
            }
            Listing::DocumentKey => {
                let key =
                    self.server.cluster.document_key(self.session.tenant, self.session.deadline());
                Ok(Listed::new("Document_key", [row![key.await?]]))
            }
            Listing::Grants(user) => self.grants(user).await,
            Listing::Absent { labels, database } => {
                if let Some(name) = database {
                    self.find_database(name).await?;
                }
                Ok(Listed::new(labels, []))
            }
            Listing::Parameters(tenants) => self.parameters(tenants).await,
        }
    }

    async fn whole(&mut self, view: &View, picks: &str) -> Result<Listed> {
        Ok(Listed::picked(view, picks, self.view_rows(view, &Wanted::default()).await?))
    }
}
