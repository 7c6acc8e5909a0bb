//! Operations: a key, and the columns to read or write.

use table::access::Rights;
use table::catalog::Table;
use table::cluster::{Mutation, RowCall};
use table::tablet::{Cells, Verb};

use super::value::value;
use super::{Heading, column, selected};
use crate::Answer;
use crate::wire::{self, CHECK_NOT_EXISTS, Entity, Operation, OperationType, ResultCode};

/// A get that names no column reads all, so a small batch could ask for very many.
const BATCH_COLUMNS_MAX: usize = 1 << 20;

/// With the headings of the row that it returns.
pub fn row_call(
    table: &Table,
    Operation { kind, entity }: &Operation,
    returns_entity: bool,
) -> Answer<(RowCall, Vec<Heading>)> {
    let verb = verb(*kind)?;
    let mut cells = key(table, verb, entity)?;
    if !matches!(verb, Verb::Get | Verb::Delete) {
        add_properties(table, entity, &mut cells)?;
    }
    let returns_sums = returns_entity && verb.accumulates();
    let (columns, headings) = match verb == Verb::Get || returns_sums {
        true => selected(table, &Vec::from_iter(entity.properties.iter().map(|(name, _)| name)))?,
        false => Default::default(),
    };
    Ok((RowCall { verb, cells, columns }, headings))
}

pub fn row_calls(
    table: &Table,
    operations: &[Operation],
    returns_entity: bool,
) -> Answer<(Vec<RowCall>, Vec<Vec<Heading>>)> {
    let mut columns = 0;
    let calls = operations.iter().map(|operation| {
        let (call, headings) = row_call(table, operation, returns_entity)?;
        columns += headings.len();
        if columns > BATCH_COLUMNS_MAX {
            let message = format!("A batch may return {BATCH_COLUMNS_MAX} values");
            return Err(ResultCode::TOO_LARGE.because(message));
        }
        Ok((call, headings))
    });
    calls.collect()
}

pub fn mutation(table: &Table, asked: &wire::Mutation) -> Answer<Mutation> {
    let [Operation { kind, entity }] = &asked.operations.list[..] else {
        return Err(ResultCode::INVALID_ARGUMENT.because("A query-and-mutate takes one operation"));
    };
    let verb = verb(*kind)?;
    let is_keyed = matches!(verb, Verb::Insert | Verb::InsertOrUpdate | Verb::Replace);
    let mut cells = if is_keyed { key(table, verb, entity)? } else { Cells::new() };
    match verb {
        Verb::Get => return Err(ResultCode::NOT_SUPPORTED.because("A query-and-mutate must write")),
        Verb::Delete => {}
        _ => add_properties(table, entity, &mut cells)?,
    }
    Ok(match is_keyed {
        true => Mutation::Once { verb, cells, if_any: asked.checks & CHECK_NOT_EXISTS == 0 },
        false => Mutation::Each(verb, cells),
    })
}

/// What the operations need. One of an unknown type is refused later, for that.
pub fn rights<'a>(
    operations: impl IntoIterator<Item = &'a Operation>,
    returns_entity: bool,
) -> Rights {
    let verbs = operations.into_iter().filter_map(|operation| verb(operation.kind).ok());
    let needs = |verb: Verb| {
        Rights::to(verb) | Rights::SELECT.only_if(returns_entity && verb.accumulates())
    };
    verbs.map(needs).collect()
}

fn verb(kind: OperationType) -> Answer<Verb> {
    Ok(match kind {
        OperationType::GET => Verb::Get,
        OperationType::INSERT => Verb::Insert,
        OperationType::DELETE => Verb::Delete,
        OperationType::UPDATE => Verb::Update,
        OperationType::INSERT_OR_UPDATE => Verb::InsertOrUpdate,
        OperationType::REPLACE => Verb::Replace,
        OperationType::INCREMENT => Verb::Increment,
        OperationType::APPEND => Verb::Append,
        OperationType(other) => {
            let message = format!("Ebb does not support operations of type {other}");
            return Err(ResultCode::NOT_SUPPORTED.because(message));
        }
    })
}

/// A write that may insert can leave out the AUTO_INCREMENT column, to have it generated.
fn key(Table { schema, .. }: &Table, verb: Verb, entity: &Entity) -> Answer<Cells> {
    let (given, needed) = (entity.key.len(), schema.primary_key.len());
    let left_out = schema.auto_increment().filter(|_| verb.may_insert() && given < needed);
    let positions = schema.primary_key.iter().filter(|&&position| Some(position) != left_out);
    // A table without a key is refused further on, for that reason.
    if given != positions.clone().count() && needed > 0 {
        return Err(ResultCode::WRONG_KEY_LENGTH.because(format!(
            "Rowkey column count not match, schema rowkey count is '{needed}', input rowkey count \
             is '{given}'"
        )));
    }
    let mut cells = Cells::with_capacity(given + entity.properties.len());
    for (&position, obj) in positions.zip(&entity.key) {
        cells.push((position, value(&schema.columns[position], obj)?));
    }
    Ok(cells)
}

fn add_properties(table: &Table, entity: &Entity, cells: &mut Cells) -> Answer<()> {
    for (name, obj) in &entity.properties {
        let (position, column) = column(table, name)?;
        if table.schema.primary_key.contains(&position) {
            let message =
                format!("mutate rowkey column not supported: '{name}' is in the primary key");
            return Err(ResultCode::NOT_SUPPORTED.because(message));
        }
        if cells.iter().any(|(given, _)| *given == position) {
            return Err(
                ResultCode::INVALID_ARGUMENT.because(format!("Column '{name}' is given twice"))
            );
        }
        cells.push((position, value(column, obj)?));
    }
    Ok(())
}
