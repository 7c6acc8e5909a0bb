//! `ALTER TABLE`: from a schema and a list of actions to the next schema.
//!
//! Rows name their columns by id, so a column is added, dropped, moved or renamed in the schema
//! alone. What the stored rows must first be shown to satisfy, such as a new index or another type,
//! is marked in the result, and gets there in [`stages`]. What would change the rows' keys is
//! allowed only if there are no rows, which is proved in the same way.

mod columns;
mod keys;
mod retype;
mod stages;

use cluster_config::ColumnId;
use ttl::Zone;

pub(super) use self::retype::Retyping;
pub(crate) use self::stages::Endings;
use super::names::same_name;
use super::{
    CheckDefinition, ColumnDefault, ColumnDefinition, Demand, IndexDefinition, PRIMARY, Readiness,
    Schema, TtlOptions,
};
use crate::codec::row;
use crate::expr::Context;
use crate::value::Collation;
use crate::{Code, Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Alteration {
    /// All or none. As in MySQL, drops come first, and a column that is changed goes by the name
    /// that it had before the statement.
    Several(Vec<Alteration>),
    /// Does nothing, where the action would fail for what is missing, or is there already.
    IfNeeded(Box<Alteration>),

    /// Changes the options that are given, and keeps the rest.
    SetTtl(TtlOptions),
    RemoveTtl,

    AddColumn(ColumnDefinition, Option<ColumnPlace>),
    DropColumn(String),
    RenameColumn(String, String),
    /// `CHANGE` and `MODIFY`.
    ChangeColumn(String, ColumnDefinition, Option<ColumnPlace>),
    SetDefault(String, Option<ColumnDefault>),

    AddPrimaryKey(Vec<String>),
    DropPrimaryKey,
    AddIndex(IndexDefinition),
    DropIndex(String),
    RenameIndex(String, String),

    AddCheck(CheckDefinition),
    /// A CHECK constraint, or a unique index.
    DropConstraint(String),

    SetComment(String),
    /// For the columns that are added later.
    SetCollation(Collation),
    /// `CONVERT TO CHARACTER SET`, which is for the present columns too.
    ConvertText(Collation),
    /// `AUTO_INCREMENT = n`
    SetFirstId(u64),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ColumnPlace {
    First,
    After(String),
}

/// What the rows were a moment ago. It only guides a statement: what that relies on is proved.
#[derive(Clone, Copy, Debug, Default)]
pub struct Contents {
    pub is_empty: bool,
    /// Of the column that is to become AUTO_INCREMENT.
    pub highest_id: u64,
}

/// The order in which actions are carried out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Drops,
    ColumnDrops,
    Columns,
    /// What refers to the columns, once they have their new names and positions.
    Additions,
}

impl Alteration {
    /// Whether it may have to read every row, and so take long.
    pub fn may_read_rows(&self) -> bool {
        match self {
            Self::Several(actions) => actions.iter().any(Self::may_read_rows),
            Self::IfNeeded(action) => action.may_read_rows(),
            Self::AddIndex(_) | Self::DropIndex(_) => true,
            Self::AddCheck(_) | Self::DropConstraint(_) => true,
            action => action.depends_on_contents(),
        }
    }

    pub(crate) fn depends_on_contents(&self) -> bool {
        match self {
            Self::Several(actions) => actions.iter().any(Self::depends_on_contents),
            Self::IfNeeded(action) => action.depends_on_contents(),
            Self::AddColumn(column, _) => column.auto_increment,
            Self::DropColumn(_) | Self::ChangeColumn(..) | Self::ConvertText(_) => true,
            Self::AddPrimaryKey(_) | Self::DropPrimaryKey => true,
            _ => false,
        }
    }

    /// The position of the column of `schema` that it makes AUTO_INCREMENT.
    pub(crate) fn new_counter(&self, schema: &Schema) -> Option<usize> {
        match self {
            Self::Several(actions) => actions.iter().find_map(|it| it.new_counter(schema)),
            Self::IfNeeded(action) => action.new_counter(schema),
            Self::ChangeColumn(name, to, _) if to.auto_increment => {
                schema.position(name).filter(|&at| !schema.columns[at].auto_increment)
            }
            _ => None,
        }
    }

    fn phase(&self) -> Phase {
        match self {
            Self::IfNeeded(action) => action.phase(),
            Self::RemoveTtl | Self::DropIndex(_) | Self::DropConstraint(_) => Phase::Drops,
            Self::DropPrimaryKey | Self::SetCollation(_) => Phase::Drops,
            Self::DropColumn(_) => Phase::ColumnDrops,
            Self::AddColumn(..) | Self::RenameColumn(..) => Phase::Columns,
            Self::ChangeColumn(..) | Self::SetDefault(..) => Phase::Columns,
            _ => Phase::Additions,
        }
    }

    fn flatten<'a>(&'a self, actions: &mut Vec<&'a Self>) {
        match self {
            Self::Several(several) => several.iter().for_each(|action| action.flatten(actions)),
            action => actions.push(action),
        }
    }
}

