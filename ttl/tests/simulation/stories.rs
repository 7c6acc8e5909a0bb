//! Runs the scripts in `stories/`. `UPDATE_GOLDENFILES=1` records their output.
//!
//! There are two nodes, and the first leads everything until `failover`. Time starts at midnight
//! UTC, and passes only in `run`, `run_until` and `skip`. Each hop of a request takes 10 ms.

use std::error::Error;
use std::fmt::Write;
use std::time::Duration;

use cluster_config::TabletId;
use cluster_config::units::parse_duration;
use goldenscript::Command as Line;
use ttl::{Command, Event, Record, Standing, Zone};

use crate::node::{Action, Cluster, ROUND, Side};
use crate::world::World;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

struct Story {
    cluster: Cluster,
    leader: usize,
}

impl goldenscript::Runner for Story {
    fn run(&mut self, line: &Line) -> Outcome<String> {
        let world = self.cluster.world.get_mut();
        let command = match line.name.as_str() {
            "trigger" => Command::Trigger,
            "suspend" => Command::Suspend,
            "resume" => Command::Resume,
            "cancel" => Command::Cancel,
            "tasks" => return show(world.catalog.tenant.tasks.records()),
            "history" => return show(world.history.iter().cloned()),
            "rows" => {
                let counts = world.tablets.values().map(|tablet| tablet.rows.len());
                return Ok(format!("rows: {:?}", counts.collect::<Vec<_>>()));
            }
            "reclaimed" => return Ok(format!("reclaimed: {:?}", world.reclaimed)),
            _ => return self.arrange(line).map(|()| String::new()),
        };
        Ok(match world.apply_event(&Event::Command(command)) {
            Ok(()) => format!("{}: ok", line.name),
            Err(error) => format!("{}: {error}", line.name),
        })
    }
}

impl Story {
    fn arrange(&mut self, line: &Line) -> Outcome {
        let Self { cluster, leader } = self;
        let (world, mut args) = (cluster.world.get_mut(), line.consume_args());
        let word = args.next_pos().map_or("", |arg| &arg.value);
        let beliefs = &mut cluster.nodes[*leader].beliefs;
        match line.name.as_str() {
            "table" => {
                let tablets = args.lookup_parse("tablets")?.unwrap_or(1);
                let expired = args.lookup_parse("expired")?.unwrap_or(0);
                world.create_table(word, tablets, expired, args.lookup_parse("live")?.unwrap_or(0));
                cluster.elect(|_| *leader);
            }
            "drop" | "remove_ttl" => {
                let table = world.catalog.tables.values_mut().find(|it| it.0.name == word);
                let standing =
                    if line.name == "drop" { Standing::Dropped } else { Standing::Exempt };
                table.ok_or("no such table")?.1 = standing;
            }
            "set" => args.rest_key().iter().for_each(|arg| world.set(arg.name(), &arg.value)),
            "time_zone" => world.catalog.tenant.zone = Zone::parse(word)?,
            "memstore" => beliefs.memstore_is_full = word == "full",
            "requests_per_s" => beliefs.requests_per_round = word.parse::<u64>()? / 100,
            "cut_off" => cluster.unreachable = [TabletId(word.parse()?)].into(),
            "heal" => cluster.unreachable.clear(),
            "failover" => {
                cluster.act(*leader, Side::Coordinator, Action::Crash);
                cluster.act(*leader, Side::Pool, Action::Crash);
                *leader = 1 - *leader;
                cluster.elect(|_| *leader);
            }
            "skip" => world.elapsed += parse_duration(word)?,
            "run" => (0..rounds(parse_duration(word)?)).for_each(|_| cluster.round()),
            "run_until" => {
                let is_there = |cluster: &Cluster| {
                    let tasks = &cluster.world.borrow().catalog.tenant.tasks;
                    tasks.current().is_none_or(|task| task.status().to_string() == word)
                };
                while !is_there(cluster) {
                    cluster.round();
                }
            }
            unknown => return Err(format!("unknown command {unknown}").into()),
        }
        args.reject_rest()
    }
}

fn rounds(duration: Duration) -> u128 {
    duration.as_micros() / ROUND.as_micros()
}

fn show(records: impl Iterator<Item = Record>) -> Outcome<String> {
    let mut text = String::new();
    for Record { subject, task, trigger, status, counters, .. } in records {
        match subject {
            Some(it) => {
                let (name, tablet) = (it.table_name, it.tablet);
                let (deleted, scanned) = (counters.expired, counters.scanned);
                writeln!(text, "  {name}/{tablet} {status} deleted={deleted} scanned={scanned}")?;
            }
            None => writeln!(text, "task {task} {trigger} {status}")?,
        }
    }
    Ok(if text.is_empty() { "no records".to_owned() } else { text })
}

macro_rules! stories {
    ($($name:ident),* $(,)?) => {$(
        #[test]
        fn $name() {
            let mut story = Story { cluster: Cluster::new(World::new(), 2), leader: 0 };
            let path = concat!("tests/simulation/stories/", stringify!($name), ".txt");
            goldenscript::run(&mut story, path).unwrap();
        }
    )*};
}

stories!(back_pressure, commands, executors, interval, lifecycle, stopping, window);
