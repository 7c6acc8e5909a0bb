//! Whole tasks against plain models, which know lists of rows and nothing of keys or bytes.

use cluster_config::Timestamp;
use fastrand::Rng;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span};
use ttl::calendar::{DAY, MINUTE, SECOND};
use ttl::{Budget, Counters, Fence, TaskId, Unit, Zone};

use super::harness::*;
use super::random::{self, CLOCKS_GO_BACK, pick};
use crate::expr::Function;
use crate::schema::{ColumnDefinition, EpochUnit, TtlOptions, TtlRule};
use crate::tablet::*;
use crate::value::{ColumnType, Value};

/// The kinds of TTL column.
const CLOCKS: [(ColumnType, Option<EpochUnit>); 4] = [
    (ColumnType::Timestamp(6), None),
    (ColumnType::DateTime(0), None),
    (ColumnType::BIGINT, Some(EpochUnit::Seconds)),
    (ColumnType::BIGINT_UNSIGNED, Some(EpochUnit::Millis)),
];

fn budget(random: &mut Rng) -> Budget {
    let mut size = || pick(random, &[1, 2, 3, 7, 1000]);
    Budget { scanned_max: size(), deleted_max: size() }
}

/// The expiry rule, in a calendar library's terms.
fn is_expired(value: &Value, rule: &TtlRule, zone: &TimeZone, now: Timestamp) -> bool {
    let at = |micros| jiff::Timestamp::from_microsecond(micros).unwrap();
    let later = |wall| zone.to_ambiguous_timestamp(wall).later().unwrap();
    let (start, is_wall_time) = match *value {
        Value::Timestamp(micros, _) => (at(micros), false),
        Value::DateTime(micros, _) => (at(micros), true),
        Value::Int(seconds @ 0..) => (at(seconds * SECOND), false),
        Value::UInt(millis @ ..0x7fff_ffff_ffff) => (at(millis as i64 * 1000), false),
        _ => return false,
    };
    let wall =
        if is_wall_time { TimeZone::UTC.to_datetime(start) } else { zone.to_datetime(start) };
    let instant = if is_wall_time { later(wall) } else { start };
    let amount = rule.amount as i64;
    let length = |seconds: i64| SignedDuration::from_secs(amount * seconds);
    let both = |length: SignedDuration| (instant + length).max(later(wall + length));
    let within_a_day = |length| if is_wall_time { both(length) } else { instant + length };
    let expiry = match rule.unit {
        Unit::Second => within_a_day(length(1)),
        Unit::Minute => within_a_day(length(60)),
        Unit::Hour => within_a_day(length(3600)),
        Unit::Day if is_wall_time => later(wall + length(86_400)),
        Unit::Day => both(length(86_400)),
        Unit::Month => later(wall + Span::new().months(amount)),
        Unit::Year => later(wall + Span::new().years(amount)),
    };
    expiry <= at(now.0)
}

/// A value for the column of `rule` that expires near the change of the clocks, or never.
fn clock_value(random: &mut Rng, rule: &TtlRule) -> Value {
    let days = match rule.unit {
        Unit::Day => 1,
        Unit::Month => 31,
        Unit::Year => 366,
        _ => 0,
    };
    let micros =
        CLOCKS_GO_BACK - rule.amount as i64 * days * DAY + random.i64(-24..=24) * 30 * MINUTE;
    match (rule.epoch, random.u8(..12)) {
        (_, 0) => Value::Null,
        (Some(EpochUnit::Seconds), 1) => Value::Int(-1),
        (Some(EpochUnit::Millis), 1) => Value::UInt(u64::MAX),
        (Some(EpochUnit::Seconds), _) => Value::Int(micros / SECOND),
        (Some(EpochUnit::Millis), _) => Value::Int(micros / 1000),
        (None, _) => Value::Timestamp(micros + pick(random, &[0, 0, 1]), 6),
    }
}

struct Case {
    table: Table,
    /// Those of the table's last columns.
    rules: Vec<TtlRule>,
    zone: Zone,
}

impl Case {
    fn new(random: &mut Rng) -> Self {
        let (mut table, zone) = (random::table(random), random::zone(random));
        let mut rules = Vec::new();
        for column in (0..random.usize(1..=2)).map(|n| format!("clock{n}")) {
            let (column_type, epoch) = pick(random, &CLOCKS);
            table.columns.push(ColumnDefinition::new(&column, column_type));
            rules.push(TtlRule {
                column,
                epoch,
                amount: random.u64(..3),
                unit: pick(random, &Unit::ALL),
            });
        }
        let time_zone = Some(zone.name().to_owned());
        table.ttl = TtlOptions { rules: Some(rules.clone()), time_zone, ..TtlOptions::default() };
        let mut case = Self { table: Table::new(table), rules, zone };
        case.table.context.now = Timestamp(CLOCKS_GO_BACK + random.i64(-4..=4) * 30 * MINUTE);
        case.write_some(random, 60);
        case
    }

    fn write_some(&mut self, random: &mut Rng, count: usize) {
        let columns = &self.table.schema.columns;
        let plain = &columns[..columns.len() - self.rules.len()];
        let mut row = || {
            let mut row: Vec<_> =
                plain.iter().map(|c| random::stored_value(random, c.column_type)).collect();
            row.extend(self.rules.iter().map(|rule| clock_value(random, rule)));
            row
        };
        let rows: Vec<_> = (0..count).map(|_| row()).collect();
        self.table.put(rows, OnDuplicate::Replace).unwrap();
    }

