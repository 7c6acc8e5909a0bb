//! A write load that can be audited after faults.
//!
//! Each row is inserted once with `n = 0` and, if that was acknowledged, incremented once. So the
//! stored row shows exactly what became of both writes, and an unknown outcome on one row cannot
//! hide a lost or doubled write on another.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::net::SocketAddr;

use anyhow::{Result, ensure};
use futures_util::future::select_all;
use tokio::time::sleep;

use crate::{POLL_INTERVAL, Session, error_code, eventually};

const OUTCOME_UNKNOWN: u16 = 4012;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Acknowledged,
    Refused,
    Unknown,
}

impl Outcome {
    pub fn of<T>(result: &Result<T>) -> Self {
        match result.as_ref().map_err(error_code) {
            Ok(_) => Self::Acknowledged,
            Err(None | Some(OUTCOME_UNKNOWN)) => Self::Unknown,
            Err(Some(_)) => Self::Refused,
        }
    }

    pub fn allows(self, times_applied: u64) -> bool {
        match self {
            Self::Acknowledged => times_applied == 1,
            Self::Refused => times_applied == 0,
            Self::Unknown => times_applied <= 1,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Row {
    insert: Outcome,
    increment: Outcome,
}

#[derive(Default)]
pub struct Ledger {
    /// A row's id is its position.
    rows: RefCell<Vec<Row>>,
    acknowledged: Cell<u64>,
}

impl Ledger {
    pub async fn create(session: &mut Session, tablets: u32) -> Result<Self> {
        let create = format!(
            "CREATE TABLE ledger (id BIGINT PRIMARY KEY, n BIGINT) \
             PARTITION BY HASH(id) PARTITIONS {tablets}"
        );
        session.run(&create).await?;
        Ok(Self::default())
    }

    /// One client that writes through one node, and reconnects, until it is dropped.
    pub async fn write_through(&self, node: SocketAddr) -> Infallible {
        loop {
            if let Ok(mut session) = Session::open(node, "test").await {
                while self.write_row(&mut session).await == Outcome::Acknowledged {}
            }
            sleep(POLL_INTERVAL).await;
        }
    }

    /// One client that must meet no error, until it is dropped. Returns the first.
    async fn write_flawlessly(&self, node: SocketAddr) -> anyhow::Error {
        let write = async {
            let mut session = Session::open(node, "test").await?;
            loop {
                self.try_row(&mut session).await?;
            }
        };
        let failed: Result<Infallible> = write.await;
        let Err(error) = failed;
        error.context(format!("a client of {node} got an error"))
    }

    /// A write counts as unknown while it is under way, so this may be cancelled at any point.
    pub async fn write_row(&self, session: &mut Session) -> Outcome {
        Outcome::of(&self.try_row(session).await)
    }

    async fn try_row(&self, session: &mut Session) -> Result<()> {
        let id = self.rows.borrow().len();
        self.rows.borrow_mut().push(Row { insert: Outcome::Unknown, increment: Outcome::Refused });
        let inserted = session.run(&format!("INSERT INTO ledger VALUES ({id}, 0)")).await;
        self.rows.borrow_mut()[id].insert = Outcome::of(&inserted);
        inserted?;

        self.rows.borrow_mut()[id].increment = Outcome::Unknown;
        let incremented =
            session.run(&format!("UPDATE ledger SET n = n + 1 WHERE id = {id}")).await;
        self.rows.borrow_mut()[id].increment = Outcome::of(&incremented);
        incremented?;
        self.acknowledged.update(|rows| rows + 1);
        Ok(())
    }

    /// Returns once both writes of this many more rows have been acknowledged.
    pub async fn advance(&self, rows: u64) -> Result<()> {
        let wanted = self.acknowledged.get() + rows;
        eventually(async || {
            let written = self.acknowledged.get();
            ensure!(written >= wanted, "only {written} of {wanted} rows are written");
            Ok(())
        })
        .await
    }

    /// Does `work` while two clients write through each of `nodes`, and fails if one meets an error.
    pub async fn without_errors<T>(
        &self,
        nodes: &[SocketAddr],
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        const ROWS_AROUND: u64 = 30;
        let clients = nodes.iter().chain(nodes).map(|&node| Box::pin(self.write_flawlessly(node)));
        let work = async {
            self.advance(ROWS_AROUND).await?;
            let done = work.await?;
            self.advance(ROWS_AROUND).await.map(|()| done)
        };
        tokio::select! {
            done = work => done,
            (error, ..) = select_all(clients) => Err(error),
        }
    }

    /// Compares what the table holds with what the clients were told.
    pub async fn audit(&self, session: &mut Session) -> Result<()> {
        let mut stored = BTreeMap::<usize, u64>::new();
        for row in session.query("SELECT id, n FROM ledger").await?.rows {
            let earlier = stored.insert(row[0].parse()?, row[1].parse()?);
            ensure!(earlier.is_none(), "row {} is there twice", row[0]);
        }
        for (id, row) in self.rows.borrow().iter().enumerate() {
            let n = stored.remove(&id);
            let agrees =
                row.insert.allows(n.is_some().into()) && row.increment.allows(n.unwrap_or(0));
            ensure!(agrees, "row {id} has n = {n:?}, but its clients saw {row:?}");
        }
        ensure!(stored.is_empty(), "nobody wrote the rows {stored:?}");
        Ok(())
    }
}
