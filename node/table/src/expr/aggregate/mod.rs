//! Aggregates. Each tablet folds its own rows into a [`Partial`], and the partials are merged.

mod concat;
mod groups;
mod partial;
#[cfg(test)]
mod tests;
mod wire;

pub use self::concat::Joining;
pub use self::groups::{Group, Grouping, Groups};
pub use self::partial::Partial;
use super::Expr;
use crate::value::ColumnType;

/// The numbers are sent between nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AggregateFunction {
    Count = 1,
    Sum = 2,
    Min = 3,
    Max = 4,
    Avg = 5,
    GroupConcat = 6,
    BitAnd = 7,
    BitOr = 8,
    BitXor = 9,
    VarPop = 10,
    VarSamp = 11,
    StddevPop = 12,
    StddevSamp = 13,
    /// The value in the first row, even if that is NULL.
    AnyValue = 14,
}

impl AggregateFunction {
    const NAMES: &[(Self, &str)] = &[
        (Self::Count, "COUNT"),
        (Self::Sum, "SUM"),
        (Self::Min, "MIN"),
        (Self::Max, "MAX"),
        (Self::Avg, "AVG"),
        (Self::GroupConcat, "GROUP_CONCAT"),
        (Self::BitAnd, "BIT_AND"),
        (Self::BitOr, "BIT_OR"),
        (Self::BitXor, "BIT_XOR"),
        (Self::VarPop, "VAR_POP"),
        (Self::VarPop, "VARIANCE"),
        (Self::VarSamp, "VAR_SAMP"),
        (Self::StddevPop, "STDDEV_POP"),
        (Self::StddevPop, "STDDEV"),
        (Self::StddevPop, "STD"),
        (Self::StddevSamp, "STDDEV_SAMP"),
        (Self::AnyValue, "ANY_VALUE"),
    ];

    /// Finds an aggregate by its SQL name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let found = Self::NAMES.iter().find(|(_, known)| known.eq_ignore_ascii_case(name));
        found.map(|(function, _)| *function)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate {
    pub function: AggregateFunction,
    pub distinct: bool,
    /// None for `COUNT(*)`, any number for `COUNT(DISTINCT …)` and `GROUP_CONCAT`, and otherwise
    /// one. A row in which any is NULL is left out.
    pub operands: Vec<Expr>,
    /// Only `GROUP_CONCAT` heeds it.
    pub joining: Joining,
}

impl Aggregate {
    pub fn new(function: AggregateFunction, operands: Vec<Expr>) -> Self {
        Self { function, distinct: false, operands, joining: Joining::default() }
    }

    /// `COUNT(*)`
    pub fn count_rows() -> Self {
        Self::new(AggregateFunction::Count, Vec::new())
    }

    pub(crate) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.operands.iter().chain(self.joining.order.iter().map(|(value, _)| value))
    }

    pub fn result_type(&self, column: &dyn Fn(usize) -> ColumnType) -> ColumnType {
        use AggregateFunction::*;
        let mut types = self.operands.iter().map(|operand| operand.result_type(column));
        match (self.function, types.clone().next().unwrap_or(ColumnType::Null)) {
            (Count, _) => ColumnType::BIGINT,
            (Sum, operand) => operand.sum_type(),
            (Avg, operand) => operand.average_type(),
            (Min | Max | AnyValue, operand) => operand,
            (BitAnd | BitOr | BitXor, _) => ColumnType::BIGINT_UNSIGNED,
            (VarPop | VarSamp | StddevPop | StddevSamp, _) => ColumnType::Double,
            (GroupConcat, _) => self.joining.result_type(&mut types),
        }
    }
}
