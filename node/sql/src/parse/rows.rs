//! SELECT, and the clauses that the [`writes`] share with it.

mod writes;

use table::Result;

use super::Rule;
use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{Expr, IndexHint, Item, Limit, Order, Select, Source, Statement};
use crate::error::unsupported;

pub const STATEMENTS: &[Rule] = &[
    ("SELECT", |c| c.select()),
    ("INSERT", |c| c.insert()),
    ("UPDATE", |c| c.update()),
    ("DELETE", |c| c.delete()),
    ("REPLACE", |c| c.replace()),
    ("( SELECT", |c| c.select_in_parentheses()),
];

/// A result column is named after its expression, as far as this.
const LABEL_BYTES_MAX: usize = 256;

/// Words after SELECT that tune MySQL's own caches and locks, and never change a result.
#[rustfmt::skip]
const IDLE_OPTIONS: &[&str] = &[
    "ALL", "HIGH_PRIORITY", "SQL_BIG_RESULT", "SQL_BUFFER_RESULT", "SQL_CACHE", "SQL_NO_CACHE",
    "SQL_SMALL_RESULT", "STRAIGHT_JOIN",
];

impl Cursor<'_> {
    pub fn select(&mut self) -> Result<Statement> {
        Ok(Statement::Select(self.query()?))
    }

    /// What follows `( SELECT`.
    pub fn select_in_parentheses(&mut self) -> Result<Statement> {
        Ok(Statement::Select(self.query_in_parentheses()?))
    }

    fn query_in_parentheses(&mut self) -> Result<Box<Select>> {
        let select = self.query()?;
        self.expect(")")?;
        if self.is("ORDER") || self.is("LIMIT") {
            return Err(unsupported("ORDER BY or LIMIT after a query in parentheses"));
        }
        Ok(select)
    }

    /// What follows the word SELECT.
    fn query(&mut self) -> Result<Box<Select>> {
        let (level, mut distinct) = (self.hints()?, false);
        loop {
            if self.eat_any(&["DISTINCT", "DISTINCTROW"]) {
                distinct = true;
            } else if self.is("SQL_CALC_FOUND_ROWS") {
                return Err(unsupported("SQL_CALC_FOUND_ROWS: use COUNT(*)"));
            } else if !self.eat_any(IDLE_OPTIONS) {
                break;
            }
        }
        let mut select = Box::new(Select {
            level,
            distinct,
            items: self.list(Self::item)?,
            source: if self.eat("FROM DUAL") { None } else { self.clause("FROM", Self::source)? },
            filter: self.clause("WHERE", Self::expression)?,
            group_by: self.sort_keys("GROUP BY")?,
            ..Select::default()
        });
        select.rollup = !select.group_by.is_empty() && self.eat("WITH ROLLUP");
        select.having = self.clause("HAVING", Self::expression)?;
        select.order_by = self.sort_keys("ORDER BY")?;
        select.limit = self.clause("LIMIT", Self::limit)?;
        Ok(select)
    }

    fn item(&mut self) -> Result<Item> {
        if let Some(qualifier) = self.wildcard()? {
            return Ok(Item::Wildcard { qualifier });
        }
        let (expr, text) = self.spelled(Self::expression)?;
        let has_alias = self.eat("AS") || self.is_name() || matches!(self.token, Token::Text(_));
        let label = match &expr {
            _ if has_alias => self.word()?.into_bytes(),
            Expr::Column(column) => column.name.clone().into_bytes(),
            Expr::Literal(table::value::Value::Text(string, _)) => string.clone().into_bytes(),
            _ => text.to_vec(),
        };
        let label = String::from_utf8_lossy(&label[..label.len().min(LABEL_BYTES_MAX)]).into();
        Ok(Item::Expr { expr, label })
    }

    /// Takes `*`, `t.*` or `db.t.*`, and returns the names before the star.
    fn wildcard(&mut self) -> Result<Option<Vec<String>>> {
        let mark = self.mark();
        let mut qualifier = Vec::new();
        while qualifier.len() < 2 && self.is_name() && self.peek() == Token::Symbol(".") {
            qualifier.push(self.name()?);
            self.advance();
        }
        if self.eat("*") {
            return Ok(Some(qualifier));
        }
        self.rewind(mark);
        Ok(None)
    }

    fn source(&mut self) -> Result<Source> {
        if self.is("(") {
            return Err(unsupported("subqueries"));
        }
        let table = self.table_name()?;
        let partitions = self.partition_names()?;
        let alias = (self.eat("AS") || self.is_name()).then(|| self.name()).transpose()?;
        let mut hints = Vec::new();
        while let Some(hint) = self.index_hint()? {
            hints.push(hint);
        }
        if self.is(",") {
            return Err(unsupported("joins"));
        }
        Ok(Source { table, partitions, alias, hints })
    }

    pub fn partition_names(&mut self) -> Result<Option<Vec<String>>> {
        self.clause("PARTITION", |c| c.parenthesized(|c| c.list(Self::name)))
    }

    /// A query goes by one key for all its purposes, so a hint for any of them is one for all.
    fn index_hint(&mut self) -> Result<Option<IndexHint>> {
        let may_be_empty = self.is("USE");
        let kinds = [("USE", false), ("FORCE", false), ("IGNORE", true)];
        let Some(ignores) = self.choose(&kinds) else { return Ok(None) };
        if !self.eat("KEY") {
            self.expect("INDEX")?;
        }
        self.eat_any(&["FOR JOIN", "FOR ORDER BY", "FOR GROUP BY"]);
        if may_be_empty && self.eat("( )") {
            return Ok(Some(IndexHint { ignores, keys: Vec::new() }));
        }
        let key = |c: &mut Self| if c.is("PRIMARY") { c.word() } else { c.name() };
        Ok(Some(IndexHint { ignores, keys: self.parenthesized(|c| c.list(key))? }))
    }

    fn sort_keys(&mut self, clause: &str) -> Result<Vec<Order>> {
        let order = |c: &mut Self| {
            let expr = c.expression()?;
            Ok(Order { expr, descending: c.descends() })
        };
        Ok(self.clause(clause, |c| c.list(order))?.unwrap_or_default())
    }

    fn limit(&mut self) -> Result<Limit> {
        let first = self.row_count()?;
        Ok(match self.clause(",", Self::row_count)? {
            Some(count) => Limit { offset: Some(first), count },
            None => Limit { count: first, offset: self.clause("OFFSET", Self::row_count)? },
        })
    }

    fn row_count(&mut self) -> Result<Expr> {
        if let Token::Parameter(index) = self.token {
            self.advance();
            return Ok(Expr::Parameter(index));
        }
        Ok(Expr::Literal(self.unsigned::<u64>()?.into()))
    }
}
