//! Runs the stories in `testscripts`. The machine is reopened from its keys before each command,
//! so each story also shows that a restart at any point loses nothing.
//!
//! `UPDATE_GOLDENFILES=1` records new output. A difference in `stored` is a change of format.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write as _;
use std::sync::Arc;
use std::time::Duration;

use cluster_config::{NodeId, TableId, TenantId, Timestamp};
use goldenscript::{ArgumentConsumer, Command};
use raftstore::{Batch, Position, Slice, StateMachine};
use ttl::{Event, Report, Status, Zone};

use super::*;
use crate::schema::{
    Alteration, ColumnDefinition, PartitionDefinition, PartitionMethod, Schema, TableDefinition,
    TtlOptions, TtlRule,
};
use crate::value::ColumnType;

pub(super) type Outcome<T = String> = std::result::Result<T, Box<dyn Error>>;

#[derive(Default)]
struct Story {
    keys: BTreeMap<Vec<u8>, Slice>,
    now: Timestamp,
    /// Whether to print each entry, and the keys that it writes.
    traces: bool,
}

impl goldenscript::Runner for Story {
    fn run(&mut self, command: &Command) -> Outcome {
        let catalog = self.catalog();
        let mut args = command.consume_args();
        let caller = args.lookup("as").map_or("test", |name| &name.value);
        let caller = catalog.tenant_named(caller).map_or(TenantId::SYS, |tenant| tenant.id);
        let output = match command.name.as_str() {
            "trace" => {
                self.traces = true;
                String::new()
            }
            "wait" => {
                let wait = cluster_config::units::parse_duration(&word(&mut args))?;
                self.now = self.now.saturating_add(wait);
                String::new()
            }
            "show" => show(&catalog),
            "find" => {
                let name = table_name(caller, &word(&mut args));
                let table = catalog.table(caller, &name.database, &name.table);
                table.map_or_else(refusal, |table| format!("{} is table {}", table.name, table.id))
            }
            "run_task" => self.run_task(caller, args.lookup_parse("deleted")?.unwrap_or(0)),
            "records" => self.records(caller),
            "recycle" => self.recycle(),
            name => self.apply(change(name, &mut args, caller, &catalog)?),
        };
        args.reject_rest()?;
        Ok(output)
    }
}

impl Story {
    fn catalog(&self) -> Arc<Catalog> {
        MetaMachine::open(&self.keys).unwrap().catalog().clone()
    }

    fn apply(&mut self, change: Change) -> String {
        let mut machine = MetaMachine::open(&self.keys).unwrap();
        let (entry, mut batch) = (change.encode(), Batch::new(&self.keys));
        let reply = machine.apply(Position { index: 0, stamp: self.now }, &entry, &mut batch);
        let text = |bytes: &[u8]| String::from_utf8(bytes.to_vec()).unwrap();
        let mut trace = format!("entry {}\n", text(&entry));
        for (key, value) in batch.into_writes() {
            let shown = value.as_deref().map_or("deleted".to_owned(), text);
            writeln!(trace, "  {} = {shown}", text(&key)).unwrap();
            match value {
                Some(value) => self.keys.insert(key, value),
                None => self.keys.remove(&key),
            };
        }
        assert_eq!(show(machine.catalog()), show(&self.catalog()), "memory and keys differ");
        match Answer::decode(&reply.unwrap()).unwrap().result {
            _ if self.traces => trace,
            Err(error) => refusal(error),
            Ok(Accepted { warnings, .. }) => {
                let warning = |it: &crate::Error| format!("\nwarning {}: {it}", it.code.0);
                format!("ok{}", String::from_iter(warnings.iter().map(warning)))
            }
        }
    }

