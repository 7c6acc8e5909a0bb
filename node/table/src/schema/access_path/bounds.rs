//! Which partitions and keys a filter needs, by way of one key of the table.
//!
//! Each column is analysed alone. The key's leading columns that are fixed to single values make
//! prefixes, and the next one's spans make ranges under each. What ties two columns together is
//! lost, which widens the path and never narrows it. The exception is a list of whole primary keys.

use std::collections::{BTreeMap, BTreeSet};

use raftstore::KeyRange;

use super::spans::{Allowed, Analysis, Span};
use crate::codec::{Keys, RowKey, key};
use crate::expr::{Context, Expr, Function};
use crate::schema::{Index, IndexPart, Schema};
use crate::value::Value;

/// Lists of values multiply. A column that would take the product past this is left to the filter.
pub(super) const PREFIX_BYTES_MAX: usize = 32 << 20;
/// The same for ranges that go to many partitions, counted once for each.
const SHARED_BYTES_MAX: usize = 4 * PREFIX_BYTES_MAX;

/// What a filter allows in each column of a table.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a> {
    pub schema: &'a Schema,
    pub condition: Option<&'a Expr>,
    pub context: &'a Context,
}

/// What a filter allows in the columns of one key.
pub(super) struct Bounds<'a> {
    /// `None` for the primary key.
    pub index: Option<&'a Index>,
    pub columns: Vec<Allowed>,
}

/// The choices of values for a key's leading columns.
pub(super) struct Expansion<'a> {
    /// Each span is a point. In ascending order, unless they name rows.
    pub prefixes: Vec<Vec<&'a Span>>,
    /// How many columns they fix.
    pub fixed: usize,
    /// Of the next column, if those narrow anything.
    pub spans: Option<&'a [Span]>,
}

impl<'a> Filter<'a> {
    pub fn allowed(self, position: usize, part: Option<IndexPart>) -> Allowed {
        let (column, context) = (&self.schema.columns[position], self.context);
        let analysis = Analysis { position, column, part, context };
        self.condition.map_or(Allowed::Any, |condition| analysis.allowed(condition))
    }

    pub fn bounds(self, index: Option<&'a Index>) -> Bounds<'a> {
        let columns = match index {
            None => self.schema.primary_key.iter().map(|&at| self.allowed(at, None)).collect(),
            Some(index) => {
                index.parts.iter().map(|&part| self.allowed(part.column, Some(part))).collect()
            }
        };
        Bounds { index, columns }
    }

    /// The alternatives of a condition such as `(a, b) IN ((1, 2), (3, 4))`, if each gives the whole
    /// primary key. Its columns taken alone would give all their combinations.
    pub fn listed_rows(self) -> Option<Vec<Bounds<'a>>> {
        let within = |condition| Self { condition: Some(condition), ..self };
        match self.condition.filter(|_| self.schema.primary_key.len() > 1)? {
            Expr::Call(Function::And, all) => all.iter().find_map(|it| within(it).listed_rows()),
            Expr::Call(Function::Or, any) => {
                let mut bytes = 0;
                let row = |alternative| {
                    let bounds = within(alternative).bounds(None);
                    bytes += bounds.row()?.iter().map(|span| span.key_bytes()).sum::<usize>();
                    (bytes <= PREFIX_BYTES_MAX).then_some(bounds)
                };
                any.iter().map(row).collect()
            }
            _ => None,
        }
    }

    /// In ascending order. Every row that the filter accepts is there. So may others be.
    pub fn reach(self, bounds: &Bounds, whole: Expansion) -> Vec<(usize, Keys)> {
        let schema = self.schema;
        if whole.prefixes.is_empty() {
            return Vec::new();
        }
        let fixed_columns =
            if bounds.index.is_none() { &schema.primary_key[..whole.fixed] } else { &[] };
        if schema.partition_columns().iter().all(|column| fixed_columns.contains(column)) {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for prefix in whole.prefixes {
                groups.entry(self.partition_at(fixed_columns, &prefix)).or_default().push(prefix);
            }
            let keys = |prefixes| bounds.keys(&Expansion { prefixes, ..whole });
            return groups.into_iter().map(|(at, group)| (at, keys(group))).collect();
        }
        let partitions = self.partitions();
        let bytes_max = PREFIX_BYTES_MAX.min(SHARED_BYTES_MAX / partitions.len().max(1));
        let keys = bounds.keys(&expand(&bounds.columns, bytes_max));
        partitions.into_iter().map(|at| (at, keys.clone())).collect()
    }

