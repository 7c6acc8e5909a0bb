//! The values of one column that a filter can accept.
//!
//! The answer may always be too wide, since rows still pass through the filter. It must never be
//! too narrow. So whatever is in doubt is [`Allowed::Any`]: a comparison that does not follow the
//! column's own order, such as that of a string key with a number, narrows nothing.

use std::borrow::Cow;
use std::cmp::Ordering;

use raftstore::KeyRange;

use super::bounds::PREFIX_BYTES_MAX;
use super::place::{Place, first};
use crate::codec::key;
use crate::expr::{Context, Expr, Function, literal_prefix};
use crate::schema::{Column, IndexPart};
use crate::value::{ColumnType, Value};

pub(super) enum Allowed {
    Any,
    /// Ascending, and not overlapping.
    Only(Vec<Span>),
}

pub(super) struct Span {
    /// Over the column's bytes in a key.
    pub range: KeyRange,
    /// Set if the range starts with the bytes of this value, and holds no others.
    pub point: Option<Value>,
}

impl Span {
    /// The length of the longer of its ends.
    pub fn key_bytes(&self) -> usize {
        self.range.start.len().max(self.range.end.as_ref().map_or(0, Vec::len))
    }
}

impl Allowed {
    const NOTHING: Self = Self::Only(Vec::new());

    fn range(range: KeyRange) -> Self {
        Self::Only(vec![Span { range, point: None }])
    }

    pub fn one_value(&self) -> Option<&Span> {
        match self {
            Self::Only(spans) if let [span] = &spans[..] => span.point.as_ref().map(|_| span),
            _ => None,
        }
    }
}

pub(super) struct Analysis<'a> {
    pub position: usize,
    pub column: &'a Column,
    /// How an index holds the column. Without one, the spans are over the primary key.
    pub part: Option<IndexPart>,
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
            (Function::IsNull, [column]) if is_column(column) => self.null(),
            (Function::Not, [Expr::Call(Function::IsNull, of)])
                if of.iter().all(is_column) && self.part.is_some() && self.column.nullable =>
            {
                Allowed::range(KeyRange { start: self.first_value(), end: None })
            }
            (Function::Between, [column, low, high]) if is_column(column) => intersection(
                self.compared(Function::GreaterOrEqual, low),
                self.compared(Function::LessOrEqual, high),
            ),
            (Function::Like, [column, pattern, escape @ ..]) if is_column(column) => {
                self.like(pattern, escape.first()).unwrap_or(Allowed::Any)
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
        use Function::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NullSafeEqual};
        let zone = &self.context.zone;
        let orders = matches!(function, Less | LessOrEqual | Greater | GreaterOrEqual);
        if !orders && !matches!(function, Equal | NullSafeEqual) {
            return Allowed::Any;
        }
        let Some(constant) = value_of(constant, self.context) else { return Allowed::Any };
        if function == NullSafeEqual && constant.is_null() {
            return self.null();
        }
        let (low, high) = match self.column.place(&constant, zone) {
            Place::At(value) | Place::EqualOnlyAt(value) if !orders => return self.point(value),
            Place::Nowhere => return Allowed::NOTHING,
            Place::Anywhere | Place::EqualOnlyAt(_) => return Allowed::Any,
            Place::At(value) => (value.clone(), value),
            Place::Between { low, high } => (low, high),
        };
        // Other values may share the entry of one that an index has cut.
        let is_cut = self.prefix().is_some();
        let is = |value: &Value, order| is_cut || value.compare(&constant, zone) == Some(order);
        let (start, end) = match function {
            Less if !is(&high, Ordering::Less) => {
                (Some(self.first_value()), Some(self.only(&high).start))
            }
            Less | LessOrEqual => (Some(self.first_value()), self.only(&high).end),
            Greater if !is(&low, Ordering::Greater) => (self.only(&low).end, None),
            Greater | GreaterOrEqual => (Some(self.only(&low).start), None),
            _ => (Some(self.only(&low).start), self.only(&high).end),
        };
        start.map_or(Allowed::NOTHING, |start| Allowed::range(KeyRange { start, end }))
    }

    fn null(&self) -> Allowed {
        match (self.column.nullable, self.part) {
            (false, _) => Allowed::NOTHING,
            (true, None) => Allowed::Any,
            (true, Some(_)) => self.point(Value::Null),
        }
    }

    fn like(&self, pattern: &Expr, escape: Option<&Expr>) -> Option<Allowed> {
        use ColumnType::{Binary, Blob, Char, Text, VarBinary, VarChar};
        let Value::Text(pattern, _) = &*value_of(pattern, self.context)? else { return None };
        let start = match escape {
            None => literal_prefix(pattern),
            Some(escape) => {
                let escape = value_of(escape, self.context)?;
                let escape = escape.to_text(&self.context.zone)?.chars().next().unwrap_or('\\');
                pattern.split(['%', '_', '\\', escape]).next()?.to_owned()
            }
        };
        let column_type = self.column.column_type;
        let length = self.prefix().unwrap_or(column_type.display_chars());
        let mut bytes = self.first_value();
        match column_type {
            Char(_, collation) | VarChar(_, collation) | Text(_, collation) => {
                collation.write_sort_prefix(first(&start, length), &mut bytes);
            }
            Binary(_) | VarBinary(_) | Blob(_) => {
                // Up to a zero, a key holds bytes as they are.
                bytes.extend(start.bytes().take(length as usize).take_while(|&byte| byte != 0));
            }
            _ => return None,
        }
        (bytes != self.first_value()).then(|| Allowed::range(KeyRange::prefixed(&bytes)))
    }

    fn prefix(&self) -> Option<u32> {
        self.part?.prefix
    }

    fn point(&self, value: Value) -> Allowed {
        Allowed::Only(vec![Span { range: self.only(&value), point: Some(value) }])
    }

    /// The range that holds just `value`.
    fn only(&self, value: &Value) -> KeyRange {
        let mut bytes = Vec::new();
        match self.part {
            Some(part) => part.write(value, &mut bytes),
            None => key::write_column(value, &mut bytes),
        }
        KeyRange::prefixed(&bytes)
    }

    /// What the bytes of every value but NULL start with.
    fn first_value(&self) -> Vec<u8> {
        self.part.and_then(|_| self.only(&Value::Null).end).unwrap_or_default()
    }
}

/// `None` unless it is the same for every row. [`Expr::check_constants`] gives its warnings.
pub(super) fn value_of<'a>(constant: &'a Expr, context: &Context) -> Option<Cow<'a, Value>> {
    match constant {
        Expr::Literal(value) => Some(Cow::Borrowed(value)),
        _ if !constant.is_constant() => None,
        _ => constant.eval(&[], &context.detached()).ok(),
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
