//! Backups and restores, running and past. Only `sys` has these views.

use std::sync::Arc;

use super::{Columns, NUMBER, Row, TEXT, TIME, number};
use crate::catalog::{Catalog, Origin, Stage, Transfer};
use crate::cluster::Cluster;
use crate::value::{ColumnType, Value};

const LONG_TEXT: ColumnType = ColumnType::varchar(8192);

pub const PARAMETER_COLUMNS: Columns =
    &[("TENANT_ID", NUMBER), ("NAME", TEXT), ("VALUE", LONG_TEXT)];

pub const BACKUP_COLUMNS: Columns = &[
    ("TENANT_ID", NUMBER),
    ("TENANT_NAME", TEXT),
    ("JOB_ID", NUMBER),
    ("BACKUP_TYPE", TEXT),
    ("START_TIMESTAMP", TIME),
    ("END_TIMESTAMP", TIME),
    ("STATUS", TEXT),
    ("RESULT", NUMBER),
    ("COMMENT", LONG_TEXT),
    ("PATH", LONG_TEXT),
    ("TABLET_COUNT", NUMBER),
    ("FINISH_TABLET_COUNT", NUMBER),
    ("OUTPUT_BYTES", NUMBER),
    ("FINISH_ROWS", NUMBER),
];

pub const RESTORE_COLUMNS: Columns = &[
    ("RESTORE_TENANT_ID", NUMBER),
    ("RESTORE_TENANT_NAME", TEXT),
    ("JOB_ID", NUMBER),
    ("BACKUP_TENANT_ID", NUMBER),
    ("BACKUP_TENANT_NAME", TEXT),
    ("BACKUP_TIMESTAMP", TIME),
    ("TOTAL_BYTES", NUMBER),
    ("START_TIMESTAMP", TIME),
    ("FINISH_TIMESTAMP", TIME),
    ("STATUS", TEXT),
    ("RESULT", NUMBER),
    ("COMMENT", LONG_TEXT),
    ("BACKUP_DEST", LONG_TEXT),
    ("TABLET_COUNT", NUMBER),
    ("FINISH_TABLET_COUNT", NUMBER),
    ("FINISH_BYTES", NUMBER),
    ("FINISH_ROWS", NUMBER),
];

#[derive(Clone, Copy)]
pub enum Listing {
    Destinations,
    Backups,
    BackupHistory,
    Restores,
    RestoreHistory,
}

impl Listing {
    pub fn rows(self, cluster: &Cluster, catalog: &Catalog) -> Vec<Row> {
        let wants_restores = matches!(self, Self::Restores | Self::RestoreHistory);
        let is_wanted = |transfer: &&Arc<Transfer>| transfer.origin.is_some() == wants_restores;
        let row = |transfer: &Arc<Transfer>| row(cluster, catalog, transfer);
        match self {
            Self::Destinations => destinations(catalog),
            Self::Backups | Self::Restores => {
                catalog.running_transfers().filter(is_wanted).map(row).collect()
            }
            Self::BackupHistory | Self::RestoreHistory => {
                catalog.ended_transfers().filter(is_wanted).map(row).collect()
            }
        }
    }
}

fn destinations(catalog: &Catalog) -> Vec<Row> {
    let rows = catalog.tenants().filter_map(|tenant| {
        let destination = tenant.backup_destination.as_ref()?.to_string();
        Some(vec![number(tenant.id.0), "data_backup_dest".into(), destination.into()])
    });
    rows.collect()
}

fn row(cluster: &Cluster, catalog: &Catalog, transfer: &Transfer) -> Row {
    let Transfer { id, tenant, tenant_name, folder, started, origin, stage, progress } = transfer;
    let mut row = vec![number(tenant.0), tenant_name.as_str().into(), number(id.0)];
    match origin {
        None => row.push("FULL".into()),
        Some(Origin { tenant, tenant_name, backup_started, .. }) => row.extend([
            number(tenant.0),
            tenant_name.as_str().into(),
            Value::from(*backup_started),
            number(progress.bytes),
        ]),
    }
    let (status, ended, failure) = match stage {
        Stage::Describing => ("INIT", None, None),
        Stage::Copying { .. } => ("DOING", None, None),
        Stage::Discarding(reason) => ("CANCELING", None, Some(reason)),
        Stage::Loading => ("RESTORING", None, None),
        Stage::Ended { at, failure: Some(reason) } => ("FAILED", Some(*at), Some(reason)),
        Stage::Ended { at, .. } if origin.is_some() => ("SUCCESS", Some(*at), None),
        Stage::Ended { at, .. } => ("COMPLETED", Some(*at), None),
    };
    let comment = (failure.map(|reason| reason.message.clone()))
        .or_else(|| obstacle(cluster, catalog, transfer))
        .or_else(|| Some(origin.as_ref()?.notes.join(". ")));
    row.extend([
        Value::from(*started),
        Value::from(ended),
        status.into(),
        number(failure.map_or(0, |reason| reason.code.0)),
        comment.unwrap_or_default().into(),
        folder.to_string().into(),
    ]);
    let done = [progress.tablets, progress.tablets_done, progress.bytes_done, progress.rows_done];
    row.extend(done.map(number));
    row
}

fn obstacle(cluster: &Cluster, catalog: &Catalog, transfer: &Transfer) -> Option<String> {
    if matches!(transfer.stage, Stage::Describing) {
        let table = catalog.unsettled_table(transfer.tenant)?;
        return Some(format!("Waiting for DDL on table '{}' to end", table.name));
    }
    let mut pending = catalog.pending_tablets(transfer.id).filter_map(|id| catalog.tablet(id));
    let tablet = pending.find(|tablet| !cluster.majority_is_up(tablet))?;
    Some(format!("Waiting for a majority of the replicas of tablet {}", tablet.id))
}
