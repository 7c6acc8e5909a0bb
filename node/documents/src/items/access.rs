//! One request's way into its container, and documents as clients send and see them.

use std::sync::Arc;

use parking_lot::Mutex;
use table::catalog::{Resource, ResourceKind, Table};
use table::cluster::{Client, Committed, Deadline};
use table::consistency::Served;
use table::document::{DEPTH_MAX, Document, Etag, Filing, Json, PartitionKey, Rid};
use table::tablet::{Edit, Guard};

use super::session;
use crate::address::{Address, Feed};
use crate::call::{Call, seconds};
use crate::container::{Key, Settings};
use crate::error::{Error, Result, container_gone};
use crate::message::{BODY_BYTES_MAX, parse_json, required};
use crate::resources::{advice_on_length, check_name, etag, properties_of, strip_system_members};
use crate::rid;

/// The server gives these, and no document's stored text has them.
pub const SYSTEM_MEMBERS: [&str; 5] = ["_rid", "_self", "_etag", "_attachments", "_ts"];
const ID_BYTES_MAX: usize = 1023;

pub struct Access {
    pub call: Call,
    pub settings: Settings,
    pub table: Arc<Table>,
    pub client: Client,
    /// The container's.
    pub self_link: String,
    rid: Vec<u8>,
    pub positions: Mutex<Positions>,
}

/// Where in the tablets' logs a request has been.
#[derive(Clone, Copy, Default)]
pub struct Positions {
    /// Of the pages that it has read.
    pub stalest: Option<Served>,
    pub committed: Option<u64>,
}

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
    pub fn new(call: Call) -> Result<Self> {
        let lineage = &call.lineage[..2];
        let table = call.catalog.table_behind(&lineage[1]).ok_or_else(container_gone)?.clone();
        let client = call.service.cluster.client(call.tenant);
        client.adopt(session::token_of(&call, &table)?);
        Ok(Self {
            settings: Settings::of(&properties_of(&lineage[1])?)?,
            self_link: rid::self_link(lineage),
            rid: rid::bytes_of(lineage),
            positions: Mutex::default(),
            table,
            client,
            call,
        })
    }

    pub fn container(&self) -> &Resource {
        &self.call.lineage[1]
    }

    pub fn container_rid(&self) -> String {
        rid::encode(&self.rid)
    }

    pub fn named_link(&self) -> String {
        format!("dbs/{}/colls/{}", self.call.lineage[0].name, self.container().name)
    }

    pub fn deadline(&self) -> Deadline {
        self.call.request.deadline
    }

    /// For a request that must name all of one.
    pub fn whole_key(&self) -> Result<Key> {
        self.settings.key.whole(self.settings.key.named_by(&self.call.request)?)
    }

    pub async fn commit(
        &self,
        key: &PartitionKey,
        guards: Vec<Guard>,
        edits: Vec<Edit>,
    ) -> table::Result<Committed> {
        let committed =
            self.client.commit(&self.table, key, guards, edits, self.deadline()).await?;
        self.positions.lock().committed = Some(committed.index);
        Ok(committed)
    }

    pub fn script(&self, kind: ResourceKind, id: &str) -> Result<Json> {
        let script = self.call.catalog.resource_named(self.container().children(kind), id);
        let missing = || Error::bad(format!("The {} '{id:.255}' does not exist", kind.noun()));
        properties_of(script.ok_or_else(missing)?)
    }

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
        check_name(&id)?;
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
