//! A short, seeded set of fault runs, and the proof that the harness can fail.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use history::{Level, Rule, Verdicts, Workload};
use integration::harness::{Fault, HISTORY_FILE, Outcome, Protocol, REPORT_FILE, Run};

const BINARY: &str = env!("CARGO_BIN_EXE_ebb-faults");
/// The folders of runs that failed a test stay here.
const OUT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/fault-runs");
/// Only ever spent by a test that fails.
const PATIENCE: Duration = Duration::from_secs(300);

/// One turn for each fault, on three nodes.
fn plan(workloads: &[Workload], faults: &[&str]) -> Result<Run> {
    let named = faults.iter().map(|name| Fault::named(name, workloads));
    let faults = named.collect::<Result<Vec<_>, _>>().map_err(anyhow::Error::msg)?.concat();
    let (workloads, protocol) = (workloads.into(), Protocol::Sql);
    Ok(Run { workloads, protocol, faults, nodes: 3, duration: Duration::ZERO, seed: 1, bug: None })
}

async fn perform(run: &Run) -> Result<Outcome> {
    run.perform(Path::new(BINARY), Path::new(OUT), &|line| println!("{line}")).await
}

fn expect(run: &Run, outcome: Outcome, holds: impl Fn(&Verdicts) -> bool) -> Result<()> {
    let Outcome { dir, verdicts, .. } = outcome;
    ensure!(holds(&verdicts), "{verdicts}\nSee {}\nRerun: {}", dir.display(), run.command());
    Ok(fs::remove_dir_all(dir)?)
}

/// A seed does not fix the timing, so a run can miss what it is after. This tries the next seeds
/// until one `shows` it. No run may break a rule unless it has a bug.
async fn until_shown(mut run: Run, shows: impl Fn(&Verdicts) -> bool) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let outcome = perform(&run).await?;
        let is_shown = shows(&outcome.verdicts);
        expect(&run, outcome, |verdicts| run.bug.is_some() || verdicts.passed())?;
        if is_shown {
            return Ok(());
        }
        run.seed += 1;
    }
    bail!("not shown in {PATIENCE:?}, up to: {}", run.command())
}

async fn catches(bug: &str, workload: Workload, fault: &str, rule: Rule) -> Result<()> {
    let run = Run { bug: Some(bug.into()), ..plan(&[workload], &[fault])? };
    until_shown(run, |verdicts| verdicts.broken().contains(&rule)).await
}

/// Whether each guarantee met operations to judge, at each level that promises it.
fn judges_every_promise(verdicts: &Verdicts) -> bool {
    use Level::*;
    use Rule::*;
    let with_token = &[Strong, BoundedStaleness, Weak, Session];
    let by_level: [(&[Rule], &[Level]); 7] = [
        (&[Linearizable, Fresh], &[Strong]),
        (&[VersionBound], &[BoundedStaleness]),
        (&[TimeBound, Window], &[BoundedStaleness, Weak]),
        (&[SessionOrder], &[Session]),
        (&[Converge], &[Eventual]),
        (&[Prefix, MonotonicWrites], &Level::ALL),
        (&[MonotonicReads, ReadYourWrites], with_token),
    ];
    let of_expiry = [LiveRowKept, Refresh, ExpiredRowHidden, NoResurrection, TtlCounters];
    let judges = |rules: &[Rule], level| rules.iter().all(|&it| verdicts.checks(it, level) > 0);
    by_level.iter().all(|(rules, levels)| levels.iter().all(|&it| judges(rules, Some(it))))
        && judges(&of_expiry, None)
        && judges(&[Set, Counter, BankTotal, Checksums], None)
}

#[tokio::test]
async fn every_workload_keeps_its_promises_through_crashes() -> Result<()> {
    let faults = ["kill:leader", "crash:after-snapshot-install", "disk:power-cut", "disk:full"];
    let run = plan(&Workload::ALL, &faults)?;
    expect(&run, perform(&run).await?, Verdicts::passed)
}

#[tokio::test]
async fn the_promises_hold_over_obkv_too() -> Result<()> {
    use Workload::{Counter, Register, Set, Ttl, TtlCounters};
    let faults = ["kill:leader", "partition:leader", "slow-sweeps"];
    let run = Run {
        protocol: Protocol::Obkv,
        ..plan(&[Register, Set, Counter, Ttl, TtlCounters], &faults)?
    };
    expect(&run, perform(&run).await?, Verdicts::passed)
}

