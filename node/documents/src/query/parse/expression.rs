//! Expressions, by precedence climbing.

use table::document::Json;

use super::lexer::Token;
use super::select::{Level, object};
use super::{DEPTH_MAX, Parser, too_deep};
use crate::error::{Error, Result};
use crate::query::aggregate::Aggregate;
use crate::query::ast::{Comparison, Expr, Name, Operator, Wanted};
use crate::query::functions::Function;

const FOLDED_BYTES_MAX: usize = 64 << 10;

/// From the loosest to the tightest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Nothing,
    Conditional,
    Coalesce,
    Or,
    And,
    Not,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
    Sign,
}

const INFIXES: [(Rank, &[&str]); 11] = [
    (Rank::Conditional, &["?"]),
    (Rank::Coalesce, &["??"]),
    (Rank::Or, &["OR"]),
    (Rank::And, &["AND"]),
    (
        Rank::Comparison,
        &[
            "=",
            "!=",
            "<>",
            "<",
            "<=",
            ">",
            ">=",
            "IN",
            "BETWEEN",
            "LIKE",
            "NOT IN",
            "NOT BETWEEN",
            "NOT LIKE",
        ],
    ),
    (Rank::BitOr, &["|"]),
    (Rank::BitXor, &["^"]),
    (Rank::BitAnd, &["&"]),
    (Rank::Shift, &["<<", ">>", ">>>"]),
    (Rank::Sum, &["+", "-", "||"]),
    (Rank::Product, &["*", "/", "%"]),
];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expr> {
        self.tighter_than(Rank::Nothing)
    }

    fn tighter_than(&mut self, outer: Rank) -> Result<Expr> {
        let mut left = self.nested(Self::prefixed)?;
        while let Some((rank, symbol)) = self.infix_above(outer) {
            let (is_negated, symbol) =
                symbol.strip_prefix("NOT ").map_or((false, symbol), |it| (true, it));
            left = self.nested(|parser| parser.infixed(left, rank, symbol))?;
            if is_negated {
                left = apply(Operator::Not, vec![left])?;
            }
        }
        Ok(left)
    }

    fn nested(&mut self, parse: impl FnOnce(&mut Self) -> Result<Expr>) -> Result<Expr> {
        self.depth += 1;
        let parsed = if self.depth > DEPTH_MAX { Err(too_deep()) } else { parse(self) };
        self.depth -= 1;
        parsed
    }

    fn infix_above(&mut self, outer: Rank) -> Option<(Rank, &'static str)> {
        let tighter = INFIXES.iter().filter(|(rank, _)| *rank > outer);
        let mut all = tighter.flat_map(|(rank, symbols)| symbols.iter().map(|it| (*rank, *it)));
        all.find(|(_, symbol)| self.eat(symbol))
    }

    fn infixed(&mut self, left: Expr, rank: Rank, symbol: &str) -> Result<Expr> {
        let mut operands = vec![left];
        match symbol {
            "IN" => {
                self.expect("(")?;
                operands.extend(self.list(",", Self::expression)?);
                self.expect(")")?;
            }
            "?" => {
                operands.push(self.expression()?);
                self.expect(":")?;
                operands.push(self.expression()?);
            }
            // A long run of these stays one level deep.
            "AND" | "OR" | "??" => operands.extend(self.list(symbol, |it| it.tighter_than(rank))?),
            _ => operands.push(self.tighter_than(rank)?),
        }
        if symbol == "BETWEEN" {
            self.expect("AND")?;
        }
        if symbol == "BETWEEN" || (symbol == "LIKE" && self.eat("ESCAPE")) {
            operands.push(self.tighter_than(rank)?);
        }
        apply(infix_operator(symbol)?, operands)
    }

    fn prefixed(&mut self) -> Result<Expr> {
        if self.eat("NOT") {
            return apply(Operator::Not, vec![self.tighter_than(Rank::Not)?]);
        }
        let Some(sign) = ["-", "+", "~"].into_iter().find(|sign| self.eat(sign)) else {
            return self.path();
        };
        match (sign, self.tighter_than(Rank::Sign)?) {
            // An index can be searched only for a literal.
            ("-", Expr::Literal(number)) => Ok(Expr::Literal(number.as_f64().map(|it| -it).into())),
            (_, operand) => apply(Operator::Builtin(Function::named(sign, 1)?), vec![operand]),
        }
    }

    pub fn path(&mut self) -> Result<Expr> {
        let mut path = self.term()?;
        loop {
            let member = if self.eat(".") {
                Expr::Literal(Json::String(self.word()?))
            } else if self.eat("[") {
                self.expression().and_then(|member| self.expect("]").map(|()| member))?
            } else {
                return Ok(path);
            };
            path = apply(Operator::Member, vec![path, member])?;
        }
    }

    fn term(&mut self) -> Result<Expr> {
        let subqueries = [("EXISTS (", Wanted::Existence), ("ARRAY (", Wanted::Array)].into_iter();
        if let Some(constant) = self.constant()? {
            Ok(Expr::Literal(constant))
        } else if let Some((_, wanted)) = { subqueries }.find(|(start, _)| self.eat(start)) {
            self.subquery(wanted)
        } else if self.eat("(") {
            self.parenthesized()
        } else if self.eat("[") {
            apply(Operator::Array, self.list_until("]", Self::expression)?).map(folded)
        } else if self.eat("{") {
            object(self.list_until("}", Self::member)?).and_then(bounded).map(folded)
        } else if self.eat("UDF .") {
            self.user_call()
        } else if !self.sees_name() {
            Err(self.error("expected a value"))
        } else {
            let name = self.name()?;
            if self.eat("(") { self.call(&name) } else { Ok(Expr::Name(name)) }
        }
    }

    pub fn constant(&mut self) -> Result<Option<Json>> {
        let constant = match self.peek(0) {
            Token::Literal(literal) => literal.clone(),
            &Token::Parameter(name) => self.parameter(name)?,
            _ if self.sees("TRUE") => true.into(),
            _ if self.sees("FALSE") => false.into(),
            _ if self.sees("NULL") => Json::Null,
            _ if self.sees("UNDEFINED") => Json::Undefined,
            _ => return Ok(None),
        };
        self.at += 1;
        Ok(Some(constant))
    }

    fn parenthesized(&mut self) -> Result<Expr> {
        if self.sees("SELECT") {
            return self.subquery(Wanted::Value);
        }
        let inner = self.expression()?;
        self.expect(")").map(|()| inner)
    }

    fn subquery(&mut self, wanted: Wanted) -> Result<Expr> {
        let subquery =
            self.nested(|it| Ok(Expr::Subquery(wanted, Box::new(it.select(Level::Inner)?))))?;
        self.expect(")")?;
        bounded(subquery)
    }

    fn member(&mut self) -> Result<(Name, Expr)> {
        let name = match self.peek(0).clone() {
            Token::Literal(Json::String(name)) => {
                self.at += 1;
                name
            }
            _ => self.word()?,
        };
        self.expect(":")?;
        Ok((name, self.expression()?))
    }

    fn user_call(&mut self) -> Result<Expr> {
        let name = self.word()?;
        self.expect("(")?;
        self.functions.insert(name.clone());
        apply(Operator::UserDefined(name), self.list_until(")", Self::expression)?)
    }

    fn call(&mut self, name: &str) -> Result<Expr> {
        let Some(aggregate) = Aggregate::named(name) else {
            let arguments = self.list_until(")", Self::expression)?;
            let operator = match (name.eq_ignore_ascii_case("IIF"), arguments.len()) {
                (true, 3) => Operator::Conditional,
                (true, _) => return Err(Error::bad("IIF takes three arguments")),
                (false, count) => Operator::Builtin(Function::named(name, count)?),
            };
            return apply(operator, arguments);
        };
        let misplaced = || Error::bad(format!("{name} can be used only in SELECT, and not nested"));
        let mut aggregates = self.aggregates.take().ok_or_else(misplaced)?;
        aggregates.push((aggregate, self.expression()?));
        let total = Expr::Total(aggregates.len() - 1);
        self.aggregates = Some(aggregates);
        self.expect(")").map(|()| total)
    }
}

