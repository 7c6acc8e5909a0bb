//! Tenant parameters: what `ALTER SYSTEM SET` changes and `SHOW PARAMETERS` lists.
//!
//! Each parameter is one entry of a table, with its default written as a user would type it. Only
//! the text of those that were set is stored, so a new parameter needs no migration.

mod consistency;
mod definitions;
mod time_of_day;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::consistency::{ConsistencyLevel, StalenessBound};
use self::definitions::{DEFINITIONS, Values};
pub use self::time_of_day::{TimeOfDay, Window};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "BTreeMap<String, String>", try_from = "BTreeMap<String, String>")]
pub struct Parameters {
    set: BTreeMap<String, String>,
    values: Values,
}

/// A row of `SHOW PARAMETERS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Listed<'a> {
    pub name: &'static str,
    pub value: &'a str,
    pub default: &'static str,
    /// The valid values, in words.
    pub takes: &'static str,
    pub info: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParameterError {
    #[error("Unknown parameter '{name}'; the nearest is '{nearest}'")]
    Unknown { name: String, nearest: &'static str },
    #[error("Invalid value '{text}' for {name}: it takes {takes}")]
    Invalid { name: &'static str, text: String, takes: &'static str },
}

/// The name of the parameter that lets TTL tasks run.
pub const TTL_SWITCH: &str = "enable_kv_ttl";
/// No request that is quicker is ever called slow.
pub const SLOW_WATERMARK_MIN: Duration = Duration::from_millis(1);
const OFFLINE_TIME: &str = "server_permanent_offline_time";

/// No name or value comes near this, so longer text is refused unread, and quoted only so far.
const TEXT_CHARS_MAX: usize = 64;

impl Parameters {
    /// Takes the name in any letter case. An error changes nothing.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), ParameterError> {
        let Some(definition) = DEFINITIONS.iter().find(|it| it.name.eq_ignore_ascii_case(name))
        else {
            let name = shortened(name);
            return Err(ParameterError::Unknown { nearest: nearest(&name), name });
        };
        let (name, takes, text) = (definition.name, definition.takes, text.trim());
        if text.len() > TEXT_CHARS_MAX || (definition.parse)(&mut self.values, text).is_none() {
            return Err(ParameterError::Invalid { name, text: shortened(text), takes });
        }
        self.set.insert(name.to_owned(), definition.shown(text).to_owned());
        Ok(())
    }

    /// Every parameter, by name.
    pub fn list(&self) -> impl Iterator<Item = Listed<'_>> {
        DEFINITIONS.iter().map(|definition| Listed {
            name: definition.name,
            value: self.set.get(definition.name).map_or(definition.default, String::as_str),
            default: definition.default,
            takes: definition.takes,
            info: definition.info,
        })
    }

    /// `default_consistency_level`
    pub fn default_consistency_level(&self) -> ConsistencyLevel {
        self.values.default_consistency_level
    }

    /// `max_stale_versions` and `max_stale_time_for_weak_consistency`
    pub fn staleness_bound(&self) -> StalenessBound {
        self.values.staleness_bound
    }

    /// `enable_kv_ttl`
    pub fn ttl_enabled(&self) -> bool {
        self.values.ttl_enabled
    }

    /// How many of the tenant's tablets a node sweeps at once: `ttl_thread_score`.
    pub fn ttl_executors(&self) -> usize {
        match self.values.ttl_thread_score {
            0 => 2,
            score => score,
        }
    }

    /// `kv_ttl_duty_duration`
    pub fn ttl_window(&self) -> Option<Window> {
        self.values.ttl_window
    }

    /// `kv_ttl_job_interval`
    pub fn ttl_job_interval(&self) -> Option<Duration> {
        self.values.ttl_job_interval
    }

    /// Whether anything but a command starts TTL tasks.
    pub fn has_ttl_schedule(&self) -> bool {
        self.ttl_window().is_some() || self.ttl_job_interval().is_some()
    }

    /// `kv_ttl_delete_rate_limit`, if there is one.
    pub fn ttl_deletes_per_s(&self) -> Option<u64> {
        Some(self.values.ttl_deletes_per_s).filter(|&limit| limit > 0)
    }

    /// `kv_ttl_reclaim_after_task`
    pub fn reclaims_after_task(&self) -> bool {
        self.values.reclaims_after_task
    }

    /// `kv_ttl_history_recycle_interval`
    pub fn ttl_history_retention(&self) -> Duration {
        self.values.ttl_history_retention
    }

    /// `major_freeze_duty_time`
    pub fn major_freeze_time(&self) -> Option<TimeOfDay> {
        self.values.major_freeze_time
    }

    /// `server_permanent_offline_time`, which counts only in `sys`.
    pub fn permanent_offline_time(&self) -> Duration {
        self.values.permanent_offline_time
    }

    /// `trace_log_slow_query_watermark`
    pub fn slow_watermark(&self) -> Duration {
        self.values.slow_watermark
    }

    /// `memstore_limit`
    pub fn memstore_limit_bytes(&self) -> u64 {
        self.values.memstore_limit_bytes
    }

    /// `FREEZE_TRIGGER`: `freeze_trigger_percentage` of the limit.
    pub fn freeze_trigger_bytes(&self) -> u64 {
        self.values.memstore_limit_bytes * self.values.freeze_trigger_percentage / 100
    }
}

/// Whether the parameter is one that `sys` keeps for the whole cluster.
pub fn is_cluster_wide(name: &str) -> bool {
    name.eq_ignore_ascii_case(OFFLINE_TIME)
}