#[tokio::test]
async fn a_broken_network_makes_only_the_weaker_levels_stale() -> Result<()> {
    let run = plan(&Workload::ALL, &["partition:leader", "pause", "delay", "clock:jump"])?;
    let is_stale = |verdicts: &Verdicts| verdicts.anomalies(Rule::Fresh, Level::Eventual) > 0;
    until_shown(run, |verdicts| is_stale(verdicts) && judges_every_promise(verdicts)).await
}

#[tokio::test]
async fn every_workload_keeps_its_promises_while_nodes_come_and_go() -> Result<()> {
    let run = plan(&Workload::ALL, &["member:kill", "member:lose"])?;
    expect(&run, perform(&run).await?, Verdicts::passed)
}

#[test]
fn a_size_that_cannot_be_run_is_refused_before_a_folder_is_made() -> Result<()> {
    let out = tempfile::tempdir()?;
    for nodes in ["0", "7"] {
        let output =
            Command::new(BINARY).args(["run", "--nodes", nodes]).current_dir(&out).output()?;
        assert_eq!(output.status.code(), Some(2));
        assert!(String::from_utf8(output.stderr)?.contains("a run has 1 to 6 nodes"));
    }
    assert_eq!(fs::read_dir(&out)?.count(), 0);
    Ok(())
}

#[tokio::test]
async fn an_acknowledgement_before_the_sync_is_caught() -> Result<()> {
    catches("skip-sync", Workload::Set, "disk:power-cut", Rule::Set).await
}

#[tokio::test]
async fn a_read_without_the_quorum_is_caught() -> Result<()> {
    catches("skip-quorum", Workload::Register, "partition:leader", Rule::Linearizable).await
}

#[tokio::test]
async fn a_sweep_without_its_second_check_is_caught() -> Result<()> {
    catches("skip-sweep-recheck", Workload::Ttl, "slow-sweeps", Rule::Refresh).await
}

#[tokio::test]
async fn an_ignored_token_is_caught() -> Result<()> {
    catches("ignore-token", Workload::Session, "partition:minority", Rule::ReadYourWrites).await
}

#[tokio::test]
async fn an_ignored_bound_is_caught() -> Result<()> {
    catches("ignore-bound", Workload::Staleness, "partition:minority", Rule::VersionBound).await
}

#[tokio::test]
async fn a_retry_that_is_applied_twice_is_caught() -> Result<()> {
    catches("apply-retries", Workload::Counter, "crash:after-apply", Rule::Counter).await
}

#[tokio::test]
async fn an_ignored_token_or_bound_is_caught_through_the_document_api() -> Result<()> {
    let fault = "partition:minority";
    catches("ignore-token", Workload::DocumentSession, fault, Rule::ReadYourWrites).await?;
    catches("ignore-bound", Workload::DocumentStaleness, fault, Rule::VersionBound).await
}

#[tokio::test]
async fn a_commit_of_a_script_whose_reads_are_outdated_is_caught() -> Result<()> {
    catches("skip-guards", Workload::Bank, "delay", Rule::BankTotal).await
}

/// A lone node has no traffic for a partition to stop.
#[test]
fn a_run_whose_faults_did_not_happen_fails_and_so_does_its_saved_history() -> Result<()> {
    let out = tempfile::tempdir()?;
    let fails = |line: &str| {
        let output = Command::new(BINARY).args(line.split(' ')).current_dir(&out).output()?;
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        let failed: Vec<_> = printed.lines().filter(|line| line.starts_with("FAILED ")).collect();
        let is_for_faults = matches!(failed[..], [line] if line.contains("fault had an effect"));
        ensure!(output.status.code() == Some(1) && is_for_faults, "{printed}");
        Ok(printed)
    };
    let run = "run --workload set --faults partition:minority --nodes 1 --duration 1s --seed 7";
    assert!(fails(run)?.contains(run), "the command that reruns it is not printed");

    let report = out.path().join("fault-runs/seed-7").join(REPORT_FILE);
    fs::remove_file(&report)?;
    fails(&format!("check fault-runs/seed-7/{HISTORY_FILE}"))?;
    assert!(fs::read_to_string(report)?.contains(run));
    Ok(())
}
