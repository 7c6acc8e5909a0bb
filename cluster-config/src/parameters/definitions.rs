//! The table of tenant parameters.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use super::{ConsistencyLevel, StalenessBound, TimeOfDay, Window};
use crate::units::{parse_duration, parse_size, parse_switch};

/// Every parameter, parsed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values {
    pub default_consistency_level: ConsistencyLevel,
    pub ttl_enabled: bool,
    pub freeze_trigger_percentage: u64,
    pub ttl_deletes_per_s: u64,
    pub ttl_window: Option<Window>,
    pub ttl_history_retention: Duration,
    pub ttl_job_interval: Option<Duration>,
    pub reclaims_after_task: bool,
    pub major_freeze_time: Option<TimeOfDay>,
    pub staleness_bound: StalenessBound,
    pub memstore_limit_bytes: u64,
    pub permanent_offline_time: Duration,
    pub slow_watermark: Duration,
    pub ttl_thread_score: usize,
}

pub struct Definition {
    pub name: &'static str,
    pub default: &'static str,
    /// The valid values, in words.
    pub takes: &'static str,
    pub info: &'static str,
    /// Stores the value if the text is valid.
    pub parse: fn(&mut Values, &str) -> Option<()>,
}

const SWITCH: &str = "true or false";
const DAY_S: u64 = 86_400;

