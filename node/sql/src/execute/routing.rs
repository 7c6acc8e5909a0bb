//! Answers the OBKV clients' routing queries, in the columns of OceanBase's own tables.
//!
//! Tablet 0 stands for a whole table, and the table `oceanbase.__all_dummy` for the list of nodes.

use std::collections::BTreeSet;
use std::sync::Arc;

use cluster_config::{TableId, TenantId};
use table::Result;
use table::access::{Account, Object};
use table::catalog::{SYSTEM_DATABASE, Table, Tenant};
use table::cluster::{Directory, Endpoint, OBKV_VERSION, RouteId};
use table::schema::{PartitionMethod, Partitioning};
use table::spelling::partition_name;
use table::value::{ColumnType, Value, Zone};

use super::{Answer, Executor, ResultSet, Row};
use crate::ast::{Argument, Routing, Slot, Topic};
use crate::wire::Heading;

const DUMMY_TABLE: &str = "__all_dummy";
/// Above any real table's. An index's id is its number times this, plus its table's.
const DUMMY_ID: u64 = 1 << 40;
/// Ebb has no log streams, so all tablets are said to be in one.
const LOG_STREAM: u64 = 1001;
const DEFAULT_ZONE: &str = "zone1";
const REGION: &str = "default_region";

macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$(signed(Value::from($cell))),*] };
}

impl Executor<'_> {
    pub(super) async fn route(&self, routing: &Routing, values: &[Value]) -> Result<Answer> {
        let directory = self.server.cluster.directory().await;
        let (asker, account) =
            (self.session.tenant, directory.catalog.account(&self.session.principal)?);
        let inquiry = Inquiry { directory: &directory, asker, account, routing, values };
        let limit = inquiry.number(Slot::Limit).map_or(usize::MAX, |limit| limit as usize);
        let chosen = |row: Row| {
            routing.columns.iter().map(|(field, _)| row[field.position].clone()).collect()
        };
        let rows = inquiry.rows().unwrap_or_default().into_iter().take(limit).map(chosen).collect();
        Ok(Answer::Rows(ResultSet { headings: headings(routing), rows, rest: None }))
    }
}

pub fn headings(routing: &Routing) -> Arc<[Heading]> {
    let column_type =
        |is_text| if is_text { ColumnType::varchar(1024) } else { ColumnType::BIGINT };
    routing
        .columns
        .iter()
        .map(|(field, label)| Heading::computed(label, column_type(field.is_text)))
        .collect()
}

fn signed(value: Value) -> Value {
    if let Value::UInt(number) = value { Value::Int(number.cast_signed()) } else { value }
}

struct Inquiry<'a> {
    directory: &'a Directory,
    asker: TenantId,
    account: &'a Account,
    routing: &'a Routing,
    values: &'a [Value],
}

