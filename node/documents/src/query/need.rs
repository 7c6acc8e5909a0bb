//! What a document must have if it is to match a query. It only narrows: the filter still decides.

use std::cell::Cell;

use table::document::{Condition, IndexedValue, Json, Step};

use super::Query;
use super::ast::{Comparison, Expr, Name, Operator, Select, Wanted};
use super::functions::like_prefix;

/// Replicas decode a search, and may repeat it at apply. So it is kept small.
const DEPTH_MAX: usize = 8;
const LEAVES_MAX: usize = 2048;
/// A short query can use a long parameter many times. Past this many values it needs nothing more.
const VALUES_MAX: usize = 50_000;
/// Each value holds a copy of its path, and joins let a short name stand for a very long one.
const STEPS_MAX: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Equal(Vec<Step>, Json),
    Absent(Vec<Step>),
    Within(Span),
    All(Vec<Need>),
    Any(Vec<Need>),
}

/// Values at a path, as [`Condition::between`] takes them.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub path: Vec<Step>,
    pub first: Option<IndexedValue>,
    pub last: Option<IndexedValue>,
}

/// The path in the document that each name stands for, if that is known. The innermost is last.
#[derive(Clone, Default)]
struct Paths(Vec<(Name, Option<Vec<Step>>)>);

impl Query {
    pub fn need(&self) -> Option<Need> {
        Paths::default().within(&self.select).need(self.select.filter.as_ref()?, 0, &Cell::new(0))
    }

    /// The values of the first sort key that may match, unless the filter narrows by anything else.
    /// It has a first value only if no match can lack one.
    pub(super) fn span_in_order(&self) -> Option<Span> {
        let select = &self.select;
        let path = Paths::default().within(select).of(&select.order_by.first()?.by);
        let path = path.filter(|path| !path.contains(&Step::Element))?;
        let is_always_there =
            matches!(&path[..], [Step::Member(name)] if ["id", "_ts"].contains(&&**name));
        match self.need() {
            None if is_always_there => Some(Span::defined(path)),
            None => Some(Span { path, first: None, last: None }),
            Some(Need::Within(span)) => (span.path == path).then_some(span),
            Some(_) => None,
        }
    }
}

impl Need {
    /// `None` if an index of the paths that `covers` accepts cannot narrow by it.
    pub fn condition(&self, covers: &dyn Fn(&[Step]) -> bool) -> Option<Condition> {
        (self.leaves() <= LEAVES_MAX).then(|| self.any_condition(covers))?
    }

    fn any_condition(&self, covers: &dyn Fn(&[Step]) -> bool) -> Option<Condition> {
        match self {
            Self::Equal(path, value) => {
                covers(path).then(|| Condition::equal(path, &IndexedValue::of(value)))
            }
            Self::Absent(_) => None,
            Self::Within(Span { path, first, last }) => {
                covers(path).then(|| Condition::between(path, first.as_ref(), last.as_ref()))
            }
            Self::All(parts) => {
                let parts = Vec::from_iter(parts.iter().filter_map(|it| it.any_condition(covers)));
                (!parts.is_empty()).then_some(Condition::All(parts))
            }
            Self::Any(parts) => parts
                .iter()
                .map(|it| it.any_condition(covers))
                .collect::<Option<_>>()
                .map(Condition::Any),
        }
    }

    fn leaves(&self) -> usize {
        match self {
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::leaves).sum(),
            _ => 1,
        }
    }

    /// Two spans of one value become one, since each alone may be too wide to search.
    pub fn all(needs: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut parts = Vec::new();
        for need in needs.into_iter().take(LEAVES_MAX) {
            let Self::Within(new) = need else {
                parts.push(need);
                continue;
            };
            let is_one_value = !new.path.contains(&Step::Element);
            let same = parts.iter_mut().find_map(|part| match part {
                Self::Within(span) if is_one_value && span.path == new.path => Some(span),
                _ => None,
            });
            match same {
                Some(span) => {
                    span.narrow_from(new.first, false);
                    span.narrow_from(new.last, true);
                }
                None => parts.push(Self::Within(new)),
            }
        }
        if parts.len() > 1 { Some(Self::All(parts)) } else { parts.pop() }
    }

    fn one_of<'a>(
        path: &[Step],
        values: impl ExactSizeIterator<Item = Option<&'a Json>>,
    ) -> Option<Self> {
        if values.len() > VALUES_MAX {
            return None;
        }
        let parts = values.map(|value| Some(Self::Equal(path.to_vec(), value?.clone())));
        parts.collect::<Option<_>>().map(Self::Any)
    }

    fn compared(path: Vec<Step>, comparison: Comparison, value: &Json) -> Option<Self> {
        let (bound, end) =
            (Some(IndexedValue::of(value)), Some(IndexedValue::start_of_type(value)));
        Some(match comparison {
            Comparison::Equal => Self::Equal(path, value.clone()),
            Comparison::Unequal => return None,
            Comparison::Less | Comparison::AtMost => {
                Self::Within(Span { path, first: end, last: bound })
            }
            Comparison::Greater | Comparison::AtLeast => {
                Self::Within(Span { path, first: bound, last: end })
            }
        })
    }

    fn starting_with(path: Vec<Step>, text: &str) -> Self {
        let start = Some(IndexedValue::start_of_strings(text));
        Self::Within(Span { path, first: start.clone(), last: start })
    }

    /// Whether the match is partial or not, an element has the members of the object sought.
    fn containing(mut path: Vec<Step>, sought: &Json) -> Option<Self> {
        path.push(Step::Element);
        let Some(members) = sought.as_object() else {
            return Some(Self::Equal(path, sought.clone()));
        };
        let member = |(name, value): (&Name, &Json)| {
            Self::Equal([&path[..], &[Step::Member(name.clone())]].concat(), value.clone())
        };
        Self::all(members.iter().map(member))
    }
}

