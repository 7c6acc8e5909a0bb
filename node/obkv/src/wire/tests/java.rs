//! Requests laid out as the Java client's encoders write them, with the fields that only it appends.

use super::*;

const MINUS_ONE: &[u8] = b"\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01";
const EMPTY_RECORD: &[u8] = b"\x01\x00";
const BIGINT_7: &[u8] = b"\x05\x05\x3f\xff\x07";

fn record(fields: &[&[u8]]) -> Vec<u8> {
    let body = fields.concat();
    [vec![1], encoded(&(body.len() as u64)), body].concat()
}

/// In proxy mode: the table id is -1 and the tablet 0.
fn target() -> Vec<u8> {
    [b"\x01c\0\x01t\0", MINUS_ONE, &[0; 8], &[0]].concat()
}

fn query() -> (Vec<u8>, Query) {
    let range = [MINUS_ONE, &[3, 1], BIGINT_7, &[1], BIGINT_7, &[0]].concat();
    let (select, no_filter, no_limit) = (b"\x01\x01v\0", b"\0\0", b"\xff\xff\xff\xff\x0f");
    let (offset_and_order, no_index, page_rows) = (&[0, 2], b"\0\0", &[9]);
    let (range_columns, no_aggregations) = (b"\x01\x01k\0", &[0]);
    let (parameters, flags) = (EMPTY_RECORD, &[0]);
    let rows = [&[1], &range[..], select, no_filter, no_limit, offset_and_order, no_index].concat();
    let rest = [EMPTY_RECORD, range_columns, no_aggregations, parameters, flags].concat();
    let meant = Query {
        ranges: vec![Range::closed([7.into()], [7.into()])],
        select: vec!["v".into()],
        order: Order::REVERSE,
        page_rows: 9,
        range_columns: vec!["k".into()],
        ..Query::default()
    };
    (record(&[&rows, page_rows, MINUS_ONE, &rest]), meant)
}

#[test]
fn a_login_ends_with_its_settings() {
    let (numbers, names) = (&[1, 2, 1, 0, 0, 0, 0, 0], b"\x04test\0\x0droot@test#ebb\0");
    let (no_secret_or_scramble, database_and_lifetime) = (&[0; 4], b"\x02db\0\0");
    let settings = b"\x02{}\0\x01";
    let bytes = record(&[numbers, names, no_secret_or_scramble, database_and_lifetime, settings]);
    let (tenant, user, database) = ("test".into(), "root@test#ebb".into(), "db".into());
    assert_eq!(Login::decode(&bytes), Ok(Login { tenant, user, database, ..Login::default() }));
}

#[test]
fn a_querys_session_and_step_are_found_after_its_longer_records() {
    let ((bytes, query), weak, options) = (query(), &[1], &[0, 0]);
    let request = record(&[&target(), weak, &bytes, options]);
    let read = SessionRequest::decode(&record(&[&request, &[5, 3]])).unwrap();
    assert_eq!((read.session, read.step), (5, SessionStep::RENEW));
    assert_eq!((read.request.level, read.request.query), (ReadLevel::WEAK, query));
}

#[test]
fn a_checked_write_has_its_flags_after_its_operation() {
    let ((bytes, query), no_hints, checks, options) = (query(), &[0; 3], &[0, 7], &[0; 3]);
    let upsert = record(&[&[4], &record(&[&[1], BIGINT_7, &[0]])]);
    let mutation = record(&[&bytes, &record(&[&[1], &upsert, no_hints]), checks]);
    let read = MutationRequest::decode(&record(&[&target(), &mutation, options])).unwrap().mutation;
    assert_eq!(read.checks, CHECK_AND_EXECUTE | CHECK_NOT_EXISTS | FAIL_IF_CHECK_FAILS);
    let entity = Entity { key: vec![7.into()], properties: Vec::new() };
    assert_eq!(read.operations.list, [Operation { kind: OperationType::INSERT_OR_UPDATE, entity }]);
    assert_eq!(read.query, query);
}