fn shortened(text: &str) -> String {
    text.chars().take(TEXT_CHARS_MAX).collect()
}

fn nearest(name: &str) -> &'static str {
    let name = name.to_ascii_lowercase();
    let known = DEFINITIONS.iter().map(|definition| definition.name);
    known.min_by_key(|known| strsim::levenshtein(&name, known)).unwrap_or_default()
}

impl Default for Parameters {
    fn default() -> Self {
        let mut values = Values::default();
        for definition in DEFINITIONS {
            (definition.parse)(&mut values, definition.default).expect("a default is valid");
        }
        Self { set: BTreeMap::new(), values }
    }
}

impl From<Parameters> for BTreeMap<String, String> {
    fn from(parameters: Parameters) -> Self {
        parameters.set
    }
}

impl TryFrom<BTreeMap<String, String>> for Parameters {
    type Error = ParameterError;

    fn try_from(set: BTreeMap<String, String>) -> Result<Self, ParameterError> {
        let mut parameters = Self::default();
        set.iter().try_for_each(|(name, text)| parameters.set(name, text))?;
        Ok(parameters)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(name: &str, text: &str) -> Parameters {
        let mut parameters = Parameters::default();
        parameters.set(name, text).unwrap();
        parameters
    }

    #[test]
    fn by_default_nothing_is_deleted() {
        let defaults = Parameters::default();
        assert!(!defaults.ttl_enabled() && !defaults.has_ttl_schedule());
        assert_eq!(defaults.ttl_history_retention(), Duration::from_secs(7 * 86_400));
        assert_eq!(defaults.major_freeze_time().map(TimeOfDay::seconds), Some(7200));
        assert_eq!(defaults.freeze_trigger_bytes(), (512 << 20) / 5);
    }

    #[test]
    fn values_take_effect() {
        assert!(with("ENABLE_KV_TTL", "on").ttl_enabled());
        assert_eq!(with("ttl_thread_score", "100").ttl_executors(), 100);
        assert_eq!(with("ttl_thread_score", "0").ttl_executors(), 2);
        assert_eq!(with("kv_ttl_delete_rate_limit", "0").ttl_deletes_per_s(), None);
        assert_eq!(with("major_freeze_duty_time", "DISABLE").major_freeze_time(), None);
        assert_eq!(with("kv_ttl_duty_duration", "").ttl_window(), None);
        assert_eq!(with("memstore_limit", "16m").memstore_limit_bytes(), 16 << 20);
        let retention = with("kv_ttl_history_recycle_interval", "48H").ttl_history_retention();
        assert_eq!(retention, Duration::from_secs(2 * 86_400));
    }

    #[test]
    fn reads_are_strong_until_told_otherwise() {
        let defaults = Parameters::default();
        assert_eq!(defaults.default_consistency_level(), ConsistencyLevel::Strong);
        let bound = StalenessBound { versions: Some(100), time: Duration::from_secs(5) };
        assert_eq!(defaults.staleness_bound(), bound);
        assert_eq!(with("max_stale_versions", "Unlimited").staleness_bound().versions, None);
        let level = with("default_consistency_level", "session").default_consistency_level();
        assert_eq!(level, ConsistencyLevel::Session);
    }

    #[test]
    fn a_bad_value_names_the_range_and_changes_nothing() {
        for (name, text, hint) in [
            ("enable_kv_ttl", "maybe", "true or false"),
            ("default_consistency_level", "frozen", "EVENTUAL"),
            ("max_stale_versions", "-1", "'unlimited'"),
            ("max_stale_time_for_weak_consistency", "5", "'365d'"),
            ("ttl_thread_score", "101", "0 to 100"),
            ("ttl_thread_score", "-1", "0 to 100"),
            ("kv_ttl_history_recycle_interval", "181d", "'1d' to '180d'"),
            ("kv_ttl_history_recycle_interval", "23h", "'1d' to '180d'"),
            ("kv_ttl_history_recycle_interval", "30", "'1d' to '180d'"),
            ("kv_ttl_duty_duration", "[25:00:00, 26:00:00]", "24:00:00"),
            ("kv_ttl_job_interval", "0s", "'1s'"),
            ("major_freeze_duty_time", "24:00", "23:59"),
            ("memstore_limit", "512", "'1M'"),
            ("freeze_trigger_percentage", "100", "1 to 99"),
        ] {
            let mut parameters = Parameters::default();
            let message = parameters.set(name, text).unwrap_err().to_string();
            assert!(message.contains(name) && message.contains(hint), "{message}");
            assert_eq!(parameters, Parameters::default());
        }
    }

    #[test]
    fn an_unknown_name_suggests_the_nearest() {
        let error = Parameters::default().set("enable_ttl", "true").unwrap_err();
        assert!(matches!(error, ParameterError::Unknown { nearest: "enable_kv_ttl", .. }));
    }

    #[test]
    fn only_what_was_set_is_stored() {
        let parameters = with("Enable_KV_TTL", "1");
        let stored = serde_json::to_string(&parameters).unwrap();
        assert_eq!(stored, r#"{"enable_kv_ttl":"True"}"#);
        assert_eq!(serde_json::from_str::<Parameters>(&stored).unwrap(), parameters);
        let listed = parameters.list().find(|it| it.name == "enable_kv_ttl").unwrap();
        assert_eq!((listed.value, listed.default), ("True", "False"));
    }
}
