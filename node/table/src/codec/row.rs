//! Rows. A row is the log position of its last write, and then a body of fields:
//!
//! ```text
//! row   = index (varint), stamp (signed varint), field…
//! field = column id << 2 | kind (varint), then for kind 0, NULL:    nothing
//!                                                  kind 1, integer: a signed varint
//!                                                  kind 2, string:  its length (varint) and bytes
//! ```
//!
//! A field can be skipped, or copied into a new row, without its column's type. So a sweep reads
//! only its TTL columns, and an update decodes only what its expressions name.
//!
//! A row has a field for every column that its table had when it was written. The fields of
//! columns that were dropped since are passed over, and those of columns that were added since,
//! whose ids are higher than any of its own, are read from the schema's backfill. A field of a
//! column that is being converted is read as the value that it will become.

use cluster_config::{ColumnId, Timestamp};
use raftstore::{Position, StorageError};
use ttl::Policy;

use super::ColumnSet;
use super::field::Field;
use super::varint::{read_signed, read_varint, write_signed, write_varint};
use crate::schema::Schema;
use crate::value::{Value, ZERO_DATE};

/// Starts `out` anew, as a row that is written at `at`. Its body is to follow.
pub fn start(at: Position, out: &mut Vec<u8>) {
    out.clear();
    write_varint(at.index, out);
    write_signed(at.stamp.0, out);
}

/// The values must be as their columns store them.
pub fn encode_body(schema: &Schema, row: &[Value]) -> Vec<u8> {
    let field_bytes = |value| match Field::of(value) {
        Field::Null => 2,
        Field::Integer(_) => 12,
        Field::String(bytes) => 5 + bytes.len(),
    };
    let mut body = Vec::with_capacity(row.iter().map(field_bytes).sum());
    for (column, value) in schema.columns.iter().zip(row) {
        Field::of(value).write(column.id, &mut body);
    }
    body
}

pub fn append_field(column: ColumnId, value: &Value, out: &mut Vec<u8>) {
    Field::of(value).write(column, out);
}

pub fn without_dropped_fields(fields: &[u8], schema: &Schema) -> Result<Vec<u8>, StorageError> {
    let mut kept = Vec::new();
    for field in Body(fields).fields() {
        let (column, field) = field?;
        if schema.position_of(column).is_some() {
            field.write(column, &mut kept);
        }
    }
    Ok(kept)
}

/// The row as `schema` would write it. It keeps the position of its last write.
pub fn converted(row: &[u8], schema: &Schema) -> Result<Vec<u8>, StorageError> {
    let body = Body::of_row(row)?;
    let mut out = row[..row.len() - body.0.len()].to_vec();
    body.rewrite(schema, &ColumnSet::default(), &[], &mut out).map(|()| out)
}

/// The row for another tablet's log, which has it from the entry `index` on. It keeps its stamp.
pub fn with_index(mut row: &[u8], index: u64) -> Result<Vec<u8>, StorageError> {
    read_varint(&mut row).ok_or_else(undecodable)?;
    let mut out = Vec::with_capacity(row.len() + 4);
    write_varint(index, &mut out);
    out.extend_from_slice(row);
    Ok(out)
}

pub fn is_stored_alike(one: &Value, another: &Value) -> bool {
    Field::of(one) == Field::of(another)
}

/// The fields of a row, still encoded.
#[derive(Clone, Copy)]
pub struct Body<'a>(pub &'a [u8]);

impl<'a> Body<'a> {
    pub fn of_row(mut row: &'a [u8]) -> Result<Self, StorageError> {
        read_varint(&mut row).and_then(|_| read_signed(&mut row)).ok_or_else(undecodable)?;
        Ok(Self(row))
    }

    fn fields(mut self) -> impl Iterator<Item = Result<(ColumnId, Field<'a>), StorageError>> {
        std::iter::from_fn(move || {
            (!self.0.is_empty()).then(|| Field::read(&mut self.0).ok_or_else(undecodable))
        })
    }

