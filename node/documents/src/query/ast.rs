//! A query as the parser leaves it, with its parameters filled in and its sugar removed.

use std::cmp::Ordering;
use std::sync::Arc;

use table::document::Json;

use super::aggregate::Aggregate;
use super::functions::Function;

pub type Name = Arc<str>;

#[derive(Debug, PartialEq)]
pub struct Select {
    pub is_distinct: bool,
    /// The whole of a row. A list of columns has become an object.
    pub projection: Expr,
    /// The name of each of the container's documents. A subquery has none.
    pub root: Option<Name>,
    /// Each name stands in turn for each element of its array.
    pub joins: Vec<(Name, Expr)>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub aggregates: Vec<(Aggregate, Expr)>,
    pub order_by: Vec<Order>,
    pub offset: u64,
    pub limit: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub struct Order {
    pub by: Expr,
    pub is_descending: bool,
}

#[derive(Debug, PartialEq)]
pub enum Expr {
    Literal(Json),
    Name(Name),
    /// The result of the aggregate with this number.
    Total(usize),
    Apply(Operator, Vec<Expr>),
    Subquery(Wanted, Box<Select>),
}

#[derive(Debug, PartialEq)]
pub enum Operator {
    /// Of a value, and a name or a position in it.
    Member,
    Array,
    Object(Vec<Name>),
    And,
    Or,
    Not,
    Compare(Comparison),
    /// Of a value, and then the list.
    In,
    Between,
    Conditional,
    Coalesce,
    Builtin(&'static Function),
    UserDefined(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

/// What becomes of a subquery's rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    Existence,
    Array,
    Value,
}

impl Select {
    pub fn is_grouped(&self) -> bool {
        !self.group_by.is_empty() || !self.aggregates.is_empty()
    }

    /// Whether each row is final as soon as its document has been read.
    pub fn is_streamed(&self) -> bool {
        !self.is_distinct && !self.is_grouped() && self.order_by.is_empty()
    }

    /// Those that are worked out once for each row of the result.
    pub fn outputs(&self) -> impl Iterator<Item = &Expr> {
        [&self.projection].into_iter().chain(self.order_by.iter().map(|order| &order.by))
    }

    /// Those that are worked out for each combination of the joins' elements.
    pub fn inputs(&self) -> impl Iterator<Item = &Expr> {
        let aggregated = self.aggregates.iter().map(|(_, argument)| argument);
        self.filter.iter().chain(&self.group_by).chain(aggregated)
    }
}

impl Expr {
    pub fn as_literal(&self) -> Option<&Json> {
        if let Self::Literal(value) = self { Some(value) } else { None }
    }

    pub fn height(&self) -> usize {
        let below = match self {
            Self::Literal(_) | Self::Name(_) | Self::Total(_) => None,
            Self::Apply(_, operands) => operands.iter().map(Self::height).max(),
            Self::Subquery(_, select) => {
                let arrays = select.joins.iter().map(|(_, array)| array);
                let all = select.outputs().chain(select.inputs()).chain(arrays);
                all.map(|expr| expr.height() + select.joins.len()).max()
            }
        };
        1 + below.unwrap_or(0)
    }
}

impl Comparison {
    /// `None` across types, and for the order of arrays and objects.
    pub fn holds(self, left: &Json, right: &Json) -> Option<bool> {
        let is_comparable = left.is_defined() && left.rank() == right.rank();
        let order = |test: fn(Ordering) -> bool| left.compare(right).map(test);
        match self {
            Self::Equal => is_comparable.then(|| left == right),
            Self::Unequal => is_comparable.then(|| left != right),
            Self::Less => order(Ordering::is_lt),
            Self::AtMost => order(Ordering::is_le),
            Self::Greater => order(Ordering::is_gt),
            Self::AtLeast => order(Ordering::is_ge),
        }
    }

    /// For the same operands the other way round.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            Self::Equal | Self::Unequal => self,
        }
    }
}
