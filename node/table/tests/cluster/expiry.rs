//! TTL tasks on real tablets. The `ttl` crate's simulation has the rules, and the races.

use std::sync::Arc;
use std::time::Duration;

use cluster_config::TenantId;
use table::catalog::{Scope, Table};
use table::cluster::Warning;
use table::expiry::DryRun;
use table::schema::Alteration;
use table::tablet::{self, TabletState, find_expired};
use table::{Code, Result};
use ttl::{Budget, Command, Search};

use crate::harness::{Nodes, patiently, until};
use crate::session::{Session, ttl_of_hours};

const HOUR: Duration = Duration::from_secs(3600);
pub const TASKS: &str = "dba_ob_kv_ttl_tasks";
pub const HISTORY: &str = "dba_ob_kv_ttl_task_history";
const TABLES: &str = "dba_ebb_ttl_tables";

impl Session {
    async fn control(&self, scope: Scope, command: Command) -> Result<Vec<Warning>> {
        self.cluster.control_ttl(self.tenant, scope, command, None, patiently()).await
    }

    pub async fn command(&self, command: Command) {
        assert_eq!(self.control(Scope::Implicit, command).await, Ok(Vec::new()));
    }

    pub async fn sum(&self, view: &str, column: &str) -> usize {
        self.column(view, column).await.iter().map(|cell| cell.parse::<usize>().unwrap()).sum()
    }

    pub async fn until_tasks_have_ended(&self, count: usize) {
        let ended =
            async || self.column(HISTORY, "TABLE_ID").await.iter().filter(|id| *id == "-1").count();
        until("the tasks have ended", async || ended().await == count).await;
    }

    /// Starts a task that is too slow to end by itself, and waits until it has deleted something.
    pub async fn start_slow_task(&self) {
        self.set("kv_ttl_delete_rate_limit", "3").await;
        self.command(Command::Trigger).await;
        until("rows are going", async || self.sum(TASKS, "TTL_DEL_CNT").await > 0).await;
    }
}

/// Rows `0..expired` expired an hour ago, and the next `live` have an hour to go.
pub async fn table_of(nodes: &Nodes, name: &str, expired: i64, live: i64) -> Arc<Table> {
    let session = nodes.session(1);
    session.set("enable_kv_ttl", "true").await;
    let table = session.create(name, 3).await;
    session.insert(&table, 0..expired).await;
    nodes.pass(2 * HOUR).await;
    session.insert(&table, expired..expired + live).await;
    table
}

#[test]
fn a_task_deletes_the_expired_rows_and_its_history_is_recycled() {
    Nodes::run(3, async |nodes| {
        let (table, session) = (table_of(nodes, "t", 5, 3).await, nodes.session(2));
        session.command(Command::Trigger).await;
        session.until_tasks_have_ended(1).await;
        assert_eq!(session.keys(&table).await, [5, 6, 7]);
        assert_eq!(session.column(HISTORY, "STATUS").await, ["FINISHED"; 4]);
        assert_eq!(session.column(HISTORY, "TTL_DEL_CNT").await, ["1", "2", "2", "0"]);
        assert_eq!(session.column(HISTORY, "SCAN_CNT").await, ["1", "2", "2", "0"]);
        assert!(session.column(TASKS, "STATUS").await.is_empty());

        nodes.pass(8 * 24 * HOUR).await;
        session.until_tasks_have_ended(0).await;
        session.command(Command::Trigger).await;
        session.until_tasks_have_ended(1).await;
        assert_eq!(session.column(HISTORY, "TASK_ID").await, ["2"; 4]);
    });
}

#[test]
fn counts_are_exact_when_suspend_returns_and_after_the_coordinator_is_lost() {
    Nodes::run(3, async |nodes| {
        let table = table_of(nodes, "t", 2000, 10).await;
        let leader = nodes.meta_leader().await;
        let session = nodes.session(leader % 3 + 1);
        session.start_slow_task().await;
        session.command(Command::Suspend).await;
        let deleted = session.sum(TASKS, "TTL_DEL_CNT").await;
        assert_eq!(session.keys(&table).await.len(), 2010 - deleted);

        session.command(Command::Resume).await;
        nodes.stop([leader]).await;
        session.set("kv_ttl_delete_rate_limit", "0").await;
        session.until_tasks_have_ended(1).await;
        assert_eq!(session.sum(HISTORY, "TTL_DEL_CNT").await, 2000);
        let examined = session.sum(HISTORY, "SCAN_CNT").await;
        assert!((2000..=2010).contains(&examined), "{examined} rows were examined");
        assert_eq!(session.keys(&table).await.len(), 10);
    });
}

