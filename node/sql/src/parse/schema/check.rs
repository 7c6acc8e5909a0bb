//! CHECK constraints.

use table::expr::Expr;
use table::schema::CheckDefinition;
use table::{Code, Error, Result};

use crate::ast;
use crate::error::unsupported;
use crate::parse::cursor::Cursor;
use crate::plan::{Relation, Resolver};

impl Cursor<'_> {
    /// What follows `CHECK`.
    pub(super) fn check_constraint(&mut self, name: Option<String>) -> Result<CheckDefinition> {
        let (condition, text) = self.parenthesized(|c| c.spelled(Self::expression))?;
        if self.eat("NOT ENFORCED") {
            return Err(unsupported("a CHECK that is NOT ENFORCED"));
        }
        self.eat("ENFORCED");
        let text =
            str::from_utf8(text).map_err(|_| unsupported("raw bytes in a CHECK: use x''"))?;

        // The table is not known yet, so the columns are numbered as they come.
        let (relation, mut columns) = (Relation::dual(), Vec::new());
        let mut resolver = Resolver::new(&relation, 0);
        let template = resolver.template_with(&condition, &mut |_, expr| match expr {
            ast::Expr::Column(column) => {
                columns.push(column.name.clone());
                Ok(Some(Expr::Column(columns.len() - 1)))
            }
            ast::Expr::Parameter(_) | ast::Expr::Fact(_) => Err(changeable()),
            _ => Ok(None),
        })?;
        let condition = template.fill(&[]);
        let is_random = !condition.map_columns(&mut |_| Expr::literal(0_i64)).is_constant();
        if resolver.needs.clock || is_random {
            return Err(changeable());
        }
        Ok(CheckDefinition { name, text: text.to_owned(), condition, columns })
    }
}

fn changeable() -> Error {
    Code::BAD_CHECK.error("A CHECK may depend on its row alone: not on the time, chance or session")
}
