//! How long a tablet's writes pause when its leader is killed.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use integration::{TestCluster, eventually};
use tokio::time::Instant;

const KILLS: usize = 5;

/// Shortest first.
pub struct Pauses(Vec<Duration>);

/// A pause runs from just before the kill until a surviving node acknowledges a write that was
/// sent after it.
pub async fn measure(binary: &Path) -> Result<Pauses> {
    const WRITE: &str = "UPDATE failover SET n = n + 1 WHERE id = 1";
    let cluster = TestCluster::up(binary, 3, &[]).await?;
    let mut session = cluster.session(cluster.meta_leader().await?).await?;
    session.run("CREATE TABLE failover (id INT PRIMARY KEY, n BIGINT)").await?;
    session.run("INSERT INTO failover VALUES (1, 0)").await?;

    let mut pauses = Vec::new();
    for _ in 0..KILLS {
        let leader = eventually(async || {
            session.run(WRITE).await?;
            cluster.tablet_leaders(&mut session, "failover").await?.pop().context("no leader")
        });
        let leader = leader.await?;
        session = cluster.session(cluster.neighbour(leader)).await?;
        session.run(WRITE).await?;

        let killed_at = Instant::now();
        cluster.kill(leader).await?;
        eventually(async || session.run(WRITE).await).await?;
        let pause = killed_at.elapsed();
        eprintln!("  failover: writes resumed {pause:.2?} after node {leader} was killed");
        pauses.push(pause);
        cluster.start(leader).await?;
    }
    cluster.finish()?;
    pauses.sort();
    Ok(Pauses(pauses))
}

impl fmt::Display for Pauses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (median, longest) = (self.0[KILLS / 2], self.0[KILLS - 1]);
        write!(f, "Ebb's writes pause when their leader is killed: ")?;
        write!(f, "median {median:.2?}, longest {longest:.2?}, of {KILLS} kills")
    }
}
