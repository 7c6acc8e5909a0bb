//! Reads that are forwarded to a node with a replica, and their pages.

use bytes::Bytes;
use raftstore::Direction;
use ttl::Zone;

use super::documents::{search_from_proto, search_to_proto};
use super::{
    Decoded, filter_from_proto, non_empty, parse, position, rows_from_proto, rows_to_proto,
    serialize, visibility,
};
use crate::Result;
use crate::codec::{Keys, RowKey};
use crate::expr::{Context, Expr, Group, Grouping};
use crate::proto::read::{self as pb, ReadRequest_oneof_bound as Bound};
use crate::tablet::{Assignment, Output, Page, ReadRequest, SortColumn, Top, Visibility};

impl ReadRequest {
    pub(crate) fn encode(&self) -> Result<Vec<u8>> {
        self.exprs().try_for_each(Expr::check)?;
        let assignments = self.output.assignments().iter();
        let values = self.output.projection().iter().chain(assignments.clone().map(|it| &it.value));
        let (output, partition) = match self.output {
            Output::Rows(_) => (pb::Output::ROWS, 0),
            Output::RowsWithKeys(_) => (pb::Output::ROWS_WITH_KEYS, 0),
            Output::Groups(_) => (pb::Output::GROUPS, 0),
            Output::Found => (pb::Output::FOUND, 0),
            Output::Trial { partition, .. } => (pb::Output::TRIAL, position(partition)),
        };
        Ok(serialize(&pb::ReadRequest {
            schema_version: self.schema_version,
            context: Some(self.context.to_proto()).into(),
            hide_expired: self.visibility == Visibility::HideExpired,
            keys: Some(self.keys.to_proto()).into(),
            follows_index: self.follows_index,
            backward: self.direction == Direction::Backward,
            filter: self.filter.as_ref().map(Expr::to_proto).into(),
            output,
            projection: values.map(Expr::to_proto).collect(),
            grouping: self.output.grouping().map(Grouping::to_proto).into(),
            assigned: assignments.map(|assignment| position(assignment.column)).collect(),
            partition,
            top: self.top.as_ref().map(top_to_proto).into(),
            search: self.search.as_ref().map(search_to_proto).into(),
            page_rows: self.page_rows.unwrap_or(0) as u64,
            bound: self.limit.map(Bound::limit),
            resume: self.resume.as_ref().map(key_to_proto).unwrap_or_default(),
            ..Default::default()
        }))
    }

    pub(crate) fn decode(bytes: &Bytes) -> Result<Self> {
        parse(bytes, |mut request: pb::ReadRequest| {
            Ok(Self {
                schema_version: request.schema_version,
                context: Context::from_proto(request.get_context(), &Zone::utc())?,
                visibility: visibility(request.hide_expired),
                keys: Keys::from_proto(request.get_keys()),
                follows_index: request.follows_index,
                direction: if request.backward { Direction::Backward } else { Direction::Forward },
                output: take_output(&mut request)?,
                filter: filter_from_proto(request.filter)?,
                top: request.top.as_ref().map(top_from_proto),
                search: request.search.as_ref().map(search_from_proto),
                page_rows: (request.page_rows > 0).then_some(request.page_rows as usize),
                limit: request.bound.map(|Bound::limit(limit)| limit),
                resume: non_empty(&request.resume).map(RowKey),
            })
        })
    }
}

fn take_output(request: &mut pb::ReadRequest) -> Decoded<Output> {
    let values = request.take_projection().into_iter().map(Expr::from_proto);
    let values: Vec<_> = values.collect::<Decoded<_>>()?;
    Ok(match request.output {
        pb::Output::ROWS => Output::Rows(values),
        pb::Output::ROWS_WITH_KEYS => Output::RowsWithKeys(values),
        pb::Output::GROUPS => Output::Groups(Grouping::from_proto(request.take_grouping())?),
        pb::Output::FOUND => Output::Found,
        pb::Output::TRIAL => {
            let assign = |(&column, value)| Assignment { column: column as usize, value };
            let assignments = request.assigned.iter().zip(values).map(assign).collect();
            Output::Trial { assignments, partition: request.partition as usize }
        }
    })
}

fn top_to_proto(top: &Top) -> pb::Top {
    let order = top.order.iter().map(|by| pb::SortColumn {
        position: position(by.position),
        descending: by.descending,
        ..Default::default()
    });
    pb::Top { order: order.collect(), count: top.count, ..Default::default() }
}

fn top_from_proto(top: &pb::Top) -> Top {
    let by = |by: &pb::SortColumn| SortColumn {
        position: by.position as usize,
        descending: by.descending,
    };
    Top { order: top.order.iter().map(by).collect(), count: top.count }
}

impl Page {
    pub fn encode(&self) -> Vec<u8> {
        serialize(&pb::Page {
            rows: rows_to_proto(&self.rows),
            keys: self.keys.iter().map(key_to_proto).collect(),
            stored_bytes: self.stored_bytes.clone(),
            groups: self.groups.iter().map(Group::to_proto).collect(),
            matched: self.matched,
            examined_bytes: self.examined_bytes,
            rewritten_bytes: self.rewritten_bytes,
            resume: self.resume.as_ref().map(key_to_proto).unwrap_or_default(),
            resolved: self.resolved.as_ref().map(Keys::to_proto).into(),
            ..Default::default()
        })
    }

    pub fn decode(bytes: &Bytes) -> Result<Self> {
        parse(bytes, |page: pb::Page| {
            Ok(Self {
                rows: rows_from_proto(page.rows)?,
                keys: page.keys.iter().map(|key| RowKey(key.to_vec())).collect(),
                stored_bytes: page.stored_bytes,
                groups: page.groups.into_iter().map(Group::from_proto).collect::<Decoded<_>>()?,
                matched: page.matched,
                examined_bytes: page.examined_bytes,
                rewritten_bytes: page.rewritten_bytes,
                resume: non_empty(&page.resume).map(RowKey),
                resolved: page.resolved.as_ref().map(Keys::from_proto),
            })
        })
    }
}

fn key_to_proto(key: &RowKey) -> Bytes {
    key.0.clone().into()
}
