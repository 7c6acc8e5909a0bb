//! INSERT, REPLACE, UPDATE and DELETE.
//!
//! Words such as LOW_PRIORITY say how to wait for MySQL's table locks. Ebb has none to wait for.

use table::{Code, Result};

use crate::ast::{
    Assignment, Assignments, Change, ColumnName, Expr, Insert, OnDuplicate, RowAlias, Rows, Source,
    Statement, Values,
};
use crate::error::unsupported;
use crate::parse::cursor::Cursor;
use crate::parse::lexer::Token;

const AFTER_VALUE: &[&str] = &[",", ";", "WHERE", "ORDER", "LIMIT"];

impl Cursor<'_> {
    pub fn insert(&mut self) -> Result<Statement> {
        self.hints()?;
        self.eat_any(&["LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED"]);
        let lenient = self.eat("IGNORE");
        let on_duplicate = if lenient { OnDuplicate::Skip } else { OnDuplicate::Refuse };
        let mut insert = Insert { lenient, ..self.new_rows(on_duplicate)? };
        if matches!(insert.values, Values::Rows(_)) {
            insert.alias = self.clause("AS", Self::row_alias)?;
        }
        if let Some(assignments) = self.clause("ON DUPLICATE KEY UPDATE", Self::updates)? {
            insert.on_duplicate = OnDuplicate::Update(assignments);
        }
        Ok(Statement::Insert(Box::new(insert)))
    }

    pub fn replace(&mut self) -> Result<Statement> {
        self.hints()?;
        self.eat_any(&["LOW_PRIORITY", "DELAYED"]);
        Ok(Statement::Insert(Box::new(self.new_rows(OnDuplicate::Replace)?)))
    }

    fn new_rows(&mut self, on_duplicate: OnDuplicate) -> Result<Insert> {
        self.eat("INTO");
        let (table, partitions) = (self.table_name()?, self.partition_names()?);
        let (columns, values) = match self.clause("SET", Self::assignments)? {
            Some(list) => {
                let (columns, cells): (Vec<_>, Vec<_>) =
                    list.into_iter().map(|set| (set.column, set.value)).unzip();
                (columns, Values::Rows(Rows { count: 1, width: cells.len(), cells }))
            }
            None => (self.inserted_columns()?, self.inserted_values()?),
        };
        Ok(Insert { table, partitions, columns, values, alias: None, on_duplicate, lenient: false })
    }

    fn inserted_columns(&mut self) -> Result<Vec<ColumnName>> {
        let starts_query =
            matches!(self.peek(), Token::Word(it) if it.eq_ignore_ascii_case("SELECT"));
        if !self.is("(") || starts_query || self.eat("( )") {
            return Ok(Vec::new());
        }
        self.parenthesized(|c| c.list(Self::column_name))
    }

    fn inserted_values(&mut self) -> Result<Values> {
        if self.eat("( SELECT") {
            return self.query_in_parentheses().map(Values::Select);
        }
        if self.eat("SELECT") {
            return self.query().map(Values::Select);
        }
        if !self.eat("VALUE") {
            self.expect("VALUES")?;
        }
        self.rows().map(Values::Rows)
    }

    fn rows(&mut self) -> Result<Rows> {
        let mut rows = Rows { count: 0, width: 0, cells: Vec::new() };
        while rows.count == 0 || self.eat(",") {
            if !self.eat("(") {
                self.eat("ROW");
                self.expect("(")?;
            }
            let cells = if self.is(")") { Vec::new() } else { self.list(Self::cell)? };
            self.expect(")")?;
            self.reset_expression_tokens();
            rows.count += 1;
            if rows.count > 1 && cells.len() != rows.width {
                let row = rows.count;
                let message = format!("Column count doesn't match value count at row {row}");
                return Err(Code::COLUMN_COUNT.error(message));
            }
            rows.width = cells.len();
            rows.cells.extend(cells);
        }
        Ok(rows)
    }

    fn row_alias(&mut self) -> Result<RowAlias> {
        let name = self.name()?;
        let columns = self.is("(").then(|| self.parenthesized(|c| c.list(Self::name)));
        Ok(RowAlias { name, columns: columns.transpose()?.unwrap_or_default() })
    }

    /// A value for a column.
    fn cell(&mut self) -> Result<Expr> {
        if self.is("DEFAULT") && self.peek() != Token::Symbol("(") {
            self.advance();
            return Ok(Expr::Default);
        }
        self.expression()
    }

    pub fn assignments(&mut self) -> Result<Vec<Assignment>> {
        self.list(|c| Ok(Assignment { column: c.assignee()?, value: c.cell()? }))
    }

    /// Assignments to a row that is there.
    fn updates(&mut self) -> Result<Assignments> {
        let mut remembered = None;
        let list = self.list(|c| {
            let column = c.assignee()?;
            let Some(value) = c.remembered_value()? else {
                return Ok(Assignment { column, value: c.cell()? });
            };
            remembered = Some(column.clone());
            Ok(Assignment { column, value })
        })?;
        Ok(Assignments { list, remembered })
    }

    fn assignee(&mut self) -> Result<ColumnName> {
        let column = self.column_name()?;
        if !self.eat(":=") {
            self.expect("=")?;
        }
        Ok(column)
    }

    /// Takes `LAST_INSERT_ID(value)`.
    fn remembered_value(&mut self) -> Result<Option<Expr>> {
        let mark = self.mark();
        if !self.eat("LAST_INSERT_ID (") {
            return Ok(None);
        }
        if !self.is(")") {
            let value = self.expression()?;
            if self.eat(")")
                && (self.token == Token::End || AFTER_VALUE.iter().any(|it| self.is(it)))
            {
                return Ok(Some(value));
            }
        }
        self.rewind(mark);
        Ok(None)
    }

    pub fn update(&mut self) -> Result<Statement> {
        self.hints()?;
        self.eat("LOW_PRIORITY");
        let (lenient, source) = (self.eat("IGNORE"), self.source()?);
        self.expect("SET")?;
        let assignments = self.updates()?;
        self.change(source, Some(assignments), lenient)
    }

    pub fn delete(&mut self) -> Result<Statement> {
        self.hints()?;
        let mut lenient = false;
        let words = [("LOW_PRIORITY", false), ("QUICK", false), ("IGNORE", true)];
        while let Some(ignores) = self.choose(&words) {
            lenient |= ignores;
        }
        if self.is_name() {
            return Err(unsupported("DELETE from several tables"));
        }
        self.expect("FROM")?;
        let source = self.source()?;
        self.change(source, None, lenient)
    }

    fn change(
        &mut self,
        source: Source,
        assignments: Option<Assignments>,
        lenient: bool,
    ) -> Result<Statement> {
        Ok(Statement::Change(Box::new(Change {
            source,
            assignments,
            filter: self.clause("WHERE", Self::expression)?,
            order_by: self.sort_keys("ORDER BY")?,
            limit: self.clause("LIMIT", Self::row_count)?,
            lenient,
        })))
    }
}
