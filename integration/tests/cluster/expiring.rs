//! What the TTL tests share: a table with a known number of expired rows, and the task views.

use anyhow::{Result, ensure};
use integration::{Session, eventually};

pub const TASKS: &str = "oceanbase.DBA_OB_KV_TTL_TASKS";
pub const HISTORY: &str = "oceanbase.DBA_OB_KV_TTL_TASK_HISTORY";
pub const LONG_AGO: &str = "2001-01-01 00:00:00";

/// The table `events`, in which every fourth row is live.
pub struct Events {
    pub expired: u64,
    pub live: u64,
}

impl Events {
    /// Also switches TTL on.
    pub async fn load(session: &mut Session, tablets: u32, rows: u64) -> Result<Self> {
        let create = format!(
            "CREATE TABLE events (id BIGINT PRIMARY KEY, at TIMESTAMP) TTL (at + INTERVAL 1 DAY) \
             PARTITION BY KEY(id) PARTITIONS {tablets}"
        );
        session.run("ALTER SYSTEM SET enable_kv_ttl = true").await?;
        session.run(&create).await?;
        let row = |id| match id % 4 {
            0 => format!("({id}, NOW())"),
            _ => format!("({id}, '{LONG_AGO}')"),
        };
        let values: Vec<_> = (0..rows).map(row).collect();
        for batch in values.chunks(1000) {
            session.run(&format!("INSERT INTO events VALUES {}", batch.join(","))).await?;
        }
        let live = rows.div_ceil(4);
        Ok(Self { expired: rows - live, live })
    }

    /// Starts a task that is too slow to end before [`Self::finish_exactly`] lets it.
    pub async fn start_slow_task(&self, session: &mut Session) -> Result<()> {
        session.run("ALTER SYSTEM SET kv_ttl_delete_rate_limit = 10").await?;
        session.run("ALTER SYSTEM TRIGGER TTL").await?;
        self.await_deletions(session).await
    }

    /// Returns once more rows have gone, and fails if they were the last.
    pub async fn await_deletions(&self, session: &mut Session) -> Result<()> {
        let before = eventually(async || session.count("events").await).await?;
        let left = eventually(async || {
            let left = session.count("events").await?;
            ensure!(left < before, "no row was deleted: {left} are left");
            Ok(left)
        });
        ensure!(left.await? > self.live, "the task ended too early to test anything");
        Ok(())
    }

    /// Lets the first task run to its end, and checks its counters and the rows that are left.
    pub async fn finish_exactly(&self, session: &mut Session) -> Result<()> {
        session.run("ALTER SYSTEM SET kv_ttl_delete_rate_limit = 0").await?;
        await_task(session, 1).await?;

        let total = |column| format!("SELECT SUM({column}) FROM {HISTORY}");
        assert_eq!(session.cell::<u64>(&total("TTL_DEL_CNT")).await?, self.expired);
        // A tablet that knows which rows are due leaves the others unread. None is read twice.
        let examined: u64 = session.cell(&total("SCAN_CNT")).await?;
        assert!((self.expired..=self.expired + self.live).contains(&examined), "{examined} read");
        assert_eq!(session.count(&format!("{HISTORY} WHERE STATUS <> 'FINISHED'")).await?, 0);
        assert_eq!(session.count(TASKS).await?, 0);
        assert_eq!(session.count("events").await?, self.live);
        assert_eq!(session.count(&format!("events WHERE at = '{LONG_AGO}'")).await?, 0);
        Ok(())
    }
}

/// Returns once the task's own row, which moves last, is in the history.
pub async fn await_task(session: &mut Session, task: u64) -> Result<()> {
    eventually(async || {
        let moved = format!("{HISTORY} WHERE TASK_ID = {task} AND TABLET_ID = -1");
        if session.count(&moved).await? == 1 {
            return Ok(());
        }
        let tasks = session.query(&format!("SELECT * FROM {TASKS}")).await?;
        anyhow::bail!("task {task} has not ended:\n{tasks}")
    })
    .await
}

pub async fn task_status(session: &mut Session) -> Result<String> {
    session.cell(&format!("SELECT STATUS FROM {TASKS} WHERE TABLET_ID = -1")).await
}