fn infix_operator(symbol: &str) -> Result<Operator> {
    Ok(match symbol {
        "?" => Operator::Conditional,
        "??" => Operator::Coalesce,
        "OR" => Operator::Or,
        "AND" => Operator::And,
        "IN" => Operator::In,
        "BETWEEN" => Operator::Between,
        "=" => Operator::Compare(Comparison::Equal),
        "!=" | "<>" => Operator::Compare(Comparison::Unequal),
        "<" => Operator::Compare(Comparison::Less),
        "<=" => Operator::Compare(Comparison::AtMost),
        ">" => Operator::Compare(Comparison::Greater),
        ">=" => Operator::Compare(Comparison::AtLeast),
        _ => Operator::Builtin(Function::named(symbol, 2)?),
    })
}

fn apply(operator: Operator, operands: Vec<Expr>) -> Result<Expr> {
    bounded(Expr::Apply(operator, operands))
}

/// An array or an object of literals is a literal, for which an index can be searched.
fn folded(expr: Expr) -> Expr {
    let Expr::Apply(operator, operands) = &expr else { return expr };
    let values: Option<Vec<_>> = operands.iter().map(|it| it.as_literal().cloned()).collect();
    let value = match (operator, values) {
        (Operator::Array, Some(values)) => Json::array(values),
        (Operator::Object(names), Some(values)) => Json::object(names.iter().cloned().zip(values)),
        _ => return expr,
    };
    if value.measure(FOLDED_BYTES_MAX, DEPTH_MAX).is_some() { Expr::Literal(value) } else { expr }
}

/// A chain such as `a + b + c` grows deep though the parser does not recurse.
fn bounded(expr: Expr) -> Result<Expr> {
    if expr.height() > DEPTH_MAX { Err(too_deep()) } else { Ok(expr) }
}
