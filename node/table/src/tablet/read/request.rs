//! What a read asks of a tablet, and what it gets.

use raftstore::Direction;

use crate::codec::{Keys, RowKey};
use crate::document::PathSearch;
use crate::expr::{Context, Expr, Group, Grouping, are_quick};
use crate::schema::Schema;
use crate::tablet::{Assignment, Visibility};
use crate::value::Value;
use crate::value::order::SortColumn;

#[derive(Clone, Debug, PartialEq)]
pub struct ReadRequest {
    pub schema_version: u64,
    pub context: Context,
    pub visibility: Visibility,
    pub keys: Keys,
    /// Whether rows come in the order of the index that `keys` lie in, and not in that of the
    /// primary key. An update can then move a row across the end of a page, so such a scan keeps
    /// its snapshot even on another node.
    pub follows_index: bool,
    /// Narrows `keys` by a container's index of paths. Such a read goes forward.
    pub search: Option<PathSearch>,
    /// Ends a page early, after examining this many rows.
    pub page_rows: Option<usize>,
    pub direction: Direction,
    pub filter: Option<Expr>,
    pub output: Output,
    pub top: Option<Top>,
    /// The most rows to take of those that the filter accepts.
    pub limit: Option<u64>,
    /// The first key to examine, if this is not the first page.
    pub resume: Option<RowKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    Rows(Vec<Expr>),
    /// Also each row's key, by which a write can then name it, and its size.
    RowsWithKeys(Vec<Expr>),
    Groups(Grouping),
    /// Only the key by which each row was found: its entry, if the read follows an index.
    Found,
    /// Nothing, but fails as these assignments would in a row of this partition, other than for a
    /// duplicate key.
    Trial {
        assignments: Vec<Assignment>,
        partition: usize,
    },
}

/// Leaves out of each page all but the `count` rows that come first in `order`, ties by arrival.
#[derive(Clone, Debug, PartialEq)]
pub struct Top {
    /// Over the output's values.
    pub order: Vec<SortColumn>,
    pub count: u64,
}

/// A page may be empty and still not be the last.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Page {
    pub rows: Vec<Vec<Value>>,
    pub keys: Vec<RowKey>,
    pub stored_bytes: Vec<u64>,
    /// Over this page alone.
    pub groups: Vec<Group>,
    /// How many rows the filter accepted.
    pub matched: u64,
    /// Of the keys and values of the rows that were looked at, whether or not they matched.
    pub examined_bytes: u64,
    /// Of the rows that a trial would change, as they would be afterwards.
    pub rewritten_bytes: u64,
    /// `None` on the last page.
    pub resume: Option<RowKey>,
    /// The rows that an index led to, which the later pages go on with.
    pub resolved: Option<Keys>,
}

impl ReadRequest {
    pub fn new(
        schema: &Schema,
        context: Context,
        visibility: Visibility,
        keys: Keys,
        output: Output,
    ) -> Self {
        Self {
            schema_version: schema.version,
            context,
            visibility,
            keys,
            follows_index: false,
            search: None,
            page_rows: None,
            direction: Direction::Forward,
            filter: None,
            output,
            top: None,
            limit: None,
            resume: None,
        }
    }

    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let assigned = self.output.assignments().iter().map(|assignment| &assignment.value);
        self.filter.iter().chain(self.output.exprs()).chain(assigned)
    }

    /// Whether it is a few look-ups and little else, which may run on a thread that must not stall.
    pub(crate) fn is_cheap(&self) -> bool {
        Keys::are_few(self.keys.rows_max()) && are_quick(self.exprs())
    }

    /// Makes this the request for the page after `page`. Returns false if there is none.
    pub(crate) fn advance(&mut self, page: &Page) -> bool {
        self.limit = self.limit.map(|limit| limit.saturating_sub(page.matched));
        self.resume.clone_from(&page.resume);
        if let Some(keys) = &page.resolved {
            self.keys.clone_from(keys);
        }
        self.resume.is_some()
    }
}

impl Output {
    pub(in crate::tablet) fn projection(&self) -> &[Expr] {
        match self {
            Self::Rows(projection) | Self::RowsWithKeys(projection) => projection,
            Self::Groups(_) | Self::Found | Self::Trial { .. } => &[],
        }
    }

    pub fn grouping(&self) -> Option<&Grouping> {
        if let Self::Groups(grouping) = self { Some(grouping) } else { None }
    }

    pub(in crate::tablet) fn assignments(&self) -> &[Assignment] {
        if let Self::Trial { assignments, .. } = self { assignments } else { &[] }
    }

    /// Those whose values go into the page.
    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.projection().iter().chain(self.grouping().into_iter().flat_map(Grouping::exprs))
    }
}
