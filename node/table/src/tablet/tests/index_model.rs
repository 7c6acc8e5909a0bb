//! Random writes, sweeps and builds, against a list of rows that has no indexes at all.

use fastrand::Rng;
use ttl::{Fence, TaskId, Unit, Zone};

use super::harness::*;
use super::random::pick;
use crate::Result;
use crate::expr::{Expr, Function};
use crate::schema::*;
use crate::tablet::*;
use crate::value::{ColumnType, Value};

const LIFE_S: i64 = 10;
const NAMES: [&str; 4] = ["k", "u", "s", "at"];
const AT: usize = 3;

type Row = Vec<Value>;

struct World {
    table: Table,
    random: Rng,
    /// Those that can be seen.
    rows: Vec<Row>,
    build: Option<Endings>,
    tasks: u64,
    /// How many builds were proved, and refused.
    verdicts: [u32; 2],
}

impl World {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let types =
            [ColumnType::INT, ColumnType::INT, ColumnType::varchar(3), ColumnType::Timestamp(6)];
        let mut table =
            definition(&Vec::from_iter(NAMES.into_iter().zip(types)), random.usize(..2));
        table.ttl = expiring("at", LIFE_S as u64, Unit::Second);
        table.ttl.hide = Some(random.bool());
        table.indexes = (0..random.u8(..3)).map(|_| index(&mut random)).collect();
        let mut table = Table::new(table);
        table.tablets[0].machine.step_rows = 2;
        Self { table, random, rows: Vec::new(), build: None, tasks: 0, verdicts: [0; 2] }
    }

    fn value(&mut self, column: usize) -> Value {
        match column {
            0 => self.random.i64(0..12).into(),
            _ if self.random.u8(..5) == 0 => Value::Null,
            1 => self.random.i64(-8..8).into(),
            2 => pick(&mut self.random, &["a", "A ", "ab", "abc", "ABd", "b", "é", ""]).into(),
            _ => self.table.context.now.into(),
        }
    }

    /// The places in `rows` of those that share a key with `row`, in the order of the keys.
    fn rivals(schema: &Schema, rows: &[Row], row: &Row) -> Vec<usize> {
        let primary =
            Some(Vec::from_iter(schema.primary_key.iter().copied().map(IndexPart::whole)));
        let unique = schema.ready_indexes().filter(|it| it.unique).map(|it| it.parts.clone());
        let mut rivals = Vec::new();
        for parts in primary.filter(|parts| !parts.is_empty()).into_iter().chain(unique) {
            let is_same = |other: &Row, part: &IndexPart| {
                let [one, other] = [row, other].map(|row| match (&row[part.column], part.prefix) {
                    (Value::Text(text, _), Some(chars)) => {
                        format!("{text:.0$}", chars as usize).into()
                    }
                    (value, _) => value.clone(),
                });
                !one.is_null() && !other.is_null() && one.sort_order(&other).is_eq()
            };
            let found = rows.iter().position(|other| parts.iter().all(|part| is_same(other, part)));
            rivals.extend(found.filter(|at| !rivals.contains(at)));
        }
        rivals
    }

    /// False if the change makes a duplicate.
    fn change(&self, rows: &mut Vec<Row>, at: usize, column: usize, value: &Value) -> bool {
        let mut row = rows.remove(at);
        row[column] = value.clone();
        let is_free = Self::rivals(&self.table.schema, rows, &row).is_empty();
        rows.insert(at, row);
        is_free
    }

    fn write(&mut self) {
        let row: Row = (0..NAMES.len()).map(|column| self.value(column)).collect();
        let column = self.random.usize(..NAMES.len());
        let (value, mut rows) = (self.value(column), self.rows.clone());
        let assignment = set(column, Expr::Literal(value.clone()));
        let rivals = Self::rivals(&self.table.schema, &rows, &row);
        let chosen: Vec<_> = (0..rows.len()).filter(|&at| rows[at][0] == row[0]).collect();
        let filter = Some(with(0, Function::Equal, row[0].clone()));

        let modes = [OnDuplicate::Refuse, OnDuplicate::Ignore, OnDuplicate::Replace];
        let modes = [&modes[..], &[OnDuplicate::Update(vec![assignment.clone()])]].concat();
        let mut uncounted = 0;
        let (result, is_allowed) = match (self.random.u8(..8), pick(&mut self.random, &modes)) {
            (0, _) => {
                rows.retain(|other| other[0] != row[0]);
                let deletes = self.table.matching(filter).map(|rows| Operation::Delete { rows });
                (self.table.write(deletes.collect()), true)
            }
            (1 | 2, _) => {
                let is_allowed =
                    chosen.iter().all(|&at| self.change(&mut rows, at, column, &value));
                (self.table.update(filter, &[assignment]), is_allowed)
            }
            (_, mode) => {
                let is_allowed = match (&mode, rivals.first()) {
                    (OnDuplicate::Replace, _) | (_, None) => {
                        let schema = &self.table.schema;
                        let keys = schema.ready_indexes().filter(|it| it.unique).count();
                        let has_one_key = keys + schema.primary_key.len() == 1;
                        let is_alike = rivals.first().is_some_and(|&at| rows[at] == row);
                        uncounted = u64::from(has_one_key && is_alike);
                        let kept = (0..rows.len()).filter(|at| !rivals.contains(at));
                        rows = kept.map(|at| rows[at].clone()).chain([row.clone()]).collect();
                        true
                    }
                    (OnDuplicate::Update(_), Some(&at)) => {
                        self.change(&mut rows, at, column, &value)
                    }
                    _ => mode == OnDuplicate::Ignore,
                };
                (self.table.put([row], mode), is_allowed)
            }
        };
        let result = result.map(|it| Outcome { deleted: it.deleted + uncounted, ..it });
        self.settle(result, is_allowed.then_some(rows));
    }

    /// An index that is being built may refuse a write, but must not change what one does.
    fn settle(&mut self, result: Result<Outcome>, expected: Option<Vec<Row>>) {
        match (result, expected) {
            (Ok(outcome), Some(rows)) => {
                assert_eq!(
                    self.rows.len() as u64 + outcome.inserted - outcome.deleted,
                    rows.len() as u64
                );
                self.rows = rows;
            }
            (Ok(_), None) => panic!("a duplicate was let in"),
            (Err(error), expected) => {
                assert_eq!(error.code.0, 1062);
                assert!(expected.is_none() || self.build.is_some(), "{error}");
            }
        }
    }

    fn alter(&mut self) {
        let schema = self.table.schema.clone();
        let alteration = match schema.indexes.get(self.random.usize(..3)) {
            Some(index) => Alteration::DropIndex(index.name.clone()),
            None => Alteration::AddIndex(index(&mut self.random)),
        };
        let mut next = schema.altered(&alteration, &self.table.context, &Zone::utc()).unwrap();
        if next.is_building() {
            let (interim, endings) = schema.stages(&next).unwrap();
            (next, self.build) = (interim, Some(endings));
        }
        self.table.install(next.into());
    }

    fn step(&mut self) {
        let result = self.table.step(0);
        let Some(endings) = self.build.take_if(|_| result != Ok(Reply::Unfinished)) else { return };
        let rivals_of = |at| Self::rivals(&endings.proved, &self.rows[..at], &self.rows[at]);
        let has_duplicates = (0..self.rows.len()).any(|at| !rivals_of(at).is_empty());
        assert_eq!(result.as_ref().err().map(|it| it.code.0), has_duplicates.then_some(1062));
        self.verdicts[usize::from(has_duplicates)] += 1;
        self.table.install(if has_duplicates { endings.refused } else { endings.proved });
    }

    fn forget_expired(&mut self) {
        let born_by = self.table.context.now.0 - LIFE_S * ttl::calendar::SECOND;
        self.rows.retain(|row| !matches!(row[AT], Value::Timestamp(at, _) if at <= born_by));
    }

    fn turn(&mut self) {
        match self.random.u8(..20) {
            0 if self.build.is_none() => self.alter(),
            1..=3 => self.step(),
            4 | 5 => {
                self.table.wait(2);
                if self.table.schema.ttl.as_ref().unwrap().hide {
                    self.forget_expired();
                }
            }
            6 if self.random.bool() => {
                self.tasks += 1;
                self.table
                    .run_task(Fence { task: TaskId(self.tasks), ..FIRST_TASK }, batches_of(3));
                self.forget_expired();
            }
            _ => self.write(),
        }
    }

    fn check(&mut self) {
        let sorted = |rows: &[Row]| {
            let mut rows: Vec<_> = rows.iter().map(|row| format!("{row:?}")).collect();
            rows.sort();
            rows
        };
        assert_eq!(sorted(&self.table.select(None)), sorted(&self.rows));
        assert_eq!(self.table.audit(), [""; 0]);
    }
}

fn index(random: &mut Rng) -> IndexDefinition {
    let columns = pick(random, &[&["u"][..], &["s"], &["s", "u"], &["u", "k"], &["at"]]);
    let mut index = IndexDefinition::of(columns.iter().copied(), random.bool());
    index.parts[0].prefix = (columns[0] == "s" && random.bool()).then_some(2);
    index
}

#[test]
fn indexes_keep_in_step_with_their_rows() {
    let mut verdicts = [0; 2];
    for seed in 0..60 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for _ in 0..200 {
            world.turn();
            world.check();
        }
        verdicts = [0, 1].map(|at| verdicts[at] + world.verdicts[at]);
    }
    assert!(verdicts.iter().all(|&count| count > 10), "builds proved and refused: {verdicts:?}");
}
