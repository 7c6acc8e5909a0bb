//! CHECK constraints, and all else that a row must satisfy besides its columns' types.

use protobuf::Message;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::names::{check_name_length, same_name};
use super::{Readiness, Schema};
use crate::codec::ColumnSet;
use crate::expr::{Context, Expr};
use crate::value::Value;
use crate::{Code, Result};

const CHECKS_MAX: usize = 1024;
const TEXT_BYTES_MAX: usize = 16 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct CheckDefinition {
    pub name: Option<String>,
    /// The condition as it was written.
    pub text: String,
    /// Its columns are places in `columns`. It must depend on nothing else.
    pub condition: Expr,
    pub columns: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub text: String,
    #[serde(serialize_with = "store", deserialize_with = "load")]
    pub(super) condition: Expr,
    pub state: Readiness,
}

impl Check {
    /// Positions. One may come more than once.
    pub(super) fn columns(&self) -> Vec<usize> {
        let mut columns = Vec::new();
        self.condition.for_each_column(&mut |at| columns.push(at));
        columns
    }
}

impl Schema {
    /// Leaves out those that are still being proved.
    pub fn ready_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().filter(|check| check.state == Readiness::Ready)
    }

    pub(super) fn add_check(&mut self, check: &CheckDefinition, state: Readiness) -> Result<()> {
        if self.checks.len() >= CHECKS_MAX || check.text.len() > TEXT_BYTES_MAX {
            return Err(Code::NOT_SUPPORTED.error(format!(
                "More than {CHECKS_MAX} CHECK constraints, or one of over {TEXT_BYTES_MAX} bytes, \
                 are not supported"
            )));
        }
        let is_taken = |name: &str| self.checks.iter().any(|it| same_name(&it.name, name));
        let automatic = (1..).map(|number| format!("CONSTRAINT_{number}")).find(|it| !is_taken(it));
        let name = check.name.clone().or(automatic).unwrap_or_default();
        check_name_length(&name)?;
        if is_taken(&name) {
            let message = format!("Duplicate check constraint name '{name}'");
            return Err(Code::DUPLICATE_CHECK.error(message));
        }
        let position = |column: &String| {
            let message = || format!("Unknown column '{column}' in 'CHECK'");
            self.position(column).ok_or_else(|| Code::UNKNOWN_COLUMN.error(message()))
        };
        let positions = check.columns.iter().map(position).collect::<Result<Vec<_>>>()?;
        let condition = check.condition.map_columns(&mut |place| Expr::Column(positions[place]));
        self.checks.push(Check { name, text: check.text.clone(), condition, state });
        Ok(())
    }

    /// MySQL's rule.
    pub(super) fn check_checks(&self) -> Result<()> {
        let reads_id = |it: &&Check| it.columns().iter().any(|&at| self.columns[at].auto_increment);
        let Some(Check { name, .. }) = self.checks.iter().find(reads_id) else { return Ok(()) };
        let message = format!("Check constraint '{name}' cannot refer to an AUTO_INCREMENT column");
        Err(Code::CHECK_OF_AUTO_INCREMENT.error(message))
    }

    /// The columns that [`Self::check_row`] reads.
    pub(crate) fn checked_columns(&self) -> ColumnSet {
        let mut columns = ColumnSet::read_by(self.checks.iter().map(|check| &check.condition));
        columns.extend(self.demands.iter().filter_map(|demand| demand.column(self)));
        columns
    }

    /// No session counts here, so a row that passed once passes for good: times are read in UTC.
    pub(crate) fn check_row(&self, row: &[Value]) -> Result<()> {
        for Check { name, text, condition, .. } in &self.checks {
            if condition.eval(row, &Context::default())?.truth() == Some(false) {
                let message = format!("CONSTRAINT `{name}` failed: CHECK ({text:.200})");
                return Err(Code::CHECK_VIOLATED.error(message));
            }
        }
        self.demands.iter().try_for_each(|demand| demand.check(self, row))
    }
}

/// As in a log entry, so that an expression has one stored format.
fn store<S: Serializer>(condition: &Expr, serializer: S) -> Result<S::Ok, S::Error> {
    condition.to_proto().write_to_bytes().map_err(serde::ser::Error::custom)?.serialize(serializer)
}

fn load<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Expr, D::Error> {
    let proto = Message::parse_from_bytes(&Vec::deserialize(deserializer)?);
    Expr::from_proto(proto.map_err(serde::de::Error::custom)?).map_err(serde::de::Error::custom)
}
