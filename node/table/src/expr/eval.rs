//! Evaluation, with SQL's three-valued logic.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::{Context, Expr, Function, arithmetic, like, strings, time};
use crate::value::Value;
use crate::{Code, Result};

impl Expr {
    /// Borrows where it can, so that testing a column against a literal allocates nothing.
    pub fn eval<'a>(&'a self, row: &'a [Value], context: &Context) -> Result<Cow<'a, Value>> {
        Scope { row, context, is_stored: false }.value(self)
    }

    /// Evaluates a value that is to be stored, so that a division by zero is an error, not NULL.
    pub fn eval_to_store(&self, row: &[Value], context: &Context) -> Result<Value> {
        Ok(Scope { row, context, is_stored: true }.value(self)?.into_owned())
    }

    /// Whether a `WHERE` with this condition keeps `row`.
    pub fn accepts(&self, row: &[Value], context: &Context) -> Result<bool> {
        Ok(Scope { row, context, is_stored: false }.truth(self)? == Some(true))
    }

    /// The same for a write, where a warning is an error.
    pub fn accepts_strictly(&self, row: &[Value], context: &Context) -> Result<bool> {
        Ok(Scope { row, context, is_stored: true }.truth(self)? == Some(true))
    }
}

#[derive(Clone, Copy)]
struct Scope<'a, 'c> {
    row: &'a [Value],
    context: &'c Context,
    is_stored: bool,
}

