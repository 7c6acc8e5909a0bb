//! Every metric, with its meaning. A label's values are fixed words, or the ids of a few tenants.

use table::consistency::ConsistencyLevel;
use table::monitor::{Counts, Failure, Figures, TaskState, TenantFigures};

use super::sheet::Sheet;

/// Any further tenants share the label `other`.
const LABELLED_TENANTS_MAX: usize = 64;

pub fn of(figures: &Figures) -> Sheet {
    let mut sheet = Sheet::default();
    node(&mut sheet, figures);
    requests(&mut sheet, &figures.counts);
    replicas(&mut sheet, figures);
    let (labelled, others) =
        figures.tenants.split_at(figures.tenants.len().min(LABELLED_TENANTS_MAX));
    let mut groups: Vec<_> = labelled.iter().map(|(id, it)| (id.to_string(), vec![*it])).collect();
    if !others.is_empty() {
        groups.push(("other".to_owned(), others.iter().map(|(_, it)| *it).collect()));
    }
    tenants(&mut sheet, &groups);
    sheet
}

fn node(sheet: &mut Sheet, it: &Figures) {
    let version = [("version", env!("CARGO_PKG_VERSION"))];
    sheet.gauge("ebb_build_info", "Always 1.").add(&version, 1.0);
    sheet.gauge("ebb_ready", "1 if the node serves, as /health says.").is(it.is_ready.into());
    sheet
        .gauge("ebb_meta_leader", "1 on the node that leads the meta group.")
        .is(it.leads_meta.into());
    sheet.gauge("ebb_nodes", "The nodes of the cluster.").is(it.nodes as f64);
    sheet
        .gauge("ebb_nodes_reachable", "Those that answer this node, itself included.")
        .is(it.nodes_reachable as f64);
    sheet
        .gauge("ebb_clock_confirmed", "1 while a majority of nodes confirms cluster time here.")
        .is(it.clock_is_confirmed.into());
    let help = "How far the host's clock is ahead of the nodes' median. Absent without a majority.";
    let mut offset = sheet.gauge("ebb_clock_offset_seconds", help);
    it.clock_offset_us.inspect(|&offset_us| offset.is(offset_us as f64 / 1e6));
    let mut connections = sheet.gauge("ebb_connections", "Open connections that have logged in.");
    for &(port, count) in &it.connections {
        connections.add(&[("port", port)], count as f64);
    }
    sheet
        .gauge("ebb_disk_free_bytes", "Left on the disk of the data folder.")
        .is(it.disk_free_bytes as f64);
    sheet
        .gauge("ebb_disk_low", "1 while that is below disk_reserve, and new data is refused.")
        .is(it.disk_is_low.into());
}

fn requests(sheet: &mut Sheet, it: &Counts) {
    let mut reads = sheet.histogram("ebb_read_seconds", "Reads, by consistency level.");
    for (level, latencies) in ConsistencyLevel::ALL.into_iter().zip(&it.reads) {
        reads.add_latencies(&[("level", level.name())], latencies);
    }
    sheet.histogram("ebb_write_seconds", "Writes.").add_latencies(&[], &it.writes);
    let mut errors = sheet.counter("ebb_errors_total", "Reads and writes that failed.");
    for (failure, count) in Failure::ALL.into_iter().zip(it.failures) {
        errors.add(&[("kind", failure.name())], count as f64);
    }
    sheet
        .counter("ebb_ttl_deleted_rows_total", "Rows that this node's TTL executors deleted.")
        .is(it.swept_rows as f64);
}

fn replicas(sheet: &mut Sheet, it: &Figures) {
    let mut count = |name, help, count: u64| sheet.gauge(name, help).is(count as f64);
    count("ebb_replicas", "Replicas on this node.", it.replicas as u64);
    count(
        "ebb_replicas_damaged",
        "Those that wait to be rebuilt from their peers.",
        it.replicas_damaged as u64,
    );
    count("ebb_leaders", "Those that lead.", it.leaders as u64);
    count("ebb_tablets", "Tablets in the cluster, and the meta group.", it.shortfall.tablets);
    count(
        "ebb_tablets_short_of_replicas",
        "Those with a replica on a node that does not answer this one.",
        it.shortfall.short_of_replicas,
    );
    count(
        "ebb_tablets_without_majority",
        "Those of which no majority answers.",
        it.shortfall.without_majority,
    );
    count("ebb_tablets_moving", "Those that are gaining or losing a replica.", it.moves as u64);
}

