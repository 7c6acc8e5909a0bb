//! CHECK constraints.

use table::expr::Expr;
use table::schema::CheckDefinition;
use table::{Code, Error, Result};

use crate::ast;
use crate::error::unsupported;
use crate::parse::cursor::Cursor;
use crate::parse::lexer::Token;
use crate::plan::{Relation, Resolver};
use crate::render::{hex, quote_name, quote_text};

impl Cursor<'_> {
    /// What follows `CHECK`.
    pub(super) fn check_constraint(&mut self, name: Option<String>) -> Result<CheckDefinition> {
        let start = self.mark();
        let condition = self.parenthesized(Self::expression)?;
        self.rewind(start);
        let text = self.parenthesized(Self::portable_text)?;
        if self.eat("NOT ENFORCED") {
            return Err(unsupported("a CHECK that is NOT ENFORCED"));
        }
        self.eat("ENFORCED");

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
        Ok(CheckDefinition { name, text, condition, columns })
    }

    /// What comes before the closing parenthesis, spelled so that any session reads it alike:
    /// without comments, and without the double quotes whose meaning depends on `sql_mode`.
    fn portable_text(&mut self) -> Result<String> {
        let (mut text, mut depth) = (String::new(), 0);
        while self.token != Token::End && (depth > 0 || !self.is(")")) {
            depth += i32::from(self.is("(")) - i32::from(self.is(")"));
            if !text.is_empty() && !self.skipped().is_empty() {
                text.push(' ');
            }
            text += &match self.spelled(|c| Ok(c.advance()))? {
                (Token::Name(name), _) => quote_name(&name),
                (Token::Text(string), _) => quote_text(&string),
                (Token::Binary(bytes), _) => hex(&bytes),
                (_, spelling) => String::from_utf8_lossy(spelling).into_owned(),
            };
        }
        Ok(text)
    }
}

fn changeable() -> Error {
    Code::BAD_CHECK.error("A CHECK may depend on its row alone: not on the time, chance or session")
}
