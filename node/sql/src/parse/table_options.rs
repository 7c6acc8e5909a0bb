//! What follows a table's columns: TTL and its options, PARTITION BY, and MySQL's own options.

use table::Result;
use table::schema::{
    EpochUnit, PartitionDefinition, PartitionMethod, TableDefinition, TtlOptions, TtlRule, TtlUnit,
};
use table::spelling::partition_name;
use table::value::Collation;

use super::column_type::TextOptions;
use super::cursor::Cursor;
use super::lexer::Token;
use crate::error::unsupported;

/// Options that tune how MySQL, MariaDB or OceanBase stores a table, and change no result.
#[rustfmt::skip]
const INERT_OPTIONS: &[&str] = &[
    "AUTO_INCREMENT_CACHE_SIZE", "AUTO_INCREMENT_MODE", "AUTOEXTEND_SIZE", "AVG_ROW_LENGTH",
    "BLOCK_SIZE", "CHECKSUM", "COMPRESSION", "DELAY_KEY_WRITE", "ENABLE_MACRO_BLOCK_BLOOM_FILTER",
    "KEY_BLOCK_SIZE", "LOB_INROW_THRESHOLD", "MAX_ROWS", "MIN_ROWS", "ORGANIZATION", "PACK_KEYS",
    "PAGE_CHECKSUM", "PAGE_COMPRESSED", "PAGE_COMPRESSION_LEVEL", "PCTFREE", "REPLICA_NUM",
    "ROW_FORMAT", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "STORAGE",
    "TABLE_CHECKSUM",
    "TABLE_MODE", "TABLEGROUP", "TABLESPACE", "TABLET_SIZE", "TRANSACTIONAL", "USE_BLOOM_FILTER",
];

/// Engines whose tables do not hold the rows that are written to them.
const MISSING_ENGINES: &[&str] =
    &["BLACKHOLE", "CONNECT", "FEDERATED", "MERGE", "MRG_MYISAM", "SEQUENCE", "SPIDER"];

const MISSING_OPTIONS: &[(&str, &str)] = &[
    ("WITH SYSTEM VERSIONING", "system versioning"),
    ("DATA DIRECTORY", "the table option DATA DIRECTORY"),
    ("INDEX DIRECTORY", "the table option INDEX DIRECTORY"),
];

/// Those that CREATE TABLE and ALTER TABLE share.
#[derive(Default)]
pub struct TableOptions {
    pub ttl: TtlOptions,
    pub text: TextOptions,
    pub comment: Option<String>,
    pub first_id: Option<u64>,
}

