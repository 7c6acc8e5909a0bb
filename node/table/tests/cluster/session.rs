//! What a front door would do, for one shape of table: `(k INT PRIMARY KEY, v VARBINARY, c
//! TIMESTAMP) PARTITION BY HASH(k)`. So row `k` is in partition `k % partitions`.

use std::sync::Arc;

use cluster_config::TenantId;
use table::catalog::{Scope, Table, TableName};
use table::cluster::{Client, Cluster, Deadline, Scan};
use table::codec::Keys;
use table::consistency::ConsistencyLevel;
use table::expr::{Context, Expr};
use table::schema::{
    Alteration, ColumnDefinition, PartitionDefinition, PartitionMethod, Schema, TableDefinition,
    TtlOptions, TtlRule,
};
use table::tablet::{OnDuplicate, Operation, Output, ReadRequest, Selection, Visibility, Write};
use table::value::{ColumnType, Value};
use table::{Result, views};
use ttl::Zone;

use crate::harness::patiently;

const VALUE_BYTES: usize = 1000;

#[derive(Clone)]
pub struct Session {
    pub cluster: Cluster,
    pub tenant: TenantId,
    pub client: Client,
    /// Of its reads.
    pub level: ConsistencyLevel,
}

pub fn ttl_of_hours(amount: u64) -> TtlOptions {
    let rule = TtlRule { column: "c".into(), epoch: None, amount, unit: ttl::Unit::Hour };
    TtlOptions { rules: Some(vec![rule]), ..TtlOptions::default() }
}

impl Session {
    pub fn new(cluster: Cluster, tenant: TenantId) -> Self {
        Self { client: cluster.client(tenant), cluster, tenant, level: ConsistencyLevel::Strong }
    }

    /// The same client, reading at another level.
    pub fn at(&self, level: ConsistencyLevel) -> Self {
        Self { level, ..self.clone() }
    }

    pub fn name(&self, table: &str) -> TableName {
        TableName { tenant: self.tenant, database: "test".into(), table: table.into() }
    }

    /// Rows expire an hour after they are inserted.
    pub async fn try_create(&self, name: &str, count: u64, deadline: Deadline) -> Result<()> {
        let (method, key) = (PartitionMethod::Hash, vec!["k".to_owned()]);
        let definition = TableDefinition {
            columns: vec![
                ColumnDefinition::new("k", ColumnType::INT),
                ColumnDefinition::new("v", ColumnType::VarBinary(VALUE_BYTES as u32)),
                ColumnDefinition::new("c", ColumnType::Timestamp(6)),
            ],
            primary_key: key.clone(),
            partitioning: Some(PartitionDefinition { method, columns: key, count }),
            ttl: ttl_of_hours(1),
            ..TableDefinition::default()
        };
        let schema = Schema::new(definition, &Zone::utc(), &Zone::utc())?;
        self.cluster.create_table(self.name(name), schema, deadline).await.map(drop)
    }

    pub async fn create(&self, name: &str, partitions: u64) -> Arc<Table> {
        self.try_create(name, partitions, patiently()).await.unwrap();
        self.table(name).await.unwrap()
    }

    pub async fn table(&self, name: &str) -> Result<Arc<Table>> {
        self.client.table("test", name, self.level, patiently()).await
    }

    pub async fn try_alter(&self, name: &str, how: Alteration, deadline: Deadline) -> Result<()> {
        self.cluster.alter_table(self.name(name), how, &self.context(), deadline).await.map(drop)
    }

    pub async fn set(&self, name: &str, text: &str) {
        let values = vec![(name.to_owned(), text.to_owned())];
        self.cluster
            .set_parameters(self.tenant, Scope::Implicit, values, patiently())
            .await
            .unwrap();
    }

    fn context(&self) -> Context {
        Context::new(Zone::utc(), self.cluster.now().unwrap_or_default())
    }

    /// The values do not compress.
    pub async fn try_insert(
        &self,
        table: &Table,
        keys: impl IntoIterator<Item = i64>,
        deadline: Deadline,
    ) -> Result<u64> {
        let (context, mut random) = (self.context(), fastrand::Rng::with_seed(1));
        let insert = |key: i64| {
            let bytes = Value::Bytes((0..VALUE_BYTES).map(|_| random.u8(..)).collect());
            let values = [key.into(), bytes, context.now.into()].into_iter().enumerate();
            let row = table.schema.new_row(values, &context).unwrap();
            Operation::Insert { row, on_duplicate: OnDuplicate::Refuse }
        };
        let inserts = keys.into_iter().map(insert).collect();
        let write = Write::new(&table.schema, context, Visibility::ShowExpired, inserts);
        Ok(self.client.write(table, write, deadline).await?.inserted)
    }

    pub async fn insert(&self, table: &Table, keys: impl IntoIterator<Item = i64>) -> u64 {
        self.try_insert(table, keys, patiently()).await.unwrap()
    }

    pub async fn delete_all(&self, table: &Table) {
        let delete = |partition| Operation::Delete { rows: Selection::new(partition, Keys::all()) };
        let deletes = (0..table.tablets.len()).map(delete).collect();
        let write = Write::new(&table.schema, self.context(), Visibility::ShowExpired, deletes);
        self.client.write(table, write, patiently()).await.unwrap();
    }

    pub fn request(&self, table: &Table, visibility: Visibility) -> ReadRequest {
        let output = Output::Rows(vec![Expr::Column(0), Expr::Column(1)]);
        ReadRequest::new(&table.schema, self.context(), visibility, Keys::all(), output)
    }

    pub fn scan(&self, table: &Arc<Table>, partition: usize, visibility: Visibility) -> Scan {
        let reader = self.client.reader(self.client.consistency(Some(self.level)));
        reader.scan(table.clone(), partition, self.request(table, visibility))
    }

    pub async fn try_keys(&self, table: &Arc<Table>, visibility: Visibility) -> Result<Vec<i64>> {
        let mut keys = Vec::new();
        for partition in 0..table.tablets.len() {
            let mut scan = self.scan(table, partition, visibility);
            while let Some(page) = scan.next(patiently()).await? {
                keys.extend(page.rows.iter().map(|row| text(&row[0]).parse::<i64>().unwrap()));
            }
        }
        keys.sort_unstable();
        Ok(keys)
    }

    pub async fn keys(&self, table: &Arc<Table>) -> Vec<i64> {
        self.try_keys(table, Visibility::ShowExpired).await.unwrap()
    }

    /// One column of a view, as text.
    pub async fn column(&self, view: &str, column: &str) -> Vec<String> {
        let view = views::find(self.tenant, view).unwrap();
        let position = view.columns.iter().position(|(name, _)| *name == column).unwrap();
        let mut pages = view.open(&self.cluster, self.tenant, patiently()).await.unwrap();
        let mut cells = Vec::new();
        while let Some(rows) = pages.next().await.unwrap() {
            assert!(rows.iter().all(|row| row.len() == view.columns.len()));
            cells.extend(rows.iter().map(|row| text(&row[position])));
        }
        cells
    }
}

fn text(value: &Value) -> String {
    value.to_text(&Zone::utc()).map_or("NULL".to_owned(), String::from)
}
