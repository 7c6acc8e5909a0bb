//! What strong reads may show of rows that expire, when expired rows are hidden.
//!
//! Each key has one writer, whose values increase, and who leaves the key for good after an
//! unknown write. So the writes of a key take effect in the order of their calls.
//!
//! Within [`Plan::clock_error`] of its expiry a row may be present or absent, but even there it
//! may change only once.

use super::frontier::Frontier;
use super::verdict::Finding;
use super::{Rule, Verdicts, group};
use crate::Plan;
use crate::operation::{ABSENT, Action, Key, Micros, Operation, Outcome, Value, micros};

#[derive(Clone, Copy)]
struct Lease<'a> {
    value: Value,
    expires_us: Micros,
    write: &'a Operation,
}

#[derive(Clone, Copy)]
struct Sighting<'a> {
    key: Key,
    value: Value,
    read: &'a Operation,
}

pub fn check(plan: &Plan, operations: &[&Operation], verdicts: &mut Verdicts) {
    let leases = group(operations.iter().filter_map(|&write| match write.action {
        Action::Lease { key, value, expires_us } if !write.is_refused() => {
            Some((key, Lease { value, expires_us, write }))
        }
        _ => None,
    }));
    let sighting = |&read| match read {
        &Operation { action: Action::Read { key, .. }, outcome: Outcome::Value(value), .. } => {
            Some(Sighting { key, value, read })
        }
        _ => None,
    };
    let sightings: Vec<Sighting> = operations.iter().filter_map(sighting).collect();

    let error_us = micros(plan.clock_error);
    for &sighting in &sightings {
        let Some(leases) = leases.get(&sighting.key) else { continue };
        check_kept(sighting, leases, error_us, verdicts);
        check_hidden(sighting, leases, error_us, verdicts);
    }
    check_no_resurrection(operations, &sightings, verdicts);
}

/// If every version that the row might have is live, the read returns one of them.
fn check_kept(sighting: Sighting, leases: &[Lease], error_us: Micros, verdicts: &mut Verdicts) {
    let Sighting { key, value, read } = sighting;
    let settled =
        leases.partition_point(|it| it.write.is_ok() && it.write.return_us < read.call_us);
    let called = leases.partition_point(|it| it.write.call_us <= read.return_us);
    let Some(at) = settled.checked_sub(1) else { return };
    let (current, possible) = (leases[at], &leases[at..called.max(settled)]);
    if possible.iter().any(|it| it.expires_us - error_us <= read.return_us) {
        return;
    }
    // A sweep may have picked the row out before this write gave it a new life.
    let replaced = leases[..at].last();
    let replaced = replaced.filter(|it| it.expires_us - error_us <= current.write.return_us);
    let finding = (value < current.value).then(|| {
        let summary = format!("Key {key} lost its live value {}.", current.value);
        Finding::new(summary, replaced.map(|it| it.write)).with(current.write).with(read)
    });
    let rule = if replaced.is_some() { Rule::Refresh } else { Rule::LiveRowKept };
    verdicts.judge(rule, None, finding);
}

/// Judges the version that the read returned or, if none, the latest that it might have.
fn check_hidden(sighting: Sighting, leases: &[Lease], error_us: Micros, verdicts: &mut Verdicts) {
    let Sighting { key, value, read } = sighting;
    let lease = match value {
        ABSENT => leases[..leases.partition_point(|it| it.write.call_us < read.call_us)].last(),
        _ => leases.binary_search_by_key(&value, |it| it.value).ok().map(|at| &leases[at]),
    };
    let Some(lease) = lease.filter(|it| it.expires_us + error_us < read.call_us) else { return };
    let finding = (value != ABSENT).then(|| {
        let late_ms = (read.call_us - lease.expires_us) / 1000;
        Finding::new(
            format!("Key {key} was shown {late_ms} ms after it expired."),
            [lease.write, read],
        )
    });
    verdicts.judge(Rule::ExpiredRowHidden, None, finding);
}

