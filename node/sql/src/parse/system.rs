//! ALTER SYSTEM.

use table::Result;
use table::catalog::{FreezeKind, Scope};
use table::expiry::Command;

use super::cursor::Cursor;
use crate::ast::{AlterSystem, Statement, SystemAction};

const TTL_COMMANDS: &[(&str, Command)] = &[
    ("TRIGGER TTL", Command::Trigger),
    ("SUSPEND TTL", Command::Suspend),
    ("RESUME TTL", Command::Resume),
    ("CANCEL TTL", Command::Cancel),
];

const FREEZES: &[(&str, FreezeKind)] =
    &[("MINOR FREEZE", FreezeKind::Minor), ("MAJOR FREEZE", FreezeKind::Major)];

type ServerAction = fn(Vec<String>) -> SystemAction;

const SERVER_ACTIONS: &[(&str, ServerAction)] = &[
    ("DELETE SERVER", SystemAction::DeleteServers),
    ("CANCEL DELETE SERVER", SystemAction::CancelDeleteServers),
];

impl Cursor<'_> {
    pub fn alter_system(&mut self) -> Result<Statement> {
        let mut tenants = Scope::Implicit;
        if let Some(action) = self.choose(SERVER_ACTIONS) {
            let action = action(self.list(Self::word)?);
            return Ok(Statement::AlterSystem(AlterSystem { action, tenants }));
        }
        if let Some(action) = self.document_key()? {
            return Ok(Statement::AlterSystem(AlterSystem { action, tenants }));
        }
        if let Some(action) = self.restore()? {
            return Ok(Statement::AlterSystem(AlterSystem { action, tenants }));
        }
        let action = if let Some(command) = self.choose(TTL_COMMANDS) {
            tenants = self.tenants()?;
            let names_table = command == Command::Trigger && self.eat_any(&["TABLE =", "TABLE"]);
            let table = names_table.then(|| self.table_name()).transpose()?;
            SystemAction::Ttl { command, table }
        } else if let Some(kind) = self.choose(FREEZES) {
            SystemAction::Freeze(kind)
        } else if self.eat_any(&["SET DATA_BACKUP_DEST =", "SET DATA_BACKUP_DEST"]) {
            SystemAction::SetBackupDestination(self.string()?)
        } else if self.eat("CANCEL BACKUP") {
            SystemAction::CancelBackup
        } else if self.eat("BACKUP") {
            if !self.eat("DATABASE") && !self.is("TENANT") {
                return Err(self.unsupported_form("ALTER SYSTEM BACKUP"));
            }
            SystemAction::Backup
        } else if self.eat("SET") {
            SystemAction::Set(self.list(Self::parameter)?)
        } else {
            return Err(self.unsupported_form("ALTER SYSTEM"));
        };
        if matches!(tenants, Scope::Implicit) {
            tenants = self.tenants()?;
        }
        Ok(Statement::AlterSystem(AlterSystem { action, tenants }))
    }

    fn document_key(&mut self) -> Result<Option<SystemAction>> {
        let key = if self.eat_any(&["SET DOCUMENT KEY =", "SET DOCUMENT KEY"]) {
            Some(self.word()?)
        } else if self.eat("ROTATE DOCUMENT KEY") {
            None
        } else {
            return Ok(self
                .eat("DISCARD OLD DOCUMENT KEY")
                .then_some(SystemAction::DiscardOldDocumentKey));
        };
        Ok(Some(SystemAction::SetDocumentKey { key, retains: self.eat("RETAIN CURRENT KEY") }))
    }

    fn restore(&mut self) -> Result<Option<SystemAction>> {
        if self.eat("CANCEL RESTORE") {
            return Ok(Some(SystemAction::CancelRestore(self.word()?)));
        }
        let Some(tenant) = self.clause("RESTORE", Self::word)? else { return Ok(None) };
        self.expect("FROM")?;
        let uri = self.string()?;
        if self.is("UNTIL") || self.is("WITH") {
            return Err(self.unsupported_form("ALTER SYSTEM RESTORE with"));
        }
        Ok(Some(SystemAction::Restore { tenant, uri }))
    }

    fn parameter(&mut self) -> Result<(String, String)> {
        let name = self.name()?;
        self.expect("=")?;
        // A negative number is for the parameter to refuse, since it can name its range.
        let sign = if self.eat("-") { "-" } else { "" };
        let value = format!("{sign}{}", self.word()?);
        if self.eat_any(&["SCOPE =", "SCOPE"]) && !self.eat("BOTH") {
            return Err(self.unsupported_form("SCOPE ="));
        }
        Ok((name, value))
    }

    /// The TENANT clause, if there is one.
    pub fn tenants(&mut self) -> Result<Scope> {
        if !self.eat_any(&["TENANT =", "TENANT"]) {
            return Ok(Scope::Implicit);
        }
        let names = self.list(Self::word)?;
        let means_all =
            |name: &str| ["all", "all_user"].iter().any(|w| name.eq_ignore_ascii_case(w));
        Ok(match &names[..] {
            [only] if means_all(only) => Scope::AllUser,
            _ => Scope::Named(names),
        })
    }
}
