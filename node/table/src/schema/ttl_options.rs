//! A table's TTL as the user writes it, and the policy that it becomes.

use serde::{Deserialize, Serialize};
use ttl::{ColumnKind, Policy, Rule, Unit, Zone};

use super::{Schema, hbase};
use crate::codec::row::Body;
use crate::spelling::quote_name;
use crate::value::ColumnType;
use crate::{Code, Result};

/// Each rule is evaluated for every row that a read or a sweep examines.
const RULES_MAX: usize = 64;

/// The options that a statement gives.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TtlOptions {
    /// `TTL (…)`
    pub rules: Option<Vec<TtlRule>>,
    /// `KV_ATTRIBUTES`, which is JSON.
    pub kv_attributes: Option<String>,
    /// `TTL_TIME_ZONE`
    pub time_zone: Option<String>,
    /// `TTL_ENABLE`
    pub enable: Option<bool>,
    /// `TTL_HIDE`
    pub hide: Option<bool>,
}

/// `column + INTERVAL amount unit`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TtlRule {
    pub column: String,
    /// Set if the column is inside `FROM_UNIXTIME`.
    pub epoch: Option<EpochUnit>,
    pub amount: u64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum EpochUnit {
    /// `FROM_UNIXTIME(column)`
    Seconds,
    /// `FROM_UNIXTIME(column / 1000)`
    Millis,
}

impl Schema {
    /// This table's policy after `options`. A zone, once pinned, changes only if they name another.
    pub(super) fn policy_with(&self, options: &TtlOptions, zone: &Zone) -> Result<Option<Policy>> {
        let mut policy = self.ttl.clone().unwrap_or_else(|| Policy::new(Vec::new(), zone.clone()));
        if let Some(rules) = &options.rules {
            if rules.len() > RULES_MAX {
                let message = format!("More than {RULES_MAX} TTL expressions are not supported");
                return Err(Code::NOT_SUPPORTED.error(message));
            }
            policy.rules.retain(hbase::is_time_to_live);
            for rule in rules {
                policy.rules.push(self.resolve(rule)?);
            }
        }
        if let Some(attributes) = &options.kv_attributes {
            hbase::apply(attributes, self, &mut policy)?;
        }
        if policy.rules.is_empty() && policy.max_versions.is_none() {
            if options.time_zone.is_some() || options.enable.is_some() || options.hide.is_some() {
                let message = "TTL_TIME_ZONE, TTL_ENABLE and TTL_HIDE need a table with a TTL";
                return Err(Code::BAD_ARGUMENTS.error(message));
            }
            return Ok(None);
        }
        if let Some(name) = &options.time_zone {
            policy.zone =
                Zone::parse(name).map_err(|e| Code::UNKNOWN_TIME_ZONE.error(e.to_string()))?;
        }
        policy.enabled = options.enable.unwrap_or(policy.enabled);
        policy.hide = options.hide.unwrap_or(policy.hide);
        let backfill =
            |column| Some((column, Body(&self.backfill).integer(column, || None).ok()??));
        policy.backfills = policy.columns().filter_map(backfill).collect();
        Ok(Some(policy))
    }

    fn resolve(&self, rule: &TtlRule) -> Result<Rule> {
        let name = &rule.column;
        let Some(column) = self.position(name).map(|position| &self.columns[position]) else {
            return Err(
                Code::TTL_COLUMN_MISSING.error(format!("TTL column '{name}' does not exist"))
            );
        };
        let refuse = |why: &str| Code::TTL_COLUMN_TYPE.error(format!("TTL column '{name}' {why}"));
        let kind = match (column.column_type, rule.epoch) {
            (ColumnType::Timestamp(_), None) => ColumnKind::Timestamp,
            (ColumnType::DateTime(_), None) => ColumnKind::DateTime,
            (ColumnType::Int(..), Some(EpochUnit::Seconds)) => ColumnKind::EpochSeconds,
            (ColumnType::Int(..), Some(EpochUnit::Millis)) => ColumnKind::EpochMillis,
            (ColumnType::Int(..), None) => {
                return Err(refuse(&format!(
                    "is not a TIMESTAMP or DATETIME. If it counts from the epoch, write \
                     FROM_UNIXTIME({name}) for seconds, or FROM_UNIXTIME({name} / 1000) for \
                     milliseconds"
                )));
            }
            (_, None) => return Err(refuse("is not a TIMESTAMP or DATETIME")),
            (_, Some(_)) => return Err(refuse("is inside FROM_UNIXTIME, but is not an integer")),
        };
        Ok(Rule { column: column.id, kind, amount: rule.amount, unit: rule.unit })
    }

    /// The policy that TTL tasks enforce. `TTL_ENABLE = 'OFF'` leaves them none.
    pub(crate) fn swept_policy(&self) -> Option<&Policy> {
        self.ttl.as_ref().filter(|policy| policy.enabled)
    }

    /// The table options that would define this policy again, for `SHOW CREATE TABLE`.
    pub fn ttl_clause(&self) -> Option<String> {
        let policy = self.ttl.as_ref()?;
        let rules: Vec<_> = policy.rules.iter().filter_map(|rule| self.spell(rule)).collect();
        let options = [
            (!rules.is_empty()).then(|| format!("TTL = ({})", rules.join(", "))),
            (!rules.is_empty()).then(|| format!("TTL_TIME_ZONE = '{}'", policy.zone.name())),
            hbase::attributes(policy).map(|json| format!("KV_ATTRIBUTES = '{json}'")),
            (!policy.enabled).then(|| "TTL_ENABLE = 'OFF'".to_owned()),
            policy.hide.then(|| "TTL_HIDE = 'ON'".to_owned()),
        ];
        Some(options.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }

    fn spell(&self, rule: &Rule) -> Option<String> {
        let name = quote_name(&self.columns[self.position_of(rule.column)?].name);
        let start = match rule.kind {
            ColumnKind::Timestamp | ColumnKind::DateTime => name,
            ColumnKind::EpochSeconds => format!("FROM_UNIXTIME({name})"),
            ColumnKind::EpochMillis => format!("FROM_UNIXTIME({name} / 1000)"),
            ColumnKind::NegatedMillis => return None,
        };
        Some(format!("{start} + INTERVAL {} {}", rule.amount, rule.unit))
    }
}
