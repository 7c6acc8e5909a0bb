//! Calls of functions, among them those whose operands have a grammar of their own.

use table::expr::{AggregateFunction, Function, IntervalUnit};
use table::{Code, Error, Result};

use super::{Level, Parser, literal};
use crate::ast::{Expr, Fact, Order};
use crate::error::unsupported;
use crate::parse::words::{is_reserved, missing_function};

/// Reserved words that are also the names of functions.
const RESERVED_NAMES: &[&str] = &["DEFAULT", "INSERT", "LEFT", "RIGHT", "VALUES"];

impl Parser<'_, '_> {
    /// The current token is `name`, and a parenthesis follows.
    pub(super) fn call(&mut self, name: &str) -> Result<Expr> {
        let name = name.to_ascii_uppercase();
        if matches!(&*name, "ALL" | "ANY" | "SOME") {
            return Err(unsupported("subqueries"));
        }
        if is_reserved(&name) && !RESERVED_NAMES.contains(&&*name) {
            return Err(self.unexpected("a valid expression"));
        }
        self.advance();
        self.advance();
        let call = grammar_of(&name)(self, &name)?;
        self.expect(")")?;
        if self.is("OVER") { Err(unsupported("window functions")) } else { Ok(call) }
    }

    fn plain_call(&mut self, name: &str) -> Result<Expr> {
        if Function::named(name).is_none() && Fact::named(name).is_none() {
            return Err(unknown(name));
        }
        named(name, if self.is(")") { Vec::new() } else { self.expressions()? })
    }

    /// An operand that follows `separator`.
    fn after(&mut self, separator: &str) -> Result<Expr> {
        self.expect(separator)?;
        self.nested()
    }

    fn aggregate(&mut self, name: &str) -> Result<Expr> {
        use AggregateFunction::{Count, GroupConcat};
        let function = AggregateFunction::named(name).ok_or_else(|| unknown(name))?;
        let distinct = self.choose(&[("DISTINCT", true), ("ALL", false)]) == Some(true);
        let operands = match function {
            Count if !distinct && self.eat("*") => Vec::new(),
            Count if distinct => self.expressions()?,
            GroupConcat => self.expressions()?,
            _ => vec![self.nested()?],
        };
        let (mut order, mut separator) = (Vec::new(), None);
        if function == GroupConcat {
            while self.eat(if order.is_empty() { "ORDER BY" } else { "," }) {
                let expr = self.nested()?;
                let descending = self.descends();
                order.push(Order { expr, descending });
            }
            separator = self.clause("SEPARATOR", |c| c.string())?;
        }
        Ok(Expr::Aggregate { function, distinct, operands, order, separator })
    }

    fn row(&mut self, _: &str) -> Result<Expr> {
        let mut operands = vec![self.nested()?];
        self.expect(",")?;
        operands.append(&mut self.expressions()?);
        Ok(Expr::Row(operands))
    }

    fn substring(&mut self, name: &str) -> Result<Expr> {
        let mut operands = self.expressions()?;
        if operands.len() == 1 {
            operands.push(self.after("FROM")?);
            if self.eat("FOR") {
                operands.push(self.nested()?);
            }
        }
        named(name, operands)
    }

    fn position(&mut self, _: &str) -> Result<Expr> {
        let needle = self.tighter_than(Level::Predicate)?;
        Ok(Expr::Call(Function::Locate, vec![needle, self.after("IN")?]))
    }

    /// `[[BOTH | LEADING | TRAILING] [unwanted] FROM] subject`
    fn trim(&mut self, _: &str) -> Result<Expr> {
        use Function::{Trim, TrimEnd, TrimStart};
        let side = self.choose(&[("BOTH", Trim), ("LEADING", TrimStart), ("TRAILING", TrimEnd)]);
        let mut operands = Vec::new();
        if side.is_none() || !self.is("FROM") {
            operands.push(self.nested()?);
        }
        if side.is_some() || self.is("FROM") {
            operands.insert(0, self.after("FROM")?);
        }
        Ok(Expr::Call(side.unwrap_or(Trim), operands))
    }

