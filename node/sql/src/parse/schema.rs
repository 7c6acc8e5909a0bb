//! CREATE TABLE: its columns, keys and constraints. ALTER TABLE reads them in the same way.

mod alter;
mod check;
mod index;

use table::schema::{ColumnDefinition, IndexDefinition, TableDefinition};
use table::value::ColumnType;
use table::{Code, Result};

use super::column_type::TextOptions;
use super::cursor::Cursor;
use crate::ast::Ddl;
use crate::error::unsupported;

/// What a table's element or a column's attribute may start with in MySQL, and Ebb lacks.
const MISSING_ELEMENTS: &[(&str, &str)] = &[
    ("FOREIGN KEY", "foreign keys"),
    ("FULLTEXT", "FULLTEXT indexes"),
    ("SPATIAL", "SPATIAL indexes"),
    ("PERIOD FOR", "periods"),
];
const MISSING_ATTRIBUTES: &[(&str, &str)] = &[
    ("REFERENCES", "foreign keys"),
    ("GENERATED", "generated columns"),
    ("AS", "generated columns"),
    ("INVISIBLE", "invisible columns"),
    ("WITH SYSTEM VERSIONING", "system versioning"),
];

/// How MySQL stores a column, which no statement can observe.
#[rustfmt::skip]
const INERT_ATTRIBUTES: &[&str] = &[
    "VISIBLE", "COMPRESSED = ZLIB", "COMPRESSED", "COLUMN_FORMAT FIXED", "COLUMN_FORMAT DYNAMIC",
    "COLUMN_FORMAT DEFAULT", "STORAGE DISK", "STORAGE MEMORY",
];

impl Cursor<'_> {
    pub fn create_table(&mut self) -> Result<Ddl> {
        let name = self.table_name()?;
        if let Some(is_enclosed) = self.choose(&[("LIKE", false), ("( LIKE", true)]) {
            let model = self.table_name()?;
            is_enclosed.then(|| self.expect(")")).transpose()?;
            return Ok(Ddl::CreateTableLike { name, model });
        }
        let mut table = TableDefinition::default();
        self.refuse_query()?;
        self.parenthesized(|c| c.list(|c| c.table_element(&mut table)))?;
        self.table_options(&mut table)?;
        self.refuse_query()?;
        Ok(Ddl::CreateTable(name, Box::new(table)))
    }

    fn refuse_query(&mut self) -> Result<()> {
        match self.eat_any(&["AS", "SELECT", "( SELECT", "IGNORE", "REPLACE"]) {
            true => Err(unsupported("CREATE TABLE ... SELECT")),
            false => Ok(()),
        }
    }

    fn table_element(&mut self, table: &mut TableDefinition) -> Result<()> {
        if !self.key_or_constraint(table)? {
            let column = self.column(table)?;
            table.columns.push(column);
        }
        Ok(())
    }

    /// Returns whether one was here.
    fn key_or_constraint(&mut self, table: &mut TableDefinition) -> Result<bool> {
        let is_constraint = self.eat("CONSTRAINT");
        let name = (is_constraint && self.is_name()).then(|| self.name()).transpose()?;
        if self.eat("PRIMARY KEY") {
            let columns = self.primary_key()?;
            set_primary_key(table, columns)?;
        } else if self.eat_any(&["UNIQUE KEY", "UNIQUE INDEX", "UNIQUE"]) {
            let index = self.index(true)?;
            table.indexes.push(IndexDefinition { name: index.name.or(name), ..index });
        } else if self.eat("CHECK") {
            table.checks.push(self.check_constraint(name)?);
        } else if let Some(missing) = self.choose(MISSING_ELEMENTS) {
            return Err(unsupported(missing));
        } else if is_constraint {
            return Err(self.unexpected("PRIMARY KEY, UNIQUE or CHECK"));
        } else if self.eat_any(&["KEY", "INDEX"]) {
            table.indexes.push(self.index(false)?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// The keys and constraints among its attributes go to `table`.
    fn column(&mut self, table: &mut TableDefinition) -> Result<ColumnDefinition> {
        let name = self.name()?;
        let mut column = if self.eat("SERIAL") {
            table.indexes.push(IndexDefinition::of([&name], true));
            let column = ColumnDefinition::new(name, ColumnType::BIGINT_UNSIGNED);
            ColumnDefinition { auto_increment: true, ..column }
        } else {
            self.typed_column(name)?
        };
        let mut text = TextOptions::default();
        loop {
            if let Some(nullable) = self.choose(&[("NOT NULL", false), ("NULL", true)]) {
                column.nullable = Some(nullable);
            } else if self.eat("DEFAULT") {
                column.default = Some(self.column_default(column.column_type)?);
            } else if self.eat("ON UPDATE") {
                let now = self.current_timestamp()?;
                column.on_update_now =
                    Some(now.ok_or_else(|| self.unexpected("CURRENT_TIMESTAMP"))?);
            } else if self.eat("AUTO_INCREMENT") {
                column.auto_increment = true;
            } else if self.eat("SERIAL DEFAULT VALUE") {
                column.auto_increment = true;
                table.indexes.push(IndexDefinition::of([&column.name], true));
            } else if self.eat("COMMENT") {
                column.comment = self.string()?;
            } else if let Some(option) = self.text_option()? {
                text.add(option);
            } else if let Some(missing) = self.choose(MISSING_ATTRIBUTES) {
                return Err(unsupported(missing));
            } else if !self.column_constraint(&column.name, table)?
                && !self.eat_any(INERT_ATTRIBUTES)
            {
                break;
            }
        }
        match text.collation() {
            Some(collation) => column.column_type = column.column_type.with_collation(collation),
            None => column.inherits_collation = true,
        }
        Ok(column)
    }

    /// Returns whether one was here.
    fn column_constraint(&mut self, column: &str, table: &mut TableDefinition) -> Result<bool> {
        if self.eat_any(&["PRIMARY KEY", "KEY"]) {
            set_primary_key(table, vec![column.to_owned()])?;
        } else if self.eat_any(&["UNIQUE KEY", "UNIQUE"]) {
            table.indexes.push(IndexDefinition::of([column], true));
        } else if self.is("CONSTRAINT") || self.is("CHECK") {
            let is_named = self.eat("CONSTRAINT") && self.is_name();
            let name = is_named.then(|| self.name()).transpose()?;
            self.expect("CHECK")?;
            table.checks.push(self.check_constraint(name)?);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

fn set_primary_key(table: &mut TableDefinition, columns: Vec<String>) -> Result<()> {
    if !table.primary_key.is_empty() {
        return Err(Code::SECOND_PRIMARY_KEY.error("Multiple primary key defined"));
    }
    table.primary_key = columns;
    Ok(())
}
