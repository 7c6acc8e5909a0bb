//! The bytes that outlive a process: keys, rows, records and log entries.
//!
//! `formats.golden` is what data folders already hold. A line of it may be added, but a change to
//! one needs a new format version and code that still reads the old.

use std::fmt::Write as _;

use bytes::Bytes;
use raftstore::{Batch, StateMachine, StorageError};
use ttl::{Epoch, Fence, Unit, Zone};

use super::documents::{Container, n_is, n_is_at_least};
use super::harness::*;
use crate::codec::Keys;
use crate::document::{Condition, Lifetime};
use crate::expr::{Expr, Function, IntervalUnit};
use crate::schema::{
    Alteration, ColumnDefault, ColumnDefinition, IndexDefinition, PartitionMethod, TableDefinition,
};
use crate::tablet::*;
use crate::value::{Collation, ColumnType, Decimal, Value};

fn every_type() -> Table {
    let columns = [
        ("i", ColumnType::INT),
        ("u", ColumnType::BIGINT_UNSIGNED),
        ("ci", ColumnType::varchar(8)),
        ("bin", ColumnType::Char(8, Collation::Bin)),
        ("raw", ColumnType::VarBinary(8)),
        ("wall", ColumnType::DateTime(0)),
        ("n", ColumnType::INT),
        ("at", ColumnType::Timestamp(6)),
    ];
    let mut table = definition(&columns, 6);
    table.columns[2].default = Some(ColumnDefault::Value("d".into()));
    table.columns[7].default = Some(ColumnDefault::Now(6));
    table.columns[7].on_update_now = Some(6);
    let partitioning = partitioned(PartitionMethod::Key, "ci", 1);
    Table::new(TableDefinition { partitioning, ttl: expiring("at", 0, Unit::Day), ..table })
}

fn writes(table: &Table) -> Vec<(&'static str, Operation)> {
    let raw = Value::Bytes(vec![0, 255]);
    let key = [
        Value::Int(-2),
        u64::MAX.into(),
        "é \t b ".into(),
        "é".into(),
        raw,
        "1970-01-01 00:00:01".into(),
    ];
    let row = table.schema.new_row(key.iter().cloned().enumerate(), &table.context).unwrap();
    let insert = |on_duplicate| Operation::Insert { row: row.clone(), on_duplicate };
    let tomorrow = Expr::call(
        Function::DateAdd,
        [Expr::Column(5), Expr::literal(1_i64), Expr::literal(IntervalUnit::Day)],
    );
    let literals = [
        Value::Null,
        Value::UInt(1),
        Value::Decimal(Decimal::new(15, 1)),
        Value::Double(0.5),
        "a".into(),
        Value::Text("b".into(), Collation::Bin),
        Value::Bytes(vec![0]),
        Value::DateTime(1, 3),
        Value::Timestamp(-1, 6),
    ];
    let filter = Some(tomorrow.in_list(literals.map(Expr::Literal)));
    let order = vec![SortKey { value: Expr::Column(6), descending: true }];
    let some = Selection { filter, order, limit: Some(0), ..table.matching(None).next().unwrap() };
    let cells = key.into_iter().enumerate().collect();
    vec![
        ("insert", insert(OnDuplicate::Refuse)),
        ("insert again", insert(OnDuplicate::Refuse)),
        ("insert ignore", insert(OnDuplicate::Ignore)),
        ("replace", insert(OnDuplicate::Replace)),
        ("upsert", insert(OnDuplicate::Update(vec![set(6, with(0, Function::Add, 1_i64))]))),
        (
            "update by key",
            Verb::Update.operation(&table.schema, cells, None, &table.context).unwrap(),
        ),
        ("delete in a range", Operation::Delete { rows: some }),
    ]
}

/// JSON at the end as it is, and anything else in hexadecimal.
fn shown(bytes: &[u8]) -> String {
    let json_at = bytes.windows(2).position(|pair| pair == b"{\"");
    let json_at = json_at.filter(|&at| str::from_utf8(&bytes[at..]).is_ok()).unwrap_or(bytes.len());
    let hex: String = bytes[..json_at].iter().map(|byte| format!("{byte:02x}")).collect();
    hex + str::from_utf8(&bytes[json_at..]).unwrap()
}

/// Applies `command`, and notes it with its reply and every key that it writes.
fn record(story: &mut String, name: &str, command: &Command, tablet: &mut Tablet) {
    let bytes = command.encode().unwrap().bytes;
    assert_eq!(Command::decode(&bytes, &Zone::utc()).unwrap(), *command);
    let before = tablet.stored.clone();
    let reply = wire::encode_reply(tablet.apply(command, START), 7);
    writeln!(story, "{name}\n  entry {}\n  reply [{}]", shown(&bytes), shown(&reply)).unwrap();
    for (key, value) in tablet.stored.iter().filter(|(key, value)| before.get(*key) != Some(value))
    {
        writeln!(story, "  put {} = [{}]", shown(key), shown(value)).unwrap();
    }
}

fn record_commits(story: &mut String) {
    let mut container = Container::new(Some(true));
    let put = container.put(
        "a",
        r#"{"n":1,"list":["x",null,{}]}"#,
        Lifetime::Seconds(5),
        Expectation::Absent,
    );
    let guard = container.read(Some(Condition::All(vec![n_is(1), n_is_at_least(0)]))).1;
    let commit = container.command(vec![guard], vec![put]);
    record(story, "commit, with a lazy index", &commit, &mut container.table.tablets[0]);
    record(story, "catch up", &Command::CatchUp, &mut container.table.tablets[0]);
}

