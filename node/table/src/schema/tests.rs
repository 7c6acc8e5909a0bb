use ttl::{Unit, Zone};

use super::*;
use crate::codec::Keys;
use crate::expr::{Context, Expr, Function};
use crate::value::ColumnType;

/// `(a INT, s VARCHAR(10), t TIMESTAMP, n BIGINT, PRIMARY KEY (s, a))`, after `change`.
fn build(change: impl FnOnce(&mut TableDefinition)) -> Result<Schema> {
    let columns = vec![
        ColumnDefinition::new("a", ColumnType::INT),
        ColumnDefinition::new("s", ColumnType::varchar(10)),
        ColumnDefinition::new("t", ColumnType::Timestamp(0)),
        ColumnDefinition::new("n", ColumnType::BIGINT),
    ];
    let mut table = TableDefinition { columns, primary_key: names("S,a"), ..Default::default() };
    change(&mut table);
    Schema::new(table, &Zone::parse("-01:00").unwrap(), &Zone::parse("+08:00").unwrap())
}

fn refusal(change: impl FnOnce(&mut TableDefinition)) -> u16 {
    build(change).unwrap_err().code.0
}

fn names(list: &str) -> Vec<String> {
    list.split_terminator(',').map(Into::into).collect()
}

fn by(method: PartitionMethod, columns: &str, count: u64) -> impl FnOnce(&mut TableDefinition) {
    move |t| t.partitioning = Some(PartitionDefinition { method, columns: names(columns), count })
}

fn rule(column: &str, epoch: Option<EpochUnit>) -> TtlOptions {
    let rule = TtlRule { column: column.into(), epoch, amount: 1, unit: Unit::Day };
    TtlOptions { rules: Some(vec![rule]), ..Default::default() }
}

fn hbase(json: &str) -> impl FnOnce(&mut TableDefinition) {
    move |table| {
        for (column, name) in table.columns.iter_mut().zip(["k", "q", "v", "t"]) {
            column.name = name.into();
        }
        table.primary_key = names("K,Q,T");
        table.ttl.kv_attributes = Some(json.into());
    }
}

#[test]
fn bad_columns_and_keys_get_mysqls_errors() {
    let value = |value: Value| Some(ColumnDefault::Value(value));
    assert_eq!(refusal(|t| t.columns.clear()), 1113);
    assert_eq!(refusal(|t| t.columns = vec![t.columns[0].clone(); COLUMNS_MAX + 1]), 1117);
    assert_eq!(refusal(|t| t.columns[3].name = "T".into()), 1060);
    assert_eq!(refusal(|t| t.columns[3].name = "é".repeat(65)), 1059);
    assert_eq!(refusal(|t| t.columns[3].name = "n ".into()), 1166);
    assert_eq!(refusal(|t| t.columns[3].column_type = ColumnType::varchar(u32::MAX)), 1074);
    assert_eq!(refusal(|t| t.columns[3].column_type = ColumnType::DateTime(7)), 1426);
    assert_eq!(refusal(|t| t.columns[3].column_type = ColumnType::Null), 1235);
    assert_eq!(refusal(|t| t.columns[3].default = value("ten".into())), 1067);
    assert_eq!(refusal(|t| t.columns[3].default = Some(ColumnDefault::Now(0))), 1067);
    assert_eq!(refusal(|t| t.columns[2].default = Some(ColumnDefault::Now(6))), 1067);
    assert_eq!(refusal(|t| t.columns[3].on_update_now = Some(0)), 1294);
    assert_eq!(refusal(|t| t.columns[0].nullable = Some(true)), 1171);
    assert_eq!(refusal(|t| t.primary_key = names("z")), 1072);
    assert_eq!(refusal(|t| t.primary_key = names("a,A")), 1060);
    assert_eq!(refusal(|t| t.columns[1].column_type = ColumnType::varchar(4096)), 1071);
    let huge = ColumnType::VarBinary(1 << 20);
    assert_eq!(refusal(|t| t.columns[2..].iter_mut().for_each(|c| c.column_type = huge)), 1118);
}

#[test]
fn bad_partitioning_gets_oceanbases_errors() {
    use PartitionMethod::{Hash, Key};
    assert_eq!(refusal(by(Key, "t", 3)), 1503);
    assert_eq!(refusal(by(Hash, "s", 3)), 1659);
    assert_eq!(refusal(by(Key, "a", 0)), 1504);
    assert_eq!(refusal(by(Hash, "a", 8193)), 1499);
    assert_eq!(refusal(by(Key, "z", 3)), 1488);
    assert_eq!(refusal(by(Key, "a,a", 3)), 1652);
}

#[test]
fn an_empty_key_list_hashes_the_primary_key_in_table_order() {
    let partition = |columns| {
        let schema = build(by(PartitionMethod::Key, columns, 97)).unwrap();
        let cells = [(0, Value::Int(42)), (1, "k1".into())];
        schema.new_row(cells, &Context::default()).unwrap().partition()
    };
    assert_eq!([partition(""), partition("a,s"), partition("s,a")], [4, 4, 91]);
}

