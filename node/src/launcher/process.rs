//! A process that is known by the lock it holds, whoever started it.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::time::{Instant, sleep};

use super::POLL_INTERVAL;
use crate::lock;

const EXIT_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a dead process's parent gets to reap it. In a container it may never do so.
const REAP_TIMEOUT: Duration = Duration::from_millis(250);

#[derive(Debug)]
pub struct Process {
    pub pid: Pid,
    lock_file: PathBuf,
}

impl Process {
    pub(crate) fn holding(lock_file: PathBuf) -> Result<Option<Self>> {
        let holder = lock::holder(&lock_file);
        let holder = holder.with_context(|| format!("cannot inspect {}", lock_file.display()))?;
        Ok(holder.map(|pid| Self { pid, lock_file }))
    }

    /// Does nothing once the process has ended, and does not wait for the signal's effect.
    pub fn signal(&self, signal: Signal) -> Result<()> {
        if self.has_ended()? {
            return Ok(());
        }
        match kill(self.pid, signal) {
            Ok(()) | Err(Errno::ESRCH) => Ok(()),
            Err(errno) => bail!("cannot signal process {}: {}", self.pid, errno.desc()),
        }
    }

    /// Asks it to stop, and kills it if it does not.
    pub async fn stop(&self) -> Result<()> {
        self.signal(Signal::SIGTERM)?;
        // A paused process sees no SIGTERM.
        self.signal(Signal::SIGCONT)?;
        if self.ends_in_time().await? { Ok(()) } else { self.kill().await }
    }

    pub async fn kill(&self) -> Result<()> {
        self.signal(Signal::SIGKILL)?;
        ensure!(self.ends_in_time().await?, "process {} does not die", self.pid);
        Ok(())
    }

    fn has_ended(&self) -> io::Result<bool> {
        Ok(lock::holder(&self.lock_file)? != Some(self.pid))
    }

    async fn ends_in_time(&self) -> io::Result<bool> {
        let ended = holds_within(EXIT_TIMEOUT, || self.has_ended()).await?;
        // Its lock goes a moment before its ports do.
        holds_within(REAP_TIMEOUT, || Ok(kill(self.pid, None).is_err())).await?;
        Ok(ended)
    }
}

async fn holds_within(limit: Duration, holds: impl Fn() -> io::Result<bool>) -> io::Result<bool> {
    let deadline = Instant::now() + limit;
    while !holds()? {
        if Instant::now() >= deadline {
            return Ok(false);
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(true)
}
