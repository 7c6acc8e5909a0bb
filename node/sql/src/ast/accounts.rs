//! The statements about accounts and their rights.

use table::access::{Object, Rights};
use table::catalog::{AccountEdit, UserName};

/// `None` is the session's own.
pub type User = Option<UserName>;

#[derive(Debug, PartialEq)]
pub enum Accounts {
    /// CREATE, ALTER and DROP USER, SET PASSWORD, and REVOKE of everything.
    Edit {
        edits: Vec<(User, AccountEdit)>,
        is_conditional: bool,
        /// For `sys` to give another tenant's `root` a password.
        tenant: Option<String>,
    },
    Grant(Grant),
    Revoke(Grant),
}

#[derive(Debug, PartialEq)]
pub struct Grant {
    pub rights: Rights,
    pub on: GrantLevel,
    pub users: Vec<User>,
}

#[derive(Debug, PartialEq)]
pub enum GrantLevel {
    Named(Object),
    /// A table of the current database, or else all of that.
    InCurrentDatabase(Option<String>),
}
