//! What a statement reads or writes: a table, a system view, or rows that are at hand.

use std::sync::Arc;

use table::catalog::Table;
use table::expr::{Context, Expr, Function};
use table::schema::{AccessPath, ColumnDefault, PRIMARY, Search, TableKey, same_name};
use table::spelling::partition_name;
use table::value::ColumnType;
use table::views::View;
use table::{Code, Result};

use crate::ast::IndexHint;
use crate::error::unsupported;
use crate::wire::{Heading, Origin};

pub struct Relation {
    pub contents: Contents,
    database: String,
    /// What the statement calls it.
    pub alias: String,
    /// Those named by a PARTITION clause, in order.
    pub partitions: Option<Vec<usize>>,
    /// The keys that index hints rule out.
    pub barred: Vec<TableKey>,
}

pub enum Contents {
    Table(Arc<Table>),
    View(&'static View),
    /// Rows that SHOW has made, or the one empty row of a SELECT without FROM.
    Given(Vec<Heading>),
}

impl Contents {
    /// Whether a plan for the one is good for the other, given that both have the same name.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Table(a), Self::Table(b)) => Arc::ptr_eq(a, b),
            _ => true,
        }
    }
}

impl Relation {
    pub fn new(contents: Contents, database: &str, alias: &str) -> Self {
        let (database, alias) = (database.to_owned(), alias.to_owned());
        Self { contents, database, alias, partitions: None, barred: Vec::new() }
    }

    pub fn given(headings: Vec<Heading>) -> Self {
        Self::new(Contents::Given(headings), "", "")
    }

    pub fn dual() -> Self {
        Self::given(Vec::new())
    }

    /// Leaves out all but these partitions.
    pub fn restrict(&mut self, names: &[String]) -> Result<()> {
        let count = match &self.contents {
            Contents::Table(table) => table.schema.partitions(),
            Contents::View(_) | Contents::Given(_) => 0,
        };
        let find = |name: &String| {
            let number = name.get(1..).and_then(|digits| digits.parse().ok());
            let is_named = |&n: &usize| n < count && name.eq_ignore_ascii_case(&partition_name(n));
            number.filter(is_named).ok_or_else(|| {
                let message = format!("Unknown partition '{name}' in table '{}'", self.alias);
                Code::UNKNOWN_PARTITION.error(message)
            })
        };
        let mut partitions = names.iter().map(find).collect::<Result<Vec<_>>>()?;
        partitions.sort_unstable();
        self.partitions = Some(partitions);
        Ok(())
    }

    pub fn heed(&mut self, hints: &[IndexHint]) -> Result<()> {
        let keys = self.keys();
        let (mut used, mut ignored) = (None::<Vec<_>>, Vec::new());
        for IndexHint { ignores, keys: names } in hints {
            let listed = if *ignores { &mut ignored } else { used.get_or_insert_default() };
            for name in names {
                let Some((key, _)) = keys.iter().find(|(_, known)| same_name(known, name)) else {
                    let message =
                        format!("Key '{name:.64}' doesn't exist in table '{}'", self.alias);
                    return Err(Code::UNKNOWN_INDEX.error(message));
                };
                listed.push(*key);
            }
        }
        let is_barred = |key: &_| {
            ignored.contains(key) || used.as_ref().is_some_and(|used| !used.contains(key))
        };
        self.barred = keys.iter().map(|(key, _)| *key).filter(is_barred).collect();
        Ok(())
    }

    /// The keys that can be read, with their names.
    pub fn keys(&self) -> Vec<(TableKey, &str)> {
        let Contents::Table(table) = &self.contents else { return Vec::new() };
        let primary = table.schema.primary_key.first().map(|_| (TableKey::Primary, PRIMARY));
        let indexes = table.schema.ready_indexes().map(|it| (TableKey::Index(it.id), &*it.name));
        primary.into_iter().chain(indexes).collect()
    }

    /// The table to write to.
    pub fn table(&self) -> Result<&Arc<Table>> {
        match &self.contents {
            Contents::Table(table) => Ok(table),
            Contents::View(_) | Contents::Given(_) => Err(unsupported("writing to a system view")),
        }
    }

    /// The way to the rows that `search` is for, as far as the statement's clauses allow.
    pub fn path(&self, search: Search, context: &Context) -> Result<AccessPath> {
        let mut path =
            self.table()?.schema.search(Search { barred: &self.barred, ..search }, context);
        if let Some(named) = &self.partitions {
            path.partitions.retain(|(partition, _)| named.binary_search(partition).is_ok());
        }
        Ok(path)
    }

    /// `DEFAULT(column)`
    pub fn default_at(&self, position: usize) -> Result<Expr> {
        let Contents::Table(table) = &self.contents else {
            return Err(unsupported("DEFAULT() of a system view's column"));
        };
        let column = &table.schema.columns[position];
        Ok(match column.default {
            Some(ColumnDefault::Now(fsp)) => {
                Expr::call(Function::Now, [Expr::literal(i64::from(fsp))])
            }
            _ if column.auto_increment => Expr::Literal(column.implicit_default()),
            None if !column.nullable => return Err(column.lacks_default()),
            _ => Expr::Literal(column.default_value(&Context::default())?),
        })
    }

    /// Whether these names, put before a column, mean this relation.
    pub fn answers_to(&self, qualifier: &[String]) -> bool {
        let own = [&self.alias, &self.database];
        qualifier.iter().rev().zip(own).all(|(given, own)| same_name(given, own))
    }

    pub fn width(&self) -> usize {
        match &self.contents {
            Contents::Table(table) => table.schema.columns.len(),
            Contents::View(view) => view.columns.len(),
            Contents::Given(headings) => headings.len(),
        }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        match &self.contents {
            Contents::Table(table) => table.schema.position(name),
            _ => (0..self.width()).find(|&position| same_name(self.name_at(position), name)),
        }
    }

    pub fn name_at(&self, position: usize) -> &str {
        match &self.contents {
            Contents::Table(table) => &table.schema.columns[position].name,
            Contents::View(view) => view.columns[position].0,
            Contents::Given(headings) => &headings[position].label,
        }
    }

    pub fn type_at(&self, position: usize) -> ColumnType {
        match &self.contents {
            Contents::Table(table) => table.schema.columns[position].column_type,
            Contents::View(view) => view.columns[position].1,
            Contents::Given(headings) => headings[position].column_type,
        }
    }

    pub fn origin_at(&self, position: usize) -> Option<Origin> {
        let Contents::Table(table) = &self.contents else { return None };
        let column = &table.schema.columns[position];
        Some(Origin {
            database: self.database.clone(),
            table: table.name.clone(),
            table_alias: self.alias.clone(),
            column: column.name.clone(),
            is_required: !column.nullable,
            declared: column.into(),
            is_in_key: table.schema.primary_key.contains(&position),
        })
    }
}