/// A schema in the middle of a statement. Until the columns are done, whatever names one by its
/// position still means a position in `old`.
struct Edit<'a> {
    old: &'a Schema,
    new: Schema,
    contents: Contents,
    context: &'a Context,
    tenant_zone: &'a Zone,
}

impl Schema {
    /// The next version of a table that has rows.
    pub(crate) fn altered(
        &self,
        alteration: &Alteration,
        context: &Context,
        tenant_zone: &Zone,
    ) -> Result<Self> {
        self.altered_given(alteration, Contents::default(), context, tenant_zone)
    }

    /// The next version. Defaults are read in `context`, and `tenant_zone` is pinned if this gives
    /// the table its first policy.
    pub(crate) fn altered_given(
        &self,
        alteration: &Alteration,
        contents: Contents,
        context: &Context,
        tenant_zone: &Zone,
    ) -> Result<Self> {
        let mut actions = Vec::new();
        alteration.flatten(&mut actions);
        actions.sort_by_key(|action| action.phase());
        let additions = actions.partition_point(|action| action.phase() < Phase::Additions);

        let (version, spent_ids) = (self.version + 1, self.used_ids());
        let backfill = row::without_dropped_fields(&self.backfill, self)?;
        let new = Self { version, spent_ids, backfill, ..self.clone() };
        let mut edit = Edit { old: self, new, contents, context, tenant_zone };
        actions[..additions].iter().try_for_each(|action| edit.apply(action))?;
        edit.finish_columns()?;
        actions[additions..].iter().try_for_each(|action| edit.apply(action))?;
        edit.finish_types()?;
        edit.new.finish()?;
        Ok(edit.new)
    }
}

