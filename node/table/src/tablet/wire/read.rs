//! Reads that are forwarded to a node with a replica, and their pages.

use bytes::Bytes;
use raftstore::Direction;
use ttl::Zone;

use super::{
    Decoded, filter_from_proto, non_empty, parse, rows_from_proto, rows_to_proto, serialize,
    visibility,
};
use crate::Result;
use crate::codec::{Keys, RowKey};
use crate::expr::{Aggregate, Context, Expr, Partial};
use crate::proto::read::{self as pb, ReadRequest_oneof_bound as Bound};
use crate::tablet::{Output, Page, ReadRequest, Visibility};

impl ReadRequest {
    pub fn encode(&self) -> Result<Vec<u8>> {
        self.filter.iter().chain(self.output.exprs()).try_for_each(Expr::check)?;
        Ok(serialize(&pb::ReadRequest {
            schema_version: self.schema_version,
            context: Some(self.context.to_proto()).into(),
            hide_expired: self.visibility == Visibility::HideExpired,
            keys: Some(self.keys.to_proto()).into(),
            backward: self.direction == Direction::Backward,
            filter: self.filter.as_ref().map(Expr::to_proto).into(),
            output: match self.output {
                Output::Rows(_) => pb::Output::ROWS,
                Output::RowsWithKeys(_) => pb::Output::ROWS_WITH_KEYS,
                Output::Aggregates(_) => pb::Output::AGGREGATES,
            },
            projection: self.output.projection().iter().map(Expr::to_proto).collect(),
            aggregates: self.output.aggregates().iter().map(Aggregate::to_proto).collect(),
            bound: self.limit.map(Bound::limit),
            resume: self.resume.as_ref().map(key_to_proto).unwrap_or_default(),
            ..Default::default()
        }))
    }

    pub fn decode(bytes: &Bytes) -> Result<Self> {
        parse(bytes, |mut request: pb::ReadRequest| {
            let projection = request.take_projection().into_iter().map(Expr::from_proto);
            let aggregates = request.take_aggregates().into_iter().map(Aggregate::from_proto);
            let output = match request.output {
                pb::Output::ROWS => projection.collect::<Decoded<_>>().map(Output::Rows),
                pb::Output::ROWS_WITH_KEYS => {
                    projection.collect::<Decoded<_>>().map(Output::RowsWithKeys)
                }
                pb::Output::AGGREGATES => {
                    aggregates.collect::<Decoded<_>>().map(Output::Aggregates)
                }
            };
            Ok(Self {
                schema_version: request.schema_version,
                context: Context::from_proto(request.get_context(), &Zone::utc())?,
                visibility: visibility(request.hide_expired),
                keys: Keys::from_proto(request.get_keys()),
                direction: if request.backward { Direction::Backward } else { Direction::Forward },
                filter: filter_from_proto(request.filter)?,
                output: output?,
                limit: request.bound.map(|Bound::limit(limit)| limit),
                resume: non_empty(&request.resume).map(RowKey),
            })
        })
    }
}

impl Page {
    pub fn encode(&self) -> Vec<u8> {
        serialize(&pb::Page {
            rows: rows_to_proto(&self.rows),
            keys: self.keys.iter().map(key_to_proto).collect(),
            partials: self.partials.iter().map(Partial::to_proto).collect(),
            matched: self.matched,
            examined_bytes: self.examined_bytes,
            resume: self.resume.as_ref().map(key_to_proto).unwrap_or_default(),
            ..Default::default()
        })
    }

    pub fn decode(bytes: &Bytes) -> Result<Self> {
        parse(bytes, |page: pb::Page| {
            Ok(Self {
                rows: rows_from_proto(page.rows)?,
                keys: page.keys.iter().map(|key| RowKey(key.to_vec())).collect(),
                partials: page
                    .partials
                    .into_iter()
                    .map(Partial::from_proto)
                    .collect::<Decoded<_>>()?,
                matched: page.matched,
                examined_bytes: page.examined_bytes,
                resume: non_empty(&page.resume).map(RowKey),
            })
        })
    }
}

fn key_to_proto(key: &RowKey) -> Bytes {
    key.0.clone().into()
}
