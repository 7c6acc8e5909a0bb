//! The keys that an insert needs to be free, in the primary key and in each unique index.
//!
//! An insert into several tablets looks them up first, so that a duplicate leaves nothing behind.

use std::sync::Arc;

use super::{Client, Deadline};
use crate::catalog::Table;
use crate::codec::{Keys, RowKey};
use crate::schema::{Index, NewRow, Schema};
use crate::tablet::{OnDuplicate, Operation, Output, ReadRequest, Write};
use crate::{Error, Result};

const KEYS_PER_CLAIM: usize = 4096;

/// A read of some keys, all of one kind, which must find no row.
pub(super) struct Claim(Arc<ReadRequest>);

pub(super) struct Taken(RowKey);

struct Claimed<'a> {
    key: RowKey,
    /// `None` for the primary key.
    index: Option<&'a Index>,
    row: &'a NewRow,
}

/// Fails if the write claims a key twice.
pub(super) fn claims(schema: &Schema, write: &Write) -> Result<Vec<Claim>> {
    let mut claimed = claimed(schema, write)?;
    claimed.sort_by(|a, b| a.key.cmp(&b.key));
    if let Some([_, again]) = claimed.windows(2).find(|pair| pair[0].key == pair[1].key) {
        return Err(again.refusal(schema, write));
    }
    let kinds = claimed.chunk_by(|a, b| a.index.is_some() == b.index.is_some());
    let claims = kinds.flat_map(|kind| kind.chunks(KEYS_PER_CLAIM)).map(|claimed| {
        let keys = Keys::exact(claimed.iter().map(|it| it.key.clone()).collect());
        let request =
            ReadRequest::new(schema, write.context.clone(), write.visibility, keys, Output::Found);
        Claim(Arc::new(ReadRequest { follows_index: true, limit: Some(1), ..request }))
    });
    Ok(claims.collect())
}

/// It looks no further than an operation of another kind, which might free a key.
fn claimed<'a>(schema: &'a Schema, write: &'a Write) -> Result<Vec<Claimed<'a>>> {
    let mut claimed = Vec::new();
    for operation in &write.operations {
        let Operation::Insert { row, on_duplicate: OnDuplicate::Refuse } = operation else { break };
        claimed.extend(row.key().map(|key| Claimed { key: key.clone(), index: None, row }));
        for (index, entry) in row.unique_entries(schema)? {
            claimed.push(Claimed { key: RowKey(entry), index: Some(index), row });
        }
    }
    Ok(claimed)
}

impl Claimed<'_> {
    fn refusal(&self, schema: &Schema, write: &Write) -> Error {
        self.row.duplicate_in(schema, self.index, &write.context.zone)
    }
}

impl Taken {
    /// Fails as the row of `write` that claims this key would.
    pub fn refuse(&self, schema: &Schema, write: &Write) -> Result<()> {
        let claimed = claimed(schema, write)?;
        claimed
            .iter()
            .find(|it| it.key == self.0)
            .map_or(Ok(()), |it| Err(it.refusal(schema, write)))
    }
}

impl Client {
    pub(super) async fn first_taken(
        &self,
        table: &Table,
        partition: usize,
        Claim(mut request): Claim,
        deadline: Deadline,
    ) -> Result<Option<Taken>> {
        let (reader, tablet) = (self.reader_for_write(), table.tablet(partition)?);
        loop {
            let (mut page, _) = reader.page(table, tablet, &mut request, None, deadline).await?;
            if !page.keys.is_empty() || !Arc::make_mut(&mut request).advance(&page) {
                return Ok(page.keys.pop().map(Taken));
            }
        }
    }
}