impl Edit<'_> {
    fn apply(&mut self, action: &Alteration) -> Result<()> {
        use Alteration as A;
        match action {
            A::Several(actions) => actions.iter().try_for_each(|action| self.apply(action))?,
            A::IfNeeded(action) if self.is_needed(action) => self.apply(action)?,
            A::IfNeeded(_) => {}
            A::SetTtl(options) => self.new.ttl = self.new.policy_with(options, self.tenant_zone)?,
            A::RemoveTtl => self.new.ttl = None,
            A::AddColumn(column, place) => self.add_column(column, place.as_ref())?,
            A::DropColumn(name) => self.drop_column(name)?,
            A::RenameColumn(name, to) => self.rename_column(name, to)?,
            A::ChangeColumn(name, to, place) => self.change_column(name, to, place.as_ref())?,
            A::SetDefault(name, default) => self.set_default(name, default.clone())?,
            A::AddPrimaryKey(names) => self.add_primary_key(names)?,
            A::DropPrimaryKey => self.drop_primary_key()?,
            A::AddIndex(index) => self.new.add_index(index, Readiness::Building)?,
            A::DropIndex(name) => {
                let at = self.index(name).ok_or_else(|| nothing_to_drop("INDEX", name))?;
                self.new.indexes.remove(at);
            }
            A::RenameIndex(name, to) => self.rename_index(name, to)?,
            A::AddCheck(check) => self.new.add_check(check, Readiness::Building)?,
            A::DropConstraint(name) => match (self.check(name), self.unique_index(name)) {
                (Some(at), _) => drop(self.new.checks.remove(at)),
                (None, Some(at)) => drop(self.new.indexes.remove(at)),
                (None, None) => return Err(nothing_to_drop("CONSTRAINT", name)),
            },
            A::SetComment(comment) => self.new.comment.clone_from(comment),
            A::SetCollation(collation) => self.new.collation = *collation,
            A::ConvertText(collation) => self.convert_text(*collation)?,
            // Rows may hold lower ids, which the counter never heard of because of this floor.
            A::SetFirstId(id) => self.new.first_id = self.new.first_id.max(*id),
        }
        Ok(())
    }

    fn is_needed(&self, action: &Alteration) -> bool {
        use Alteration as A;
        match action {
            A::AddColumn(column, _) => self.new.position(&column.name).is_none(),
            A::DropColumn(name) | A::ChangeColumn(name, ..) => self.existing(name).is_ok(),
            A::AddIndex(index) => {
                let first = index.parts.first().map(|part| &part.column);
                index.name.as_ref().or(first).is_none_or(|name| self.index(name).is_none())
            }
            A::RenameColumn(name, _) | A::SetDefault(name, _) => self.existing(name).is_ok(),
            A::DropIndex(name) | A::RenameIndex(name, _) => self.index(name).is_some(),
            A::AddCheck(check) => check.name.as_ref().is_none_or(|it| self.check(it).is_none()),
            A::AddPrimaryKey(_) => self.new.declared_key().is_empty(),
            A::DropPrimaryKey => !self.new.declared_key().is_empty(),
            A::DropConstraint(name) => self.check(name).or(self.unique_index(name)).is_some(),
            _ => true,
        }
    }

    /// `what` is the subject of the refusal's sentence.
    fn demand_no_rows(&mut self, what: &str) -> Result<()> {
        let message = format!("{what} is supported only while the table is empty");
        if !self.contents.is_empty {
            return Err(Code::NOT_SUPPORTED.error(message));
        }
        self.new.demands.push(Demand::NoRows(message));
        self.new.generation = self.old.generation + 1;
        Ok(())
    }

    fn next_column_id(&mut self) -> ColumnId {
        self.new.spent_ids.column += 1;
        ColumnId(self.new.spent_ids.column)
    }

    fn index(&self, name: &str) -> Option<usize> {
        self.new.indexes.iter().position(|index| same_name(&index.name, name))
    }

    fn unique_index(&self, name: &str) -> Option<usize> {
        self.index(name).filter(|&at| self.new.indexes[at].unique)
    }

    fn check(&self, name: &str) -> Option<usize> {
        self.new.checks.iter().position(|check| same_name(&check.name, name))
    }

    fn rename_index(&mut self, name: &str, to: &str) -> Result<()> {
        let unknown = || Code::UNKNOWN_INDEX.error(format!("Key '{name}' doesn't exist in table"));
        if same_name(name, PRIMARY) {
            return Err(Code::BAD_INDEX_NAME.error(format!("Incorrect index name '{name}'")));
        }
        let at = self.index(name).ok_or_else(unknown)?;
        if !same_name(name, to) {
            self.new.check_index_name(to)?;
        }
        to.clone_into(&mut self.new.indexes[at].name);
        Ok(())
    }
}

fn nothing_to_drop(kind: &str, name: &str) -> Error {
    Code::NOTHING_TO_DROP.error(format!("Can't DROP {kind} '{name}'; check that it exists"))
}
