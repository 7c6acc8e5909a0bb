//! A table's tablets without Raft or a disk, and shorthand for schemas and expressions.

use std::sync::Arc;

use cluster_config::Timestamp;
use ttl::calendar::SECOND;
use ttl::{Budget, Counters, Epoch, Fence, Found, Progress, Search, TaskId, Unit, Zone};

pub use super::replica::Tablet;
use crate::Result;
use crate::codec::Keys;
use crate::expr::{Context, Expr, Function};
use crate::schema::*;
use crate::tablet::*;
use crate::value::{ColumnType, Value};

/// 2024-06-01 12:00:00 UTC
pub const START: Timestamp = Timestamp(1_717_243_200 * SECOND);
pub const FIRST_TASK: Fence = Fence { task: TaskId(1), epoch: Epoch(0) };

pub struct Table {
    pub schema: Arc<Schema>,
    pub tablets: Vec<Tablet>,
    pub context: Context,
    pub visibility: Visibility,
}

impl Table {
    pub fn new(definition: TableDefinition) -> Self {
        Self::of(Schema::new(definition, &Zone::utc(), &Zone::utc()).unwrap())
    }

    pub fn of(schema: Schema) -> Self {
        let schema = Arc::new(schema);
        let tablets = (0..schema.partitions()).map(|_| Tablet::empty()).collect();
        let context = Context::new(Zone::utc(), START);
        let mut table = Self { schema, tablets, context, visibility: Visibility::ShowExpired };
        table.install(table.schema.clone());
        table
    }

    pub fn alter(&mut self, alteration: Alteration) {
        self.try_alter(alteration).unwrap();
    }

    /// Does what the catalog and its jobs would.
    pub fn try_alter(&mut self, alteration: Alteration) -> Result<()> {
        let next = self.schema.altered(&alteration, &self.context, &Zone::utc())?;
        if !next.is_building() {
            return self.work_off(next.into());
        }
        let (interim, endings) = self.schema.stages(&next)?;
        let verdict = self.work_off(interim.into());
        self.work_off(if verdict.is_ok() { endings.proved } else { endings.refused })?;
        self.schema.after_conversions().map_or(Ok(()), |last| self.work_off(last.into()))?;
        verdict
    }

    pub fn work_off(&mut self, schema: Arc<Schema>) -> Result<()> {
        for partition in self.install(schema) {
            while self.step(partition)? == Reply::Unfinished {}
        }
        Ok(())
    }

    /// Returns the partitions that need steps.
    pub fn install(&mut self, schema: Arc<Schema>) -> Vec<usize> {
        self.schema = schema.clone();
        let (partitions, command) = (0..schema.partitions(), Command::SetSchema(schema));
        let mut reply = |at: usize| self.tablets[at].apply(&command, Timestamp(0)).unwrap();
        partitions.filter(|&at| reply(at) == Reply::Unfinished).collect()
    }

    pub fn step(&mut self, partition: usize) -> Result<Reply> {
        let step = Command::Step { schema_version: self.schema.version };
        self.tablets[partition].apply(&step, self.context.now)
    }

    /// What is wrong with the indexes.
    pub fn audit(&mut self) -> Vec<String> {
        let audit = |tablet: &mut Tablet| {
            let state = tablet.state();
            audit_indexes(&tablet.stored, &state).unwrap()
        };
        self.tablets.iter_mut().flat_map(audit).collect()
    }

    pub fn wait(&mut self, seconds: i64) {
        self.context.now.0 += seconds * SECOND;
    }

    pub fn request(&self, operations: Vec<Operation>) -> Write {
        Write::new(&self.schema, self.context.clone(), self.visibility, operations)
    }

    pub fn send(&mut self, write: Write) -> Result<Outcome> {
        let mut total = Outcome::default();
        for (partition, write) in write.split() {
            match self.tablets[partition].apply(&Command::Write(write), self.context.now)? {
                Reply::Written(outcome) => total.merge(outcome),
                reply => panic!("a write was answered with {reply:?}"),
            }
        }
        Ok(total)
    }

    pub fn write(&mut self, operations: Vec<Operation>) -> Result<Outcome> {
        self.send(self.request(operations))
    }

    /// Each row gives values for the leading columns.
    pub fn put<R: IntoIterator<Item = Value>>(
        &mut self,
        rows: impl IntoIterator<Item = R>,
        on_duplicate: OnDuplicate,
    ) -> Result<Outcome> {
        let operations = rows.into_iter().map(|row| {
            let row = self.schema.new_row(row.into_iter().enumerate(), &self.context)?;
            Ok(Operation::Insert { row, on_duplicate: on_duplicate.clone() })
        });
        self.write(operations.collect::<Result<_>>()?)
    }

    pub fn insert<R: IntoIterator<Item = Value>>(&mut self, rows: impl IntoIterator<Item = R>) {
        self.put(rows, OnDuplicate::Refuse).unwrap();
    }

    /// A selection in each partition that `filter` needs.
    pub fn matching(&self, filter: Option<Expr>) -> impl Iterator<Item = Selection> + use<> {
        let path = self.schema.access_path(filter.as_ref(), &self.context);
        let selection =
            move |(at, keys)| Selection { filter: filter.clone(), ..Selection::new(at, keys) };
        path.partitions.into_iter().map(selection)
    }

    pub fn update(&mut self, filter: Option<Expr>, set: &[Assignment]) -> Result<Outcome> {
        let update = |rows| Operation::Update { rows, assignments: set.to_vec() };
        self.write(self.matching(filter).map(update).collect())
    }

