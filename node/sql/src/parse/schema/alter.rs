//! ALTER TABLE.

use table::Result;
use table::schema::{Alteration, ColumnPlace, PRIMARY, TableDefinition, TtlOptions};
use table::value::ColumnType;

use crate::ast::{Ddl, TableName};
use crate::error::unsupported;
use crate::parse::column_type::TextOptions;
use crate::parse::cursor::Cursor;
use crate::parse::table_options::{TableOptions, default_collation};

/// Indexes are always kept up, and a table has nothing to gain from being rebuilt.
const INERT_ACTIONS: &[&str] = &["DISABLE KEYS", "ENABLE KEYS", "FORCE"];

#[rustfmt::skip]
const REPARTITIONING: &[&str] = &[
    "PARTITION BY", "REMOVE PARTITIONING", "ADD PARTITION", "DROP PARTITION", "COALESCE PARTITION",
    "REORGANIZE PARTITION", "EXCHANGE PARTITION",
];

#[derive(Default)]
struct Draft {
    actions: Vec<Alteration>,
    options: TableOptions,
    new_name: Option<TableName>,
}

impl Cursor<'_> {
    pub fn alter_table(&mut self) -> Result<Ddl> {
        let (name, mut draft) = (self.table_name()?, Draft::default());
        self.list(|c| c.action(&mut draft))?;
        if self.eat_any(REPARTITIONING) {
            return Err(repartitioning());
        }
        let Draft { mut actions, options, new_name } = draft;
        actions.extend(default_collation(&options.text)?.map(Alteration::SetCollation));
        actions.extend(options.comment.map(Alteration::SetComment));
        actions.extend(options.first_id.map(Alteration::SetFirstId));
        actions.extend(
            (options.ttl != TtlOptions::default()).then_some(Alteration::SetTtl(options.ttl)),
        );
        Ok(Ddl::AlterTable { name, actions, new_name })
    }

    /// `ALGORITHM` or `LOCK`. Whichever is asked for, no table is copied and no client is held up.
    pub(super) fn method_of_altering(&mut self) -> Result<bool> {
        let methods: &[_] = if self.eat("ALGORITHM") {
            &["DEFAULT", "INSTANT", "NOCOPY", "INPLACE", "COPY"]
        } else if self.eat("LOCK") {
            &["DEFAULT", "NONE", "SHARED", "EXCLUSIVE"]
        } else {
            return Ok(false);
        };
        self.eat("=");
        if self.eat_any(methods) { Ok(true) } else { Err(self.unexpected(&methods.join(" or "))) }
    }

    fn action(&mut self, draft: &mut Draft) -> Result<()> {
        let actions = &mut draft.actions;
        if self.eat_any(REPARTITIONING) {
            return Err(repartitioning());
        } else if self.eat_any(&["ADD SYSTEM VERSIONING", "DROP SYSTEM VERSIONING"]) {
            return Err(unsupported("system versioning"));
        } else if self.eat("DROP FOREIGN KEY IF EXISTS") {
            // No table has one.
            self.name()?;
        } else if self.eat("ADD") {
            self.additions(actions)?;
        } else if self.eat("DROP") {
            actions.push(self.removal()?);
        } else if let Some(is_renamed) = self.choose(&[("CHANGE", true), ("MODIFY", false)]) {
            self.column_change(is_renamed, actions)?;
        } else if self.eat("ALTER") {
            actions.push(self.default_change()?);
        } else if self.eat("RENAME") {
            self.renaming(draft)?;
        } else if self.eat("CONVERT TO") {
            actions.push(self.text_conversion()?);
        } else if self.eat("REMOVE TTL") {
            actions.push(Alteration::RemoveTtl);
        } else if !self.eat_any(INERT_ACTIONS) && !self.method_of_altering()? {
            self.eat("SET");
            if !self.table_option(&mut draft.options)? {
                return Err(self.unsupported_form("ALTER TABLE ..."));
            }
            while self.table_option(&mut draft.options)? {}
        }
        Ok(())
    }

    fn additions(&mut self, actions: &mut Vec<Alteration>) -> Result<()> {
        let (mut added, mut place) = (TableDefinition::default(), None);
        let conditional_keys = [
            ("INDEX IF NOT EXISTS", false),
            ("KEY IF NOT EXISTS", false),
            ("UNIQUE INDEX IF NOT EXISTS", true),
            ("UNIQUE KEY IF NOT EXISTS", true),
            ("UNIQUE IF NOT EXISTS", true),
        ];
        let mut is_conditional = false;
        if let Some(unique) = self.choose(&conditional_keys) {
            is_conditional = true;
            added.indexes.push(self.index(unique)?);
        } else if self.eat("PRIMARY KEY IF NOT EXISTS") {
            is_conditional = true;
            added.primary_key = self.primary_key()?;
        } else if self.eat("CONSTRAINT IF NOT EXISTS") {
            is_conditional = true;
            let name = self.name()?;
            self.expect("CHECK")?;
            added.checks.push(self.check_constraint(Some(name))?);
        } else if !self.key_or_constraint(&mut added)? {
            self.eat("COLUMN");
            is_conditional = self.eat("IF NOT EXISTS");
            if self.is("(") {
                self.parenthesized(|c| c.list(|c| c.table_element(&mut added)))?;
            } else {
                self.table_element(&mut added)?;
                place = self.place()?;
            }
        }
        let columns = std::mem::take(&mut added.columns).into_iter();
        let columns = columns.map(|column| Alteration::AddColumn(column, place.clone()));
        let all = columns.chain(keys_and_constraints(added));
        actions.extend(all.map(|action| if_needed(action, is_conditional)));
        Ok(())
    }

    fn removal(&mut self) -> Result<Alteration> {
        if self.eat_any(&["INDEX", "KEY"]) {
            return self.index_to_drop();
        }
        if self.eat("PRIMARY KEY") {
            return Ok(Alteration::DropPrimaryKey);
        }
        if self.eat("FOREIGN KEY") {
            return Err(unsupported("foreign keys"));
        }
        let action: fn(String) -> Alteration = if self.eat_any(&["CHECK", "CONSTRAINT"]) {
            |name| unless_primary(name, Alteration::DropConstraint)
        } else {
            self.eat("COLUMN");
            Alteration::DropColumn
        };
        let is_conditional = self.eat("IF EXISTS");
        let action = action(self.name()?);
        self.eat_any(&["RESTRICT", "CASCADE"]);
        Ok(if_needed(action, is_conditional))
    }

    fn column_change(&mut self, is_renamed: bool, actions: &mut Vec<Alteration>) -> Result<()> {
        self.eat("COLUMN");
        let is_conditional = self.eat("IF EXISTS");
        let old_name = is_renamed.then(|| self.name()).transpose()?;
        let mut added = TableDefinition::default();
        let column = self.column(&mut added)?;
        let old_name = old_name.unwrap_or_else(|| column.name.clone());
        let action = Alteration::ChangeColumn(old_name, column, self.place()?);
        actions.push(if_needed(action, is_conditional));
        actions.extend(keys_and_constraints(added));
        Ok(())
    }

    fn text_conversion(&mut self) -> Result<Alteration> {
        let mut text = TextOptions::default();
        while let Some(option) = self.text_option()? {
            text.add(option);
        }
        let collation = default_collation(&text)?;
        collation.map(Alteration::ConvertText).ok_or_else(|| self.unexpected("CHARACTER SET"))
    }

    fn default_change(&mut self) -> Result<Alteration> {
        if !self.eat("COLUMN") && !self.is_name() {
            return Err(self.unsupported_form("ALTER TABLE ... ALTER"));
        }
        let (is_conditional, name) = (self.eat("IF EXISTS"), self.name()?);
        if self.eat("DROP DEFAULT") {
            return Ok(if_needed(Alteration::SetDefault(name, None), is_conditional));
        }
        self.expect("SET")?;
        if !self.eat("DEFAULT") {
            return Err(self.unsupported_form("ALTER COLUMN ... SET"));
        }
        // The column's type is not known here, so a hexadecimal literal is taken as bytes.
        let default = self.column_default(ColumnType::VarBinary(0))?;
        Ok(if_needed(Alteration::SetDefault(name, Some(default)), is_conditional))
    }

    fn renaming(&mut self, draft: &mut Draft) -> Result<()> {
        type Rename = fn(String, String) -> Alteration;
        let kinds: [(_, Rename); 3] = [
            ("COLUMN", Alteration::RenameColumn),
            ("INDEX", Alteration::RenameIndex),
            ("KEY", Alteration::RenameIndex),
        ];
        if let Some(action) = self.choose(&kinds) {
            let (is_conditional, name) = (self.eat("IF EXISTS"), self.name()?);
            self.expect("TO")?;
            draft.actions.push(if_needed(action(name, self.name()?), is_conditional));
        } else {
            self.eat_any(&["TO", "AS"]);
            draft.new_name = Some(self.table_name()?);
        }
        Ok(())
    }

    fn place(&mut self) -> Result<Option<ColumnPlace>> {
        if self.eat("FIRST") {
            return Ok(Some(ColumnPlace::First));
        }
        Ok(self.clause("AFTER", Self::name)?.map(ColumnPlace::After))
    }
}

fn keys_and_constraints(added: TableDefinition) -> impl Iterator<Item = Alteration> {
    let key = Some(added.primary_key).filter(|key| !key.is_empty()).map(Alteration::AddPrimaryKey);
    let indexes = added.indexes.into_iter().map(Alteration::AddIndex);
    key.into_iter().chain(indexes).chain(added.checks.into_iter().map(Alteration::AddCheck))
}

/// The primary key can be dropped by its name too.
pub(super) fn unless_primary(name: String, drop: fn(String) -> Alteration) -> Alteration {
    if name.eq_ignore_ascii_case(PRIMARY) { Alteration::DropPrimaryKey } else { drop(name) }
}

fn repartitioning() -> table::Error {
    unsupported("changing a table's partitions")
}

pub(super) fn if_needed(action: Alteration, is_conditional: bool) -> Alteration {
    if is_conditional { Alteration::IfNeeded(Box::new(action)) } else { action }
}
