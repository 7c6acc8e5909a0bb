//! SHOW and DESCRIBE.

use table::Result;

use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{Listing, Show, ShowFilter, Statement, TableName, VariableScope};

const ROUTINES: &str = "Db Name Type Definer Modified Created Security_type Comment \
                        character_set_client collation_connection Database+Collation";
const BINARY_LOG: &str = "File Position Binlog_Do_DB Binlog_Ignore_DB Executed_Gtid_Set";
const REPLICATION: &str = "Slave_IO_State Master_Host Master_User Master_Port";

/// What Ebb has none of, with the columns that a list of them would have. A `+` is a space.
const ABSENT: &[(&str, &str)] = &[
    (
        "TRIGGERS",
        "Trigger Event Table Statement Timing Created sql_mode Definer character_set_client \
         collation_connection Database+Collation",
    ),
    (
        "EVENTS",
        "Db Name Definer Time+zone Type Execute+at Interval+value Interval+field Starts Ends \
         Status Originator character_set_client collation_connection Database+Collation",
    ),
    ("PROCEDURE STATUS", ROUTINES),
    ("FUNCTION STATUS", ROUTINES),
    ("PLUGINS", "Name Status Type Library License"),
    ("PROFILES", "Query_ID Duration Query"),
    ("MASTER STATUS", BINARY_LOG),
    ("SLAVE STATUS", REPLICATION),
    ("REPLICA STATUS", REPLICATION),
];

impl Cursor<'_> {
    pub fn show(&mut self) -> Result<Statement> {
        if self.eat("PARAMETERS") {
            let filter = self.show_filter()?;
            return Ok(Statement::Show(Show {
                listing: Listing::Parameters(self.tenants()?),
                filter,
            }));
        }
        Ok(Statement::Show(Show { listing: self.listing()?, filter: self.show_filter()? }))
    }

    fn listing(&mut self) -> Result<Listing> {
        let full = self.eat("FULL");
        let scope = self.scope().unwrap_or(VariableScope::Session);
        let conditions = [("WARNINGS", false), ("ERRORS", true)];
        Ok(if self.eat_any(&["DATABASES", "SCHEMAS"]) {
            Listing::Databases
        } else if self.eat("TABLES") {
            Listing::Tables { database: self.in_database()?, full }
        } else if self.eat("TABLE STATUS") {
            Listing::TableStatus { database: self.in_database()? }
        } else if self.eat("CREATE TABLE") {
            Listing::CreateTable(self.table_name()?)
        } else if self.eat_any(&["CREATE DATABASE", "CREATE SCHEMA"]) {
            Listing::CreateDatabase {
                is_conditional: self.eat("IF NOT EXISTS"),
                name: self.name()?,
            }
        } else if self.eat_any(&["COLUMNS", "FIELDS"]) {
            Listing::Columns { table: self.in_table()?, full }
        } else if self.eat_any(&["INDEX", "INDEXES", "KEYS"]) {
            Listing::Indexes(self.in_table()?)
        } else if self.eat("VARIABLES") {
            Listing::Variables(scope)
        } else if self.eat("STATUS") {
            Listing::Status(scope)
        } else if let Some(only_errors) = self.choose(&conditions) {
            let (offset, count) = self.clause("LIMIT", Self::range)?.unwrap_or((0, usize::MAX));
            Listing::Conditions { only_errors, offset, count }
        } else if self.eat("COUNT ( * )") {
            let only_errors =
                self.choose(&conditions).ok_or_else(|| self.unexpected("WARNINGS"))?;
            Listing::ConditionCount { only_errors }
        } else if self.eat("PROCESSLIST") {
            Listing::Processes { full }
        } else if self.eat("COLLATION") {
            Listing::Collations
        } else if self.eat_any(&["CHARACTER SET", "CHARSET"]) {
            Listing::CharacterSets
        } else if self.eat_any(&["ENGINES", "STORAGE ENGINES"]) {
            Listing::Engines
        } else if self.eat("DOCUMENT KEY") {
            Listing::DocumentKey
        } else if self.eat("GRANTS") {
            Listing::Grants(self.clause("FOR", Self::user)?.flatten())
        } else if let Some(labels) = self.choose(ABSENT) {
            Listing::Absent { labels, database: self.in_database()? }
        } else {
            let form = if self.eat("CREATE") { "SHOW CREATE" } else { "SHOW" };
            return Err(self.unsupported_form(form));
        })
    }

    fn range(&mut self) -> Result<(usize, usize)> {
        let first = self.unsigned()?;
        Ok(self.clause(",", Self::unsigned)?.map_or((0, first), |count| (first, count)))
    }

    fn in_database(&mut self) -> Result<Option<String>> {
        self.eat_any(&["FROM", "IN"]).then(|| self.name()).transpose()
    }

    fn in_table(&mut self) -> Result<TableName> {
        if !self.eat("IN") {
            self.expect("FROM")?;
        }
        let TableName { database, table } = self.table_name()?;
        Ok(TableName { database: self.in_database()?.or(database), table })
    }

    fn show_filter(&mut self) -> Result<Option<ShowFilter>> {
        let pattern = |c: &mut Self| match c.token {
            Token::Text(_) | Token::Parameter(_) => c.expression(),
            _ => Err(c.unexpected("a string")),
        };
        Ok(match self.clause("LIKE", pattern)? {
            Some(pattern) => Some(ShowFilter::Like(pattern)),
            None => self.clause("WHERE", Self::expression)?.map(ShowFilter::Where),
        })
    }

    /// What follows DESCRIBE: a table, and perhaps a column or a pattern.
    pub fn describe_table(&mut self) -> Result<Statement> {
        let listing = Listing::Columns { table: self.table_name()?, full: false };
        let has_pattern = self.is_name() || matches!(self.token, Token::Text(_));
        let pattern = has_pattern.then(|| self.word()).transpose()?;
        let filter = pattern.map(|it| ShowFilter::Like(crate::ast::Expr::Literal(it.into())));
        Ok(Statement::Show(Show { listing, filter }))
    }
}
