//! Keys and indexes, wherever they are defined.

use table::Result;
use table::schema::{Alteration, IndexDefinition, PartDefinition};

use super::alter::{if_needed, unless_primary};
use crate::ast::Ddl;
use crate::error::unsupported;
use crate::parse::cursor::Cursor;

/// Every index is ordered and local. One that OceanBase would make global gives the same results,
/// unless it is unique without the partition key, and that is refused.
const INERT_OPTIONS: &[&str] = &[
    "USING BTREE",
    "USING HASH",
    "TYPE BTREE",
    "TYPE HASH",
    "LOCAL",
    "GLOBAL",
    "VISIBLE",
    "NOT IGNORED",
];

impl Cursor<'_> {
    /// What follows `KEY`.
    pub(super) fn index(&mut self, unique: bool) -> Result<IndexDefinition> {
        let name = self.is_name().then(|| self.name()).transpose()?;
        let mut index = IndexDefinition { name, unique, ..IndexDefinition::default() };
        self.index_options(&mut index)?;
        self.index_parts(index)
    }

    /// As in MySQL, the key may be given a name, which is not kept. Nor are its directions: rows
    /// are read either way.
    pub(super) fn primary_key(&mut self) -> Result<Vec<String>> {
        let parts = self.index(true)?.parts;
        if parts.iter().any(|part| part.prefix.is_some()) {
            return Err(unsupported("a prefix in a primary key"));
        }
        Ok(parts.into_iter().map(|part| part.column).collect())
    }

    pub fn create_index(&mut self, unique: bool) -> Result<Ddl> {
        let is_conditional = self.eat("IF NOT EXISTS");
        let mut index = IndexDefinition { name: Some(self.name()?), unique, ..Default::default() };
        self.index_options(&mut index)?;
        self.expect("ON")?;
        let name = self.table_name()?;
        let action = if_needed(Alteration::AddIndex(self.index_parts(index)?), is_conditional);
        while self.method_of_altering()? {}
        Ok(Ddl::AlterTable { name, actions: vec![action], new_name: None })
    }

    pub fn drop_index(&mut self) -> Result<Ddl> {
        let action = self.index_to_drop()?;
        self.expect("ON")?;
        let name = self.table_name()?;
        while self.method_of_altering()? {}
        Ok(Ddl::AlterTable { name, actions: vec![action], new_name: None })
    }

    pub(super) fn index_to_drop(&mut self) -> Result<Alteration> {
        let is_conditional = self.eat("IF EXISTS");
        Ok(if_needed(unless_primary(self.name()?, Alteration::DropIndex), is_conditional))
    }

    fn index_parts(&mut self, mut index: IndexDefinition) -> Result<IndexDefinition> {
        index.parts = self.parenthesized(|c| c.list(Self::index_part))?;
        self.index_options(&mut index)?;
        Ok(index)
    }

    fn index_part(&mut self) -> Result<PartDefinition> {
        if self.is("(") {
            return Err(unsupported("an index of an expression"));
        }
        let column = self.name()?;
        let prefix = self.is("(").then(|| self.parenthesized(Self::unsigned)).transpose()?;
        let descending = self.descends();
        Ok(PartDefinition { column, prefix, descending })
    }

    fn index_options(&mut self, index: &mut IndexDefinition) -> Result<()> {
        loop {
            if self.eat("COMMENT") {
                index.comment = self.string()?;
            } else if self.eat_any(&["KEY_BLOCK_SIZE", "BLOCK_SIZE"]) {
                self.eat("=");
                self.unsigned::<u64>()?;
            } else if self.eat_any(&["INVISIBLE", "IGNORED"]) {
                return Err(unsupported("invisible indexes"));
            } else if self.eat("STORING") {
                return Err(unsupported("STORING in an index"));
            } else if !self.eat_any(INERT_OPTIONS) {
                return Ok(());
            }
        }
    }
}
