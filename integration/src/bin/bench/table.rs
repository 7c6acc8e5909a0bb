//! A [`Dataset`] as a SQL table, and each system's way of deleting its expired rows.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use integration::Session;
use tempfile::NamedTempFile;
use tokio::time::{Instant, sleep};

use crate::Size;
use crate::dataset::{Dataset, Row};
use crate::servers::{Servers, System, TABLETS};
use crate::sysbench::Sysbench;

const COLUMNS: &str = "a VARCHAR(16) PRIMARY KEY, b VARCHAR(100), c TIMESTAMP NULL";
const ROWS_PER_INSERT: u64 = 2000;
const TASKS: &str = "oceanbase.DBA_OB_KV_TTL_TASKS";
const HISTORY: &str = "oceanbase.DBA_OB_KV_TTL_TASK_HISTORY";
pub const POLL_INTERVAL: Duration = Duration::from_millis(20);
pub const DRAIN_MAX: Duration = Duration::from_secs(1800);

pub struct Table<'a> {
    servers: &'a Servers,
    session: Session,
    dataset: Dataset,
    tasks: u64,
    script: NamedTempFile,
}

impl<'a> Table<'a> {
    pub async fn create(servers: &'a Servers, dataset: Dataset) -> Result<Self> {
        let mut session = connect(servers).await?;
        if servers.system() == System::Ebb {
            session.run("ALTER SYSTEM SET enable_kv_ttl = true").await?;
            let clauses = "TTL (c + INTERVAL 1 HOUR) PARTITION BY KEY (a) PARTITIONS";
            session.run(&format!("CREATE TABLE drain ({COLUMNS}) {clauses} {TABLETS}")).await?;
        } else {
            session.run(&format!("CREATE TABLE drain ({COLUMNS}, KEY (c))")).await?;
        }
        let mut script = tempfile::Builder::new().suffix(".lua").tempfile()?;
        script.write_all(include_bytes!("live_rows.lua"))?;
        Ok(Self { servers, session, dataset, tasks: 0, script })
    }

    /// Returns the rows a second, on one connection. The statements are made beforehand.
    pub async fn load(&mut self) -> Result<f64> {
        let values = |row: &Row| {
            let year = if row.is_expired { 2020 } else { 2037 };
            format!("('{}','{}','{year}-01-01')", row.key, row.text)
        };
        let insert = |rows: Vec<Row>| {
            format!(
                "INSERT INTO drain VALUES {}",
                Vec::from_iter(rows.iter().map(values)).join(",")
            )
        };
        let statements: Vec<_> = self.dataset.batches(ROWS_PER_INSERT).map(insert).collect();
        let began = Instant::now();
        for statement in &statements {
            self.session.run(statement).await?;
        }
        Ok(self.dataset.rows as f64 / began.elapsed().as_secs_f64())
    }

    /// Returns the rows a second, until the last delete is committed.
    pub async fn drain(&mut self) -> Result<f64> {
        // What a careful DBA would write.
        const CHUNK: &str = "DELETE FROM drain WHERE c <= NOW() - INTERVAL 1 HOUR LIMIT 5000";
        let began = Instant::now();
        match self.servers.system() {
            System::Ebb => self.run_task().await?,
            _ => while self.session.run(CHUNK).await? > 0 {},
        }
        Ok(self.dataset.expired() as f64 / began.elapsed().as_secs_f64())
    }

    /// Fails unless exactly the live rows are left.
    pub async fn check(&mut self) -> Result<()> {
        let counts = "SELECT COUNT(*), COUNT(CASE WHEN c > NOW() THEN 1 END) FROM drain";
        let (left, live) = (self.session.query(counts).await?, self.dataset.live().to_string());
        ensure!(left.rows == [[live.as_str(); 2]], "{live} rows should be left, all live:\n{left}");
        Ok(())
    }

    /// Runs another task, and returns the rows that it examined.
    pub async fn rows_read_by_a_task(&mut self) -> Result<u64> {
        self.await_tablets(&[HISTORY]).await?;
        self.run_task().await?;
        self.await_tablets(&[HISTORY]).await?;
        let task = self.tasks;
        self.session
            .cell(&format!("SELECT SUM(SCAN_CNT) FROM {HISTORY} WHERE TASK_ID = {task}"))
            .await
    }

    pub async fn crash_and_restart(&mut self) -> Result<()> {
        self.servers.cluster()?.crash_and_restart().await?;
        self.session = connect(self.servers).await?;
        Ok(())
    }

    /// Reads and updates of single live rows.
    pub fn traffic(&self, size: Size) -> Sysbench {
        Sysbench::new(&self.script.path().to_string_lossy(), self.servers, size)
            .with("rows", self.dataset.rows)
    }

    async fn run_task(&mut self) -> Result<()> {
        self.session.run("ALTER SYSTEM TRIGGER TTL").await?;
        self.tasks += 1;
        self.await_tablets(&[TASKS, HISTORY]).await
    }

    /// Until one of the views has every tablet of the latest task as finished.
    async fn await_tablets(&mut self, views: &[&str]) -> Result<()> {
        let (began, task) = (Instant::now(), self.tasks);
        let finished = format!("TASK_ID = {task} AND TABLE_ID > 0 AND STATUS = 'FINISHED'");
        loop {
            for view in views {
                if self.session.count(&format!("{view} WHERE {finished}")).await? == TABLETS {
                    return Ok(());
                }
            }
            ensure!(began.elapsed() < DRAIN_MAX, "task {task} did not finish");
            sleep(POLL_INTERVAL).await;
        }
    }
}

async fn connect(servers: &Servers) -> Result<Session> {
    let mut session = servers.session().await?;
    if servers.system() == System::Ebb {
        session.run(&format!("SET ob_query_timeout = {}", DRAIN_MAX.as_micros())).await?;
    }
    Ok(session)
}
