//! Frames that the official Rust client sent or accepted, held against their comments.

use super::*;

const CAPTURED: &str = include_str!("captured.txt");
const MICROS: i64 = 1_704_164_645_678_901;

fn frame(title: &str) -> Frame {
    let lines = CAPTURED.lines().skip_while(|line| *line != title).skip(1);
    let hex: String = lines.map_while(|line| line.strip_prefix("  ")).collect();
    whole_frame(&table::expr::from_hex(hex.as_bytes()).unwrap())
}

fn request<T: Wire>(name: &str, call: Call) -> T {
    let frame = frame(&format!("request {name}"));
    assert_eq!(frame.header.call, call);
    T::decode(frame.payload().unwrap()).unwrap()
}

fn response<T: Wire>(name: &str) -> Result<T, Status> {
    Wire::decode(frame(&format!("response {name}")).payload().unwrap()).unwrap()
}

fn entity(key: &[&str], cells: &[(&str, Obj)]) -> Entity {
    let properties = cells.iter().map(|(name, obj)| (name.to_string(), obj.clone())).collect();
    Entity { key: key.iter().copied().map(Obj::from).collect(), properties }
}

fn operation(kind: OperationType, key: &str, cells: &[(&str, Obj)]) -> Operation {
    Operation { kind, entity: entity(&[key], cells) }
}

fn result(kind: OperationType, cells: &[(&str, Obj)], affected_rows: u64) -> OperationResult {
    OperationResult { status: Status::default(), kind, entity: entity(&[], cells), affected_rows }
}

