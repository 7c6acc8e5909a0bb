//! The values that a client binds to a prepared statement.

use std::collections::BTreeMap;

use table::value::{ColumnType, FSP_MAX, Fsp, Value, Zone};
use table::{Code, Result};

use super::fields::{Fields, malformed};
use super::kind;
use crate::parse::number;

const UNSIGNED: u8 = 0x80;

/// What one statement remembers between the packets that bind it.
#[derive(Debug)]
pub struct Parameters {
    count: usize,
    /// A kind and a flag byte each. A client sends them only when they change.
    types: Vec<u8>,
    /// Values sent ahead in pieces, for the next execution only.
    long_data: BTreeMap<usize, Vec<u8>>,
}

impl Parameters {
    pub fn new(count: usize) -> Self {
        Self { count, types: Vec::new(), long_data: BTreeMap::new() }
    }

    pub fn append(&mut self, parameter: u16, data: &[u8]) -> Result<()> {
        if usize::from(parameter) >= self.count {
            return Err(Code::BAD_ARGUMENTS.error("Long data was sent for no parameter"));
        }
        self.long_data.entry(parameter.into()).or_default().extend_from_slice(data);
        Ok(())
    }

    pub fn long_data_bytes(&self) -> usize {
        self.long_data.values().map(Vec::len).sum()
    }

    pub fn reset(&mut self) {
        self.long_data.clear();
    }

    pub fn decode(&mut self, arguments: &[u8]) -> Result<Vec<Value>> {
        let mut long_data = std::mem::take(&mut self.long_data);
        if self.count == 0 {
            return Ok(Vec::new());
        }
        let mut fields = Fields(arguments);
        let nulls = fields.bytes(self.count.div_ceil(8))?;
        if fields.u8()? != 0 {
            fields.bytes(2 * self.count)?.clone_into(&mut self.types);
        } else if self.types.is_empty() {
            return Err(malformed());
        }
        let mut values = Vec::with_capacity(self.count);
        for (index, &[kind, flags]) in self.types.as_chunks().0.iter().enumerate() {
            values.push(match long_data.remove(&index) {
                Some(bytes) => string(kind, bytes),
                None if nulls[index / 8] & 1 << (index % 8) != 0 => Value::Null,
                None => value(&mut fields, kind, flags & UNSIGNED != 0)?,
            });
        }
        Ok(values)
    }
}

fn value(fields: &mut Fields, kind: u8, is_unsigned: bool) -> Result<Value> {
    let mut integer = |width: usize| {
        let bits = fields.uint(width)?;
        let unused = 64 - 8 * width;
        Ok(if is_unsigned {
            Value::UInt(bits)
        } else {
            Value::Int((bits << unused) as i64 >> unused)
        })
    };
    match kind {
        kind::NULL => Ok(Value::Null),
        kind::TINY => integer(1),
        kind::SHORT | kind::YEAR => integer(2),
        kind::LONG | kind::INT24 => integer(4),
        kind::LONG_LONG => integer(8),
        kind::FLOAT => finite(f32::from_le_bytes(fields.array()?).into()),
        kind::DOUBLE => finite(f64::from_le_bytes(fields.array()?)),
        kind::DECIMAL | kind::NEW_DECIMAL => number(&String::from_utf8_lossy(fields.counted()?)),
        kind::DATE => date_time(fields.counted()?).map(|text| typed(ColumnType::Date, text)),
        kind::DATETIME | kind::TIMESTAMP => {
            let text = date_time(fields.counted()?)?;
            Ok(typed(ColumnType::DateTime(digits_of(&text)), text))
        }
        kind::TIME => {
            let text = time(fields.counted()?)?;
            Ok(typed(ColumnType::Time(digits_of(&text)), text))
        }
        _ => Ok(string(kind, fields.counted()?.to_vec())),
    }
}

fn finite(number: f64) -> Result<Value> {
    if number.is_finite() {
        Ok(Value::Double(number))
    } else {
        Err(Code::OUT_OF_RANGE.error(format!("Out of range value: {number}")))
    }
}