#[test]
fn a_removed_policy_and_a_dropped_table_end_their_records() {
    Nodes::run(1, async |nodes| {
        let (kept, session) = (table_of(nodes, "kept", 2000, 1).await, nodes.session(1));
        table_of(nodes, "dropped", 2000, 1).await;
        session.start_slow_task().await;
        session.try_alter("kept", Alteration::RemoveTtl, patiently()).await.unwrap();
        let left = session.keys(&kept).await.len();
        session.cluster.drop_table(session.name("dropped"), patiently()).await.unwrap();

        session.until_tasks_have_ended(1).await;
        assert_eq!(session.keys(&kept).await.len(), left);
        let deleted = session.column(HISTORY, "TTL_DEL_CNT").await;
        let of_kept = deleted[3..6].iter().map(|count| count.parse::<usize>().unwrap());
        assert_eq!(of_kept.sum::<usize>(), 2001 - left);
    });
}

#[test]
fn a_table_dropped_in_mid_task_has_its_tablets_last_word_on_its_counts() {
    Nodes::run(1, async |nodes| {
        let (table, session) = (table_of(nodes, "t", 2000, 0).await, nodes.session(1));
        session.start_slow_task().await;
        session.command(Command::Suspend).await;
        let reported = session.sum(TASKS, "TTL_DEL_CNT").await;

        // What an executor does, short of reporting it.
        let (store, tablet) = (nodes.store(1), &table.tablets[0]);
        let view = store.read(tablet.id, patiently()).await.unwrap();
        let state = view.state::<TabletState>().unwrap();
        let (fence, from) = (state.progress.fence, state.progress.checkpoint.clone());
        let search = Search { fence, from, budget: Budget { scanned_max: 7, deleted_max: 7 } };
        let now = session.cluster.now().unwrap();
        let found = find_expired(&view, state, view.at().index, &search, now).unwrap();
        let sweep = tablet::Command::Sweep(found.sweep).encode().unwrap();
        store.write(tablet.id, &tablet.hosts, sweep, patiently()).await.unwrap();

        session.cluster.drop_table(session.name("t"), patiently()).await.unwrap();
        assert_eq!(session.column(TASKS, "STATUS").await[..3], ["CANCELED"; 3]);
        assert_eq!(session.sum(TASKS, "TTL_DEL_CNT").await, reported + 7);
    });
}

#[test]
fn switching_ttl_off_returns_once_every_tablet_has_stopped() {
    Nodes::run(3, async |nodes| {
        let (table, session) = (table_of(nodes, "t", 2000, 10).await, nodes.session(2));
        session.start_slow_task().await;
        session.set("Enable_KV_TTL", "false").await;
        let catalog = session.cluster.catalog();
        let task = catalog.tasks(session.tenant).unwrap().current().unwrap();
        assert_eq!(task.behind(task.fence()).count(), 0);
        let deleted = session.sum(TASKS, "TTL_DEL_CNT").await;
        assert_eq!(session.keys(&table).await.len(), 2010 - deleted);
    });
}

#[test]
fn under_saturating_writes_a_task_is_pending_and_still_gets_to_its_end() {
    Nodes::run(1, async |nodes| {
        let (table, session) = (table_of(nodes, "t", 300, 3).await, nodes.session(1));
        let flooded = session.create("flooded", 1).await;
        session.try_alter("flooded", Alteration::RemoveTtl, patiently()).await.unwrap();
        // With an executor for each tablet, only the memstore can make one wait.
        session.set("ttl_thread_score", "3").await;
        session.set("memstore_limit", "4M").await;
        session.set("freeze_trigger_percentage", "1").await;
        let flood = async {
            for first in (0..).step_by(100) {
                session.insert(&flooded, first..first + 100).await;
            }
        };
        let task = async {
            session.start_slow_task().await;
            let is_pending =
                async || session.column(TASKS, "STATUS").await.contains(&"PENDING".into());
            until("a tablet is pending", is_pending).await;
            let blames_memory =
                async || session.column(TABLES, "REASON").await[0].contains("MEMSTORE_USED");
            until("the reason is the memstore", blames_memory).await;
            session.set("kv_ttl_delete_rate_limit", "0").await;
            session.until_tasks_have_ended(1).await;
        };
        tokio::select! {
            () = task => {}
            () = flood => unreachable!("the flood has no end"),
        }
        assert_eq!(session.keys(&table).await, [300, 301, 302]);
    });
}

