//! What the catalog's stories need to play the nodes' share of a transfer.

use std::fmt::Write as _;

use goldenscript::ArgumentConsumer;

use super::*;
use crate::catalog::Change;
use crate::catalog::tests::{Outcome, all_well};

fn file() -> StoredFile {
    serde_json::from_str(r#"{"name": "f", "bytes": 10, "sha256": ""}"#).unwrap()
}

fn copy_of(table: TableId, partition: usize) -> TabletCopy {
    let (rows, log_index, hidden_keys, highest_id) = (1, 1, 0, 0);
    TabletCopy { table, partition, file: file(), rows, log_index, hidden_keys, highest_id }
}

/// As a backup of the tenant would have it now.
fn backup_of(catalog: &Catalog, tenant: TenantId) -> Result<(Manifest, Image)> {
    let tables = catalog.tables(tenant);
    let copies = tables.flat_map(|it| (0..it.tablets.len()).map(|at| copy_of(it.id, at)));
    let manifest = Manifest { started: Timestamp(0), tenant: file(), tablets: copies.collect() };
    Ok((manifest, catalog.image(tenant)?))
}

pub fn change(
    verb: &str,
    args: &mut ArgumentConsumer<'_>,
    (caller, scope): (TenantId, Scope),
    catalog: &Catalog,
) -> Outcome<Change> {
    let name = args.next_pos().map(|word| word.value.clone()).unwrap_or_default();
    let (folder, test) = (Location::parse("file:///b")?, catalog.tenant_named("test")?.id);
    let tablet = args.lookup_parse("tablet")?.map(TabletId);
    let report = |report| Outcome::Ok(TransferChange::Report(TransferId(name.parse()?), report));
    Ok(Change::Transfers(match verb {
        "set_destination" => {
            TransferChange::SetDestination { caller, scope, destination: Some(folder) }
        }
        "backup" => TransferChange::BeginBackup { caller, scope },
        "cancel_backup" => TransferChange::CancelBackup { caller, scope },
        "restore" => {
            let (backup, seen) = (backup_of(catalog, test)?, all_well(catalog));
            let hosts = catalog.place(backup.0.tablets.len(), &seen);
            TransferChange::BeginRestore { caller, name, folder, backup: backup.into(), hosts }
        }
        "cancel_restore" => TransferChange::CancelRestore { caller, name },
        "described" => {
            report(Report::Described { image: file(), tables: catalog.image(test)?.table_ids() })?
        }
        "done" => {
            let (tablet, copy) = (tablet.ok_or("no tablet")?, copy_of(TableId(0), 0));
            report(Report::PartDone { tablet, copy })?
        }
        "failed" => report(Report::Failed { tablet, reason: Code::FILE_FAILED.error("No room") })?,
        "manifest_written" => report(Report::ManifestWritten)?,
        "discarded" => report(Report::Discarded)?,
        _ => return Err(format!("unknown step {verb}").into()),
    }))
}

pub fn show(catalog: &Catalog, text: &mut String) {
    for transfer in catalog.ended_transfers().chain(catalog.running_transfers()) {
        let Transfer { id, tenant_name, stage, progress, .. } = &**transfer;
        let stage = match stage {
            Stage::Copying { .. } => "Copying".to_owned(),
            Stage::Discarding(reason) => format!("Discarding ({reason})"),
            Stage::Ended { failure: Some(reason), .. } => format!("Failed ({reason})"),
            Stage::Ended { .. } => "Ended".to_owned(),
            stage => format!("{stage:?}"),
        };
        let (done, all, parts) =
            (progress.tablets_done, progress.tablets, catalog.parts(*id).count());
        writeln!(text, "transfer {} of {tenant_name}: {stage}, {done}/{all}, {parts} parts", id.0)
            .unwrap();
    }
}

#[test]
fn only_the_latest_transfers_are_remembered() {
    let apply = |catalog: Catalog, change| catalog.draft(change, Timestamp(0)).unwrap();
    let nodes = [(NodeId(1), String::new())].into();
    let found = Change::Found { id: cluster_config::ClusterId(7), nodes };
    let mut draft = apply(Catalog::default(), found);
    let (caller, scope) = (TenantId::SYS, || Scope::AllUser);
    let destination = Location::parse("file:///b").ok();
    let set = TransferChange::SetDestination { caller, scope: scope(), destination };
    draft = apply(draft.catalog, Change::Transfers(set));
    for id in 1..=ENDED_MAX as u64 + 2 {
        for change in [
            TransferChange::BeginBackup { caller, scope: scope() },
            TransferChange::CancelBackup { caller, scope: scope() },
            TransferChange::Report(TransferId(id), Report::Discarded),
        ] {
            draft = apply(draft.catalog, Change::Transfers(change));
        }
    }
    assert!(draft.catalog.ended_transfers().map(|it| it.id.0).eq(3..=ENDED_MAX as u64 + 2));
    assert!(draft.touched.contains(&Key::Transfer(TransferId(2))), "its record stays stored");
}
