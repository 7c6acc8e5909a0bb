//! For tests that feed a decoder arbitrary input: runs it where a panic, a hang and a large
//! allocation each fail the test.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use proptest::test_runner::{Config, RngSeed};

/// No case needs a second, even on a busy machine.
const PATIENCE: Duration = Duration::from_secs(60);

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// Runs `work` on a stack of the size that a node's threads have. What it frees still counts
/// towards `bytes_max`, so work that is done over and over fails too.
pub fn within<T: Send + 'static>(bytes_max: usize, work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut outcome = None;
        let bytes = allocation_counter::measure(|| outcome = Some(work())).bytes_total;
        sender.send((outcome.unwrap(), bytes)).ok();
    });
    match receiver.recv_timeout(PATIENCE) {
        Ok((outcome, bytes)) if bytes <= bytes_max as u64 => outcome,
        Ok((_, bytes)) => panic!("it allocated {bytes} bytes, and may have {bytes_max}"),
        Err(RecvTimeoutError::Timeout) => panic!("it hangs"),
        Err(RecvTimeoutError::Disconnected) => panic!("it panicked"),
    }
}

#[test]
#[should_panic = "it allocated 2000 bytes"]
fn what_was_freed_counts() {
    within(1999, || (0..2).for_each(|_| drop(std::hint::black_box(vec![0_u8; 1000]))));
}
