//! Replies to commands.

use bytes::Bytes;
use ttl::{Counters, Progress};

use super::script::{transcript_from_proto, transcript_to_proto};
use super::{
    Decoded, fence_from_proto, fence_to_proto, parse, rows_from_proto, rows_to_proto, serialize,
};
use crate::proto::tablet::{self as pb, Reply_oneof_kind as Kind};
use crate::tablet::{Outcome, Reply};
use crate::{Code, Error, Result};

impl Reply {
    /// The error is the command's refusal.
    pub fn decode(bytes: &Bytes) -> Result<Self> {
        Self::decode_with_index(bytes)?.0
    }

    /// Also gives the index of the command's entry, which even a refusal has.
    pub fn decode_with_index(bytes: &Bytes) -> Result<(Result<Self>, u64)> {
        parse(bytes, |pb::Reply { kind, index, .. }| {
            let reply = match kind {
                None => Ok(Self::Done),
                Some(Kind::unfinished(_)) => Ok(Self::Unfinished),
                Some(Kind::outcome(outcome)) => Ok(Self::Written(outcome_from_proto(outcome)?)),
                Some(Kind::transcript(steps)) => {
                    Ok(Self::Transcript(transcript_from_proto(steps)?))
                }
                Some(Kind::progress(progress)) => {
                    Ok(Self::Progress(progress_from_proto(&progress)))
                }
                Some(Kind::loaded(rows)) => Ok(Self::Loaded(rows)),
                Some(Kind::refusal(refusal)) => Err(error_from_proto(refusal)),
            };
            Ok((reply, index))
        })
    }
}

pub fn encode_reply(reply: Result<Reply>, index: u64) -> Vec<u8> {
    let kind = match reply {
        Ok(Reply::Done) => None,
        Ok(Reply::Unfinished) => Some(Kind::unfinished(true)),
        Ok(Reply::Written(outcome)) => Some(Kind::outcome(outcome_to_proto(outcome))),
        Ok(Reply::Transcript(steps)) => Some(Kind::transcript(transcript_to_proto(steps))),
        Ok(Reply::Progress(progress)) => Some(Kind::progress(progress_to_proto(&progress))),
        Ok(Reply::Loaded(rows)) => Some(Kind::loaded(rows)),
        Err(error) => Some(Kind::refusal(error_to_proto(error))),
    };
    serialize(&pb::Reply { kind, index, ..Default::default() })
}

pub(super) fn error_to_proto(Error { code, message, .. }: Error) -> pb::Refusal {
    pb::Refusal { code: code.0.into(), message, ..Default::default() }
}

pub(super) fn error_from_proto(refusal: pb::Refusal) -> Error {
    Code(refusal.code as u16).error(refusal.message)
}

pub(super) fn outcome_to_proto(outcome: Outcome) -> pb::Outcome {
    let Outcome { inserted, deleted, matched, changed, highest_id, warning_count, .. } = outcome;
    pb::Outcome {
        inserted,
        deleted,
        matched,
        changed,
        rows: rows_to_proto(&outcome.rows),
        replaced_alike: outcome.replaced_alike,
        highest_id,
        warnings: outcome.warnings.into_iter().map(error_to_proto).collect(),
        warning_count,
        ..Default::default()
    }
}

pub(super) fn outcome_from_proto(outcome: pb::Outcome) -> Decoded<Outcome> {
    let pb::Outcome { inserted, deleted, matched, changed, highest_id, warning_count, .. } =
        outcome;
    let rows = rows_from_proto(outcome.rows)?;
    let warnings = outcome.warnings.into_iter().map(error_from_proto).collect();
    Ok(Outcome {
        inserted,
        deleted,
        matched,
        changed,
        replaced_alike: outcome.replaced_alike,
        rows,
        highest_id,
        warnings,
        warning_count,
    })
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
