//! The values of one column that a filter can accept.
//!
//! The answer may always be too wide, since rows still pass through the filter. It must never be
//! too narrow. So whatever is in doubt is [`Allowed::Any`]: a comparison that does not follow the
//! column's own order, such as that of a string key with a number, narrows nothing.

use std::cmp::Ordering;

use raftstore::KeyRange;
use ttl::Zone;
use ttl::calendar::HOUR;

use super::access_path::PREFIX_BYTES_MAX;
use crate::codec::key;
use crate::expr::{Context, Expr, Function, literal_prefix};
use crate::value::{ColumnType, Domain, Value, temporal};

/// No zone is further than this from UTC.
const OFFSET_MAX: i64 = 26 * HOUR;

/// From here on a double equals more than one integer.
const DOUBLE_INEXACT_FROM: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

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

/// Where a constant falls among a column's values. Any that is below `low` is less than the
/// constant, and any that is above `high` is greater.
enum Place {
    Between {
        low: Value,
        high: Value,
    },
    /// `low` and `high` at once.
    At(Value),
    /// Nothing but this can equal the constant, and the order is another matter.
    EqualOnlyAt(Value),
    /// Every comparison is unknown.
    Nowhere,
    Anywhere,
}

pub(super) struct Analysis<'a> {
    pub position: usize,
    pub column_type: ColumnType,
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
        let (low, high) = match (place(self.column_type, &constant, zone), function) {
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
        let Some(collation) = self.column_type.collation() else { return Allowed::Any };
        let mut bytes = Vec::new();
        collation.write_sort_prefix(first(prefix, self.column_type.display_chars()), &mut bytes);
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

fn first(text: &str, chars: u32) -> &str {
    text.char_indices().nth(chars as usize).map_or(text, |(end, _)| &text[..end])
}

/// A constant that the column could not hold is placed at a neighbour that it could: a fraction is
/// rounded, a number out of range is clamped, and a long string is cut.
fn place(column_type: ColumnType, constant: &Value, zone: &Zone) -> Place {
    use ColumnType as T;
    let place = || {
        let domain = Domain::of_type(column_type)?.meet(Domain::of(constant)?);
        Some(match (column_type, domain) {
            (T::Int(..), Domain::Double)
                if constant.to_number(zone)?.to_f64().abs() >= DOUBLE_INEXACT_FROM =>
            {
                Place::Anywhere
            }
            (T::Int(width, sign), Domain::Exact | Domain::Double) => {
                let (min, max) = width.range(sign).into_inner();
                Place::At(sign.value(constant.to_exact_number(zone)?.rounded().clamp(min, max))?)
            }
            (T::Char(chars, own) | T::VarChar(chars, own), Domain::Text(_) | Domain::Binary) => {
                let value = Value::Text(first(&constant.to_text(zone)?, chars).to_owned(), own);
                if domain == Domain::Text(own) {
                    Place::At(value)
                } else {
                    Place::EqualOnlyAt(value)
                }
            }
            (T::VarBinary(length), Domain::Binary) => {
                let bytes = constant.to_bytes(zone)?;
                Place::At(Value::Bytes(bytes[..bytes.len().min(length as usize)].to_vec()))
            }
            (T::DateTime(_), _) | (T::Timestamp(_), Domain::Instant) => {
                Place::At(domain.admit(constant, zone)?.into_owned())
            }
            (T::Timestamp(_), _) => place_among_instants(constant.to_wall_time(zone)?.micros, zone),
            _ => Place::Anywhere,
        })
    };
    place().unwrap_or(Place::Nowhere)
}

/// A wall clock keeps the order of instants, unless it is ever set back, or has stopped at an end
/// of the calendar.
fn place_among_instants(wall_time: i64, zone: &Zone) -> Place {
    let inside = temporal::in_calendar(wall_time - 1).and(temporal::in_calendar(wall_time + 1));
    if zone.is_fixed() && inside.is_some() {
        return Place::At(zone.instant(wall_time).into());
    }
    let at = |micros| Value::Timestamp(micros, 0);
    Place::Between { low: at(wall_time - OFFSET_MAX), high: at(wall_time + OFFSET_MAX) }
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
