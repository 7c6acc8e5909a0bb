//! Scripts as log entries, and their replies.

use raftstore::{Direction, StorageError};

use super::command::{
    assignments_from_proto, assignments_to_proto, operation_from_proto, operation_to_proto,
};
use super::reply::{error_from_proto, error_to_proto, outcome_from_proto, outcome_to_proto};
use super::{Decoded, filter_from_proto, non_empty, position};
use crate::Result;
use crate::codec::{Keys, RowKey};
use crate::expr::Expr;
use crate::proto::tablet::{self as pb, Match_oneof_bound};
use crate::schema::NewRow;
use crate::tablet::{Match, Outcome, RowWrite, Script, Sequel, Step};

pub(super) fn script_to_proto(script: &Script) -> pb::Script {
    pb::Script {
        schema_version: script.schema_version,
        partition: position(script.partition),
        steps: script.steps.iter().map(step_to_proto).collect(),
        atomic: script.is_atomic,
        ..Default::default()
    }
}

pub(super) fn script_from_proto(script: pb::Script) -> Decoded<Script> {
    let partition = script.partition as usize;
    let step = |step: pb::ScriptStep| step_from_proto(step, partition);
    Ok(Script {
        schema_version: script.schema_version,
        partition,
        is_atomic: script.atomic,
        steps: script.steps.into_iter().map(step).collect::<Decoded<_>>()?,
    })
}

fn step_to_proto(step: &Step) -> pb::ScriptStep {
    let mut proto = pb::ScriptStep::default();
    let (operation, columns) = match step {
        Step::Write(RowWrite { operation, if_absent, returning }) => {
            proto.if_absent = if_absent.clone().map(error_to_proto).into();
            (Some(operation), returning)
        }
        Step::Put(row, columns) => {
            proto.key = row.key().map(|key| key.0.clone().into()).unwrap_or_default();
            proto.body = row.body.clone();
            (None, columns)
        }
        Step::Query(query, sequel) => {
            proto.set_query(match_to_proto(query));
            let (kind, operation) = match sequel {
                Sequel::Nothing => (pb::Sequel::NOTHING, None),
                Sequel::UpdateEach(assignments) => {
                    proto.assignments = assignments_to_proto(assignments);
                    (pb::Sequel::UPDATE_EACH, None)
                }
                Sequel::DeleteEach => (pb::Sequel::DELETE_EACH, None),
                Sequel::IfAny(operation) => (pb::Sequel::IF_ANY, Some(operation)),
                Sequel::IfNone(operation) => (pb::Sequel::IF_NONE, Some(operation)),
            };
            proto.sequel = kind;
            (operation, &query.columns)
        }
    };
    proto.operation = operation.map(operation_to_proto).into();
    proto.columns = columns.iter().copied().map(position).collect();
    proto
}

fn step_from_proto(step: pb::ScriptStep, partition: usize) -> Decoded<Step> {
    let pb::ScriptStep { key, body, columns, .. } = step;
    let columns = columns.into_iter().map(|position| position as usize).collect();
    if let Some(key) = non_empty(&key) {
        return Ok(Step::Put(NewRow { partition, key: Some(RowKey(key)), body }, columns));
    }
    let pb::ScriptStep { operation, if_absent, query, sequel, assignments, .. } = step;
    let missing = || StorageError::Undecodable("step, which lacks its operation".into());
    let operation = || operation_from_proto(operation.into_option().ok_or_else(missing)?);
    let Some(query) = query.into_option() else {
        let if_absent = if_absent.into_option().map(error_from_proto);
        return Ok(Step::Write(RowWrite {
            operation: operation()?,
            if_absent,
            returning: columns,
        }));
    };
    let sequel = match sequel {
        pb::Sequel::NOTHING => Sequel::Nothing,
        pb::Sequel::UPDATE_EACH => Sequel::UpdateEach(assignments_from_proto(assignments)?),
        pb::Sequel::DELETE_EACH => Sequel::DeleteEach,
        pb::Sequel::IF_ANY => Sequel::IfAny(operation()?),
        pb::Sequel::IF_NONE => Sequel::IfNone(operation()?),
    };
    Ok(Step::Query(match_from_proto(query, columns)?, sequel))
}

fn match_to_proto(query: &Match) -> pb::Match {
    pb::Match {
        ranges: query.ranges.iter().map(Keys::to_proto).collect(),
        backward: query.direction == Direction::Backward,
        filter: query.filter.as_ref().map(Expr::to_proto).into(),
        offset: query.offset,
        bound: query.limit.map(Match_oneof_bound::limit),
        ..Default::default()
    }
}

fn match_from_proto(query: pb::Match, columns: Vec<usize>) -> Decoded<Match> {
    Ok(Match {
        ranges: query.ranges.iter().map(Keys::from_proto).collect(),
        direction: if query.backward { Direction::Backward } else { Direction::Forward },
        filter: filter_from_proto(query.filter)?,
        offset: query.offset,
        limit: query.bound.map(|Match_oneof_bound::limit(limit)| limit),
        columns,
    })
}

pub(super) fn transcript_to_proto(steps: Vec<Result<Outcome>>) -> pb::Transcript {
    let steps = steps.into_iter().map(|step| {
        let mut proto = pb::StepResult::default();
        match step {
            Ok(outcome) => proto.set_outcome(outcome_to_proto(outcome)),
            Err(error) => proto.set_refusal(error_to_proto(error)),
        }
        proto
    });
    pb::Transcript { steps: steps.collect(), ..Default::default() }
}

pub(super) fn transcript_from_proto(transcript: pb::Transcript) -> Decoded<Vec<Result<Outcome>>> {
    let step = |mut step: pb::StepResult| match step.refusal.take() {
        Some(refusal) => Ok(Err(error_from_proto(refusal))),
        None => outcome_from_proto(step.take_outcome()).map(Ok),
    };
    transcript.steps.into_iter().map(step).collect()
}
