//! Expressions with gaps for what is known only at execution.
//!
//! The gaps are a statement's *inputs*: its parameters, and after them its [facts](crate::ast::Fact).
//! `table`'s expressions have no such thing, so a gap is kept as a column at a position that no row
//! has. [`Template`] is there so that such a column cannot get out.

use table::expr::{Context, Expr};
use table::value::Value;
use table::{Code, Result};

const FIRST_INPUT: usize = usize::MAX / 2;
const BOUND_BYTES_MAX: usize = 512 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Template(Expr);

/// The gap for an input, to be put inside a template.
pub fn gap(input: usize) -> Expr {
    Expr::Column(FIRST_INPUT + input)
}

impl Template {
    pub fn new(expr: Expr) -> Result<Self> {
        expr.check()?;
        Ok(Self(expr))
    }

    pub fn column(position: usize) -> Self {
        Self(Expr::Column(position))
    }

    /// The position, if the template is just a column.
    pub fn as_column(&self) -> Option<usize> {
        match self.0 {
            Expr::Column(position @ ..FIRST_INPUT) => Some(position),
            _ => None,
        }
    }

    /// The expression with its gaps, to be put inside another template.
    pub fn embedded(&self) -> Expr {
        self.0.clone()
    }

    /// Adds to each input's count.
    pub fn count_gaps(&self, counts: &mut [usize]) {
        self.0.for_each_column(&mut |position| {
            if let Some(count) = position.checked_sub(FIRST_INPUT).and_then(|it| counts.get_mut(it))
            {
                *count += 1;
            }
        });
    }

    pub fn fill(&self, inputs: &[Value]) -> Expr {
        self.0.map_columns(&mut |position| match position.checked_sub(FIRST_INPUT) {
            Some(input) => Expr::Literal(inputs[input].clone()),
            None => Expr::Column(position),
        })
    }

    /// The value of a template that reads no row.
    pub fn value(&self, inputs: &[Value], context: &Context) -> Result<Value> {
        match self.fill(inputs) {
            Expr::Literal(value) => Ok(value),
            expr => Ok(expr.eval(&[], context)?.into_owned()),
        }
    }
}

pub fn fill_all(templates: &[Template], inputs: &[Value]) -> Vec<Expr> {
    templates.iter().map(|template| template.fill(inputs)).collect()
}

/// Bounds what binding may make of a statement. A short one can stand for a great deal: a long
/// default in every row, or a long filter for each of thousands of tablets.
#[derive(Default)]
pub struct Budget {
    spent_bytes: usize,
}

impl Budget {
    pub fn cost(expr: &Expr) -> usize {
        let own = if let Expr::Literal(value) = expr { value.footprint_bytes() } else { 0 };
        size_of::<Expr>() + own + expr.operands().iter().map(Self::cost).sum::<usize>()
    }

    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        self.spent_bytes = self.spent_bytes.saturating_add(bytes);
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.spent_bytes > BOUND_BYTES_MAX {
            let mib = BOUND_BYTES_MAX >> 20;
            return Err(Code::TOO_LARGE.error(format!("The statement expands to over {mib} MiB")));
        }
        Ok(())
    }
}
