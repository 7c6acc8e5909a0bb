mod captured;
mod java;
mod properties;

use bytes::BytesMut;

use super::*;

fn encoded(message: &impl Wire) -> Vec<u8> {
    let mut bytes = Vec::new();
    message.put(&mut bytes);
    bytes
}

fn whole_frame(bytes: &[u8]) -> Frame {
    let mut buffer = BytesMut::from(bytes);
    let frame = Frame::split(&mut buffer, usize::MAX).unwrap().unwrap();
    assert!(buffer.is_empty());
    frame
}

#[test]
fn the_checksum_starts_from_zero_and_is_not_inverted() {
    assert_eq!(frame::checksum(b"123456789"), 0x58e3_fa20);
}

#[test]
fn a_record_skips_unknown_fields_and_defaults_missing_ones() {
    let longer = [1, 6, 3, 1, b'*', 0, 0xaa, 0xbb, 7];
    let count = Aggregation { function: AggregationType::COUNT, column: "*".into() };
    assert_eq!(Wire::decode(&longer), Ok((count, 7_u8)));
    assert_eq!(Query::decode(&[1, 0]).unwrap().limit, -1);
}

#[test]
fn a_list_that_claims_too_many_items_is_refused_before_it_is_read() {
    assert_eq!(<Vec<Obj>>::decode(&encoded(&u64::MAX)), Err(Malformed::TooManyItems));
}
