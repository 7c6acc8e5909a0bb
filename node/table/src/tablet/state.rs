//! What a tablet knows besides its rows, and the records in which it keeps that.

use std::sync::Arc;

use protobuf::Message;
use raftstore::{Batch, Source, StorageError};
use ttl::Progress;

use super::backlog::Backlog;
use super::sweep::{Outlook, Shortlist};
use super::{Visibility, wire};
use crate::codec::key;
use crate::proto::tablet as pb;
use crate::schema::Schema;
use crate::{Code, Result};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TabletState {
    /// `None` until the first one arrives.
    pub schema: Option<Arc<Schema>>,
    pub retired: bool,
    pub progress: Progress,
    /// How many rows are stored, expired or not.
    pub rows: u64,
    /// How many have been handed out, if the table has no primary key.
    pub(crate) hidden_keys: u64,
    pub(super) backlog: Backlog,
    pub(super) outlook: Outlook,
    /// The one part that no record keeps.
    pub(super) shortlist: Shortlist,
}

impl TabletState {
    pub(super) fn load(source: &dyn Source) -> Result<Self, StorageError> {
        let schema = source.get(key::SCHEMA)?.map(|json| wire::decode_schema(&json));
        let counts: pb::Counts = record(source, key::COUNTS)?;
        let outlook = Outlook::load(source)?;
        Ok(Self {
            schema: schema.transpose()?,
            retired: source.get(key::RETIRED)?.is_some(),
            progress: wire::progress_from_proto(&record(source, key::PROGRESS)?),
            rows: counts.rows,
            hidden_keys: counts.hidden_keys,
            backlog: wire::backlog_from_proto(&record(source, key::BACKLOG)?),
            outlook,
            shortlist: Shortlist::new(outlook.earliest),
        })
    }

    /// Whether a read's answer depends on the time.
    pub(crate) fn hides_expired(&self, visibility: Visibility) -> bool {
        self.live_schema().is_some_and(|schema| visibility.hiding(schema).is_some())
    }

    /// The schema, if it is the one that a request was planned for.
    pub(crate) fn schema_at(&self, version: u64) -> Result<&Schema> {
        let schema = self.live_schema().filter(|schema| schema.version == version);
        schema.ok_or_else(|| Code::SCHEMA_CHANGED.error("The table has been changed or dropped"))
    }

    pub(crate) fn live_schema(&self) -> Option<&Schema> {
        self.schema.as_deref().filter(|_| !self.retired)
    }

    pub(super) fn set_schema(&mut self, schema: Arc<Schema>, batch: &mut Batch) {
        if self.schema.as_ref().is_none_or(|own| own.version < schema.version) {
            batch.put(key::SCHEMA.into(), wire::encode_schema(&schema));
            if let Some(old) = self.schema.replace(schema.clone()) {
                self.set_backlog(self.backlog.after(&old, &schema, self.rows), batch);
                let policies = old.ttl.as_ref().zip(schema.ttl.as_ref());
                if !policies.is_some_and(|(old, new)| old.judges_like(new)) {
                    self.forget_expiries();
                }
            }
        }
    }

    pub(super) fn set_backlog(&mut self, backlog: Backlog, batch: &mut Batch) {
        if backlog != self.backlog {
            batch.put(key::BACKLOG.into(), wire::serialize(&wire::backlog_to_proto(&backlog)));
            self.backlog = backlog;
        }
    }

    pub(super) fn retire(&mut self, batch: &mut Batch) {
        batch.put(key::RETIRED.into(), []);
        self.retired = true;
    }

    pub(super) fn save_progress(&self, batch: &mut Batch) {
        batch.put(key::PROGRESS.into(), wire::serialize(&wire::progress_to_proto(&self.progress)));
    }

    pub(super) fn set_counts(&mut self, rows: u64, hidden_keys: u64, batch: &mut Batch) {
        if (rows, hidden_keys) != (self.rows, self.hidden_keys) {
            let counts = pb::Counts { rows, hidden_keys, ..Default::default() };
            batch.put(key::COUNTS.into(), wire::serialize(&counts));
            (self.rows, self.hidden_keys) = (rows, hidden_keys);
        }
    }
}

/// A record that was never written is the default.
pub(super) fn record<M: Message>(source: &dyn Source, key: &[u8]) -> Result<M, StorageError> {
    Ok(M::parse_from_bytes(source.get(key)?.as_deref().unwrap_or_default())?)
}
