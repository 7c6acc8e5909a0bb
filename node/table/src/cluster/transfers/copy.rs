//! Copies one tablet into a backup's folder.

use cluster_config::TabletId;

use super::{Setback, with_files};
use crate::backup::{Folder, StoredFile, TabletCopy};
use crate::catalog::{Table, Transfer};
use crate::cluster::local::state;
use crate::cluster::local_read::unavailable;
use crate::cluster::{ATTEMPT, Cluster, after, off_arbiter};
use crate::tablet::Export;

impl Cluster {
    /// The read is strong, so the copy has every write that was acknowledged before the backup.
    pub(super) async fn copy(
        &self,
        transfer: &Transfer,
        image: &StoredFile,
        table: &Table,
        tablet: TabletId,
    ) -> Result<TabletCopy, Setback> {
        let view = self.store().read(tablet, after(ATTEMPT)).await;
        let view = view.map_err(|error| unavailable(tablet, error))?;
        // It differs only if another node has done the part, and DDL has followed.
        state(&view).schema_at(table.schema.version)?;

        let partition = table.tablets.partition_point(|it| it.id < tablet);
        let (folder, image, id) = (Folder(transfer.folder.clone()), image.clone(), table.id);
        let mut file = with_files(move || folder.create_rows(&image, id, partition)).await?;
        let mut export = Export::default();
        loop {
            let (source, schema, has_begun) = (view.clone(), table.schema.clone(), export.rows > 0);
            let read = move || Ok((export.next_block(&source, &schema)?, export));
            let next = match off_arbiter(read).await {
                Ok((Some(block), walk)) if has_begun => {
                    self.between_blocks(transfer, tablet).await.map(|()| (Some(block), walk))
                }
                next => next.map_err(Setback::from),
            };
            let block;
            (block, export) = match next {
                Ok(next) => next,
                Err(setback) => {
                    with_files(move || file.discard()).await.ok();
                    return Err(setback);
                }
            };
            let Some(block) = block else { break };
            file = with_files(move || file.write(&block).map(|()| file)).await?;
        }
        Ok(TabletCopy {
            table: table.id,
            partition,
            file: with_files(move || file.finish()).await?,
            rows: export.rows,
            log_index: view.at().index,
            hidden_keys: state(&view).hidden_keys,
            highest_id: export.highest_id,
        })
    }
}
