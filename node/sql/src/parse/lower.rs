//! Turns sqlparser's tree into ours, and refuses by name whatever has no place in ours.

use sqlparser::ast::{
    self as sql, BinaryOperator, DuplicateTreatment, FunctionArg, FunctionArgExpr,
    FunctionArguments, InTarget, UnaryOperator,
};
use table::expr::{AggregateFunction, DEPTH_MAX, Function, IntervalUnit};
use table::value::{Decimal, Value};
use table::{Code, Error, Result};

use super::lexer::Token;
use crate::ast::{ColumnName, Expr, Fact, Variable};
use crate::error::unsupported;

/// Functions that may be written without parentheses.
const BARE_FUNCTIONS: &[&str] =
    &["CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP", "CURRENT_USER"];
const MISSING_BARE_FUNCTIONS: &[&str] =
    &["CURRENT_DATE", "CURRENT_TIME", "UTC_DATE", "UTC_TIME", "UTC_TIMESTAMP"];

pub struct Lowering<'a> {
    /// The expression's tokens, which hold the values that sqlparser saw as placeholders.
    tokens: Vec<Token<'a>>,
    depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(tokens: Vec<Token<'a>>) -> Self {
        Self { tokens, depth: 0 }
    }

    pub fn lower(&mut self, tree: &sql::Expr) -> Result<Expr> {
        if self.depth == DEPTH_MAX {
            return Err(too_deep());
        }
        self.depth += 1;
        let lowered = self.node(unwrapped(tree));
        self.depth -= 1;
        lowered
    }

    fn all<'t>(&mut self, trees: impl IntoIterator<Item = &'t sql::Expr>) -> Result<Vec<Expr>> {
        trees.into_iter().map(|tree| self.lower(tree)).collect()
    }

    fn call<'t>(
        &mut self,
        function: Function,
        operands: impl IntoIterator<Item = &'t sql::Expr>,
    ) -> Result<Expr> {
        Ok(Expr::Call(function, self.all(operands)?))
    }

    fn node(&mut self, tree: &sql::Expr) -> Result<Expr> {
        use sql::Expr as E;
        let (positive, is_negated) = match tree {
            E::Value(value) => return self.value(value),
            E::Identifier(name) => return column_or_bare_function(name),
            E::CompoundIdentifier(names) => return column(names),
            E::UnaryOp { op, expr } => return self.unary(*op, expr),
            E::BinaryOp { left, op, right } => return self.binary(left, op, right),
            E::Function(function) => return self.function(function),
            E::Case { operand, conditions, else_result, .. } => {
                let function = if operand.is_some() { Function::CaseOf } else { Function::Case };
                let arms = conditions.iter().flat_map(|arm| [&arm.condition, &arm.result]);
                let operands = operand.as_deref().into_iter().chain(arms);
                return self.call(function, operands.chain(else_result.as_deref()));
            }
            E::IsNull(of) | E::IsUnknown(of) => (self.call(Function::IsNull, [&**of]), false),
            E::IsNotNull(of) | E::IsNotUnknown(of) => (self.call(Function::IsNull, [&**of]), true),
            E::IsTrue(of) => (self.is(of, true), false),
            E::IsNotTrue(of) => (self.is(of, true), true),
            E::IsFalse(of) => (self.is(of, false), false),
            E::IsNotFalse(of) => (self.is(of, false), true),
            E::In { expr, target: InTarget::List(items), negated, global: false } => {
                (self.all([&**expr].into_iter().chain(items)).map(Expr::In), *negated)
            }
            E::Between { expr, negated, low, high } => {
                (self.call(Function::Between, [&**expr, low, high]), *negated)
            }
            E::Like { expr, pattern, escape_char, negated, any: false } => {
                let operands = [&**expr, pattern].into_iter().chain(escape_char.as_deref());
                (self.call(Function::Like, operands), *negated)
            }
            E::Tuple(_) => return Err(unsupported("row values, such as (a, b)")),
            E::Interval(_) => return Err(unsupported("INTERVAL, except added to a time")),
            _ => return Err(unsupported("this form of expression")),
        };
        if is_negated { positive.map(not) } else { positive }
    }

    fn value(&mut self, value: &sql::ValueWithSpan) -> Result<Expr> {
        match value.value {
            sql::Value::Null => Ok(Expr::Literal(Value::Null)),
            sql::Value::Boolean(truth) => Ok(Expr::Literal(truth.into())),
            _ => {
                let token = self.tokens.get_mut(value.span.start.column as usize);
                leaf(token.map_or(Token::End, |token| std::mem::replace(token, Token::End)))
            }
        }
    }

    /// `IS TRUE` or `IS FALSE`, which are never NULL.
    fn is(&mut self, tree: &sql::Expr, truth: bool) -> Result<Expr> {
        let is_false = not(self.lower(tree)?);
        Ok(Expr::Call(Function::NullSafeEqual, vec![is_false, Expr::Literal((!truth).into())]))
    }

    fn unary(&mut self, operator: UnaryOperator, operand: &sql::Expr) -> Result<Expr> {
        match (operator, self.lower(operand)?) {
            (UnaryOperator::Plus, operand) => Ok(operand),
            (UnaryOperator::Not, operand) => Ok(not(operand)),
            (UnaryOperator::Minus, Expr::Literal(Value::Int(number @ 0..))) => {
                Ok(Expr::Literal(Value::Int(-number)))
            }
            (UnaryOperator::Minus, Expr::Literal(Value::UInt(digits))) => {
                number(&format!("-{digits}")).map(Expr::Literal)
            }
            (UnaryOperator::Minus, operand) => Ok(Expr::Call(Function::Negate, vec![operand])),
            _ => Err(unsupported(format!("the operator {operator}"))),
        }
    }

    fn binary(&mut self, left: &sql::Expr, op: &BinaryOperator, right: &sql::Expr) -> Result<Expr> {
        use BinaryOperator as B;
        let function = match (op, left, right) {
            (B::And, ..) => return self.call(Function::And, chain(left, op, right)),
            (B::Or, ..) => return self.call(Function::Or, chain(left, op, right)),
            (B::Plus | B::Minus, time, sql::Expr::Interval(interval))
            | (B::Plus, sql::Expr::Interval(interval), time) => {
                return self.shift(time, interval, *op == B::Minus);
            }
            (B::Modulo, ..) => Some(Function::Modulo),
            _ => Function::named(&op.to_string()),
        };
        let function = function.ok_or_else(|| unsupported(format!("the operator {op}")))?;
        self.call(function, [left, right])
    }

    fn shift(&mut self, time: &sql::Expr, by: &sql::Interval, backward: bool) -> Result<Expr> {
        let sql::Interval {
            value,
            leading_field: Some(unit),
            leading_precision: None,
            last_field: None,
            fractional_seconds_precision: None,
        } = by
        else {
            return Err(unsupported("this form of INTERVAL"));
        };
        let unit = IntervalUnit::parse(&unit.to_string())
            .ok_or_else(|| unsupported(format!("the unit {unit}")))?;
        let amount =
            if backward { self.call(Function::Negate, [&**value]) } else { self.lower(value) };
        Ok(Expr::AddInterval(Box::new([self.lower(time)?, amount?]), unit))
    }

    fn function(&mut self, call: &sql::Function) -> Result<Expr> {
        let name = call.name.to_string().to_ascii_uppercase();
        let lacking = || unsupported(format!("the function {name} in this form"));
        // The rest of `call`, such as OVER, needs keywords that sqlparser is never shown.
        let FunctionArguments::List(list) = &call.args else { return Err(lacking()) };
        let distinct = list.duplicate_treatment == Some(DuplicateTreatment::Distinct);
        let operands = list.args.iter().map(|argument| match argument {
            FunctionArg::Unnamed(FunctionArgExpr::Expr(operand)) => Ok(operand),
            _ => Err(lacking()),
        });
        let counts_rows = name == "COUNT"
            && !distinct
            && matches!(list.args[..], [FunctionArg::Unnamed(FunctionArgExpr::Wildcard)]);
        let operands: Vec<_> =
            if counts_rows { Vec::new() } else { operands.collect::<Result<_>>()? };

        if let Some(function) = AggregateFunction::named(&name) {
            let takes_many = distinct && function == AggregateFunction::Count;
            if list.args.len() != 1 && !takes_many {
                let message = format!("Incorrect parameter count in the call to '{name}'");
                return Err(Code::PARAMETER_COUNT.error(message));
            }
            let (operands, order) = (self.all(operands)?, Vec::new());
            return Ok(Expr::Aggregate { function, distinct, operands, order, separator: None });
        }
        match (name.as_str(), &operands[..]) {
            _ if distinct => Err(lacking()),
            ("DATE_ADD" | "ADDDATE", [time, sql::Expr::Interval(by)]) => {
                self.shift(time, by, false)
            }
            ("DATE_SUB" | "SUBDATE", [time, sql::Expr::Interval(by)]) => self.shift(time, by, true),
            ("VALUES", [operand]) => match self.lower(operand)? {
                Expr::Column(column) => Ok(Expr::Proposed(column)),
                _ => Err(lacking()),
            },
            (name, []) if let Some(fact) = Fact::named(name) => Ok(Expr::Fact(fact)),
            (name, _) if let Some(function) = Function::named(name) => {
                self.call(function, operands)
            }
            _ => Err(unsupported(format!("the function {name}"))),
        }
    }
}