    fn live(&self, rows: &[Vec<Value>]) -> Vec<Vec<Value>> {
        let is_live = |row: &&Vec<Value>| {
            let mut clocks = row.iter().rev().zip(self.rules.iter().rev());
            !clocks
                .any(|(v, rule)| is_expired(v, rule, self.zone.time_zone(), self.table.context.now))
        };
        rows.iter().filter(is_live).cloned().collect()
    }
}

#[test]
fn a_task_deletes_and_a_read_hides_exactly_the_expired_rows() {
    let (mut total_expired, mut total_rows) = (0, 0);
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let mut case = Case::new(random);
        // The session's zone never counts.
        case.table.context.zone = random::zone(random);
        let all = case.table.select(None);
        let live = case.live(&all);

        case.table.visibility = Visibility::HideExpired;
        assert_eq!(case.table.select(None), live, "seed {seed}");
        case.table.visibility = Visibility::ShowExpired;

        if random.bool() {
            case.table.restart();
        }
        let counters = case.table.run_task(FIRST_TASK, budget(random));
        assert_eq!(case.table.select(None), live, "seed {seed}");
        let (rows, expired) = (all.len() as u64, (all.len() - live.len()) as u64);
        assert_eq!((counters.expired, counters.surplus_versions), (expired, 0), "seed {seed}");
        assert!((expired..=rows).contains(&counters.scanned), "seed {seed}");
        (total_expired, total_rows) = (total_expired + expired, total_rows + rows);
    }
    assert!(
        (30..80).contains(&(100 * total_expired / total_rows)),
        "{total_expired} of {total_rows}"
    );
}

#[test]
fn writes_between_search_and_apply_cost_no_live_row_and_no_count() {
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let mut case = Case::new(random);
        let mut deleted = 0;
        for partition in 0..case.table.tablets.len() {
            while let Some(found) = case.table.find(partition, FIRST_TASK, budget(random)) {
                let count = random.usize(..2);
                case.write_some(random, count);
                case.table.wait(pick(random, &[0, 0, 0, 1800]));
                let before = case.table.select(None);
                case.table.sweep(partition, found);
                let after = case.table.select(None);
                assert_eq!(case.live(&after), case.live(&before), "seed {seed}");
                deleted += (before.len() - after.len()) as u64;
            }
        }
        let states: Vec<_> = case.table.tablets.iter_mut().map(Tablet::state).collect();
        assert_eq!(states.iter().map(|s| s.progress.counters.expired).sum::<u64>(), deleted);
        assert_eq!(
            states.iter().map(|s| s.rows).sum::<u64>(),
            case.table.select(None).len() as u64
        );
    }
}

/// The tablets check their outlooks and shortlists at each step.
#[test]
fn no_restart_abandoned_task_or_write_hides_a_row_from_later_tasks() {
    for seed in 0..25 {
        let random = &mut Rng::with_seed(seed);
        let mut case = Case::new(random);
        case.write_some(random, 150);
        for task in 1..6 {
            let fence = Fence { task: TaskId(task), ..FIRST_TASK };
            for partition in 0..case.table.tablets.len() {
                while let Some(found) = case.table.next_sweep(partition, fence, batches_of(20)) {
                    let count = random.usize(..4);
                    case.write_some(random, count);
                    match random.u8(..16) {
                        0 => case.table.tablets[partition].restart(),
                        1 => break,
                        2 => continue,
                        3 => case.table.wait(1800),
                        _ => {}
                    }
                    case.table.sweep(partition, found);
                }
            }
            case.table.wait(3600);
        }
        let all = case.table.select(None);
        case.table.run_task(Fence { task: TaskId(6), ..FIRST_TASK }, batches_of(20));
        assert_eq!(case.table.select(None), case.live(&all), "seed {seed}");
    }
}

#[test]
fn an_hbase_task_keeps_exactly_the_newest_live_versions() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        let (time_to_live_s, max_versions) = (random.i64(1..30), random.usize(1..5));
        let mut table = hbase(&format!(
            r#"{{"Hbase": {{"TimeToLive": {time_to_live_s}, "MaxVersions": {max_versions}}}}}"#
        ));
        let now_ms = START.0 / 1000;
        let mut cell = || {
            let mut name = || Value::Bytes(pick(random, &[&b""[..], b"\0", b"\xff"]).to_vec());
            [name(), name(), Value::Int(random.i64(-2..20) * 1000 - now_ms)]
        };
        let cells: Vec<_> = (0..50).map(|_| cell()).collect();
        table.put(cells, OnDuplicate::Ignore).unwrap();

        let all = table.select(None);
        let (mut kept, mut expected) = (Vec::new(), Counters::default());
        for row in &all {
            let newer =
                all.iter().filter(|o| o[..2] == row[..2] && o[2].sort_order(&row[2]).is_lt());
            let too_old = with(2, Function::GreaterOrEqual, time_to_live_s * 1000 - now_ms);
            expected.scanned += 1;
            if newer.count() >= max_versions {
                expected.surplus_versions += 1;
            } else if too_old.accepts(row, &table.context).unwrap() {
                expected.expired += 1;
            } else {
                kept.push(row.clone());
            }
        }
        let census = count_expired(&table.tablets[0].stored, &table.schema, START, &[]).unwrap();
        assert_eq!(
            (census.expired, census.surplus_versions),
            (expected.expired, expected.surplus_versions)
        );
        assert_eq!(table.run_task(FIRST_TASK, budget(random)), expected, "seed {seed}");
        assert_eq!(table.select(None), kept, "seed {seed}");
    }
}
