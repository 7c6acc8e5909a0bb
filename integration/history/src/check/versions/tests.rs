use crate::Level::{self, BoundedStaleness, ConsistentPrefix, Eventual, Session, Strong, Weak};
use crate::story::Story;
use crate::{Rule, Workload, check};

/// Version n of key 0 is acknowledged at 10 n ms.
fn counted_to(last: u64) -> Story {
    let mut story = Story::of(Workload::Staleness);
    for version in 1..=last {
        let at = 10 * version as i64;
        story.write(at - 1..at, 0, version);
    }
    story
}

/// Version 9 may be seen from the start, but nobody is owed it.
fn with_9_unknown(workload: Workload) -> Story {
    Story::of(workload).write(0..1, 0, 9).unknown().by(9).clone()
}

#[test]
fn only_a_strong_read_must_be_fresh() {
    assert!(counted_to(2).read(20..21, Strong, 0, 1).keeps(Rule::Fresh));
    assert_eq!(counted_to(2).read(21..22, Strong, 0, 1).witnesses(Rule::Fresh), [19, 21]);
    for level in [BoundedStaleness, Weak, Session, ConsistentPrefix, Eventual] {
        let mut story = counted_to(2);
        assert!(story.read(21..22, level, 0, 1).read(23..24, level, 0, 2).keeps(Rule::Fresh));
        assert_eq!(check(&story.history).anomalies(Rule::Fresh, level), 1);
    }
}

#[test]
fn an_unknown_write_sets_no_floor() {
    let mut story = with_9_unknown(Workload::Staleness);
    story.read(5000..5001, Strong, 0, 0).read(5000..5001, BoundedStaleness, 0, 0);
    assert!([Rule::Fresh, Rule::VersionBound, Rule::TimeBound].iter().all(|&it| story.keeps(it)));
}

#[test]
fn a_bounded_read_may_lag_by_k_versions_and_no_more() {
    assert!(counted_to(9).read(91..92, BoundedStaleness, 0, 4).keeps(Rule::VersionBound));
    assert!(counted_to(9).read(91..92, BoundedStaleness, 0, 3).breaks(Rule::VersionBound));
    assert!(counted_to(9).read(90..92, BoundedStaleness, 0, 3).keeps(Rule::VersionBound));
    assert!(!counted_to(9).read(91..92, Weak, 0, 0).breaks(Rule::VersionBound));
    assert!(
        !counted_to(9).read(91..92, BoundedStaleness, 0, 0).refused().breaks(Rule::VersionBound)
    );
}

#[test]
fn a_bounded_read_may_lag_by_t_and_its_margin_and_no_more() {
    for level in [BoundedStaleness, Weak] {
        assert!(counted_to(2).read(1030..5000, level, 0, 1).keeps(Rule::TimeBound));
        assert!(counted_to(2).read(1031..1032, level, 0, 1).breaks(Rule::TimeBound));
    }
    assert!(!counted_to(2).read(5000..5001, Eventual, 0, 0).breaks(Rule::TimeBound));
}

#[test]
fn bounded_reads_on_different_replicas_are_ordered_outside_the_window() {
    let after_9 = |at, level, version| {
        let mut story = with_9_unknown(Workload::Staleness);
        story.read(5..10, level, 0, 9).on(1).read(at..at + 1, level, 0, version).on(2).clone()
    };
    assert!(after_9(11, BoundedStaleness, 4).keeps(Rule::Window));
    assert!(after_9(11, BoundedStaleness, 3).breaks(Rule::Window));
    assert!(after_9(1020, Weak, 0).keeps(Rule::Window));
    assert_eq!(after_9(1021, Weak, 8).witnesses(Rule::Window), [5, 1021]);
}

/// Client 1 reads version 9 on node 1. Then `client` reads nothing on `node`.
fn going_back(workload: Workload, level: Level, client: u32, node: u32) -> Story {
    let mut story = with_9_unknown(workload);
    story.read(2..3, level, 0, 9).on(1).read(4..5, level, 0, 0).by(client).on(node).clone()
}

