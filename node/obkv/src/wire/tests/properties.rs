use std::fmt::Debug;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use super::*;

fn obj() -> impl Strategy<Value = Obj> {
    prop_oneof![
        prop::sample::select(vec![Obj::Null, Obj::Min, Obj::Max]),
        any::<i8>().prop_map(|it| Obj::Int(ObjType::TinyInt, it.into())),
        any::<i32>().prop_map(|it| Obj::Int(ObjType::Int, it.into())),
        any::<i64>().prop_map(Obj::from),
        any::<u8>().prop_map(|it| Obj::UInt(ObjType::UTinyInt, it.into())),
        any::<u32>().prop_map(|it| Obj::UInt(ObjType::UInt, it.into())),
        any::<u64>().prop_map(|it| Obj::UInt(ObjType::UBigInt, it)),
        any::<f32>().prop_map(Obj::Float),
        any::<f64>().prop_map(Obj::Double),
        any::<i64>().prop_map(Obj::DateTime),
        any::<i64>().prop_map(Obj::Timestamp),
        vec(any::<u8>(), 0..200).prop_map(|bytes| Obj::String {
            kind: ObjType::Text,
            collation: Obj::BINARY,
            bytes
        }),
    ]
}

prop_compose! {
    fn operation()(kind: u8, key in vec(obj(), 0..3), properties in vec((".{0,8}", obj()), 0..4)) -> Operation {
        Operation { kind: OperationType(kind), entity: Entity { key, properties } }
    }
}

prop_compose! {
    fn range()(start in vec(obj(), 0..3), end in vec(obj(), 0..3), includes: [bool; 2]) -> Range {
        Range { start, end, includes_start: includes[0], includes_end: includes[1] }
    }
}

prop_compose! {
    /// It holds every other kind of record.
    fn request()(
        ranges in vec(range(), 0..3), list in vec(operation(), 0..3), select in vec(".{0,8}", 0..3),
        filter: Vec<u8>, (limit, page_bytes, tablet, checks) in any::<(i32, i64, i64, u64)>(),
    ) -> MutationRequest {
        let query = Query { ranges, select, filter: Blob(filter), limit, page_bytes, ..Query::default() };
        let operations = Operations { list, ..Operations::default() };
        let mutation = Mutation { query, operations, checks, returns_rows: true };
        MutationRequest { tablet: Tablet(tablet), mutation, ..MutationRequest::default() }
    }
}

/// Whatever some bytes decode to can be sent on unchanged.
fn check_stable<T: Wire + Debug>(bytes: &[u8]) {
    if let Ok(message) = T::decode(bytes) {
        assert_eq!(encoded(&T::decode(&encoded(&message)).unwrap()), encoded(&message));
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::with_cases(128)
    })]

    #[test]
    fn a_request_comes_back_as_it_was_and_no_part_of_it_passes_for_it(request in request(), cut: Index) {
        let bytes = encoded(&request);
        prop_assert_eq!(MutationRequest::decode(&bytes), Ok(request));
        prop_assert_eq!(MutationRequest::decode(&bytes[..cut.index(bytes.len())]), Err(Malformed::Truncated));
    }

    #[test]
    fn an_answer_comes_back_as_it_was(rows in vec(vec(obj(), 2), 0..5), code in ..0, message in ".{0,200}") {
        let page = Rows { columns: vec!["a".into(), "b".into()], rows };
        for answer in [Ok(page), Err(ResultCode(code).because(message))] {
            prop_assert_eq!(Wire::decode(&encoded(&answer)), Ok(answer));
        }
    }

    #[test]
    fn a_damaged_request_is_refused_or_read_as_another(request in request(), damage in vec(any::<(Index, u8)>(), 1..4)) {
        let mut bytes = encoded(&request);
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        check_stable::<MutationRequest>(&bytes);
        check_stable::<SessionRequest>(&bytes);
        check_stable::<Batch>(&bytes);
        check_stable::<Execute>(&bytes);
        check_stable::<Login>(&bytes);
    }

    #[test]
    fn frames_are_found_however_their_bytes_arrive(payloads in vec(vec(any::<u8>(), 0..300), 1..5), step in 1_usize..400) {
        let frame = |payload: &Vec<u8>| Header::default().frame(|out| out.extend(payload));
        let (mut buffer, mut found) = (BytesMut::new(), Vec::new());
        for chunk in payloads.iter().flat_map(frame).collect::<Vec<_>>().chunks(step) {
            buffer.extend_from_slice(chunk);
            while let Some(frame) = Frame::split(&mut buffer, 300).unwrap() {
                found.push(frame.payload().unwrap().to_vec());
            }
        }
        prop_assert_eq!(found, payloads);
    }

    #[test]
    fn no_flipped_bit_gives_another_payload(payload in vec(any::<u8>(), 1..300), at: Index, bit in 0..8) {
        let mut bytes = Header::default().frame(|out| out.extend(&payload));
        *at.get_mut(&mut bytes) ^= 1_u8 << bit;
        if let Ok(Some(frame)) = Frame::split(&mut bytes[..].into(), 300) {
            // The checksum is blind to leading zeros, which a shorter header leaves in the payload.
            prop_assert!(frame.payload().is_none_or(|read| read.ends_with(&payload)));
        }
    }
}
