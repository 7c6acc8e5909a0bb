//! The SQL for each workload's table, and for each action on it.
//!
//! Every table has a key `k` and a value `v`, so all are read alike. Every write touches one row,
//! so it is atomic, and a refusal means that nothing happened.

use std::time::{SystemTime, UNIX_EPOCH};

use super::{documents, levels};
use crate::operation::{Action, Key, Micros, Value, micros};
use crate::{Level, Plan, Workload, rest};

/// Makes the Raft log and the memstore grow, so that faults meet flushes and snapshots.
const PADDING_BYTES: usize = 500;

pub fn table(workload: Workload) -> String {
    format!("history_{}", workload.name().replace('-', "_"))
}

/// Parameters come first, so that any node that knows the table knows them too.
pub fn set_up(plan: &Plan, workload: Workload) -> Vec<String> {
    let table = table(workload);
    let create = |columns: &str, options: &str| {
        format!("CREATE TABLE {table} (k BIGINT PRIMARY KEY, v BIGINT NOT NULL{columns}) {options}")
    };
    let partitions = "PARTITION BY HASH (k) PARTITIONS 3";
    match workload {
        Workload::Register | Workload::Set | Workload::Counter => vec![create("", partitions)],
        Workload::Convergence => {
            vec![create(&format!(", padding VARCHAR({PADDING_BYTES})"), partitions)]
        }
        Workload::Staleness | Workload::Session | Workload::Prefix => {
            let rows: Vec<_> = (0..levels::keys(workload)).map(|k| format!("({k}, 0)")).collect();
            let insert = format!("INSERT INTO {table} VALUES {}", rows.join(", "));
            [bounds(plan), [create("", ""), insert]].concat()
        }
        Workload::DocumentStaleness | Workload::DocumentSession | Workload::Bank => {
            bounds(plan).into_iter().chain([rest::key_statement()]).collect()
        }
        Workload::Ttl | Workload::TtlCounters => {
            let ttl = "TTL (FROM_UNIXTIME(expires_ms / 1000) + INTERVAL 0 SECOND)";
            vec![
                "ALTER SYSTEM SET enable_kv_ttl = true".into(),
                create(", expires_ms BIGINT NOT NULL", &format!("{ttl} {partitions}")),
            ]
        }
    }
}

fn bounds(plan: &Plan) -> [String; 2] {
    let (k, t_ms) = (plan.max_stale_versions, plan.max_stale_time.as_millis());
    [
        format!("ALTER SYSTEM SET max_stale_versions = {k}"),
        format!("ALTER SYSTEM SET max_stale_time_for_weak_consistency = '{t_ms}ms'"),
    ]
}

/// `now_us` is the time on the run's clock.
pub fn of_action(workload: Workload, action: Action, now_us: Micros) -> String {
    let table = table(workload);
    match action {
        Action::Read { key, level } => {
            format!("SELECT {}k, v FROM {table} WHERE k = {key}", hint(level))
        }
        Action::Scan { level } => format!("SELECT {}k, v FROM {table}", hint(level)),
        Action::Write { key, value } => write(workload, key, value),
        Action::Lease { key, value, expires_us } => {
            let expires_ms = wall_clock_ms(expires_us, now_us);
            let insert = format!("INSERT INTO {table} VALUES ({key}, {value}, {expires_ms})");
            let changes = format!("v = {value}, expires_ms = {expires_ms}");
            format!("{insert} ON DUPLICATE KEY UPDATE {changes}")
        }
        Action::Swap { key, from, to } => {
            format!("UPDATE {table} SET v = {to} WHERE k = {key} AND v = {from}")
        }
        Action::Increment { key } => {
            format!("INSERT INTO {table} VALUES ({key}, 1) ON DUPLICATE KEY UPDATE v = v + 1")
        }
        Action::Delete { key } => format!("DELETE FROM {table} WHERE k = {key}"),
        Action::Trigger => "ALTER SYSTEM TRIGGER TTL".into(),
        Action::Tally => format!(
            "SELECT TASK_ID, TTL_DEL_CNT, SCAN_CNT FROM oceanbase.DBA_OB_KV_TTL_TASK_HISTORY \
             WHERE TABLE_NAME = '{table}'"
        ),
        Action::Transfer { .. } => unreachable!("only a stored procedure makes a transfer"),
        Action::Compare if workload.uses_documents() => {
            format!("CHECK TABLE {}.{table}", documents::DATABASE)
        }
        Action::Compare => format!("CHECK TABLE {table}"),
    }
}

fn write(workload: Workload, key: Key, value: Value) -> String {
    let table = table(workload);
    match workload {
        Workload::Set => format!("INSERT INTO {table} VALUES ({key}, {value})"),
        // An unknown write that lands late must not take the version back.
        Workload::Staleness | Workload::Session | Workload::Prefix => {
            format!("UPDATE {table} SET v = {value} WHERE k = {key} AND v < {value}")
        }
        Workload::Convergence => {
            format!("REPLACE INTO {table} VALUES ({key}, {value}, '{value:x<PADDING_BYTES$}')")
        }
        _ => format!("REPLACE INTO {table} VALUES ({key}, {value})"),
    }
}

/// A strong read names no level, which shows that it is the default.
fn hint(level: Level) -> String {
    match level {
        Level::Strong => String::new(),
        relaxed => format!("/*+ READ_CONSISTENCY({relaxed}) */ "),
    }
}

/// A time on the run's clock, since the Unix epoch.
#[expect(clippy::disallowed_methods, reason = "cluster time is judged against the host's")]
pub fn wall_clock_ms(at_us: Micros, now_us: Micros) -> i64 {
    let wall_clock_us = micros(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
    (wall_clock_us + at_us - now_us) / 1000
}
