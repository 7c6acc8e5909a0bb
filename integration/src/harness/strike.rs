//! One fault, from its beginning until it is time to heal.
//!
//! Evidence is something observed, never the fact that an order was given: a process that is gone
//! or silent, traffic that the proxy held, or a line that the node logged as the fault hit it.

use std::time::Duration;

use anyhow::Result;
use cluster_config::NodeId;
use ebb::launcher::{self, Break, State, Status};
use fastrand::Rng;
use raftstore::failpoints::*;
use table::failpoints::BEFORE_SWEEP;
use tokio::time::{Instant, sleep};

use super::fault::{Fault, Split};
use super::stage::Stage;
use crate::POLL_INTERVAL;
use crate::steering::{LANDED, Steering, Trap};

/// From well past an election timeout and the staleness bound, to past the peers' ping timeout.
const HOLD_MS: std::ops::Range<u64> = 2_000..6_000;
/// How long a trap waits for the node to walk into it.
const TRAP_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a fault that has landed gets to play out.
const AFTERMATH: Duration = Duration::from_millis(500);
const ELECTION_TIME: Duration = Duration::from_secs(2);
const YEAR_MS: i64 = 365 * 86_400_000;
const FLUSH_FAILED: &str = "a failpoint broke the disk";

pub type Evidence = Option<String>;

pub struct Strike {
    fault: Fault,
    victims: Vec<NodeId>,
    others: Vec<NodeId>,
    hold: Duration,
    rng: Rng,
}

impl Strike {
    pub fn aim(fault: Fault, status: &Status, mut rng: Rng) -> Self {
        let mut nodes: Vec<_> = status.nodes.iter().map(|node| node.id).collect();
        rng.shuffle(&mut nodes);
        let busiest = status.nodes.iter().max_by_key(|node| node.leaders).map(|node| node.id);
        let leader = if rng.bool() { status.meta_leader.or(busiest) } else { busiest };
        if matches!(fault, Fault::KillLeader | Fault::Partition(Split::LeaderAlone)) {
            nodes.sort_by_key(|&node| Some(node) != leader);
        }
        let victims = match fault {
            Fault::KillAll | Fault::PowerCut | Fault::SlowSweeps => nodes.len(),
            Fault::Partition(Split::Minority | Split::Bridge) => ((nodes.len() - 1) / 2).max(1),
            _ => 1,
        };
        let others = nodes.split_off(victims);
        Self { fault, victims: nodes, others, hold: Duration::from_millis(rng.u64(HOLD_MS)), rng }
    }

    pub fn target(&self) -> String {
        listed(&self.victims)
    }

    pub async fn land(mut self, stage: &mut Stage) -> Result<Evidence> {
        match self.fault {
            Fault::KillOne | Fault::KillLeader => self.kill(stage, self.hold / 2).await,
            Fault::KillAll => self.kill(stage, Duration::ZERO).await,
            Fault::Pause => self.pause(stage).await,
            Fault::Partition(split) => {
                let cuts = self.cuts(split);
                self.disturb_network(stage, cuts).await
            }
            Fault::Delay => {
                let (node, ms) = (self.victims[0], self.rng.u32(100..1_500));
                self.disturb_network(stage, vec![launcher::Fault::Lagging { node, ms }]).await
            }
            // From within `max_clock_offset`, where the node trusts its clock, to beyond it.
            Fault::ClockSkew => self.move_clock(stage, 100..2_000, 1).await,
            Fault::ClockJump => self.move_clock(stage, 60_000..YEAR_MS, 4).await,
            Fault::Crash(point) => self.crash(stage, point).await,
            Fault::SlowSweeps => self.slow_sweeps(stage).await,
            Fault::PowerCut => self.break_disk(stage, Trap::PowerCut, LANDED).await,
            Fault::DiskFull => self.break_disk(stage, Trap::DiskFull, LANDED).await,
            Fault::SyncError => self.break_disk(stage, Trap::SyncError, LANDED).await,
            Fault::FlushError => self.break_disk(stage, Trap::FlushError, FLUSH_FAILED).await,
            Fault::Member(_) => unreachable!("a resizer lands it"),
        }
    }

    async fn kill(&self, stage: &mut Stage, downtime: Duration) -> Result<Evidence> {
        let killed = stage.kill(&self.victims).await?;
        sleep(downtime).await;
        Ok((!killed.is_empty()).then(|| format!("{} died", listed(&killed))))
    }

    async fn pause(&self, stage: &Stage) -> Result<Evidence> {
        let node = self.victims[0];
        stage.cluster.pause(node).await?;
        let (status, ()) = tokio::join!(stage.cluster.status(), sleep(self.hold));
        let is_silent = status?.node(node).is_some_and(|it| it.state == State::Unresponsive);
        Ok(is_silent.then(|| format!("node {node} answered no health check")))
    }

    fn cuts(&mut self, split: Split) -> Vec<launcher::Fault> {
        // A reset closes the connections of both directions, so it cannot go one way.
        let by =
            if self.rng.bool() || split == Split::OneWay { Break::Stall } else { Break::Reset };
        let directions: &[bool] = match split {
            Split::OneWay if self.rng.bool() => &[true],
            Split::OneWay => &[false],
            _ => &[true, false],
        };
        let bridges = usize::from(split == Split::Bridge);
        let mut cuts = Vec::new();
        for &victim in &self.victims {
            for &other in self.others.iter().skip(bridges) {
                for &outwards in directions {
                    let (node, to) = if outwards { (victim, other) } else { (other, victim) };
                    cuts.push(launcher::Fault::Cut { node, to, by });
                }
            }
        }
        cuts
    }

