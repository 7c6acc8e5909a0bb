use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::ColumnKind::{EpochMillis, EpochSeconds, NegatedMillis};
use super::*;
use crate::calendar;

const COLUMN: ColumnId = ColumnId(1);
const NEW_YORK: &str = "America/New_York";

fn policy(zone: &str, kind: ColumnKind, amount: u64, unit: Unit) -> Policy {
    Policy::new(vec![Rule { column: COLUMN, kind, amount, unit }], Zone::parse(zone).unwrap())
}

fn micros(text: &str) -> i64 {
    calendar::wall_time(text.parse().unwrap())
}

/// When a TIMESTAMP, given in UTC, expires, in UTC.
fn timestamp(zone: &str, value: &str, amount: u64, unit: Unit) -> String {
    expiry(&policy(zone, ColumnKind::Timestamp, amount, unit), micros(value))
}

/// When a DATETIME expires, in UTC.
fn datetime(zone: &str, value: &str, amount: u64, unit: Unit) -> String {
    expiry(&policy(zone, ColumnKind::DateTime, amount, unit), micros(value))
}

fn expiry(policy: &Policy, value: i64) -> String {
    policy.expires_at(|_| Some(value)).map_or("never".to_owned(), |expiry| {
        calendar::civil(expiry.0).unwrap().strftime("%Y-%m-%d %H:%M").to_string()
    })
}

#[test]
fn a_row_is_expired_from_the_boundary_on() {
    for amount in [0, 10] {
        let policy = policy("UTC", ColumnKind::Timestamp, amount, Unit::Second);
        let boundary = 5 + amount as i64 * SECOND;
        assert!(!policy.is_expired(|_| Some(5), Timestamp(boundary - 1)));
        assert!(policy.is_expired(|_| Some(5), Timestamp(boundary)));
    }
}

#[test]
fn the_earliest_rule_decides_and_null_never_does() {
    let mut policy = policy("UTC", ColumnKind::Timestamp, 1, Unit::Day);
    policy.rules.push(Rule { column: ColumnId(2), unit: Unit::Hour, ..policy.rules[0] });
    assert_eq!(policy.expires_at(|_| Some(0)), Some(Timestamp(HOUR)));
    assert_eq!(policy.expires_at(|id| (id == COLUMN).then_some(0)), Some(Timestamp(DAY)));
    assert_eq!(policy.expires_at(|_| None), None);
}

#[test]
fn a_month_ends_on_its_last_day_so_a_later_row_may_go_first() {
    assert_eq!(datetime("UTC", "2024-01-30 23:00", 1, Unit::Month), "2024-02-29 23:00");
    assert_eq!(datetime("UTC", "2024-01-31 01:00", 1, Unit::Month), "2024-02-29 01:00");
    assert_eq!(datetime("UTC", "2024-02-29 00:00", 1, Unit::Year), "2025-02-28 00:00");
}

#[test]
fn months_are_those_of_the_pinned_zone() {
    // 28 February in UTC, but 1 March in Shanghai.
    assert_eq!(timestamp("UTC", "2025-02-28 20:00", 1, Unit::Month), "2025-03-28 20:00");
    assert_eq!(timestamp("+08:00", "2025-02-28 20:00", 1, Unit::Month), "2025-03-31 20:00");
}

#[test]
fn a_skipped_or_repeated_local_time_takes_the_later_instant() {
    assert_eq!(datetime(NEW_YORK, "2024-03-10 02:30", 0, Unit::Second), "2024-03-10 07:30");
    assert_eq!(datetime(NEW_YORK, "2024-11-03 01:30", 0, Unit::Second), "2024-11-03 06:30");
    assert_eq!(datetime(NEW_YORK, "2024-10-03 01:30", 1, Unit::Month), "2024-11-03 06:30");
}

#[test]
fn daylight_saving_cuts_no_lifetime_short() {
    // The clocks go forward at 07:00 UTC on 10 March, and back at 06:00 UTC on 3 November.
    assert_eq!(timestamp(NEW_YORK, "2024-03-10 06:30", 2, Unit::Hour), "2024-03-10 08:30");
    assert_eq!(timestamp(NEW_YORK, "2024-11-03 05:30", 1, Unit::Minute), "2024-11-03 05:31");
    assert_eq!(timestamp(NEW_YORK, "2024-03-09 17:00", 1, Unit::Day), "2024-03-10 17:00");
    assert_eq!(timestamp(NEW_YORK, "2024-11-02 16:00", 1, Unit::Day), "2024-11-03 17:00");
    assert_eq!(datetime(NEW_YORK, "2024-03-10 01:30", 2, Unit::Hour), "2024-03-10 08:30");
    assert_eq!(datetime(NEW_YORK, "2024-11-03 00:30", 2, Unit::Hour), "2024-11-03 07:30");
}

