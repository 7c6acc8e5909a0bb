//! A read of another node's replica: both ends of the wire.
//!
//! The request is the tablet, the [`Demand`] and the [`ReadRequest`]. The reply says how fresh the
//! replica was, and then holds the [`Page`].

use std::sync::Arc;
use std::time::Duration;

use bytes::{Buf, BufMut, Bytes};
use cluster_config::{NodeId, TabletId};
use raftstore::{ReadError, Staleness};

use super::local_read::unavailable;
use super::peers::{Kind, not_understood};
use super::read::within;
use super::{Cluster, Deadline};
use crate::catalog::Tablet;
use crate::consistency::{ConsistencyLevel, Demand, Served};
use crate::tablet::{Page, ReadRequest};
use crate::{Code, Result};

/// Stands for `None`. A limit that large is none.
const ABSENT: u64 = u64::MAX;

impl Cluster {
    /// Asks each other host that is up, once. Nodes start at different hosts, to share the work.
    /// `None` if there is none to ask.
    pub(super) async fn forward(
        &self,
        tablet: &Tablet,
        demand: Demand,
        request: &ReadRequest,
        patience: Duration,
        deadline: Deadline,
    ) -> Option<Result<(Page, Served)>> {
        let body = match request.encode() {
            Ok(request) => [encode_demand(tablet.id, demand), request].concat(),
            Err(error) => return Some(Err(error)),
        };
        let (before, from) = tablet.hosts.split_at(self.node().0 as usize % tablet.hosts.len());
        let mut failure = None;
        for &host in from.iter().chain(before) {
            if host == self.node() || !self.is_up(host) {
                continue;
            }
            match self.request(host, Kind::Read, &body, within(patience, deadline)).await {
                Err(error) if error.code == Code::UNAVAILABLE => failure = Some(Err(error)),
                reply => return Some(reply.and_then(|reply| decode_reply(host, reply))),
            }
        }
        failure
    }

    /// The other end of [`Self::forward`]. It never forwards in turn.
    pub(super) async fn serve_read(&self, mut body: Bytes, deadline: Deadline) -> Result<Vec<u8>> {
        let (id, demand) = decode_demand(&mut body)?;
        let request = Arc::new(ReadRequest::decode(&body)?);
        let tablet = self.catalog().tablet(id).cloned();
        let tablet = tablet.ok_or_else(|| unavailable(id, ReadError::NotHere))?;
        let (page, snapshot) = self.read_here(&tablet, demand, &request, deadline).await?;
        Ok(encode_reply(&page, snapshot.served))
    }
}

fn encode_demand(tablet: TabletId, demand: Demand) -> Vec<u8> {
    // A strong read must not rest on the rates of two clocks, so the request's age stays here.
    let Demand { level, index, versions_max, age_max, request_age: _ } = demand;
    encode([tablet.0, level as u64, index, versions_max.unwrap_or(ABSENT), micros(age_max)])
}

fn decode_demand(body: &mut Bytes) -> Result<(TabletId, Demand)> {
    let [tablet, level, index, versions_max, age_max] = decode(body)?;
    let known = ConsistencyLevel::ALL.into_iter().find(|&known| known as u64 == level);
    let level = known.ok_or_else(|| not_understood(format!("level {level}")))?;
    let versions_max = (versions_max != ABSENT).then_some(versions_max);
    let (age_max, request_age) = (duration(age_max), Duration::ZERO);
    Ok((TabletId(tablet), Demand { level, index, versions_max, age_max, request_age }))
}

fn encode_reply(page: &Page, Served { index, staleness, .. }: Served) -> Vec<u8> {
    let (age, entries) = staleness.map(|it| (it.age, it.entries)).unzip();
    [encode([index, micros(age), entries.unwrap_or(ABSENT)]), page.encode()].concat()
}

fn decode_reply(node: NodeId, mut reply: Bytes) -> Result<(Page, Served)> {
    let [index, age, entries] = decode(&mut reply)?;
    let staleness = duration(age).map(|age| Staleness { age, entries });
    Ok((Page::decode(&reply)?, Served { node, index, staleness }))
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
    (micros != ABSENT).then(|| Duration::from_micros(micros))
}
