//! A column's type, and its default.

use table::expr::Function;
use table::schema::{ColumnDefault, ColumnDefinition};
use table::value::{Collation, ColumnType, Fsp, IntWidth, LobSize, Refinement, Sign, Value};
use table::{Code, Result};

use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::Expr;
use crate::error::unsupported;
use crate::plan::hex_value;

mod charset;

pub use charset::{TextOption, TextOptions};

const TEXT: Collation = Collation::GeneralCi;

const fn signed(width: IntWidth) -> ColumnType {
    ColumnType::Int(width, Sign::Signed)
}

/// Each with the size that it has if none is given, and the longer phrases before their prefixes.
#[rustfmt::skip]
const TYPES: &[(&[&str], ColumnType)] = &[
    (&["INT", "INTEGER", "INT4"], signed(IntWidth::Int)),
    (&["BIGINT", "INT8"], signed(IntWidth::Big)),
    (&["TINYINT", "INT1"], signed(IntWidth::Tiny)),
    (&["SMALLINT", "INT2"], signed(IntWidth::Small)),
    (&["MEDIUMINT", "MIDDLEINT", "INT3"], signed(IntWidth::Medium)),
    (&["DECIMAL", "NUMERIC", "DEC", "FIXED"], ColumnType::Decimal { precision: 10, scale: 0 }),
    (&["FLOAT", "FLOAT4"], ColumnType::Float),
    (&["DOUBLE PRECISION", "DOUBLE", "REAL", "FLOAT8"], ColumnType::Double),
    (&["BIT"], ColumnType::Bit(1)),
    (&["VARCHAR", "CHARACTER VARYING", "CHAR VARYING", "NVARCHAR", "NATIONAL VARCHAR"],
        ColumnType::varchar(0)),
    (&["CHAR", "CHARACTER", "NCHAR", "NATIONAL CHAR"], ColumnType::Char(1, TEXT)),
    (&["BINARY"], ColumnType::Binary(1)),
    (&["VARBINARY"], ColumnType::VarBinary(0)),
    (&["TINYBLOB"], ColumnType::Blob(LobSize::Tiny)),
    (&["BLOB"], ColumnType::Blob(LobSize::Normal)),
    (&["MEDIUMBLOB", "LONG VARBINARY"], ColumnType::Blob(LobSize::Medium)),
    (&["LONGBLOB"], ColumnType::Blob(LobSize::Long)),
    (&["TINYTEXT"], ColumnType::Text(LobSize::Tiny, TEXT)),
    (&["TEXT"], ColumnType::Text(LobSize::Normal, TEXT)),
    (&["MEDIUMTEXT", "LONG VARCHAR", "LONG"], ColumnType::Text(LobSize::Medium, TEXT)),
    (&["LONGTEXT"], ColumnType::Text(LobSize::Long, TEXT)),
    (&["ENUM"], ColumnType::Enum(0, TEXT)),
    (&["JSON"], ColumnType::Json),
    (&["YEAR"], ColumnType::Year),
    (&["DATE"], ColumnType::Date),
    (&["TIME"], ColumnType::Time(0)),
    (&["DATETIME"], ColumnType::DateTime(0)),
    (&["TIMESTAMP"], ColumnType::Timestamp(0)),
];

#[rustfmt::skip]
const MISSING_TYPES: &[&str] = &[
    "GEOMETRY", "GEOMETRYCOLLECTION", "INET4", "INET6", "LINESTRING", "MULTILINESTRING",
    "MULTIPOINT", "MULTIPOLYGON", "POINT", "POLYGON", "SERIAL", "SET", "UUID", "VECTOR",
];

