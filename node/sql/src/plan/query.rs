//! A bound query: what to fetch, and what to do with it.

use std::sync::Arc;

use table::expr::{Context, Expr, Grouping};
use table::tablet::SortColumn;
use table::value::ColumnType;

use super::pass::Pass;
use crate::wire::Heading;

pub struct Query {
    pub headings: Arc<[Heading]>,
    pub fetch: Fetch,
    pub steps: Steps,
}

pub enum Fetch {
    /// Only MIN and MAX make more than one.
    Tablets(Vec<Pass>),
    /// The rows are on this node, whole, so the work that a tablet would do is done here.
    Local(Selection),
}

pub struct Selection {
    pub filter: Option<Expr>,
    /// Empty if the rows are grouped.
    pub values: Vec<Expr>,
}

/// What happens to the fetched rows, in the order of these fields.
pub struct Steps {
    pub context: Context,
    pub summary: Option<Summary>,
    /// The type of each output.
    pub types: Vec<ColumnType>,
    pub having: Option<Expr>,
    /// How many of the outputs the client gets.
    pub width: usize,
    pub distinct: bool,
    pub order: Vec<SortColumn>,
    pub offset: u64,
    pub count: u64,
}

/// How groups become rows.
pub struct Summary {
    pub grouping: Grouping,
    /// The types of a group's row: its key, and then its aggregates.
    pub types: Vec<ColumnType>,
    /// Over the key.
    pub order: Vec<SortColumn>,
    pub rollup: bool,
    /// Over a group's row.
    pub outputs: Vec<Expr>,
}