#[test]
fn from_sys_a_trigger_finds_its_table_in_the_tenant_that_it_names() {
    Nodes::run(1, async |nodes| {
        let (sys, test) = (nodes.session_of(1, "sys"), nodes.session(1));
        let (named, other) = (table_of(nodes, "t", 2, 0).await, table_of(nodes, "u", 2, 0).await);
        let (scope, table) = (Scope::Named(vec!["test".into()]), Some(sys.name("t")));
        let trigger =
            sys.cluster.control_ttl(sys.tenant, scope, Command::Trigger, table, patiently());
        assert_eq!(trigger.await, Ok(Vec::new()));
        test.until_tasks_have_ended(1).await;
        assert_eq!((test.keys(&named).await, test.keys(&other).await), (vec![], vec![0, 1]));
    });
}

#[test]
fn from_sys_a_command_skips_unnamed_tenants_but_takes_named_ones_all_or_none() {
    Nodes::run(1, async |nodes| {
        let (sys, test) = (nodes.session_of(1, "sys"), nodes.session(1));
        sys.cluster.create_tenant(TenantId::SYS, "other", patiently()).await.unwrap();
        let code = async |session: &Session, scope| {
            session.control(scope, Command::Trigger).await.unwrap_err().code
        };
        let both = || Scope::Named(vec!["test".into(), "other".into()]);
        assert_eq!(code(&sys, Scope::Implicit).await, Code::TTL_NOT_ENABLED);
        test.set("enable_kv_ttl", "true").await;
        assert_eq!(code(&sys, both()).await, Code::TTL_NOT_ENABLED);
        assert_eq!(code(&test, both()).await, Code::PRIVILEGE_NEEDED);

        let warnings = sys.control(Scope::AllUser, Command::Trigger).await.unwrap();
        assert!(matches!(&warnings[..], [skipped] if skipped.message.contains("other")));
        test.until_tasks_have_ended(1).await;
        assert_eq!(test.column(HISTORY, "TASK_ID").await, ["1"]);
    });
}

#[test]
fn an_interval_starts_a_task_once_time_alone_has_made_rows_due() {
    Nodes::run(1, async |nodes| {
        let session = nodes.session(1);
        session.set("kv_ttl_job_interval", "1s").await;
        let table = table_of(nodes, "t", 4, 2).await;
        session.until_tasks_have_ended(1).await;
        assert_eq!(session.keys(&table).await, [4, 5]);
        nodes.pass(2 * HOUR).await;
        session.until_tasks_have_ended(2).await;
        assert_eq!(session.column(HISTORY, "TRIGGER_TYPE").await, ["PERIODIC"; 8]);
        assert_eq!(session.sum(HISTORY, "TTL_DEL_CNT").await, 6);
    });
}

#[test]
fn any_of_five_nodes_counts_the_backlog_and_tries_out_a_policy() {
    Nodes::run(5, async |nodes| {
        table_of(nodes, "t", 7, 2).await;
        for session in (1..=5).map(|id| nodes.session(id)) {
            assert_eq!(session.column(TABLES, "ROW_CNT").await, ["9"]);
            assert_eq!(session.column(TABLES, "EXPIRED_CNT").await, ["7"]);
            assert!((3600..7200).contains(&session.sum(TABLES, "OVERDUE_SECONDS").await));
            assert!(session.column(TABLES, "REASON").await[0].contains("TRIGGER TTL"));
            for (hours, expired) in [(0, 9), (3, 0)] {
                let (name, policy) = (session.name("t"), Alteration::SetTtl(ttl_of_hours(hours)));
                let dry_run = session.cluster.count_expired_under(name, policy, patiently()).await;
                assert_eq!(dry_run, Ok(DryRun { rows: 9, expired }));
            }
        }
    });
}

/// Deletes all `rows` of a one-tablet table, and waits until they take next to no space.
async fn expire_and_see_the_space_return(nodes: &Nodes, rows: i64) {
    let session = nodes.session(1);
    session.set("enable_kv_ttl", "true").await;
    session.insert(&*session.create("t", 1).await, 0..rows).await;
    let loaded_bytes = session.sum(TABLES, "DATA_BYTES").await;
    nodes.pass(2 * HOUR).await;
    session.command(Command::Trigger).await;
    session.until_tasks_have_ended(1).await;
    let stored_bytes = async || session.sum(TABLES, "DATA_BYTES").await;
    until("the space is back", async || stored_bytes().await < loaded_bytes / 10).await;
}

#[test]
fn reclaiming_compacts_what_a_task_emptied() {
    Nodes::run(1, async |nodes| {
        nodes.session(1).set("kv_ttl_reclaim_after_task", "true").await;
        expire_and_see_the_space_return(nodes, 500).await;
    });
}

#[test]
fn the_tombstones_of_a_large_task_are_merged_away_so_later_scans_do_not_crawl() {
    Nodes::run(1, async |nodes| expire_and_see_the_space_return(nodes, 11_000).await);
}
