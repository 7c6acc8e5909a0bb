//! Evaluation of one expression over one row.

use std::borrow::Cow;
use std::cell::Cell;
use std::cmp::Ordering;

use super::call::{Call, Stop};
use super::{Context, Expr, STRING_BYTES_MAX};
use crate::value::{Domain, Value, split_number};
use crate::{Code, Error, Result};

/// All the strings that one evaluation makes, which bounds both its memory and its time.
const MADE_BYTES_MAX: usize = 16 * STRING_BYTES_MAX;

impl Expr {
    /// Borrows where it can, so that testing a column against a literal allocates nothing.
    pub fn eval<'a>(&'a self, row: &'a [Value], context: &Context) -> Result<Cow<'a, Value>> {
        Scope::new(row, context, false).value(self)
    }

    /// Evaluates a value that is to be stored, where a warning is an error.
    pub fn eval_to_store(&self, row: &[Value], context: &Context) -> Result<Value> {
        Ok(Scope::new(row, context, true).value(self)?.into_owned())
    }

    /// Whether a `WHERE` with this condition keeps `row`.
    pub fn accepts(&self, row: &[Value], context: &Context) -> Result<bool> {
        Ok(Scope::new(row, context, false).truth(self)? == Some(true))
    }

    /// The same for a write, where a warning is an error.
    pub(crate) fn accepts_strictly(&self, row: &[Value], context: &Context) -> Result<bool> {
        Ok(Scope::new(row, context, true).truth(self)? == Some(true))
    }
}

pub(super) struct Scope<'a, 'c> {
    row: &'a [Value],
    pub context: &'c Context,
    is_strict: bool,
    made_bytes: Cell<usize>,
}

impl<'a, 'c> Scope<'a, 'c> {
    pub fn new(row: &'a [Value], context: &'c Context, is_strict: bool) -> Self {
        Self { row, context, is_strict, made_bytes: Cell::new(0) }
    }

    pub fn value(&self, expr: &'a Expr) -> Result<Cow<'a, Value>> {
        let computed = match expr {
            Expr::Literal(value) => return Ok(Cow::Borrowed(value)),
            Expr::Column(position) => return self.column(*position).map(Cow::Borrowed),
            Expr::In(list) => list.contains(self)?.into(),
            Expr::Call(function, operands) => {
                let call = Call { function: *function, operands, scope: self };
                match (function.definition().body)(&call) {
                    Ok(value) => value,
                    Err(Stop::Null) => Value::Null,
                    Err(Stop::Error(error)) => return Err(error),
                }
            }
        };
        self.count(computed.footprint_bytes() - size_of::<Value>())?;
        Ok(Cow::Owned(computed))
    }

    fn column(&self, position: usize) -> Result<&'a Value> {
        let missing = || format!("The row has no column number {position}");
        self.row.get(position).ok_or_else(|| Code::UNKNOWN_COLUMN.error(missing()))
    }

    /// Counts work towards the limit.
    pub fn count(&self, bytes: usize) -> Result<()> {
        self.made_bytes.set(self.made_bytes.get() + bytes);
        if self.made_bytes.get() > MADE_BYTES_MAX {
            let mib = MADE_BYTES_MAX >> 20;
            let message = format!("The expression makes over {mib} MiB of strings for one row");
            return Err(Code::RESULT_TOO_LONG.error(message));
        }
        Ok(())
    }

    /// `None` is SQL's unknown.
    pub fn truth(&self, expr: &'a Expr) -> Result<Option<bool>> {
        let value = self.value(expr)?;
        self.check_reading(&value, Domain::Double)?;
        Ok(value.truth())
    }

    pub fn compare(&self, left: &Value, right: &Value) -> Result<Option<Ordering>> {
        if let Some((one, another)) = Domain::of(left).zip(Domain::of(right))
            && one != another
        {
            self.check_reading(left, one.meet(another))?;
            self.check_reading(right, one.meet(another))?;
        }
        Ok(left.compare(right, &self.context.zone))
    }

    /// Warns if `value` does not wholly spell a member of `domain`.
    pub fn check_reading(&self, value: &Value, domain: Domain) -> Result<()> {
        let is_string = matches!(value, Value::Text(..) | Value::Bytes(_));
        let has_rest = |text: Cow<str>| !split_number(&text).1.is_empty();
        match domain {
            Domain::Exact | Domain::Double
                if is_string && value.spelled_number().is_some_and(has_rest) =>
            {
                self.warn(self.truncated("DOUBLE", value))
            }
            _ => self.unreadable_time(value, domain).map_or(Ok(()), |warning| self.warn(warning)),
        }
    }

    /// The complaint, if `domain` is one of dates or times and `value` has no place in it.
    pub fn unreadable_time(&self, value: &Value, domain: Domain) -> Option<Error> {
        let kind = match domain {
            Domain::WallTime => "datetime",
            Domain::Duration => "time",
            _ => return None,
        };
        domain.admit(value, &self.context.zone).is_none().then(|| self.incorrect(kind, value))
    }

    pub fn warn(&self, warning: Error) -> Result<()> {
        if self.is_strict {
            return Err(warning);
        }
        self.context.warn(warning);
        Ok(())
    }

    pub fn truncated(&self, kind: &str, value: &Value) -> Error {
        let shown = value.excerpt(&self.context.zone);
        Code::BAD_TEMPORAL_VALUE.error(format!("Truncated incorrect {kind} value: '{shown}'"))
    }

    pub fn incorrect(&self, kind: &str, value: &Value) -> Error {
        let shown = value.excerpt(&self.context.zone);
        Code::BAD_TEMPORAL_VALUE.error(format!("Incorrect {kind} value: '{shown}'"))
    }
}
