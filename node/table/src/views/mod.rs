//! The system views of the database `oceanbase`, with OceanBase's names and columns.
//!
//! A view only lists rows. Filtering, sorting and aggregating them is the front door's work, as it
//! is for a table.
//!
//! Most views are about one tenant, and are defined once. The `DBA_` form shows the caller's own
//! rows. The `CDB_` form exists only in `sys`, and shows every tenant's behind a `TENANT_ID`. No
//! view shows a user tenant anything of another.
//!
//! Each is a strong read of the catalog, except those about the nodes themselves (`nodes`), which
//! matter most when there is no majority.

mod nodes;
mod tasks;
mod tenants;
mod transfers;
mod ttl_tables;

use std::sync::LazyLock;
use std::time::Duration;

use cluster_config::TenantId;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};

pub(crate) use self::nodes::leaders;
use self::transfers::Listing;
use crate::catalog::Catalog;
pub use crate::catalog::SYSTEM_DATABASE as DATABASE;
use crate::cluster::{Cluster, Deadline};
use crate::value::{ColumnType, FSP_MAX, Value};
use crate::{Code, Result};

type Row = Vec<Value>;
type Columns = &'static [(&'static str, ColumnType)];
type RowPages = BoxStream<'static, Result<Vec<Row>>>;

const NUMBER: ColumnType = ColumnType::BIGINT;
const TEXT: ColumnType = ColumnType::varchar(256);
const TIME: ColumnType = ColumnType::Timestamp(FSP_MAX);

/// How long a view waits for a node that seems to be up.
const NODE_WAIT: Duration = Duration::from_secs(3);

pub struct View {
    pub name: &'static str,
    pub columns: Columns,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Own(Topic),
    OfAllTenants(Topic),
    Tenants,
    Servers,
    Moves,
    Memstores,
    Transfers(Listing),
}

/// What a view can say about one tenant.
#[derive(Clone, Copy)]
enum Topic {
    Tasks,
    TaskHistory,
    TtlTables,
    TableLocations,
    MajorCompaction,
    Users,
}

/// A view's rows, all of one moment.
pub struct Pages(RowPages);

static VIEWS: LazyLock<Vec<View>> = LazyLock::new(|| {
    let view = |name, columns, content| View { name, columns, content };
    let mut views = vec![
        view("DBA_EBB_MOVES", nodes::MOVE_COLUMNS, Content::Moves),
        view("DBA_OB_SERVERS", nodes::SERVER_COLUMNS, Content::Servers),
        view("DBA_OB_TENANTS", tenants::TENANT_COLUMNS, Content::Tenants),
        view("GV$OB_MEMSTORE", nodes::MEMSTORE_COLUMNS, Content::Memstores),
    ];
    for (name, columns, topic) in [
        ("EBB_TTL_TABLES", ttl_tables::COLUMNS, Topic::TtlTables),
        ("OB_KV_TTL_TASKS", tasks::COLUMNS, Topic::Tasks),
        ("OB_KV_TTL_TASK_HISTORY", tasks::COLUMNS, Topic::TaskHistory),
        ("OB_MAJOR_COMPACTION", tenants::COMPACTION_COLUMNS, Topic::MajorCompaction),
        ("OB_TABLE_LOCATIONS", tenants::LOCATION_COLUMNS, Topic::TableLocations),
        ("OB_USERS", tenants::USER_COLUMNS, Topic::Users),
    ] {
        let with_tenant = [&[("TENANT_ID", NUMBER)], columns].concat().leak();
        views.push(view(format!("DBA_{name}").leak(), columns, Content::Own(topic)));
        views.push(view(format!("CDB_{name}").leak(), with_tenant, Content::OfAllTenants(topic)));
    }
    for (name, columns, listing) in [
        ("CDB_OB_BACKUP_PARAMETER", transfers::PARAMETER_COLUMNS, Listing::Destinations),
        ("CDB_OB_BACKUP_JOBS", transfers::BACKUP_COLUMNS, Listing::Backups),
        ("CDB_OB_BACKUP_JOB_HISTORY", transfers::BACKUP_COLUMNS, Listing::BackupHistory),
        ("CDB_OB_RESTORE_PROGRESS", transfers::RESTORE_COLUMNS, Listing::Restores),
        ("CDB_OB_RESTORE_HISTORY", transfers::RESTORE_COLUMNS, Listing::RestoreHistory),
    ] {
        views.push(view(name, columns, Content::Transfers(listing)));
    }
    views.sort_by_key(|view| view.name);
    views
});

