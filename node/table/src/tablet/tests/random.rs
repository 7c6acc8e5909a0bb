//! Random tables and values, drawn from few enough that they collide and fall on edges.

use fastrand::Rng;
use ttl::Zone;
use ttl::calendar::{DAY, END_OF_TIME, MINUTE, SECOND};

use super::harness::definition;
use crate::schema::{PartitionDefinition, PartitionMethod, TableDefinition};
use crate::value::{Collation, ColumnType, Decimal, IntWidth, Sign, Value};

/// 2024-11-03 06:00:00 UTC, when New York's clocks went back.
pub const CLOCKS_GO_BACK: i64 = 1_730_613_600 * SECOND;

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

pub fn zone(random: &mut Rng) -> Zone {
    let names = ["UTC", "+08:00", "-05:30", "America/New_York", "Australia/Lord_Howe"];
    Zone::parse(pick(random, &names)).unwrap()
}

/// One to three columns. All, some or none are the key, in any order, and some may partition.
pub fn table(random: &mut Rng) -> TableDefinition {
    let types = [
        ColumnType::Int(IntWidth::Tiny, Sign::Signed),
        ColumnType::BIGINT,
        ColumnType::BIGINT_UNSIGNED,
        ColumnType::varchar(3),
        ColumnType::VarChar(3, Collation::Bin),
        ColumnType::Char(2, Collation::GeneralCi),
        ColumnType::VarBinary(3),
        ColumnType::DateTime(0),
        ColumnType::Timestamp(6),
        ColumnType::decimal(3, 0),
        ColumnType::decimal(25, 1),
        ColumnType::Float,
        ColumnType::Double,
        ColumnType::Bit(8),
        ColumnType::Binary(2),
        ColumnType::Date,
        ColumnType::Time(0),
    ];
    let names = &["a", "b", "c"][..random.usize(1..=3)];
    let columns: Vec<_> = names.iter().map(|&name| (name, pick(random, &types))).collect();
    let mut table = definition(&columns, random.usize(..=columns.len()));
    random.shuffle(&mut table.primary_key);

    let mut by =
        columns[..if table.primary_key.is_empty() { 1 } else { table.primary_key.len() }].to_vec();
    random.shuffle(&mut by);
    by.truncate(random.usize(1..=by.len()));
    let hashes = matches!(by[..], [(_, ColumnType::Int(..))]) && random.bool();
    table.partitioning = random.bool().then(|| PartitionDefinition {
        method: if hashes { PartitionMethod::Hash } else { PartitionMethod::Key },
        columns: by.iter().map(|(name, _)| name.to_string()).collect(),
        count: random.u64(1..5),
    });
    table
}

/// Of the kind that suits `column_type`, but perhaps too large, too long or too precise for it.
pub fn value_like(random: &mut Rng, column_type: ColumnType) -> Value {
    match column_type {
        _ if column_type.is_number() => number(random),
        _ if column_type.is_string() => string(random),
        _ => time(random),
    }
}

pub fn any_value(random: &mut Rng) -> Value {
    pick(random, &[number, number, string, string, time, |_: &mut Rng| Value::Null])(random)
}

/// One that a column of `column_type` holds.
pub fn stored_value(random: &mut Rng, column_type: ColumnType) -> Value {
    let mut attempt = || column_type.store(value_like(random, column_type), "c", &Zone::utc());
    std::iter::repeat_with(&mut attempt).find_map(Result::ok).unwrap()
}

fn number(random: &mut Rng) -> Value {
    let edges =
        [0, 0, 0, 127, -128, 256, 1 << 53, i64::MAX.into(), i64::MIN.into(), u64::MAX.into()];
    let whole: i128 = pick(random, &edges) + random.i128(-2..=2);
    let with_half = Decimal::new(whole * 10 + 5, 1);
    let integer = Sign::Signed.value(whole).or(Sign::Unsigned.value(whole));
    match random.u8(..9) {
        0 => Value::Decimal(with_half),
        1 => Value::Double(whole as f64 + pick(random, &[0.0, 0.5])),
        2 => whole.to_string().into(),
        3 => with_half.to_string().into(),
        _ => integer.unwrap_or(Decimal::new(whole, 0).into()),
    }
}

fn string(random: &mut Rng) -> Value {
    let length = pick(random, &[0, 1, 1, 1, 2, 2, 3, 4]);
    if random.u8(..5) == 0 {
        return Value::Bytes(
            (0..length).map(|_| pick(random, &[0, 1, b' ', b'a', 0xff])).collect(),
        );
    }
    let alphabet = ['\0', '\t', ' ', ' ', '1', 'a', 'A', 'á', 'b', '%', '_', '😀'];
    let text = (0..length).map(|_| pick(random, &alphabet)).collect();
    Value::Text(text, if random.u8(..5) == 0 { Collation::Bin } else { Collation::GeneralCi })
}

fn time(random: &mut Rng) -> Value {
    let micros = match random.u8(..12) {
        0 => END_OF_TIME - pick(random, &[1, SECOND, 60 * MINUTE]),
        1 => random.i64(-1..=1) * SECOND,
        _ => CLOCKS_GO_BACK + random.i64(-12..=2) * 30 * MINUTE + pick(random, &[0, 0, 0, 1]),
    };
    match random.u8(..20) {
        0 => "0000-00-00".into(),
        1 => Value::Time(micros.rem_euclid(DAY), 6),
        2 | 3 => Value::Date(micros - micros.rem_euclid(DAY)),
        4..10 => Value::Timestamp(micros, 6),
        10..15 => Value::DateTime(micros, 6),
        _ => Value::DateTime(micros, 6).excerpt(&Zone::utc()).into(),
    }
}
