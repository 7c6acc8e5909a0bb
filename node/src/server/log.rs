//! A node's log. Each line goes to standard error at once, so that an abort loses none.

use std::io::{self, LineWriter};
use std::sync::Mutex;

use cluster_config::settings::{LogFormat, LogLevel};
use slog::{Drain, FnValue, Level, Logger, Record, SendSyncRefUnwindSafeDrain};

pub fn open(level: LogLevel, format: LogFormat) -> Logger {
    match format {
        LogFormat::Text => {
            let output = slog_term::PlainSyncDecorator::new(io::stderr());
            let lines = slog_term::FullFormat::new(output).use_utc_timestamp().use_original_order();
            at_least(level, lines.build().ignore_res())
        }
        LogFormat::Json => {
            let lines =
                slog_json::Json::new(LineWriter::new(io::stderr())).add_key_value(slog::o!(
                    "message" => FnValue(|record: &Record| record.msg().to_string()),
                    "level" => FnValue(|record: &Record| name(record.level())),
                    "time" => FnValue(|_: &Record| wall_time()),
                ));
            at_least(level, Mutex::new(lines.build()).ignore_res())
        }
    }
}

fn at_least(
    level: LogLevel,
    drain: impl SendSyncRefUnwindSafeDrain<Ok = (), Err = slog::Never>
    + std::panic::UnwindSafe
    + 'static,
) -> Logger {
    let level = match level {
        LogLevel::Error => Level::Error,
        LogLevel::Warn => Level::Warning,
        LogLevel::Info => Level::Info,
        LogLevel::Debug => Level::Debug,
    };
    Logger::root(drain.filter_level(level).ignore_res(), slog::o!())
}

/// As the setting `log_level` spells it.
fn name(level: Level) -> &'static str {
    match level {
        Level::Critical | Level::Error => "error",
        Level::Warning => "warn",
        Level::Info => "info",
        Level::Debug | Level::Trace => "debug",
    }
}

fn wall_time() -> String {
    use raftstore::WallClock;
    let now = jiff::Timestamp::from_microsecond(raftstore::SystemClock.now().0);
    format!("{:.3}", now.unwrap_or_default())
}
