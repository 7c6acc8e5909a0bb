//! What a column makes of the values that it is given.

use ttl::Zone;

use super::Column;
use crate::value::{ColumnType, Value};
use crate::{Code, Error, Result};

impl Column {
    /// `value` as this column holds it.
    pub fn store(&self, value: Value, zone: &Zone) -> Result<Value> {
        let (stored, misfit) = self.store_leniently(value, zone);
        misfit.map_or(Ok(stored), Err)
    }

    /// The nearest value that this column holds, and the warning to give if that is not `value`.
    pub fn store_leniently(&self, mut value: Value, zone: &Zone) -> (Value, Option<Error>) {
        if value.is_null() && !self.nullable {
            let message = format!("Column '{}' cannot be null", self.name);
            return (self.implicit_default(), Some(Code::NULL_NOT_ALLOWED.error(message)));
        }
        match self.refinement.fit(self.column_type, &mut value, zone) {
            Ok(stored) => (stored, None),
            Err(misfit) => {
                let warning = misfit.explain(&value, &self.name, zone);
                (misfit.nearest, Some(warning))
            }
        }
    }

    /// Zero, the empty string, the zero date or the first member.
    pub fn implicit_default(&self) -> Value {
        match self.column_type {
            ColumnType::Enum(_, collation) => self.refinement.member(1, collation).into(),
            column_type => column_type.zero(),
        }
    }

    /// As in `SHOW CREATE TABLE`, without the collation.
    pub fn type_sql(&self) -> String {
        self.column_type.to_sql(&self.refinement)
    }
}
