//! What a function's body sees: its operands, each evaluated only when it is asked for.
//!
//! Most functions are NULL if an operand is, so asking for one that is NULL [stops](Stop) the body.

use std::borrow::Cow;

use ttl::Zone;

use super::eval::Scope;
use super::{Expr, Function, STRING_BYTES_MAX};
use crate::value::{Domain, Number, Value};
use crate::{Code, Error, Result};

pub(super) enum Stop {
    /// The result is NULL.
    Null,
    Error(Error),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

pub(super) type Eval<T = Value> = Result<T, Stop>;

/// Lets a body go on after an operand that is NULL.
pub(super) fn optional<T>(operand: Eval<T>) -> Result<Option<T>> {
    match operand {
        Ok(operand) => Ok(Some(operand)),
        Err(Stop::Null) => Ok(None),
        Err(Stop::Error(error)) => Err(error),
    }
}

pub(super) struct Call<'a> {
    pub function: Function,
    pub operands: &'a [Expr],
    pub scope: &'a Scope<'a, 'a>,
}

impl<'a> Call<'a> {
    pub fn count(&self) -> usize {
        self.operands.len()
    }

    pub fn has(&self, at: usize) -> bool {
        at < self.count()
    }

    pub fn zone(&self) -> &'a Zone {
        &self.scope.context.zone
    }

    fn operand(&self, at: usize) -> Result<&'a Expr> {
        self.operands.get(at).ok_or_else(|| self.function.wrong_arity())
    }

    pub fn nullable(&self, at: usize) -> Result<Cow<'a, Value>> {
        self.scope.value(self.operand(at)?)
    }

    pub fn value(&self, at: usize) -> Eval<Cow<'a, Value>> {
        Some(self.nullable(at)?).filter(|value| !value.is_null()).ok_or(Stop::Null)
    }

    pub fn truth(&self, at: usize) -> Result<Option<bool>> {
        self.scope.truth(self.operand(at)?)
    }

    /// A string is a double.
    pub fn number(&self, at: usize) -> Eval<Number> {
        let value = self.value(at)?;
        self.scope.check_reading(&value, Domain::Double)?;
        value.to_number(self.zone()).ok_or(Stop::Null)
    }

    /// A string keeps its digits.
    pub fn exact(&self, at: usize) -> Eval<Number> {
        let value = self.value(at)?;
        self.scope.check_reading(&value, Domain::Exact)?;
        value.to_exact_number(self.zone()).ok_or(Stop::Null)
    }

    pub fn double(&self, at: usize) -> Eval<f64> {
        Ok(self.number(at)?.to_f64())
    }

    /// A number is rounded, but a string ends at its point.
    pub fn whole(&self, value: &Value) -> Eval<i128> {
        let (Value::Text(..) | Value::Bytes(_)) = value else {
            return Ok(value.to_exact_number(self.zone()).ok_or(Stop::Null)?.rounded());
        };
        let text = value.spelled_number().unwrap_or_default();
        let text = text.trim_ascii();
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if unsigned.is_empty() || !unsigned.bytes().all(|byte| byte.is_ascii_digit()) {
            self.scope.warn(self.scope.truncated("INTEGER", value))?;
        }
        let add =
            |sum: i128, digit: u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
        let magnitude = unsigned.bytes().take_while(u8::is_ascii_digit).fold(0, add);
        Ok(if text.starts_with('-') { -magnitude } else { magnitude })
    }

    /// Saturates, at a range in which it can be negated.
    pub fn integer(&self, at: usize) -> Eval<i64> {
        let most = i128::from(i64::MAX);
        Ok(self.whole(&*self.value(at)?)?.clamp(-most, most) as i64)
    }

    pub fn integer_or(&self, at: usize, default: i64) -> Eval<i64> {
        if self.has(at) { self.integer(at) } else { Ok(default) }
    }

    /// A negative number is its two's complement.
    pub fn bits(&self, at: usize) -> Eval<u64> {
        let value = self.value(at)?;
        let whole = self.whole(&value)?;
        let nearest = whole.clamp(i64::MIN.into(), u64::MAX.into());
        if nearest != whole {
            self.scope.warn(self.scope.truncated("INTEGER", &value))?;
        }
        Ok(nearest as u64)
    }

    pub fn bytes(&self, at: usize) -> Eval<Cow<'a, [u8]>> {
        let bytes = match self.nullable(at)? {
            Cow::Borrowed(value) => value.to_bytes(self.zone()),
            Cow::Owned(value) => value.to_bytes(self.zone()).map(|it| it.into_owned().into()),
        };
        bytes.ok_or(Stop::Null)
    }

    pub fn text(&self, at: usize) -> Eval<String> {
        Ok(self.nullable(at)?.to_text(self.zone()).ok_or(Stop::Null)?.into_owned())
    }

    /// An operand on which the result's type depends, and which must therefore be a literal.
    pub fn setting<T: TryFrom<i64>>(&self, at: usize) -> Result<T> {
        let setting = self.operands.get(at).and_then(Expr::as_integer);
        setting.and_then(|it| it.try_into().ok()).ok_or_else(|| self.bad_arguments())
    }

    /// Makes the result NULL, with a warning.
    pub fn refuse(&self, warning: Error) -> Stop {
        self.scope.warn(warning).map_or_else(Stop::Error, |()| Stop::Null)
    }

    pub fn bad_arguments(&self) -> Error {
        Code::BAD_ARGUMENTS.error(format!("Incorrect arguments to {}", self.function.name()))
    }

    pub fn bad_value(&self, kind: &str, value: &Value) -> Error {
        let (shown, name) = (value.excerpt(self.zone()), self.function.name());
        Code::BAD_FUNCTION_VALUE
            .error(format!("Incorrect {kind} value: '{shown}' for function {name}"))
    }

    /// Comes before making a string of this many bytes.
    pub fn reserve(&self, bytes: usize) -> Eval<()> {
        if bytes <= STRING_BYTES_MAX {
            return Ok(());
        }
        let name = self.function.name();
        let message = format!("The result of {name}() is longer than {STRING_BYTES_MAX} bytes");
        Err(self.refuse(Code::RESULT_TOO_LONG.error(message)))
    }
}