impl Span {
    fn defined(path: Vec<Step>) -> Self {
        Self { path, first: Some(IndexedValue::start_of_type(&Json::Null)), last: None }
    }

    /// Leaves out what a walk up or down meets before `value`.
    pub(super) fn narrow_from(&mut self, value: Option<IndexedValue>, is_descending: bool) {
        if !is_descending {
            self.first = self.first.take().max(value);
            return;
        }
        // The last bound takes in all that begins as it does.
        self.last = match (self.last.take(), value) {
            (Some(a), Some(b)) if a.0.starts_with(&b.0) || b.0.starts_with(&a.0) => Some(a.max(b)),
            (Some(a), Some(b)) => Some(a.min(b)),
            (a, b) => a.or(b),
        };
    }
}

impl Paths {
    fn within(mut self, select: &Select) -> Self {
        self.0.extend(select.root.clone().map(|root| (root, Some(Vec::new()))));
        for (name, array) in &select.joins {
            let path = self.of(array).map(|path| [path, vec![Step::Element]].concat());
            self.0.push((name.clone(), path));
        }
        self
    }

    fn of(&self, expr: &Expr) -> Option<Vec<Step>> {
        match expr {
            Expr::Name(name) => self.0.iter().rfind(|(bound, _)| bound == name)?.1.clone(),
            Expr::Apply(Operator::Member, operands) => {
                let step = match operands.get(1)?.as_literal()? {
                    Json::String(name) => Step::Member(name.clone()),
                    _ => Step::Element,
                };
                let parent = self.of(operands.first()?).filter(|path| path.len() < STEPS_MAX)?;
                Some([parent, vec![step]].concat())
            }
            _ => None,
        }
    }

    /// For `filter` to be true. `values` counts those that calls have added.
    fn need(&self, filter: &Expr, depth: usize, values: &Cell<usize>) -> Option<Need> {
        let (operator, operands) = match filter {
            _ if depth > DEPTH_MAX => return None,
            Expr::Apply(operator, operands) if *operator != Operator::Member => {
                (operator, operands)
            }
            Expr::Subquery(Wanted::Existence, select) if !select.is_grouped() => {
                return self.clone().within(select).need(
                    select.filter.as_ref()?,
                    depth + 1,
                    values,
                );
            }
            path => return Some(Need::Equal(self.of(path)?, true.into())),
        };
        let inner = |operand| self.need(operand, depth + 1, values);
        match (operator, &operands[..]) {
            (Operator::And, _) => Need::all(operands.iter().filter_map(inner)),
            (Operator::Or, _) => operands.iter().map(inner).collect::<Option<_>>().map(Need::Any),
            (Operator::Not, [test])
            | (
                Operator::Compare(Comparison::Equal),
                [test @ Expr::Apply(Operator::Builtin(_), _), Expr::Literal(Json::Bool(false))],
            ) => self.tested_for_presence(test).map(Need::Absent),
            (Operator::Compare(comparison), [path, Expr::Literal(value)]) => {
                Need::compared(self.of(path)?, *comparison, value)
            }
            (Operator::Compare(comparison), [Expr::Literal(value), path]) => {
                Need::compared(self.of(path)?, comparison.mirrored(), value)
            }
            (Operator::In, [path, list @ ..]) => {
                Need::one_of(&self.of(path)?, list.iter().map(Expr::as_literal))
            }
            (Operator::Between, [path, Expr::Literal(low), Expr::Literal(high)]) => {
                let [first, last] = [low, high].map(IndexedValue::of).map(Some);
                Some(Need::Within(Span { path: self.of(path)?, first, last }))
            }
            (Operator::Builtin(function), arguments) if values.get() < VALUES_MAX => {
                let need = self.need_of_call(function.name, arguments)?;
                values.set(values.get() + need.leaves());
                Some(need)
            }
            _ => None,
        }
    }

    fn need_of_call(&self, function: &str, arguments: &[Expr]) -> Option<Need> {
        use Expr::Literal;
        match (function, arguments) {
            ("IS_DEFINED", [path]) => Some(Need::Within(Span::defined(self.of(path)?))),
            ("IS_NULL", [path]) => Some(Need::Equal(self.of(path)?, Json::Null)),
            (
                "STARTSWITH",
                [path, Literal(start)] | [path, Literal(start), Literal(Json::Bool(false))],
            ) => Some(Need::starting_with(self.of(path)?, start.as_str()?)),
            ("LIKE", [path, Literal(pattern)]) => {
                Some(Need::starting_with(self.of(path)?, like_prefix(pattern.as_str()?)))
            }
            ("ARRAY_CONTAINS", [Literal(list), path]) => {
                Need::one_of(&self.of(path)?, list.as_array()?.iter().map(Some))
            }
            ("ARRAY_CONTAINS", [path, Literal(sought), ..]) => {
                Need::containing(self.of(path)?, sought)
            }
            _ => None,
        }
    }

    fn tested_for_presence(&self, test: &Expr) -> Option<Vec<Step>> {
        match test {
            Expr::Apply(Operator::Builtin(function), path) if function.name == "IS_DEFINED" => {
                self.of(path.first()?)
            }
            _ => None,
        }
    }
}
