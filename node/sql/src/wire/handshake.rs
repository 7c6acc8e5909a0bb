//! The packets that open a connection.

use bytes::BufMut;
use table::Result;
use table::access::random_bytes;

use super::UTF8MB4_GENERAL_CI;
use super::fields::{Fields, put_terminated};
use super::response::Status;
use crate::SERVER_VERSION;
use crate::charset::Charset;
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
const MULTI_STATEMENTS: u32 = 1 << 16;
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
    | MULTI_STATEMENTS
    | MULTI_RESULTS
    | PLUGIN_AUTH
    | COUNTED_AUTH_RESPONSE;

const PLUGIN: &[u8] = b"mysql_native_password";

/// What a client hashes its password with. It has no zero byte, which would end it early.
#[derive(Clone, Copy)]
pub struct Challenge([u8; 20]);

impl Challenge {
    pub fn random() -> Result<Self> {
        Ok(Self(random_bytes()?.map(|byte| b'!' + byte % 64)))
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn put_greeting(&self, out: &mut Vec<u8>, connection_id: u32, offers_tls: bool) {
        const PROTOCOL_VERSION: u8 = 10;
        let capabilities = if offers_tls { CAPABILITIES | SSL } else { CAPABILITIES };
        let (head, tail) = self.0.split_at(8);
        out.push(PROTOCOL_VERSION);
        put_terminated(out, SERVER_VERSION.as_bytes());
        out.put_u32_le(connection_id);
        put_terminated(out, head);
        out.put_u16_le(capabilities as u16);
        out.push(UTF8MB4_GENERAL_CI);
        out.put_u16_le(Status { autocommit: true, ..Status::default() }.flags());
        out.put_u16_le((capabilities >> 16) as u16);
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

/// Whether a client has answered the greeting with SSLRequest: a login cut off before the name.
pub fn asks_for_tls(payload: &[u8]) -> bool {
    payload.len() == 32 && Fields(payload).u32().is_ok_and(|flags| flags & SSL != 0)
}

/// A client's answer to the greeting.
#[derive(Debug, PartialEq)]
pub struct Login {
    pub user: String,
    pub tenant: String,
    pub database: Option<String>,
    /// `None` if the client used another method, and must be asked again.
    pub auth_response: Option<Vec<u8>>,
    pub wishes: Wishes,
}

/// What a client asked for as it connected.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wishes {
    pub charset: Charset,
    pub found_rows: bool,
    pub local_files: bool,
    pub multi_statements: bool,
}

impl Login {
    pub fn decode(payload: &[u8]) -> Result<Self> {
        let mut fields = Fields(payload);
        let flags = fields.u32()?;
        let has = |capability| flags & capability != 0;
        if !has(PROTOCOL_41) || !has(SECURE_CONNECTION) {
            return Err(unsupported("clients older than MySQL 4.1"));
        }
        let (_packet_bytes_max, collation, _padding) =
            (fields.u32()?, fields.u8()?, fields.bytes(23)?);
        if asks_for_tls(payload) {
            return Err(unsupported("TLS without a certificate, or within TLS"));
        }
        let wishes = Wishes {
            charset: Charset::of_collation(collation.into())?,
            found_rows: has(FOUND_ROWS),
            local_files: has(LOCAL_FILES),
            multi_statements: has(MULTI_STATEMENTS),
        };
        let account = fields.terminated();
        let auth_response =
            if has(COUNTED_AUTH_RESPONSE) { fields.counted()? } else { short(&mut fields)? };
        let database = if has(CONNECT_WITH_DB) { fields.terminated() } else { &[] };
        let plugin = if has(PLUGIN_AUTH) { fields.terminated() } else { PLUGIN };
        Ok(Self::new(account, database, (plugin == PLUGIN).then_some(auth_response), wishes))
    }

    /// Reads COM_CHANGE_USER, whose last fields an old client leaves out.
    pub fn decode_change(payload: &[u8], mut wishes: Wishes) -> Result<Self> {
        let mut fields = Fields(payload);
        let (account, auth_response) = (fields.terminated(), short(&mut fields)?);
        let database = fields.terminated();
        if !fields.0.is_empty() {
            wishes.charset = Charset::of_collation(fields.u16()?)?;
        }
        let plugin = if fields.0.is_empty() { PLUGIN } else { fields.terminated() };
        Ok(Self::new(account, database, (plugin == PLUGIN).then_some(auth_response), wishes))
    }

    fn new(account: &[u8], database: &[u8], auth_response: Option<&[u8]>, wishes: Wishes) -> Self {
        let account = wishes.charset.decode(account);
        let (user, tenant) = table::access::split_login(&account);
        Self {
            user: user.to_owned(),
            tenant: tenant.to_owned(),
            database: (!database.is_empty()).then(|| wishes.charset.decode(database).into()),
            auth_response: auth_response.map(<[u8]>::to_vec),
            wishes,
        }
    }
}

/// A string that follows its length in one byte.
fn short<'a>(fields: &mut Fields<'a>) -> Result<&'a [u8]> {
    let length = fields.u8()?;
    fields.bytes(length.into())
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
