//! The messages of `proto/`: `peer` for the wire, and `stored` for the disk.

include!(concat!(env!("OUT_DIR"), "/protos/mod.rs"));

pub fn to_vec(message: &impl protobuf::Message) -> Vec<u8> {
    message.write_to_bytes().expect("writing to memory cannot fail")
}