fn credential() -> Blob {
    Blob((0xc0..=0xc7).collect())
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

#[test]
fn every_header_is_written_as_it_was_read() {
    let titles = CAPTURED.lines().filter(|line| line.starts_with("re"));
    let frames: Vec<_> = titles.map(frame).collect();
    assert_eq!(frames.len(), 33);
    for frame in frames {
        let again = frame.header.frame(|out| out.extend(frame.payload().unwrap()));
        assert_eq!(whole_frame(&again), frame);
    }
}

#[test]
fn an_answer_is_byte_for_byte_one_that_the_client_accepted() {
    let asked = frame("request insert").header;
    assert_eq!((asked.tenants[0], asked.timeout_us, asked.flags), (1002, 3_000_000, Flags(7)));
    let answer = Ok::<_, Status>(result(OperationType::INSERT, &[], 1));
    assert_eq!(whole_frame(&asked.reply().frame(|out| answer.put(out))), frame("response insert"));

    let refusal = Err::<(), _>(ResultCode::UNKNOWN_COLUMN.because("Unknown column 'nope' in 't'"));
    assert_eq!(encoded(&refusal), frame("response get-unknown-column").payload().unwrap());
    let duplicate = response::<OperationResult>("insert-duplicate");
    assert_eq!(encoded(&duplicate), frame("response insert-duplicate").payload().unwrap());
    assert_eq!(
        encoded(&response::<Rows>("aggregate")),
        frame("response aggregate").payload().unwrap()
    );
}

#[test]
fn the_login() {
    let login: Login = request("login", Call::LOGIN);
    assert_eq!([login.tenant, login.user, login.database], ["test", "root", "test"]);
    assert_eq!(login.scramble.0, b"EU00Cx2Cjo1PIXjXyV41");
    let secret = table::expr::from_hex(b"60c929e11e096214f9622ffe335721efb1b6be9c");
    assert_eq!((Some(login.secret.0), login.lifetime_us), (secret, 0));
    let welcome = Welcome {
        version: "OceanBase 4.2.1.0".into(),
        credential: credential(),
        tenant_id: 1002,
        user_id: 200_001,
        database_id: 500_000,
        ..Welcome::default()
    };
    assert_eq!(response("login"), Ok(welcome));
}

#[test]
fn the_single_operations() {
    use OperationType as T;
    let stored = [("v", "héllo".into()), ("n", (-2).into()), ("ts", Obj::Timestamp(MICROS))];
    let typed = [
        ("d", Obj::Double(1.5)),
        ("i32", Obj::Int(ObjType::Int, -1)),
        ("i16", Obj::Int(ObjType::SmallInt, -1)),
        ("u32", Obj::UInt(ObjType::UInt, 4_000_000_000)),
        ("dt", Obj::DateTime(MICROS)),
        ("f", Obj::Float(1.5)),
        ("u64", Obj::UInt(ObjType::UBigInt, u64::MAX)),
        (
            "b",
            Obj::String {
                kind: ObjType::VarChar,
                collation: Obj::GENERAL_CI,
                bytes: vec![0, 0xff],
            },
        ),
        ("i8", Obj::Int(ObjType::TinyInt, -1)),
    ];
    for (name, operation) in [
        ("insert", operation(T::INSERT, "k1", &stored)),
        ("insert-duplicate", operation(T::INSERT, "k1", &[("v", "again".into())])),
        ("get", operation(T::GET, "k1", &["ts", "n", "v"].map(|name| (name, Obj::Null)))),
        ("update", operation(T::UPDATE, "k1", &[("v", Obj::Null)])),
        ("insert-or-update", operation(T::INSERT_OR_UPDATE, "k2", &[("n", 300.into())])),
        ("replace", operation(T::REPLACE, "k2", &[("v", "b".into())])),
        ("increment", operation(T::INCREMENT, "k2", &[("n", 5.into())])),
        ("append", operation(T::APPEND, "k2", &[("v", "c".into())])),
        ("delete", operation(T::DELETE, "k1", &[])),
        ("get-missing", operation(T::GET, "k1", &[])),
        ("get-unknown-column", operation(T::GET, "k2", &[("nope", Obj::Null)])),
        ("insert-types", operation(T::INSERT, "k4", &typed)),
    ] {
        let (credential, table) = (credential(), "t".into());
        let expected =
            Execute { credential, table, table_id: 500_001, operation, ..Execute::default() };
        assert_eq!(request::<Execute>(name, Call::EXECUTE), expected, "{name}");
    }
    let routed: Execute = request("get-partitioned", Call::EXECUTE);
    assert_eq!((&*routed.table, routed.table_id, routed.tablet), ("p", 500_002, Tablet(200_002)));

    let [v, n, ts] = stored;
    assert_eq!(response("get"), Ok(result(T::GET, &[n, ts, v], 0)));
    assert_eq!(response("get-missing"), Ok(result(T::GET, &[], 0)));
    let status = ResultCode::DUPLICATE_KEY.because("Duplicate entry 'k1' for key 'PRIMARY'");
    assert_eq!(
        response("insert-duplicate"),
        Ok(OperationResult { status, ..result(T::INSERT, &[], 0) })
    );
}

#[test]
fn the_batch() {
    use OperationType as T;
    let batch: Batch = request("batch", Call::BATCH);
    let list = vec![
        operation(T::INSERT, "k3", &[("n", 3.into())]),
        operation(T::GET, "k2", &[("v", Obj::Null)]),
        operation(T::DELETE, "k9", &[]),
    ];
    assert_eq!(
        (batch.is_atomic, batch.operations),
        (true, Operations { list, ..Operations::default() })
    );
    let results = vec![
        result(T::INSERT, &[], 1),
        result(T::GET, &[("v", "bc".into())], 0),
        result(T::DELETE, &[], 0),
    ];
    assert_eq!(response("batch"), Ok(BatchResult { results }));
}

#[test]
fn the_queries() {
    let query = |name| request::<QueryRequest>(name, Call::QUERY).query;
    let ranges = vec![Range::closed([Obj::Min], [Obj::Max])];
    let all = Query { ranges, select: names(&["k", "n"]), ..Query::default() };
    assert_eq!(query("query-all"), all);
    let filtered = Query {
        ranges: vec![Range { includes_end: false, ..Range::closed(["k1".into()], ["k9".into()]) }],
        filter: Blob("TableCompareFilter(>,'n:1') && TableCompareFilter(!=,'v:x')".into()),
        limit: 10,
        offset: 1,
        order: Order::REVERSE,
        index: "PRIMARY".into(),
        ..all.clone()
    };
    assert_eq!(query("query-range-filter"), filtered);
    let aggregations = [(AggregationType::COUNT, "*"), (AggregationType::MAX, "n")];
    let aggregations =
        aggregations.map(|(function, name)| Aggregation { function, column: name.into() }).into();
    let labels = names(&["count(*)", "max(n)"]);
    assert_eq!(query("aggregate"), Query { select: labels.clone(), aggregations, ..all });
    assert_eq!(
        response("aggregate"),
        Ok(Rows { columns: labels, rows: vec![vec![2.into(), 5.into()]] })
    );
}

#[test]
fn the_pages_of_a_stream() {
    let stream = |title| (frame(title).header.flags.0, frame(title).header.stream);
    let page = |rows| Ok(Rows { columns: names(&["k", "n"]), rows });
    assert_eq!(stream("response query-range-filter"), (0x8000, 0));
    assert_eq!(response("query-range-filter"), page(Vec::new()));
    assert_eq!(stream("response query-all"), (0xc000, 77));
    assert_eq!(response("query-all"), page(vec![vec!["k2".into(), 5.into()]]));
    assert_eq!(stream("request stream-next"), (0x4007, 77));
    assert_eq!(stream("response stream-next"), (0xe000, 77));
    assert_eq!(response("stream-next"), page(vec![vec!["k3".into(), 3.into()]]));
    assert_eq!(stream("request stream-close"), (0x6007, 77));
}

#[test]
fn the_call_of_a_later_version() {
    assert_eq!(frame("request log-stream-execute").header.call, Call(0x1125));
    let refusal = ResultCode::NOT_SUPPORTED.because("not supported");
    assert_eq!(response::<()>("log-stream-execute"), Err(refusal));
}
