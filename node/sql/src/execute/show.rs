//! SHOW and DESCRIBE. Each makes a small table, which LIKE or WHERE then filters as a query would.

use std::sync::Arc;

use cluster_config::TenantId;
use cluster_config::parameters::is_cluster_wide;
use table::catalog::Scope;
use table::consistency::{Consistency, Report};
use table::expr::Function;
use table::schema::{Column, ColumnDefault};
use table::value::{ColumnType, Value};
use table::{Result, views};

use super::{Answer, Compiled, Executor, Row};
use crate::ast::{
    self, ColumnName, Expr, Item, Listing, Select, Show, ShowFilter, Statement, VariableScope,
};
use crate::error::unsupported;
use crate::plan::{Contents, Relation};
use crate::render;
use crate::session::Level;
use crate::wire::rows::Heading;

const TEXT: ColumnType = ColumnType::varchar(4096);

pub struct Listed {
    pub headings: Vec<Heading>,
    rows: Vec<Row>,
}

impl Listed {
    fn new(labels: &[&str], rows: impl IntoIterator<Item = Row>) -> Self {
        let headings = labels.iter().map(|&label| Heading::computed(label, TEXT)).collect();
        Self { headings, rows: rows.into_iter().collect() }
    }

    fn sorted(mut self) -> Self {
        self.rows.sort_by(|a, b| a[0].sort_order(&b[0]));
        self
    }

    fn without(mut self, labels: &[&str]) -> Self {
        while let Some(at) = self.headings.iter().position(|it| labels.contains(&&*it.label)) {
            self.headings.remove(at);
            self.rows.iter_mut().for_each(|row| drop(row.remove(at)));
        }
        self
    }
}

