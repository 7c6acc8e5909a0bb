//! The part of a column's declared type that an expression over the column does not inherit.

use serde::{Deserialize, Serialize};
use ttl::Zone;

use super::store::{Misfit, Problem};
use super::{Collation, ColumnType, Decimal, FSP_MAX, Value};
use crate::{Code, Error, Result};

// OceanBase's limits.
const CHAR_CHARS_MAX: u32 = 256;
const VARCHAR_CHARS_MAX: u32 = 262_144;
const VARBINARY_BYTES_MAX: u32 = 1_048_576;
const MEMBER_CHARS_MAX: u32 = 255;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refinement {
    /// The 1 of `TINYINT(1)`, which only clients heed, or the 7 of `FLOAT(7,2)`.
    pub width: Option<u8>,
    /// The 2 of `FLOAT(7,2)`.
    pub scale: Option<u8>,
    /// For a number that is no integer.
    pub is_unsigned: bool,
    /// Those of an ENUM.
    pub members: Vec<String>,
}

impl Refinement {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn fit(
        &self,
        column_type: ColumnType,
        value: &mut Value,
        zone: &Zone,
    ) -> Result<Value, Misfit> {
        if let ColumnType::Enum(_, collation) = column_type {
            return self.fit_member(value, collation, zone);
        }
        let fitted = column_type.fit(value, zone);
        if !self.is_unsigned && self.scale.is_none() {
            return fitted;
        }
        let (Ok(number) | Err(Misfit { nearest: number, .. })) = &fitted;
        let Some(number) = number.to_number(zone).map(|number| number.to_f64()) else {
            return fitted;
        };
        let typed = |number| column_type.cast(Value::Double(number), zone);
        if self.is_unsigned && number < 0.0 {
            return Err(Problem::OutOfRange.instead(typed(0.0)));
        }
        let Some((width, scale)) = self.width.zip(self.scale) else { return fitted };
        let greatest = Decimal::greatest(width, scale).to_f64();
        let unit = libm::pow(10.0, scale.into());
        let rounded = number.floor() + ((number - number.floor()) * unit).round_ties_even() / unit;
        if rounded.abs() > greatest {
            return Err(Problem::OutOfRange.instead(typed(greatest.copysign(number))));
        }
        fitted.map(|_| typed(rounded))
    }

    /// A member is named by its text, or else by its place.
    fn fit_member(
        &self,
        value: &Value,
        collation: Collation,
        zone: &Zone,
    ) -> Result<Value, Misfit> {
        // What stands in for an ignored value may be stored again.
        if let Value::Enum(.., 0) = value {
            return Ok(Value::Enum(String::new(), collation, 0));
        }
        let Some(text) = value.to_text(zone) else { return Ok(Value::Null) };
        let named = self.index_of(&text, collation).filter(|_| !value.is_number());
        let member = named.or_else(|| text.parse().ok()).filter(|&index| index > 0);
        let none = || Problem::Truncated.instead(Value::Enum(String::new(), collation, 0));
        member.and_then(|index| self.member(index, collation)).ok_or_else(none)
    }

    pub(crate) fn index_of(&self, text: &str, collation: Collation) -> Option<u16> {
        let found = self.members.iter().position(|member| collation.compare(member, text).is_eq());
        found.map(|position| position as u16 + 1)
    }

    /// At 0 is the empty string, which stands in for a value that was ignored.
    pub(crate) fn member(&self, index: u16, collation: Collation) -> Option<Value> {
        let text = match index.checked_sub(1) {
            Some(position) => self.members.get(usize::from(position))?.clone(),
            None => String::new(),
        };
        Some(Value::Enum(text, collation, index))
    }

    /// Refuses a type that the column `name` cannot have.
    pub fn check(&self, column_type: ColumnType, name: &str) -> Result<()> {
        use ColumnType as T;
        let at_most = |size: u32, max: u32, code: Code, what: &str| {
            let message = || format!("Column {what} too big for column '{name}' (max = {max})");
            if size > max { Err(code.error(message())) } else { Ok(()) }
        };
        let length = |size, max| at_most(size, max, Code::COLUMN_TOO_LONG, "length");
        let precision = |size: u8, max: u8| {
            at_most(size.into(), max.into(), Code::PRECISION_TOO_BIG, "precision")
        };
        let digits = |all: u8, scale: u8| {
            at_most(scale.into(), Decimal::SCALE_MAX.into(), Code::SCALE_TOO_BIG, "scale")?;
            at_most(scale.into(), all.into(), Code::SCALE_ABOVE_PRECISION, "scale")
        };
        match column_type {
            T::Char(size, _) | T::Binary(size) => length(size, CHAR_CHARS_MAX),
            T::VarChar(size, _) => length(size, VARCHAR_CHARS_MAX),
            T::VarBinary(size) => length(size, VARBINARY_BYTES_MAX),
            T::Time(fsp) | T::DateTime(fsp) | T::Timestamp(fsp) => precision(fsp, FSP_MAX),
            T::Decimal { precision: all, scale } => {
                precision(all, Decimal::PRECISION_MAX).and_then(|()| digits(all, scale))
            }
            T::Bit(bits) => at_most(bits.into(), u64::BITS, Code::WIDTH_TOO_BIG, "width"),
            T::Enum(size, collation) => {
                length(size, MEMBER_CHARS_MAX).and_then(|()| self.check_members(collation, name))
            }
            T::Null => Err(unsupported_null(name)),
            _ => self.width.zip(self.scale).map_or(Ok(()), |(all, scale)| digits(all, scale)),
        }
    }

    fn check_members(&self, collation: Collation, name: &str) -> Result<()> {
        let mut sorted: Vec<_> = self.members.iter().collect();
        sorted.sort_by(|one, another| collation.compare(one, another));
        match sorted.windows(2).find(|pair| collation.compare(pair[0], pair[1]).is_eq()) {
            Some([twice, _]) => Err(Code::DUPLICATE_MEMBER
                .error(format!("Column '{name}' has duplicated value '{twice}' in ENUM"))),
            _ => Ok(()),
        }
    }
}

fn unsupported_null(name: &str) -> Error {
    Code::NOT_SUPPORTED.error(format!("Column '{name}' has no type"))
}