impl Cursor<'_> {
    pub fn table_options(&mut self, table: &mut TableDefinition) -> Result<()> {
        let mut options = TableOptions::default();
        loop {
            if self.eat("PARTITION BY") {
                self.once(&mut table.partitioning, Self::partitioning)?;
            } else if !self.table_option(&mut options)? {
                break;
            }
            self.eat(",");
        }
        table.collation = default_collation(&options.text)?;
        table.comment = options.comment.unwrap_or_default();
        table.first_id = options.first_id.unwrap_or(0);
        table.ttl = options.ttl;
        Ok(())
    }

    /// Returns whether one was here.
    pub fn table_option(&mut self, options: &mut TableOptions) -> Result<bool> {
        // MariaDB quotes the options that an engine defines.
        let is_inert = |name: &str| INERT_OPTIONS.iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_quoted = matches!(&self.token, Token::Name(name) if is_inert(name));
        if is_quoted || matches!(self.token, Token::Word(word) if is_inert(word)) {
            self.advance();
            self.option_value()?;
        } else if self.eat("ENGINE") {
            let engine = self.option_value()?.to_ascii_uppercase();
            if MISSING_ENGINES.contains(&&*engine) {
                return Err(unsupported(format!("the engine {engine}")));
            }
        } else if let Some(missing) = self.choose(MISSING_OPTIONS) {
            return Err(unsupported(missing));
        } else if self.eat("COMMENT") {
            self.once(&mut options.comment, Self::string)?;
        } else if self.eat("AUTO_INCREMENT") {
            self.once(&mut options.first_id, Self::unsigned)?;
        } else if let Some(option) = self.text_option()? {
            options.text.add(option);
        } else if !self.ttl_option(&mut options.ttl)? && !self.encryption_option()? {
            return match self.token {
                Token::Word(word) if self.peek() == Token::Symbol("=") => {
                    Err(unsupported(format!("the table option {word}")))
                }
                _ => Ok(false),
            };
        }
        Ok(true)
    }

    /// Returns whether one was here. MySQL's dumps say that they are not encrypted.
    pub fn encryption_option(&mut self) -> Result<bool> {
        if !self.eat_any(&["ENCRYPTION", "DEFAULT ENCRYPTION"]) {
            return Ok(false);
        }
        match self.option_value()?.eq_ignore_ascii_case("N") {
            true => Ok(true),
            false => Err(unsupported("encryption")),
        }
    }

    fn option_value(&mut self) -> Result<String> {
        self.eat("=");
        self.word()
    }

    /// Returns whether one was here.
    fn ttl_option(&mut self, options: &mut TtlOptions) -> Result<bool> {
        if self.eat("TTL") {
            self.once(&mut options.rules, Self::ttl_rules)?;
        } else if self.eat("TTL_TIME_ZONE") {
            self.once(&mut options.time_zone, Self::string)?;
        } else if self.eat("TTL_ENABLE") {
            self.once(&mut options.enable, Self::switch)?;
        } else if self.eat("TTL_HIDE") {
            self.once(&mut options.hide, Self::switch)?;
        } else if self.eat("KV_ATTRIBUTES") {
            self.once(&mut options.kv_attributes, Self::string)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Reads an option's value. A second one is an error, since one of the two would be ignored.
    fn once<T>(&mut self, slot: &mut Option<T>, value: fn(&mut Self) -> Result<T>) -> Result<()> {
        if slot.is_some() {
            return Err(self.syntax_error("an option is given twice"));
        }
        self.eat("=");
        *slot = Some(value(self)?);
        Ok(())
    }

    fn switch(&mut self) -> Result<bool> {
        let mark = self.mark();
        switch(&self.word()?).ok_or_else(|| {
            self.rewind(mark);
            self.syntax_error("expected 'ON' or 'OFF'")
        })
    }

    /// OceanBase's list between parentheses, or TiDB's one rule without them.
    fn ttl_rules(&mut self) -> Result<Vec<TtlRule>> {
        if self.is("(") {
            self.parenthesized(|c| c.list(Self::ttl_rule))
        } else {
            Ok(vec![self.ttl_rule()?])
        }
    }

    fn ttl_rule(&mut self) -> Result<TtlRule> {
        let (column, epoch) = if self.eat("FROM_UNIXTIME (") {
            let column = self.name()?;
            let epoch = if self.eat("/") { self.thousand()? } else { EpochUnit::Seconds };
            self.expect(")")?;
            (column, Some(epoch))
        } else {
            (self.name()?, None)
        };
        self.expect("+ INTERVAL")?;
        let quoted = if let Token::Text(text) = &self.token { text.parse().ok() } else { None };
        let amount = match quoted {
            Some(amount) => {
                self.advance();
                amount
            }
            None => self.unsigned()?,
        };
        let unit = if let Token::Word(word) = self.token { TtlUnit::parse(word) } else { None };
        let unit = unit.ok_or_else(|| {
            self.syntax_error("expected SECOND, MINUTE, HOUR, DAY, MONTH or YEAR")
        })?;
        self.advance();
        Ok(TtlRule { column, epoch, amount, unit })
    }

    fn thousand(&mut self) -> Result<EpochUnit> {
        if self.token != Token::Number("1000") {
            return Err(self.syntax_error("expected 1000, for a column of milliseconds"));
        }
        self.advance();
        Ok(EpochUnit::Millis)
    }

    fn partitioning(&mut self) -> Result<PartitionDefinition> {
        let methods = [PartitionMethod::Key, PartitionMethod::Hash].map(|it| (it.name(), it));
        let method = self.choose(&methods).ok_or_else(|| self.unsupported_form("PARTITION BY"))?;
        if self.is("ALGORITHM") {
            return Err(unsupported("choosing the ALGORITHM of PARTITION BY KEY"));
        }
        self.expect("(")?;
        let means_primary_key = method == PartitionMethod::Key && self.is(")");
        let columns = match means_primary_key || self.is("(") {
            true => Vec::new(),
            false => self.list(Self::name)?,
        };
        if !self.is(")") && self.token != Token::End {
            return Err(unsupported("partitioning by an expression"));
        }
        self.expect(")")?;
        let count = self.clause("PARTITIONS", Self::unsigned)?;
        let listed = self.is("(").then(|| self.parenthesized(Self::partition_list)).transpose()?;
        if count.zip(listed).is_some_and(|(count, listed)| count != listed) {
            return Err(
                self.syntax_error("the list of partitions is not as long as PARTITIONS says")
            );
        }
        Ok(PartitionDefinition { method, columns, count: count.or(listed).unwrap_or(1) })
    }

    /// OceanBase lists the partitions, under the names that they have anyway. Returns how many.
    fn partition_list(&mut self) -> Result<u64> {
        let mut count = 0;
        while count == 0 || self.eat(",") {
            self.expect("PARTITION")?;
            if !self.name()?.eq_ignore_ascii_case(&partition_name(count as usize)) {
                return Err(unsupported("naming partitions other than p0, p1 and so on"));
            }
            while self.eat_any(&["ENGINE", "STORAGE ENGINE", "COMMENT", "MAX_ROWS", "MIN_ROWS"]) {
                self.option_value()?;
            }
            count += 1;
        }
        Ok(count)
    }
}

/// The collation that a table or a database lends, if its options name one.
pub fn default_collation(options: &TextOptions) -> Result<Option<Collation>> {
    let text_only = || unsupported("the character set binary as a default: give it to the columns");
    options.collation().map(|collation| collation.ok_or_else(text_only)).transpose()
}

/// Reads the value of something that is on or off.
pub fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_uppercase().as_str() {
        "ON" | "TRUE" | "1" => Some(true),
        "OFF" | "FALSE" | "0" => Some(false),
        _ => None,
    }
}