impl Cursor<'_> {
    /// Reads the type of the column `name`. The schema refuses a size that is too great.
    pub fn typed_column(&mut self, name: String) -> Result<ColumnDefinition> {
        let mut refinement = Refinement::default();
        let mut column_type = if self.eat_any(&["BOOL", "BOOLEAN"]) {
            refinement.width = Some(1);
            signed(IntWidth::Tiny)
        } else if let Some(&(_, plain)) = TYPES.iter().find(|(names, _)| self.eat_any(names)) {
            self.sized(plain, &mut refinement)?
        } else if let Some(missing) = MISSING_TYPES.iter().find(|name| self.is(name)) {
            return Err(unsupported(format!("the type {missing}")));
        } else {
            return Err(self.unexpected("a type"));
        };
        let takes_sign = column_type.is_number() && !matches!(column_type, ColumnType::Bit(_));
        while takes_sign
            && let Some(unsigned) = self.choose(&[("SIGNED", false), ("UNSIGNED", true)])
        {
            match &mut column_type {
                ColumnType::Int(_, sign) if unsigned => *sign = Sign::Unsigned,
                _ => refinement.is_unsigned |= unsigned,
            }
        }
        if self.is("ZEROFILL") {
            return Err(unsupported("ZEROFILL: pad with LPAD instead"));
        }
        // So that `INT(11)` is the same as `INT`.
        if refinement.scale.is_none() {
            refinement.width.take_if(|width| u32::from(*width) == column_type.display_chars());
        }
        Ok(ColumnDefinition { refinement, ..ColumnDefinition::new(name, column_type) })
    }

    /// Reads what the type takes between parentheses.
    pub(super) fn sized(
        &mut self,
        plain: ColumnType,
        refinement: &mut Refinement,
    ) -> Result<ColumnType> {
        use ColumnType as T;
        let needs_size = matches!(plain, T::VarChar(..) | T::VarBinary(_) | T::Enum(..));
        if !needs_size && !self.is("(") {
            return Ok(plain);
        }
        self.parenthesized(|c| {
            if let T::Enum(..) = plain {
                let members = c.list(Self::string)?;
                refinement.members =
                    members.iter().map(|it| it.trim_end_matches(' ').into()).collect();
                let longest = refinement.members.iter().map(|it| it.chars().count()).max();
                return Ok(T::Enum(longest.unwrap_or(0) as u32, TEXT));
            }
            let size = u32::try_from(c.unsigned::<u64>()?).unwrap_or(u32::MAX);
            let takes_scale = matches!(plain, T::Decimal { .. } | T::Float | T::Double);
            let scale = if takes_scale { c.clause(",", Self::unsigned)?.map(small) } else { None };
            Ok(match (plain, scale) {
                (T::Int(..), _) | (T::Float | T::Double, Some(_)) => {
                    let too_wide =
                        |_| Code::WIDTH_TOO_BIG.error("Display width out of range (max = 255)");
                    refinement.width =
                        Some(size.try_into().map_err(too_wide)?).filter(|&it| it > 0);
                    refinement.scale = scale.filter(|_| size > 0);
                    plain
                }
                (T::Decimal { .. }, None | Some(0)) if size == 0 => plain,
                (T::Decimal { .. }, _) => {
                    T::Decimal { precision: small(size), scale: scale.unwrap_or(0) }
                }
                (T::Float, None) if size <= f32::MANTISSA_DIGITS => T::Float,
                (T::Float, None) if size <= f64::MANTISSA_DIGITS => T::Double,
                (T::Bit(_), _) => T::Bit(small(size).max(1)),
                (T::Char(..), _) => T::Char(size, TEXT),
                (T::VarChar(..), _) => T::varchar(size),
                (T::Binary(_), _) => T::Binary(size),
                (T::VarBinary(_), _) => T::VarBinary(size),
                (T::Text(LobSize::Normal, _), _) => {
                    T::Text(LobSize::holding(size.saturating_mul(4)), TEXT)
                }
                (T::Blob(LobSize::Normal), _) => T::Blob(LobSize::holding(size)),
                (T::Year, _) if size == 4 => plain,
                (T::Time(_), _) => T::Time(small(size)),
                (T::DateTime(_), _) => T::DateTime(small(size)),
                (T::Timestamp(_), _) => T::Timestamp(small(size)),
                _ => {
                    let message = format!("Incorrect column specifier: {}({size})", plain.name());
                    return Err(Code::BAD_COLUMN_SPECIFIER.error(message));
                }
            })
        })
    }

    pub fn current_timestamp(&mut self) -> Result<Option<Fsp>> {
        if !matches!(self.token, Token::Word(word) if Function::named(word) == Some(Function::Now))
        {
            return Ok(None);
        }
        self.advance();
        if self.eat("( )") || !self.is("(") {
            return Ok(Some(0));
        }
        self.parenthesized(Self::unsigned).map(|digits| Some(small(digits)))
    }

    /// What follows `DEFAULT`. MySQL 8 puts some between parentheses.
    pub fn column_default(&mut self, column_type: ColumnType) -> Result<ColumnDefault> {
        let is_enclosed = self.eat("(");
        let default = match self.current_timestamp()? {
            Some(fsp) => ColumnDefault::Now(fsp),
            None => ColumnDefault::Value(self.constant(column_type)?),
        };
        if is_enclosed && !self.eat(")") {
            return Err(computed_default());
        }
        Ok(default)
    }

    fn constant(&mut self, column_type: ColumnType) -> Result<Value> {
        let keywords = [("NULL", None), ("TRUE", Some(true)), ("FALSE", Some(false))];
        if let Some(truth) = self.choose(&keywords) {
            Ok(truth.into())
        } else if let Some(sign) = self.choose(&[("-", "-"), ("+", "")]) {
            let Token::Number(digits) = self.token else { return Err(self.unexpected("a number")) };
            self.advance();
            super::number(&format!("{sign}{digits}"))
        } else if self.token.is_value() {
            match super::expression::leaf(self.advance())? {
                Expr::Literal(value) => Ok(value),
                Expr::Hex(bytes) => hex_value(&bytes, column_type),
                _ => Err(Code::INVALID_DEFAULT.error("A default must be a constant")),
            }
        } else {
            Err(computed_default())
        }
    }
}

fn computed_default() -> table::Error {
    unsupported("a default that is not a constant or CURRENT_TIMESTAMP")
}

/// Saturates, beyond every limit.
fn small(number: u32) -> u8 {
    number.try_into().unwrap_or(u8::MAX)
}