/// Sizes and counts add up within a label, and of times the longest is given.
fn tenants(sheet: &mut Sheet, groups: &[(String, Vec<TenantFigures>)]) {
    let mut gauge = |name, help, figure: fn(&TenantFigures) -> u64| {
        let mut family = sheet.gauge(name, help);
        for (label, tenants) in groups {
            let figures = tenants.iter().map(figure);
            let value =
                if name.ends_with("_seconds") { figures.max().unwrap_or(0) } else { figures.sum() };
            family.add(&[("tenant", label)], value as f64);
        }
    };
    gauge("ebb_memstore_bytes", "Memory for unflushed writes on this node.", |it| {
        it.memstore_bytes
    });
    gauge("ebb_memstore_limit_bytes", "The tenant's memstore_limit.", |it| it.memstore_limit_bytes);
    gauge(
        "ebb_disk_bytes",
        "The files of the replicas on this node, without the Raft log.",
        |it| it.disk_bytes,
    );
    gauge(
        "ebb_ttl_overdue_seconds",
        "How long ago the oldest row expired, in the tablets that this node leads.",
        |it| it.overdue.as_secs(),
    );
    gauge(
        "ebb_ttl_task_stalled_seconds",
        "Since the task last made progress, while it is running or ending. Otherwise 0.",
        |it| it.stalled.as_secs(),
    );
    gauge("ebb_ttl_task_tablets", "The tablets that the current task covers.", |it| {
        it.task.tablets
    });
    gauge("ebb_ttl_task_tablets_ended", "Those that it is done with.", |it| it.task.tablets_ended);
    gauge("ebb_ttl_task_deleted_rows", "Rows that it has deleted.", |it| it.task.rows_deleted);
    gauge("ebb_ttl_task_scanned_rows", "Rows that it has examined.", |it| it.task.rows_scanned);

    let mut states =
        sheet.gauge("ebb_ttl_task_state", "1 for the state that the tenant's TTL is in.");
    for (label, tenants) in groups {
        for state in TaskState::ALL {
            let count = tenants.iter().filter(|it| it.task_state == state).count();
            states.add(&[("tenant", label), ("state", state.into())], count as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use cluster_config::TenantId;

    use super::*;

    fn with_tenants(count: u64) -> Sheet {
        let tenant = |id| {
            let overdue = Duration::from_secs(id);
            (TenantId(id), TenantFigures { overdue, disk_bytes: 2, ..TenantFigures::default() })
        };
        let (tenants, connections) = ((1..=count).map(tenant).collect(), vec![("sql", 0)]);
        of(&Figures { tenants, connections, clock_offset_us: Some(0), ..Figures::default() })
    }

    #[test]
    fn the_manual_lists_every_metric_as_it_is() {
        let rows = with_tenants(1).0.into_iter().map(|family| {
            let labels = family.get_metric()[0].get_label().iter();
            let labels: Vec<_> = labels.map(|it| format!("`{}`", it.get_name())).collect();
            let kind = format!("{:?}", family.get_field_type()).to_lowercase();
            let (name, labels, help) = (family.get_name(), labels.join(", "), family.get_help());
            format!("| `{name}` | {kind} | {labels} | {help} |")
        });
        let expected = rows.collect::<Vec<_>>().join("\n");
        let manual = include_str!("../../../../docs/monitoring.md").lines();
        let listed: Vec<_> = manual.filter(|line| line.starts_with("| `ebb_")).collect();
        assert!(listed.join("\n") == expected, "docs/monitoring.md should list:\n{expected}");
    }

    #[test]
    fn tenants_beyond_the_cap_share_one_label() {
        let [some, many] = [65, 1000].map(|count| with_tenants(count).encode());
        assert_eq!(some.lines().count(), many.lines().count());
        assert!(many.contains("ebb_ttl_overdue_seconds{tenant=\"other\"} 1000\n"));
        assert!(many.contains("ebb_disk_bytes{tenant=\"other\"} 1872\n"));
    }
}
