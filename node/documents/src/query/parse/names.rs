//! Checks that each name in a query stands for one value wherever it is used.

use crate::error::{Error, Result};
use crate::query::ast::{Expr, Name, Select};

#[derive(Default)]
struct Scope<'a> {
    /// The innermost last.
    names: Vec<Binding<'a>>,
}

struct Binding<'a> {
    name: &'a Name,
    /// Set while its rows are merged into groups: all that may then be said of it.
    grouped_by: Option<&'a [Expr]>,
}

pub fn check(select: &Select) -> Result<()> {
    Scope::default().select(select)
}

impl<'a> Scope<'a> {
    fn select(&mut self, select: &'a Select) -> Result<()> {
        let outer = self.names.len();
        let bind = |name| Binding { name, grouped_by: None };
        self.names.extend(select.root.iter().map(bind));
        for (name, array) in &select.joins {
            self.expr(array)?;
            self.names.push(bind(name));
        }
        select.inputs().try_for_each(|input| self.expr(input))?;
        for binding in self.names[outer..].iter_mut().filter(|_| select.is_grouped()) {
            binding.grouped_by = Some(&select.group_by);
        }
        select.outputs().try_for_each(|output| self.expr(output))?;
        self.names.truncate(outer);
        Ok(())
    }

    fn expr(&mut self, expr: &'a Expr) -> Result<()> {
        let mut groupings = self.names.iter().filter_map(|binding| binding.grouped_by);
        if groupings.any(|grouped_by| grouped_by.contains(expr)) {
            return Ok(());
        }
        match expr {
            Expr::Literal(_) | Expr::Total(_) => Ok(()),
            Expr::Apply(_, operands) => operands.iter().try_for_each(|operand| self.expr(operand)),
            Expr::Subquery(_, select) => self.select(select),
            Expr::Name(name) => match self.names.iter().rfind(|binding| binding.name == name) {
                Some(Binding { grouped_by: None, .. }) => Ok(()),
                Some(_) => Err(Error::bad(format!(
                    "'{name:.100}' is used outside an aggregate, and not as it is in GROUP BY"
                ))),
                None => {
                    Err(Error::bad(format!("The name '{name:.100}' is not in the FROM clause")))
                }
            },
        }
    }
}
