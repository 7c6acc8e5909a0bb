//! The `ebb` command with a clock, a disk and failpoints that follow a [`Steering`].
//!
//! This is the only code that switches a failpoint on or replaces a seam, and the `ebb` binary
//! does not link it.

mod disk;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::thread;
use std::time::Duration;

use cluster_config::Timestamp;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use parking_lot::Mutex;
use raftstore::failpoints::BEFORE_FLUSH;
use raftstore::{Seams, SystemClock, WallClock};
use table::failpoints::BEFORE_SWEEP;

use crate::steering::{DYING, LANDED, Steering, Trap};
use disk::VolatileDisk;

const POLL_INTERVAL: Duration = Duration::from_millis(20);
const SWEEP_HOLD_MS_MAX: u64 = 200;

pub fn main() -> ExitCode {
    let mut seams = Seams::default();
    if let Some(data_dir) = std::env::args_os().skip_while(|word| word != "--data-dir").nth(1) {
        let helm = Arc::new(Helm { data_dir: data_dir.into(), ..Helm::default() });
        helm.follow();
        seams.clock = helm.clone();
        seams.disk = Arc::new(VolatileDisk(helm.clone()));
        thread::spawn(move || {
            loop {
                thread::sleep(POLL_INTERVAL);
                helm.follow();
            }
        });
    }
    ebb::main(seams)
}

#[derive(Default)]
struct Helm {
    data_dir: PathBuf,
    steering: Mutex<Steering>,
    last_clock_offset_ms: AtomicI64,
}

impl Helm {
    fn follow(self: &Arc<Self>) {
        let Some(wanted) = Steering::load(&self.data_dir) else { return };
        let mut steering = self.steering.lock();
        if *steering != wanted {
            fail::list().into_iter().for_each(|(name, _)| fail::remove(name));
            self.set_failpoints(&wanted).expect("the actions are well formed");
            log(&wanted.receipt());
            *steering = wanted;
        }
    }

    fn set_failpoints(self: &Arc<Self>, steering: &Steering) -> Result<(), String> {
        if let Some(bug) = &steering.bug {
            fail::cfg(bug, "return")?;
        }
        match &steering.trap {
            Some(Trap::Crash(point)) => {
                let (helm, name) = (self.clone(), point.clone());
                fail::cfg_callback(point, move || {
                    helm.if_set(&Trap::Crash(name.clone()), || die(&format!("at {name}")));
                })
            }
            Some(Trap::SlowSweeps) => fail::cfg_callback(BEFORE_SWEEP, || {
                log(&format!("{LANDED}held a sweep"));
                thread::sleep(Duration::from_millis(fastrand::u64(..SWEEP_HOLD_MS_MAX)));
            }),
            Some(Trap::FlushError) => fail::cfg(BEFORE_FLUSH, "return"),
            Some(Trap::PowerCut | Trap::DiskFull | Trap::SyncError) | None => Ok(()),
        }
    }

    /// Springs under the lock, so that no trap goes off after the receipt that lifts it.
    fn if_set<T>(&self, trap: &Trap, spring: impl FnOnce() -> T) -> Option<T> {
        let steering = self.steering.lock();
        (steering.trap.as_ref() == Some(trap)).then(spring)
    }
}

impl WallClock for Helm {
    fn now(&self) -> Timestamp {
        let offset_ms = self.steering.lock().clock_offset_ms;
        if self.last_clock_offset_ms.swap(offset_ms, Ordering::Relaxed) != offset_ms
            && offset_ms != 0
        {
            log(&format!("{LANDED}read a clock that was {offset_ms:+} ms out"));
        }
        Timestamp(SystemClock.now().0.saturating_add(offset_ms.saturating_mul(1000)))
    }
}

/// By SIGKILL, so that nothing is tidied and no core is dumped.
fn die(how: &str) -> ! {
    log(&format!("{DYING}{how}"));
    _ = kill(Pid::this(), Signal::SIGKILL);
    std::process::abort()
}

/// One write, so that another thread's line cannot split it.
fn log(line: &str) {
    _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}