fn record_a_build(story: &mut String) {
    let mut table = sessions();
    table.insert([["a".into(), Value::Null], ["b".into(), Value::Int(1)]]);
    table.alter(Alteration::AddColumn(ColumnDefinition::new("z", ColumnType::INT), None));
    let add = |unique| Alteration::AddIndex(IndexDefinition::of(["n", "s"], unique));
    let both = Alteration::Several(vec![add(true), add(false)]);
    let next = table.schema.altered(&both, &table.context, &Zone::utc()).unwrap();
    let interim = table.schema.stages(&next).unwrap().0;
    let step = Command::Step { schema_version: interim.version };
    record(story, "begin two indexes", &Command::SetSchema(interim.into()), &mut table.tablets[0]);
    record(story, "step", &step, &mut table.tablets[0]);
}

fn record_scripts(story: &mut String) {
    let mut table = sessions();
    let (schema, context) = (table.schema.clone(), table.context.clone());
    let operation = |verb: Verb, key: &str| {
        verb.operation(&schema, vec![(0, key.into()), (1, Value::Int(1))], None, &context).unwrap()
    };
    let write = |verb, key, if_absent| {
        Step::Write(RowWrite { operation: operation(verb, key), if_absent, returning: vec![1] })
    };
    let last_but_one = Match {
        ranges: vec![Keys::all()],
        direction: raftstore::Direction::Backward,
        filter: Some(with(1, Function::Greater, 0_i64)),
        offset: 1,
        limit: Some(1),
        columns: vec![0],
    };
    let sequels = [
        Sequel::IfNone(operation(Verb::Insert, "b")),
        Sequel::IfAny(operation(Verb::Insert, "c")),
        Sequel::UpdateEach(vec![set(1, Expr::literal(2_i64))]),
        Sequel::DeleteEach,
        Sequel::Nothing,
    ];
    let absent = Some(crate::Code::NO_DEFAULT.error("No"));
    let mut steps = vec![write(Verb::Insert, "a", None), write(Verb::Update, "z", absent)];
    steps.extend(sequels.map(|sequel| Step::Query(last_but_one.clone(), sequel)));
    for (name, is_atomic) in [("an atomic script", true), ("a script", false)] {
        let script = Script {
            schema_version: schema.version,
            partition: 0,
            steps: steps.clone(),
            is_atomic,
        };
        record(story, name, &Command::Script(script), &mut table.tablets[0]);
    }
    let row = schema.new_row([(0, "p".into()), (1, Value::Int(3))], &context).unwrap();
    let steps = vec![Step::Put(row, vec![1])];
    let put = Script { schema_version: schema.version, partition: 0, steps, is_atomic: false };
    record(story, "a put", &Command::Script(put), &mut table.tablets[0]);
}

#[test]
fn stored_bytes_have_not_changed() {
    let (mut table, mut story) = (every_type(), String::new());
    table.tablets[0] = Tablet::empty();
    record(
        &mut story,
        "set schema",
        &Command::SetSchema(table.schema.clone()),
        &mut table.tablets[0],
    );
    for (name, operation) in writes(&table) {
        record(
            &mut story,
            name,
            &Command::Write(table.request(vec![operation])),
            &mut table.tablets[0],
        );
    }
    for name in ["open a pass", "sweep"] {
        let sweep = table.next_sweep(0, FIRST_TASK, batches_of(1)).unwrap().sweep;
        record(&mut story, name, &Command::Sweep(sweep), &mut table.tablets[0]);
    }
    let fence = Command::Fence(Fence { epoch: Epoch(3), ..FIRST_TASK });
    record(&mut story, "fence", &fence, &mut table.tablets[0]);
    record(&mut story, "retire", &Command::Retire, &mut table.tablets[0]);

    let mut keyless = Table::new(definition(&[("a", ColumnType::INT)], 0));
    keyless.context.zone = Zone::parse("+08:00").unwrap();
    let insert =
        Verb::Insert.operation(&keyless.schema, Vec::new(), None, &keyless.context).unwrap();
    let write = Command::Write(keyless.request(vec![insert]));
    record(&mut story, "insert without a key, at +08:00", &write, &mut keyless.tablets[0]);

    let mut cells = hbase(r#"{"Hbase": {"MaxVersions": 1}}"#);
    cells.insert([-3, -2, -1].map(|time| ["k".into(), "q".into(), Value::Int(time)]));
    let sweep = Command::Sweep(cells.find(0, FIRST_TASK, batches_of(2)).unwrap().sweep);
    record(&mut story, "sweep among a cell's versions", &sweep, &mut cells.tablets[0]);

    record_a_build(&mut story);
    record_scripts(&mut story);
    record_commits(&mut story);

    if std::env::var_os("UPDATE_GOLDENFILES").is_some() {
        return std::fs::write("src/tablet/tests/formats.golden", story).unwrap();
    }
    assert!(story == include_str!("formats.golden"), "the formats are now:\n{story}");
}

#[test]
fn a_command_of_a_later_format_stops_the_replica() {
    let mut tablet = Tablet::empty();
    let retire_in_format_2 = Bytes::from_static(&[0x08, 0x02, 0x18, 0x01]);
    let result =
        tablet.machine.apply(tablet.at, &retire_in_format_2, &mut Batch::new(&tablet.stored));
    assert!(matches!(result, Err(StorageError::Undecodable(_))));
}

#[test]
fn a_zones_rules_travel_only_with_expressions() {
    let mut table = every_type();
    table.context.zone = Zone::parse("America/New_York").unwrap();
    for (name, operation) in writes(&table) {
        let write = table.request(vec![operation]);
        let has_expressions = write.exprs().next().is_some();
        let bytes = Command::Write(write).encode().unwrap().bytes.len();
        assert_eq!(bytes > table.context.zone.rules().len(), has_expressions, "{name}");
    }
}