    async fn disturb_network(
        &self,
        stage: &Stage,
        faults: Vec<launcher::Fault>,
    ) -> Result<Evidence> {
        let before = stage.cluster.effects().await?;
        for fault in faults {
            stage.cluster.impose(fault).await?;
        }
        sleep(self.hold).await;
        let after = stage.cluster.effects().await?;
        let effects = [
            (after.stalls - before.stalls, "connections stalled"),
            (after.resets - before.resets, "connections reset"),
            (after.delayed_bytes - before.delayed_bytes, "bytes delayed"),
        ];
        Ok(tally(&effects))
    }

    /// Each move goes the other way from the last.
    async fn move_clock(
        &mut self,
        stage: &Stage,
        offsets_ms: std::ops::Range<i64>,
        moves: u32,
    ) -> Result<Evidence> {
        let mut sign = if self.rng.bool() { 1 } else { -1 };
        for _ in 0..moves {
            let clock_offset_ms = sign * self.rng.i64(offsets_ms.clone());
            stage.steer(&self.victims, &Steering { clock_offset_ms, ..stage.calm.clone() }).await?;
            sleep(self.hold / moves).await;
            sign = -sign;
        }
        await_line(stage, LANDED).await
    }

    async fn crash(&self, stage: &Stage, point: &'static str) -> Result<Evidence> {
        let (trap, victim) = (Trap::Crash(point.into()), self.victims[0]);
        match point {
            BEFORE_FLUSH | AFTER_FLUSH | BEFORE_LOG_CUT | AFTER_LOG_CUT => {
                set_trap(stage, &self.victims, trap).await?;
                stage.freeze(victim).await;
            }
            SNAPSHOT_SENDING
            | SNAPSHOT_RECEIVED
            | BEFORE_SNAPSHOT_INSTALL
            | AFTER_SNAPSHOT_INSTALL => {
                // The others cut their logs while it is away, so it needs snapshots.
                stage
                    .cluster
                    .impose(launcher::Fault::Isolated { node: victim, by: Break::Reset })
                    .await?;
                sleep(ELECTION_TIME).await;
                stage.freeze(*self.others.first().unwrap_or(&victim)).await;
                sleep(self.hold / 2).await;
                let trapped = if point == SNAPSHOT_SENDING { &self.others } else { &self.victims };
                set_trap(stage, trapped, trap).await?;
                stage.cluster.heal().await?;
            }
            // Only leaders sweep, and any node may be one.
            BEFORE_SWEEP => set_trap(stage, &stage.nodes(), trap).await?,
            _ => set_trap(stage, &self.victims, trap).await?,
        }
        await_line(stage, LANDED).await
    }

    async fn slow_sweeps(&self, stage: &Stage) -> Result<Evidence> {
        set_trap(stage, &self.victims, Trap::SlowSweeps).await?;
        sleep(self.hold).await;
        await_line(stage, LANDED).await?;
        Ok(tally(&[(stage.count_in_logs(LANDED)? as u64, "sweeps held")]))
    }

    /// A node may stop when its disk fails. One that has not is killed, to test its recovery too.
    async fn break_disk(&self, stage: &mut Stage, trap: Trap, sign: &str) -> Result<Evidence> {
        let needs_flush = trap == Trap::FlushError;
        set_trap(stage, &self.victims, trap).await?;
        if needs_flush {
            stage.freeze(self.victims[0]).await;
        }
        let landed = await_line(stage, sign).await?;
        sleep(AFTERMATH).await;
        stage.kill(&self.victims).await?;
        for &node in &self.victims {
            if stage.log(node)?.contains(sign) {
                stage.excuse(node);
            }
        }
        Ok(landed)
    }
}

async fn set_trap(stage: &Stage, nodes: &[NodeId], trap: Trap) -> Result<()> {
    stage.steer(nodes, &Steering { trap: Some(trap), ..stage.calm.clone() }).await
}

/// Waits for a node to log `sign`, and quotes the line.
async fn await_line(stage: &Stage, sign: &str) -> Result<Evidence> {
    let deadline = Instant::now() + TRAP_TIMEOUT;
    while Instant::now() < deadline {
        for node in stage.nodes() {
            let log = stage.log(node)?;
            if let Some(line) = log.find(sign).and_then(|at| log[at..].lines().next()) {
                return Ok(Some(format!("node {node}: {}", line.trim_start_matches(LANDED))));
            }
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(None)
}

/// The counts that are not zero, in words.
pub fn tally(counts: &[(u64, &str)]) -> Option<String> {
    let seen = counts.iter().filter(|(count, _)| *count > 0);
    let seen: Vec<_> = seen.map(|(count, what)| format!("{what}: {count}")).collect();
    (!seen.is_empty()).then(|| seen.join(", "))
}

fn listed(nodes: &[NodeId]) -> String {
    let mut ids: Vec<_> = nodes.iter().map(NodeId::to_string).collect();
    ids.sort();
    format!("node{} {}", if ids.len() == 1 { "" } else { "s" }, ids.join(", "))
}
