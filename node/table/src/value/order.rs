//! The order of rows that are sorted by several values.

use std::cmp::Ordering;

use super::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SortColumn {
    pub position: usize,
    pub descending: bool,
}

impl SortColumn {
    pub fn compare(order: &[Self], a: &[Value], b: &[Value]) -> Ordering {
        row_order(order.iter().map(|by| ((&a[by.position], &b[by.position]), by.descending)))
    }
}

/// Takes the two rows' values for each sort key in turn, and whether that key descends.
pub(crate) fn row_order<'a>(
    keys: impl Iterator<Item = ((&'a Value, &'a Value), bool)>,
) -> Ordering {
    let mut orders =
        keys.map(|((a, b), descending)| if descending { b.sort_order(a) } else { a.sort_order(b) });
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}
