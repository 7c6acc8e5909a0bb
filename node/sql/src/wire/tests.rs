//! The decoders, on arbitrary bytes.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tokio::io::AsyncWriteExt;

use super::*;

/// Small numbers are likelier, since lengths, types and commands are.
fn bytes() -> impl Strategy<Value = Vec<u8>> {
    prop::collection::vec(prop_oneof![Just(0_u8), 0_u8..32, any::<u8>()], 0..100)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_stream_yields_no_more_than_it_held(stream in bytes()) {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let received = runtime.block_on(async {
            let (mut near, far) = tokio::io::duplex(1000);
            near.write_all(&stream).await.unwrap();
            drop(near);
            let (mut channel, mut received) = (Channel::new(far), 0);
            while let Ok(incoming) = channel.receive(20).await {
                if let Incoming::Payload(payload) = incoming {
                    assert!(payload.len() <= 20);
                    received += 4 + payload.len();
                }
            }
            received
        });
        prop_assert!(received <= stream.len());
    }

    #[test]
    fn a_command_is_decoded_or_refused_by_the_protocol(payload in bytes()) {
        if let Err(error) = Command::decode(&payload.into()) {
            prop_assert!(matches!(error.code.0, 1047 | 1835));
        }
    }

    #[test]
    fn a_login_is_decoded_or_refused_by_the_protocol(flags: u32, rest in bytes()) {
        if let Err(error) = Login::decode(&[&flags.to_le_bytes()[..], &rest].concat()) {
            prop_assert!(matches!(error.code.0, 1235 | 1835));
        }
    }

    #[test]
    fn arguments_give_a_value_for_each_parameter_or_none(count in 0_usize..10, arguments in bytes()) {
        if let Ok(values) = Parameters::new(count).decode(&arguments) {
            prop_assert_eq!(values.len(), count);
        }
    }
}
