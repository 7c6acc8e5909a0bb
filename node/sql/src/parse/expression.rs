//! Expressions, by precedence climbing. Here are the operators; what they apply to is in
//! [`operand`], [`call`] and [`cast`].
//!
//! Nothing is read twice, so the time is linear. Chains of AND and OR come out flat, and every
//! other nesting is bounded.

mod call;
mod cast;
mod operand;
mod row;

use std::ops::{Deref, DerefMut};

use table::expr::{DEPTH_MAX, Function};
use table::value::Value;
use table::{Code, Error, Result};

pub use self::operand::{leaf, number};
use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::Expr;
use crate::error::unsupported;

/// Parentheses count here, but are no level of the expression.
const NESTING_MAX: usize = 2 * DEPTH_MAX;

/// How tightly an operator binds, as in MySQL's grammar.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Loosest,
    Or,
    Xor,
    And,
    Not,
    Comparison,
    Predicate,
    BitOr,
    BitAnd,
    Shift,
    Sum,
    Product,
    BitXor,
    Unary,
    Collate,
}

const BINARY_OPERATORS: &[(&str, Level, Function)] = &[
    ("=", Level::Comparison, Function::Equal),
    ("AND", Level::And, Function::And),
    ("&&", Level::And, Function::And),
    ("OR", Level::Or, Function::Or),
    ("||", Level::Or, Function::Or),
    ("XOR", Level::Xor, Function::Xor),
    ("<>", Level::Comparison, Function::NotEqual),
    ("!=", Level::Comparison, Function::NotEqual),
    ("<", Level::Comparison, Function::Less),
    ("<=", Level::Comparison, Function::LessOrEqual),
    (">", Level::Comparison, Function::Greater),
    (">=", Level::Comparison, Function::GreaterOrEqual),
    ("<=>", Level::Comparison, Function::NullSafeEqual),
    ("|", Level::BitOr, Function::BitOr),
    ("&", Level::BitAnd, Function::BitAnd),
    ("<<", Level::Shift, Function::ShiftLeft),
    (">>", Level::Shift, Function::ShiftRight),
    ("+", Level::Sum, Function::Add),
    ("-", Level::Sum, Function::Subtract),
    ("*", Level::Product, Function::Multiply),
    ("/", Level::Product, Function::Divide),
    ("DIV", Level::Product, Function::IntegerDivide),
    ("%", Level::Product, Function::Modulo),
    ("MOD", Level::Product, Function::Modulo),
    ("^", Level::BitXor, Function::BitXor),
];

const PREDICATES: &[&str] = &["IN", "BETWEEN", "LIKE", "REGEXP", "RLIKE"];

impl Cursor<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        // Most of a large INSERT is lone values.
        if self.token.is_value() && matches!(self.peek(), Token::Symbol("," | ")") | Token::End) {
            return leaf(self.advance());
        }
        Parser { cursor: self, depth: 0, deepest: 0 }.nested()
    }
}

struct Parser<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    /// How many expressions the current one is inside.
    depth: usize,
    /// The depth of the current one's deepest part. `1 + 2 + ...` grows without any recursion.
    deepest: usize,
}

impl<'a> Deref for Parser<'_, 'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        self.cursor
    }
}

impl DerefMut for Parser<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.cursor
    }
}