    /// Plays the executors and the coordinator until the tenant's task is in the history.
    fn run_task(&mut self, tenant: TenantId, deleted: u64) -> String {
        let tasks = self.catalog().tasks(tenant).unwrap().clone();
        let count = tasks.records().count();
        let tablets = tasks.records().filter_map(|record| Some(record.subject?.tablet));
        let counters = ttl::Counters { expired: deleted, surplus_versions: 0, scanned: deleted };
        let finished = |tablet| Report { counters, ..Report::bare(tablet, Status::Finished) };
        let reports = tablets.map(finished).collect();
        let mut event = Event::Reports { fence: tasks.current().unwrap().fence(), reports };
        let mut output = String::new();
        while self.catalog().tasks(tenant).unwrap().current().is_some() {
            output = self.apply(Change::Ttl { tenant, event });
            let live = self.catalog().tasks(tenant).unwrap().records().count();
            let past = history::records(&self.keys, tenant, None).map(Result::unwrap);
            let moved = past.filter(|record| record.task == tasks.last_id()).count();
            assert_eq!(live + moved, count, "a record is in both views, or in neither");
            (event, self.now) = (Event::Advance, self.now.saturating_add(Duration::from_secs(1)));
        }
        output
    }

    fn records(&self, tenant: TenantId) -> String {
        let catalog = self.catalog();
        let live = catalog.tasks(tenant).unwrap().records().map(|record| ("live", record));
        // A page for each record, as the views resume between pages.
        let next =
            |after: Option<&_>| Some(history::records(&self.keys, tenant, after).next()?.unwrap());
        let past = std::iter::successors(next(None), |last| next(Some(last)));
        let past = past.map(|record| ("history", record));
        let line = |(view, record): (&str, ttl::Record)| {
            let subject = record.subject.map(|it| format!("{} {}", it.table_name, it.tablet));
            let subject = subject.as_deref().unwrap_or("tenant");
            format!("{view}: task {} {subject} {}\n", record.task, record.status)
        };
        live.chain(past).map(line).collect()
    }

    fn recycle(&mut self) -> String {
        let (mut from, mut batches) = (None, Vec::new());
        loop {
            let records = history::outdated(&self.keys, &self.catalog(), self.now, from).unwrap();
            if records.is_empty() {
                return format!("forgot batches of {batches:?}");
            }
            from = records.last().copied();
            batches.push(records.len());
            self.apply(Change::ForgetHistory { records });
        }
    }
}

fn change(
    name: &str,
    args: &mut ArgumentConsumer<'_>,
    caller: TenantId,
    catalog: &Catalog,
) -> Outcome<Change> {
    let scope = match args.lookup("tenants").map(|names| names.value.as_str()) {
        None => Scope::Implicit,
        Some("all") => Scope::AllUser,
        Some(names) => Scope::Named(names.split(',').map(str::to_owned).collect()),
    };
    let (tenant, first) = (caller, word(args));
    Ok(match name {
        "found" => {
            let node = |id| (NodeId(id), format!("127.0.0.1:{id}"));
            Change::Found {
                id: cluster_config::ClusterId(7),
                nodes: (1..=first.parse()?).map(node).collect(),
            }
        }
        "create_tenant" => Change::CreateTenant { caller, name: first },
        "drop_tenant" => Change::DropTenant { caller, name: first },
        "create_database" => {
            Change::CreateDatabase { tenant, name: first, collation: Default::default() }
        }
        "drop_database" => Change::DropDatabase { tenant, name: first },
        "create_table" => {
            let schema = schema(args.lookup_parse("partitions")?.unwrap_or(1), word(args) == "ttl");
            let hosts = catalog.place(schema.partitions(), &all_well(catalog));
            Change::CreateTable { name: table_name(tenant, &first), schema: schema.into(), hosts }
        }
        "alter_table" => {
            let table = TableId(first.parse()?);
            let mut schema = schema(1, true).altered(
                &Alteration::RemoveTtl,
                &Default::default(),
                &Zone::utc(),
            )?;
            schema.version = args.lookup_parse("version")?.ok_or("no version")?;
            Change::AlterTable { table, schema: schema.into() }
        }
        "drop_table" => Change::DropTable { name: table_name(tenant, &first) },
        "finish" => {
            let version = args.lookup_parse("version")?;
            let job = version.map_or(Job::Retire, |version| Job::InstallSchema { version });
            Change::FinishJob { table: TableId(first.parse()?), job }
        }
        "set" => {
            let values = args.rest_key().into_iter().map(|it| (it.name().into(), it.value.clone()));
            let tenants = catalog.resolve(caller, &scope)?;
            Change::SetParameters { tenants, values: values.collect() }
        }
        "transfer" => transfers::tests::change(&first, args, (caller, scope), catalog)?,
        "set_zone" => Change::SetGlobal { tenant, global: Global::TimeZone(Zone::parse(&first)?) },
        "freeze" => Change::BeginFreeze { tenants: vec![tenant], reach: Reach::Tenant },
        "ttl" => {
            let table = args.lookup("table").map(|name| table_name(tenant, &name.value));
            Change::ControlTtl {
                caller,
                scope,
                command: serde_json::from_value(first.into())?,
                table,
            }
        }
        _ => Change::Resources(resource_change(name, first, args, tenant, catalog)?),
    })
}

