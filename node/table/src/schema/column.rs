//! One column: its definition, and what it accepts.

use cluster_config::ColumnId;
use serde::{Deserialize, Serialize};
use ttl::Zone;

use crate::expr::Context;
use crate::value::{ColumnType, Fsp, Refinement, Value};
use crate::{Code, Result};

const NAME_CHARS_MAX: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnDefinition {
    pub name: String,
    pub column_type: ColumnType,
    pub refinement: Refinement,
    /// `None` if it says neither NULL nor NOT NULL.
    pub nullable: Option<bool>,
    pub default: Option<ColumnDefault>,
    /// `ON UPDATE CURRENT_TIMESTAMP(fsp)`
    pub on_update_now: Option<Fsp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ColumnDefault {
    Value(Value),
    /// `CURRENT_TIMESTAMP(fsp)`
    Now(Fsp),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub id: ColumnId,
    pub name: String,
    pub column_type: ColumnType,
    #[serde(default, skip_serializing_if = "Refinement::is_empty")]
    pub refinement: Refinement,
    pub nullable: bool,
    /// A value here is already of the column's type.
    pub default: Option<ColumnDefault>,
    pub on_update_now: bool,
}

impl ColumnDefinition {
    pub fn new(name: impl Into<String>, column_type: ColumnType) -> Self {
        Self {
            name: name.into(),
            column_type,
            refinement: Refinement::default(),
            nullable: None,
            default: None,
            on_update_now: None,
        }
    }

    pub(super) fn build(self, id: ColumnId, in_key: bool, session_zone: &Zone) -> Result<Column> {
        let Self { name, column_type, refinement, nullable, default, on_update_now } = self;
        check_name(&name)?;
        refinement.check(column_type, &name)?;
        if in_key && nullable == Some(true) {
            let message = format!("Column '{name}' is in the primary key, so it cannot be NULL");
            return Err(Code::NULL_IN_PRIMARY_KEY.error(message));
        }
        if on_update_now.is_some() && on_update_now != column_type.fsp() {
            let message = format!("Invalid ON UPDATE clause for '{name}' column");
            return Err(Code::INVALID_ON_UPDATE.error(message));
        }
        let nullable = !in_key && nullable.unwrap_or(true);
        let on_update_now = on_update_now.is_some();
        let mut column =
            Column { id, name, column_type, refinement, nullable, default: None, on_update_now };
        column.default = match default {
            // Dumps write DEFAULT NULL on every column, before they say which are the key.
            Some(ColumnDefault::Value(Value::Null)) if in_key => None,
            Some(default) => Some(column.check_default(default, session_zone)?),
            None => None,
        };
        Ok(column)
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.chars().nth(NAME_CHARS_MAX).is_some() {
        let start: String = name.chars().take(NAME_CHARS_MAX).collect();
        return Err(Code::NAME_TOO_LONG.error(format!("Identifier name '{start}…' is too long")));
    }
    if name.is_empty() || name.ends_with(' ') || name.contains('\0') {
        return Err(Code::BAD_COLUMN_NAME.error(format!("Incorrect column name '{name}'")));
    }
    Ok(())
}

pub(super) fn same_name(one: &str, another: &str) -> bool {
    if one.is_ascii() && another.is_ascii() {
        return one.eq_ignore_ascii_case(another);
    }
    one.chars().flat_map(char::to_lowercase).eq(another.chars().flat_map(char::to_lowercase))
}

impl Column {
    /// In any letter case.
    pub fn is_named(&self, name: &str) -> bool {
        same_name(&self.name, name)
    }

    /// What the column takes when a write leaves it out, or sets it to `DEFAULT`.
    pub fn default_value(&self, context: &Context) -> Result<Value> {
        match &self.default {
            Some(ColumnDefault::Value(value)) => Ok(value.clone()),
            Some(ColumnDefault::Now(_)) => self.now(context),
            None if self.nullable => Ok(Value::Null),
            None => {
                let message = format!("Field '{}' doesn't have a default value", self.name);
                Err(Code::NO_DEFAULT.error(message))
            }
        }
    }

    /// `CURRENT_TIMESTAMP`, as this column holds it.
    pub(crate) fn now(&self, context: &Context) -> Result<Value> {
        self.store(context.current_timestamp(self.column_type.fsp().unwrap_or(0)), &context.zone)
    }

    fn check_default(&self, default: ColumnDefault, zone: &Zone) -> Result<ColumnDefault> {
        let invalid = |reason: &str| {
            Code::INVALID_DEFAULT
                .error(format!("Invalid default value for '{}': {reason}", self.name))
        };
        match default {
            ColumnDefault::Value(value) => {
                self.store(value, zone).map(ColumnDefault::Value).map_err(|e| invalid(&e.message))
            }
            ColumnDefault::Now(fsp) if Some(fsp) == self.column_type.fsp() => Ok(default),
            ColumnDefault::Now(_) => Err(invalid(
                "CURRENT_TIMESTAMP needs a DATETIME or TIMESTAMP of the same precision",
            )),
        }
    }
}
