use fastrand::Rng;
use obkv::wire::{
    Aggregation, AggregationType as A, Call, Flags, Header, Order, Range, SessionStep,
};

use super::*;

/// `v` is NULL in some rows, and repeats in the others.
async fn fill(sql: &mut Session, table: &str, partitions: u32) -> Result<()> {
    let columns = "a BIGINT, b BIGINT, v BIGINT, PRIMARY KEY (a, b), KEY by_v (v)";
    sql.run(&format!(
        "CREATE TABLE {table} ({columns}) PARTITION BY KEY (a) PARTITIONS {partitions}"
    ))
    .await?;
    let row =
        |at: i64| [(at / 10).into(), (at % 10).into(), (at % 9 > 0).then_some(at * 7 % 30).into()];
    sql.insert(table, &Vec::from_iter((0..300).map(row))).await
}

/// A query, and the clauses that mean the same in SQL.
fn random_query(random: &mut Rng) -> (Query, String) {
    let (by_index, is_reversed, includes) =
        (random.bool(), random.bool(), [random.bool(), random.bool()]);
    let [above, below] =
        [[">", ">="][usize::from(includes[0])], ["<", "<="][usize::from(includes[1])]];
    let low = random.i64(-1..30);
    let high = if random.bool() { low } else { random.i64(low..32) };
    let (from, to) = (random.i64(0..6), random.i64(3..10));
    let (start, end, condition) = match (by_index, random.bool()) {
        (true, true) => {
            (vec![low.into()], vec![high.into()], format!("v {above} {low} AND v {below} {high}"))
        }
        (true, false) => {
            (vec![Obj::Min], vec![high.into()], format!("(v IS NULL OR v {below} {high})"))
        }
        (false, true) => (
            vec![low.into(), Obj::Min],
            vec![high.into(), Obj::Max],
            format!("a BETWEEN {low} AND {high}"),
        ),
        (false, false) => (
            vec![low.into(), from.into()],
            vec![high.into(), to.into()],
            format!(
                "a * 10 + b {above} {} AND a * 10 + b {below} {}",
                low * 10 + from,
                high * 10 + to
            ),
        ),
    };
    let (least_b, offset, limit) =
        (random.i64(0..4), random.i32(0..3), [-1, 1, 2, 40][random.usize(..4)]);
    let query = Query {
        ranges: vec![Range { start, end, includes_start: includes[0], includes_end: includes[1] }],
        filter: filter(">=", &format!("b:{least_b}")),
        index: if by_index { "BY_V" } else { "primary" }.into(),
        order: if is_reversed { Order::REVERSE } else { Order::FORWARD },
        page_rows: random.i32(-1..30),
        offset,
        limit,
        ..everything(&["a", "b"])
    };
    let way = if is_reversed { "DESC" } else { "ASC" };
    let order =
        format!("{}a {way}, b {way}", if by_index { format!("v {way}, ") } else { String::new() });
    (
        query,
        format!(
            "WHERE {condition} AND b >= {least_b} ORDER BY {order} LIMIT {offset}, {}",
            limit as u32
        ),
    )
}

#[tokio::test]
async fn a_query_gives_sqls_rows_however_the_table_is_partitioned() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, &[]).await?;
    let (mut random, mut rows_seen) = (Rng::with_seed(8), 0);
    for (table, partitions) in [("one", 1), ("few", 3), ("many", 17)] {
        fill(&mut sql, table, partitions).await?;
        for _ in 0..100 {
            let (query, clauses) = random_query(&mut random);
            let expected =
                selected(&mut sql, &format!("SELECT a, b FROM {table} {clauses}")).await?;
            assert_eq!(lines(&client.stream(table, query).await?), expected, "{table} {clauses}");
            rows_seen += expected.len();
        }
    }
    assert!(rows_seen > 2000, "{rows_seen}");
    cluster.finish()
}

#[tokio::test]
async fn a_long_scan_of_many_partitions_gives_each_row_once_in_order() -> Result<()> {
    let table = "CREATE TABLE t (k BIGINT PRIMARY KEY, v BIGINT, KEY by_v (v)) PARTITION BY HASH (k) PARTITIONS 17";
    let (cluster, mut sql, mut client) = stage(1, &[table]).await?;
    sql.insert("t", &Vec::from_iter((0..10_000).map(|k: i64| [k.into(), (-k).into()]))).await?;
    let ascending: Vec<_> = (0..10_000).map(|k| k.to_string()).collect();
    let by_index = Query { index: "by_v".into(), order: Order::REVERSE, ..everything(&["k"]) };
    for query in [everything(&["k"]), by_index] {
        assert!(lines(&client.stream("t", query).await?) == ascending);
    }
    // So wide a range is where SQL gives an index up.
    let aggregations = vec![Aggregation { function: A::COUNT, column: "*".into() }];
    sql.run("CREATE TABLE whole (k BIGINT PRIMARY KEY, v BIGINT, KEY by_v (v))").await?;
    sql.run("INSERT INTO whole SELECT * FROM t").await?;
    let ranges = vec![Range::closed([(-8999).into()], [Obj::Max])];
    let count = Query { index: "by_v".into(), ranges, aggregations, ..everything(&["n"]) };
    assert_eq!(lines(&client.stream("whole", count).await?), ["9000"]);
    cluster.finish()
}

