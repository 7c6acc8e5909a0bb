//! Log entries.

use bytes::Bytes;
use cluster_config::Timestamp;
use protobuf::{Message, RepeatedField};
use raftstore::StorageError;
use ttl::{Expired, Spared, Sweep, Zone};

use super::documents::{commit_from_proto, commit_to_proto};
use super::script::{script_from_proto, script_to_proto};
use super::{
    Decoded, decode_schema, encode_schema, fence_from_proto, fence_to_proto, filter_from_proto,
    non_empty, position, serialize, span_from_proto, span_to_proto, visibility,
};
use crate::codec::{Keys, RowKey};
use crate::expr::{Context, Expr};
use crate::proto::tablet::{self as pb, Action, Command_oneof_kind as Kind, Selection_oneof_bound};
use crate::schema::NewRow;
use crate::tablet::{
    Assignment, Block, Command, Load, OnDuplicate, Operation, Selection, SortKey, Visibility, Write,
};

const FORMAT: u32 = 1;

impl Command {
    pub(in crate::tablet) fn to_bytes(&self) -> Vec<u8> {
        let kind = match self {
            Self::SetSchema(schema) => Kind::set_schema(encode_schema(schema).into()),
            Self::Step { schema_version } => Kind::step(*schema_version),
            Self::Retire => Kind::retire(true),
            Self::Write(write) => Kind::write(write_to_proto(write)),
            Self::Script(script) => Kind::script(script_to_proto(script)),
            Self::Commit(commit) => Kind::commit(commit_to_proto(commit)),
            Self::CatchUp => Kind::catch_up(true),
            Self::Fence(fence) => Kind::fence(fence_to_proto(*fence)),
            Self::Sweep(sweep) => Kind::sweep(sweep_to_proto(sweep)),
            Self::Load(load) => Kind::load(load_to_proto(load)),
        };
        serialize(&pb::Command { format: FORMAT, kind: Some(kind), ..Default::default() })
    }

    pub(crate) fn decode(bytes: &Bytes, recent_zone: &Zone) -> Decoded<Self> {
        let pb::Command { format, kind, .. } = pb::Command::parse_from_carllerche_bytes(bytes)?;
        let Some(kind) = kind.filter(|_| format == FORMAT) else {
            return Err(StorageError::Undecodable(format!("command of format {format}")));
        };
        Ok(match kind {
            Kind::set_schema(json) => Self::SetSchema(decode_schema(&json)?),
            Kind::step(schema_version) => Self::Step { schema_version },
            Kind::retire(_) => Self::Retire,
            Kind::write(write) => Self::Write(write_from_proto(write, recent_zone)?),
            Kind::script(script) => Self::Script(script_from_proto(script)?),
            Kind::commit(commit) => Self::Commit(commit_from_proto(commit)),
            Kind::catch_up(_) => Self::CatchUp,
            Kind::fence(fence) => Self::Fence(fence_from_proto(&fence)),
            Kind::sweep(sweep) => Self::Sweep(sweep_from_proto(&sweep)),
            Kind::load(pb::Load { first, rows, packed, hidden_keys, .. }) => {
                Self::Load(Load { first, block: Block { rows, packed }, hidden_keys })
            }
        })
    }
}

fn load_to_proto(load: &Load) -> pb::Load {
    let Load { first, block: Block { rows, packed }, hidden_keys } = load.clone();
    pb::Load { first, rows, packed, hidden_keys, ..Default::default() }
}

fn write_to_proto(write: &Write) -> pb::Write {
    // A named zone's rules take kilobytes. Plain inserts do without, as their rows are already
    // converted; the price is that a duplicate key's message shows a TIMESTAMP in UTC.
    let with_context = write.context.zone.is_fixed() || write.exprs().next().is_some();
    pb::Write {
        schema_version: write.schema_version,
        context: with_context.then(|| write.context.to_proto()).into(),
        hide_expired: write.visibility == Visibility::HideExpired,
        operations: write.operations.iter().map(operation_to_proto).collect(),
        returning: write.returning.iter().copied().map(position).collect(),
        ignore: write.ignore,
        ..Default::default()
    }
}

fn write_from_proto(write: pb::Write, recent_zone: &Zone) -> Decoded<Write> {
    Ok(Write {
        schema_version: write.schema_version,
        context: Context::from_proto(write.get_context(), recent_zone)?,
        visibility: visibility(write.hide_expired),
        operations: write
            .operations
            .into_iter()
            .map(operation_from_proto)
            .collect::<Decoded<_>>()?,
        returning: write.returning.into_iter().map(|position| position as usize).collect(),
        ignore: write.ignore,
    })
}

pub(super) fn assignments_to_proto(assignments: &[Assignment]) -> RepeatedField<pb::Assignment> {
    let assignments = assignments.iter().map(|assignment| pb::Assignment {
        column: position(assignment.column),
        value: Some(assignment.value.to_proto()).into(),
        ..Default::default()
    });
    assignments.collect()
}

pub(super) fn assignments_from_proto(
    assignments: RepeatedField<pb::Assignment>,
) -> Decoded<Vec<Assignment>> {
    let assignments = assignments.into_iter().map(|mut assignment| {
        let value = Expr::from_proto(assignment.take_value())?;
        Ok(Assignment { column: assignment.column as usize, value })
    });
    assignments.collect()
}