    fn characters(&mut self, _: &str) -> Result<Expr> {
        let bytes = Expr::Call(Function::Char, self.expressions()?);
        if self.eat("USING") { self.in_charset(vec![bytes]) } else { Ok(bytes) }
    }

    /// `ADDDATE` and `SUBDATE` also take a number of days.
    fn date_shift(&mut self, name: &str) -> Result<Expr> {
        let time = self.nested()?;
        let (amount, unit) = match self.after(",")? {
            Expr::Interval(amount, unit) => (*amount, unit),
            days if !name.starts_with("DATE_") => (days, IntervalUnit::Day),
            _ => return Err(self.syntax_error("expected an INTERVAL")),
        };
        let function = if name.contains("ADD") { Function::DateAdd } else { Function::DateSub };
        Ok(Expr::Call(function, vec![time, amount, literal(unit)]))
    }

    /// `TIMESTAMPADD` and `TIMESTAMPDIFF`.
    fn in_unit(&mut self, name: &str) -> Result<Expr> {
        let unit = self.unit()?;
        if unit.parts().len() > 1 {
            return Err(self.syntax_error("expected a plain unit, such as DAY"));
        }
        let (first, second) = (self.after(",")?, self.after(",")?);
        Ok(match name {
            "TIMESTAMPADD" => Expr::Call(Function::DateAdd, vec![second, first, literal(unit)]),
            _ => Expr::Call(Function::TimestampDiff, vec![first, second, literal(unit)]),
        })
    }

    fn extract(&mut self, _: &str) -> Result<Expr> {
        let unit = self.unit()?;
        Ok(Expr::Call(Function::Extract, vec![self.after("FROM")?, literal(unit)]))
    }

    fn get_format(&mut self, _: &str) -> Result<Expr> {
        let kind = ["DATE", "TIME", "DATETIME", "TIMESTAMP"].into_iter().find(|it| self.eat(it));
        let kind = kind.ok_or_else(|| self.unexpected("DATE, TIME or DATETIME"))?;
        Ok(Expr::Call(Function::GetFormat, vec![literal(kind), self.after(",")?]))
    }
}

/// What reads everything between the parentheses of a call.
fn grammar_of<'c, 'a>(name: &str) -> fn(&mut Parser<'c, 'a>, &str) -> Result<Expr> {
    match name {
        "CAST" | "CONVERT" => Parser::cast,
        "VALUES" => |parser, _| parser.qualified_column().map(Expr::Proposed),
        "DEFAULT" => |parser, _| parser.qualified_column().map(Expr::DefaultOf),
        "ROW" => Parser::row,
        "SUBSTRING" | "SUBSTR" | "MID" => Parser::substring,
        "POSITION" => Parser::position,
        "TRIM" => Parser::trim,
        "CHAR" => Parser::characters,
        "DATE_ADD" | "DATE_SUB" | "ADDDATE" | "SUBDATE" => Parser::date_shift,
        "TIMESTAMPADD" | "TIMESTAMPDIFF" => Parser::in_unit,
        "EXTRACT" => Parser::extract,
        "GET_FORMAT" => Parser::get_format,
        _ if AggregateFunction::named(name).is_some() => Parser::aggregate,
        _ => Parser::plain_call,
    }
}

/// `name` is in capitals.
pub(super) fn named(name: &str, operands: Vec<Expr>) -> Result<Expr> {
    if let Some(function) = Function::named(name) {
        return function.check_arity(operands.len()).map(|()| Expr::Call(function, operands));
    }
    match Fact::named(name) {
        Some(fact) if operands.is_empty() => Ok(Expr::Fact(fact)),
        Some(_) => Err(unsupported(format!("{name} with an argument"))),
        None => Err(unknown(name)),
    }
}

fn unknown(name: &str) -> Error {
    match missing_function(name) {
        Some(feature) => unsupported(feature),
        None => {
            Code::UNKNOWN_FUNCTION_OR_SAVEPOINT.error(format!("FUNCTION {name:.64} does not exist"))
        }
    }
}
