//! TTL and its options.

use table::Result;
use table::schema::{EpochUnit, TtlOptions, TtlRule, TtlUnit};

use super::switch;
use crate::parse::cursor::Cursor;
use crate::parse::lexer::Token;

impl Cursor<'_> {
    /// Returns whether one was here.
    pub(super) fn ttl_option(&mut self, options: &mut TtlOptions) -> Result<bool> {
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
}
