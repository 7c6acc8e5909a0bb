//! What a node needs from its process: a log, enough descriptors, and small pages.

use std::io;

use cluster_config::settings::LogLevel;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use slog::{Drain, Level, Logger};

const OPEN_FILES_WANTED: u64 = 1 << 20;

/// Writes each line to standard error at once, so that an abort loses none.
pub fn logger(level: LogLevel) -> Logger {
    let level = match level {
        LogLevel::Error => Level::Error,
        LogLevel::Warn => Level::Warning,
        LogLevel::Info => Level::Info,
        LogLevel::Debug => Level::Debug,
    };
    let output = slog_term::PlainSyncDecorator::new(io::stderr());
    let lines = slog_term::FullFormat::new(output).use_utc_timestamp().use_original_order().build();
    Logger::root(lines.filter_level(level).ignore_res(), slog::o!())
}

/// Returns the new limit. macOS refuses less than its hard limit claims, hence the halving.
pub fn raise_open_file_limit() -> nix::Result<u64> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let tries = std::iter::successors(Some(hard.min(OPEN_FILES_WANTED)), |limit| Some(limit / 2));
    let accepted = |limit: &u64| setrlimit(Resource::RLIMIT_NOFILE, *limit, hard).is_ok();
    Ok(tries.take_while(|limit| *limit > soft).find(accepted).unwrap_or(soft))
}

/// The allocator asks for huge pages, which a node with many small tablets leaves mostly empty:
/// they triple its memory. A kernel that refuses costs only that.
pub fn avoid_huge_pages() {
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_thp_disable(true).ok();
}
