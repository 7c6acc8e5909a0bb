//! SELECT, INSERT, REPLACE, UPDATE and DELETE.

use table::Result;

use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{
    Assignment, Change, ColumnName, Expr, Insert, Item, Limit, OnDuplicate, Order, Rows, Select,
    Source, Statement,
};
use crate::error::{code, unsupported};

/// A result column is named after its expression, as far as this.
const LABEL_BYTES_MAX: usize = 256;

impl Cursor<'_> {
    pub fn select(&mut self) -> Result<Statement> {
        let level = self.hinted_level()?;
        let distinct = self.choose(&[("DISTINCT", true), ("ALL", false)]).unwrap_or(false);
        self.eat_any(&["SQL_NO_CACHE", "SQL_CACHE"]);
        if self.is("SQL_CALC_FOUND_ROWS") {
            return Err(unsupported("SQL_CALC_FOUND_ROWS"));
        }
        Ok(Statement::Select(Box::new(Select {
            level,
            distinct,
            items: self.list(Self::item)?,
            source: if self.eat("FROM DUAL") { None } else { self.clause("FROM", Self::source)? },
            filter: self.clause("WHERE", Self::expression)?,
            group_by: self.clause("GROUP BY", |c| c.list(Self::expression))?.unwrap_or_default(),
            having: self.clause("HAVING", Self::expression)?,
            order_by: self.order_by()?,
            limit: self.clause("LIMIT", Self::limit)?,
        })))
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
        let partitions = self.clause("PARTITION", |c| c.parenthesized(|c| c.list(Self::name)))?;
        let alias = (self.eat("AS") || self.is_name()).then(|| self.name()).transpose()?;
        if self.is(",") {
            return Err(unsupported("joins"));
        }
        Ok(Source { table, partitions, alias })
    }

    fn order_by(&mut self) -> Result<Vec<Order>> {
        let order = |c: &mut Self| {
            let expr = c.expression()?;
            Ok(Order {
                expr,
                descending: c.choose(&[("ASC", false), ("DESC", true)]) == Some(true),
            })
        };
        Ok(self.clause("ORDER BY", |c| c.list(order))?.unwrap_or_default())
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

    pub fn insert(&mut self) -> Result<Statement> {
        let on_duplicate = if self.eat("IGNORE") { OnDuplicate::Skip } else { OnDuplicate::Refuse };
        let mut insert = self.insert_rows(on_duplicate)?;
        if let Some(assignments) = self.clause("ON DUPLICATE KEY UPDATE", Self::assignments)? {
            insert.on_duplicate = OnDuplicate::Update(assignments);
        }
        Ok(Statement::Insert(Box::new(insert)))
    }

    pub fn replace(&mut self) -> Result<Statement> {
        Ok(Statement::Insert(Box::new(self.insert_rows(OnDuplicate::Replace)?)))
    }

    fn insert_rows(&mut self, on_duplicate: OnDuplicate) -> Result<Insert> {
        self.eat("INTO");
        let table = self.table_name()?;
        if self.is("PARTITION") {
            return Err(unsupported("PARTITION in INSERT"));
        }
        if let Some(assignments) = self.clause("SET", Self::assignments)? {
            let (columns, cells): (Vec<_>, Vec<_>) =
                assignments.into_iter().map(|set| (set.column, set.value)).unzip();
            let rows = Rows { count: 1, width: cells.len(), cells };
            return Ok(Insert { table, columns, rows, on_duplicate });
        }
        let columns = if self.is("(") && !self.eat("( )") {
            self.parenthesized(|c| c.list(Self::column_name))?
        } else {
            Vec::new()
        };
        if self.is("SELECT") {
            return Err(unsupported("INSERT ... SELECT"));
        }
        if !self.eat("VALUE") {
            self.expect("VALUES")?;
        }
        Ok(Insert { table, columns, rows: self.rows()?, on_duplicate })
    }

    fn rows(&mut self) -> Result<Rows> {
        let mut rows = Rows { count: 0, width: 0, cells: Vec::new() };
        while rows.count == 0 || self.eat(",") {
            self.expect("(")?;
            let cells = if self.is(")") { Vec::new() } else { self.list(Self::cell)? };
            self.expect(")")?;
            self.reset_expression_tokens();
            rows.count += 1;
            if rows.count > 1 && cells.len() != rows.width {
                let row = rows.count;
                let message = format!("Column count doesn't match value count at row {row}");
                return Err(code::COLUMN_COUNT.error(message));
            }
            rows.width = cells.len();
            rows.cells.extend(cells);
        }
        Ok(rows)
    }

    /// A value for a column.
    fn cell(&mut self) -> Result<Expr> {
        if self.eat("DEFAULT") { Ok(Expr::Default) } else { self.expression() }
    }

    fn column_name(&mut self) -> Result<ColumnName> {
        let mut column = ColumnName { qualifier: Vec::new(), name: self.name()? };
        while column.qualifier.len() < 2 && self.eat(".") {
            column.qualifier.push(std::mem::replace(&mut column.name, self.name()?));
        }
        Ok(column)
    }

    fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.list(|c| {
            let column = c.column_name()?;
            c.expect("=")?;
            Ok(Assignment { column, value: c.cell()? })
        })
    }

    pub fn update(&mut self) -> Result<Statement> {
        let source = self.source()?;
        self.expect("SET")?;
        let assignments = self.assignments()?;
        self.change(source, Some(assignments))
    }

    pub fn delete(&mut self) -> Result<Statement> {
        if self.is_name() {
            return Err(unsupported("DELETE with modifiers, or from several tables"));
        }
        self.expect("FROM")?;
        let source = self.source()?;
        self.change(source, None)
    }

    fn change(
        &mut self,
        source: Source,
        assignments: Option<Vec<Assignment>>,
    ) -> Result<Statement> {
        Ok(Statement::Change(Box::new(Change {
            source,
            assignments,
            filter: self.clause("WHERE", Self::expression)?,
            order_by: self.order_by()?,
            limit: self.clause("LIMIT", Self::row_count)?,
        })))
    }
}
