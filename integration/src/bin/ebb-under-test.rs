//! The `ebb` command, with seams that a test can steer.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use integration::clock::SteeredClock;
use raftstore::Seams;

fn main() -> ExitCode {
    let mut seams = Seams::default();
    if let Some(data_dir) = std::env::args_os().skip_while(|word| word != "--data-dir").nth(1) {
        seams.clock = Arc::new(SteeredClock::of(Path::new(&data_dir)));
    }
    ebb::main(seams)
}
