//! The session token, in the form that the SDKs merge.
//!
//! ```text
//! 0:<container>#<highest position>#<tablet>=<position>#<tablet>=<position>…
//! ```
//!
//! The SDKs take the tablets for regions, and keep the highest position of each. So every token
//! must list every tablet. They take the container's number for a version, and so forget the
//! tablets of a container that has been deleted and created again.

use cluster_config::TabletId;
use table::catalog::{ResourceId, Table};
use table::consistency::{Floor, Token};

use super::access::{Access, Positions};
use crate::call::Call;
use crate::error::{Error, Result};
use crate::level::level_name;
use crate::message::{Request, Response, percent_encoded};

#[derive(Debug, PartialEq)]
struct Sent {
    container: i64,
    positions: Vec<(TabletId, u64)>,
}

/// Whether the token tells of a container that this node has yet to hear of.
pub fn is_ahead_of_catalog(call: &Call) -> bool {
    let container = sent(&call.request).ok().flatten().and_then(|it| it.container.try_into().ok());
    call.level.follows_session()
        && container.is_some_and(|it| call.catalog.predates(ResourceId(it)))
}

/// A token of another container says nothing about this one, so its reads ask a majority.
pub(super) fn token_of(call: &Call, table: &Table) -> Result<Token> {
    let sent = match sent(&call.request) {
        Ok(Some(sent)) => sent,
        Err(error) if call.request.is_read() => return Err(error),
        Ok(None) | Err(_) => return Ok(Token::default()),
    };
    let mut token = Token::partial();
    for (tablet, position) in sent.positions {
        if sent.container == i64::from(call.lineage[1].id.0)
            && table.tablets.iter().any(|it| it.id == tablet)
        {
            token.advance(tablet, position);
        }
    }
    Ok(token)
}

fn sent(request: &Request) -> Result<Option<Sent>> {
    let refusal = |text| Error::bad(format!("The session token '{text:.100}' is malformed"));
    request
        .header("x-ms-session-token")?
        .map(|text| parse(text).ok_or_else(|| refusal(text)))
        .transpose()
}

/// Several may be joined by commas.
fn parse(text: &str) -> Option<Sent> {
    let mut sent = Sent { container: i64::MIN, positions: Vec::new() };
    for token in text.split(',') {
        let mut fields = token.split_once(':')?.1.split('#');
        sent.container = sent.container.max(fields.next()?.parse().ok()?);
        fields.next().map_or(Ok(0), str::parse::<i128>).ok()?;
        for pair in fields {
            let (tablet, position) = pair.split_once('=')?;
            sent.positions.push((TabletId(tablet.parse().ok()?), position.parse().ok()?));
        }
    }
    Some(sent)
}

fn token_text(access: &Access) -> String {
    let node = access.call.service.cluster.client(access.call.tenant);
    let position = |tablet| match (access.client.floor(tablet), node.floor(tablet)) {
        (Floor::Index(index), _) | (_, Floor::Index(index)) => (tablet, index),
        _ => (tablet, 0),
    };
    let positions = Vec::from_iter(access.table.tablets.iter().map(|tablet| position(tablet.id)));
    let highest = positions.iter().map(|(_, index)| *index).max().unwrap_or(0);
    let pairs =
        String::from_iter(positions.iter().map(|(tablet, index)| format!("#{tablet}={index}")));
    format!("0:{}#{highest}{pairs}", access.container().id.0)
}

/// Adds the token, what the SDKs need to file it under, and what a read got and cost.
pub(super) fn describe(access: &Access, mut response: Response) -> Response {
    let [database, container] = [0, 1].map(|at| percent_encoded(&access.call.lineage[at].name));
    let report = access.client.last_read();
    response.charge += report.map_or(0.0, |report| report.charge());
    let response = response
        .with("x-ms-session-token", token_text(access))
        .with("x-ms-alt-content-path", format!("dbs/{database}/colls/{container}"))
        .with("x-ms-content-path", access.container_rid())
        .with("x-ms-documentdb-partitionkeyrangeid", 0);
    let Positions { stalest, committed } = *access.positions.lock();
    let Some((report, served)) = report.zip(stalest).filter(|_| access.call.request.is_read())
    else {
        return response.with_some("lsn", committed.or(stalest.map(|served| served.index)));
    };
    response
        .with("x-ms-consistency-level", level_name(report.level))
        .with("lsn", served.index)
        .with_some("x-ms-quorum-acked-lsn", served.staleness.map(|it| served.index + it.entries))
        .with_some("x-ebb-stale-ms", report.staleness.map(|it| it.age.as_millis()))
        .with("x-ebb-served-by", served.node)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_gives_its_container_and_the_position_of_each_tablet() {
        let positions = vec![(TabletId(1), 9), (TabletId(2), u64::MAX)];
        let text = format!("0:7#9#1=9#2={}", u64::MAX);
        assert_eq!(parse(&text), Some(Sent { container: 7, positions }));
        assert_eq!(parse("0:-1#5"), Some(Sent { container: -1, positions: Vec::new() }));
        for malformed in ["7", "0:x#1", "0:1#x", "0:1#2#3", "0:1#2#3=-4", "0:1#2,"] {
            assert_eq!(parse(malformed), None, "{malformed}");
        }
    }
}