/// The views that `tenant` has, by name.
pub fn all(tenant: TenantId) -> impl Iterator<Item = &'static View> {
    VIEWS.iter().filter(move |view| view.exists_in(tenant))
}

/// Takes the name in any letter case.
pub fn find(tenant: TenantId, name: &str) -> Result<&'static View> {
    let hint = match VIEWS.iter().find(|view| view.name.eq_ignore_ascii_case(name)) {
        Some(view) if view.exists_in(tenant) => return Ok(view),
        Some(View { content: Content::Transfers(_), .. }) => ": only the sys tenant has it",
        Some(_) => ": only the sys tenant has CDB_ views; use the DBA_ one",
        None => "",
    };
    Err(Code::UNKNOWN_TABLE.error(format!("Table '{DATABASE}.{name:.64}' doesn't exist{hint}")))
}

impl View {
    pub async fn open(
        &self,
        cluster: &Cluster,
        caller: TenantId,
        deadline: Deadline,
    ) -> Result<Pages> {
        assert!(self.exists_in(caller), "the view was found for another tenant");
        cluster.catalog().tenant(caller)?;
        Ok(Pages(match self.content {
            Content::Servers => one_page(nodes::servers(cluster, caller, deadline).await),
            Content::Moves => one_page(nodes::moves(cluster, caller, deadline).await),
            Content::Memstores => one_page(nodes::memstores(cluster, caller, deadline).await),
            Content::Tenants => {
                one_page(tenants::tenants(&*cluster.fresh_catalog(deadline).await?, caller))
            }
            Content::Transfers(listing) => {
                one_page(listing.rows(cluster, &*cluster.fresh_catalog(deadline).await?))
            }
            Content::Own(topic) => {
                topic.pages(&Moment::now(cluster, deadline).await?, caller).await?
            }
            Content::OfAllTenants(topic) => {
                let moment = Moment::now(cluster, deadline).await?;
                let tenants: Vec<_> = moment.catalog.tenants().map(|tenant| tenant.id).collect();
                let mut parts = Vec::new();
                for tenant in tenants {
                    let pages = topic.pages(&moment, tenant).await?;
                    parts.push(pages.map_ok(move |rows| with_tenant_id(tenant, rows)));
                }
                stream::iter(parts).flatten().boxed()
            }
        }))
    }

    fn exists_in(&self, tenant: TenantId) -> bool {
        tenant == TenantId::SYS
            || !matches!(self.content, Content::OfAllTenants(_) | Content::Transfers(_))
    }
}

impl Pages {
    pub async fn next(&mut self) -> Result<Option<Vec<Row>>> {
        self.0.try_next().await
    }
}

/// One strong read of the meta group, which all the rows of a view share.
struct Moment<'a> {
    cluster: &'a Cluster,
    keys: raftstore::View,
    catalog: Catalog,
    deadline: Deadline,
}

impl<'a> Moment<'a> {
    async fn now(cluster: &'a Cluster, deadline: Deadline) -> Result<Self> {
        let keys = cluster.read_meta(deadline).await?;
        let catalog = keys.state::<Catalog>().expect("the meta group publishes a catalog").clone();
        Ok(Self { cluster, keys, catalog, deadline })
    }
}

impl Topic {
    async fn pages(self, moment: &Moment<'_>, tenant: TenantId) -> Result<RowPages> {
        let Moment { cluster, keys, catalog, deadline } = moment;
        Ok(match self {
            Self::Tasks => one_page(tasks::live(catalog, tenant)),
            Self::TaskHistory => tasks::history(keys.clone(), tenant),
            Self::TtlTables => {
                one_page(ttl_tables::rows(cluster, catalog, tenant, *deadline).await?)
            }
            Self::MajorCompaction => one_page(vec![tenants::compaction(catalog.tenant(tenant)?)]),
            Self::Users => one_page(tenants::users(catalog.tenant(tenant)?)),
            Self::TableLocations => {
                let leaders = nodes::leaders(cluster, *deadline).await;
                one_page(tenants::locations(catalog, tenant, &leaders))
            }
        })
    }
}

fn one_page(rows: Vec<Row>) -> RowPages {
    stream::iter([Ok(rows)]).boxed()
}

fn with_tenant_id(tenant: TenantId, mut rows: Vec<Row>) -> Vec<Row> {
    rows.iter_mut().for_each(|row| row.insert(0, number(tenant.0)));
    rows
}

fn number(number: impl TryInto<i64>) -> Value {
    Value::Int(number.try_into().unwrap_or(i64::MAX))
}
