//! CREATE, ALTER and DROP, of tenants, databases and tables.

use table::expr::Function;
use table::schema::{Alteration, ColumnDefault, ColumnDefinition, TableDefinition, TtlOptions};
use table::value::{Collation, ColumnType, Fsp, IntWidth, Sign, Value};
use table::{Code, Result};

use super::cursor::Cursor;
use super::lexer::Token;
use super::lower::leaf;
use crate::ast::{Ddl, Definition, Expr, Statement, TableName};
use crate::error::{code, unsupported};
use crate::plan::hex_value;

const INTEGERS: &[(&str, IntWidth)] = &[
    ("TINYINT", IntWidth::Tiny),
    ("BOOL", IntWidth::Tiny),
    ("BOOLEAN", IntWidth::Tiny),
    ("SMALLINT", IntWidth::Small),
    ("MEDIUMINT", IntWidth::Medium),
    ("INT", IntWidth::Int),
    ("INTEGER", IntWidth::Int),
    ("BIGINT", IntWidth::Big),
];

#[rustfmt::skip]
const MISSING_TYPES: &[&str] = &[
    "BINARY", "BIT", "BLOB", "DATE", "DEC", "DECIMAL", "DOUBLE", "ENUM", "FLOAT", "GEOMETRY",
    "JSON", "LONGBLOB", "LONGTEXT", "MEDIUMBLOB", "MEDIUMTEXT", "NCHAR", "NUMERIC", "NVARCHAR",
    "REAL", "SERIAL", "SET", "TEXT", "TIME", "TINYBLOB", "TINYTEXT", "YEAR",
];

/// A table's definition, while its parts are still being read.
#[derive(Default)]
struct Draft {
    definition: TableDefinition,
    /// The columns that name no collation, and so take the table's.
    plain_columns: Vec<usize>,
}

impl Draft {
    fn set_primary_key(&mut self, columns: Vec<String>) -> Result<()> {
        if !self.definition.primary_key.is_empty() {
            return Err(code::SECOND_PRIMARY_KEY.error("Multiple primary key defined"));
        }
        self.definition.primary_key = columns;
        Ok(())
    }
}

