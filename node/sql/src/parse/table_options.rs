//! What follows a table's columns: MySQL's options, with those of [`ttl`] and [`partitioning`].

mod partitioning;
mod ttl;

use table::Result;
use table::schema::{TableDefinition, TtlOptions};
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

    /// Reads an option's value. A second one is an error, since one of the two would be ignored.
    fn once<T>(&mut self, slot: &mut Option<T>, value: fn(&mut Self) -> Result<T>) -> Result<()> {
        if slot.is_some() {
            return Err(self.syntax_error("an option is given twice"));
        }
        self.eat("=");
        *slot = Some(value(self)?);
        Ok(())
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
