//! Documents as clients name, send and see them.

use table::document::{DEPTH_MAX, Document, Etag, Filing, Json, Rid};

use super::Access;
use crate::address::{Address, Feed};
use crate::call::seconds;
use crate::container::Key;
use crate::error::{Error, Result};
use crate::message::{BODY_BYTES_MAX, parse_json, required};
use crate::rid;
use crate::system::{advice_on_length, check_id, etag, strip_system_members};

const ID_BYTES_MAX: usize = 1023;

/// How a request points at a document.
#[derive(Clone, Debug, PartialEq)]
pub enum Name {
    Id(String),
    Rid(Rid),
}

/// A document that has been checked, and is ready to be written.
#[derive(Clone)]
pub struct Draft {
    pub document: Document,
    pub filing: Filing,
}

impl Access {
    /// `None` unless `address` is that of a document. One that no document can have is not found.
    pub fn name_in(&self, address: &Address) -> Result<Option<Name>> {
        let Some(name) = address.member().filter(|_| address.subject() == Some(Feed::Documents))
        else {
            return Ok(None);
        };
        if !address.is_by_rid() {
            return Name::of_id(name).map(Some);
        }
        let number = || {
            Some(u64::from_le_bytes(rid::decode(name)?.strip_prefix(&*self.rid)?.try_into().ok()?))
        };
        Ok(Some(Name::Rid(Rid(number().ok_or_else(absent)?))))
    }

    /// Its rid stands only if it turns out to be new.
    pub fn draft(&self, key: &Key, mut given: Json, is_indexed: Option<bool>) -> Result<Draft> {
        if given.as_object().is_none() {
            return Err(Error::bad("A document must be a JSON object"));
        }
        strip_system_members(&mut given);
        let id = required(&given, "id")?.to_owned();
        check_id(&id)?;
        if id.len() > ID_BYTES_MAX {
            return Err(Error::bad(format!(
                "The id is longer than {ID_BYTES_MAX} bytes. {}",
                advice_on_length(ID_BYTES_MAX + 1)
            )));
        }
        self.settings.key.check(key, &given)?;
        let body = text_of(&given)?;
        let filing = Filing {
            lifetime: self.settings.lifetime_of(&given)?,
            is_indexed: is_indexed.unwrap_or(self.settings.indexing.takes_by_default()),
            unique: self.settings.unique_values(&given),
        };
        let (rid, etag) = (Rid(fastrand::u64(1..)), Etag(fastrand::u64(1..)));
        let written_s = seconds(self.call.service.cluster.now()?);
        Ok(Draft {
            document: Document { key: key.stored(), id, rid, etag, written_s, body },
            filing,
        })
    }

    /// The text of a document with its system properties.
    pub fn show(&self, document: &Document) -> String {
        let rid = rid::encode(&[&self.rid[..], &document.rid.0.to_le_bytes()].concat());
        let (members, link) =
            (document.body.strip_suffix('}').unwrap_or_default(), &self.self_link);
        let (etag, ts) = (Json::from(etag(document.etag.0)), document.written_s);
        let links = format_args!(r#""_rid":"{rid}","_self":"{link}docs/{rid}/""#);
        format!(r#"{members},{links},"_etag":{etag},"_attachments":"attachments/","_ts":{ts}}}"#)
    }

    pub fn value_of(&self, document: &Document) -> Result<Json> {
        parse_json("A stored document", self.show(document).as_bytes())
    }
}

impl Name {
    pub fn of_id(id: &str) -> Result<Self> {
        if id.len() <= ID_BYTES_MAX { Ok(Self::Id(id.to_owned())) } else { Err(absent()) }
    }
}

pub fn absent() -> Error {
    Error::not_found("No document has this id and partition key")
}

fn text_of(document: &Json) -> Result<String> {
    let too_large = || Error::too_large("The document", BODY_BYTES_MAX);
    document.measure(BODY_BYTES_MAX, usize::MAX).ok_or_else(too_large)?;
    if document.measure(BODY_BYTES_MAX, DEPTH_MAX).is_none() {
        return Err(Error::bad(format!("The document is nested deeper than {DEPTH_MAX} levels")));
    }
    Some(document.to_string()).filter(|text| text.len() <= BODY_BYTES_MAX).ok_or_else(too_large)
}
