//! A bound SELECT: what to fetch, and what to do with it.

use std::sync::Arc;

use table::codec::Keys;
use table::expr::{Aggregate, Context, Expr};
use table::tablet::ReadRequest;
use table::value::{ColumnType, Value};

use crate::wire::rows::Heading;

pub struct Query {
    pub headings: Arc<[Heading]>,
    pub fetch: Fetch,
    pub steps: Steps,
}

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Fetch {
    /// The same request to each tablet, but for its keys.
    Tablets {
        request: ReadRequest,
        reach: Vec<(usize, Keys)>,
        /// Each tablet's rows come in this order, and must be merged. Empty means any order.
        merge: Vec<SortKey>,
    },
    /// The rows are on this node, whole, so the work that a tablet would do is done here.
    Local(Selection),
}

pub struct Selection {
    pub filter: Option<Expr>,
    pub values: Vec<Expr>,
}

/// What happens to the fetched rows, in the order of these fields.
pub struct Steps {
    pub context: Context,
    pub grouping: Option<Grouping>,
    /// The type of each output.
    pub types: Vec<ColumnType>,
    pub having: Option<Expr>,
    /// How many of the outputs the client gets.
    pub width: usize,
    pub distinct: bool,
    pub order: Vec<SortKey>,
    pub offset: u64,
    pub count: u64,
}

pub struct Grouping {
    /// How many of a fetched row's values are its group's key.
    pub key_width: usize,
    /// Over a fetched row, unless the tablets send partial aggregates instead.
    pub aggregates: Vec<Aggregate>,
    /// The types of a group's row: its key, and then its aggregates.
    pub types: Vec<ColumnType>,
    /// Over a group's row.
    pub outputs: Vec<Expr>,
}

#[derive(Clone, Copy, Debug)]
pub struct SortKey {
    pub position: usize,
    pub descending: bool,
}

impl SortKey {
    pub fn compare(keys: &[Self], a: &[Value], b: &[Value]) -> std::cmp::Ordering {
        let mut orderings = keys.iter().map(|key| {
            let ordering = a[key.position].sort_order(&b[key.position]);
            if key.descending { ordering.reverse() } else { ordering }
        });
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(std::cmp::Ordering::Equal)
    }
}
