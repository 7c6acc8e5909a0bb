//! Random writes among added, dropped and converted columns, against rows that name their values.

use std::collections::BTreeMap;

use fastrand::Rng;
use ttl::Zone;

use super::harness::*;
use crate::expr::{Expr, Function};
use crate::schema::*;
use crate::tablet::*;
use crate::value::{ColumnType, Value};

struct World {
    table: Table,
    random: Rng,
    /// By key. A row has a value for each column that it was given one for.
    rows: BTreeMap<i64, BTreeMap<String, i64>>,
    /// Of every column that there has been. No name is used twice.
    defaults: BTreeMap<String, i64>,
    build: Option<Endings>,
    conversions: u32,
}

impl World {
    fn new(seed: u64) -> Self {
        let mut table = Table::new(definition(&[("k", ColumnType::INT)], 1));
        table.tablets[0].machine.step_rows = 2;
        let (random, rows, defaults) = (Rng::with_seed(seed), BTreeMap::new(), BTreeMap::new());
        Self { table, random, rows, defaults, build: None, conversions: 0 }
    }

    /// Every column holds numbers, whatever its type.
    fn write(&mut self) {
        let (key, columns) = (self.random.i64(0..9), self.table.schema.columns.clone());
        let others = columns[1..].iter().map(|it| (it.name.clone(), self.random.i64(0..99)));
        let others: Vec<_> = others.collect();
        let at = self.random.usize(..=others.len());
        if let Some((name, value)) = others.get(at) {
            let assignment = set(at + 1, Expr::literal(*value));
            match self.table.update(Some(with(0, Function::Equal, key)), &[assignment]) {
                Ok(_) => drop(self.rows.get_mut(&key).map(|row| row.insert(name.clone(), *value))),
                Err(error) => assert_eq!(error.code.0, 1062),
            }
        } else {
            let values = [key].into_iter().chain(others.iter().map(|it| it.1)).map(Value::Int);
            match self.table.put([values], OnDuplicate::Refuse) {
                Ok(_) => drop(self.rows.insert(key, others.into_iter().collect())),
                Err(error) => assert_eq!(error.code.0, 1062),
            }
        }
    }

    fn action(&mut self) -> Vec<Alteration> {
        let of = if self.random.bool() { ColumnType::INT } else { ColumnType::varchar(2) };
        let columns = &self.table.schema.columns;
        match columns.get(self.random.usize(1..5)).map(|column| column.name.clone()) {
            Some(name) if self.random.u8(..3) == 0 => vec![Alteration::DropColumn(name)],
            Some(name) => {
                vec![Alteration::ChangeColumn(name.clone(), ColumnDefinition::new(name, of), None)]
            }
            None => {
                let (name, value) = (format!("c{}", self.defaults.len()), self.random.i64(0..99));
                self.defaults.insert(name.clone(), value);
                let default = Some(ColumnDefault::Value(Value::Int(value)));
                let column = ColumnDefinition { default, ..ColumnDefinition::new(&name, of) };
                let index = Alteration::AddIndex(IndexDefinition::of([name], self.random.bool()));
                let index = (self.random.u8(..3) == 0).then_some(index);
                [Alteration::AddColumn(column, None)].into_iter().chain(index).collect()
            }
        }
    }

    fn alter(&mut self) {
        let actions = (0..self.random.u8(1..4)).flat_map(|_| self.action()).collect();
        let schema = self.table.schema.clone();
        let next = schema.altered(&Alteration::Several(actions), &self.table.context, &Zone::utc());
        // It may name a column twice, or convert one that is indexed.
        let Ok(mut next) = next else { return };
        if next.is_building() {
            let (interim, endings) = schema.stages(&next).unwrap();
            (next, self.build) = (interim, Some(endings));
        }
        self.table.install(next.into());
    }

    /// Does what the table's job would do next, or else starts another.
    fn advance(&mut self) {
        let verdict = self.table.step(0);
        if verdict == Ok(Reply::Unfinished) {
            return;
        }
        if let Some(endings) = self.build.take() {
            self.table.install(if verdict.is_ok() { endings.proved } else { endings.refused });
        } else if let Some(last) = self.table.schema.after_conversions() {
            self.conversions += 1;
            self.table.install(last.into());
        } else {
            self.alter();
        }
    }

    fn check(&mut self) {
        let schema = self.table.schema.clone();
        let shown = |(key, row): (&i64, &BTreeMap<String, i64>)| {
            let value = |it: &Column| *row.get(&it.name).unwrap_or(&self.defaults[&it.name]);
            let values = [*key].into_iter().chain(schema.columns[1..].iter().map(value));
            Vec::from_iter(values.map(|value| value.to_string())).join(",")
        };
        let expected: Vec<_> = self.rows.iter().map(shown).collect();
        assert_eq!(self.table.shown(), expected);
        assert_eq!(self.table.audit(), [""; 0]);
    }
}

#[test]
fn no_value_is_lost_at_any_stage_of_an_alteration() {
    let mut conversions = 0;
    for seed in 0..20 {
        println!("seed {seed}");
        let mut world = World::new(seed);
        for _ in 0..200 {
            if world.random.bool() {
                world.write()
            } else {
                world.advance()
            }
            world.check();
        }
        conversions += world.conversions;
    }
    assert!(conversions > 20, "only {conversions} conversions");
}