impl Parser<'_, '_> {
    fn nested(&mut self) -> Result<Expr> {
        self.tighter_than(Level::Loosest)
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn tighter_than(&mut self, floor: Level) -> Result<Expr> {
        let outer_deepest = std::mem::replace(&mut self.deepest, self.depth);
        self.depth += 1;
        self.deepen()?;
        let mut left = self.prefixed(floor)?;
        while self.operator_level().is_some_and(|level| level > floor) {
            left = self.infix(left)?;
        }
        self.depth -= 1;
        self.deepest = self.deepest.max(outer_deepest);
        Ok(left)
    }

    fn deepen(&mut self) -> Result<()> {
        self.deepest += 1;
        if self.deepest > NESTING_MAX {
            return Err(too_deep());
        }
        self.count_expression_token()
    }

    fn expressions(&mut self) -> Result<Vec<Expr>> {
        let mut all = vec![self.nested()?];
        while self.eat(",") {
            all.push(self.nested()?);
        }
        Ok(all)
    }

    fn prefixed(&mut self, floor: Level) -> Result<Expr> {
        let (function, level) = match self.token {
            Token::Symbol("+") => (None, Level::Unary),
            Token::Symbol("-") => (Some(Function::Negate), Level::Unary),
            Token::Symbol("~") => (Some(Function::BitNot), Level::Unary),
            Token::Symbol("!") => (Some(Function::Not), Level::Unary),
            _ if self.is("BINARY") => (Some(Function::ToBinary), Level::Unary),
            _ if self.is("NOT") && floor <= Level::Not => (Some(Function::Not), Level::Not),
            _ => return self.operand(),
        };
        self.advance();
        self.tighter_than(level).and_then(|operand| unary(function, operand))
    }

    fn binary_operator(&self) -> Option<(Level, Function)> {
        let found = BINARY_OPERATORS.iter().find(|(spelling, ..)| self.is(spelling));
        found.map(|&(_, level, function)| (level, function))
    }

    /// `None` unless an operator is here.
    fn operator_level(&self) -> Option<Level> {
        let is_before = |words: &[&str]| matches!(self.peek(), Token::Word(next) if words.iter().any(|it| it.eq_ignore_ascii_case(next)));
        match self.token {
            Token::Symbol("," | ")") | Token::End => None,
            _ if let Some((level, _)) = self.binary_operator() => Some(level),
            _ if self.is("IS") => Some(Level::Comparison),
            _ if self.is("COLLATE") => Some(Level::Collate),
            _ => (PREDICATES.iter().any(|word| self.is(word))
                || self.is("NOT") && is_before(PREDICATES)
                || self.is("MEMBER") && is_before(&["OF"])
                || self.is("SOUNDS") && is_before(&["LIKE"]))
            .then_some(Level::Predicate),
        }
    }

    fn infix(&mut self, left: Expr) -> Result<Expr> {
        let Some((level, function)) = self.binary_operator() else {
            self.deepen()?;
            return self.postfix(left);
        };
        self.advance();
        let is_chained = matches!(function, Function::And | Function::Or)
            && matches!(left, Expr::Call(link, _) if link == function);
        if is_chained { self.count_expression_token() } else { self.deepen() }?;
        let right = self.tighter_than(level)?;
        match level {
            Level::Comparison => self.compared(function, left, right),
            _ => Ok(binary(function, left, right)),
        }
    }

    /// The operators that are words with a grammar of their own.
    fn postfix(&mut self, left: Expr) -> Result<Expr> {
        if self.eat("COLLATE") {
            return self.collated(left);
        }
        let is_test = self.eat("IS");
        let is_negated = self.eat("NOT");
        let positive = if is_test { self.truth_test(left) } else { self.predicate(left) };
        if is_negated { positive.map(not) } else { positive }
    }

    /// What follows `IS` or `IS NOT`. None of them is ever NULL.
    fn truth_test(&mut self, left: Expr) -> Result<Expr> {
        let tests =
            [("NULL", None), ("UNKNOWN", None), ("TRUE", Some(true)), ("FALSE", Some(false))];
        let test = self.choose(&tests).ok_or_else(|| self.unexpected("NULL, TRUE or FALSE"))?;
        Ok(match test {
            None => Expr::Call(Function::IsNull, vec![left]),
            Some(truth) => Expr::Call(Function::NullSafeEqual, vec![not(left), literal(!truth)]),
        })
    }

    fn predicate(&mut self, left: Expr) -> Result<Expr> {
        let mut operands = vec![left];
        let function = if self.eat("IN") {
            self.expect("(")?;
            operands.append(&mut self.expressions()?);
            self.expect(")")?;
            return self.among(operands);
        } else if self.eat("BETWEEN") {
            operands.push(self.tighter_than(Level::Predicate)?);
            self.expect("AND")?;
            operands.push(self.tighter_than(Level::Comparison)?);
            return Ok(Expr::Call(Function::Between, operands));
        } else if let Some(function) = self.choose(&[
            ("LIKE", Function::Like),
            ("REGEXP", Function::RegexpLike),
            ("RLIKE", Function::RegexpLike),
            ("MEMBER OF", Function::MemberOf),
        ]) {
            function
        } else {
            return Err(unsupported("SOUNDS LIKE"));
        };
        operands.push(self.tighter_than(Level::Predicate)?);
        if function == Function::Like && self.eat("ESCAPE") {
            operands.push(self.tighter_than(Level::Unary)?);
        }
        Ok(Expr::Call(function, operands))
    }
}

/// A number takes its sign, so that it stays a literal.
fn unary(function: Option<Function>, operand: Expr) -> Result<Expr> {
    Ok(match (function, operand) {
        (None, operand) => operand,
        (Some(Function::Negate), Expr::Literal(Value::Int(number @ 0..))) => literal(-number),
        (Some(Function::Negate), Expr::Literal(Value::Int(i64::MIN))) => literal(1_u64 << 63),
        (Some(Function::Negate), Expr::Literal(Value::UInt(digits))) => {
            literal(number(&format!("-{digits}"))?)
        }
        (Some(function), operand) => Expr::Call(function, vec![operand]),
    })
}

fn binary(function: Function, left: Expr, right: Expr) -> Expr {
    use Function::{Add, And, DateAdd, DateSub, Or, Subtract};
    match (function, left, right) {
        (Add | Subtract, time, Expr::Interval(amount, unit))
        | (Add, Expr::Interval(amount, unit), time) => {
            let function = if function == Add { DateAdd } else { DateSub };
            Expr::Call(function, vec![time, *amount, literal(unit)])
        }
        (And | Or, left, right) => {
            let links = |expr| match expr {
                Expr::Call(link, operands) if link == function => operands,
                other => vec![other],
            };
            let mut operands = links(left);
            operands.append(&mut links(right));
            Expr::Call(function, operands)
        }
        (_, left, right) => Expr::Call(function, vec![left, right]),
    }
}

fn literal(value: impl Into<Value>) -> Expr {
    Expr::Literal(value.into())
}

fn not(operand: Expr) -> Expr {
    Expr::Call(Function::Not, vec![operand])
}

fn too_deep() -> Error {
    Code::NESTED_TOO_DEEP.error(format!("The expression is nested more than {DEPTH_MAX} deep"))
}