#[test]
fn a_new_row_needs_its_key_and_each_column_once() {
    let schema = build(|_| {}).unwrap();
    let refusal =
        |cells: &[_]| schema.new_row(cells.to_vec(), &Context::default()).unwrap_err().code.0;
    assert_eq!(refusal(&[(0, Value::Int(1))]), 1364);
    assert_eq!(refusal(&[(0, Value::Int(1)), (1, Value::Null)]), 1048);
    assert_eq!(refusal(&[(0, Value::Int(1)), (0, Value::Int(1))]), 1110);
    assert_eq!(schema.locate([(0, Value::Int(1))], &Zone::utc()).unwrap_err().code.0, 1210);
}

#[test]
fn a_default_is_read_once_in_the_sessions_zone() {
    let schema = build(|t| t.columns[2].default = Some(ColumnDefault::Value("1970-01-01".into())));
    let default = schema.unwrap().columns[2].default_value(&Context::default());
    assert_eq!(default, Ok(Value::Timestamp(ttl::calendar::HOUR, 0)));
}

#[test]
fn bad_ttl_definitions_get_oceanbases_errors() {
    assert_eq!(refusal(|t| t.ttl = rule("z", None)), 10502);
    assert_eq!(refusal(|t| t.ttl = rule("s", None)), 10503);
    assert_eq!(refusal(|t| t.ttl = rule("t", Some(EpochUnit::Seconds))), 10503);
    assert!(build(|t| t.ttl = rule("n", None)).unwrap_err().message.contains("FROM_UNIXTIME(n)"));
    assert_eq!(
        refusal(|t| t.ttl = TtlOptions { time_zone: Some("?".into()), ..rule("t", None) }),
        1298
    );
    assert_eq!(refusal(|t| t.ttl.hide = Some(true)), 1210);

    assert_eq!(refusal(hbase(r#"{"Hbase": {"TimeToLive": 0}}"#)), 10507);
    assert_eq!(refusal(hbase(r#"{"Hbase": {"MaxVersions": -1}}"#)), 10508);
    assert_eq!(refusal(hbase(r#"{"Hbase": {"MaxVersion": 1}}"#)), 1235);
    assert_eq!(refusal(hbase(r#"{"Hbase": "#)), 3140);
    let versions = r#"{"Hbase": {"MaxVersions": 1}}"#;
    assert_eq!(refusal(|t| t.ttl.kv_attributes = Some(versions.into())), 1235);
    let spread_versions = |t: &mut _| {
        hbase(versions)(t);
        by(PartitionMethod::Key, "", 2)(t);
    };
    assert_eq!(refusal(spread_versions), 1235);
}

#[test]
fn an_alteration_keeps_what_it_does_not_name() {
    let schema = build(|t| t.ttl = TtlOptions { hide: Some(true), ..rule("T", None) }).unwrap();
    let alter = |schema: &Schema, alteration| {
        schema.altered(&alteration, &Context::default(), &Zone::utc())
    };
    let schema = alter(&schema, Alteration::SetTtl(rule("n", Some(EpochUnit::Millis)))).unwrap();
    assert_eq!(
        schema.ttl_clause().unwrap(),
        "TTL = (FROM_UNIXTIME(`n` / 1000) + INTERVAL 1 DAY) TTL_TIME_ZONE = '+08:00' TTL_HIDE = 'ON'"
    );
    let error = alter(&schema, Alteration::DropColumn("N".into())).unwrap_err();
    assert!(error.code.0 == 1235 && error.message.contains("TTL"));

    let schema = alter(&schema, Alteration::RemoveTtl).unwrap();
    assert_eq!((schema.version, schema.ttl_clause()), (3, None));
    let schema = alter(&schema, Alteration::SetTtl(rule("t", None))).unwrap();
    assert_eq!(
        schema.ttl_clause().unwrap(),
        "TTL = (`t` + INTERVAL 1 DAY) TTL_TIME_ZONE = '+00:00'"
    );
}

#[test]
fn hbase_attributes_are_shown_as_they_can_be_given() {
    let schema = build(hbase(r#"{"hbase":{"maxversions":3,"TimeToLive":60}}"#)).unwrap();
    let json = r#"{"Hbase": {"TimeToLive": 60, "MaxVersions": 3}}"#;
    assert_eq!(schema.ttl_clause().unwrap(), format!("KV_ATTRIBUTES = '{json}'"));
    assert_eq!(build(hbase(json)).unwrap(), schema);
    assert_eq!(build(hbase(r#"{"Hbase": {}}"#)).unwrap().ttl, None);
}

#[test]
fn keys_that_would_fill_memory_give_way_to_a_scan() {
    let scans = |change: &dyn Fn(&mut TableDefinition), items: Vec<Expr>| {
        let filter = Expr::Column(1).in_list(items);
        let path = build(change).unwrap().access_path(Some(&filter), &Context::default());
        path.partitions[0].1 == Keys::all()
    };
    let short = || (0..1000).map(|number: i64| Expr::literal(number.to_string())).collect();
    assert!(!scans(&|t| by(PartitionMethod::Hash, "a", 8)(t), short()));
    assert!(scans(&|t| by(PartitionMethod::Hash, "a", 8192)(t), short()));

    let long = Expr::call(Function::Repeat, [Expr::literal("x"), Expr::literal(16_000_i64)]);
    let widen = |t: &mut TableDefinition| t.columns[1].column_type = ColumnType::VarBinary(16_000);
    assert!(!scans(&widen, vec![long.clone(); 10]));
    assert!(scans(&widen, vec![long; 2200]));
}