pub(super) fn operation_to_proto(operation: &Operation) -> pb::Operation {
    let mut proto = pb::Operation {
        partition: position(operation.partition()),
        selection: operation.selection().map(selection_to_proto).into(),
        assignments: assignments_to_proto(operation.assignments()),
        ..Default::default()
    };
    proto.action = match operation {
        Operation::Update { .. } => Action::UPDATE,
        Operation::Delete { .. } => Action::DELETE,
        Operation::Insert { row, on_duplicate } => {
            proto.key = row.key().map(|key| key.0.clone().into()).unwrap_or_default();
            proto.body = row.body.clone();
            match on_duplicate {
                OnDuplicate::Refuse => Action::INSERT,
                OnDuplicate::Ignore => Action::INSERT_OR_IGNORE,
                OnDuplicate::Replace => Action::REPLACE,
                OnDuplicate::Update(_) => Action::INSERT_OR_UPDATE,
            }
        }
    };
    proto
}

pub(super) fn operation_from_proto(operation: pb::Operation) -> Decoded<Operation> {
    let pb::Operation { action, partition, key, body, selection, assignments, .. } = operation;
    let (partition, assignments) = (partition as usize, assignments_from_proto(assignments)?);
    let rows = || selection_from_proto(selection.unwrap_or_default(), partition);
    let on_duplicate = match action {
        Action::UPDATE => return Ok(Operation::Update { rows: rows()?, assignments }),
        Action::DELETE => return Ok(Operation::Delete { rows: rows()? }),
        Action::INSERT => OnDuplicate::Refuse,
        Action::INSERT_OR_IGNORE => OnDuplicate::Ignore,
        Action::REPLACE => OnDuplicate::Replace,
        Action::INSERT_OR_UPDATE => OnDuplicate::Update(assignments),
    };
    let row = NewRow { partition, key: non_empty(&key).map(RowKey), body };
    Ok(Operation::Insert { row, on_duplicate })
}

fn selection_to_proto(rows: &Selection) -> pb::Selection {
    let order = rows.order.iter().map(|key| pb::SortKey {
        value: Some(key.value.to_proto()).into(),
        descending: key.descending,
        ..Default::default()
    });
    pb::Selection {
        keys: Some(rows.keys.to_proto()).into(),
        filter: rows.filter.as_ref().map(Expr::to_proto).into(),
        order: order.collect(),
        bound: rows.limit.map(Selection_oneof_bound::limit),
        ..Default::default()
    }
}

fn selection_from_proto(mut rows: pb::Selection, partition: usize) -> Decoded<Selection> {
    let order = rows.take_order().into_iter().map(|mut key| {
        Ok(SortKey { value: Expr::from_proto(key.take_value())?, descending: key.descending })
    });
    Ok(Selection {
        partition,
        keys: Keys::from_proto(rows.get_keys()),
        filter: filter_from_proto(rows.filter)?,
        order: order.collect::<Decoded<_>>()?,
        limit: rows.bound.map(|Selection_oneof_bound::limit(limit)| limit),
    })
}

fn sweep_to_proto(sweep: &Sweep) -> pb::Sweep {
    pb::Sweep {
        fence: Some(fence_to_proto(sweep.fence)).into(),
        from: sweep.from.clone().into(),
        spans: sweep.spans.iter().map(span_to_proto).collect(),
        next: sweep.next.clone().unwrap_or_default().into(),
        scanned: sweep.scanned,
        spared: (sweep.spared != Spared::default()).then(|| spared_to_proto(&sweep.spared)).into(),
        expired: (!sweep.expired.keys.is_empty()).then(|| expired_to_proto(&sweep.expired)).into(),
        ..Default::default()
    }
}

fn expired_to_proto(Expired { keys, as_of, by }: &Expired) -> pb::Expired {
    let keys = keys.iter().map(|key| key.clone().into()).collect();
    pb::Expired { keys, as_of: *as_of, by: by.0, ..Default::default() }
}

fn expired_from_proto(pb::Expired { keys, as_of, by, .. }: &pb::Expired) -> Expired {
    Expired {
        keys: keys.iter().map(|key| key.to_vec()).collect(),
        as_of: *as_of,
        by: Timestamp(*by),
    }
}

fn spared_to_proto(spared: &Spared) -> pb::Spared {
    pb::Spared {
        keys: spared.soonest.iter().map(|(key, _)| key.clone().into()).collect(),
        expiries: spared.soonest.iter().map(|(_, expiry)| expiry.0).collect(),
        others_from: spared.others_from.0,
        ..Default::default()
    }
}

fn spared_from_proto(spared: &pb::Spared) -> Spared {
    let keys = spared.keys.iter().map(|key| key.to_vec());
    let soonest = keys.zip(spared.expiries.iter().copied().map(Timestamp)).collect();
    Spared { soonest, others_from: Timestamp(spared.others_from) }
}

fn sweep_from_proto(sweep: &pb::Sweep) -> Sweep {
    Sweep {
        fence: fence_from_proto(sweep.get_fence()),
        from: sweep.from.to_vec(),
        spans: sweep.spans.iter().map(span_from_proto).collect(),
        next: non_empty(&sweep.next),
        scanned: sweep.scanned,
        expired: expired_from_proto(sweep.get_expired()),
        spared: sweep.spared.as_ref().map(spared_from_proto).unwrap_or_default(),
    }
}
