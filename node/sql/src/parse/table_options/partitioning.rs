//! PARTITION BY.

use table::Result;
use table::schema::{PartitionDefinition, PartitionMethod};
use table::spelling::partition_name;

use crate::error::unsupported;
use crate::parse::cursor::Cursor;
use crate::parse::lexer::Token;

impl Cursor<'_> {
    pub(super) fn partitioning(&mut self) -> Result<PartitionDefinition> {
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