/// Each row has its topic's columns, in order. `None` is no rows.
impl Inquiry<'_> {
    fn rows(&self) -> Option<Vec<Row>> {
        match self.routing.topic {
            Topic::Version => Some(vec![row![OBKV_VERSION]]),
            Topic::Tenant => Some(vec![row![self.tenant()?.id.0]]),
            Topic::Server => Some(self.directory.endpoints.iter().map(server).collect()),
            Topic::Replica => self.replicas(),
            Topic::PartitionColumn => partition_columns(self.table_by_id()?),
            Topic::Partition => {
                let routes = (0_u64..).zip(self.table_by_id()?.schema.routes());
                Some(
                    routes
                        .map(|(at, route)| {
                            row![at, partition_name(at as usize), route.0, Value::Null, 0_u64]
                        })
                        .collect(),
                )
            }
            Topic::Tablet => {
                let tables = self.directory.catalog.tables(TenantId(self.number(Slot::TenantId)?));
                let schemas: Vec<_> =
                    tables.filter(|it| self.sees(it)).map(|table| &table.schema).collect();
                let is_real =
                    |route: &RouteId| schemas.iter().any(|it| it.partition_at(*route).is_some());
                Some(
                    self.routes()
                        .into_iter()
                        .filter(is_real)
                        .map(|it| row![it.0, LOG_STREAM])
                        .collect(),
                )
            }
            Topic::Index => self.index(),
        }
    }

    fn replicas(&self) -> Option<Vec<Row>> {
        let (tenant, database, name) =
            (self.tenant()?, self.text(Slot::Database)?, self.text(Slot::Table)?);
        if database.eq_ignore_ascii_case(SYSTEM_DATABASE) && name == DUMMY_TABLE {
            let live: Vec<_> = self.directory.endpoints.iter().filter(|it| it.is_up).collect();
            let is_asked = self.routes().contains(&RouteId::WHOLE_TABLE);
            return is_asked.then(|| replicas(row![0_u64, DUMMY_ID, 1_u64, 1_u64], &live));
        }
        let table = self
            .directory
            .catalog
            .table(tenant.id, &database, &name)
            .ok()
            .filter(|it| self.sees(it))?;
        let schema = &table.schema;
        let partitions = schema.shown_partitioning().map_or(1, |shown| shown.count as u64);
        let of_route = |route: RouteId| {
            let partition =
                schema.partition_at(route).or((route == RouteId::WHOLE_TABLE).then_some(0))?;
            let hosts = self.directory.hosts_of(table.tablets.get(partition)?);
            Some(replicas(row![route.0, table.id.0, partitions, schema.version], &hosts))
        };
        Some(self.routes().into_iter().filter_map(of_route).flatten().collect())
    }

    /// OceanBase keeps an index as a table named `__idx_<its table's id>_<its name>`.
    fn index(&self) -> Option<Vec<Row>> {
        let name = self.text(Slot::Table)?;
        let (id, name) = name.strip_prefix("__idx_")?.split_once('_')?;
        let table = self
            .directory
            .catalog
            .table_by_id(TableId(id.parse().ok()?))
            .filter(|it| self.sees(it))?;
        let index = table.schema.index_named(name)?;
        let (own_id, kind) =
            (DUMMY_ID * u64::from(index.id.0) + table.id.0, 1 + u64::from(index.unique));
        Some(vec![row![table.id.0, own_id, kind]])
    }

    /// A query that names the tenant twice must name the same one.
    fn tenant(&self) -> Option<&Tenant> {
        let name = self.text(Slot::Tenant)?;
        let tenant = self.directory.catalog.tenant_named(&name).ok();
        let tenant = tenant.filter(|it| [TenantId::SYS, it.id].contains(&self.asker))?;
        self.texts(Slot::Tenant).all(|other| other.eq_ignore_ascii_case(&name)).then_some(tenant)
    }

    fn table_by_id(&self) -> Option<&Table> {
        let table = self.directory.catalog.table_by_id(TableId(self.number(Slot::TableId)?))?;
        (table.tenant == self.tenant()?.id && self.sees(table)).then_some(table)
    }

    fn sees(&self, table: &Table) -> bool {
        let object = Object::Table(self.directory.catalog.database_name(table), &*table.name);
        self.asker == TenantId::SYS || self.asker == table.tenant && self.account.sees(object)
    }

    /// A query that names none is about the whole table.
    fn routes(&self) -> BTreeSet<RouteId> {
        if self.text(Slot::Tablet).is_none() {
            return [RouteId::WHOLE_TABLE].into();
        }
        self.texts(Slot::Tablet).filter_map(|digits| digits.parse().ok()).map(RouteId).collect()
    }

    fn texts(&self, slot: Slot) -> impl Iterator<Item = String> {
        let arguments = self.routing.arguments.iter().filter(move |(its, _)| *its == slot);
        arguments.map(|(_, argument)| {
            let value = match argument {
                Argument::Literal(value) => value,
                Argument::Parameter(number) => &self.values[*number],
            };
            value.to_text(&Zone::utc()).unwrap_or_default().into_owned()
        })
    }

    fn text(&self, slot: Slot) -> Option<String> {
        self.texts(slot).next()
    }

    fn number(&self, slot: Slot) -> Option<u64> {
        self.text(slot)?.parse().ok()
    }
}

fn server(Endpoint { obkv, zone, .. }: &Endpoint) -> Row {
    let zone = zone.as_deref().unwrap_or(DEFAULT_ZONE);
    row![obkv.ip().to_string(), u64::from(obkv.port()), zone, REGION, zone]
}

/// `tablet` holds the columns that they share. The first host is called the leader.
fn replicas(tablet: Row, hosts: &[&Endpoint]) -> Vec<Row> {
    let replica = |(place, host): (usize, &&Endpoint)| {
        let (role, full_replica, stop_time) = (if place == 0 { 1_u64 } else { 2 }, 0_u64, 0_u64);
        let (ip, status) =
            (host.obkv.ip().to_string(), if host.is_up { "ACTIVE" } else { "INACTIVE" });
        let [sql_port, obkv_port] = [host.sql_port, host.obkv.port()].map(u64::from);
        let replica = row![role, hosts.len() as u64, full_replica, LOG_STREAM];
        [tablet.clone(), replica, row![ip, sql_port, obkv_port, status, stop_time]].concat()
    };
    hosts.iter().enumerate().map(replica).collect()
}

fn partition_columns(Table { schema, .. }: &Table) -> Option<Vec<Row>> {
    let Partitioning { method, columns, count } = schema.shown_partitioning()?;
    let names: Vec<_> = columns.iter().map(|&at| schema.columns[at].name.as_str()).collect();
    let method = u64::from(*method == PartitionMethod::Key);
    let first_level = row![1_u64, *count as u64, method, names.join(","), 0_u64, ""];
    let no_second_level = row![0_u64, 0_u64, 0_u64, "", ""];

    let mut keys: Vec<_> = (0_u64..).zip(columns.iter().map(|&at| &schema.columns[at])).collect();
    keys.sort_by_key(|(_, column)| column.name.to_lowercase());
    let rows = keys.into_iter().map(|(place, column)| {
        let (kind, collation) = column.column_type.obkv_type()?;
        let key = row![column.name.as_str(), u64::from(kind), u64::from(collation), place, ""];
        Some([key, first_level.clone(), no_second_level.clone()].concat())
    });
    rows.collect()
}
