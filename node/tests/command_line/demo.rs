//! `ebb demo`

use std::fs;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::sandbox::Sandbox;

#[test]
fn the_demo_shows_the_example_and_a_failover_and_can_keep_its_cluster() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let printed = sandbox.ebb("demo --keep")?;
    let stop = &printed[printed.rfind("cluster down").context("no command to stop it")?..];
    let status = sandbox.ebb(&stop.trim_end().replacen("down", "status --json", 1));
    sandbox.ebb(stop.trim_end())?;
    assert_eq!(status?.matches(r#""ready":true"#).count(), 3);

    let mut rest = printed.as_str();
    for step in
        ["TRIGGER TTL", "TTL_TASKS", "HISTORY", "FINISHED", "Empty set", "was killed", "| k4 |"]
    {
        (_, rest) = rest.split_once(step).with_context(|| format!("no '{step}' in\n{printed}"))?;
    }
    Ok(())
}

#[test]
fn ctrl_c_leaves_no_process_and_no_file() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let mut demo = sandbox.spawn("demo")?;
    let printed = demo.read_until("3. Wait")?;
    let node_rows = printed.lines().filter(|line| line.contains("127.0.0.1"));
    let pids: Vec<i32> =
        node_rows.filter_map(|row| row.split('|').nth(3)?.trim().parse().ok()).collect();
    assert_eq!(pids.len(), 3, "{printed}");

    assert!(!demo.end_by(Signal::SIGINT)?.success());
    assert!(pids.iter().all(|pid| kill(Pid::from_raw(*pid), None).is_err()));
    assert_eq!(fs::read_dir(sandbox.path(""))?.count(), 0);
    Ok(())
}
