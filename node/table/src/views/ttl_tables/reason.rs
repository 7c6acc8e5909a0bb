//! The `REASON` column: what is happening to a table's expired rows, in words.

use cluster_config::units::format_duration;
use cluster_config::{NodeId, TableId, TabletId};
use ttl::{Context, Phase, Status, Suspender, Task};

/// All that bears on one table.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    pub tenant: Context<'a>,
    pub task: Option<&'a Task>,
    pub table: TableId,
    pub is_swept: bool,
    /// `None` if the rows could not be counted.
    pub has_rows_due: Option<bool>,
    pub unreadable_tablet: Option<TabletId>,
    /// The nodes that have some of the table left to sweep.
    pub sweepers: &'a [NodeId],
    pub full_memstores: &'a [NodeId],
}

impl Situation<'_> {
    /// Names the first obstacle that an operator would have to remove.
    pub fn reason(&self) -> String {
        if !self.is_swept {
            return "TTL_ENABLE is 'OFF' for this table: run ALTER TABLE ... TTL_ENABLE = 'ON'"
                .into();
        }
        if !self.tenant.parameters.ttl_enabled() {
            return "TTL is not enabled: run ALTER SYSTEM SET enable_kv_ttl = true".into();
        }
        if let Some(tablet) = self.unreadable_tablet {
            return format!("Tablet {tablet} does not answer: it needs a majority of its replicas");
        }
        match self.task {
            Some(task)
                if task.phase() != Phase::Running || self.statuses(task).next().is_some() =>
            {
                self.during(task)
            }
            _ if self.has_rows_due == Some(false) => "No row is expired".into(),
            Some(task) => format!("Waiting for the next task, after task {} has ended", task.id()),
            None => self.between_tasks(),
        }
    }

    /// Those of the table's tablets that have not ended.
    fn statuses(&self, task: &Task) -> impl Iterator<Item = Status> {
        task.unended().filter(|(_, it)| it.table == self.table).map(|(_, it)| it.status)
    }

    fn during(&self, task: &Task) -> String {
        let (id, parameters) = (task.id(), self.tenant.parameters);
        let short_of_memory = self.sweepers.iter().find(|node| self.full_memstores.contains(node));
        let state = match (task.phase(), short_of_memory, parameters.ttl_deletes_per_s()) {
            (Phase::Suspended(Suspender::Command), ..) => {
                "is suspended: run ALTER SYSTEM RESUME TTL".into()
            }
            (Phase::Suspended(Suspender::Window), ..) => {
                format!("is suspended until {}", self.window_opens())
            }
            (Phase::Canceling, ..) => "is being canceled".into(),
            (Phase::Moving { .. }, ..) => "is moving to the history".into(),
            (Phase::Running, Some(node), _) => format!(
                "is waiting for memory: MEMSTORE_USED is above FREEZE_TRIGGER on node {node}"
            ),
            _ if self.statuses(task).all(|status| status != Status::Running) => {
                "is waiting for an executor".into()
            }
            (Phase::Running, None, Some(limit)) => format!(
                "is deleting, at up to {limit} rows a second per node (kv_ttl_delete_rate_limit)"
            ),
            (Phase::Running, None, None) => "is deleting".into(),
        };
        format!("Task {id} {state}")
    }

    fn between_tasks(&self) -> String {
        let parameters = self.tenant.parameters;
        match parameters.ttl_job_interval().filter(|_| self.tenant.is_on_duty()) {
            Some(interval) => {
                format!(
                    "The next task starts within {} (kv_ttl_job_interval)",
                    format_duration(interval)
                )
            }
            None if parameters.has_ttl_schedule() => {
                format!("The next task starts when {}", self.window_opens())
            }
            None => "No task is running and no schedule is set: run ALTER SYSTEM TRIGGER TTL, or \
                     set kv_ttl_job_interval or kv_ttl_duty_duration"
                .into(),
        }
    }

    fn window_opens(&self) -> String {
        let (window, zone) = (self.tenant.parameters.ttl_window(), self.tenant.zone.name());
        let time = window.map(|window| format!(", at {} {zone}", window.opens()));
        format!("the kv_ttl_duty_duration window next opens{}", time.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use cluster_config::Timestamp;
    use cluster_config::parameters::Parameters;
    use ttl::{Command, Event, Report, Tasks, Zone};

    use super::*;

    const TABLE: TableId = TableId(1);
    const TABLET: TabletId = TabletId(2);

    /// A tenant at midnight, with one table that has expired rows.
    #[derive(Default)]
    struct Tenant {
        parameters: Parameters,
        zone: Zone,
        tasks: Tasks,
    }

    impl Tenant {
        fn apply(&mut self, event: Event) {
            let context =
                Context { now: Timestamp(0), parameters: &self.parameters, zone: &self.zone };
            let table = ttl::Table { id: TABLE, name: "t".into(), tablets: vec![TABLET] };
            self.tasks.apply(&event, context, || vec![table]).unwrap();
        }

        fn report(&mut self, status: Status) {
            let fence = self.tasks.current().unwrap().fence();
            self.apply(Event::Reports { fence, reports: vec![Report::bare(TABLET, status)] });
        }

        fn situation(&self) -> Situation<'_> {
            Situation {
                tenant: Context {
                    now: Timestamp(0),
                    parameters: &self.parameters,
                    zone: &self.zone,
                },
                task: self.tasks.current(),
                table: TABLE,
                is_swept: true,
                has_rows_due: Some(true),
                unreadable_tablet: None,
                sweepers: &[NodeId(3)],
                full_memstores: &[],
            }
        }
    }

    #[track_caller]
    fn assert_says(situation: Situation<'_>, words: &str) {
        assert!(situation.reason().contains(words), "{}", situation.reason());
    }

    #[test]
    fn between_tasks_it_names_the_next_thing_to_set_or_wait_for() {
        let mut tenant = Tenant::default();
        assert_says(Situation { is_swept: false, ..tenant.situation() }, "TTL_ENABLE");
        assert_says(tenant.situation(), "enable_kv_ttl = true");
        for (name, text, words) in [
            ("enable_kv_ttl", "true", "no schedule"),
            ("kv_ttl_job_interval", "30s", "within 30s"),
            ("kv_ttl_duty_duration", "[22:00:00, 23:00:00]", "at 22:00:00 +00:00"),
        ] {
            tenant.parameters.set(name, text).unwrap();
            assert_says(tenant.situation(), words);
        }
        assert_says(Situation { has_rows_due: Some(false), ..tenant.situation() }, "No row");
        assert_says(
            Situation { unreadable_tablet: Some(TABLET), ..tenant.situation() },
            "majority",
        );
    }

    #[test]
    fn during_a_task_it_names_what_holds_the_task_back() {
        let mut tenant = Tenant::default();
        tenant.parameters.set("enable_kv_ttl", "true").unwrap();
        tenant.parameters.set("kv_ttl_delete_rate_limit", "50").unwrap();
        tenant.apply(Event::Command(Command::Trigger));
        assert_says(tenant.situation(), "executor");
        tenant.report(Status::Running);
        assert_says(tenant.situation(), "up to 50 rows");
        let full = |full_memstores| Situation { full_memstores, ..tenant.situation() };
        assert_says(full(&[NodeId(2)]), "is deleting");
        assert_says(full(&[NodeId(2), NodeId(3)]), "node 3");
        tenant.apply(Event::Command(Command::Suspend));
        assert_says(tenant.situation(), "RESUME TTL");
        tenant.apply(Event::Command(Command::Resume));
        tenant.report(Status::Finished);
        assert_says(tenant.situation(), "next task");
    }
}
