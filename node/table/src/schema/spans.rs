//! The values of one column that a filter can accept.
//!
//! The answer may always be too wide, since rows still pass through the filter. It must never be
//! too narrow. So whatever is in doubt is [`Allowed::Any`]: a comparison that does not follow the
//! column's own order, such as that of a string key with a number, narrows nothing.

use std::cmp::Ordering;

use raftstore::KeyRange;

use super::Column;
use super::access_path::PREFIX_BYTES_MAX;
use super::place::{Place, first};
use crate::codec::key;
use crate::expr::{Context, Expr, Function, literal_prefix};
use crate::value::{ColumnType, Value};

pub(super) enum Allowed {
    Any,
    /// Ascending, and not overlapping.
    Only(Vec<Span>),
}

pub(super) struct Span {
    /// Over the column's bytes in a key.
    pub range: KeyRange,
    /// Set if the range holds just this value, as the column would store it.
    pub point: Option<Value>,
}

impl Span {
    /// The length of the longer of its ends.
    pub fn key_bytes(&self) -> usize {
        self.range.start.len().max(self.range.end.as_ref().map_or(0, Vec::len))
    }
}

pub(super) struct Analysis<'a> {
    pub position: usize,
    pub column: &'a Column,
    pub context: &'a Context,
}

impl Analysis<'_> {
    pub fn allowed(&self, filter: &Expr) -> Allowed {
        let is_column = |expr: &Expr| matches!(expr, Expr::Column(at) if *at == self.position);
        let (function, operands) = match filter {
            Expr::Call(function, operands) => (*function, operands.as_slice()),
            Expr::In(list) if is_column(list.needle()) => {
                return union(list.items().iter().map(|item| self.compared(Function::Equal, item)));
            }
            _ => return Allowed::Any,
        };
        match (function, operands) {
            (Function::And, _) => self.allowed_by_all(operands),
            (Function::Or, _) => union(operands.iter().map(|operand| self.allowed(operand))),
            (Function::Between, [column, low, high]) if is_column(column) => intersection(
                self.compared(Function::GreaterOrEqual, low),
                self.compared(Function::LessOrEqual, high),
            ),
            (Function::Like, [column, Expr::Literal(Value::Text(pattern, _))])
                if is_column(column) =>
            {
                self.starting_with(&literal_prefix(pattern))
            }
            (_, [column, constant]) if is_column(column) => self.compared(function, constant),
            (_, [constant, column]) if is_column(column) => {
                self.compared(mirrored(function), constant)
            }
            _ => Allowed::Any,
        }
    }

    /// By halves, so that no span is copied once for each operand.
    fn allowed_by_all(&self, filters: &[Expr]) -> Allowed {
        match filters {
            [] => Allowed::Any,
            [filter] => self.allowed(filter),
            _ => {
                let (left, right) = filters.split_at(filters.len() / 2);
                intersection(self.allowed_by_all(left), self.allowed_by_all(right))
            }
        }
    }

    /// What `column <function> constant` allows.
    fn compared(&self, function: Function, constant: &Expr) -> Allowed {
        use Function::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual};
        let zone = &self.context.zone;
        if !matches!(function, Equal | Less | LessOrEqual | Greater | GreaterOrEqual)
            || !constant.is_constant()
        {
            return Allowed::Any;
        }
        let Ok(constant) = constant.eval(&[], self.context) else { return Allowed::Any };
        let (low, high) = match (self.column.place(&constant, zone), function) {
            (Place::At(value) | Place::EqualOnlyAt(value), Equal) => {
                return Allowed::Only(vec![Span { range: only(&value), point: Some(value) }]);
            }
            (Place::Nowhere, _) => return Allowed::Only(Vec::new()),
            (Place::Anywhere | Place::EqualOnlyAt(_), _) => return Allowed::Any,
            (Place::At(value), _) => (value.clone(), value),
            (Place::Between { low, high }, _) => (low, high),
        };
        let is = |value: &Value, order| value.compare(&constant, zone) == Some(order);
        let (start, end) = match function {
            Less if !is(&high, Ordering::Less) => (Some(Vec::new()), Some(only(&high).start)),
            Less | LessOrEqual => (Some(Vec::new()), only(&high).end),
            Greater if !is(&low, Ordering::Greater) => (only(&low).end, None),
            Greater | GreaterOrEqual => (Some(only(&low).start), None),
            _ => (Some(only(&low).start), only(&high).end),
        };
        let span = start.map(|start| Span { range: KeyRange { start, end }, point: None });
        Allowed::Only(span.into_iter().collect())
    }

    fn starting_with(&self, prefix: &str) -> Allowed {
        let column_type = self.column.column_type;
        // A member's key is its place, not its text.
        let collation =
            column_type.collation().filter(|_| !matches!(column_type, ColumnType::Enum(..)));
        let Some(collation) = collation else { return Allowed::Any };
        let mut bytes = Vec::new();
        collation.write_sort_prefix(first(prefix, column_type.display_chars()), &mut bytes);
        Allowed::Only(vec![Span { range: KeyRange::prefixed(&bytes), point: None }])
    }
}

