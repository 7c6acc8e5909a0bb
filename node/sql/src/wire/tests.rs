//! The decoders, on arbitrary bytes.

use proptest::prelude::*;

use super::*;
use crate::trial::{seeded, within};

/// Room for the values and an error's message, and far less than a length can announce.
const DECODER_BYTES_MAX: usize = 8 << 10;
/// The channel's buffers, and its runtime.
const CHANNEL_BYTES_MAX: usize = 256 << 10;

/// Small numbers are likelier, since lengths, types and commands are. So are the bytes that start
/// a long length.
fn bytes() -> impl Strategy<Value = Vec<u8>> {
    let byte = any::<u16>().prop_map(|bits| match bits.to_le_bytes() {
        [0..80, _] => 0,
        [80..160, byte] => byte % 32,
        [160..190, byte] => byte | 0xf0,
        [_, byte] => byte,
    });
    prop::collection::vec(byte, 0..64)
}

/// What follows a valid start, so that most get as far as the account.
fn login() -> impl Strategy<Value = Vec<u8>> {
    const MODERN: u32 = 0x8200;
    let start =
        any::<u32>().prop_map(|flags| [&(flags | MODERN).to_le_bytes()[..], &[0; 28]].concat());
    (prop_oneof![4 => start, 1 => bytes()], bytes())
        .prop_map(|(start, rest)| [start, rest].concat())
}

/// A count of parameters, and arguments that most often have valid types for that many.
fn arguments() -> impl Strategy<Value = (usize, Vec<u8>)> {
    let types = prop::collection::vec((prop_oneof![0_u8..17, 245_u8..], any::<u8>()), 0..8);
    (types, prop::bool::weighted(0.8), bytes()).prop_map(|(types, is_typed, values)| {
        let head = [0, 1].into_iter().chain(types.iter().flat_map(|&(kind, flags)| [kind, flags]));
        (types.len(), head.filter(|_| is_typed).chain(values).collect())
    })
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn a_stream_yields_no_more_than_it_held(
        stream in bytes(),
        bytes_max in prop_oneof![Just(20), Just(usize::MAX)],
    ) {
        let length = stream.len();
        let received = within(CHANNEL_BYTES_MAX, move || {
            let mut channel = Channel::new(tokio::io::join(&stream[..], tokio::io::sink()));
            let mut received = 0;
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            while let Ok(incoming) = runtime.block_on(channel.receive(bytes_max)) {
                if let Incoming::Payload(payload) = incoming {
                    assert!(payload.len() <= bytes_max);
                    received += 4 + payload.len();
                }
            }
            received
        });
        prop_assert!(received <= length);
    }

    #[test]
    fn a_command_is_decoded_or_refused_by_the_protocol(payload in bytes()) {
        if let Err(error) = within(DECODER_BYTES_MAX, || Command::decode(&payload.into())) {
            prop_assert!(matches!(error.code.0, 1047 | 1235 | 1835));
        }
    }

    #[test]
    fn a_login_is_decoded_or_refused_by_the_protocol(payload in login()) {
        if let Err(error) = within(DECODER_BYTES_MAX, move || Login::decode(&payload)) {
            prop_assert!(matches!(error.code.0, 1235 | 1835));
        }
    }

    #[test]
    fn a_change_of_user_is_decoded_or_refused_by_the_protocol(payload in bytes()) {
        let decode = move || Login::decode_change(&payload, Wishes::default());
        if let Err(error) = within(DECODER_BYTES_MAX, decode) {
            prop_assert!(matches!(error.code.0, 1235 | 1835));
        }
    }

    #[test]
    fn arguments_give_a_value_for_each_parameter_or_none((count, arguments) in arguments()) {
        let decode = move || Parameters::new(count).decode(&arguments);
        if let Ok(values) = within(DECODER_BYTES_MAX, decode) {
            prop_assert_eq!(values.len(), count);
        }
    }
}
