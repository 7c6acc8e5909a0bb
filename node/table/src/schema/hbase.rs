//! HBase tables: a row for each cell, keyed by `(K, Q, T)`, where `T` is negated so that a cell's
//! newest version comes first. Their retention is given as
//! `KV_ATTRIBUTES = '{"Hbase": {"TimeToLive": seconds, "MaxVersions": n}}'`.

use cluster_config::ColumnId;
use serde_json::{Map, Value as Json};
use ttl::{ColumnKind, Policy, Rule};

use super::{Column, Schema};
use crate::value::ColumnType;
use crate::{Code, Error, Result};

const JSON_BYTES_MAX: usize = 4096;

pub(super) fn is_time_to_live(rule: &Rule) -> bool {
    rule.kind == ColumnKind::NegatedMillis
}

/// Replaces the HBase part of `policy`. Empty attributes remove it.
pub(super) fn apply(attributes: &str, schema: &Schema, policy: &mut Policy) -> Result<()> {
    let (mut time_to_live_s, mut max_versions) = (None, None);
    for (name, value) in settings(attributes)? {
        let positive = |code: Code, max: u64| {
            let number = value.as_u64().filter(|number| (1..=max).contains(number));
            number.ok_or_else(|| {
                code.error(format!("{name} must be a positive integer, up to {max}"))
            })
        };
        if name.eq_ignore_ascii_case("TimeToLive") {
            time_to_live_s = Some(positive(Code::HBASE_TIME_TO_LIVE, i64::MAX as u64)?);
        } else if name.eq_ignore_ascii_case("MaxVersions") {
            max_versions = Some(positive(Code::HBASE_MAX_VERSIONS, u32::MAX.into())? as u32);
        } else {
            return Err(unsupported(&name));
        }
    }
    policy.rules.retain(|rule| !is_time_to_live(rule));
    policy.max_versions = max_versions;
    if time_to_live_s.is_some() || max_versions.is_some() {
        let time = time_column(schema, max_versions.is_some())?;
        policy.rules.extend(Policy::hbase(time, time_to_live_s, max_versions).rules);
    }
    Ok(())
}

/// The JSON that gives `policy` its HBase part, if it has one.
pub(super) fn attributes(policy: &Policy) -> Option<String> {
    let time_to_live = policy.rules.iter().filter(|rule| is_time_to_live(rule));
    let settings: Vec<_> = time_to_live
        .map(|rule| format!(r#""TimeToLive": {}"#, rule.amount))
        .chain(policy.max_versions.map(|versions| format!(r#""MaxVersions": {versions}"#)))
        .collect();
    (!settings.is_empty()).then(|| format!(r#"{{"Hbase": {{{}}}}}"#, settings.join(", ")))
}

fn settings(attributes: &str) -> Result<Map<String, Json>> {
    let malformed = |why: &dyn std::fmt::Display| {
        Code::INVALID_JSON.error(format!("Invalid JSON in KV_ATTRIBUTES: {why}"))
    };
    let mut settings = Map::new();
    if attributes.trim().is_empty() {
        return Ok(settings);
    }
    if attributes.len() > JSON_BYTES_MAX {
        return Err(malformed(&format_args!("longer than {JSON_BYTES_MAX} bytes")));
    }
    let sections: Map<_, _> = serde_json::from_str(attributes).map_err(|e| malformed(&e))?;
    for (name, section) in sections {
        match section {
            _ if !name.eq_ignore_ascii_case("Hbase") => return Err(unsupported(&name)),
            Json::Object(section) => settings.extend(section),
            _ => return Err(malformed(&"Hbase must be an object")),
        }
    }
    Ok(settings)
}

fn unsupported(name: &str) -> Error {
    Code::NOT_SUPPORTED.error(format!(
        "'{name}' is not supported in KV_ATTRIBUTES, which takes Hbase's TimeToLive and MaxVersions"
    ))
}

/// Checks that the table has HBase's shape, on which counting versions depends.
fn time_column(schema: &Schema, counts_versions: bool) -> Result<ColumnId> {
    let named = ["K", "Q", "T", "V"].map(|name| schema.position(name));
    let [Some(k), Some(q), Some(t), Some(_)] = named else {
        return Err(Code::NOT_SUPPORTED.error("An HBase table needs the columns K, Q, T and V"));
    };
    if schema.primary_key != [k, q, t] || schema.columns[t].column_type != ColumnType::BIGINT {
        let message = "An HBase table needs PRIMARY KEY (K, Q, T), where T is a signed BIGINT";
        return Err(Code::NOT_SUPPORTED.error(message));
    }
    if counts_versions && schema.partitions() > 1 && schema.partition_columns().contains(&t) {
        let message = "MaxVersions needs a cell's versions in one partition: partition by K, not T";
        return Err(Code::NOT_SUPPORTED.error(message));
    }
    Ok(schema.columns[t].id)
}

/// Whether `policy` relies on the table having HBase's shape, and `column` is part of that.
pub(super) fn needs(policy: &Policy, column: &Column) -> bool {
    attributes(policy).is_some() && ["K", "Q", "T", "V"].iter().any(|name| column.is_named(name))
}
