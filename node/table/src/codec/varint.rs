//! Integers in as few bytes as they need: seven bits to each, the lowest first.

pub(super) fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(super) fn read_varint(input: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *input.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Zigzag: the sign goes in the lowest bit, so that small negative numbers stay short.
pub(super) fn write_signed(number: i64, out: &mut Vec<u8>) {
    write_varint((number << 1 ^ number >> 63).cast_unsigned(), out);
}

pub(super) fn read_signed(input: &mut &[u8]) -> Option<i64> {
    read_varint(input).map(|zigzag| (zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
}