    /// Shows `visit` the position and the field of each column that `schema` has.
    fn for_each_column(
        self,
        schema: &Schema,
        mut visit: impl FnMut(usize, Field) -> Result<(), StorageError>,
    ) -> Result<(), StorageError> {
        let mut show = |column: ColumnId, field: Field| {
            if let Some(at) = schema.position_of(column) {
                return visit(at, field);
            }
            let Some(conversion) = schema.conversions.iter().find(|it| it.from.id == column) else {
                return Ok(());
            };
            let value = conversion.apply(field.to_value(&conversion.from).ok_or_else(undecodable)?);
            visit(schema.position_of(conversion.to.id).ok_or_else(undecodable)?, Field::of(&value))
        };
        let mut newest = ColumnId(0);
        for field in self.fields() {
            let (column, field) = field?;
            newest = newest.max(column);
            show(column, field)?;
        }
        for field in Body(&schema.backfill).fields() {
            let (column, field) = field?;
            if column > newest {
                show(column, field)?;
            }
        }
        Ok(())
    }

    /// A row with the `wanted` positions filled in.
    pub fn values(
        self,
        schema: &Schema,
        wanted: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<Value>, StorageError> {
        let (mut columns, mut row) = (ColumnSet::default(), schema.blank_row());
        columns.extend(wanted);
        self.decode(schema, &columns, &mut row).map(|()| row)
    }

    /// Fills in the `wanted` positions of `row`, which has a place for every column.
    pub fn decode(
        self,
        schema: &Schema,
        wanted: &ColumnSet,
        row: &mut [Value],
    ) -> Result<(), StorageError> {
        if wanted.is_empty() {
            return Ok(());
        }
        self.for_each_column(schema, |at, field| {
            if wanted.contains(at) {
                row[at] = field.to_value(&schema.columns[at]).ok_or_else(undecodable)?;
            }
            Ok(())
        })
    }

    /// Whether `row` has something new at any of the `assigned` positions.
    pub fn differs(
        self,
        schema: &Schema,
        assigned: &ColumnSet,
        row: &[Value],
    ) -> Result<bool, StorageError> {
        let mut differs = false;
        self.for_each_column(schema, |at, field| {
            differs |= assigned.contains(at) && Field::of(&row[at]) != field;
            Ok(())
        })?;
        Ok(differs)
    }

    /// Whether both have the same values, though they may have been written under other versions.
    pub fn is_like(self, other: Self, schema: &Schema) -> Result<bool, StorageError> {
        if self.0 == other.0 || schema.version == 1 {
            return Ok(self.0 == other.0);
        }
        let (all, mut columns) = (0..schema.columns.len(), ColumnSet::default());
        columns.extend(all.clone());
        Ok(!self.differs(schema, &columns, &other.values(schema, all)?)?)
    }

    /// Appends this body to `out`, with the `assigned` positions taken from `row`.
    pub fn rewrite(
        self,
        schema: &Schema,
        assigned: &ColumnSet,
        row: &[Value],
        out: &mut Vec<u8>,
    ) -> Result<(), StorageError> {
        out.reserve(self.0.len());
        self.for_each_column(schema, |at, field| {
            match assigned.contains(at) {
                true => Field::of(&row[at]).write(schema.columns[at].id, out),
                false => field.write(schema.columns[at].id, out),
            }
            Ok(())
        })
    }

    /// When the row expires, or `None` for never, as with the zero date.
    ///
    /// An unsigned epoch beyond 2^63 reads as a negative one, which never expires either.
    pub fn expires_at(self, policy: &Policy) -> Result<Option<Timestamp>, StorageError> {
        let mut failure = None;
        let expiry = policy.expires_at(|column| {
            let backfill = || policy.backfills.iter().find(|it| it.0 == column).map(|it| it.1);
            self.integer(column, backfill).map_err(|error| failure = Some(error)).ok()?
        });
        failure.map_or(Ok(expiry), Err)
    }

    /// Without a policy it never is.
    pub fn is_expired(self, policy: Option<&Policy>, at: Timestamp) -> Result<bool, StorageError> {
        let Some(policy) = policy else { return Ok(false) };
        Ok(self.expires_at(policy)?.is_some_and(|expiry| expiry <= at))
    }

    /// `None` for NULL.
    pub fn integer(
        self,
        wanted: ColumnId,
        if_absent: impl FnOnce() -> Option<i64>,
    ) -> Result<Option<i64>, StorageError> {
        for field in self.fields() {
            match field? {
                (column, _) if column != wanted => {}
                (_, Field::Integer(number)) => return Ok((number != ZERO_DATE).then_some(number)),
                (_, Field::Null) => return Ok(None),
                (_, Field::String(_)) => return Err(undecodable()),
            }
        }
        Ok(if_absent())
    }
}

fn undecodable() -> StorageError {
    StorageError::Undecodable("row".to_owned())
}