impl Cursor<'_> {
    pub fn check_tables(&mut self) -> Result<Statement> {
        let tables = self.list(Self::table_name)?;
        // Every check is a full one.
        while self.eat_any(&["QUICK", "FAST", "MEDIUM", "EXTENDED", "CHANGED"]) {}
        Ok(Statement::CheckTables(tables))
    }

    pub fn create(&mut self) -> Result<Statement> {
        type Rule<'a> = fn(&mut Cursor<'a>) -> Result<Ddl>;
        let rules: &[(&str, Rule)] = &[
            ("TABLE", Self::create_table),
            ("DATABASE", Self::create_database),
            ("SCHEMA", Self::create_database),
            ("TENANT", |c| c.name().map(Ddl::CreateTenant)),
        ];
        let rule = self.choose(rules).ok_or_else(|| self.unsupported_form("CREATE"))?;
        let is_conditional = self.eat("IF NOT EXISTS");
        Ok(Statement::Define(Definition { action: rule(self)?, is_conditional }))
    }

    pub fn drop(&mut self) -> Result<Statement> {
        type Rule<'a> = fn(&mut Cursor<'a>) -> Result<Ddl>;
        let rules: &[(&str, Rule)] = &[
            ("TABLE", |c| c.list(Self::table_name).map(Ddl::DropTables)),
            ("DATABASE", |c| c.name().map(Ddl::DropDatabase)),
            ("SCHEMA", |c| c.name().map(Ddl::DropDatabase)),
            ("TENANT", |c| c.name().map(Ddl::DropTenant)),
        ];
        let rule = self.choose(rules).ok_or_else(|| self.unsupported_form("DROP"))?;
        let is_conditional = self.eat("IF EXISTS");
        let action = rule(self)?;
        // There is no recycle bin to skip, and nothing can depend on a table.
        self.eat_any(&["FORCE", "PURGE", "CASCADE", "RESTRICT"]);
        Ok(Statement::Define(Definition { action, is_conditional }))
    }

    pub fn alter(&mut self) -> Result<Statement> {
        if !self.eat("TABLE") {
            return Err(self.unsupported_form("ALTER"));
        }
        let (table, alteration) = self.table_alteration()?;
        let action = Ddl::AlterTable(table, alteration);
        Ok(Statement::Define(Definition { action, is_conditional: false }))
    }

    pub fn table_alteration(&mut self) -> Result<(TableName, Alteration)> {
        let table = self.table_name()?;
        if self.eat("REMOVE TTL") {
            return Ok((table, Alteration::RemoveTtl));
        }
        let mark = self.mark();
        if self.eat_any(&["DROP", "MODIFY", "CHANGE", "RENAME COLUMN"])
            && (self.eat("COLUMN") || self.is_name())
        {
            // The table refuses this whatever follows, and knows best how to say why.
            let column = self.name()?;
            self.skip_to_end();
            return Ok((table, Alteration::ChangeColumn(column)));
        }
        self.rewind(mark);
        self.eat("SET");
        let mut options = TtlOptions::default();
        if !self.ttl_option(&mut options)? {
            return Err(self.unsupported_form("ALTER TABLE ..."));
        }
        loop {
            let follows_comma = self.eat(",");
            match self.ttl_option(&mut options)? {
                true => {}
                false if follows_comma => return Err(self.unsupported_form("ALTER TABLE ...")),
                false => return Ok((table, Alteration::SetTtl(options))),
            }
        }
    }

    fn create_database(&mut self) -> Result<Ddl> {
        let name = self.name()?;
        while let Some(collation) = self.text_option()? {
            if collation != Collation::default() {
                return Err(unsupported("a collation for a database: give it to the tables"));
            }
        }
        Ok(Ddl::CreateDatabase(name))
    }

    fn create_table(&mut self) -> Result<Ddl> {
        let name = self.table_name()?;
        if ["LIKE", "AS", "SELECT"].iter().any(|word| self.is(word)) {
            return Err(self.unsupported_form("CREATE TABLE ..."));
        }
        let mut draft = Draft::default();
        self.parenthesized(|c| c.list(|c| c.table_element(&mut draft)))?;
        let Draft { mut definition, plain_columns } = draft;
        let collation = self.table_options(&mut definition)?;
        for position in plain_columns {
            collate(&mut definition.columns[position], collation);
        }
        Ok(Ddl::CreateTable(name, Box::new(definition)))
    }

    fn table_element(&mut self, draft: &mut Draft) -> Result<()> {
        if self.eat("CONSTRAINT") && self.is_name() {
            self.advance();
        }
        if self.eat("PRIMARY KEY") {
            // As in MySQL, the key may be given a name, which is not kept.
            if self.is_name() {
                self.advance();
            }
            self.eat("USING BTREE");
            let columns = self.parenthesized(|c| c.list(Self::key_part))?;
            self.eat("USING BTREE");
            return draft.set_primary_key(columns);
        }
        if self.is("KEY") {
            return Err(unsupported("secondary indexes"));
        }
        self.column(draft)
    }

    fn key_part(&mut self) -> Result<String> {
        let name = self.name()?;
        if self.is("(") || self.is("DESC") {
            return Err(unsupported("prefixes and DESC in a key"));
        }
        self.eat("ASC");
        Ok(name)
    }

    fn column(&mut self, draft: &mut Draft) -> Result<()> {
        let mut column = ColumnDefinition::new(self.name()?, self.column_type()?);
        let mut collation = None;
        loop {
            if let Some(nullable) = self.choose(&[("NOT NULL", false), ("NULL", true)]) {
                column.nullable = Some(nullable);
            } else if self.eat("DEFAULT") {
                column.default = Some(self.column_default(column.column_type)?);
            } else if self.eat("ON UPDATE") {
                let now = self.current_timestamp()?;
                column.on_update_now =
                    Some(now.ok_or_else(|| self.unexpected("CURRENT_TIMESTAMP"))?);
            } else if self.eat_any(&["PRIMARY KEY", "KEY"]) {
                draft.set_primary_key(vec![column.name.clone()])?;
            } else if let Some(named) = self.text_option()? {
                collation = collation.max(Some(named));
            } else if self.clause("COMMENT", Self::string)?.is_none() {
                break;
            }
        }
        match collation {
            Some(collation) => collate(&mut column, collation),
            None => draft.plain_columns.push(draft.definition.columns.len()),
        }
        draft.definition.columns.push(column);
        Ok(())
    }

    fn column_type(&mut self) -> Result<ColumnType> {
        let collation = Collation::default();
        Ok(if let Some(width) = self.choose(INTEGERS) {
            // The number is only a width for display.
            self.size()?;
            let sign = self.choose(&[("SIGNED", Sign::Signed), ("UNSIGNED", Sign::Unsigned)]);
            ColumnType::Int(width, sign.unwrap_or(Sign::Signed))
        } else if self.eat_any(&["VARCHAR", "CHARACTER VARYING"]) {
            ColumnType::VarChar(self.parenthesized(Self::unsigned)?, collation)
        } else if self.eat_any(&["CHAR", "CHARACTER"]) {
            ColumnType::Char(self.size()?.unwrap_or(1), collation)
        } else if self.eat("VARBINARY") {
            ColumnType::VarBinary(self.parenthesized(Self::unsigned)?)
        } else if self.eat("DATETIME") {
            ColumnType::DateTime(self.precision()?)
        } else if self.eat("TIMESTAMP") {
            ColumnType::Timestamp(self.precision()?)
        } else if let Some(missing) = MISSING_TYPES.iter().find(|name| self.is(name)) {
            return Err(unsupported(format!("the type {missing}")));
        } else {
            return Err(self.unexpected("a type"));
        })
    }

    fn size(&mut self) -> Result<Option<u32>> {
        self.is("(").then(|| self.parenthesized(Self::unsigned)).transpose()
    }

    /// The schema refuses one that is too great.
    fn precision(&mut self) -> Result<Fsp> {
        Ok(self.size()?.unwrap_or(0).try_into().unwrap_or(Fsp::MAX))
    }

    fn current_timestamp(&mut self) -> Result<Option<Fsp>> {
        if !matches!(self.token, Token::Word(word) if Function::named(word) == Some(Function::Now))
        {
            return Ok(None);
        }
        self.advance();
        if self.eat("( )") { Ok(Some(0)) } else { self.precision().map(Some) }
    }

    fn column_default(&mut self, column_type: ColumnType) -> Result<ColumnDefault> {
        if let Some(fsp) = self.current_timestamp()? {
            return Ok(ColumnDefault::Now(fsp));
        }
        let keywords = [("NULL", None), ("TRUE", Some(true)), ("FALSE", Some(false))];
        let value = if let Some(truth) = self.choose(&keywords) {
            Value::from(truth)
        } else if let Some(sign) = self.choose(&[("-", "-"), ("+", "")]) {
            let Token::Number(digits) = self.token else { return Err(self.unexpected("a number")) };
            self.advance();
            super::number(&format!("{sign}{digits}"))?
        } else if self.token.is_value() {
            match leaf(self.advance())? {
                Expr::Literal(value) => value,
                Expr::Hex(bytes) => hex_value(&bytes, column_type)?,
                _ => return Err(Code::INVALID_DEFAULT.error("A default must be a constant")),
            }
        } else {
            return Err(unsupported("a default that is not a constant or CURRENT_TIMESTAMP"));
        };
        Ok(ColumnDefault::Value(value))
    }
}

fn collate(column: &mut ColumnDefinition, chosen: Collation) {
    if let ColumnType::Char(_, collation) | ColumnType::VarChar(_, collation) =
        &mut column.column_type
    {
        *collation = chosen;
    }
}
