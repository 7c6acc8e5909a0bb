//! ALTER SYSTEM.

use table::catalog::{FreezeKind, Scope};
use table::expiry::Command;

use super::TableName;

#[derive(Debug, PartialEq)]
pub struct AlterSystem {
    pub action: SystemAction,
    pub tenants: Scope,
}

#[derive(Debug, PartialEq)]
pub enum SystemAction {
    Set(Vec<(String, String)>),
    Ttl {
        command: Command,
        table: Option<TableName>,
    },
    Freeze(FreezeKind),
    SetDocumentKey {
        /// `ROTATE` gives none.
        key: Option<String>,
        retains: bool,
    },
    DiscardOldDocumentKey,
    /// An empty URI unsets it.
    SetBackupDestination(String),
    Backup,
    CancelBackup,
    Restore {
        tenant: String,
        uri: String,
    },
    CancelRestore(String),
    /// Each by its id or its address.
    DeleteServers(Vec<String>),
    CancelDeleteServers(Vec<String>),
}
