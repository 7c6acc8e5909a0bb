//! Expressions over a row: filters, assignments, projections and aggregates.
//!
//! An [`Expr`] names columns by position and holds no SQL text. It travels in log entries, where
//! every replica must compute the same from it, so it reads only the row and a [`Context`] that was
//! fixed before proposing. Evaluation asks no clock, zone database or maths library of the host's,
//! and its random numbers follow from the context's seed.
//!
//! The limits are deterministic too. Depth is bounded by [`DEPTH_MAX`], which is why AND, OR and IN
//! take any number of operands rather than nest. A computed string is bounded by
//! [`STRING_BYTES_MAX`].
//!
//! To add a function, give it a line in `function.rs` and a body that reads a `Call`.
//!
//! Left out: subqueries, and functions that wait, lock or change the session.

mod aggregate;
mod arithmetic;
mod call;
mod cast;
mod constants;
mod context;
mod eval;
mod function;
mod in_list;
mod json;
mod like;
mod logic;
mod math;
mod regexp;
mod result_type;
mod signature;
mod strings;
#[cfg(test)]
mod tests;
mod time;
mod wire;

pub use aggregate::{Aggregate, AggregateFunction, Group, Grouping, Groups, Joining, Partial};
pub use context::Context;
pub(crate) use context::WARNINGS_MAX;
pub use function::Function;
pub use in_list::InList;
pub(crate) use like::literal_prefix;
pub use signature::Role;
pub use strings::encode::from_hex;
pub use time::IntervalUnit;

use crate::value::Value;
use crate::{Code, Result};

pub const DEPTH_MAX: usize = 128;
pub(crate) const STRING_BYTES_MAX: usize = 16 << 20;

/// A row's values may be a megabyte long, and each node may have to go through one.
const QUICK_NODES_MAX: usize = 256;

/// Whether evaluating all of `exprs` over a few rows is sure to be quick, and so may be done on a
/// thread that must not stall. Bare columns and literals are only copied, and count for nothing.
pub(crate) fn are_quick<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> bool {
    let mut computed = exprs.into_iter().filter(|expr| !expr.operands().is_empty());
    computed.try_fold(QUICK_NODES_MAX, |nodes, expr| expr.nodes_left(nodes)).is_some()
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Value),
    /// A position in the row.
    Column(usize),
    /// An operator or a function, with its operands.
    Call(Function, Vec<Expr>),
    In(InList),
}

impl Expr {
    pub fn literal(value: impl Into<Value>) -> Self {
        Self::Literal(value.into())
    }

    pub fn call(function: Function, operands: impl Into<Vec<Self>>) -> Self {
        let mut operands = operands.into();
        if function == Function::ConvertTz {
            operands.iter_mut().skip(1).for_each(time::zones::attach_rules);
        }
        Self::Call(function, operands)
    }

    /// `self IN (items)`.
    pub fn in_list(self, items: impl IntoIterator<Item = Self>) -> Self {
        Self::In(InList::new(self, items))
    }

    fn as_integer(&self) -> Option<i64> {
        match self {
            Self::Literal(Value::Int(number)) => Some(*number),
            Self::Literal(Value::UInt(number)) => (*number).try_into().ok(),
            _ => None,
        }
    }

    pub fn operands(&self) -> &[Self] {
        match self {
            Self::Literal(_) | Self::Column(_) => &[],
            Self::Call(_, operands) => operands,
            Self::In(list) => list.operands(),
        }
    }

    /// Calls `visit` with each column that the expression reads.
    pub fn for_each_column(&self, visit: &mut impl FnMut(usize)) {
        match self {
            Self::Column(position) => visit(*position),
            _ => self.operands().iter().for_each(|operand| operand.for_each_column(visit)),
        }
    }

    /// A copy in which `replace` has given each column's stand-in.
    pub fn map_columns(&self, replace: &mut impl FnMut(usize) -> Self) -> Self {
        match self {
            Self::Literal(_) => self.clone(),
            Self::Column(position) => replace(*position),
            Self::Call(function, operands) => Self::call(
                *function,
                Vec::from_iter(operands.iter().map(|o| o.map_columns(replace))),
            ),
            Self::In(list) => {
                let needle = list.needle().map_columns(replace);
                needle.in_list(list.items().iter().map(|item| item.map_columns(replace)))
            }
        }
    }

    /// Whether it has one value for all the rows of a statement.
    pub fn is_constant(&self) -> bool {
        !matches!(self, Self::Column(_))
            && !self.draws()
            && self.operands().iter().all(Self::is_constant)
    }

    fn draws(&self) -> bool {
        matches!(self, Self::Call(function, operands) if function.is_random(operands.len()))
    }

    /// What is left of `nodes` after this expression's own. `None` if that is too few, or if some
    /// function here can make much work of short operands.
    fn nodes_left(&self, nodes: usize) -> Option<usize> {
        if matches!(self, Self::Call(function, _) if function.can_be_slow()) {
            return None;
        }
        let mut operands = self.operands().iter();
        operands.try_fold(nodes.checked_sub(1)?, |nodes, operand| operand.nodes_left(nodes))
    }

    /// Refuses an expression that is too deep, or gives a function the wrong number of operands.
    /// Every other method recurses freely, so this comes first.
    pub fn check(&self) -> Result<()> {
        self.check_within(DEPTH_MAX)
    }

    fn check_within(&self, depth: usize) -> Result<()> {
        let Some(depth) = depth.checked_sub(1) else {
            let message = format!("The expression is nested more than {DEPTH_MAX} deep");
            return Err(Code::NESTED_TOO_DEEP.error(message));
        };
        if let Self::Call(function, operands) = self {
            function.check_arity(operands.len())?;
        }
        self.operands().iter().try_for_each(|operand| operand.check_within(depth))
    }
}
