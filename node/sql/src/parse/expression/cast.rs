//! CAST, CONVERT and COLLATE.

use table::Result;
use table::expr::Function;
use table::value::{ColumnType, Refinement};

use super::{Parser, literal};
use crate::ast::Expr;
use crate::error::unsupported;
use crate::parse::column_type::TextOption;

/// The types without a size, the longer phrases before their prefixes.
const PLAIN_TARGETS: &[(&str, Function)] = &[
    ("SIGNED INTEGER", Function::ToSigned),
    ("SIGNED INT", Function::ToSigned),
    ("SIGNED", Function::ToSigned),
    ("INTEGER", Function::ToSigned),
    ("INT", Function::ToSigned),
    ("UNSIGNED INTEGER", Function::ToUnsigned),
    ("UNSIGNED INT", Function::ToUnsigned),
    ("UNSIGNED", Function::ToUnsigned),
    ("DOUBLE PRECISION", Function::ToDouble),
    ("DOUBLE", Function::ToDouble),
    ("REAL", Function::ToDouble),
    ("DATE", Function::Date),
    ("YEAR", Function::ToYear),
    ("JSON", Function::ToJson),
];

const SIZED_TARGETS: &[(&str, ColumnType)] = &[
    ("DECIMAL", ColumnType::Decimal { precision: 10, scale: 0 }),
    ("DEC", ColumnType::Decimal { precision: 10, scale: 0 }),
    ("FLOAT", ColumnType::Float),
    ("DATETIME", ColumnType::DateTime(0)),
    ("TIME", ColumnType::Time(0)),
];

impl Parser<'_, '_> {
    /// What is between the parentheses of `CAST` or `CONVERT`.
    pub(super) fn cast(&mut self, name: &str) -> Result<Expr> {
        let operands = vec![self.nested()?];
        if name == "CONVERT" && self.eat("USING") {
            return self.in_charset(operands);
        }
        self.expect(if name == "CAST" { "AS" } else { "," })?;
        self.target(operands)
    }

    fn target(&mut self, mut operands: Vec<Expr>) -> Result<Expr> {
        if let Some(function) = self.choose(PLAIN_TARGETS) {
            return Ok(Expr::Call(function, operands));
        }
        let is_binary = self.eat("BINARY");
        if is_binary || self.eat_any(&["CHAR", "CHARACTER", "NCHAR"]) {
            if self.is("(") {
                operands.push(literal(i64::from(self.parenthesized(|c| c.unsigned::<u32>())?)));
            }
            if !is_binary && self.eat_any(&["CHARACTER SET", "CHARSET"]) {
                return self.in_charset(operands);
            }
            let function = if is_binary { Function::ToBinary } else { Function::ToChar };
            return Ok(Expr::Call(function, operands));
        }
        let plain = self.choose(SIZED_TARGETS);
        let plain =
            plain.ok_or_else(|| self.syntax_error("expected a type, such as CHAR or SIGNED"))?;
        let target = self.sized(plain, &mut Refinement::default())?;
        Refinement::default().check(target, "CAST")?;
        let (function, sizes) = match target {
            ColumnType::Decimal { precision, scale } => {
                (Function::ToDecimal, vec![precision, scale])
            }
            ColumnType::DateTime(fsp) => (Function::ToDateTime, vec![fsp]),
            ColumnType::Time(fsp) => (Function::ToTime, vec![fsp]),
            ColumnType::Float => (Function::ToFloat, Vec::new()),
            _ => (Function::ToDouble, Vec::new()),
        };
        operands.extend(sizes.into_iter().map(|size| literal(i64::from(size))));
        Ok(Expr::Call(function, operands))
    }

    /// Reads the name of a character set. `operands` are a value, and perhaps a length.
    pub(super) fn in_charset(&mut self, operands: Vec<Expr>) -> Result<Expr> {
        let name = self.word()?;
        let charset = TextOption::charset(&name)?;
        if charset.warning.is_some() {
            return Err(unsupported(format!("conversion to {name}: use utf8mb4")));
        }
        let function = charset.collation.map_or(Function::ToBinary, |_| Function::ToChar);
        Ok(Expr::Call(function, operands))
    }

    /// What follows `COLLATE`.
    pub(super) fn collated(&mut self, text: Expr) -> Result<Expr> {
        let TextOption { collation, warning, .. } = TextOption::collate(&self.word()?)?;
        warning.into_iter().for_each(|warning| self.warn(warning));
        Ok(match collation {
            Some(collation) => Expr::Call(Function::Collate, vec![text, literal(collation.name())]),
            None => Expr::Call(Function::ToBinary, vec![text]),
        })
    }
}
