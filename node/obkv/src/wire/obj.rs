//! Values, each of which says its own type.

use super::encoding::{Decoded, Input, Malformed, Wire, put_string};

const MIN: i64 = -3;
const MAX: i64 = -2;

// How firmly a value holds to its collation. Clients disagree, and nothing depends on it.
const LEVEL_COLUMN: u8 = 2;
const LEVEL_NUMBER: u8 = 5;
const LEVEL_NULL: u8 = 6;
const NO_SCALE: u8 = 0xff;
const MICROSECONDS: u8 = 6;

#[derive(Clone, Debug, PartialEq)]
pub enum Obj {
    Null,
    Int(ObjType, i64),
    UInt(ObjType, u64),
    Float(f32),
    Double(f64),
    /// Microseconds since the wall clock showed 1970-01-01.
    DateTime(i64),
    /// Microseconds since the Unix epoch.
    Timestamp(i64),
    /// Clients label all strings alike, so only in a response does the collation mean anything.
    String {
        kind: ObjType,
        collation: u8,
        bytes: Vec<u8>,
    },
    /// Below every value, at an end of a range.
    Min,
    Max,
}

macro_rules! types {
    ($($variant:ident = $number:literal, $name:literal;)*) => {
        /// The types that all the official clients can read and write.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ObjType {
            $($variant = $number,)*
        }

        impl ObjType {
            pub(crate) fn numbered(number: u8) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }
    };
}

types! {
    Null = 0, "NULL";
    TinyInt = 1, "TINYINT";
    SmallInt = 2, "SMALLINT";
    MediumInt = 3, "MEDIUMINT";
    Int = 4, "INT";
    BigInt = 5, "BIGINT";
    UTinyInt = 6, "TINYINT UNSIGNED";
    USmallInt = 7, "SMALLINT UNSIGNED";
    UMediumInt = 8, "MEDIUMINT UNSIGNED";
    UInt = 9, "INT UNSIGNED";
    UBigInt = 10, "BIGINT UNSIGNED";
    Float = 11, "FLOAT";
    Double = 12, "DOUBLE";
    DateTime = 17, "DATETIME";
    Timestamp = 18, "TIMESTAMP";
    VarChar = 22, "VARCHAR";
    Char = 23, "CHAR";
    Extreme = 25, "MIN or MAX";
    TinyText = 27, "TINYTEXT";
    Text = 28, "TEXT";
    MediumText = 29, "MEDIUMTEXT";
    LongText = 30, "LONGTEXT";
}

impl Obj {
    pub const GENERAL_CI: u8 = 45;
    pub const UTF8_BIN: u8 = 46;
    pub const BINARY: u8 = 63;

    pub fn kind(&self) -> ObjType {
        match self {
            Self::Null => ObjType::Null,
            Self::Int(kind, _) | Self::UInt(kind, _) | Self::String { kind, .. } => *kind,
            Self::Float(_) => ObjType::Float,
            Self::Double(_) => ObjType::Double,
            Self::DateTime(_) => ObjType::DateTime,
            Self::Timestamp(_) => ObjType::Timestamp,
            Self::Min | Self::Max => ObjType::Extreme,
        }
    }
}

impl Wire for Obj {
    fn put(&self, out: &mut Vec<u8>) {
        let (level, collation, scale) = match self {
            Self::Null => (LEVEL_NULL, Self::BINARY, NO_SCALE),
            Self::String { collation, .. } => (LEVEL_COLUMN, *collation, NO_SCALE),
            Self::DateTime(_) | Self::Timestamp(_) => (LEVEL_NUMBER, Self::BINARY, MICROSECONDS),
            _ => (LEVEL_NUMBER, Self::BINARY, NO_SCALE),
        };
        out.extend([self.kind() as u8, level, collation, scale]);
        match *self {
            Self::Null => {}
            Self::Int(ObjType::TinyInt, number) => out.push(number as u8),
            Self::UInt(ObjType::UTinyInt, number) => out.push(number as u8),
            Self::Int(ObjType::BigInt, number)
            | Self::DateTime(number)
            | Self::Timestamp(number) => {
                number.put(out);
            }
            Self::Int(_, number) => (number as i32).put(out),
            Self::UInt(_, number) => number.put(out),
            Self::Float(number) => u64::from(number.to_bits()).put(out),
            Self::Double(number) => number.to_bits().put(out),
            Self::String { ref bytes, .. } => put_string(out, bytes),
            Self::Min => MIN.put(out),
            Self::Max => MAX.put(out),
        }
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        use ObjType::*;
        let [number, _level, collation, _scale] = input.array()?;
        let kind = ObjType::numbered(number).ok_or(Malformed::UnknownType(number))?;
        Ok(match kind {
            Null => Self::Null,
            TinyInt => Self::Int(kind, input.take::<u8>()?.cast_signed().into()),
            SmallInt | MediumInt | Int => Self::Int(kind, input.take::<i32>()?.into()),
            BigInt => Self::Int(kind, input.take()?),
            UTinyInt => Self::UInt(kind, input.take::<u8>()?.into()),
            USmallInt | UMediumInt | UInt => {
                Self::UInt(kind, input.take::<i32>()?.cast_unsigned().into())
            }
            UBigInt => Self::UInt(kind, input.take()?),
            Float => Self::Float(f32::from_bits(input.take::<i32>()?.cast_unsigned())),
            Double => Self::Double(f64::from_bits(input.take()?)),
            DateTime => Self::DateTime(input.take()?),
            Timestamp => Self::Timestamp(input.take()?),
            VarChar | Char | TinyText | Text | MediumText | LongText => {
                Self::String { kind, collation, bytes: input.string()?.to_vec() }
            }
            Extreme => match input.take()? {
                MIN => Self::Min,
                MAX => Self::Max,
                _ => return Err(Malformed::UnknownType(number)),
            },
        })
    }
}

impl From<i64> for Obj {
    fn from(number: i64) -> Self {
        Self::Int(ObjType::BigInt, number)
    }
}

impl From<&str> for Obj {
    fn from(text: &str) -> Self {
        Self::String { kind: ObjType::VarChar, collation: Self::GENERAL_CI, bytes: text.into() }
    }
}
