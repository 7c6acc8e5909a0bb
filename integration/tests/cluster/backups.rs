//! Backups and restores, with nodes killed in the middle of them.

mod contents;
mod damage;
mod failover;
mod statements;
mod upheaval;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cluster_config::NodeId;
use integration::steering::Steering;
use integration::{Session, TestCluster, error_code, eventually};
use table::failpoints::BETWEEN_BLOCKS;
use tempfile::TempDir;

/// A session of `sys`.
struct Operator(Session);

/// How a job ended.
#[derive(Debug)]
struct Ending {
    status: String,
    comment: String,
}

/// A folder whose name needs care in a URI.
struct Destination {
    path: PathBuf,
    uri: String,
    _dir: TempDir,
}

impl Destination {
    fn new() -> Result<Self> {
        let dir = tempfile::tempdir()?;
        let uri = format!("file://{}/it%27s 100%25/备份", dir.path().display());
        Ok(Self { path: dir.path().join("it's 100%/备份"), uri, _dir: dir })
    }

    fn latest(&self) -> Result<PathBuf> {
        files_in(&self.path)?.pop().context("there is no backup")
    }
}

/// By name.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

impl Operator {
    async fn at(cluster: &TestCluster, node: NodeId) -> Result<Self> {
        cluster.session_in("sys", node).await.map(Self)
    }

    async fn alter(&mut self, what: &str) -> Result<()> {
        self.0.run(&format!("ALTER SYSTEM {what}")).await.map(drop)
    }

    async fn begin_backup(&mut self, uri: &str) -> Result<()> {
        self.alter(&format!("SET DATA_BACKUP_DEST = '{uri}' TENANT = test")).await?;
        self.alter("BACKUP TENANT = test").await
    }

    async fn backup_ending(&mut self) -> Result<Ending> {
        self.ending("CDB_OB_BACKUP_JOBS", "CDB_OB_BACKUP_JOB_HISTORY").await
    }

    async fn back_up(&mut self, uri: &str) -> Result<()> {
        self.begin_backup(uri).await?;
        self.backup_ending().await?.is("COMPLETED", "")
    }

    async fn begin_restore(&mut self, tenant: &str, uri: &str) -> Result<()> {
        self.alter(&format!("RESTORE {tenant} FROM '{uri}'")).await
    }

    async fn restore_ending(&mut self) -> Result<Ending> {
        self.ending("CDB_OB_RESTORE_PROGRESS", "CDB_OB_RESTORE_HISTORY").await
    }

    async fn restore(&mut self, tenant: &str, uri: &str) -> Result<Ending> {
        self.begin_restore(tenant, uri).await?;
        let ending = self.restore_ending().await?;
        ending.is("SUCCESS", "enable_kv_ttl off").map(|()| ending)
    }

    /// Of the latest job.
    async fn ending(&mut self, running: &str, history: &str) -> Result<Ending> {
        eventually(async || {
            let jobs = self.0.query(&format!("SELECT * FROM oceanbase.{running}")).await?;
            ensure!(jobs.rows.is_empty(), "a job is running:\n{jobs}");
            Ok(())
        })
        .await?;
        let latest = |column| {
            format!("SELECT `{column}` FROM oceanbase.{history} ORDER BY JOB_ID DESC LIMIT 1")
        };
        let status = self.0.cell(&latest("STATUS")).await?;
        Ok(Ending { status, comment: self.0.cell(&latest("COMMENT")).await? })
    }

    async fn tenants(&mut self) -> Result<Vec<String>> {
        let query = "SELECT CONCAT(TENANT_NAME, ' ', STATUS) FROM oceanbase.DBA_OB_TENANTS \
                     WHERE TENANT_NAME NOT IN ('sys', 'test')";
        self.0.column(query).await
    }
}

impl Ending {
    fn is(&self, status: &str, saying: &str) -> Result<()> {
        ensure!(self.status == status && self.comment.contains(saying), "{self:?}");
        Ok(())
    }
}

/// Its number, and its text.
fn refusal<T>(result: Result<T>) -> Result<(u16, String)> {
    let error = result.err().context("it was not refused")?;
    Ok((error_code(&error).with_context(|| format!("{error:#}"))?, error.root_cause().to_string()))
}

/// Each node stops once it is through the first block of a tablet that has more.
struct Hold<'a> {
    cluster: &'a TestCluster,
    /// Where it begins in each node's log.
    log_bytes: Vec<(NodeId, usize)>,
}

impl<'a> Hold<'a> {
    async fn on(cluster: &'a TestCluster) -> Result<Self> {
        let log_bytes = cluster.layout.nodes().map(|node| Ok((node, cluster.log(node)?.len())));
        let hold = Self { cluster, log_bytes: log_bytes.collect::<Result<_>>()? };
        let steering = Steering { bug: Some(BETWEEN_BLOCKS.to_owned()), ..Steering::default() };
        for node in cluster.layout.nodes() {
            steering.save(&cluster.layout.data_dir(node))?;
        }
        for node in cluster.layout.nodes() {
            hold.await_line(node, &steering.receipt()).await?;
        }
        Ok(hold)
    }

    async fn await_line(&self, node: NodeId, line: &str) -> Result<()> {
        let from = self.log_bytes.iter().find(|it| it.0 == node).context("no such node")?.1;
        eventually(async || {
            ensure!(self.cluster.log(node)?[from..].contains(line), "node {node} has no {line}");
            Ok(())
        })
        .await
    }

    async fn catches(&self, node: NodeId) -> Result<()> {
        self.await_line(node, &format!("is held {BETWEEN_BLOCKS}")).await
    }

    fn lift(self) -> Result<()> {
        let lift = |node| Steering::default().save(&self.cluster.layout.data_dir(node));
        Ok(self.cluster.layout.nodes().try_for_each(lift)?)
    }
}

/// Each partition has `kib` of rows that do not compress, and an index.
async fn create_large(session: &mut Session, partitions: u64, kib: u64) -> Result<()> {
    let create = format!(
        "CREATE TABLE large (id INT PRIMARY KEY, n INT, pad VARBINARY(8192), KEY (n)) \
         PARTITION BY HASH (id) PARTITIONS {partitions}"
    );
    session.run(&create).await?;
    let row = |id: u64| {
        let mut pad = vec![0; 8192];
        fastrand::Rng::with_seed(id).fill(&mut pad);
        [id.into(), 0.into(), pad.into()]
    };
    session.insert("large", &Vec::from_iter((0..partitions * kib / 8).map(row))).await
}
