//! One column: its definition, and what it accepts.

use cluster_config::ColumnId;
use serde::{Deserialize, Serialize};
use ttl::Zone;

use super::alter::Retyping;
use super::names::{check_column_name, same_name};
use super::{check_comment, is_default};
use crate::expr::Context;
use crate::value::{Collation, ColumnType, Fsp, Refinement, Value};
use crate::{Code, Error, Result};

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
    pub auto_increment: bool,
    /// Whether it names no collation, and so takes its table's.
    pub inherits_collation: bool,
    pub comment: String,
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub auto_increment: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub comment: String,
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
            auto_increment: false,
            inherits_collation: false,
            comment: String::new(),
        }
    }

    pub(super) fn build(
        self,
        id: ColumnId,
        in_key: bool,
        table_collation: Collation,
        session_zone: &Zone,
    ) -> Result<Column> {
        let Self { name, mut column_type, refinement, nullable, default, on_update_now, .. } = self;
        let (auto_increment, comment) = (self.auto_increment, self.comment);
        if self.inherits_collation {
            column_type = column_type.with_collation(Some(table_collation));
        }
        check_column_name(&name)?;
        check_comment(&comment, &name)?;
        if auto_increment && !matches!(column_type, ColumnType::Int(..)) {
            let message = format!("Column '{name}' is AUTO_INCREMENT, so it must be an integer");
            return Err(Code::BAD_COLUMN_SPECIFIER.error(message));
        }
        refinement.check(column_type, &name)?;
        if in_key && nullable == Some(true) {
            let message = format!("Column '{name}' is in the primary key, so it cannot be NULL");
            return Err(Code::NULL_IN_PRIMARY_KEY.error(message));
        }
        if on_update_now.is_some() && on_update_now != column_type.fsp() {
            let message = format!("Invalid ON UPDATE clause for '{name}' column");
            return Err(Code::INVALID_ON_UPDATE.error(message));
        }
        let nullable = !in_key && !auto_increment && nullable.unwrap_or(true);
        let on_update_now = on_update_now.is_some();
        let mut column = Column {
            id,
            name,
            column_type,
            refinement,
            nullable,
            default: None,
            on_update_now,
            auto_increment,
            comment,
        };
        column.default = match default {
            // Dumps write DEFAULT NULL on every column, before they say which are the key.
            Some(ColumnDefault::Value(Value::Null)) if in_key || auto_increment => None,
            default => column.check_default(default, session_zone)?,
        };
        Ok(column)
    }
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
            None if matches!(self.column_type, ColumnType::Enum(..)) => Ok(self.implicit_default()),
            None => Err(self.lacks_default()),
        }
    }

    pub fn lacks_default(&self) -> Error {
        Code::NO_DEFAULT.error(format!("Field '{}' doesn't have a default value", self.name))
    }

    /// `CURRENT_TIMESTAMP`, as this column holds it.
    pub(crate) fn now(&self, context: &Context) -> Result<Value> {
        self.store(context.current_timestamp(self.column_type.fsp().unwrap_or(0)), &context.zone)
    }

    /// Whether a value that was checked for `other` needs no new check for this column.
    pub(crate) fn accepts_all_of(&self, other: &Self) -> bool {
        matches!(Retyping::of(other, self), Retyping::Widens)
    }

    /// NULL is the same as none.
    pub(super) fn check_default(
        &self,
        default: Option<ColumnDefault>,
        zone: &Zone,
    ) -> Result<Option<ColumnDefault>> {
        let Some(default) = default else { return Ok(None) };
        let invalid = |reason: &str| {
            Code::INVALID_DEFAULT
                .error(format!("Invalid default value for '{}': {reason}", self.name))
        };
        match default {
            _ if self.auto_increment => Err(invalid("it is AUTO_INCREMENT")),
            ColumnDefault::Value(value) => {
                let value = self.store(value, zone).map_err(|error| invalid(&error.message))?;
                Ok((!value.is_null()).then_some(ColumnDefault::Value(value)))
            }
            ColumnDefault::Now(fsp) if Some(fsp) == self.column_type.fsp() => Ok(Some(default)),
            ColumnDefault::Now(_) => Err(invalid(
                "CURRENT_TIMESTAMP needs a DATETIME or TIMESTAMP of the same precision",
            )),
        }
    }
}
