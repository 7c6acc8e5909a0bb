//! CREATE, ALTER and DROP, of tenants, databases and tables.

use table::Result;
use table::schema::{Alteration, ColumnDefinition, TableDefinition, TtlOptions};
use table::value::Collation;

use super::column_type::TextOptions;
use super::cursor::Cursor;
use crate::ast::{Ddl, Definition, Statement, TableName};
use crate::error::{code, unsupported};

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
            if collation.collation != Some(Collation::default()) {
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
            collate(&mut definition.columns[position], &collation);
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
        let name = self.name()?;
        let mut column = self.typed_column(name)?;
        let mut collation = TextOptions::default();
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
                collation.add(named);
            } else if self.clause("COMMENT", Self::string)?.is_none() {
                break;
            }
        }
        match collation.collation() {
            Some(_) => collate(&mut column, &collation),
            None => draft.plain_columns.push(draft.definition.columns.len()),
        }
        draft.definition.columns.push(column);
        Ok(())
    }
}

fn collate(column: &mut ColumnDefinition, options: &TextOptions) {
    if let Some(collation) = options.collation() {
        column.column_type = column.column_type.with_collation(collation);
    }
}