/// The operands of `a OR b OR c`, found without recursion however many there are.
fn chain<'t>(left: &'t sql::Expr, op: &BinaryOperator, right: &'t sql::Expr) -> Vec<&'t sql::Expr> {
    let (mut pending, mut operands) = (vec![right, left], Vec::new());
    while let Some(tree) = pending.pop() {
        match unwrapped(tree) {
            sql::Expr::BinaryOp { left, op: link, right } if link == op => {
                pending.extend([&**right, left]);
            }
            operand => operands.push(operand),
        }
    }
    operands
}

fn unwrapped(mut tree: &sql::Expr) -> &sql::Expr {
    while let sql::Expr::Nested(inner) = tree {
        tree = inner;
    }
    tree
}

fn not(operand: Expr) -> Expr {
    Expr::Call(Function::Not, vec![operand])
}

fn column_or_bare_function(name: &sql::Ident) -> Result<Expr> {
    let is_meant =
        |function: &&str| name.quote_style.is_none() && function.eq_ignore_ascii_case(&name.value);
    if let Some(function) = MISSING_BARE_FUNCTIONS.iter().copied().find(is_meant) {
        return Err(unsupported(format!("the function {function}")));
    }
    if !BARE_FUNCTIONS.iter().any(is_meant) {
        return column(std::slice::from_ref(name));
    }
    Ok(Fact::named(&name.value).map_or(Expr::Call(Function::Now, Vec::new()), Expr::Fact))
}

