//! Comparisons of rows, which become AND and OR of their parts' comparisons, and so can use keys.

use table::Result;
use table::expr::Function;

use super::Parser;
use crate::ast::{Expr, Fact};

/// A part that is compared twice is copied. Each copy counts a token for this many of its bytes.
const BYTES_PER_TOKEN: usize = 64;

impl Parser<'_, '_> {
    pub(super) fn compared(&mut self, function: Function, left: Expr, right: Expr) -> Result<Expr> {
        if !is_row(&left) && !is_row(&right) {
            return Ok(Expr::Call(function, vec![left, right]));
        }
        let mut pairs = Vec::new();
        pair_up(left, right, &mut pairs)?;
        self.deepen()?;
        let each = |pairs: Vec<_>| pairs.into_iter().map(|it| Expr::Call(function, it)).collect();
        match function {
            Function::Equal | Function::NullSafeEqual => Ok(Expr::Call(Function::And, each(pairs))),
            Function::NotEqual => Ok(Expr::Call(Function::Or, each(pairs))),
            Function::Less | Function::LessOrEqual => self.ordered(Function::Less, function, pairs),
            _ => self.ordered(Function::Greater, function, pairs),
        }
    }

    /// `(a, b) <= (c, d)` is `a < c OR a = c AND b <= d`.
    fn ordered(
        &mut self,
        strict: Function,
        last: Function,
        mut pairs: Vec<Vec<Expr>>,
    ) -> Result<Expr> {
        let mut rest = Expr::Call(last, pairs.pop().unwrap_or_default());
        while let Some(pair) = pairs.pop() {
            self.deepen().and_then(|()| self.deepen())?;
            pair.iter().try_for_each(|part| self.count_copy(part))?;
            let decides = Expr::Call(strict, pair.clone());
            let ties = Expr::Call(Function::And, vec![Expr::Call(Function::Equal, pair), rest]);
            rest = Expr::Call(Function::Or, vec![decides, ties]);
        }
        Ok(rest)
    }

    /// `operands` are the needle, and then the list.
    pub(super) fn among(&mut self, mut operands: Vec<Expr>) -> Result<Expr> {
        if !is_row(&operands[0]) {
            return Ok(Expr::In(operands));
        }
        let (needle, deepest) = (operands.remove(0), self.deepest);
        let equalities = operands.into_iter().map(|item| {
            // They stand side by side, so each starts from the same depth.
            self.deepest = deepest;
            self.count_copy(&needle)?;
            self.compared(Function::Equal, needle.clone(), item)
        });
        equalities.collect::<Result<_>>().map(|any| Expr::Call(Function::Or, any))
    }

    fn count_copy(&mut self, expr: &Expr) -> Result<()> {
        let bytes = match expr {
            Expr::Literal(value) => value.footprint_bytes(),
            Expr::Hex(bytes) => bytes.len(),
            Expr::Column(it) | Expr::Proposed(it) | Expr::DefaultOf(it) => it.to_string().len(),
            Expr::Fact(Fact::Variable(variable)) => variable.name.len(),
            Expr::Aggregate { separator: Some(separator), .. } => separator.len(),
            _ => 0,
        };
        (0..=bytes / BYTES_PER_TOKEN).try_for_each(|_| self.count_expression_token())?;
        expr.operands().try_for_each(|operand| self.count_copy(operand))
    }
}

fn is_row(expr: &Expr) -> bool {
    matches!(expr, Expr::Row(_))
}

fn pair_up(left: Expr, right: Expr, pairs: &mut Vec<Vec<Expr>>) -> Result<()> {
    match (left, right) {
        (Expr::Row(left), Expr::Row(right)) if left.len() == right.len() => {
            left.into_iter().zip(right).try_for_each(|(left, right)| pair_up(left, right, pairs))
        }
        (Expr::Row(left), _) => Err(Expr::wrong_width(left.len())),
        (_, Expr::Row(_)) => Err(Expr::wrong_width(1)),
        (left, right) => {
            pairs.push(vec![left, right]);
            Ok(())
        }
    }
}
