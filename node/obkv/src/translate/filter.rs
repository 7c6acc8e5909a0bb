//! Filter strings.
//!
//! ```text
//! filter = all { "||" all }
//! all    = term { "&&" term }
//! term   = "(" filter ")" | "TableCompareFilter(" operator ", '" column ":" value "')"
//! ```

use table::catalog::Table;
use table::expr::{Expr, Function};
use table::schema::Column;
use table::value::{ColumnType, FSP_MAX, Sign, Value, Zone};

use super::column;
use super::value::{Shape, string};
use crate::Answer;
use crate::wire::{ResultCode, Status};

/// Each level of brackets can add two to an expression's depth.
const DEPTH_MAX: usize = table::expr::DEPTH_MAX / 2 - 4;
const COMPARISONS_MAX: usize = 10_000;

#[derive(Clone, Copy)]
enum Test {
    Compare(Function),
    IsNull,
    IsNotNull,
}

/// The longer before their prefixes.
const OPERATORS: [(&str, Test); 8] = [
    ("<=", Test::Compare(Function::LessOrEqual)),
    (">=", Test::Compare(Function::GreaterOrEqual)),
    ("!=", Test::Compare(Function::NotEqual)),
    ("<", Test::Compare(Function::Less)),
    (">", Test::Compare(Function::Greater)),
    ("=", Test::Compare(Function::Equal)),
    ("IS_NOT", Test::IsNotNull),
    ("IS", Test::IsNull),
];

pub fn parse(table: &Table, text: &[u8], zone: &Zone) -> Answer<Option<Expr>> {
    if text.trim_ascii().is_empty() {
        return Ok(None);
    }
    let mut parser = Parser { table, zone, rest: text, comparisons: 0 };
    let filter = parser.any(0)?;
    match parser.rest.trim_ascii().is_empty() {
        true => Ok(Some(filter)),
        false => Err(parser.expected("&&, || or the end")),
    }
}

struct Parser<'a> {
    table: &'a Table,
    zone: &'a Zone,
    rest: &'a [u8],
    comparisons: usize,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Answer<Expr> {
        self.joined("||", Function::Or, |it| it.joined("&&", Function::And, |it| it.term(depth)))
    }

    fn joined(
        &mut self,
        joiner: &str,
        function: Function,
        operand: impl Fn(&mut Self) -> Answer<Expr>,
    ) -> Answer<Expr> {
        let mut operands = vec![operand(self)?];
        while self.eat(joiner) {
            operands.push(operand(self)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { Expr::call(function, operands) })
    }

    fn term(&mut self, depth: usize) -> Answer<Expr> {
        if depth > DEPTH_MAX || self.comparisons == COMPARISONS_MAX {
            return Err(ResultCode::BAD_FILTER.because(format!(
                "A filter may have {COMPARISONS_MAX} comparisons, and {DEPTH_MAX} levels of brackets"
            )));
        }
        let term = if self.eat("(") { self.any(depth + 1)? } else { self.comparison()? };
        self.expect(")").map(|()| term)
    }

    fn comparison(&mut self) -> Answer<Expr> {
        self.comparisons += 1;
        self.expect("TableCompareFilter")?;
        self.expect("(")?;
        let operator = OPERATORS.into_iter().find(|(spelling, _)| self.eat(spelling));
        let (_, test) = operator.ok_or_else(|| self.expected("an operator"))?;
        self.expect(",")?;
        let quoted = self.quoted()?;
        let colon = quoted.iter().position(|&byte| byte == b':');
        let colon = colon.ok_or_else(|| self.expected("'column:value'"))?;
        let (position, column) = column(self.table, &String::from_utf8_lossy(&quoted[..colon]))?;
        let cell = Expr::Column(position);
        Ok(match test {
            Test::IsNull => Expr::call(Function::IsNull, [cell]),
            Test::IsNotNull => Expr::call(Function::Not, [Expr::call(Function::IsNull, [cell])]),
            Test::Compare(function) => Expr::call(
                function,
                [cell, Expr::Literal(self.literal(column, &quoted[colon + 1..])?)],
            ),
        })
    }

    fn literal(&self, column: &Column, bytes: &[u8]) -> Answer<Value> {
        Shape::of(column)?;
        let text = String::from_utf8_lossy(bytes);
        let time = |kind: ColumnType| kind.store((*text).into(), &column.name, self.zone).ok();
        let value = match column.column_type {
            ColumnType::Int(_, Sign::Signed) => text.trim().parse().ok().map(Value::Int),
            ColumnType::Int(_, Sign::Unsigned) => text.trim().parse().ok().map(Value::UInt),
            ColumnType::Float => {
                text.trim().parse().ok().filter(|it: &f32| it.is_finite()).map(Value::Float)
            }
            ColumnType::Double => {
                text.trim().parse().ok().filter(|it: &f64| it.is_finite()).map(Value::Double)
            }
            ColumnType::DateTime(_) => time(ColumnType::DateTime(FSP_MAX)),
            ColumnType::Timestamp(_) => time(ColumnType::Timestamp(FSP_MAX)),
            _ => return string(column, bytes.to_vec()),
        };
        value.ok_or_else(|| {
            let message =
                format!("The filter's '{text:.64}' is no value of column '{}'", column.name);
            ResultCode::BAD_FILTER.because(message)
        })
    }

    /// Inside, two quotes stand for one.
    fn quoted(&mut self) -> Answer<Vec<u8>> {
        self.expect("'")?;
        let mut content = Vec::new();
        loop {
            self.rest = match self.rest {
                [b'\'', b'\'', rest @ ..] => {
                    content.push(b'\'');
                    rest
                }
                [b'\'', rest @ ..] => {
                    self.rest = rest;
                    return Ok(content);
                }
                [byte, rest @ ..] => {
                    content.push(*byte);
                    rest
                }
                [] => return Err(self.expected("a closing quote")),
            };
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_ascii_start();
        let start = self.rest.split_at_checked(token.len());
        let found = start.filter(|(start, _)| start.eq_ignore_ascii_case(token.as_bytes()));
        found.inspect(|(_, rest)| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &str) -> Answer<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(token)) }
    }

    fn expected(&self, what: &str) -> Status {
        let near = String::from_utf8_lossy(&self.rest[..self.rest.len().min(40)]);
        ResultCode::BAD_FILTER.because(format!("The filter needs {what} before \"{near}\""))
    }
}
