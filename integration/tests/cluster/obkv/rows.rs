use obkv::wire::{
    Call, EntityType, Execute, ObjType, OperationResult, OperationType as T, RETURN_KEY,
};

use super::*;

#[tokio::test]
async fn every_type_is_the_same_to_both_protocols() -> Result<()> {
    let table = "CREATE TABLE t (k BIGINT PRIMARY KEY, a TINYINT, b SMALLINT UNSIGNED, c MEDIUMINT, \
        d BIGINT UNSIGNED, e FLOAT, f DOUBLE, g DATETIME(6), h TIMESTAMP(6), i CHAR(3) COLLATE utf8mb4_bin, \
        j TEXT, l VARBINARY(3), m BIGINT)";
    let (cluster, mut sql, mut client) =
        stage(1, &["SET GLOBAL time_zone = '+08:00'", table]).await?;
    let string = |kind, collation, text: &str| Obj::String { kind, collation, bytes: text.into() };
    let cells = [
        ("a", Obj::Int(ObjType::TinyInt, -128)),
        ("b", Obj::UInt(ObjType::USmallInt, 65_535)),
        ("c", Obj::Int(ObjType::Int, -3)),
        ("d", Obj::UInt(ObjType::UBigInt, u64::MAX)),
        ("e", Obj::Float(1.5)),
        ("f", Obj::Double(-0.25)),
        ("g", Obj::DateTime(1_000_001)),
        ("h", Obj::Timestamp(1_000_001)),
        ("i", string(ObjType::Char, Obj::UTF8_BIN, "é")),
        ("j", string(ObjType::Text, Obj::GENERAL_CI, "text")),
        ("l", string(ObjType::VarChar, Obj::BINARY, "raw")),
        ("m", Obj::Null),
    ];
    client.execute("t", on(1, T::INSERT, &cells)).await?;
    let read = client.execute("t", kv::get([1.into()], &[])).await?.entity.properties;
    assert_eq!(read[1..], on(1, T::INSERT, &cells).entity.properties);

    sql.run("SET time_zone = '+08:00'").await?;
    let row = "1,-128,65535,-3,18446744073709551615,1.5,-0.25,1970-01-01 00:00:01.000001,\
        1970-01-01 08:00:01.000001,é,text,raw,NULL";
    assert_eq!(selected(&mut sql, "SELECT * FROM t").await?, [row]);
    let by_time =
        Query { filter: filter("=", "h:1970-01-01 08:00:01.000001"), ..everything(&["k"]) };
    assert_eq!(lines(&client.stream("t", by_time).await?), ["1"]);
    cluster.finish()
}

#[tokio::test]
async fn a_bad_operation_gets_oceanbases_code_and_changes_nothing() -> Result<()> {
    let table = "CREATE TABLE t (k BIGINT PRIMARY KEY, s VARCHAR(3) NOT NULL, n BIGINT, \
        at DATETIME, f DOUBLE, price DECIMAL(5, 2), UNIQUE KEY (s))";
    let setup =
        [table, "INSERT INTO t (k, s, n) VALUES (1, 'a', 1)", "CREATE TABLE keyless (k BIGINT)"];
    let (cluster, mut sql, mut client) = stage(1, &setup).await?;
    let not_utf8 =
        Obj::String { kind: ObjType::VarChar, collation: Obj::GENERAL_CI, bytes: vec![0xff] };
    let update = |name, obj| on(1, T::UPDATE, &[(name, obj)]);
    for (operation, expected) in [
        (on(2, T::INSERT, &[("s", "A".into())]), -5024),
        (on(2, T::INSERT, &[]), -4227),
        (on(1, T::INSERT_OR_UPDATE, &[("n", 2.into())]), -4227),
        (update("s", Obj::Null), -4235),
        (update("s", "long".into()), -5167),
        (on(1, T::APPEND, &[("s", "bcd".into())]), -5167),
        (on(1, T::INCREMENT, &[("n", i64::MAX.into())]), -4224),
        (update("f", Obj::Double(f64::NAN)), -4224),
        (update("at", Obj::DateTime(i64::MAX)), -4157),
        (update("nope", 1.into()), -5217),
        (update("n", Obj::Int(ObjType::Int, 1)), -10511),
        (update("n", Obj::Max), -10511),
        (update("s", not_utf8), -10512),
        (update("k", 2.into()), -4007),
        (kv::get([1.into()], &["price"]), -4007),
        (on(1, T(8), &[]), -4007),
        (kv::get([], &["s"]), -10510),
        (on(1, T::INCREMENT, &[("s", "1".into())]), -4002),
        (on(1, T::UPDATE, &[("n", 2.into()), ("N", 3.into())]), -4002),
    ] {
        assert_eq!(code(client.execute("t", operation.clone()).await).0, expected, "{operation:?}");
    }
    let delete = || on(1, T::DELETE, &[]);
    assert_eq!(code(client.execute("missing", delete()).await), ResultCode::UNKNOWN_TABLE);
    assert_eq!(code(client.execute("keyless", delete()).await), ResultCode::NOT_SUPPORTED);
    let hbase = Execute { entity_type: EntityType::HBASE, ..client.execution("t", delete()) };
    assert_eq!(code(client.call::<()>(Call::EXECUTE, &hbase).await), ResultCode::NOT_SUPPORTED);
    assert_eq!(selected(&mut sql, "SELECT k, s, n FROM t").await?, ["1,a,1"]);
    cluster.finish()
}

