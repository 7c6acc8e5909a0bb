//! Loads one file of a backup into a new tablet, through its log.

use cluster_config::TabletId;

use super::{Setback, with_files};
use crate::Code;
use crate::backup::{Folder, TabletCopy};
use crate::catalog::Transfer;
use crate::cluster::routing::table_changed;
use crate::cluster::{ATTEMPT, Cluster, after};
use crate::tablet::{Command, Load, Reply};

impl Cluster {
    /// Reads the whole file, for its checksum, but sends only what the tablet lacks.
    pub(super) async fn load(
        &self,
        transfer: &Transfer,
        tablet: TabletId,
        copy: &TabletCopy,
    ) -> Result<TabletCopy, Setback> {
        let (folder, stored) = (Folder(transfer.folder.clone()), copy.file.clone());
        let location = folder.0.child(stored.name.as_str());
        let opened = with_files(move || folder.open_rows(&stored)).await;
        let mut file = opened.map_err(|error| {
            error.code.error(format!("{error}. Every node must see the backup at that path"))
        })?;
        let (mut first, mut loaded) = (0, 0);
        loop {
            let block;
            (block, file) = with_files(move || Ok((file.read()?, file))).await?;
            let Some(block) = block else { break };
            if first > 0 {
                self.between_blocks(transfer, tablet).await?;
            }
            let end = first + u64::from(block.rows);
            let load = Command::Load(Load { first, block, hidden_keys: copy.hidden_keys });
            while loaded < end {
                loaded = self.send_rows(tablet, &load).await.map_err(|error| match error.code {
                    Code::BAD_BACKUP => location.damage(error),
                    _ => error,
                })?;
            }
            first = end;
        }
        if first != copy.rows {
            return Err(location.damage(format!("has {first} rows, not {}", copy.rows)).into());
        }
        Ok(copy.clone())
    }

    /// Returns how many rows the tablet has loaded by now.
    async fn send_rows(&self, tablet: TabletId, load: &Command) -> crate::Result<u64> {
        loop {
            let catalog = self.catalog();
            let hosts = catalog.tablet(tablet).ok_or_else(table_changed)?;
            match self.propose(hosts, load, after(ATTEMPT)).await {
                Ok(Reply::Loaded(rows)) => return Ok(rows),
                Ok(_) => return Err(table_changed()),
                // To give up would be to read the file again from its start.
                Err(error) if error.code == Code::OVERLOADED => {
                    tokio::time::sleep(super::TICK).await
                }
                Err(error) => return Err(error),
            }
        }
    }
}
