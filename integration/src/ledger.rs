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

    /// A write counts as unknown while it is under way, so this may be cancelled at any point.
    pub async fn write_row(&self, session: &mut Session) -> Outcome {
        let id = self.rows.borrow().len();
        self.rows.borrow_mut().push(Row { insert: Outcome::Unknown, increment: Outcome::Refused });
        let insert =
            Outcome::of(&session.run(&format!("INSERT INTO ledger VALUES ({id}, 0)")).await);
        self.rows.borrow_mut()[id].insert = insert;
        if insert != Outcome::Acknowledged {
            return insert;
        }

        self.rows.borrow_mut()[id].increment = Outcome::Unknown;
        let update = format!("UPDATE ledger SET n = n + 1 WHERE id = {id}");
        let increment = Outcome::of(&session.run(&update).await);
        self.rows.borrow_mut()[id].increment = increment;
        self.acknowledged.update(|rows| rows + u64::from(increment == Outcome::Acknowledged));
        increment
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
