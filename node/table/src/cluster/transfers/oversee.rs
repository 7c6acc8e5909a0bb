//! The meta leader's share of a backup: its first file, and its manifest or its removal.

use slog::{info, warn};

use super::{Setback, with_files};
use crate::Result;
use crate::backup::Folder;
use crate::catalog::{Catalog, Report, Stage, Transfer, TransferId};
use crate::cluster::{ATTEMPT, Cluster, after};

impl Cluster {
    /// Takes the step that is due, if any.
    pub(super) async fn oversee(self, id: TransferId) {
        // A leader that was paused or cut off would go by a stage that has passed.
        let Ok(catalog) = self.fresh_catalog(after(ATTEMPT)).await else { return };
        let Some(transfer) = catalog.running_transfer(id) else { return };
        let report = match self.step(&catalog, transfer).await.map_err(Setback::from) {
            Ok(Some(report)) => report,
            Err(Setback::Fatal(reason)) => self.failure(transfer, None, &reason),
            Ok(None) | Err(Setback::Passing(_)) => return,
        };
        self.report(id, report).await;
    }

    async fn step(&self, catalog: &Catalog, transfer: &Transfer) -> Result<Option<Report>> {
        let Transfer { tenant, tenant_name, folder: location, stage, .. } = transfer;
        let folder = Folder(location.clone());
        Ok(match stage {
            Stage::Describing if catalog.unsettled_table(*tenant).is_none() => {
                let image = catalog.image(*tenant)?;
                let tables = image.table_ids();
                let image = with_files(move || folder.begin(&image)).await?;
                Some(Report::Described { image, tables })
            }
            Stage::Copying { .. } => {
                let Some(manifest) = catalog.manifest(transfer) else { return Ok(None) };
                with_files(move || folder.finish(&manifest)).await?;
                info!(self.logger(), "tenant {tenant_name} is backed up in {location}");
                Some(Report::ManifestWritten)
            }
            Stage::Discarding(_) => {
                if let Err(error) = with_files(move || folder.empty()).await {
                    warn!(self.logger(), "a failed backup is left as it is"; "reason" => %error);
                }
                Some(Report::Discarded)
            }
            _ => None,
        })
    }
}
