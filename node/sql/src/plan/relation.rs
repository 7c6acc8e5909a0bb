//! What a statement reads or writes: a table, a system view, or rows that are at hand.

use std::sync::Arc;

use table::catalog::Table;
use table::codec::Keys;
use table::expr::{Context, Expr};
use table::value::ColumnType;
use table::views::View;
use table::{Code, Result};

use crate::error::unsupported;
use crate::wire::rows::{Heading, Origin};

pub struct Relation {
    pub contents: Contents,
    database: String,
    /// What the statement calls it.
    alias: String,
    /// Those named by a PARTITION clause, in order.
    partitions: Option<Vec<usize>>,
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
        Self { contents, database: database.to_owned(), alias: alias.to_owned(), partitions: None }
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
            let is_named = |&n: &usize| n < count && name.eq_ignore_ascii_case(&format!("p{n}"));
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

    /// The table to write to.
    pub fn table(&self) -> Result<&Arc<Table>> {
        match &self.contents {
            Contents::Table(table) => Ok(table),
            Contents::View(_) | Contents::Given(_) => Err(unsupported("writing to a system view")),
        }
    }

    /// The partitions and keys that may hold rows for `filter`.
    pub fn reach(&self, filter: Option<&Expr>, context: &Context) -> Result<Vec<(usize, Keys)>> {
        let mut reach = self.table()?.schema.access_path(filter, context).partitions;
        if let Some(named) = &self.partitions {
            reach.retain(|(partition, _)| named.binary_search(partition).is_ok());
        }
        Ok(reach)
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

pub fn same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}
