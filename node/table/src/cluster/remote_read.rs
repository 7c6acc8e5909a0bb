//! A read of another node's replica: both ends of the wire.
//!
//! The request is the tablet, the [`Demand`], the scan's cursor and the [`ReadRequest`]. The reply
//! says how fresh the replica was, names the next cursor, and holds the warnings and the [`Page`].

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use cluster_config::{NodeId, TabletId};
use raftstore::{ReadError, Staleness};

use super::cursors::CursorId;
use super::local_read::unavailable;
use super::peers::{Kind, not_understood};
use super::read::Origin;
use super::{Cluster, Deadline};
use crate::consistency::{ConsistencyLevel, Demand, Served};
use crate::expr::Context;
use crate::tablet::{Page, ReadRequest};
use crate::{Error, Result};

/// Stands for `None`. A limit that large is none.
const ABSENT: u64 = u64::MAX;

impl Cluster {
    pub(super) async fn forward(
        &self,
        host: NodeId,
        tablet: TabletId,
        demand: Demand,
        request: &ReadRequest,
        cursor: Option<CursorId>,
        deadline: Deadline,
    ) -> Result<(Page, Origin)> {
        let body = [encode_demand(tablet, demand, cursor), request.encode()?].concat();
        // Boxed, so that a read of the replica here does not carry this state around.
        let reply = Box::pin(self.request(host, Kind::Read, &body, deadline)).await?;
        decode_reply(host, reply, &request.context)
    }

    /// The other end of [`Self::forward`]. It never forwards in turn.
    pub(super) async fn serve_read(&self, mut body: Bytes, deadline: Deadline) -> Result<Vec<u8>> {
        let (id, demand, cursor) = decode_demand(&mut body)?;
        let request = Arc::new(ReadRequest::decode(&body)?);
        let (page, snapshot) = match cursor.and_then(|cursor| self.take_cursor(cursor)) {
            Some(snapshot) => (snapshot.page(&request).await?, snapshot),
            None => {
                let tablet = self.catalog().tablet(id).cloned();
                let tablet = tablet.ok_or_else(|| unavailable(id, ReadError::NotHere))?;
                self.read_here(&tablet, demand, &request, deadline).await?
            }
        };
        let (served, goes_on) = (snapshot.served, request.follows_index && page.resume.is_some());
        let cursor = goes_on.then(|| self.keep_cursor(snapshot)).flatten();
        Ok(encode_reply(&page, served, cursor, &request.context))
    }
}

fn encode_demand(tablet: TabletId, demand: Demand, cursor: Option<CursorId>) -> Vec<u8> {
    // A strong read must not rest on the rates of two clocks, so the request's age stays here.
    let Demand { level, index, versions_max, age_max, request_age: _ } = demand;
    let (versions_max, cursor) = (versions_max.unwrap_or(ABSENT), cursor.map_or(ABSENT, |it| it.0));
    encode([tablet.0, level as u64, index, versions_max, micros(age_max), cursor])
}

fn decode_demand(body: &mut Bytes) -> Result<(TabletId, Demand, Option<CursorId>)> {
    let [tablet, level, index, versions_max, age_max, cursor] = decode(body)?;
    let known = ConsistencyLevel::ALL.into_iter().find(|&known| known as u64 == level);
    let level = known.ok_or_else(|| not_understood(format!("level {level}")))?;
    let (versions_max, age_max) = (present(versions_max), duration(age_max));
    let demand = Demand { level, index, versions_max, age_max, request_age: Duration::ZERO };
    Ok((TabletId(tablet), demand, present(cursor).map(CursorId)))
}

fn encode_reply(
    page: &Page,
    served: Served,
    cursor: Option<CursorId>,
    context: &Context,
) -> Vec<u8> {
    let (age, entries) = served.staleness.map(|it| (it.age, it.entries)).unzip();
    let (entries, cursor) = (entries.unwrap_or(ABSENT), cursor.map_or(ABSENT, |it| it.0));
    let warnings = serde_json::to_vec(&context.take_warnings()).expect("errors are plain data");
    let header = encode([served.index, micros(age), entries, cursor, warnings.len() as u64]);
    [header, warnings, page.encode()].concat()
}

fn decode_reply(node: NodeId, mut reply: Bytes, context: &Context) -> Result<(Page, Origin)> {
    let [index, age, entries, cursor, warning_bytes] = decode(&mut reply)?;
    let warnings = reply.split_to(reply.len().min(warning_bytes as usize));
    let (warnings, count): (Vec<Error>, _) =
        serde_json::from_slice(&warnings).map_err(not_understood)?;
    context.add_warnings(warnings, count);
    let staleness = duration(age).map(|age| Staleness { age, entries });
    let origin =
        Origin::Elsewhere(Served { node, index, staleness }, present(cursor).map(CursorId));
    Ok((Page::decode(&reply)?, origin))
}

fn present(number: u64) -> Option<u64> {
    (number != ABSENT).then_some(number)
}

fn encode<const N: usize>(numbers: [u64; N]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(&numbers));
    numbers.into_iter().for_each(|number| bytes.put_u64(number));
    bytes
}

fn decode<const N: usize>(bytes: &mut Bytes) -> Result<[u64; N]> {
    let mut numbers = [0; N];
    for number in &mut numbers {
        *number = bytes.try_get_u64().map_err(not_understood)?;
    }
    Ok(numbers)
}

fn micros(duration: Option<Duration>) -> u64 {
    duration.and_then(|duration| duration.as_micros().try_into().ok()).unwrap_or(ABSENT)
}

fn duration(micros: u64) -> Option<Duration> {
    present(micros).map(Duration::from_micros)
}