fn column(names: &[sql::Ident]) -> Result<Expr> {
    match names {
        [qualifier @ .., name] if qualifier.len() <= 2 => Ok(Expr::Column(Box::new(ColumnName {
            qualifier: qualifier.iter().map(|part| part.value.clone()).collect(),
            name: name.value.clone(),
        }))),
        _ => Err(Code::SYNTAX.error("A column's name has at most three parts")),
    }
}

/// The expression for a token that [is a value](Token::is_value).
pub fn leaf(token: Token) -> Result<Expr> {
    Ok(match token {
        Token::Number(digits) => Expr::Literal(number(digits)?),
        Token::Text(text) => Expr::Literal(text.into()),
        Token::Binary(bytes) => Expr::Literal(Value::Bytes(bytes)),
        Token::Hex(bytes) => Expr::Hex(bytes),
        Token::Parameter(index) => Expr::Parameter(index),
        Token::Variable(spelling) => Expr::Fact(Fact::Variable(Variable::spelled(spelling))),
        _ => return Err(Code::SYNTAX.error("A value was expected")),
    })
}

/// A number in the narrowest type that holds it exactly. One with an exponent is approximate.
pub fn number(text: &str) -> Result<Value> {
    let integer = || text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::UInt)).ok();
    let decimal = || text.parse::<Decimal>().ok().filter(|_| !text.contains(['e', 'E']));
    let double = || text.parse().ok().filter(|double: &f64| double.is_finite());
    let value = integer().or_else(|| decimal().map(Value::Decimal));
    value
        .or_else(|| double().map(Value::Double))
        .ok_or_else(|| Code::OUT_OF_RANGE.error(format!("The number {text:.64} is out of range")))
}

pub fn too_deep() -> Error {
    Code::NESTED_TOO_DEEP.error(format!("The expression is nested more than {DEPTH_MAX} deep"))
}