fn mirrored(function: Function) -> Function {
    match function {
        Function::Less => Function::Greater,
        Function::LessOrEqual => Function::GreaterOrEqual,
        Function::Greater => Function::Less,
        Function::GreaterOrEqual => Function::LessOrEqual,
        _ => function,
    }
}

/// The range that holds just `value`.
fn only(value: &Value) -> KeyRange {
    let mut bytes = Vec::new();
    key::write_column(value, &mut bytes);
    KeyRange::prefixed(&bytes)
}

/// Orders the ends of ranges, where `None` is the furthest.
fn reach(range: &KeyRange) -> (bool, Option<&[u8]>) {
    (range.end.is_none(), range.end.as_deref())
}

fn ends_after(range: &KeyRange, key: &[u8]) -> bool {
    range.end.as_deref().is_none_or(|end| end > key)
}

fn union(alternatives: impl Iterator<Item = Allowed>) -> Allowed {
    let (mut spans, mut bytes) = (Vec::new(), 0);
    for allowed in alternatives {
        let Allowed::Only(more) = allowed else { return Allowed::Any };
        // A short constant, such as a REPEAT, can stand for a long key.
        bytes += more.iter().map(Span::key_bytes).sum::<usize>();
        if bytes > PREFIX_BYTES_MAX {
            return Allowed::Any;
        }
        spans.extend(more);
    }
    spans.sort_by(|one, another| one.range.start.cmp(&another.range.start));
    spans.dedup_by(|next, kept| {
        let overlaps = ends_after(&kept.range, &next.range.start);
        if overlaps && next.range != kept.range {
            kept.point = None;
            if reach(&next.range) > reach(&kept.range) {
                kept.range.end = next.range.end.take();
            }
        }
        overlaps
    });
    Allowed::Only(spans)
}

fn intersection(left: Allowed, right: Allowed) -> Allowed {
    let (left, right) = match (left, right) {
        (Allowed::Only(left), Allowed::Only(right)) => (left, right),
        (Allowed::Any, other) | (other, Allowed::Any) => return other,
    };
    let (mut left, mut right) = (left.iter().peekable(), right.iter().peekable());
    let mut spans = Vec::new();
    while let (Some(&a), Some(&b)) = (left.peek(), right.peek()) {
        let (ends_first, its_side) =
            if reach(&a.range) < reach(&b.range) { (a, &mut left) } else { (b, &mut right) };
        let start = (&a.range.start).max(&b.range.start);
        if ends_after(&ends_first.range, start) {
            let range = KeyRange { start: start.clone(), end: ends_first.range.end.clone() };
            spans.push(Span { range, point: a.point.as_ref().or(b.point.as_ref()).cloned() });
        }
        its_side.next();
    }
    Allowed::Only(spans)
}
