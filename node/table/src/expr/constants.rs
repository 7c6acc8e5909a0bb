//! Checks a filter's constants before any row is read.
//!
//! A key or an index decides which rows a filter gets to see, and may leave it none. So a fault that
//! lies in a constant must not wait for a row, or the outcome would depend on the access path.

use super::eval::Scope;
use super::{Context, Expr, Function};
use crate::value::{ColumnType, Domain};
use crate::{Code, Result};

impl Expr {
    /// Gives the warnings of the constants that this condition compares rows with. If `is_strict`
    /// the first is an error. One that should be a date or a time and is none is always an error.
    pub fn check_constants(
        &self,
        column: &dyn Fn(usize) -> ColumnType,
        context: &Context,
        is_strict: bool,
    ) -> Result<()> {
        Checker { column, context, is_strict }.condition(self)
    }
}

struct Checker<'a> {
    column: &'a dyn Fn(usize) -> ColumnType,
    context: &'a Context,
    is_strict: bool,
}

impl Checker<'_> {
    fn condition(&self, condition: &Expr) -> Result<()> {
        use Function as F;
        let function = match condition {
            Expr::Call(function, _) => *function,
            Expr::In(list) => return self.comparison(list.needle(), list.items()),
            Expr::Literal(_) | Expr::Column(_) => return Ok(()),
        };
        match (function, condition.operands()) {
            // No row gets past a constant that settles it, as in `? = '' OR day > ?`.
            (F::And | F::Or, operands) => operands
                .iter()
                .take_while(|operand| self.constant_truth(operand) != Some(function == F::Or))
                .try_for_each(|operand| self.condition(operand)),
            (F::Not | F::Xor, operands) => operands.iter().try_for_each(|it| self.condition(it)),
            (F::Between, [subject, bounds @ ..]) => self.comparison(subject, bounds),
            (
                F::Equal
                | F::NullSafeEqual
                | F::NotEqual
                | F::Less
                | F::LessOrEqual
                | F::Greater
                | F::GreaterOrEqual,
                [left, right],
            ) => self.comparison(left, std::slice::from_ref(right)),
            _ => Ok(()),
        }
    }

    fn constant_truth(&self, condition: &Expr) -> Option<bool> {
        let value = condition.is_constant().then(|| condition.eval(&[], &self.context.detached()));
        value?.ok()?.truth()
    }

    fn comparison(&self, subject: &Expr, others: &[Expr]) -> Result<()> {
        let domain = |expr: &Expr| Domain::of_type(expr.result_type(self.column));
        if subject.is_constant() {
            let mut varying = others.iter().filter(|other| !other.is_constant());
            return varying.try_for_each(|other| self.constant(subject, domain(other)));
        }
        let domain = domain(subject);
        let mut constants = others.iter().filter(|other| other.is_constant());
        constants.try_for_each(|constant| self.constant(constant, domain))
    }

    /// `beside` is the domain of what the constant is compared with.
    fn constant(&self, constant: &Expr, beside: Option<Domain>) -> Result<()> {
        let scope = Scope::new(&[], self.context, self.is_strict);
        let value = scope.value(constant)?;
        let Some((own, beside)) = Domain::of(&value).zip(beside) else { return Ok(()) };
        match scope.unreadable_time(&value, own.meet(beside)) {
            Some(error) if self.is_strict => Err(error),
            Some(error) => Err(Code::BAD_LITERAL.error(error.message)),
            None => scope.check_reading(&value, own.meet(beside)),
        }
    }
}