    fn partitions(self) -> BTreeSet<usize> {
        let columns = self.schema.partition_columns();
        let allowed: Vec<_> = columns.iter().map(|&at| self.allowed(at, None)).collect();
        let Expansion { prefixes, fixed, .. } = expand(&allowed, PREFIX_BYTES_MAX);
        if fixed < columns.len() {
            return (0..self.schema.partitions()).collect();
        }
        prefixes.iter().map(|values| self.partition_at(columns, values)).collect()
    }

    /// The partition of a row with `values` in `columns`, which include all that decide it.
    fn partition_at(self, columns: &[usize], values: &[&Span]) -> usize {
        self.schema.partition_of(|position| {
            let index = columns.iter().position(|&column| column == position);
            index.and_then(|at| values[at].point.as_ref()).expect("each partition column is fixed")
        })
    }
}

impl Bounds<'_> {
    /// The one value of each column, if each has one.
    pub fn row(&self) -> Option<Vec<&Span>> {
        self.columns.iter().map(Allowed::one_value).collect()
    }

    /// Whether each prefix is the whole of a key that only one row can have.
    pub fn names_rows(&self, Expansion { prefixes, fixed, .. }: &Expansion) -> bool {
        let has_null = || prefixes.iter().flatten().any(|span| span.point == Some(Value::Null));
        *fixed > 0
            && *fixed == self.columns.len()
            && self.index.is_none_or(|index| index.unique && !has_null())
    }

    fn keys(&self, expansion: &Expansion) -> Keys {
        let keys = expansion.prefixes.iter().map(|prefix| {
            let mut key =
                self.index.map_or_else(|| RowKey::of([]).0, |it| key::index_prefix(it.id));
            prefix.iter().for_each(|span| key.extend_from_slice(&span.range.start));
            RowKey(key)
        });
        if self.names_rows(expansion) {
            return Keys::exact(keys.collect());
        }
        Keys::ranges(keys.flat_map(|prefix| ranges_under(&prefix.0, expansion.spans)).collect())
    }
}

pub(super) fn expand(columns: &[Allowed], bytes_max: usize) -> Expansion<'_> {
    let mut prefixes = vec![Vec::new()];
    let mut widest_bytes = 0;
    for (fixed, allowed) in columns.iter().enumerate() {
        let Allowed::Only(spans) = allowed else {
            return Expansion { prefixes, fixed, spans: None };
        };
        let bytes = |span: &Span| size_of::<KeyRange>() + span.key_bytes();
        widest_bytes += spans.iter().map(bytes).max().unwrap_or(0);
        if widest_bytes.saturating_mul(prefixes.len() * spans.len()) > bytes_max {
            return Expansion { prefixes, fixed, spans: None };
        }
        if spans.iter().any(|span| span.point.is_none()) {
            return Expansion { prefixes, fixed, spans: Some(spans) };
        }
        let longer = prefixes
            .iter()
            .flat_map(|prefix| spans.iter().map(|point| [prefix, &[point][..]].concat()));
        prefixes = longer.collect();
    }
    Expansion { prefixes, fixed: columns.len(), spans: None }
}

fn ranges_under(prefix: &[u8], spans: Option<&[Span]>) -> Vec<KeyRange> {
    let whole = KeyRange::prefixed(prefix);
    let Some(spans) = spans else { return vec![whole] };
    let under = |bytes: &Vec<u8>| [prefix, bytes].concat();
    let range = |Span { range, .. }: &Span| KeyRange {
        start: under(&range.start),
        end: range.end.as_ref().map(under).or_else(|| whole.end.clone()),
    };
    spans.iter().map(range).collect()
}
