//! The kinds of fault and the seeded bugs, by the names that the command line takes.

use std::fmt;

use history::Workload;
use raftstore::failpoints::*;
use table::failpoints::*;

/// Each breaks one promise, to show that the harness notices.
pub const BUGS: [&str; 7] = [
    BUG_SKIP_SYNC,
    BUG_SKIP_QUORUM,
    BUG_SKIP_SWEEP_RECHECK,
    BUG_IGNORE_TOKEN,
    BUG_IGNORE_BOUND,
    BUG_APPLY_RETRIES,
    BUG_SKIP_GUARDS,
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    KillOne,
    KillLeader,
    KillAll,
    Pause,
    Partition(Split),
    Delay,
    ClockSkew,
    ClockJump,
    Crash(&'static str),
    SlowSweeps,
    PowerCut,
    DiskFull,
    SyncError,
    FlushError,
    Member(Resize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resize {
    Add,
    Remove,
    /// Either of those, and a node is killed while replicas move.
    Kill,
    /// A node dies, and is removed without coming back.
    Lose,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Split {
    Minority,
    LeaderAlone,
    /// Two halves that both reach one node, and not each other.
    Bridge,
    OneWay,
}

impl Fault {
    pub const ALL: [Self; 33] = [
        Self::KillOne,
        Self::KillLeader,
        Self::KillAll,
        Self::Pause,
        Self::Partition(Split::Minority),
        Self::Partition(Split::LeaderAlone),
        Self::Partition(Split::Bridge),
        Self::Partition(Split::OneWay),
        Self::Delay,
        Self::ClockSkew,
        Self::ClockJump,
        Self::Crash(BEFORE_SYNC),
        Self::Crash(AFTER_SYNC),
        Self::Crash(BEFORE_APPLY),
        Self::Crash(AFTER_APPLY),
        Self::Crash(BEFORE_FLUSH),
        Self::Crash(AFTER_FLUSH),
        Self::Crash(BEFORE_LOG_CUT),
        Self::Crash(AFTER_LOG_CUT),
        Self::Crash(SNAPSHOT_SENDING),
        Self::Crash(SNAPSHOT_RECEIVED),
        Self::Crash(BEFORE_SNAPSHOT_INSTALL),
        Self::Crash(AFTER_SNAPSHOT_INSTALL),
        Self::Crash(BEFORE_SWEEP),
        Self::SlowSweeps,
        Self::PowerCut,
        Self::DiskFull,
        Self::SyncError,
        Self::FlushError,
        Self::Member(Resize::Add),
        Self::Member(Resize::Remove),
        Self::Member(Resize::Kill),
        Self::Member(Resize::Lose),
    ];

    /// The faults that `name` stands for: one, a family such as `kill`, `all` or `none`. A family
    /// leaves out what `workloads` give no chance to land.
    pub fn named(name: &str, workloads: &[Workload]) -> Result<Vec<Self>, String> {
        let name = name.to_lowercase();
        if let Some(fault) = Self::ALL.into_iter().find(|fault| fault.to_string() == name) {
            return Ok(vec![fault]);
        }
        let sweeps = workloads.iter().any(|it| matches!(it, Workload::Ttl | Workload::TtlCounters));
        let family: Vec<_> = Self::ALL
            .into_iter()
            .filter(|fault| name == "all" || fault.to_string().starts_with(&format!("{name}:")))
            .filter(|fault| {
                sweeps || !matches!(fault, Self::SlowSweeps | Self::Crash(BEFORE_SWEEP))
            })
            .collect();
        if family.is_empty() && name != "none" {
            let names = Self::ALL.map(|fault| fault.to_string()).join(", ");
            return Err(format!(
                "unknown fault '{name}': choose all, none, a family such as kill, or {names}"
            ));
        }
        Ok(family)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::KillOne => "kill:one",
            Self::KillLeader => "kill:leader",
            Self::KillAll => "kill:all",
            Self::Pause => "pause",
            Self::Partition(Split::Minority) => "partition:minority",
            Self::Partition(Split::LeaderAlone) => "partition:leader",
            Self::Partition(Split::Bridge) => "partition:bridge",
            Self::Partition(Split::OneWay) => "partition:one-way",
            Self::Delay => "delay",
            Self::ClockSkew => "clock:skew",
            Self::ClockJump => "clock:jump",
            Self::Crash(point) => return write!(f, "crash:{point}"),
            Self::SlowSweeps => "slow-sweeps",
            Self::PowerCut => "disk:power-cut",
            Self::DiskFull => "disk:full",
            Self::SyncError => "disk:sync-error",
            Self::FlushError => "disk:flush-error",
            Self::Member(Resize::Add) => "member:add",
            Self::Member(Resize::Remove) => "member:remove",
            Self::Member(Resize::Kill) => "member:kill",
            Self::Member(Resize::Lose) => "member:lose",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_fault_or_a_family() {
        let named = |name| Fault::named(name, &Workload::ALL);
        for fault in Fault::ALL {
            assert_eq!(Fault::named(&fault.to_string(), &[]), Ok(vec![fault]));
        }
        assert_eq!(named("Clock"), Ok(vec![Fault::ClockSkew, Fault::ClockJump]));
        assert_eq!(named("all"), Ok(Fault::ALL.into()));
        assert_eq!(named("none"), Ok(Vec::new()));
        assert!(named("kil").unwrap_err().contains("kill:one"));
    }

    #[test]
    fn a_family_has_no_faults_for_sweeps_unless_rows_expire() {
        let faults = Fault::named("all", &[Workload::Set]).unwrap();
        assert!(!faults.contains(&Fault::SlowSweeps) && faults.contains(&Fault::Pause));
    }
}
