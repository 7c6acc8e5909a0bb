//! Expressions.

use std::fmt;

use table::expr::{AggregateFunction, Function, IntervalUnit};
use table::value::Value;
use table::{Code, Error};

use super::{Fact, Order};

#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    Literal(Value),
    /// Bytes, except beside a number.
    Hex(Vec<u8>),
    /// 1 or 0, except in JSON.
    Truth(bool),
    Parameter(usize),
    Fact(Fact),
    Column(Box<ColumnName>),
    /// `VALUES(column)`: what an INSERT that met a duplicate key was going to store.
    Proposed(Box<ColumnName>),
    /// Only as the whole of a value that is assigned.
    Default,
    /// `DEFAULT(column)`
    DefaultOf(Box<ColumnName>),
    Call(Function, Vec<Expr>),
    /// The value, and then the list.
    In(Vec<Expr>),
    /// `(a, b)`. The parser takes apart each that is compared, so one that is left is a mistake.
    Row(Vec<Expr>),
    /// `INTERVAL amount unit`. Likewise, one that is left was added to no time.
    Interval(Box<Expr>, IntervalUnit),
    Aggregate {
        function: AggregateFunction,
        distinct: bool,
        operands: Vec<Expr>,
        /// Only GROUP_CONCAT has these two.
        order: Vec<Order>,
        separator: Option<String>,
    },
}

impl Expr {
    pub fn reads_column(&self) -> bool {
        matches!(self, Self::Column(_)) || self.operands().any(Self::reads_column)
    }

    /// All the expressions directly inside this one.
    pub fn operands(&self) -> impl Iterator<Item = &Self> {
        let (operands, order): (&[Self], &[Order]) = match self {
            Self::Call(_, operands) | Self::In(operands) | Self::Row(operands) => (operands, &[]),
            Self::Interval(amount, _) => (std::slice::from_ref(amount.as_ref()), &[]),
            Self::Aggregate { operands, order, .. } => (operands, order),
            _ => (&[], &[]),
        };
        operands.iter().chain(order.iter().map(|key| &key.expr))
    }

    /// For a row, or a single value, where one of `columns` values belongs.
    pub fn wrong_width(columns: usize) -> Error {
        Code::WRONG_OPERAND_WIDTH.error(format!("Operand should contain {columns} column(s)"))
    }

    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        let (operands, order): (&mut [Self], &mut [Order]) = match self {
            Self::Call(_, operands) | Self::In(operands) | Self::Row(operands) => {
                (operands, &mut [])
            }
            Self::Interval(amount, _) => (std::slice::from_mut(amount.as_mut()), &mut []),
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