#[tokio::test]
async fn ranges_are_read_in_turn_and_must_fit_the_key() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, &[]).await?;
    fill(&mut sql, "t", 3).await?;
    let at = |a: i64, b: i64| [Obj::from(a), b.into()];
    let ranges = vec![
        Range::closed(at(9, 9), at(10, 0)),
        Range::closed(at(5, 0), at(4, 0)),
        Range::closed(at(1, 1), at(1, 1)),
    ];
    let query = Query { ranges, ..everything(&["b", "a"]) };
    assert_eq!(lines(&client.stream("t", query).await?), ["9,9", "0,10", "1,1"]);

    let prefix = kv::between([3.into()], [3.into()]);
    let named = |name: &str| Query { range_columns: vec![name.into()], ..prefix.clone() };
    assert_eq!(lines(&client.stream("t", named("a")).await?).len(), 10);
    for (query, expected) in [
        (prefix.clone(), ResultCode::BAD_RANGE),
        (named("b"), ResultCode::BAD_RANGE),
        (Query::default(), ResultCode::BAD_RANGE),
        (kv::between(["a".into(), Obj::Min], [Obj::Max]), ResultCode::WRONG_TYPE),
        (Query { index: "nope".into(), ..everything(&[]) }, ResultCode::UNKNOWN_INDEX),
        (Query { filter: Blob("?".into()), ..everything(&[]) }, ResultCode::BAD_FILTER),
        (everything(&["nope"]), ResultCode::UNKNOWN_COLUMN),
    ] {
        assert_eq!(code(client.stream("t", query.clone()).await), expected, "{query:?}");
    }
    cluster.finish()
}

#[tokio::test]
async fn aggregates_have_oceanbases_types() -> Result<()> {
    let table = "CREATE TABLE t (k BIGINT PRIMARY KEY, n TINYINT UNSIGNED, f FLOAT, s CHAR(1), big BIGINT) \
        PARTITION BY HASH (k) PARTITIONS 2";
    let rows = "INSERT INTO t VALUES (1, 200, 0.5, 'b', 9223372036854775807), (2, 200, NULL, 'a', 1), (3, 0, 1, NULL, NULL)";
    let (cluster, _, mut client) = stage(1, &[table, rows]).await?;
    let total = |function, column: &str| Query {
        aggregations: vec![Aggregation { function, column: column.into() }],
        ..everything(&["label"])
    };
    for (query, expected) in [
        (total(A::COUNT, "*"), "3"),
        (total(A::COUNT, "f"), "2"),
        (total(A::MIN, "s"), "a"),
        (total(A::MAX, "n"), "UInt(UTinyInt, 200)"),
        (total(A::SUM, "n"), "UInt(UBigInt, 400)"),
        (total(A::SUM, "f"), "Double(1.5)"),
        (total(A::AVG, "n"), "Double(133.33333333333334)"),
        (Query { offset: 1, limit: 1, ..total(A::SUM, "k") }, "2"),
        (Query { filter: filter("=", "k:2"), ..total(A::AVG, "f") }, "Null"),
        (Query { filter: filter(">", "k:9"), ..total(A::COUNT, "*") }, "0"),
        (Query { filter: filter(">", "k:9"), ..total(A::MAX, "n") }, "Null"),
    ] {
        assert_eq!(lines(&client.stream("t", query.clone()).await?), [expected], "{query:?}");
    }
    assert_eq!(code(client.stream("t", total(A::SUM, "big")).await), ResultCode::OUT_OF_RANGE);
    assert_eq!(code(client.stream("t", total(A::AVG, "s")).await), ResultCode::NOT_SUPPORTED);
    cluster.finish()
}

#[tokio::test]
async fn a_cursor_belongs_to_its_account_and_ends_when_it_is_told_to() -> Result<()> {
    let (cluster, mut sql, mut client) = stage(1, &[]).await?;
    fill(&mut sql, "t", 3).await?;
    cluster.new_tenant("other", FIRST).await?;
    let address = cluster.layout.address(FIRST, ebb::launcher::Port::Obkv);
    let (mut sibling, mut stranger) =
        (cluster.kv(FIRST).await?, Client::open(address, "other").await?);

    let query = Query { page_rows: 2, ..everything(&["b"]) };
    let first = client.step("t", &query, 0, SessionStep::START).await?;
    assert_eq!((lines(&[first.page]).concat(), first.is_last), ("01".into(), false));
    let step =
        async |client: &mut Client, step| client.step("t", &query, first.session, step).await;
    assert_eq!(code(step(&mut stranger, SessionStep::NEXT).await), ResultCode::UNKNOWN_SESSION);
    assert!(!step(&mut client, SessionStep::RENEW).await?.is_last);
    sql.run("DELETE FROM t WHERE b = 2").await?;
    assert_eq!(lines(&[step(&mut sibling, SessionStep::NEXT).await?.page]), ["2", "3"]);
    assert!(step(&mut client, SessionStep::END).await?.is_last);
    assert_eq!(code(step(&mut client, SessionStep::NEXT).await), ResultCode::UNKNOWN_SESSION);

    let (header, request) = (client.header(Call::QUERY), client.query_request("t", query.clone()));
    let stream = client.exchange(header, &request).await?.header.stream;
    let closed = client
        .exchange(Header { flags: Flags::STREAM | Flags::LAST, stream, ..header }, &())
        .await?;
    assert!(closed.header.flags.has(Flags::LAST));
    let next = client.exchange(Header { flags: Flags::STREAM, stream, ..header }, &()).await?;
    assert_eq!(code(kv::answer::<Rows>(&next)), ResultCode::UNKNOWN_SESSION);
    cluster.finish()
}
