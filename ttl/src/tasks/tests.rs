//! What the simulation's small tables and short days do not reach.

use super::*;
use crate::calendar::{self, MINUTE, SECOND};

/// The minutes of the 36 hours from `start` (UTC) in which a new opening is seen, and for how many
/// minutes the window is open in all.
fn openings(zone: &str, window: &str, start: &str) -> (Vec<String>, usize) {
    let (zone, mut parameters) = (Zone::parse(zone).unwrap(), Parameters::default());
    parameters.set("kv_ttl_duty_duration", window).unwrap();
    let start = calendar::wall_time(start.parse().unwrap());
    let opening = |minute| {
        let now = Timestamp(start + minute * MINUTE);
        Some((Context { now, parameters: &parameters, zone: &zone }.opening()?, now))
    };
    let mut open: Vec<_> = (0..36 * 60).filter_map(opening).collect();
    let minutes = open.len();
    open.dedup_by_key(|(opening, _)| *opening);
    let time = |now: Timestamp| calendar::civil(now.0).unwrap().strftime("%d %H:%M").to_string();
    (open.into_iter().map(|(_, now)| time(now)).collect(), minutes)
}

#[test]
fn a_window_in_a_skipped_hour_still_opens() {
    for window in ["[02:30:00, 02:45:00]", "[02:30:00, 03:00:00]"] {
        let (seen, _) = openings("America/New_York", window, "2024-03-10");
        assert_eq!(seen, ["10 07:30", "11 06:30"]);
    }
}

#[test]
fn a_window_in_a_repeated_hour_opens_once() {
    let (seen, minutes) = openings("America/New_York", "[01:00:00, 01:30:00]", "2024-11-03");
    assert_eq!(seen, ["03 06:00", "04 06:00"]);
    assert_eq!(minutes, 60);
}

#[test]
fn an_all_day_window_never_closes_but_opens_each_midnight() {
    let (seen, minutes) = openings("America/New_York", "[00:00:00, 24:00:00]", "2024-11-03");
    assert_eq!(seen, ["03 00:00", "03 04:00", "04 05:00"]);
    assert_eq!(minutes, 36 * 60);
}

#[test]
fn a_large_task_moves_in_bounded_batches_with_the_tenant_row_last() {
    let (zone, mut parameters, mut tasks) = (Zone::utc(), Parameters::default(), Tasks::default());
    parameters.set("enable_kv_ttl", "true").unwrap();
    let tablets = || (0..1024).map(TabletId);
    let table = Table { id: TableId(1), name: "t".to_owned(), tablets: tablets().collect() };
    let mut apply = |second: i64, event| {
        let context =
            Context { now: Timestamp(second * SECOND), parameters: &parameters, zone: &zone };
        let effects = tasks.apply(&event, context, || vec![table.clone()]).unwrap();
        (effects.history.len(), tasks.records().count(), tasks.current().map(Task::status))
    };
    apply(0, Event::Command(Command::Trigger));
    let reports = tablets().map(|tablet| Report::bare(tablet, Status::Finished)).collect();
    apply(5, Event::Reports { fence: Fence { task: TaskId(1), ..Fence::default() }, reports });

    assert_eq!(apply(5, Event::Advance), (0, 1025, Some(Status::RsTriggering)));
    assert_eq!(apply(6, Event::Advance), (0, 1025, Some(Status::RsMoving)));
    assert_eq!(apply(6, Event::Advance), (512, 513, Some(Status::RsMoving)));
    assert_eq!(apply(6, Event::Advance), (512, 1, Some(Status::RsMoving)));
    assert_eq!(apply(6, Event::Advance), (1, 0, None));
}
