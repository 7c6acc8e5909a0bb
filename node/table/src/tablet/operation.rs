//! What a write asks of a tablet, and what it learns.

use std::collections::BTreeMap;

use ttl::{Policy, Zone};

use crate::Error;
use crate::codec::Keys;
use crate::expr::{Context, Expr, WARNINGS_MAX, are_quick};
use crate::schema::{NewRow, Schema};
use crate::value::Value;

/// Operations that a tablet applies in order, all or none.
#[derive(Clone, Debug, PartialEq)]
pub struct Write {
    pub schema_version: u64,
    pub context: Context,
    pub visibility: Visibility,
    pub operations: Vec<Operation>,
    /// The columns to send back from each row that is inserted or updated, as they are afterwards.
    pub returning: Vec<usize>,
    /// SQL's `IGNORE`: an update adjusts a bad value, and passes over a row that would break a
    /// key or a constraint. Each is a warning.
    pub ignore: bool,
}

/// What a request makes of a row that is expired but not yet deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// It is a row like any other, unless its table has `TTL_HIDE`. This is SQL's default.
    ShowExpired,
    /// It is absent.
    HideExpired,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Insert {
        row: NewRow,
        on_duplicate: OnDuplicate,
    },
    /// May change a row's key, but not its partition.
    Update {
        rows: Selection,
        assignments: Vec<Assignment>,
    },
    Delete {
        rows: Selection,
    },
}

/// What an insert does if its key, or one in a unique index, is taken.
#[derive(Clone, Debug, PartialEq)]
pub enum OnDuplicate {
    Refuse,
    Ignore,
    /// Deletes every row that is in the way.
    Replace,
    /// Updates the first row that is in the way.
    Update(Vec<Assignment>),
}

/// Rows of one tablet. All are chosen before any is changed.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection {
    pub partition: usize,
    pub keys: Keys,
    pub filter: Option<Expr>,
    /// Ties, and all rows if this is empty, go in key order.
    pub order: Vec<SortKey>,
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SortKey {
    pub value: Expr,
    pub descending: bool,
}

/// As in MySQL, each assignment sees the ones before it.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub column: usize,
    pub value: Expr,
}

/// Counts of rows, from which each protocol makes its own "affected rows".
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outcome {
    pub inserted: u64,
    /// Includes those that were replaced. As in MySQL, one that was replaced by its like is left
    /// out, if the table has just one unique key.
    pub deleted: u64,
    /// Those that `deleted` leaves out.
    pub replaced_alike: u64,
    /// Found by an update, or by an insert that turned into one.
    pub matched: u64,
    /// Of those matched, the ones that differ afterwards.
    pub changed: u64,
    /// See [`Write::returning`].
    pub rows: Vec<Vec<Value>>,
    /// The highest value that an update has put in the AUTO_INCREMENT column, or 0.
    pub highest_id: u64,
    /// The first few.
    pub warnings: Vec<Error>,
    pub warning_count: u64,
}

impl Write {
    pub fn new(
        schema: &Schema,
        context: Context,
        visibility: Visibility,
        operations: Vec<Operation>,
    ) -> Self {
        let schema_version = schema.version;
        Self {
            schema_version,
            context,
            visibility,
            operations,
            returning: Vec::new(),
            ignore: false,
        }
    }

    pub(super) fn zone(&self) -> &Zone {
        &self.context.zone
    }

    /// A write for each partition that has an operation, in ascending order.
    pub(crate) fn split(mut self) -> Vec<(usize, Self)> {
        if let Some(first) = self.operations.first().map(Operation::partition)
            && self.operations.iter().all(|operation| operation.partition() == first)
        {
            return vec![(first, self)];
        }
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for operation in std::mem::take(&mut self.operations) {
            groups.entry(operation.partition()).or_default().push(operation);
        }
        let part = |(partition, operations)| (partition, Self { operations, ..self.clone() });
        groups.into_iter().map(part).collect()
    }

    /// Whether it may be encoded and applied on a thread that must not stall.
    pub(crate) fn is_quick(&self) -> bool {
        let selections = self.operations.iter().map(Operation::selection);
        let rows_max = selections.map(|rows| rows.map_or(Some(1), |rows| rows.keys.rows_max()));
        Keys::are_few(Some(self.operations.len()))
            && Keys::are_few(rows_max.sum())
            && are_quick(self.exprs())
    }

    /// Whether a full disk must refuse it.
    pub(super) fn adds_data(&self) -> bool {
        !self.operations.iter().all(|operation| matches!(operation, Operation::Delete { .. }))
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.operations.iter().flat_map(|operation| {
            let assigned = operation.assignments().iter().map(|assignment| &assignment.value);
            operation.selection().into_iter().flat_map(Selection::exprs).chain(assigned)
        })
    }
}

impl Visibility {
    /// The policy whose expired rows are absent, if any are.
    pub(super) fn hiding(self, schema: &Schema) -> Option<&Policy> {
        schema.ttl.as_ref().filter(|policy| policy.hide || self == Self::HideExpired)
    }
}

impl Operation {
    pub fn partition(&self) -> usize {
        match self {
            Self::Insert { row, .. } => row.partition(),
            Self::Update { rows, .. } | Self::Delete { rows } => rows.partition,
        }
    }

    pub(super) fn selection(&self) -> Option<&Selection> {
        match self {
            Self::Insert { .. } => None,
            Self::Update { rows, .. } | Self::Delete { rows } => Some(rows),
        }
    }

    pub(super) fn assignments(&self) -> &[Assignment] {
        match self {
            Self::Insert { on_duplicate: OnDuplicate::Update(assignments), .. }
            | Self::Update { assignments, .. } => assignments,
            _ => &[],
        }
    }
}

impl Selection {
    pub fn new(partition: usize, keys: Keys) -> Self {
        Self { partition, keys, filter: None, order: Vec::new(), limit: None }
    }

    pub(super) fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.filter.iter().chain(self.order.iter().map(|key| &key.value))
    }
}

impl Outcome {
    pub fn has_effect(&self) -> bool {
        self.inserted + self.deleted + self.changed > 0
    }

    pub(crate) fn merge(&mut self, other: Self) {
        self.inserted += other.inserted;
        self.deleted += other.deleted;
        self.replaced_alike += other.replaced_alike;
        self.matched += other.matched;
        self.changed += other.changed;
        self.rows.extend(other.rows);
        self.highest_id = self.highest_id.max(other.highest_id);
        self.add_warnings(other.warnings, other.warning_count);
    }

    pub(super) fn add_warnings(&mut self, first: Vec<Error>, count: u64) {
        self.warnings.extend(first.into_iter().take(WARNINGS_MAX - self.warnings.len()));
        self.warning_count += count;
    }

    pub(super) fn warn(&mut self, warning: impl FnOnce() -> Error) {
        self.warnings.extend((self.warnings.len() < WARNINGS_MAX).then(warning));
        self.warning_count += 1;
    }
}
