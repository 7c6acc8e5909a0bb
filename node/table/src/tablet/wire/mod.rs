//! Commands, replies and reads as the messages of `tablet.proto` and `read.proto`.

mod command;
mod documents;
mod read;
mod reply;
mod script;

use std::sync::Arc;

use bytes::Bytes;
use protobuf::{Message, RepeatedField, SingularPtrField};
use raftstore::StorageError;
pub(super) use reply::{encode_reply, progress_from_proto, progress_to_proto};
use ttl::{Epoch, Fence, Span, TaskId};

use super::Visibility;
use super::backlog::Backlog;
use crate::expr::Expr;
use crate::proto::{self, tablet as pb};
use crate::schema::Schema;
use crate::value::Value;

type Decoded<T> = Result<T, StorageError>;

pub(super) fn serialize(message: &impl Message) -> Vec<u8> {
    message.write_to_bytes().expect("a proto3 message has no required field to miss")
}

/// Decodes outside apply, where a failure is the request's alone.
fn parse<M: Message, T>(bytes: &Bytes, convert: impl FnOnce(M) -> Decoded<T>) -> crate::Result<T> {
    let message = M::parse_from_carllerche_bytes(bytes).map_err(StorageError::from);
    Ok(message.and_then(convert)?)
}

/// JSON, as in the catalog: a schema is rarely written, and should explain itself.
pub(super) fn encode_schema(schema: &Schema) -> Vec<u8> {
    serde_json::to_vec(schema).expect("a schema holds nothing that JSON cannot")
}

pub(super) fn decode_schema(json: &[u8]) -> Decoded<Arc<Schema>> {
    serde_json::from_slice(json).map_err(|e| StorageError::Undecodable(format!("schema: {e}")))
}

fn visibility(hide_expired: bool) -> Visibility {
    if hide_expired { Visibility::HideExpired } else { Visibility::ShowExpired }
}

/// A position that no table has stays one that no table has.
fn position(position: usize) -> u32 {
    position.try_into().unwrap_or(u32::MAX)
}

fn non_empty(bytes: &Bytes) -> Option<Vec<u8>> {
    (!bytes.is_empty()).then(|| bytes.to_vec())
}

fn filter_from_proto(filter: SingularPtrField<proto::expr::Expr>) -> Decoded<Option<Expr>> {
    filter.into_option().map(Expr::from_proto).transpose()
}

fn fence_to_proto(fence: Fence) -> pb::Fence {
    pb::Fence { task: fence.task.0, epoch: fence.epoch.0, ..Default::default() }
}

fn fence_from_proto(fence: &pb::Fence) -> Fence {
    Fence { task: TaskId(fence.task), epoch: Epoch(fence.epoch) }
}

fn span_to_proto(span: &Span) -> pb::Range {
    pb::Range {
        start: span.start.clone().into(),
        end: span.end.clone().into(),
        ..Default::default()
    }
}

fn span_from_proto(span: &pb::Range) -> Span {
    Span { start: span.start.to_vec(), end: span.end.to_vec() }
}

pub(super) fn backlog_to_proto(backlog: &Backlog) -> pb::Backlog {
    pb::Backlog {
        unvisited: backlog.unvisited.as_ref().map(span_to_proto).into(),
        litter: backlog.litter.iter().map(span_to_proto).collect(),
        ..Default::default()
    }
}

pub(super) fn backlog_from_proto(backlog: &pb::Backlog) -> Backlog {
    Backlog {
        unvisited: backlog.unvisited.as_ref().map(span_from_proto),
        litter: backlog.litter.iter().map(span_from_proto).collect(),
    }
}

fn rows_to_proto(rows: &[Vec<Value>]) -> RepeatedField<pb::Row> {
    let values = |row: &Vec<Value>| row.iter().map(Value::to_proto).collect();
    rows.iter().map(|row| pb::Row { values: values(row), ..Default::default() }).collect()
}

fn rows_from_proto(rows: RepeatedField<pb::Row>) -> Decoded<Vec<Vec<Value>>> {
    rows.into_iter().map(|row| row.values.into_iter().map(Value::from_proto).collect()).collect()
}
