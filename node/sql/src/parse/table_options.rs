//! What follows a table's columns: TTL and its options, PARTITION BY, and MySQL's own options.

use table::Result;
use table::schema::{
    EpochUnit, PartitionDefinition, PartitionMethod, TableDefinition, TtlOptions, TtlRule,
};

use super::column_type::TextOptions;
use super::cursor::Cursor;
use super::lexer::Token;
use crate::error::unsupported;

/// Options that choose how MySQL stores a table, which no statement can observe.
const INERT_OPTIONS: &[&str] = &["ENGINE", "ROW_FORMAT", "COMMENT"];

impl Cursor<'_> {
    /// Fills in `definition`, and returns the table's collation.
    pub fn table_options(&mut self, definition: &mut TableDefinition) -> Result<TextOptions> {
        let mut collation = TextOptions::default();
        loop {
            if self.eat("PARTITION BY") {
                self.once(&mut definition.partitioning, Self::partitioning)?;
            } else if let Some(named) = self.text_option()? {
                collation.add(named);
            } else if self.eat_any(INERT_OPTIONS) {
                self.eat("=");
                self.word()?;
            } else if !self.ttl_option(&mut definition.ttl)? {
                return match self.token {
                    Token::Word(word) if self.peek() == Token::Symbol("=") => {
                        Err(unsupported(format!("the table option {word}")))
                    }
                    _ => Ok(collation),
                };
            }
            self.eat(",");
        }
    }

    /// Returns whether one was here.
    pub fn ttl_option(&mut self, options: &mut TtlOptions) -> Result<bool> {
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
        let unit = if let Token::Word(word) = self.token { ttl::Unit::parse(word) } else { None };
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
        let methods = [("KEY", PartitionMethod::Key), ("HASH", PartitionMethod::Hash)];
        let method = self.choose(&methods).ok_or_else(|| self.unsupported_form("PARTITION BY"))?;
        self.expect("(")?;
        let means_primary_key = method == PartitionMethod::Key && self.is(")");
        let columns = if means_primary_key { Vec::new() } else { self.list(Self::name)? };
        if matches!(self.token, Token::Symbol("(" | "+" | "-" | "*" | "/" | "%")) {
            return Err(unsupported("partitioning by an expression"));
        }
        self.expect(")")?;
        let count = self.clause("PARTITIONS", Self::unsigned)?.unwrap_or(1);
        if self.is("(") {
            return Err(unsupported("naming partitions"));
        }
        Ok(PartitionDefinition { method, columns, count })
    }
}

/// Reads the value of something that is on or off.
pub fn switch(text: &str) -> Option<bool> {
    match text.to_ascii_uppercase().as_str() {
        "ON" | "TRUE" | "1" => Some(true),
        "OFF" | "FALSE" | "0" => Some(false),
        _ => None,
    }
}
