//! Types and values as SQL spells them, and as `information_schema` describes them.

use std::fmt;

use ttl::Zone;

use super::{Collation, ColumnType, Fsp, IntWidth, LobSize, Refinement, Sign, Value};
use crate::spelling::quote_text;

/// The cells of `information_schema.COLUMNS` that follow from a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeFacts {
    pub data_type: &'static str,
    pub chars_max: Option<u64>,
    pub octets_max: Option<u64>,
    pub precision: Option<u64>,
    pub scale: Option<u64>,
    pub fsp: Option<u64>,
    pub charset: Option<&'static str>,
    pub collation: Option<&'static str>,
}

impl ColumnType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Int(IntWidth::Tiny, _) => "tinyint",
            Self::Int(IntWidth::Small, _) => "smallint",
            Self::Int(IntWidth::Medium, _) => "mediumint",
            Self::Int(IntWidth::Int, _) => "int",
            Self::Int(IntWidth::Big, _) => "bigint",
            Self::Decimal { .. } => "decimal",
            Self::Float => "float",
            Self::Double => "double",
            Self::Bit(_) => "bit",
            Self::Char(..) => "char",
            Self::VarChar(..) => "varchar",
            Self::Text(LobSize::Tiny, _) => "tinytext",
            Self::Text(LobSize::Normal, _) => "text",
            Self::Text(LobSize::Medium, _) => "mediumtext",
            Self::Text(LobSize::Long, _) => "longtext",
            Self::Enum(..) => "enum",
            Self::Binary(_) => "binary",
            Self::VarBinary(_) => "varbinary",
            Self::Blob(LobSize::Tiny) => "tinyblob",
            Self::Blob(LobSize::Normal) => "blob",
            Self::Blob(LobSize::Medium) => "mediumblob",
            Self::Blob(LobSize::Long) => "longblob",
            Self::Json => "json",
            Self::Year => "year",
            Self::Date => "date",
            Self::Time(_) => "time",
            Self::DateTime(_) => "datetime",
            Self::Timestamp(_) => "timestamp",
            Self::Null => "null",
        }
    }

    /// The digits of an exact number before and after its point.
    pub(crate) fn exact_digits(self) -> Option<(u32, u8)> {
        match self {
            Self::Int(width, sign) => Some((width.range(sign).end().ilog10() + 1, 0)),
            Self::Decimal { precision, scale } => {
                Some((precision.saturating_sub(scale).into(), scale))
            }
            Self::Year => Some((4, 0)),
            Self::Bit(_) => Some((20, 0)),
            _ => None,
        }
    }

    /// The fractional digits of a type that has a time of day.
    pub(crate) fn time_digits(self) -> Option<Fsp> {
        if let Self::Time(fsp) = self { Some(fsp) } else { self.fsp() }
    }

    pub fn facts(self) -> TypeFacts {
        let chars_max = self.is_string().then(|| u64::from(self.display_chars()));
        let bytes_per_char = if self.collation().is_some() && !self.is_lob() { 4 } else { 1 };
        let digits = self.exact_digits().filter(|_| !matches!(self, Self::Year | Self::Bit(_)));
        let precision = match self {
            Self::Float | Self::Double | Self::Bit(_) => Some(self.display_chars()),
            _ => digits.map(|(whole, scale)| whole + u32::from(scale)),
        };
        TypeFacts {
            data_type: self.name(),
            chars_max,
            octets_max: chars_max.map(|chars| chars * bytes_per_char),
            precision: precision.map(u64::from),
            scale: digits.map(|(_, scale)| scale.into()),
            fsp: self.time_digits().map(u64::from),
            charset: self.collation().map(|_| "utf8mb4"),
            collation: self.collation().map(Collation::name),
        }
    }

    /// As in `SHOW CREATE TABLE`, without the collation.
    pub(crate) fn to_sql(self, refinement: &Refinement) -> String {
        let size = match (self, refinement.width, refinement.scale) {
            (_, Some(width), Some(scale)) | (Self::Decimal { precision: width, scale }, ..) => {
                format!("({width},{scale})")
            }
            (_, Some(width), None) => format!("({width})"),
            (Self::Enum(..), ..) => {
                let members: Vec<_> = refinement.members.iter().map(|it| quote_text(it)).collect();
                format!("({})", members.join(","))
            }
            _ if let Some(fsp @ 1..) = self.time_digits() => format!("({fsp})"),
            _ if matches!(self, Self::Int(..) | Self::Bit(_) | Self::Year)
                || self.is_string() && !self.is_lob() =>
            {
                format!("({})", self.display_chars())
            }
            _ => String::new(),
        };
        let is_unsigned = refinement.is_unsigned || matches!(self, Self::Int(_, Sign::Unsigned));
        format!("{}{size}{}", self.name(), if is_unsigned { " unsigned" } else { "" })
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_sql(&Refinement::default()))
    }
}

impl Value {
    /// A literal that a column stores as this value, if it is read in `zone`.
    pub fn to_sql(&self, zone: &Zone) -> String {
        match self {
            Self::Bytes(bytes) => {
                let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                format!("x'{}'", digits.concat())
            }
            Self::Float(number) => quote_text(&number.to_string()),
            _ => self.to_text(zone).map_or("NULL".to_owned(), |text| quote_text(&text)),
        }
    }
}