impl Executor<'_> {
    pub(super) async fn show(
        &self,
        show: &Show,
        compiled: &Compiled,
        values: Row,
    ) -> Result<Answer> {
        let Listed { headings, rows } = self.listing(&show.listing, compiled).await?;
        let filter = show.filter.as_ref().map(|filter| match filter {
            ShowFilter::Where(condition) => condition.clone(),
            ShowFilter::Like(pattern) => {
                let first = ColumnName { qualifier: Vec::new(), name: headings[0].label.clone() };
                let pattern = Expr::Literal(pattern.as_str().into());
                Expr::Call(Function::Like, vec![Expr::Column(Box::new(first)), pattern])
            }
        });
        let items = vec![Item::Wildcard { qualifier: Vec::new() }];
        let select = Statement::Select(Box::new(Select { items, filter, ..Select::default() }));
        let (select, relation) = (Arc::new(select), Relation::given(headings));
        self.query_given(&select, compiled, relation, rows, &values).await
    }

    pub(super) async fn listing(&self, listing: &Listing, compiled: &Compiled) -> Result<Listed> {
        match listing {
            Listing::Databases => self.databases().await,
            Listing::Tables { database, full } => {
                let tables = self.tables(compiled.database_or(database.as_deref())?).await?;
                Ok(if *full { tables } else { tables.without(&["Table_type"]) })
            }
            Listing::CreateTable(name) => self.show_create_table(name, compiled).await,
            Listing::Columns { table, full } => {
                let columns = self.columns(table, compiled).await?;
                Ok(if *full {
                    columns
                } else {
                    columns.without(&["Collation", "Privileges", "Comment"])
                })
            }
            Listing::Variables(scope) => {
                let variables = self.variables(*scope)?;
                let rows = variables.list().map(|(name, value)| vec![name.into(), value.into()]);
                Ok(Listed::new(&["Variable_name", "Value"], rows))
            }
            Listing::Status(scope) => {
                let rows = match scope {
                    VariableScope::Session => last_read(self.session.client().last_read()),
                    _ => Vec::new(),
                };
                Ok(Listed::new(&["Variable_name", "Value"], rows))
            }
            Listing::Warnings => Ok(self.conditions(|_| true)),
            Listing::Errors => Ok(self.conditions(|level| level == Level::Error)),
            Listing::Parameters(tenants) => self.parameters(tenants).await,
        }
    }

    async fn databases(&self) -> Result<Listed> {
        let catalog = self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        let names = catalog.tenant(self.session.tenant)?.databases().map(|it| it.name.as_str());
        let rows = names.chain([views::DATABASE]).map(|name| vec![name.into()]);
        Ok(Listed::new(&["Database"], rows).sorted())
    }

    async fn tables(&self, database: &str) -> Result<Listed> {
        let (cluster, tenant) = (&self.server.cluster, self.session.tenant);
        let catalog = cluster.fresh_catalog(self.session.deadline()).await?;
        let database = cluster.database(tenant, database, self.session.deadline()).await?;
        let tables =
            catalog.tables(tenant).filter(|table| catalog.database_name(table) == database);
        let views = views::all(tenant).filter(|_| database == views::DATABASE);
        let rows = (tables.map(|table| [&table.name, "BASE TABLE"]))
            .chain(views.map(|view| [view.name, "SYSTEM VIEW"]))
            .map(|row| row.map(Value::from).into());
        Ok(Listed::new(&[&format!("Tables_in_{database}"), "Table_type"], rows).sorted())
    }

    /// The table as it is now, even if this node has yet to hear of a change.
    pub(super) async fn look_up_fresh(
        &self,
        name: &ast::TableName,
        compiled: &Compiled,
    ) -> Result<Contents> {
        self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        self.look_up(name, compiled, Consistency::STRONG).await
    }

    async fn show_create_table(
        &self,
        name: &ast::TableName,
        compiled: &Compiled,
    ) -> Result<Listed> {
        let Contents::Table(table) = self.look_up_fresh(name, compiled).await? else {
            return Err(unsupported("SHOW CREATE TABLE for a system view: use DESCRIBE"));
        };
        let sql = render::create_table(
            &table.name,
            &table.schema,
            self.server.cluster.next_auto_increment(&table),
            &self.session.variables.time_zone,
        );
        Ok(Listed::new(&["Table", "Create Table"], [vec![table.name.as_str().into(), sql.into()]]))
    }

    async fn columns(&self, name: &ast::TableName, compiled: &Compiled) -> Result<Listed> {
        let relation = Relation::new(self.look_up_fresh(name, compiled).await?, "", "");
        let schema = relation.table().ok().map(|table| &table.schema);
        let describe = |position| {
            let (column_type, origin) = (relation.type_at(position), relation.origin_at(position));
            let (origin, column) =
                (origin.unwrap_or_default(), schema.map(|it| &it.columns[position]));
            vec![
                relation.name_at(position).into(),
                column_type.to_string().into(),
                column_type.collation().map(|collation| collation.name()).into(),
                if origin.is_required { "NO" } else { "YES" }.into(),
                if origin.is_in_key { "PRI" } else { "" }.into(),
                column.and_then(default_of).into(),
                column.and_then(render::on_update).unwrap_or_default().into(),
                "".into(),
                "".into(),
            ]
        };
        let labels = [
            "Field",
            "Type",
            "Collation",
            "Null",
            "Key",
            "Default",
            "Extra",
            "Privileges",
            "Comment",
        ];
        Ok(Listed::new(&labels, (0..relation.width()).map(describe)))
    }

    fn conditions(&self, wanted: fn(Level) -> bool) -> Listed {
        let conditions = self.session.conditions.iter().filter(|(level, _)| wanted(*level));
        let rows = conditions.map(|(level, error)| {
            let (level, code) = (format!("{level:?}"), i64::from(error.code.0));
            vec![level.into(), code.into(), error.message.as_str().into()]
        });
        let mut listed = Listed::new(&["Level", "Code", "Message"], rows);
        listed.headings[1].column_type = ColumnType::INT;
        listed
    }

    async fn parameters(&self, tenants: &Scope) -> Result<Listed> {
        let catalog = self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        let tenants = match tenants {
            Scope::Implicit => vec![self.session.tenant],
            named => catalog.resolve(self.session.tenant, named)?,
        };
        let mut rows = Vec::new();
        for tenant in tenants {
            let tenant = catalog.tenant(tenant)?;
            let applies = |name| tenant.id == TenantId::SYS || !is_cluster_wide(name);
            let listed = tenant.parameters.list().filter(|it| applies(it.name));
            let texts = listed.map(|it| [it.name, it.value, it.default, &tenant.name, it.info]);
            rows.extend(texts.map(|row| row.map(Value::from).into()));
        }
        Ok(Listed::new(&["name", "value", "default_value", "tenant", "info"], rows))
    }
}

/// What is not known is NULL.
fn last_read(report: Option<Report>) -> Vec<Row> {
    let staleness = report.and_then(|report| report.staleness);
    let status = [
        ("Last_read_charge", report.map(|it| it.charge().to_string())),
        ("Last_read_level", report.map(|it| it.level.name().to_owned())),
        ("Last_read_node", report.and_then(|it| it.node).map(|node| node.to_string())),
        ("Last_read_stale_ms", staleness.map(|it| it.age.as_millis().to_string())),
        ("Last_read_stale_versions", staleness.map(|it| it.entries.to_string())),
    ];
    status.map(|(name, value)| vec![name.into(), value.into()]).into()
}

fn default_of(column: &Column) -> Option<Value> {
    column.default.as_ref().map(|default| match default {
        ColumnDefault::Now(fsp) => render::current_timestamp(*fsp).into(),
        ColumnDefault::Value(value) => value.clone(),
    })
}
