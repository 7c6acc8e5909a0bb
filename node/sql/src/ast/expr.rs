//! Expressions.

use std::fmt;

use table::expr::{AggregateFunction, Function, IntervalUnit};
use table::value::Value;

use super::{Fact, Order};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Value),
    /// Bytes, except beside a number.
    Hex(Vec<u8>),
    Parameter(usize),
    Fact(Fact),
    Column(Box<ColumnName>),
    /// `VALUES(column)`: what an INSERT that met a duplicate key was going to store.
    Proposed(Box<ColumnName>),
    /// Only as the whole of a value that is assigned.
    Default,
    Call(Function, Vec<Expr>),
    /// The value, and then the list.
    In(Vec<Expr>),
    AddInterval(Box<[Expr; 2]>, IntervalUnit),
    Aggregate {
        function: AggregateFunction,
        distinct: bool,
        operands: Vec<Expr>,
        /// Only `GROUP_CONCAT` has these two.
        order: Vec<Order>,
        separator: Option<String>,
    },
}

impl Expr {
    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        let (operands, order): (&[Self], &[Order]) = match self {
            Self::Call(_, operands) | Self::In(operands) => (operands, &[]),
            Self::AddInterval(operands, _) => (&operands[..], &[]),
            Self::Aggregate { operands, order, .. } => (operands, order),
            _ => (&[], &[]),
        };
        operands.iter().chain(order.iter().map(|by| &by.expr))
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        let (operands, order): (&mut [Self], &mut [Order]) = match self {
            Self::Call(_, operands) | Self::In(operands) => (operands, &mut []),
            Self::AddInterval(operands, _) => (&mut operands[..], &mut []),
            Self::Aggregate { operands, order, .. } => (operands, order),
            _ => (&mut [], &mut []),
        };
        operands.iter_mut().chain(order.iter_mut().map(|by| &mut by.expr))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnName {
    /// Nothing, a table, or a database and a table.
    pub qualifier: Vec<String>,
    pub name: String,
}

impl fmt::Display for ColumnName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.qualifier.iter().try_for_each(|part| write!(f, "{part}."))?;
        f.write_str(&self.name)
    }
}
