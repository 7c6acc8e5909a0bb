//! Rows that leave a tablet for a backup, and enter another.

use cluster_config::Timestamp;
use ttl::Unit;

use super::harness::*;
use crate::codec::key;
use crate::expr::Function;
use crate::schema::{IndexDefinition, TableDefinition};
use crate::tablet::*;
use crate::value::{ColumnType, Value};
use crate::{Code, Result};

const ROWS: i64 = 2000;

/// It has no primary key. Each row is in `indexes` indexes, and expires a second after `START`.
fn table(indexes: usize) -> Table {
    let text = ColumnType::varchar(500);
    let columns = [("n", ColumnType::INT), ("s", text), ("c", ColumnType::Timestamp(0))];
    let mut table = definition(&columns, 0);
    table.columns[0].auto_increment = true;
    table.indexes = vec![IndexDefinition::of(["s"], false); indexes];
    table.indexes.push(IndexDefinition::of(["n"], true));
    let mut table = Table::new(TableDefinition { ttl: expiring("c", 1, Unit::Second), ..table });
    table.insert((1..=ROWS).rev().map(|n| [n.into(), format!("{n:400}").into(), START.into()]));
    table
}

fn export(table: &mut Table) -> Vec<Load> {
    let (mut export, mut loads) = (Export::default(), Vec::new());
    let (hidden_keys, mut first) = (table.tablets[0].state().hidden_keys, 0);
    while let Some(block) = export.next_block(&table.tablets[0].stored, &table.schema).unwrap() {
        loads.push(Load { first, block, hidden_keys });
        first = export.rows;
    }
    assert_eq!((export.rows, export.highest_id), (ROWS as u64, ROWS as u64));
    loads
}

fn send(table: &mut Table, load: &Load) -> Result<u64> {
    match table.tablets[0].apply(&Command::Load(load.clone()), Timestamp(0))? {
        Reply::Loaded(rows) => Ok(rows),
        reply => panic!("a load was answered with {reply:?}"),
    }
}

fn blank_like(table: &Table) -> Table {
    Table::of((*table.schema).clone())
}

#[test]
fn a_restored_tablet_has_its_rows_indexes_and_expiries_and_takes_more() {
    let mut original = table(20);
    let (loads, mut copy, mut entries) = (export(&mut original), blank_like(&original), 0);
    for load in &loads {
        entries += 1;
        while send(&mut copy, load).unwrap() < load.first + u64::from(load.block.rows) {
            entries += 1;
            copy.restart();
        }
    }
    assert!(loads.len() > 1 && entries > loads.len(), "no entry stopped short of its block's end");
    assert_eq!(copy.select(None), original.select(None));
    assert_eq!(copy.audit(), [""; 0]);
    let first_row = copy.tablets[0].stored.iter().find(|(key, _)| key::is_row(key)).unwrap();
    assert_eq!(first_row.1[0], 2, "the index of the first load");

    copy.insert([[Value::Int(ROWS + 1)]]);
    copy.wait(1);
    assert_eq!(copy.run_task(FIRST_TASK, batches_of(700)).deleted(), ROWS as u64);
    assert_eq!(copy.select(None).len(), 1);
}

#[test]
fn a_load_that_comes_late_brings_no_row_back_and_one_that_comes_early_is_refused() {
    let mut original = table(0);
    let (loads, mut copy) = (export(&mut original), blank_like(&original));
    assert_eq!(send(&mut copy, &loads[1]).unwrap_err().code, Code::BAD_BACKUP);
    assert!(loads.iter().all(|load| send(&mut copy, load).is_ok()));
    let all = copy.matching(Some(with(0, Function::Greater, 0_i64)));
    copy.write(all.map(|rows| Operation::Delete { rows }).collect()).unwrap();
    copy.restart();
    assert!(loads.iter().all(|load| send(&mut copy, load) == Ok(ROWS as u64)));
    assert_eq!((copy.select(None).len(), copy.audit().len()), (0, 0));
}

#[test]
fn bytes_that_are_no_rows_are_refused_and_stop_no_replica() {
    let mut original = table(1);
    let (sound, mut refused) = (export(&mut original).swap_remove(0), 0);
    let length = sound.block.packed.len() / sound.block.rows as usize * 3;
    for at in (0..60).chain(420..480) {
        let mut packed = sound.block.packed[..length].to_vec();
        packed[at] ^= 0x83;
        let load = Load { block: Block { rows: 2, packed: packed.into() }, ..sound.clone() };
        let mut copy = blank_like(&original);
        let rows = send(&mut copy, &load).inspect_err(|_| refused += 1).unwrap_or(0);
        assert_eq!(copy.select(None).len() as u64, rows);
    }
    assert!((30..120).contains(&refused), "{refused}");
}
