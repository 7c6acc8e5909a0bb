//! Resolves the names in expressions.

use table::expr::{AggregateFunction, Expr, Function};
use table::value::{ColumnType, Value};
use table::{Code, Error, Result};

use super::change::Assignments;
use super::relation::Relation;
use super::template::{Template, gap};
use crate::ast::{self, ColumnName, Fact};
use crate::error::{code, unsupported};

/// What a plan must be given each time that it is bound, besides its parameters.
#[derive(Debug, Default)]
pub struct Needs {
    pub facts: Vec<Fact>,
    /// A node that is cut off has no confirmed time, so it is asked only if need be.
    pub clock: bool,
    /// Some functions, such as REPEAT, can make much work of a short statement.
    pub own_thread: bool,
}

/// May give a node another meaning than the usual one, or return `None` to leave it be.
pub type Override<'o, 'r> =
    &'o mut dyn FnMut(&mut Resolver<'r>, &ast::Expr) -> Result<Option<Expr>>;

pub struct Resolver<'r> {
    pub relation: &'r Relation,
    /// Where in the statement, as MySQL's errors call it.
    pub clause: &'static str,
    pub needs: Needs,
    parameters: usize,
}

impl<'r> Resolver<'r> {
    pub fn new(relation: &'r Relation, parameters: usize) -> Self {
        Self { relation, clause: "field list", needs: Needs::default(), parameters }
    }

    pub fn position(&self, column: &ColumnName) -> Result<usize> {
        let position = self.relation.position(&column.name);
        position
            .filter(|_| self.relation.answers_to(&column.qualifier))
            .ok_or_else(|| self.unknown(column))
    }

    pub fn unknown(&self, column: impl std::fmt::Display) -> Error {
        Code::UNKNOWN_COLUMN.error(format!("Unknown column '{column}' in '{}'", self.clause))
    }

    /// Resolves an expression over one row of the relation.
    pub fn template(&mut self, expr: &ast::Expr) -> Result<Template> {
        self.template_with(expr, &mut |_, _| Ok(None))
    }

    pub fn template_with(
        &mut self,
        expr: &ast::Expr,
        special: Override<'_, 'r>,
    ) -> Result<Template> {
        Template::new(self.resolve(expr, special)?)
    }

    pub fn filter(&mut self, filter: Option<&ast::Expr>) -> Result<Option<Template>> {
        self.clause = "where clause";
        filter.map(|filter| self.template(filter)).transpose()
    }

    /// Resolves the assignments of an UPDATE or of ON DUPLICATE KEY UPDATE.
    pub fn assignments(
        &mut self,
        assignments: &[ast::Assignment],
        special: Override<'_, 'r>,
    ) -> Result<Assignments> {
        let resolve = |ast::Assignment { column, value }: &ast::Assignment| {
            let position = self.position(column)?;
            let value = match value {
                ast::Expr::Default => None,
                ast::Expr::Hex(bytes) => {
                    let value = hex_value(bytes, self.relation.type_at(position))?;
                    Some(Template::new(Expr::Literal(value))?)
                }
                _ => Some(self.template_with(value, special)?),
            };
            Ok((position, value))
        };
        assignments.iter().map(resolve).collect::<Result<_>>().map(Assignments)
    }

    /// How many inputs there are so far.
    pub fn inputs(&self) -> usize {
        self.parameters + self.needs.facts.len()
    }

    fn resolve(&mut self, expr: &ast::Expr, special: Override<'_, 'r>) -> Result<Expr> {
        use ast::Expr as A;
        if let Some(resolved) = special(self, expr)? {
            return Ok(resolved);
        }
        Ok(match expr {
            A::Literal(value) => Expr::Literal(value.clone()),
            A::Hex(bytes) => Expr::Literal(Value::Bytes(bytes.clone())),
            A::Parameter(index) => gap(*index),
            A::Fact(fact) => self.fact(fact),
            A::Column(column) => Expr::Column(self.position(column)?),
            A::Call(function, operands) => {
                self.needs.own_thread |= function.can_be_slow();
                self.needs.clock |= *function == Function::Now
                    || *function == Function::UnixTimestamp && operands.is_empty();
                Expr::Call(*function, self.operands(Some(*function), operands, special)?)
            }
            A::In(operands) => {
                let mut items = self.operands(None, operands, special)?;
                items.remove(0).in_list(items)
            }
            A::AddInterval(operands, unit) => {
                let time = self.resolve(&operands[0], special)?;
                time.add_interval(self.resolve(&operands[1], special)?, *unit)
            }
            A::Aggregate { .. } => {
                return Err(code::MISPLACED_AGGREGATE.error("Invalid use of group function"));
            }
            A::Proposed(_) => return Err(unsupported("VALUES() outside ON DUPLICATE KEY UPDATE")),
            A::Default => return Err(unsupported("DEFAULT here")),
        })
    }