/// A read that finds nothing buries every version known to have been written before it.
fn check_no_resurrection(
    operations: &[&Operation],
    sightings: &[Sighting],
    verdicts: &mut Verdicts,
) {
    let written = Frontier::new(operations.iter().filter(|it| it.is_ok()).flat_map(|&it| {
        it.written().into_iter().chain(it.rows()).map(move |(key, value)| (key, (value, it)))
    }));
    let absences = sightings.iter().filter(|it| it.value == ABSENT);
    let buried = Frontier::new(absences.filter_map(|&Sighting { key, read, .. }| {
        Some((key, (written.before(key, read.call_us)?.0, read)))
    }));
    for &Sighting { key, value, read } in sightings {
        let Some((newest, burial)) = buried.before(key, read.call_us) else { continue };
        let finding = (value != ABSENT && value <= newest).then(|| {
            let source = written.before(key, burial.call_us).map(|(_, it)| it);
            let summary = format!("Key {key} was gone, and then held {value} again.");
            Finding::new(summary, source).with(burial).with(read)
        });
        verdicts.judge(Rule::NoResurrection, None, finding);
    }
}

#[cfg(test)]
mod tests {
    use crate::Level::Strong;
    use crate::Rule::{ExpiredRowHidden, LiveRowKept, NoResurrection, Refresh};
    use crate::Workload;
    use crate::story::Story;

    fn expiring_at_5000() -> Story {
        Story::of(Workload::Ttl).lease(0..1, 7, 1, 5000).clone()
    }

    #[test]
    fn a_row_is_there_until_the_clock_error_before_its_expiry() {
        assert!(expiring_at_5000().read(3000..3999, Strong, 7, 1).keeps(LiveRowKept));
        assert_eq!(expiring_at_5000().read(2..3999, Strong, 7, 0).witnesses(LiveRowKept), [0, 2]);
        assert!(!expiring_at_5000().read(3000..4000, Strong, 7, 0).breaks(LiveRowKept));
        assert!(!expiring_at_5000().read(1..2, Strong, 7, 0).breaks(LiveRowKept));
        assert!(!expiring_at_5000().unknown().read(2..3, Strong, 7, 0).breaks(LiveRowKept));
    }

    #[test]
    fn a_write_that_may_have_expired_the_row_excuses_its_absence() {
        let expiring = || expiring_at_5000().lease(10..20, 7, 2, -9000).clone();
        assert!(!expiring().read(5..10, Strong, 7, 0).breaks(LiveRowKept));
        assert!(expiring().read(5..9, Strong, 7, 0).breaks(LiveRowKept));
        assert!(!expiring().unknown().read(900..901, Strong, 7, 0).breaks(LiveRowKept));
        assert!(expiring().refused().read(900..901, Strong, 7, 0).breaks(LiveRowKept));
    }

    #[test]
    fn an_acknowledged_refresh_survives() {
        let refreshed = || expiring_at_5000().lease(7000..7001, 7, 2, 90_000).clone();
        assert!(refreshed().read(7002..7003, Strong, 7, 2).keeps(Refresh));
        assert_eq!(refreshed().read(7002..7003, Strong, 7, 0).witnesses(Refresh), [0, 7000, 7002]);
        assert!(refreshed().read(7002..7003, Strong, 7, 1).breaks(Refresh));
        assert!(!refreshed().unknown().read(7002..7003, Strong, 7, 0).breaks(Refresh));
    }

    #[test]
    fn a_row_is_hidden_from_the_clock_error_after_its_expiry() {
        assert!(!expiring_at_5000().read(6000..9000, Strong, 7, 1).breaks(ExpiredRowHidden));
        assert!(expiring_at_5000().read(6001..6002, Strong, 7, 1).breaks(ExpiredRowHidden));
        assert!(expiring_at_5000().read(6001..6002, Strong, 7, 0).keeps(ExpiredRowHidden));
    }

    #[test]
    fn a_row_that_was_gone_stays_gone_even_within_the_clock_error() {
        let gone = || expiring_at_5000().read(4900..4910, Strong, 7, 0).clone();
        assert!(gone().read(4911..4912, Strong, 7, 0).keeps(NoResurrection));
        assert_eq!(
            gone().read(4911..4912, Strong, 7, 1).witnesses(NoResurrection),
            [0, 4900, 4911]
        );
        assert!(!gone().read(4910..4912, Strong, 7, 1).breaks(NoResurrection));
        assert!(
            gone()
                .lease(4911..4912, 7, 2, 9000)
                .read(4913..4914, Strong, 7, 2)
                .keeps(NoResurrection)
        );
    }

    #[test]
    fn an_unknown_write_may_land_after_an_absence_unless_it_was_seen_before() {
        let mut story = expiring_at_5000();
        story.unknown().read(4900..4901, Strong, 7, 0).read(4902..4903, Strong, 7, 1);
        assert!(!story.breaks(NoResurrection));
        story.read(4904..4905, Strong, 7, 0).read(4906..4907, Strong, 7, 1);
        assert!(story.breaks(NoResurrection));
    }
}
