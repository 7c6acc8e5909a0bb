//! Commits, and searches of a path index.

use crate::codec::{Keys, RowKey};
use crate::document::{Condition, Etag, PathSearch};
use crate::proto::tablet::{self as pb, Condition_oneof_kind as Kind, Expects};
use crate::schema::IndexId;
use crate::tablet::{Commit, Edit, Expectation, Guard};

pub(super) fn commit_to_proto(commit: &Commit) -> pb::Commit {
    let guards = commit.guards.iter().map(|guard| pb::Guard {
        keys: Some(guard.keys.to_proto()).into(),
        search: guard.search.as_ref().map(search_to_proto).into(),
        count: guard.count,
        digest: guard.digest.clone().into(),
        ..Default::default()
    });
    let edits = commit.edits.iter().map(|edit| {
        let (expects, etag) = match edit.expects {
            Expectation::Anything => (Expects::ANYTHING, 0),
            Expectation::Absent => (Expects::ABSENT, 0),
            Expectation::Present => (Expects::PRESENT, 0),
            Expectation::Etag(etag) => (Expects::ETAG, etag.0),
        };
        let (key, body) = (edit.key.0.clone().into(), edit.body.clone().unwrap_or_default());
        pb::Edit { key, body, expects, etag, ..Default::default() }
    });
    let (guards, edits) = (guards.collect(), edits.collect());
    pb::Commit { schema_version: commit.schema_version, guards, edits, ..Default::default() }
}

pub(super) fn commit_from_proto(commit: pb::Commit) -> Commit {
    let guards = commit.guards.iter().map(|guard| Guard {
        keys: Keys::from_proto(guard.get_keys()),
        search: guard.search.as_ref().map(search_from_proto),
        count: guard.count,
        digest: guard.digest.to_vec(),
    });
    let edits = commit.edits.into_iter().map(|edit| Edit {
        key: RowKey(edit.key.to_vec()),
        expects: match edit.expects {
            Expects::ANYTHING => Expectation::Anything,
            Expects::ABSENT => Expectation::Absent,
            Expects::PRESENT => Expectation::Present,
            Expects::ETAG => Expectation::Etag(Etag(edit.etag)),
        },
        body: Some(edit.body).filter(|body| !body.is_empty()),
    });
    let (guards, edits) = (guards.collect(), edits.collect());
    Commit { schema_version: commit.schema_version, guards, edits }
}

pub(super) fn search_to_proto(search: &PathSearch) -> pb::PathSearch {
    pb::PathSearch {
        index: search.index.0,
        condition: Some(condition_to_proto(&search.condition)).into(),
        confined: search.is_confined,
        ..Default::default()
    }
}

pub(super) fn search_from_proto(search: &pb::PathSearch) -> PathSearch {
    let condition = condition_from_proto(search.get_condition());
    PathSearch { index: IndexId(search.index), condition, is_confined: search.confined }
}

fn condition_to_proto(condition: &Condition) -> pb::Condition {
    let (kind, parts) = match condition {
        Condition::Equal(value) => (Kind::equal(value.clone().into()), &[][..]),
        Condition::Within(span) => {
            let (start, end) = (span.start.clone().into(), span.end.clone().into());
            (Kind::within(pb::Range { start, end, ..Default::default() }), &[][..])
        }
        Condition::All(parts) => (Kind::needs_all(true), &parts[..]),
        Condition::Any(parts) => (Kind::needs_all(false), &parts[..]),
    };
    let parts = parts.iter().map(condition_to_proto).collect();
    pb::Condition { kind: Some(kind), parts, ..Default::default() }
}

fn condition_from_proto(condition: &pb::Condition) -> Condition {
    let parts = condition.parts.iter().map(condition_from_proto).collect();
    match &condition.kind {
        Some(Kind::equal(value)) => Condition::Equal(value.to_vec()),
        Some(Kind::within(span)) => Condition::Within(span.start.to_vec()..span.end.to_vec()),
        Some(Kind::needs_all(false)) => Condition::Any(parts),
        Some(Kind::needs_all(true)) | None => Condition::All(parts),
    }
}