#[test]
fn past_the_year_9999_is_never() {
    for zone in ["UTC", "Europe/London"] {
        assert_eq!(datetime(zone, "9999-12-31 22:00", 1, Unit::Hour), "9999-12-31 23:00");
        assert_eq!(datetime(zone, "9999-12-31 00:00", 1, Unit::Day), "never");
        assert_eq!(timestamp(zone, "9999-12-01 00:00", 1, Unit::Month), "never");
        for unit in Unit::ALL {
            assert_eq!(timestamp(zone, "2024-01-01 00:00", u64::MAX, unit), "never");
        }
    }
}

#[test]
fn integer_columns_count_from_the_epoch() {
    let hour_after = |kind, value| expiry(&policy("+08:00", kind, 1, Unit::Hour), value);
    assert_eq!(hour_after(EpochSeconds, 1_717_243_200), "2024-06-01 13:00");
    assert_eq!(hour_after(EpochMillis, 1_717_243_200_000), "2024-06-01 13:00");
    assert_eq!(hour_after(NegatedMillis, -1_717_243_200_000), "2024-06-01 13:00");
    assert_eq!(hour_after(EpochSeconds, -1), "never");
    assert_eq!(hour_after(EpochSeconds, 1_717_243_200_000), "never");
}

/// The rule done the slow way, with no arithmetic in common with the real one.
mod model {
    use super::*;

    fn add(start: DateTime, amount: u64, unit: Unit) -> DateTime {
        let seconds = |each: i64| start + SignedDuration::from_secs(amount as i64 * each);
        let months = |each: i64| {
            let month = i64::from(start.month() - 1) + amount as i64 * each;
            let (year, month) = (start.year() + (month / 12) as i16, (month % 12) as i8 + 1);
            let mut days = (1..=start.day()).rev();
            let date = days.find_map(|day| Date::new(year, month, day).ok()).unwrap();
            date.to_datetime(start.time())
        };
        match unit {
            Unit::Second => seconds(1),
            Unit::Minute => seconds(60),
            Unit::Hour => seconds(3600),
            Unit::Day => seconds(86_400),
            Unit::Month => months(1),
            Unit::Year => months(12),
        }
    }

    pub fn expiry(zone: &TimeZone, rule: Rule, value: DateTime) -> jiff::Timestamp {
        let later = |wall| zone.to_ambiguous_timestamp(wall).later().unwrap();
        let utc = |civil| TimeZone::UTC.to_timestamp(civil).unwrap();
        let is_datetime = rule.kind == ColumnKind::DateTime;
        let instant = if is_datetime { later(value) } else { utc(value) };
        let wall = if is_datetime { value } else { zone.to_datetime(instant) };
        let elapsed = utc(add(TimeZone::UTC.to_datetime(instant), rule.amount, rule.unit));
        let on_the_wall = later(add(wall, rule.amount, rule.unit));
        match (is_datetime, rule.unit) {
            (_, Unit::Month | Unit::Year) | (true, Unit::Day) => on_the_wall,
            (true, _) | (false, Unit::Day) => elapsed.max(on_the_wall),
            (false, _) => elapsed,
        }
    }
}

fn zones() -> impl Strategy<Value = Zone> {
    // Lord Howe shifts by half an hour, and Samoa skipped 30 December 2011.
    let names = ["UTC", "+05:45", "-11:00", NEW_YORK, "Australia/Lord_Howe", "Pacific/Apia"];
    select(names.to_vec()).prop_map(|name| Zone::parse(name).unwrap())
}

/// Any time, or one within two days of a clock change or a month's end.
fn times() -> impl Strategy<Value = i64> {
    let edges =
        ["2024-03-10", "2024-11-03", "2024-04-07", "2024-10-06", "2011-12-30", "2024-01-31"];
    let near_edge = (select(edges.map(micros).to_vec()), -2 * DAY..2 * DAY);
    let any = micros("1000-01-01")..micros("9000-01-01");
    prop_oneof![1 => any, 3 => near_edge.prop_map(|(edge, offset)| edge + offset)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn the_rule_agrees_with_a_plain_model(
        zone in zones(),
        kind in select(vec![ColumnKind::Timestamp, ColumnKind::DateTime]),
        amount in prop_oneof![0..4u64, 0..900u64],
        unit in select(Unit::ALL.to_vec()),
        value in times(),
    ) {
        let rule = Rule { column: COLUMN, kind, amount, unit };
        let expected = model::expiry(zone.time_zone(), rule, calendar::civil(value).unwrap());
        let actual = Policy::new(vec![rule], zone).expires_at(|_| Some(value));
        prop_assert_eq!(actual, Some(Timestamp(expected.as_microsecond())));
    }

    #[test]
    fn no_number_wraps_round_into_the_past(
        zone in zones(),
        kind in select(vec![ColumnKind::Timestamp, ColumnKind::DateTime, EpochSeconds, EpochMillis]),
        amount in (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift),
        unit in select(Unit::ALL.to_vec()),
        value in (any::<i64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift),
    ) {
        let policy = Policy::new(vec![Rule { column: COLUMN, kind, amount, unit }], zone);
        if let Some(expiry) = policy.expires_at(|_| Some(value)) {
            prop_assert!((value.saturating_sub(DAY)..END_OF_TIME).contains(&expiry.0));
        }
    }
}