/// Many drivers send all bytes as strings, so a string that is not UTF-8 is taken for binary.
fn string(kind: u8, bytes: Vec<u8>) -> Value {
    if (kind::TINY_BLOB..=kind::BLOB).contains(&kind) {
        return Value::Bytes(bytes);
    }
    String::from_utf8(bytes).map_or_else(|error| Value::Bytes(error.into_bytes()), Value::from)
}

/// What is not valid stays text, and is then refused as a literal would be.
fn typed(column_type: ColumnType, text: String) -> Value {
    column_type.store(text.as_str().into(), "", &Zone::utc()).unwrap_or_else(|_| text.into())
}

fn digits_of(time: &str) -> Fsp {
    if time.contains('.') { FSP_MAX } else { 0 }
}

fn date_time(packed: &[u8]) -> Result<String> {
    let padded = padded::<11>(packed)?;
    let mut fields = Fields(&padded);
    let year = fields.u16()?;
    let [month, day, hour, minute, second] = fields.array()?;
    let text = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
    with_fraction(text, fields.u32()?)
}

fn time(packed: &[u8]) -> Result<String> {
    let padded = padded::<12>(packed)?;
    let mut fields = Fields(&padded);
    let (sign, days) = (if fields.u8()? == 0 { "" } else { "-" }, fields.u32()?);
    let [hour, minute, second] = fields.array()?;
    let hours = 24 * u64::from(days) + u64::from(hour);
    with_fraction(format!("{sign}{hours:02}:{minute:02}:{second:02}"), fields.u32()?)
}

/// Fields that are zero are left off the end.
fn padded<const BYTES: usize>(packed: &[u8]) -> Result<[u8; BYTES]> {
    let mut padded = [0; BYTES];
    padded.get_mut(..packed.len()).ok_or_else(malformed)?.copy_from_slice(packed);
    Ok(padded)
}

fn with_fraction(text: String, micros: u32) -> Result<String> {
    match micros {
        0 => Ok(text),
        1..1_000_000 => Ok(format!("{text}.{micros:06}")),
        _ => Err(malformed()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_keep_their_sign_and_types_are_remembered() {
        let mut parameters = Parameters::new(3);
        let types = [kind::TINY, 0, kind::TINY, UNSIGNED, kind::LONG, 0];
        let first = [&[0b100, 1][..], &types, &[0xff, 0xff]].concat();
        let expected = [Value::Int(-1), Value::UInt(255), Value::Null];
        assert_eq!(parameters.decode(&first).unwrap(), expected);

        let expected = [Value::Null, Value::Null, Value::Int(-2)];
        assert_eq!(parameters.decode(b"\x03\x00\xfe\xff\xff\xff").unwrap(), expected);
    }

    #[test]
    fn values_without_types_are_malformed() {
        assert_eq!(Parameters::new(1).decode(&[0, 0, 7]), Err(malformed()));
    }

    #[test]
    fn long_data_is_joined_and_used_once() {
        let mut parameters = Parameters::new(1);
        parameters.append(0, b"ab").unwrap();
        parameters.append(0, b"\xff").unwrap();
        let arguments = [0, 1, kind::VAR_STRING, 0];
        assert_eq!(parameters.decode(&arguments).unwrap(), [Value::Bytes(b"ab\xff".to_vec())]);
        assert_eq!(parameters.decode(&arguments), Err(malformed()));
        assert!(parameters.append(1, b"").is_err());
    }

    #[test]
    fn dates_come_in_each_length() {
        let full = [0xe8, 0x07, 2, 29, 1, 2, 3, 40, 0, 0, 0];
        assert_eq!(date_time(&full).unwrap(), "2024-02-29 01:02:03.000040");
        assert_eq!(date_time(&full[..4]).unwrap(), "2024-02-29 00:00:00");
        assert_eq!(time(&[1, 2, 0, 0, 0, 3, 4, 5]).unwrap(), "-51:04:05");
    }
}
