//! The clauses of a query or a subquery.

use std::collections::HashSet;

use table::document::Json;

use super::Parser;
use super::lexer::Token;
use crate::error::{Error, Result};
use crate::query::ast::{Expr, Name, Operator, Order, Select, Wanted};

const JOINS_MAX: usize = 10;
/// Of a grouping or an order.
const KEYS_MAX: usize = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Its FROM names the container.
    Outermost,
    Inner,
}

#[derive(Default)]
struct From {
    root: Option<Name>,
    joins: Vec<(Name, Expr)>,
    /// What `*` stands for.
    only: Option<Name>,
}

impl Parser<'_> {
    pub fn select(&mut self, level: Level) -> Result<Select> {
        self.expect("SELECT")?;
        let is_distinct = self.eat("DISTINCT");
        let top = self.eat("TOP").then(|| self.count()).transpose()?;
        let is_distinct = is_distinct || self.eat("DISTINCT");

        let outer = self.aggregates.replace(Vec::new());
        let projection = self.projection()?;
        let aggregates = self.aggregates.take().unwrap_or_default();
        let From { root, joins, only } =
            if self.eat("FROM") { self.from(level)? } else { From::default() };
        let no_star = || Error::bad("SELECT * cannot be used with a JOIN");
        let projection = projection.or(only.map(Expr::Name)).ok_or_else(no_star)?;
        let filter = self.eat("WHERE").then(|| self.expression()).transpose()?;
        let group_by = self.listed("GROUP BY", Self::expression)?;
        let mut order_by = self.listed("ORDER BY", Self::order)?;
        if group_by.is_empty() && !aggregates.is_empty() {
            // There is one row.
            order_by.clear();
        }
        let (mut offset, mut limit) = (0, top);
        if self.eat("OFFSET") {
            if top.is_some() {
                return Err(Error::bad("A query cannot have both TOP and OFFSET"));
            }
            offset = self.count()?;
            self.expect("LIMIT")?;
            limit = Some(self.count()?);
        }
        self.aggregates = outer;
        Ok(Select {
            is_distinct,
            projection,
            root,
            joins,
            filter,
            group_by,
            aggregates,
            order_by,
            offset,
            limit,
        })
    }

    fn listed<T>(&mut self, clause: &str, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let items = if self.eat(clause) { self.list(",", item)? } else { Vec::new() };
        if items.len() > KEYS_MAX {
            return Err(Error::bad(format!("{clause} takes at most {KEYS_MAX} expressions")));
        }
        Ok(items)
    }

    fn count(&mut self) -> Result<u64> {
        let count =
            self.constant()?.as_ref().and_then(Json::as_i64).and_then(|it| it.try_into().ok());
        count.ok_or_else(|| Error::bad("TOP, OFFSET and LIMIT take a whole number, from 0 up"))
    }

    /// `None` for `*`.
    fn projection(&mut self) -> Result<Option<Expr>> {
        if self.eat("*") {
            return if self.sees("FROM") { Ok(None) } else { Err(self.error("expected FROM")) };
        }
        if self.eat("VALUE") {
            return self.expression().map(Some);
        }
        let columns = self.list(",", |parser| Ok((parser.expression()?, parser.alias()?)))?;
        let mut unnamed = (1..).map(|number| Name::from(format!("${number}")));
        let named = columns.into_iter().filter_map(|(value, alias)| {
            Some((alias.or_else(|| own_name(&value)).or_else(|| unnamed.next())?, value))
        });
        object(named.collect()).map(Some)
    }

    fn alias(&mut self) -> Result<Option<Name>> {
        (self.eat("AS") || self.sees_name()).then(|| self.name()).transpose()
    }

    fn from(&mut self, level: Level) -> Result<From> {
        let mut joins = self.list("JOIN", Self::join)?;
        if joins.len() > 1 + JOINS_MAX {
            return Err(Error::bad(format!("A query may have at most {JOINS_MAX} JOINs")));
        }
        check_distinct("name", &joins)?;
        let only = (joins.len() == 1).then(|| joins[0].0.clone());
        let root = match (level, &joins[0]) {
            (Level::Inner, _) => None,
            (_, (_, Expr::Apply(Operator::Array, one))) if matches!(one[..], [Expr::Name(_)]) => {
                Some(joins.remove(0).0)
            }
            (_, (_, array)) => {
                let unsupported = || Error::unsupported("a subquery in place of the container");
                Some(start_of_path(array).ok_or_else(unsupported)?)
            }
        };
        Ok(From { root, joins, only })
    }

    /// Every form becomes a name and an array.
    fn join(&mut self) -> Result<(Name, Expr)> {
        if matches!(self.peek(1), Token::Word(word) if word.eq_ignore_ascii_case("IN")) {
            let name = self.name()?;
            self.expect("IN")?;
            return Ok((name, self.path()?));
        }
        let source = self.path()?;
        let name = self.alias()?.or_else(|| own_name(&source));
        let name = name.unwrap_or_else(|| format!("${}", self.at).into());
        Ok(match source {
            Expr::Subquery(Wanted::Value, select) => (name, Expr::Subquery(Wanted::Array, select)),
            value => (name, Expr::Apply(Operator::Array, vec![value])),
        })
    }

    fn order(&mut self) -> Result<Order> {
        if self.sees("RANK") && matches!(self.peek(1), Token::Word(_)) {
            return Err(Error::unsupported("full-text search"));
        }
        let by = self.expression()?;
        Ok(Order { by, is_descending: !self.eat("ASC") && self.eat("DESC") })
    }
}

pub fn object(members: Vec<(Name, Expr)>) -> Result<Expr> {
    check_distinct("property", &members)?;
    let (names, values) = members.into_iter().unzip();
    Ok(Expr::Apply(Operator::Object(names), values))
}

fn check_distinct(noun: &str, named: &[(Name, Expr)]) -> Result<()> {
    let mut seen = HashSet::new();
    match named.iter().find(|(name, _)| !seen.insert(name)) {
        Some((name, _)) => Err(Error::bad(format!("The {noun} '{name:.100}' is given twice"))),
        None => Ok(()),
    }
}

/// The name that a path ends in.
fn own_name(value: &Expr) -> Option<Name> {
    match value {
        Expr::Name(name) => Some(name.clone()),
        Expr::Apply(Operator::Member, operands) => match operands.last()? {
            Expr::Literal(Json::String(name)) => Some(name.clone()),
            _ => None,
        },
        _ => None,
    }
}

fn start_of_path(path: &Expr) -> Option<Name> {
    match path {
        Expr::Name(name) => Some(name.clone()),
        Expr::Apply(Operator::Member | Operator::Array, operands) => {
            start_of_path(operands.first()?)
        }
        _ => None,
    }
}
