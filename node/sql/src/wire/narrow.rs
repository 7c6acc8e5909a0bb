//! Results for a client whose character set is narrower than UTF-8.

use bytes::BufMut;
use table::Result;
use table::value::{ColumnType, Value, Zone};

use super::BINARY;
use super::fields::{Fields, put_counted};
use super::heading::Heading;
use crate::charset::Charset;

pub fn put_heading(out: &mut Vec<u8>, heading: &Heading, charset: Charset) {
    let mut wide = Vec::new();
    heading.put(&mut wide);
    convert_heading(out, Fields(&wide), charset).expect("a heading reads back as it was put");
}

fn convert_heading(out: &mut Vec<u8>, mut wide: Fields, charset: Charset) -> Result<()> {
    const NAMES: usize = 6;
    for _ in 0..NAMES {
        put_counted(out, &charset.encode(&String::from_utf8_lossy(wide.counted()?)));
    }
    out.push(wide.u8()?);
    let (collation, bytes_max) = (wide.u16()?, wide.u32()?);
    if collation == u16::from(BINARY) {
        out.put_u16_le(collation);
        out.put_u32_le(bytes_max);
    } else {
        out.put_u16_le(charset.default_collation().1);
        out.put_u32_le(bytes_max / Charset::Utf8mb4.char_bytes_max());
    }
    out.extend(wide.0);
    Ok(())
}

/// Replaces each text by its bytes in `charset`.
pub fn convert_row(row: &mut [Value], headings: &[Heading], charset: Charset, zone: &Zone) {
    let is_text = |column_type: ColumnType| column_type.collation().is_some();
    for (value, heading) in row.iter_mut().zip(headings) {
        if is_text(heading.column_type)
            && let Some(text) = value.to_text(zone)
        {
            *value = Value::Bytes(charset.encode(&text).into());
        }
    }
}
