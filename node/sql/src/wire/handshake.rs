//! The packets that open a connection.

use bytes::BufMut;
use table::Result;

use super::UTF8MB4_GENERAL_CI;
use super::fields::{Fields, put_terminated};
use super::response::Status;
use crate::SERVER_VERSION;
use crate::error::unsupported;

const LONG_PASSWORD: u32 = 1;
const FOUND_ROWS: u32 = 1 << 1;
const LONG_FLAG: u32 = 1 << 2;
const CONNECT_WITH_DB: u32 = 1 << 3;
const LOCAL_FILES: u32 = 1 << 7;
const PROTOCOL_41: u32 = 1 << 9;
const SSL: u32 = 1 << 11;
const TRANSACTIONS: u32 = 1 << 13;
const SECURE_CONNECTION: u32 = 1 << 15;
const MULTI_RESULTS: u32 = 1 << 17;
const PLUGIN_AUTH: u32 = 1 << 19;
const COUNTED_AUTH_RESPONSE: u32 = 1 << 21;

const CAPABILITIES: u32 = LONG_PASSWORD
    | FOUND_ROWS
    | LONG_FLAG
    | CONNECT_WITH_DB
    | LOCAL_FILES
    | PROTOCOL_41
    | TRANSACTIONS
    | SECURE_CONNECTION
    | MULTI_RESULTS
    | PLUGIN_AUTH
    | COUNTED_AUTH_RESPONSE;

const PLUGIN: &[u8] = b"mysql_native_password";

/// What a client hashes its password with. It has no zero byte, which would end it early.
pub struct Challenge([u8; 20]);

impl Challenge {
    pub fn random() -> Self {
        Self(std::array::from_fn(|_| fastrand::u8(b'!'..=b'~')))
    }

    pub fn put_greeting(&self, out: &mut Vec<u8>, connection_id: u32) {
        const PROTOCOL_VERSION: u8 = 10;
        let (head, tail) = self.0.split_at(8);
        out.push(PROTOCOL_VERSION);
        put_terminated(out, SERVER_VERSION.as_bytes());
        out.put_u32_le(connection_id);
        put_terminated(out, head);
        out.put_u16_le(CAPABILITIES as u16);
        out.push(UTF8MB4_GENERAL_CI);
        out.put_u16_le(Status { autocommit: true, ..Status::default() }.flags());
        out.put_u16_le((CAPABILITIES >> 16) as u16);
        out.push(self.0.len() as u8 + 1);
        out.put_bytes(0, 10);
        put_terminated(out, tail);
        put_terminated(out, PLUGIN);
    }

    /// Asks a client that began with another method to answer again with ours.
    pub fn put_switch(&self, out: &mut Vec<u8>) {
        out.push(0xfe);
        put_terminated(out, PLUGIN);
        put_terminated(out, &self.0);
    }
}

/// A client's answer to the greeting.
#[derive(Debug, PartialEq)]
pub struct Login {
    pub user: String,
    pub tenant: String,
    pub database: Option<String>,
    /// `None` if the client used another method, and must be asked again.
    pub auth_response: Option<Vec<u8>>,
    /// Whether UPDATE reports the rows that it matched, and not those that it changed.
    pub found_rows: bool,
    pub local_files: bool,
}

impl Login {
    pub fn decode(payload: &[u8]) -> Result<Self> {
        let mut fields = Fields(payload);
        let flags = fields.u32()?;
        let has = |capability| flags & capability != 0;
        if !has(PROTOCOL_41) || !has(SECURE_CONNECTION) {
            return Err(unsupported("clients older than MySQL 4.1"));
        }
        // The client's packet limit and character set, and padding.
        fields.bytes(4 + 1 + 23)?;
        if has(SSL) && fields.0.is_empty() {
            return Err(unsupported("TLS"));
        }
        let account = String::from_utf8_lossy(fields.terminated());
        let (user, tenant) = account.rsplit_once('@').unwrap_or((&account, "sys"));
        let auth_response = if has(COUNTED_AUTH_RESPONSE) {
            fields.counted()?
        } else {
            let length = fields.u8()?;
            fields.bytes(length.into())?
        };
        let database = if has(CONNECT_WITH_DB) { fields.terminated() } else { &[] };
        let plugin = if has(PLUGIN_AUTH) { fields.terminated() } else { PLUGIN };
        Ok(Self {
            user: user.to_owned(),
            tenant: tenant.to_owned(),
            database: (!database.is_empty()).then(|| String::from_utf8_lossy(database).into()),
            auth_response: (plugin == PLUGIN).then(|| auth_response.to_vec()),
            found_rows: has(FOUND_ROWS),
            local_files: has(LOCAL_FILES),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn login(rest: &[u8]) -> Login {
        Login::decode(&[&CAPABILITIES.to_le_bytes()[..], &[0; 28], rest].concat()).unwrap()
    }

    #[test]
    fn a_login_names_its_tenant_or_means_sys() {
        let named = login(b"root@shop\0\x02pworders\0mysql_native_password\0");
        assert_eq!((&*named.user, &*named.tenant), ("root", "shop"));
        assert_eq!(named.database.as_deref(), Some("orders"));
        assert_eq!(named.auth_response.as_deref(), Some(&b"pw"[..]));

        let bare = login(b"root\0\0\0mysql_native_password\0");
        assert_eq!((&*bare.tenant, bare.database), ("sys", None));
    }

    #[test]
    fn an_answer_by_another_method_does_not_count() {
        assert_eq!(login(b"root\0\0\0caching_sha2_password\0").auth_response, None);
    }
}