    /// Resolves the operands of a function, or of IN. A hexadecimal literal is a number in
    /// arithmetic, and when compared with one. Any literal of bytes is text when compared with a
    /// column of text, whose collation then decides.
    fn operands(
        &mut self,
        function: Option<Function>,
        operands: &[ast::Expr],
        special: Override<'_, 'r>,
    ) -> Result<Vec<Expr>> {
        use ast::Expr::{Hex, Literal};
        let has_bytes = operands.iter().any(|it| matches!(it, Hex(_) | Literal(Value::Bytes(_))));
        let compares = has_bytes && function.is_none_or(is_comparison);
        let is_numeric = function.is_some_and(is_arithmetic)
            || compares && operands.iter().any(|operand| self.is_number(operand));
        let is_textual = (compares || has_bytes && function == Some(Function::Like))
            && operands.iter().any(|operand| self.is_text_column(operand));
        let resolve = |operand: &ast::Expr| match operand {
            Hex(bytes) if is_numeric => hex_number(bytes).map(Expr::Literal),
            Hex(bytes) | Literal(Value::Bytes(bytes))
                if is_textual && let Ok(text) = str::from_utf8(bytes) =>
            {
                Ok(Expr::literal(text))
            }
            _ => self.resolve(operand, special),
        };
        operands.iter().map(resolve).collect()
    }

    fn is_number(&self, expr: &ast::Expr) -> bool {
        use AggregateFunction::{Avg, Count, Sum};
        let column_type = match expr {
            ast::Expr::Literal(value) => Some(ColumnType::of(value)),
            ast::Expr::Call(Function::Length | Function::CharLength, _)
            | ast::Expr::Aggregate { function: Count | Sum | Avg, .. } => return true,
            ast::Expr::Call(function, _) => return is_arithmetic(*function),
            _ => self.column_type(expr),
        };
        matches!(column_type, Some(ColumnType::Int(..) | ColumnType::Decimal { .. }))
    }

    fn is_text_column(&self, expr: &ast::Expr) -> bool {
        matches!(self.column_type(expr), Some(ColumnType::Char(..) | ColumnType::VarChar(..)))
    }

    fn column_type(&self, expr: &ast::Expr) -> Option<ColumnType> {
        let ast::Expr::Column(name) = expr else { return None };
        self.position(name).ok().map(|position| self.relation.type_at(position))
    }

    fn fact(&mut self, fact: &Fact) -> Expr {
        self.needs.facts.push(fact.clone());
        gap(self.inputs() - 1)
    }
}

fn is_arithmetic(function: Function) -> bool {
    use Function::{Abs, Add, Divide, IntegerDivide, Modulo, Multiply, Negate, Subtract};
    matches!(function, Add | Subtract | Multiply | Divide | IntegerDivide | Modulo | Negate | Abs)
}

fn is_comparison(function: Function) -> bool {
    use Function::*;
    matches!(function, Equal | NotEqual | NullSafeEqual | Between)
        || matches!(function, Less | LessOrEqual | Greater | GreaterOrEqual)
}

/// What a hexadecimal literal means in a column of this type.
pub fn hex_value(bytes: &[u8], column_type: ColumnType) -> Result<Value> {
    match column_type {
        _ if column_type.is_number() => hex_number(bytes),
        _ => Ok(Value::Bytes(bytes.to_vec())),
    }
}

fn hex_number(bytes: &[u8]) -> Result<Value> {
    let add_byte = |number: u64, &byte: &u8| Some(number.checked_mul(256)? + u64::from(byte));
    let number = bytes.iter().try_fold(0, add_byte).map(Value::UInt);
    number.ok_or_else(|| Code::OUT_OF_RANGE.error("A hexadecimal number has over 64 bits"))
}
