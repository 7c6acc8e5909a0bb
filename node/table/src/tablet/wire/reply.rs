//! Replies to commands.

use bytes::Bytes;
use ttl::{Counters, Progress};

use super::{
    Decoded, fence_from_proto, fence_to_proto, parse, rows_from_proto, rows_to_proto, serialize,
};
use crate::proto::tablet::{self as pb, Reply_oneof_kind as Kind};
use crate::tablet::{Outcome, Reply};
use crate::{Code, Error, Result};

impl Reply {
    /// The error is the command's refusal.
    pub fn decode(bytes: &Bytes) -> Result<Self> {
        parse(bytes, |reply: pb::Reply| {
            Ok(match reply.kind {
                None => Ok(Self::Done),
                Some(Kind::outcome(outcome)) => Ok(Self::Written(outcome_from_proto(outcome)?)),
                Some(Kind::progress(progress)) => {
                    Ok(Self::Progress(progress_from_proto(&progress)))
                }
                Some(Kind::refusal(refusal)) => {
                    Err(Code(refusal.code as u16).error(refusal.message))
                }
            })
        })?
    }

    pub(in crate::tablet) fn encode(&self) -> Vec<u8> {
        let kind = match self {
            Self::Done => None,
            Self::Written(outcome) => Some(Kind::outcome(outcome_to_proto(outcome))),
            Self::Progress(progress) => Some(Kind::progress(progress_to_proto(progress))),
        };
        serialize(&pb::Reply { kind, ..Default::default() })
    }
}

pub fn encode_refusal(Error { code, message }: Error) -> Vec<u8> {
    let refusal = pb::Refusal { code: code.0.into(), message, ..Default::default() };
    serialize(&pb::Reply { kind: Some(Kind::refusal(refusal)), ..Default::default() })
}

fn outcome_to_proto(outcome: &Outcome) -> pb::Outcome {
    let &Outcome { inserted, deleted, matched, changed, ref rows } = outcome;
    let rows = rows_to_proto(rows);
    pb::Outcome { inserted, deleted, matched, changed, rows, ..Default::default() }
}

fn outcome_from_proto(outcome: pb::Outcome) -> Decoded<Outcome> {
    let pb::Outcome { inserted, deleted, matched, changed, rows, .. } = outcome;
    Ok(Outcome { inserted, deleted, matched, changed, rows: rows_from_proto(rows)? })
}

pub fn progress_to_proto(progress: &Progress) -> pb::Progress {
    let Counters { expired, surplus_versions, scanned } = progress.counters;
    pb::Progress {
        fence: Some(fence_to_proto(progress.fence)).into(),
        checkpoint: progress.checkpoint.clone().into(),
        finished: progress.finished,
        expired,
        surplus_versions,
        scanned,
        ..Default::default()
    }
}

pub fn progress_from_proto(progress: &pb::Progress) -> Progress {
    let &pb::Progress { finished, expired, surplus_versions, scanned, .. } = progress;
    Progress {
        fence: fence_from_proto(progress.get_fence()),
        checkpoint: progress.checkpoint.to_vec(),
        finished,
        counters: Counters { expired, surplus_versions, scanned },
    }
}
