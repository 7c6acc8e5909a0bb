//! The rows of a result, as text or in binary.

use bytes::BufMut;
use table::value::calendar::{DAY, HOUR, MINUTE, SECOND};
use table::value::{ColumnType, Value, Zone};

use super::fields::{put_count, put_counted};
use super::heading::{Heading, integer_layout};

/// Queries are answered in text, and prepared statements in binary.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Text,
    Binary,
}

pub fn put_column_count(out: &mut Vec<u8>, count: usize) {
    put_count(out, count as u64);
}

impl Format {
    /// Each value must have been [cast](ColumnType::cast) to its heading's type.
    pub fn put_row(self, out: &mut Vec<u8>, headings: &[Heading], row: &[Value], zone: &Zone) {
        match self {
            Self::Text => headings
                .iter()
                .zip(row)
                .for_each(|(heading, value)| put_text(out, heading, value, zone)),
            Self::Binary => put_binary_row(out, headings, row, zone),
        }
    }
}

fn put_text(out: &mut Vec<u8>, heading: &Heading, value: &Value, zone: &Zone) {
    const NULL: u8 = 0xfb;
    let scale = heading.origin.as_ref().and_then(|origin| origin.declared.scale).map(usize::from);
    match (heading.column_type, value, scale) {
        (ColumnType::Bit(bits), Value::UInt(number), _) => put_bits(out, bits, *number),
        (ColumnType::Year, Value::UInt(0), _) => put_counted(out, b"0000"),
        (_, Value::Float(it), Some(scale)) => put_counted(out, format!("{it:.scale$}").as_bytes()),
        (_, Value::Double(it), Some(scale)) => put_counted(out, format!("{it:.scale$}").as_bytes()),
        _ => match value.to_bytes(zone) {
            Some(bytes) => put_counted(out, &bytes),
            None => out.push(NULL),
        },
    }
}

fn put_bits(out: &mut Vec<u8>, bits: u8, number: u64) {
    put_counted(out, &number.to_be_bytes()[size_of::<u64>() - usize::from(bits.div_ceil(8))..]);
}

fn put_binary_row(out: &mut Vec<u8>, headings: &[Heading], row: &[Value], zone: &Zone) {
    const UNUSED_BITS: usize = 2;
    out.push(0);
    let nulls = out.len();
    out.put_bytes(0, (UNUSED_BITS + row.len()).div_ceil(8));
    for (bit, (heading, value)) in (UNUSED_BITS..).zip(headings.iter().zip(row)) {
        if put_binary(out, heading.column_type, value, zone).is_none() {
            out[nulls + bit / 8] |= 1 << (bit % 8);
        }
    }
}

/// Writes nothing for NULL, and returns `None`.
fn put_binary(
    out: &mut Vec<u8>,
    column_type: ColumnType,
    value: &Value,
    zone: &Zone,
) -> Option<()> {
    match (column_type, value) {
        (ColumnType::Int(width, _), Value::Int(number)) => {
            out.put_int_le(*number, integer_layout(width).1);
        }
        (ColumnType::Int(width, _), Value::UInt(number)) => {
            out.put_uint_le(*number, integer_layout(width).1);
        }
        (ColumnType::Year, Value::UInt(year)) => out.put_u16_le(*year as u16),
        (ColumnType::Bit(bits), Value::UInt(number)) => put_bits(out, bits, *number),
        (_, Value::Float(number)) => out.put_f32_le(*number),
        (_, Value::Double(number)) => out.put_f64_le(*number),
        (_, Value::Time(micros, _)) => put_time(out, *micros),
        (_, Value::Date(_) | Value::DateTime(..) | Value::Timestamp(..)) => {
            put_date(out, value, zone)
        }
        _ => put_counted(out, &value.to_bytes(zone)?),
    }
    Some(())
}

/// Fields that are zero may be left off the end, and the zero date has none.
fn put_date(out: &mut Vec<u8>, value: &Value, zone: &Zone) {
    let Some(time) = value.to_civil(zone) else { return out.push(0) };
    let micros = time.subsec_nanosecond() as u32 / 1000;
    let length = match value {
        Value::Date(_) => 4,
        _ if micros == 0 => 7,
        _ => 11,
    };
    let fields = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
    let packed = time.year().to_le_bytes().into_iter().chain(fields.map(i8::cast_unsigned));
    out.push(length);
    out.extend(packed.chain(micros.to_le_bytes()).take(length.into()));
}

fn put_time(out: &mut Vec<u8>, signed_micros: i64) {
    let micros = signed_micros.abs();
    let fraction = (micros % SECOND) as u32;
    out.extend([if fraction == 0 { 8 } else { 12 }, u8::from(signed_micros < 0)]);
    out.put_u32_le((micros / DAY) as u32);
    out.extend([micros / HOUR % 24, micros / MINUTE % 60, micros / SECOND % 60].map(|it| it as u8));
    if fraction != 0 {
        out.put_u32_le(fraction);
    }
}