fn resource_change(
    command: &str,
    first: String,
    args: &mut ArgumentConsumer<'_>,
    tenant: TenantId,
    catalog: &Catalog,
) -> Outcome<ResourceChange> {
    let if_version = args.lookup_parse("if_version")?;
    Ok(match command {
        "set_key" => ResourceChange::SetKey { tenant, key: first.into(), replaces: true },
        "create_resource" => {
            let kind = serde_json::from_value(first.into())?;
            let family = Family { tenant, parent: args.lookup_parse("in")?.map(ResourceId), kind };
            let schema = (kind == ResourceKind::Container).then(|| Arc::new(schema(1, false)));
            let hosts = catalog.place(schema.iter().len(), &all_well(catalog));
            let resource = NewResource {
                family,
                name: word(args),
                properties: "{}".into(),
                offer: None,
                schema,
            };
            ResourceChange::Create { resource, hosts }
        }
        "rename_resource" => {
            let (id, properties) = (ResourceId(first.parse()?), "{}".into());
            ResourceChange::Replace {
                revision: Revision { id, if_version, name: word(args), properties },
                schema: None,
            }
        }
        "delete_resource" => ResourceChange::Delete { id: ResourceId(first.parse()?), if_version },
        _ => return Err(format!("unknown command {command}").into()),
    })
}

fn word(args: &mut ArgumentConsumer<'_>) -> String {
    args.next_pos().map(|word| word.value.clone()).unwrap_or_default()
}

pub(super) fn table_name(tenant: TenantId, name: &str) -> TableName {
    let (database, table) = name.split_once('.').unwrap_or(("test", name));
    TableName { tenant, database: database.to_owned(), table: table.to_owned() }
}

pub(super) fn schema(count: u64, has_ttl: bool) -> Schema {
    let rule = TtlRule { column: "c".into(), epoch: None, amount: 1, unit: ttl::Unit::Day };
    let key = vec!["k".to_owned()];
    let definition = TableDefinition {
        columns: vec![
            ColumnDefinition::new("k", ColumnType::INT),
            ColumnDefinition::new("c", ColumnType::Timestamp(0)),
        ],
        primary_key: key.clone(),
        partitioning: Some(PartitionDefinition {
            method: PartitionMethod::Key,
            columns: key,
            count,
        }),
        ttl: TtlOptions { rules: has_ttl.then(|| vec![rule]), ..TtlOptions::default() },
        ..TableDefinition::default()
    };
    Schema::new(definition, &Zone::utc(), &Zone::utc()).unwrap()
}

fn refusal(error: crate::Error) -> String {
    format!("error {}: {error}", error.code.0)
}

