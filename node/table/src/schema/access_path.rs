//! Which partitions and keys a filter needs.
//!
//! Each column is analysed alone. The key's leading columns that are fixed to single values make
//! prefixes, and the next one's spans make ranges under each. What ties two columns together is
//! lost, which widens the path and never narrows it.

use std::collections::{BTreeMap, BTreeSet};

use raftstore::KeyRange;

use super::Schema;
use super::spans::{Allowed, Analysis, Span};
use crate::codec::{Keys, RowKey};
use crate::expr::{Context, Expr};
use crate::value::Value;

/// Lists of values multiply. A column that would take the product past this is left to the filter.
pub(super) const PREFIX_BYTES_MAX: usize = 32 << 20;
/// The same for ranges that go to many partitions, counted once for each.
const SHARED_BYTES_MAX: usize = 4 * PREFIX_BYTES_MAX;

/// Every row that the filter accepts is here. So may others be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessPath {
    /// In ascending order.
    pub partitions: Vec<(usize, Keys)>,
}

/// One choice of values for some leading columns.
type Prefix<'a> = Vec<&'a Value>;

impl Schema {
    pub fn access_path(&self, filter: Option<&Expr>, context: &Context) -> AccessPath {
        let allowed = |&position: &usize| {
            let column = &self.columns[position];
            filter.map_or(Allowed::Any, |f| Analysis { position, column, context }.allowed(f))
        };
        let in_key: Vec<_> = self.primary_key.iter().map(allowed).collect();
        let (prefixes, fixed, spans) = expand(&in_key, PREFIX_BYTES_MAX);
        if prefixes.is_empty() {
            return AccessPath { partitions: Vec::new() };
        }
        let fixed_columns = &self.primary_key[..fixed];
        if self.partition_columns().iter().all(|column| fixed_columns.contains(column)) {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for prefix in prefixes {
                groups.entry(self.partition_at(fixed_columns, &prefix)).or_default().push(prefix);
            }
            let partitions =
                groups.into_iter().map(|(at, group)| (at, self.keys(&group, fixed, spans)));
            return AccessPath { partitions: partitions.collect() };
        }
        let partitions = self.partitions_allowing(self.partition_columns().iter().map(allowed));
        let bytes_max = PREFIX_BYTES_MAX.min(SHARED_BYTES_MAX / partitions.len().max(1));
        let (prefixes, fixed, spans) = expand(&in_key, bytes_max);
        let keys = self.keys(&prefixes, fixed, spans);
        AccessPath { partitions: partitions.into_iter().map(|at| (at, keys.clone())).collect() }
    }

    fn keys(&self, prefixes: &[Prefix], fixed: usize, spans: Option<&[Span]>) -> Keys {
        let keys = prefixes.iter().map(|prefix| RowKey::of(prefix.iter().copied()));
        if fixed > 0 && fixed == self.primary_key.len() {
            return Keys::exact(keys.collect());
        }
        Keys::ranges(keys.flat_map(|prefix| ranges_under(&prefix, spans)).collect())
    }

    fn partitions_allowing(&self, allowed: impl Iterator<Item = Allowed>) -> BTreeSet<usize> {
        let (allowed, columns) = (allowed.collect::<Vec<_>>(), self.partition_columns());
        match expand(&allowed, PREFIX_BYTES_MAX) {
            (choices, fixed, _) if fixed == columns.len() => {
                choices.iter().map(|values| self.partition_at(columns, values)).collect()
            }
            _ => (0..self.partitions()).collect(),
        }
    }

    /// The partition of a row with `values` in `columns`, which include all that decide it.
    fn partition_at(&self, columns: &[usize], values: &[&Value]) -> usize {
        self.partition_of(|position| {
            let index = columns.iter().position(|&column| column == position);
            values[index.expect("every partition column has a value")]
        })
    }
}

/// The prefixes in ascending order, how many columns they fix, and the spans of the next column if
/// those narrow anything.
fn expand(columns: &[Allowed], bytes_max: usize) -> (Vec<Prefix<'_>>, usize, Option<&[Span]>) {
    let mut prefixes = vec![Prefix::new()];
    let mut widest_bytes = 0;
    for (fixed, allowed) in columns.iter().enumerate() {
        let Allowed::Only(spans) = allowed else { return (prefixes, fixed, None) };
        let bytes = |span: &Span| size_of::<KeyRange>() + span.key_bytes();
        widest_bytes += spans.iter().map(bytes).max().unwrap_or(0);
        if widest_bytes.saturating_mul(prefixes.len() * spans.len()) > bytes_max {
            return (prefixes, fixed, None);
        }
        if spans.iter().any(|span| span.point.is_none()) {
            return (prefixes, fixed, Some(spans));
        }
        let points = || spans.iter().filter_map(|span| span.point.as_ref());
        let longer =
            prefixes.iter().flat_map(|prefix| points().map(|p| [prefix, &[p][..]].concat()));
        prefixes = longer.collect();
    }
    (prefixes, columns.len(), None)
}

fn ranges_under(prefix: &RowKey, spans: Option<&[Span]>) -> Vec<KeyRange> {
    let whole = KeyRange::prefixed(&prefix.0);
    let Some(spans) = spans else { return vec![whole] };
    let under = |bytes: &Vec<u8>| [&prefix.0[..], bytes].concat();
    let range = |Span { range, .. }: &Span| KeyRange {
        start: under(&range.start),
        end: range.end.as_ref().map(under).or_else(|| whole.end.clone()),
    };
    spans.iter().map(range).collect()
}
