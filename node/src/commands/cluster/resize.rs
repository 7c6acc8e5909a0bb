//! `ebb cluster add` and `remove`, and their progress.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use cluster_config::NodeId;
use indicatif::{ProgressBar, ProgressStyle};
use table::catalog::NodeState;

use crate::commands::say;
use crate::launcher::{LocalCluster, NodeStatus, Port, State, Status};
use crate::signals;

/// The least time between two lines, where there is no terminal to redraw.
const LINE_INTERVAL: Duration = Duration::from_secs(1);

pub async fn add(mut cluster: LocalCluster, zone: Option<&str>) -> Result<()> {
    if let Some(node) = cluster.layout.taken_up_by(zone) {
        say(format!("Going on with node {node}, whose addition was interrupted."));
    }
    let mut progress = Progress::new()?;
    let node = interruptible(cluster.add(zone, &mut |status| progress.show(status))).await?;
    drop(progress);
    say(cluster.status().await?.grid());
    say(format!("Node {node} is serving on {}.", cluster.layout.address(node, Port::Sql)));
    Ok(())
}

pub async fn remove(mut cluster: LocalCluster, node: NodeId) -> Result<()> {
    let mut progress = Progress::new()?;
    let was_member = interruptible(cluster.remove(node, &mut |it| progress.show(it))).await?;
    drop(progress);
    if was_member {
        say(cluster.status().await?.grid());
        say(format!("Node {node} is removed, and its folder is deleted."));
    } else {
        say(format!("Node {node} was already removed."));
    }
    Ok(())
}

async fn interruptible<T>(change: impl Future<Output = Result<T>>) -> Result<T> {
    let stop_requested = signals::stop_requested()?;
    tokio::select! {
        outcome = change => outcome,
        () = stop_requested => bail!("interrupted: run the same command again to finish"),
    }
}

struct Progress {
    bar: Option<ProgressBar>,
    /// The most tablets that were left at any time.
    most_left: usize,
    last_line: Option<(String, Instant)>,
}

impl Progress {
    fn new() -> Result<Self> {
        let style = ProgressStyle::with_template("{bar:30} {elapsed:>3} {wide_msg}")?;
        let bar = io::stderr().is_terminal().then(|| ProgressBar::new(1).with_style(style));
        Ok(Self { bar, most_left: 0, last_line: None })
    }

    fn show(&mut self, status: &Status) {
        let (left, line) = (status.moves.len() + status.moves_planned, describe(status));
        self.most_left = self.most_left.max(left);
        if let Some(bar) = &self.bar {
            bar.set_length(self.most_left.max(1) as u64);
            bar.set_position((self.most_left - left) as u64);
            bar.set_message(line);
        } else if self.is_news(&line) {
            say(&line);
            self.last_line = Some((line, Instant::now()));
        }
    }

    fn is_news(&self, line: &str) -> bool {
        let last = self.last_line.as_ref();
        last.is_none_or(|(last, at)| last != line && at.elapsed() >= LINE_INTERVAL)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}

/// What is going on, and what may hold it up.
pub fn describe(status: &Status) -> String {
    let mut line = match (status.meta_leader, status.moves.len(), status.moves_planned) {
        (None, ..) => "Waiting for a meta leader.".to_owned(),
        (_, 0, 0) => "Waiting for the cluster to settle.".to_owned(),
        (_, moving, planned) => format!("Moving tablets: {moving} under way, {planned} to come."),
    };
    for node in &status.nodes {
        let trouble = match node.state {
            State::Down => "is down",
            State::Unresponsive => "does not answer",
            State::Up if node.is_cut_off() => "is cut off",
            State::Up if node.disk_is_low => "is short of disk",
            State::Up => continue,
        };
        line += &format!(" Node {} {trouble}.", node.id);
    }
    let is_leaving = |node: &NodeStatus| node.membership == Some(NodeState::Deleting);
    let is_unfit = |node: &NodeStatus| node.state != State::Up || node.disk_is_low;
    if status.moves.is_empty()
        && status.nodes.iter().any(is_leaving)
        && status.nodes.iter().any(|node| is_unfit(node) && !is_leaving(node))
    {
        line += " The removal needs three other nodes that are up and have room.";
    }
    line
}