impl<'a> Scope<'a, '_> {
    fn value(self, expr: &'a Expr) -> Result<Cow<'a, Value>> {
        let zone = &self.context.zone;
        match expr {
            Expr::Literal(value) => Ok(Cow::Borrowed(value)),
            Expr::Column(position) => self.row.get(*position).map(Cow::Borrowed).ok_or_else(|| {
                Code::UNKNOWN_COLUMN.error(format!("The row has no column number {position}"))
            }),
            Expr::Call(function, operands) => self.call(*function, operands),
            Expr::In(list) => {
                let needle = self.value(list.needle())?;
                Ok(Cow::Owned(list.contains(&needle, |item| self.value(item), zone)?.into()))
            }
            Expr::AddInterval(operands, unit) => {
                let (start, amount) = (self.value(&operands[0])?, self.value(&operands[1])?);
                Ok(Cow::Owned(time::add_interval(&start, &amount, *unit, zone).into()))
            }
        }
    }

    fn truth(self, expr: &'a Expr) -> Result<Option<bool>> {
        Ok(self.value(expr)?.truth())
    }

    /// Here are the functions that may leave an operand unevaluated.
    fn call(self, function: Function, operands: &'a [Expr]) -> Result<Cow<'a, Value>> {
        match (function, operands) {
            (Function::And, _) => self.connect(operands, false),
            (Function::Or, _) => self.connect(operands, true),
            (Function::Case | Function::If, _) => {
                self.choose(operands, |condition| condition.truth() == Some(true))
            }
            (Function::CaseOf, [subject, arms @ ..]) => {
                let subject = self.value(subject)?;
                let zone = &self.context.zone;
                self.choose(arms, |value| subject.compare(value, zone) == Some(Ordering::Equal))
            }
            (Function::Coalesce | Function::IfNull, _) => {
                let mut values = operands.iter().map(|operand| self.value(operand));
                let first = values.find(|value| !value.as_ref().is_ok_and(|value| value.is_null()));
                first.unwrap_or(Ok(Cow::Owned(Value::Null)))
            }
            _ => self.call_eagerly(function, operands).map(Cow::Owned),
        }
    }

    fn call_eagerly(self, function: Function, operands: &'a [Expr]) -> Result<Value> {
        let context = self.context;
        match operands {
            _ if function == Function::Concat => {
                strings::concat(operands.iter().map(|operand| self.value(operand)), &context.zone)
            }
            [] => apply(function, &[], context),
            [a] => apply(function, &[&*self.value(a)?], context),
            [a, b] => {
                let (a, b) = (self.value(a)?, self.value(b)?);
                if self.is_stored
                    && !a.is_null()
                    && b.to_number(&context.zone)
                        .is_some_and(|b| arithmetic::divides_by_zero(function, &b))
                {
                    return Err(Code::DIVISION_BY_ZERO.error("Division by 0"));
                }
                apply(function, &[&a, &b], context)
            }
            [a, b, c] => {
                apply(function, &[&*self.value(a)?, &*self.value(b)?, &*self.value(c)?], context)
            }
            _ => Err(function.wrong_arity()),
        }
    }

    /// AND is settled by its first false operand, and OR by its first true one.
    fn connect(self, operands: &'a [Expr], settling: bool) -> Result<Cow<'a, Value>> {
        let mut result = Some(!settling);
        for operand in operands {
            match self.truth(operand)? {
                Some(truth) if truth == settling => return Ok(Cow::Owned(settling.into())),
                Some(_) => {}
                None => result = None,
            }
        }
        Ok(Cow::Owned(result.into()))
    }

    fn choose(self, arms: &'a [Expr], taken: impl Fn(&Value) -> bool) -> Result<Cow<'a, Value>> {
        let (arms, otherwise) = arms.as_chunks();
        for [when, then] in arms {
            if taken(&*self.value(when)?) {
                return self.value(then);
            }
        }
        otherwise.first().map_or(Ok(Cow::Owned(Value::Null)), |otherwise| self.value(otherwise))
    }
}

fn apply(function: Function, operands: &[&Value], context: &Context) -> Result<Value> {
    use Function as F;
    let zone = &context.zone;
    let holds = |a: &Value, b, test: fn(Ordering) -> bool| a.compare(b, zone).map(test);
    let equal = |a, b| holds(a, b, Ordering::is_eq) == Some(true);
    Ok(match (function, operands) {
        (F::Equal, [a, b]) => holds(a, b, Ordering::is_eq).into(),
        (F::NotEqual, [a, b]) => holds(a, b, Ordering::is_ne).into(),
        (F::Less, [a, b]) => holds(a, b, Ordering::is_lt).into(),
        (F::LessOrEqual, [a, b]) => holds(a, b, Ordering::is_le).into(),
        (F::Greater, [a, b]) => holds(a, b, Ordering::is_gt).into(),
        (F::GreaterOrEqual, [a, b]) => holds(a, b, Ordering::is_ge).into(),
        (F::NullSafeEqual, [a, b]) => ((a.is_null() && b.is_null()) || equal(a, b)).into(),
        (F::Between, [value, low, high]) => {
            match (holds(value, low, Ordering::is_ge), holds(value, high, Ordering::is_le)) {
                (Some(false), _) | (_, Some(false)) => false.into(),
                (above, below) => above.and(below).into(),
            }
        }
        (F::Like, [subject, pattern]) => like::like(subject, pattern, None, zone)?.into(),
        (F::Like, [subject, pattern, escape]) => {
            like::like(subject, pattern, Some(escape), zone)?.into()
        }
        (F::IsNull, [a]) => a.is_null().into(),
        (F::Xor, [a, b]) => a.truth().zip(b.truth()).map(|(a, b)| a != b).into(),
        (F::Not, [a]) => a.truth().map(|truth| !truth).into(),
        (F::NullIf, [a, b]) => (!equal(a, b)).then(|| (*a).clone()).into(),

        (F::Add | F::Subtract | F::Multiply | F::Divide | F::IntegerDivide | F::Modulo, [a, b]) => {
            arithmetic::binary(function, a, b, zone)?
        }
        (F::Negate, [a]) => arithmetic::negate(a, zone)?,
        (F::Abs, [a]) => arithmetic::abs(a, zone)?,

        (F::Length, [a]) => a.to_bytes(zone).map(|bytes| bytes.len() as i64).into(),
        (F::CharLength, [Value::Bytes(bytes)]) => Value::Int(bytes.len() as i64),
        (F::CharLength, [a]) => a.to_text(zone).map(|text| text.chars().count() as i64).into(),
        (F::Hex, [a]) => strings::hex(a, zone)?,
        (F::Lower, [a]) => strings::change_case(a, char::to_lowercase, zone),
        (F::Upper, [a]) => strings::change_case(a, char::to_uppercase, zone),
        (F::Repeat, [a, times]) => strings::repeat(a, times, zone)?,

        (F::Now, []) => context.current_timestamp(0),
        (F::Now, [digits]) => context.current_timestamp(time::precision(digits)?),
        (F::UnixTimestamp, []) => time::unix_timestamp(&context.current_timestamp(0), zone).into(),
        (F::UnixTimestamp, [a]) => time::unix_timestamp(a, zone).into(),
        (F::FromUnixTime, [a]) => time::from_unix_time(a, zone).into(),
        _ => return Err(function.wrong_arity()),
    })
}
