//! What operators apply to: literals, columns, parentheses, CASE and INTERVAL.

use table::expr::{Function, IntervalUnit};
use table::value::{Decimal, Value};
use table::{Code, Result};

use super::{Parser, literal};
use crate::ast::{ColumnName, Expr, Fact, Variable};
use crate::error::unsupported;
use crate::parse::lexer::Token;

/// Functions that may be written without parentheses.
#[rustfmt::skip]
const BARE_FUNCTIONS: &[&str] = &[
    "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP", "CURRENT_USER", "LOCALTIME",
    "LOCALTIMESTAMP", "UTC_DATE", "UTC_TIME", "UTC_TIMESTAMP",
];

impl Parser<'_, '_> {
    pub(super) fn operand(&mut self) -> Result<Expr> {
        match self.token {
            Token::Symbol("(") => self.enclosed(),
            _ if self.is("CASE") => self.case(),
            _ if self.is("INTERVAL") => self.interval(),
            Token::Word(word) if self.peek() == Token::Symbol("(") => self.call(word),
            _ => self.atom(),
        }
    }

    /// An operand with no expression inside it.
    fn atom(&mut self) -> Result<Expr> {
        if self.token.is_value() {
            leaf(self.advance())
        } else if let Some(truth) = self.choose(&[("TRUE", true), ("FALSE", false)]) {
            Ok(Expr::Truth(truth))
        } else if self.eat("NULL") {
            Ok(literal(Value::Null))
        } else if let Some(name) = BARE_FUNCTIONS.iter().find(|name| self.is(name)) {
            self.advance();
            super::call::named(name, Vec::new())
        } else if let Some(kind) = ["DATE", "TIME", "TIMESTAMP"].into_iter().find(|it| self.is(it))
            && matches!(self.peek(), Token::Text(_))
        {
            self.advance();
            time_literal(kind, &self.string()?)
        } else if self.is_name() {
            self.column_or_its_part()
        } else {
            Err(self.unexpected("a valid expression"))
        }
    }

    /// `column`, `column -> 'path'` or `column ->> 'path'`.
    fn column_or_its_part(&mut self) -> Result<Expr> {
        let column = Expr::Column(self.qualified_column()?);
        let Some(unquotes) = self.choose(&[("->", false), ("->>", true)]) else {
            return Ok(column);
        };
        let path = match self.token {
            Token::Parameter(_) => leaf(self.advance())?,
            _ => literal(self.string()?),
        };
        let part = Expr::Call(Function::JsonExtract, vec![column, path]);
        Ok(if unquotes { Expr::Call(Function::JsonUnquote, vec![part]) } else { part })
    }

    pub(super) fn qualified_column(&mut self) -> Result<Box<ColumnName>> {
        let column = self.column_name()?;
        if self.is("(") && !column.qualifier.is_empty() {
            return Err(unsupported("stored functions"));
        }
        Ok(Box::new(column))
    }

    fn enclosed(&mut self) -> Result<Expr> {
        self.advance();
        let mut all = self.expressions()?;
        self.expect(")")?;
        Ok(if all.len() == 1 { all.remove(0) } else { Expr::Row(all) })
    }

    fn case(&mut self) -> Result<Expr> {
        self.advance();
        let function = if self.is("WHEN") { Function::Case } else { Function::CaseOf };
        let mut operands = Vec::new();
        if function == Function::CaseOf {
            operands.push(self.nested()?);
        }
        loop {
            for keyword in ["WHEN", "THEN"] {
                self.expect(keyword)?;
                operands.push(self.nested()?);
            }
            if !self.is("WHEN") {
                break;
            }
        }
        if self.eat("ELSE") {
            operands.push(self.nested()?);
        }
        self.expect("END").map(|()| Expr::Call(function, operands))
    }

    /// The function of this name has several operands, which tells it from an amount.
    fn interval(&mut self) -> Result<Expr> {
        self.advance();
        if !self.is("(") {
            return Ok(Expr::Interval(Box::new(self.nested()?), self.unit()?));
        }
        let mut amount = match self.enclosed()? {
            Expr::Row(operands) => return Ok(Expr::Call(Function::Interval, operands)),
            start => start,
        };
        while self.operator_level().is_some() {
            amount = self.infix(amount)?;
        }
        Ok(Expr::Interval(Box::new(amount), self.unit()?))
    }

    pub(super) fn unit(&mut self) -> Result<IntervalUnit> {
        let unit =
            if let Token::Word(word) = self.token { IntervalUnit::parse(word) } else { None };
        let unit = unit.ok_or_else(|| self.syntax_error("expected a unit of time, such as DAY"))?;
        self.advance();
        Ok(unit)
    }
}

fn time_literal(kind: &str, text: &str) -> Result<Expr> {
    match (kind, Value::spelled_time(text, kind == "TIME")) {
        ("DATE", Some(value @ Value::Date(_)))
        | ("TIME", Some(value @ Value::Time(..)))
        | ("TIMESTAMP", Some(value @ (Value::DateTime(..) | Value::Timestamp(..)))) => {
            Ok(literal(value))
        }
        _ => Err(Code::BAD_LITERAL.error(format!("Incorrect {kind} value: '{text:.64}'"))),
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
    let illegal = || Code::BAD_NUMBER_LITERAL.error(format!("Illegal double '{text:.64}' value"));
    let value = integer().or_else(|| decimal().map(Value::Decimal));
    value.or_else(|| double().map(Value::Double)).ok_or_else(illegal)
}