#[test]
fn reads_are_monotonic_in_the_scope_of_their_level() {
    let rule = Rule::MonotonicReads;
    assert!(going_back(Workload::Staleness, Strong, 2, 2).breaks(rule));
    for level in [BoundedStaleness, Weak] {
        assert!(going_back(Workload::Staleness, level, 2, 1).breaks(rule));
        assert!(going_back(Workload::Staleness, level, 1, 2).keeps(rule));
        assert!(going_back(Workload::Session, level, 1, 2).breaks(rule));
    }
    assert!(going_back(Workload::Session, Session, 1, 2).breaks(rule));
    assert!(going_back(Workload::Session, Session, 2, 1).keeps(rule));
    assert!(!going_back(Workload::Staleness, Session, 1, 2).breaks(rule));

    let eventual = going_back(Workload::Session, Eventual, 1, 2);
    assert!(eventual.keeps(rule));
    assert_eq!(check(&eventual.history).anomalies(rule, Eventual), 1);
}

#[test]
fn overlapping_reads_may_disagree() {
    let mut story = with_9_unknown(Workload::Staleness);
    assert!(story.read(2..4, Strong, 0, 9).read(4..5, Strong, 0, 0).keeps(Rule::MonotonicReads));
}

#[test]
fn a_session_reads_its_own_acknowledged_writes() {
    let rule = Rule::ReadYourWrites;
    let written = || Story::of(Workload::Session).write(0..1, 0, 1).clone();
    for level in [Strong, BoundedStaleness, Weak, Session] {
        assert!(written().scan(2..3, level, &[(0, 1)]).keeps(rule));
        assert_eq!(written().scan(2..3, level, &[]).witnesses(rule), [0, 2]);
        assert!(written().scan(2..3, level, &[]).by(2).keeps(rule));
        assert!(written().unknown().scan(2..3, level, &[]).keeps(rule));
    }
    assert!(written().scan(2..3, Eventual, &[]).keeps(rule));
}

#[test]
fn no_level_shows_a_write_without_the_earlier_ones_of_its_session() {
    let rule = Rule::MonotonicWrites;
    let first = || Story::of(Workload::Session).write(0..1, 0, 1).clone();
    for level in Level::ALL {
        let both = || first().write(2..3, 1, 2).write(4..5, 0, 3).clone();
        assert!(both().scan(6..7, level, &[(0, 1)]).by(2).keeps(rule));
        assert!(both().scan(6..7, level, &[(0, 3), (1, 2)]).by(2).keeps(rule));
        assert_eq!(both().scan(6..7, level, &[(1, 2)]).by(2).witnesses(rule), [0, 2, 6]);
        assert!(both().scan(6..7, level, &[(0, 3)]).by(2).breaks(rule));
        assert!(first().unknown().write(2..3, 1, 2).scan(6..7, level, &[(1, 2)]).keeps(rule));
    }
}

#[test]
fn a_session_reads_from_no_earlier_in_the_log_than_it_wrote() {
    let after_another = |at| {
        let mut story = Story::of(Workload::Session);
        story.write(0..2, 0, 1).by(2).write(at..4, 1, 1).scan(5..6, Session, &[(1, 1)]).clone()
    };
    assert!(after_another(2).keeps(Rule::SessionOrder));
    assert_eq!(after_another(3).witnesses(Rule::SessionOrder), [0, 3, 5]);
}

#[test]
fn a_session_writes_no_earlier_in_the_log_than_it_read() {
    let seen_as = |rows| {
        let mut story = with_9_unknown(Workload::Session);
        story
            .scan(2..3, Session, &[(0, 9)])
            .write(4..5, 1, 1)
            .scan(6..7, Session, rows)
            .by(2)
            .clone()
    };
    assert!(seen_as(&[(0, 9), (1, 1)]).keeps(Rule::SessionOrder));
    assert!(seen_as(&[]).keeps(Rule::SessionOrder));
    assert_eq!(seen_as(&[(1, 1)]).witnesses(Rule::SessionOrder), [2, 4, 6]);
}

#[test]
fn a_scan_at_any_level_shows_a_prefix_of_the_writes() {
    let mut story = Story::of(Workload::Prefix);
    story.write(0..1, 1, 1).write(2..3, 0, 2).unknown().write(4..5, 0, 2).write(6..7, 1, 3);
    story.write(8..9, 0, 4).unknown();
    for level in Level::ALL {
        let scanned = |rows| story.clone().scan(10..11, level, rows).clone();
        for rows in [&[][..], &[(1, 1)], &[(0, 2), (1, 1)], &[(0, 4), (1, 3)]] {
            assert!(scanned(rows).keeps(Rule::Prefix), "{rows:?}");
        }
        assert!(scanned(&[(0, 2)]).breaks(Rule::Prefix));
        assert_eq!(scanned(&[(0, 4), (1, 1)]).witnesses(Rule::Prefix), [6, 8, 10]);
    }
}
