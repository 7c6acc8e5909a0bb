//! From a filter to the partitions and keys that a request must look at.
//!
//! `place` finds where a constant falls among a column's values, `spans` what the filter allows in
//! one column, and `bounds` what it allows in one key. This file chooses the key.
//!
//! There are no statistics. The keys are ranked by what the filter does to them, and a tablet
//! that finds an index to narrow little scans instead (see [`Keys`]).

mod bounds;
mod place;
mod spans;

use raftstore::Direction;

use self::bounds::{Bounds, Expansion, Filter, PREFIX_BYTES_MAX, expand};
use self::spans::value_of;
use super::{Index, IndexId, IndexPart, Schema};
use crate::codec::Keys;
use crate::expr::{Context, Expr};
use crate::value::order::SortColumn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKey {
    Primary,
    Index(IndexId),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Search<'a> {
    pub filter: Option<&'a Expr>,
    /// An order of the table's columns that would save a sort.
    pub order: &'a [SortColumn],
    /// Whether only the first rows in that order are wanted.
    pub stops_early: bool,
    /// Keys that must not be used.
    pub barred: &'a [TableKey],
}

/// Every row that the filter accepts is here. So may others be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccessPath {
    /// In ascending order.
    pub partitions: Vec<(usize, Keys)>,
    pub route: Route,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    pub key: TableKey,
    pub lookup: Lookup,
    /// The direction in which a read gives each tablet's rows in the search's order.
    pub order: Option<Direction>,
    /// See [`ReadRequest::follows_index`](crate::tablet::ReadRequest::follows_index).
    pub follows_index: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// All of the key.
    Whole,
    Ranges,
    /// One value in each of so many leading columns.
    Prefix(usize),
    /// One value in each of its so many columns, which only one row can have.
    Row(usize),
}

/// The greater is the better, field by field.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    finds_nothing: bool,
    names_rows: bool,
    fixed_columns: usize,
    /// How many ends the next column's range has.
    ends: u8,
    saves_sort: bool,
    is_primary: bool,
}

impl Schema {
    pub fn access_path(&self, filter: Option<&Expr>, context: &Context) -> AccessPath {
        self.search(Search { filter, ..Search::default() }, context)
    }

    pub fn search(&self, search: Search, context: &Context) -> AccessPath {
        let filter = Filter { schema: self, condition: search.filter, context };
        let mut primary = filter.bounds(None);
        let may_use_primary = !search.barred.contains(&TableKey::Primary);
        if !may_use_primary {
            primary.columns.clear();
        }
        let listed = filter.listed_rows().filter(|_| may_use_primary && primary.row().is_none());
        let mut expansion = match &listed {
            Some(rows) => Expansion {
                prefixes: rows.iter().filter_map(Bounds::row).collect(),
                fixed: primary.columns.len(),
                spans: None,
            },
            None => expand(&primary.columns, PREFIX_BYTES_MAX),
        };
        if rejects_all(filter) {
            expansion.prefixes.clear();
        }
        let (mut merit, mut route) = rate(&search, filter, &primary, &expansion);
        let mut best = None;
        let is_settled = merit.finds_nothing || merit.names_rows;
        let may_use = |index: &&Index| !search.barred.contains(&TableKey::Index(index.id));
        for index in self.ready_indexes().filter(|index| !is_settled && may_use(index)) {
            let bounds = filter.bounds(Some(index));
            let rating = rate(&search, filter, &bounds, &expand(&bounds.columns, PREFIX_BYTES_MAX));
            if rating.0 > merit {
                ((merit, route), best) = (rating, Some(bounds));
            }
        }
        let partitions = match &best {
            Some(bounds) => filter.reach(bounds, expand(&bounds.columns, PREFIX_BYTES_MAX)),
            None => filter.reach(&primary, expansion),
        };
        AccessPath { partitions, route }
    }

    /// The keys that `filter` narrows.
    pub fn narrowed_keys(&self, filter: Option<&Expr>, context: &Context) -> Vec<TableKey> {
        let filter = Filter { schema: self, condition: filter, context };
        let all = [None].into_iter().chain(self.ready_indexes().map(Some));
        let narrowed = all.map(|index| filter.bounds(index)).filter(|bounds| {
            let expansion = expand(&bounds.columns, PREFIX_BYTES_MAX);
            expansion.fixed > 0 || expansion.spans.is_some()
        });
        narrowed.map(|bounds| key_of(&bounds)).collect()
    }
}

fn key_of(bounds: &Bounds) -> TableKey {
    bounds.index.map_or(TableKey::Primary, |index| TableKey::Index(index.id))
}

/// As `WHERE 1 = 0` does, which tools send to learn a table's columns.
fn rejects_all(filter: Filter) -> bool {
    let constant = filter.condition.and_then(|condition| value_of(condition, filter.context));
    constant.is_some_and(|value| value.truth() != Some(true))
}

fn rate(search: &Search, filter: Filter, bounds: &Bounds, expansion: &Expansion) -> (Merit, Route) {
    let Expansion { prefixes, fixed, spans } = expansion;
    let names_rows = bounds.names_rows(expansion);
    let lookup = match (*fixed, spans, prefixes.len()) {
        (0, None, _) => Lookup::Whole,
        (_, None, 1) if names_rows => Lookup::Row(*fixed),
        (_, None, 1) => Lookup::Prefix(*fixed),
        _ => Lookup::Ranges,
    };
    // In an index, a range that is open below starts after NULL.
    let open_bytes = usize::from(bounds.index.is_some());
    let ends = spans.unwrap_or_default().iter().map(|span| {
        u8::from(span.range.start.len() > open_bytes) + u8::from(span.range.end.is_some())
    });
    let own_order = direction(search.order, filter, bounds.index);
    let follows_index = bounds.index.is_some()
        && (own_order.is_some() || search.order.is_empty() && search.stops_early);
    let order = own_order.or_else(|| direction(search.order, filter, None));
    // To look every row up for a filter that may keep few is slower than to sort those few.
    let is_worth_following = bounds.index.is_none()
        || lookup != Lookup::Whole
        || search.stops_early
        || search.filter.is_none();
    let merit = Merit {
        finds_nothing: prefixes.is_empty(),
        names_rows,
        fixed_columns: *fixed,
        ends: ends.min().unwrap_or(0),
        saves_sort: order.is_some() && is_worth_following,
        is_primary: bounds.index.is_none(),
    };
    (merit, Route { key: key_of(bounds), lookup, order, follows_index })
}

/// A column that the filter fixes to one value counts neither in the order nor in the key.
fn direction(order: &[SortColumn], filter: Filter, index: Option<&Index>) -> Option<Direction> {
    if order.is_empty() {
        return None;
    }
    let varies =
        |column| filter.allowed(column, Some(IndexPart::whole(column))).one_value().is_none();
    let primary_key = &filter.schema.primary_key;
    let own = index.iter().flat_map(|index| index.parts.iter().copied());
    let mut parts = own.chain(primary_key.iter().copied().map(IndexPart::whole));
    let (mut settled, mut descends) = (Vec::new(), None);
    for by in order {
        if settled.contains(&by.position) || !varies(by.position) {
            continue;
        }
        match parts.find(|part| !settled.contains(&part.column) && varies(part.column)) {
            // The primary key has left no ties.
            None if !primary_key.is_empty() => break,
            Some(part)
                if part.column == by.position
                    && part.prefix.is_none()
                    && *descends.get_or_insert(by.descending) == by.descending =>
            {
                settled.push(by.position);
            }
            _ => return None,
        }
    }
    Some(if descends == Some(true) { Direction::Backward } else { Direction::Forward })
}
