//! Who may do what within a tenant.
//!
//! An [`Account`] holds [`Rights`] on [`Object`]s: the tenant, a database or a table. A right on
//! one covers all that is in it. The front doors say which rights a request needs, and
//! [`Account::require`] alone decides.
//!
//! # Invariants
//!
//! - A connection remembers only its [`Principal`]. Its rights are looked up in the catalog for each
//!   request, so a revocation needs no message to it.
//! - No account can come by a right through another: it grants only what it holds, and changes
//!   only accounts that hold no more than it does.
//! - `root` holds every right, and cannot lose one.
//! - A password is never kept, only its [`Verifier`].
//!
//! # Left out
//!
//! Roles, rights on columns, and patterns of hosts or databases. As in MySQL, a grant goes by name:
//! it outlives its table, and does not follow a rename.

mod account;
mod password;
mod rights;
mod system;

pub use self::account::{
    Account, AccountId, Accounts, DEFAULT_TENANT, Host, Object, Principal, ROOT, split_login,
};
pub use self::password::{Proof, Verifier, random_bytes};
pub use self::rights::Rights;