pub const DEFINITIONS: &[Definition] = &[
    Definition {
        name: "default_consistency_level",
        default: "STRONG",
        takes: ConsistencyLevel::CHOICES,
        info: "The level of the reads that choose none",
        parse: |to, text| {
            ConsistencyLevel::named(text).map(|level| to.default_consistency_level = level)
        },
    },
    Definition {
        name: super::TTL_SWITCH,
        default: "False",
        takes: SWITCH,
        info: "Whether TTL tasks may start and run",
        parse: |to, text| parse_switch(text).map(|on| to.ttl_enabled = on),
    },
    Definition {
        name: "freeze_trigger_percentage",
        default: "20",
        takes: "a whole number from 1 to 99",
        info: "The share of memstore_limit above which a node flushes, and its TTL tasks wait",
        parse: |to, text| number(text, 1..=99).map(|share| to.freeze_trigger_percentage = share),
    },
    Definition {
        name: "kv_ttl_delete_rate_limit",
        default: "0",
        takes: "a whole number of rows a second up to 1000000000, or 0 for no limit",
        info: "The most rows a second that TTL tasks delete on each node; 0 means no limit",
        parse: |to, text| number(text, 0..=1_000_000_000).map(|rate| to.ttl_deletes_per_s = rate),
    },
    Definition {
        name: "kv_ttl_duty_duration",
        default: "",
        takes: "two different times from 00:00:00 to 24:00:00, as in '[22:00:00, 24:00:00]', or ''",
        info: "The daily window for periodic TTL tasks, in the tenant's time zone",
        parse: |to, text| unless(text, "", Window::parse).map(|window| to.ttl_window = window),
    },
    Definition {
        name: "kv_ttl_history_recycle_interval",
        default: "7d",
        takes: "a duration from '1d' to '180d'",
        info: "How long the records of ended TTL tasks are kept",
        parse: |to, text| {
            duration(text, DAY_S..=180 * DAY_S).map(|kept| to.ttl_history_retention = kept)
        },
    },
    Definition {
        name: "kv_ttl_job_interval",
        default: "",
        takes: "a duration from '1s' to '365d', or ''",
        info: "How often a periodic TTL task starts while rows are due, inside the window if set",
        parse: |to, text| {
            let interval = unless(text, "", |text| duration(text, 1..=365 * DAY_S));
            interval.map(|interval| to.ttl_job_interval = interval)
        },
    },
    Definition {
        name: "kv_ttl_reclaim_after_task",
        default: "False",
        takes: SWITCH,
        info: "Whether the tablets that a TTL task emptied are compacted, to give their disk back",
        parse: |to, text| parse_switch(text).map(|on| to.reclaims_after_task = on),
    },
    Definition {
        name: "major_freeze_duty_time",
        default: "02:00",
        takes: "a time from '00:00' to '23:59', or 'disable'",
        info: "When the daily major freeze starts, in the tenant's time zone",
        parse: |to, text| {
            unless(text, "disable", TimeOfDay::parse).map(|time| to.major_freeze_time = time)
        },
    },
    Definition {
        name: "max_stale_time_for_weak_consistency",
        default: "5s",
        takes: "a duration from '0s' to '365d'",
        info: "How old the writes may be that a BOUNDED_STALENESS or WEAK read misses",
        parse: |to, text| {
            duration(text, 0..=365 * DAY_S).map(|time| to.staleness_bound.time = time)
        },
    },
    Definition {
        name: "max_stale_versions",
        default: "100",
        takes: "a whole number up to 1000000000000, or 'unlimited'",
        info: "How many of a tablet's latest writes a BOUNDED_STALENESS read may miss",
        parse: |to, text| {
            let versions = unless(text, "unlimited", |text| number(text, 0..=1_000_000_000_000));
            versions.map(|versions| to.staleness_bound.versions = versions)
        },
    },
    Definition {
        name: "memstore_limit",
        default: "512M",
        takes: "a size from '1M' to '1024T'",
        info: "The memory for the tenant's unflushed writes on each node",
        parse: |to, text| {
            let bytes = parse_size(text).ok().filter(|bytes| (1 << 20..=1 << 50).contains(bytes));
            bytes.map(|bytes| to.memstore_limit_bytes = bytes)
        },
    },
    Definition {
        name: super::OFFLINE_TIME,
        default: "3600s",
        takes: "a duration from '1s' to '365d'",
        info: "How long a node may be silent before its replicas are rebuilt on other nodes",
        parse: |to, text| {
            duration(text, 1..=365 * DAY_S).map(|time| to.permanent_offline_time = time)
        },
    },
    Definition {
        name: "trace_log_slow_query_watermark",
        default: "1s",
        takes: "a duration from '1ms' to '365d'",
        info: "A statement or request that takes this long is logged",
        parse: |to, text| {
            let time =
                duration(text, 0..=365 * DAY_S).filter(|it| *it >= super::SLOW_WATERMARK_MIN);
            time.map(|time| to.slow_watermark = time)
        },
    },
    Definition {
        name: "ttl_thread_score",
        default: "2",
        takes: "a whole number from 0 to 100",
        info: "How many of the tenant's tablets each node sweeps at once; 0 means 2",
        parse: |to, text| number(text, 0..=100).map(|score| to.ttl_thread_score = score),
    },
];

impl Definition {
    /// A valid value as it is listed: as typed, except that a switch or a level has one spelling.
    pub fn shown<'a>(&self, text: &'a str) -> &'a str {
        match parse_switch(text) {
            Some(true) if self.takes == SWITCH => "True",
            Some(false) if self.takes == SWITCH => "False",
            _ => ConsistencyLevel::named(text).map_or(text, |level| level.name()),
        }
    }
}

fn number<T: FromStr + PartialOrd>(text: &str, valid: RangeInclusive<T>) -> Option<T> {
    text.parse().ok().filter(|number| valid.contains(number))
}

fn duration(text: &str, valid_s: RangeInclusive<u64>) -> Option<Duration> {
    let valid = Duration::from_secs(*valid_s.start())..=Duration::from_secs(*valid_s.end());
    parse_duration(text).ok().filter(|duration| valid.contains(duration))
}

/// For a parameter that the text `off` turns off.
fn unless<T>(text: &str, off: &str, parse: fn(&str) -> Option<T>) -> Option<Option<T>> {
    if text.eq_ignore_ascii_case(off) { Some(None) } else { parse(text).map(Some) }
}