    pub fn reading(&self, keys: Keys, output: Output) -> ReadRequest {
        ReadRequest::new(&self.schema, self.context.clone(), self.visibility, keys, output)
    }

    pub fn every_column(&self) -> Output {
        Output::Rows((0..self.schema.columns.len()).map(Expr::Column).collect())
    }

    /// By partition, and then by key.
    pub fn select(&mut self, filter: Option<Expr>) -> Vec<Vec<Value>> {
        let mut rows = Vec::new();
        for Selection { partition, keys, filter, .. } in self.matching(filter) {
            let request = ReadRequest { filter, ..self.reading(keys, self.every_column()) };
            let pages = self.tablets[partition].pages(request).unwrap();
            rows.extend(pages.into_iter().flat_map(|page| page.rows));
        }
        rows
    }

    /// Every row, as its values with commas between.
    pub fn shown(&mut self) -> Vec<String> {
        let zone = self.context.zone.clone();
        let shown =
            |row: &[Value]| row.iter().map(|v| v.excerpt(&zone)).collect::<Vec<_>>().join(",");
        self.select(None).iter().map(|row| shown(row)).collect()
    }

    /// Restarts every replica, so that the next task has no shortlist to go by.
    pub fn restart(&mut self) {
        self.tablets.iter_mut().for_each(Tablet::restart);
    }

    /// As [`Self::next_sweep`], once the pass has been opened.
    pub fn find(&mut self, partition: usize, fence: Fence, budget: Budget) -> Option<Found> {
        let found = self.next_sweep(partition, fence, budget)?;
        if !found.sweep.from.is_empty() {
            return Some(found);
        }
        self.sweep(partition, found);
        self.next_sweep(partition, fence, budget)
    }

    /// What an executor would propose next. `None` once the task has ended in the partition.
    pub fn next_sweep(&mut self, partition: usize, fence: Fence, budget: Budget) -> Option<Found> {
        let tablet = &mut self.tablets[partition];
        let state = tablet.state();
        let search = Search { fence, from: state.progress.start(fence)?.to_vec(), budget };
        Some(
            find_expired(&tablet.stored, &state, tablet.at.index, &search, self.context.now)
                .unwrap(),
        )
    }

    pub fn sweep(&mut self, partition: usize, found: Found) -> Progress {
        match self.tablets[partition].apply(&Command::Sweep(found.sweep), self.context.now) {
            Ok(Reply::Progress(progress)) => progress,
            reply => panic!("a sweep was answered with {reply:?}"),
        }
    }

    pub fn run_task(&mut self, fence: Fence, budget: Budget) -> Counters {
        let mut total = Counters::default();
        for partition in 0..self.tablets.len() {
            while let Some(found) = self.find(partition, fence, budget) {
                self.sweep(partition, found);
            }
            total += self.tablets[partition].state().progress.counters;
        }
        total
    }
}

pub fn batches_of(rows: u64) -> Budget {
    Budget { scanned_max: rows, deleted_max: rows }
}

/// The first `key_columns` are the primary key.
pub fn definition(columns: &[(&str, ColumnType)], key_columns: usize) -> TableDefinition {
    TableDefinition {
        columns: columns.iter().map(|&(name, of)| ColumnDefinition::new(name, of)).collect(),
        primary_key: columns[..key_columns].iter().map(|(name, _)| name.to_string()).collect(),
        ..TableDefinition::default()
    }
}

pub fn partitioned(
    method: PartitionMethod,
    column: &str,
    count: u64,
) -> Option<PartitionDefinition> {
    Some(PartitionDefinition { method, columns: vec![column.into()], count })
}

pub fn expiring(column: &str, amount: u64, unit: Unit) -> TtlOptions {
    let rule = TtlRule { column: column.into(), epoch: None, amount, unit };
    TtlOptions { rules: Some(vec![rule]), ..TtlOptions::default() }
}

/// `(k VARCHAR PRIMARY KEY, n INT DEFAULT 7, s VARCHAR DEFAULT 'd', touched TIMESTAMP)`, whose
/// rows live for 10 s after their last change.
pub fn sessions() -> Table {
    let text = ColumnType::varchar(10);
    let columns =
        [("k", text), ("n", ColumnType::INT), ("s", text), ("touched", ColumnType::Timestamp(0))];
    let mut table = definition(&columns, 1);
    table.columns[1].default = Some(ColumnDefault::Value(Value::Int(7)));
    table.columns[2].default = Some(ColumnDefault::Value("d".into()));
    table.columns[3].default = Some(ColumnDefault::Now(0));
    table.columns[3].on_update_now = Some(0);
    Table::new(TableDefinition { ttl: expiring("touched", 10, Unit::Second), ..table })
}

pub fn hbase(attributes: &str) -> Table {
    let bytes = ColumnType::VarBinary(16);
    let table =
        definition(&[("K", bytes), ("Q", bytes), ("T", ColumnType::BIGINT), ("V", bytes)], 3);
    let ttl = TtlOptions { kv_attributes: Some(attributes.into()), ..TtlOptions::default() };
    Table::new(TableDefinition { ttl, ..table })
}

/// `column <function> value`
pub fn with(column: usize, function: Function, value: impl Into<Value>) -> Expr {
    Expr::call(function, [Expr::Column(column), Expr::literal(value)])
}

pub fn set(column: usize, value: Expr) -> Assignment {
    Assignment { column, value }
}

pub fn code<T: std::fmt::Debug>(result: Result<T>) -> u16 {
    result.unwrap_err().code.0
}
