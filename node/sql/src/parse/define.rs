//! The statements about tenants, databases and tables, by their first words.

use table::schema::Alteration;
use table::value::Collation;
use table::{Error, Result};

use super::Rule;
use super::column_type::TextOptions;
use super::cursor::Cursor;
use super::lexer::Token;
use super::table_options::default_collation;
use crate::ast::{Ddl, Definition, Statement};
use crate::error::unsupported;

pub const STATEMENTS: &[Rule] = &[
    ("CREATE", |c| c.create()),
    ("DROP", |c| c.drop()),
    ("ALTER", |c| c.alter()),
    ("TRUNCATE", |c| c.truncate()),
    ("RENAME", |c| c.rename()),
    ("EXPLAIN ALTER TABLE", |c| c.explain_alter()),
    ("CHECK TABLE", |c| c.check_tables()),
];

/// What MySQL can define, and Ebb cannot. Options such as `DEFINER` may come before the word.
#[rustfmt::skip]
const MISSING_OBJECTS: &[(&str, &str)] = &[
    ("VIEW", "views"), ("TRIGGER", "triggers"), ("PROCEDURE", "stored procedures"),
    ("FUNCTION", "stored functions"), ("EVENT", "events"), ("SEQUENCE", "sequences"),
];
const OBJECT_OPTIONS: &[&str] = &["ALGORITHM", "DEFINER", "SQL SECURITY"];

type Form<'a> = (&'static str, fn(&mut Cursor<'a>) -> Result<Ddl>);

impl<'a> Cursor<'a> {
    fn create(&mut self) -> Result<Statement> {
        if let Some(unique) = self.choose(&[("INDEX", false), ("UNIQUE INDEX", true)]) {
            return self.create_index(unique).map(unconditional);
        }
        let forms: &[Form] = &[
            ("TABLE", Self::create_table),
            ("DATABASE", Self::create_database),
            ("SCHEMA", Self::create_database),
            ("TENANT", |c| c.name().map(Ddl::CreateTenant)),
        ];
        self.definition("CREATE", forms, "IF NOT EXISTS")
    }

    fn drop(&mut self) -> Result<Statement> {
        if self.eat("INDEX") {
            return self.drop_index().map(unconditional);
        }
        let forms: &[Form] = &[
            ("TABLE", |c| c.list(Self::table_name).map(Ddl::DropTables)),
            ("TABLES", |c| c.list(Self::table_name).map(Ddl::DropTables)),
            ("DATABASE", |c| c.name().map(Ddl::DropDatabase)),
            ("SCHEMA", |c| c.name().map(Ddl::DropDatabase)),
            ("TENANT", |c| c.name().map(Ddl::DropTenant)),
        ];
        let statement = self.definition("DROP", forms, "IF EXISTS")?;
        // There is no recycle bin to skip, and nothing can depend on a table.
        self.eat_any(&["FORCE", "PURGE", "CASCADE", "RESTRICT"]);
        Ok(statement)
    }

    fn alter(&mut self) -> Result<Statement> {
        let forms: &[Form] = &[
            ("TABLE", Self::alter_table),
            ("ONLINE TABLE", Self::alter_table),
            ("DATABASE", Self::alter_database),
            ("SCHEMA", Self::alter_database),
        ];
        self.definition("ALTER", forms, "IF EXISTS")
    }

    fn definition(&mut self, verb: &str, forms: &[Form<'a>], condition: &str) -> Result<Statement> {
        let form = self.choose(forms).ok_or_else(|| self.missing_definition(verb))?;
        let is_conditional = self.eat(condition);
        Ok(Statement::Define(Definition { action: form(self)?, is_conditional }))
    }

    fn missing_definition(&mut self, verb: &str) -> Error {
        let verb = if self.eat("OR REPLACE") { &format!("{verb} OR REPLACE") } else { verb };
        let (otherwise, has_options) = (self.unsupported_form(verb), self.eat_any(OBJECT_OPTIONS));
        loop {
            if let Some(objects) = self.choose(MISSING_OBJECTS) {
                return unsupported(objects);
            }
            if !has_options || matches!(self.advance(), Token::End | Token::Invalid(_)) {
                return otherwise;
            }
        }
    }

    fn truncate(&mut self) -> Result<Statement> {
        self.eat("TABLE");
        Ok(unconditional(Ddl::TruncateTable(self.table_name()?)))
    }

    fn rename(&mut self) -> Result<Statement> {
        if !self.eat_any(&["TABLE", "TABLES"]) {
            return Err(self.unsupported_form("RENAME"));
        }
        if self.is("IF") {
            return Err(unsupported("RENAME TABLE IF EXISTS"));
        }
        let renames = self.list(|c| {
            let from = c.table_name()?;
            c.expect("TO")?;
            Ok((from, c.table_name()?))
        })?;
        Ok(unconditional(Ddl::RenameTables(renames)))
    }

    fn explain_alter(&mut self) -> Result<Statement> {
        let is_about_ttl =
            |action: &Alteration| matches!(action, Alteration::SetTtl(_) | Alteration::RemoveTtl);
        match self.alter_table()? {
            Ddl::AlterTable { name, actions, new_name: None }
                if actions.iter().all(is_about_ttl) =>
            {
                Ok(Statement::ExplainAlter {
                    table: name,
                    alteration: Alteration::Several(actions),
                })
            }
            _ => Err(unsupported("EXPLAIN for an ALTER TABLE that changes more than the TTL")),
        }
    }

    fn check_tables(&mut self) -> Result<Statement> {
        let tables = self.list(Self::table_name)?;
        // Every check is a full one.
        while self.eat_any(&["QUICK", "FAST", "MEDIUM", "EXTENDED", "CHANGED", "FOR UPGRADE"]) {}
        Ok(Statement::CheckTables(tables))
    }

    fn create_database(&mut self) -> Result<Ddl> {
        Ok(Ddl::CreateDatabase(self.name()?, self.database_options()?.unwrap_or_default()))
    }

    fn alter_database(&mut self) -> Result<Ddl> {
        let is_named = self.is_name() && !self.is("CHARACTER") && !self.is("CHARSET");
        let name = is_named.then(|| self.name()).transpose()?;
        let collation = self.database_options()?;
        Ok(Ddl::AlterDatabase(
            name,
            collation.ok_or_else(|| self.unsupported_form("ALTER DATABASE"))?,
        ))
    }

    fn database_options(&mut self) -> Result<Option<Collation>> {
        let mut text = TextOptions::default();
        loop {
            if let Some(option) = self.text_option()? {
                text.add(option);
            } else if self.eat("COMMENT") {
                self.eat("=");
                self.string()?;
            } else if !self.encryption_option()? {
                return default_collation(&text);
            }
        }
    }
}

fn unconditional(action: Ddl) -> Statement {
    Statement::Define(Definition { action, is_conditional: false })
}
