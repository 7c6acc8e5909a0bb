//! The memory, processor time and disk that a node takes, as the operating system reports them.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use anyhow::{Context, Result};
use nix::unistd::Pid;

pub fn resident_bytes(pid: Pid) -> Result<u64> {
    let report = if cfg!(target_os = "linux") {
        let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
        status.split_once("VmRSS:").context("no VmRSS")?.1.to_owned()
    } else {
        ps("rss", pid)?
    };
    let kibibytes: u64 = report.split_whitespace().next().context("no size")?.parse()?;
    Ok(kibibytes << 10)
}

/// In the process's own code and in the kernel, since it started.
pub fn cpu_time(pid: Pid) -> Result<Duration> {
    if cfg!(target_os = "linux") {
        // Fields 14 and 15, in hundredths of a second. The name, which is field 2, may have spaces.
        let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
        let times = stat.rsplit_once(") ").context("no name")?.1.split(' ').skip(11).take(2);
        let hundredths = times.map(str::parse::<u64>).sum::<Result<u64, _>>()?;
        return Ok(Duration::from_millis(10 * hundredths));
    }
    let add = |seconds: f64, part: &str| anyhow::Ok(60.0 * seconds + part.parse::<f64>()?);
    Ok(Duration::from_secs_f64(ps("time", pid)?.trim().split(':').try_fold(0.0, add)?))
}

fn ps(field: &str, pid: Pid) -> Result<String> {
    let mut ps = Command::new("ps");
    ps.args(["-o", &format!("{field}="), "-p", &pid.to_string()]);
    Ok(String::from_utf8(ps.output()?.stdout)?)
}

pub fn bytes_under(path: &Path) -> io::Result<u64> {
    let metadata = fs::symlink_metadata(path)?;
    if !metadata.is_dir() {
        return Ok(metadata.len());
    }
    fs::read_dir(path)?.map(|entry| bytes_under(&entry?.path())).sum()
}
