//! Groupings and groups as the messages of `read.proto`.

use protobuf::RepeatedField;
use raftstore::StorageError;

use super::partial::Kept;
use super::{Aggregate, AggregateFunction, Group, Grouping, Joining, Partial};
use crate::expr::Expr;
use crate::proto::{self, read as pb};
use crate::value::Value;

type Decoded<T> = Result<T, StorageError>;

impl Grouping {
    pub(crate) fn to_proto(&self) -> pb::Grouping {
        pb::Grouping {
            keys: self.keys.iter().map(Expr::to_proto).collect(),
            aggregates: self.aggregates.iter().map(aggregate_to_proto).collect(),
            ..Default::default()
        }
    }

    pub(crate) fn from_proto(grouping: pb::Grouping) -> Decoded<Self> {
        let aggregates = grouping.aggregates.into_iter().map(aggregate_from_proto);
        Ok(Self { keys: exprs(grouping.keys)?, aggregates: aggregates.collect::<Decoded<_>>()? })
    }
}

fn aggregate_to_proto(aggregate: &Aggregate) -> pb::Aggregate {
    let Joining { order, separator, bytes_max } = &aggregate.joining;
    pb::Aggregate {
        function: aggregate.function as u32,
        distinct: aggregate.distinct,
        operands: aggregate.operands.iter().map(Expr::to_proto).collect(),
        order: order.iter().map(|(value, _)| value.to_proto()).collect(),
        descending: order.iter().map(|(_, descending)| *descending).collect(),
        separator: separator.clone(),
        bytes_max: *bytes_max,
        ..Default::default()
    }
}

fn aggregate_from_proto(aggregate: pb::Aggregate) -> Decoded<Aggregate> {
    let mut known = AggregateFunction::NAMES.iter().map(|(function, _)| *function);
    let function = known.find(|&function| function as u32 == aggregate.function);
    Ok(Aggregate {
        function: function.ok_or_else(|| StorageError::Undecodable("aggregate".to_owned()))?,
        distinct: aggregate.distinct,
        operands: exprs(aggregate.operands)?,
        joining: Joining {
            order: exprs(aggregate.order)?.into_iter().zip(aggregate.descending).collect(),
            separator: aggregate.separator,
            bytes_max: aggregate.bytes_max,
        },
    })
}

impl Group {
    pub(crate) fn to_proto(&self) -> pb::Group {
        pb::Group {
            key: self.key.iter().map(Value::to_proto).collect(),
            partials: self.partials.iter().map(partial_to_proto).collect(),
            ..Default::default()
        }
    }

    /// The result is good for merging into another, and for nothing else.
    pub(crate) fn from_proto(group: pb::Group) -> Decoded<Self> {
        let partials = group.partials.into_iter().map(partial_from_proto);
        Ok(Self { key: values(group.key)?, partials: partials.collect::<Decoded<_>>()? })
    }
}

fn partial_to_proto(partial: &Partial) -> pb::Partial {
    let kept = partial.kept.iter().flat_map(|kept| &kept.rows).map(|row| proto::tablet::Row {
        values: row.iter().map(Value::to_proto).collect(),
        ..Default::default()
    });
    pb::Partial {
        count: partial.count,
        value: Some(partial.value.to_proto()).into(),
        squares: partial.squares,
        kept: kept.collect(),
        ..Default::default()
    }
}

fn partial_from_proto(mut partial: pb::Partial) -> Decoded<Partial> {
    let rows = partial.take_kept().into_iter().map(|row| values(row.values));
    let rows: Vec<_> = rows.collect::<Decoded<_>>()?;
    Ok(Partial {
        count: partial.count,
        value: Value::from_proto(partial.take_value())?,
        squares: partial.squares,
        kept: (!rows.is_empty()).then(|| Box::new(Kept { rows, ..Kept::default() })),
        footprint_bytes: 0,
    })
}

fn exprs(exprs: RepeatedField<proto::expr::Expr>) -> Decoded<Vec<Expr>> {
    exprs.into_iter().map(Expr::from_proto).collect()
}

fn values(values: RepeatedField<proto::expr::Value>) -> Decoded<Vec<Value>> {
    values.into_iter().map(Value::from_proto).collect()
}