fn show(catalog: &Catalog) -> String {
    let mark = |dropping| if dropping { " (dropping)" } else { "" };
    let mut text = String::new();
    for tenant in catalog.tenants.values() {
        let set = serde_json::to_string(&tenant.parameters).unwrap().replace("{}", "");
        let compacting = if tenant.freezes.is_compacting() { " (compacting)" } else { "" };
        let (id, name, dropping) = (tenant.id, &tenant.name, mark(tenant.dropping));
        writeln!(text, "{}", format!("tenant {id} {name}{dropping}{compacting} {set}").trim_end())
            .unwrap();
        for database in tenant.databases.values() {
            writeln!(text, "  database {}{}", database.name, mark(database.dropping)).unwrap();
            for table in catalog.all_tables().filter(|table| table.database == database.id) {
                let Table { id, name, state, schema, .. } = &**table;
                writeln!(text, "    table {id} {name} v{} {state:?}", schema.version).unwrap();
            }
        }
    }
    transfers::tests::show(catalog, &mut text);
    text
}

fn run(name: &str) {
    let script = format!("src/catalog/testscripts/{name}");
    goldenscript::run(&mut Story::default(), script).unwrap();
}

#[test]
fn backups() {
    run("backups");
}

#[test]
fn restores() {
    run("restores");
}

#[test]
fn resources() {
    run("resources");
}

#[test]
fn stored() {
    run("stored");
}

#[test]
fn tables() {
    run("tables");
}

#[test]
fn tenants() {
    run("tenants");
}

#[test]
fn ttl_commands() {
    run("ttl_commands");
}

#[test]
fn ttl_history() {
    run("ttl_history");
}

#[test]
fn an_old_catalog_does_not_take_newer_tablets_for_dropped_ones() {
    let mut story = Story::default();
    let script = "found 3\ncreate_table t\ndrop_table t\nfinish 500001\ncreate_table u\n---\n";
    goldenscript::generate(&mut story, script).unwrap();
    let dropped =
        [1, 200_001, 200_002, 200_003].map(|id| story.catalog().has_dropped(TabletId(id)));
    assert_eq!(dropped, [false, true, false, false]);
}

#[test]
fn a_newer_format_is_refused_rather_than_misread() {
    let keys = BTreeMap::from([(b"catalog/counters".to_vec(), Slice::from("v2 {}"))]);
    let error = MetaMachine::open(&keys).err().unwrap();
    assert!(error.to_string().contains("newer version"), "{error}");
}

pub(super) fn all_well(catalog: &Catalog) -> Conditions {
    catalog.nodes().map(|(node, _)| (node, Condition::Well)).collect()
}

#[test]
fn the_table_that_a_truncate_makes_is_left_alone_until_its_tablets_are_founded() {
    let apply = |catalog: &Catalog, change| catalog.draft(change, Timestamp(0)).unwrap().catalog;
    let nodes = [(NodeId(1), "127.0.0.1:1".to_owned())].into();
    let id = cluster_config::ClusterId(7);
    let mut catalog = apply(&Catalog::default(), Change::Found { id, nodes });
    let name = table_name(catalog.tenant_named("test").unwrap().id, "t");
    let (schema, on) = (schema(1, false).into(), |node| vec![vec![NodeId(node)]]);
    let finish = |table| Change::FinishJob { table, job: Job::InstallSchema { version: 1 } };
    let truncate = || Change::TruncateTable { name: name.clone() };
    let current = |catalog: &Catalog| catalog.table(name.tenant, "test", "t").unwrap().clone();
    catalog = apply(&catalog, Change::CreateTable { name: name.clone(), schema, hosts: on(1) });
    let old = catalog.all_tables().next().unwrap().id;
    catalog = apply(&apply(&catalog, finish(old)), truncate());

    catalog = apply(&catalog, Change::ReplaceTable { table: old, hosts: on(2) });
    assert_eq!(current(&catalog).job(), Some(Job::Replace), "node 2 is no member");
    catalog = apply(&catalog, Change::ReplaceTable { table: old, hosts: on(1) });
    let new = current(&catalog);
    assert!(new.id != old && !new.is_founded());
    assert_eq!(catalog.check(&truncate()).unwrap_err().code, crate::Code::NAME_BUSY);
    assert!(current(&apply(&catalog, finish(new.id))).is_founded());
}
