//! Each load, in both protocols. Every answer is checked, so neither can win by doing less.

use anyhow::{Result, ensure};
use cluster_config::NodeId;
use integration::harness::Protocol;
use integration::{Session, TestCluster, kv};
use mysql_async::prelude::Queryable;
use mysql_async::{Row, Statement, Value};
use obkv::wire::{Obj, OperationType, Query};

const TABLE: &str = "bench";
const VALUE_BYTES: usize = 100;
const BATCH_ROWS: i64 = 16;
const SCAN_ROWS: i64 = 100;
const FILL_ROWS: i64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Load {
    /// A strong read of one row
    Get,
    /// An insert-or-update of one row
    Put,
    Increment,
    /// An insert-or-update of 16 rows in one tablet
    Batch,
    /// A strong read of 100 rows in one tablet
    Scan,
}

pub enum Connection {
    Sql(Session, Statement),
    Obkv(kv::Client),
}

/// Rows come in groups of [`SCAN_ROWS`], each of which is in one tablet.
pub async fn fill(cluster: &TestCluster, rows: i64) -> Result<()> {
    let mut session = cluster.session(NodeId(1)).await?;
    let columns =
        format!("g BIGINT, k BIGINT, v VARCHAR({VALUE_BYTES}), n BIGINT, PRIMARY KEY (g, k)");
    session
        .run(&format!("CREATE TABLE {TABLE} ({columns}) PARTITION BY HASH (g) PARTITIONS 12"))
        .await?;
    for first in (0..rows).step_by(FILL_ROWS as usize) {
        let row =
            |at: i64| [(at / SCAN_ROWS).into(), (at % SCAN_ROWS).into(), text().into(), 0.into()];
        session.insert(TABLE, &Vec::from_iter((first..first + FILL_ROWS).map(row))).await?;
    }
    Ok(())
}

fn text() -> String {
    format!("{:x<VALUE_BYTES$}", fastrand::u64(..))
}

impl Load {
    fn rows_written(self) -> i64 {
        if self == Self::Batch { BATCH_ROWS } else { 1 }
    }

    fn statement(self) -> String {
        let rows = vec!["(?, ?, ?)"; self.rows_written() as usize].join(", ");
        match self {
            Self::Get => format!("SELECT v FROM {TABLE} WHERE g = ? AND k = ?"),
            Self::Scan => format!("SELECT v FROM {TABLE} WHERE g = ? ORDER BY k"),
            Self::Increment => format!("UPDATE {TABLE} SET n = n + 1 WHERE g = ? AND k = ?"),
            Self::Put | Self::Batch => {
                format!(
                    "INSERT INTO {TABLE} (g, k, v) VALUES {rows} ON DUPLICATE KEY UPDATE v = VALUES(v)"
                )
            }
        }
    }
}

impl Connection {
    pub async fn open(
        cluster: &TestCluster,
        node: NodeId,
        protocol: Protocol,
        load: Load,
    ) -> Result<Self> {
        if protocol == Protocol::Obkv {
            return cluster.kv(node).await.map(Self::Obkv);
        }
        let mut session = cluster.session(node).await?;
        let statement = session.connection().prep(load.statement()).await?;
        Ok(Self::Sql(session, statement))
    }

    pub async fn request(&mut self, load: Load, rows: i64) -> Result<()> {
        let (group, key) = (
            fastrand::i64(0..rows / SCAN_ROWS),
            fastrand::i64(0..=SCAN_ROWS - load.rows_written()),
        );
        let handled = match self {
            Self::Sql(session, statement) => by_sql(session, statement, load, group, key).await?,
            Self::Obkv(client) => by_obkv(client, load, group, key).await?,
        };
        let expected = if load == Load::Scan { SCAN_ROWS } else { load.rows_written() };
        ensure!(handled == expected as u64, "{load:?} handled {handled} rows, not {expected}");
        Ok(())
    }
}

/// Returns the rows read or written.
async fn by_sql(
    session: &mut Session,
    statement: &Statement,
    load: Load,
    group: i64,
    key: i64,
) -> Result<u64> {
    let row = |key: i64| [group.into(), key.into(), text().into()];
    let values: Vec<Value> = match load {
        Load::Scan => vec![group.into()],
        Load::Get | Load::Increment => vec![group.into(), key.into()],
        Load::Put | Load::Batch => (key..key + load.rows_written()).flat_map(row).collect(),
    };
    let rows: Vec<Row> = session.connection().exec(statement, values).await?;
    let affected = session.connection().affected_rows();
    Ok(match load {
        Load::Get | Load::Scan => rows.len() as u64,
        Load::Increment => affected,
        // An insert that turns into an update counts twice.
        Load::Put | Load::Batch => affected / 2,
    })
}

async fn by_obkv(client: &mut kv::Client, load: Load, group: i64, key: i64) -> Result<u64> {
    let at = |key: i64| [Obj::from(group), key.into()];
    let put = |key| {
        kv::operation(OperationType::INSERT_OR_UPDATE, at(key), &[("v", text().as_str().into())])
    };
    Ok(match load {
        Load::Get => {
            client.execute(TABLE, kv::get(at(key), &["v"])).await?.entity.properties.len() as u64
        }
        Load::Put => client.execute(TABLE, put(key)).await?.affected_rows,
        Load::Increment => {
            let increment = kv::operation(OperationType::INCREMENT, at(key), &[("n", 1.into())]);
            client.execute(TABLE, increment).await?.affected_rows
        }
        Load::Batch => {
            let results =
                client.batch(TABLE, (key..key + BATCH_ROWS).map(put).collect(), true).await?;
            results.iter().map(|result| result.affected_rows).sum()
        }
        Load::Scan => {
            let query = Query { select: vec!["v".into()], ..kv::between(at(0), at(SCAN_ROWS)) };
            client.stream(TABLE, query).await?.iter().map(|page| page.rows.len() as u64).sum()
        }
    })
}