#[tokio::test]
async fn an_increment_returns_its_sum_and_need_not_be_a_valid_row_by_itself() -> Result<()> {
    let table =
        "CREATE TABLE t (k BIGINT PRIMARY KEY, name CHAR(9) NOT NULL, n BIGINT CHECK (n >= 0))";
    let (cluster, _, mut client) =
        stage(1, &[table, "INSERT INTO t VALUES (1, 'stock', 3)"]).await?;
    let take_two = |key| on(key, T::INCREMENT, &[("N", (-2).into())]);
    let request = Execute { flags: RETURN_KEY, ..client.execution("t", take_two(1)) };
    let result: OperationResult = client.call(Call::EXECUTE, &request).await?;
    assert_eq!(result.entity, on(1, T::INCREMENT, &[("N", 1.into())]).entity);
    assert_eq!(code(client.execute("t", take_two(1)).await), ResultCode::CHECK_VIOLATED);
    assert_eq!(code(client.execute("t", take_two(2)).await), ResultCode::NO_DEFAULT);
    assert_eq!(code(client.batch("t", vec![take_two(2)], true).await), ResultCode::NO_DEFAULT);
    cluster.finish()
}

#[tokio::test]
async fn a_write_that_changes_nothing_still_affects_its_row() -> Result<()> {
    let setup = ["CREATE TABLE t (k BIGINT PRIMARY KEY, n BIGINT)", "INSERT INTO t VALUES (1, 1)"];
    let (cluster, _, mut client) = stage(1, &setup).await?;
    for (kind, affected) in [(T::UPDATE, 1), (T::INSERT_OR_UPDATE, 1), (T::REPLACE, 2)] {
        let write = on(1, kind, &[("n", 1.into())]);
        let alone = client.execute("t", write.clone()).await?;
        let in_batch = client.batch("t", vec![write], true).await?.remove(0);
        assert_eq!([alone.affected_rows, in_batch.affected_rows], [affected; 2], "{kind:?}");
    }
    cluster.finish()
}

#[tokio::test]
async fn ids_are_generated_above_those_that_were_given() -> Result<()> {
    let (cluster, mut sql, mut client) =
        stage(1, &["CREATE TABLE t (k BIGINT AUTO_INCREMENT PRIMARY KEY)"]).await?;
    for key in [0, 50, 0] {
        client.execute("t", on(key, T::INSERT, &[])).await?;
    }
    client.batch("t", vec![on(0, T::INSERT, &[]); 2], true).await?;
    let keyless = |kind| kv::operation(kind, [], &[]);
    client.execute("t", keyless(T::INSERT_OR_UPDATE)).await?;
    assert_eq!(code(client.execute("t", keyless(T::DELETE)).await), ResultCode::WRONG_KEY_LENGTH);
    assert_eq!(
        selected(&mut sql, "SELECT k FROM t ORDER BY k").await?,
        ["1", "50", "51", "52", "53", "54"]
    );
    cluster.finish()
}

#[tokio::test]
async fn each_increment_counts_once_while_its_table_is_altered() -> Result<()> {
    let table = "CREATE TABLE t (k BIGINT PRIMARY KEY, n BIGINT)";
    let (cluster, mut sql, mut client) = stage(3, &[table]).await?;
    let is_altering = std::cell::Cell::new(true);
    let alter = async {
        for change in ["ADD a INT FIRST", "ADD KEY by_n (n)", "DROP a", "DROP KEY by_n"] {
            sql.run(&format!("ALTER TABLE t {change}")).await?;
        }
        is_altering.set(false);
        anyhow::Ok(())
    };
    let count = async {
        let (increment, mut count) = (on(1, T::INCREMENT, &[("n", 1.into())]), 0);
        while is_altering.get() {
            client.execute("t", increment.clone()).await?;
            client.batch("t", vec![increment.clone(); 2], true).await?;
            count += 3;
        }
        Ok(count)
    };
    let ((), count) = tokio::try_join!(alter, count)?;
    assert_eq!(sql.cell::<u64>("SELECT n FROM t").await?, count);
    cluster.finish()
}
