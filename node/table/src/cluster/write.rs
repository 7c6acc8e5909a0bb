//! Writes: split by tablet, sent to all of them at once, and summed up truthfully.
//!
//! A write is atomic in each tablet, and no more. So whatever can be found out beforehand is: the
//! whole statement is encoded, and the keys of an insert are looked up, before any of it is sent.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Client, Deadline, off_arbiter};
use crate::catalog::Table;
use crate::codec::{Keys, RowKey};
use crate::schema::NewRow;
use crate::tablet::{Command, OnDuplicate, Operation, Outcome, Output, ReadRequest, Reply, Write};
use crate::{Code, Error, Result};

const TABLETS_AT_ONCE: usize = 64;
const KEYS_PER_CHECK: usize = 4096;

/// One tablet's share of a statement.
struct Part {
    partition: usize,
    write: Write,
    encoded: raftstore::Command,
}

/// Keys that must be free in a partition.
struct Claim {
    partition: usize,
    request: Arc<ReadRequest>,
}

impl Client {
    /// Fails as [`Code::SCHEMA_CHANGED`] only if nothing was applied and the catalog has been
    /// refreshed, so the caller can simply plan again.
    pub async fn write(&self, table: &Table, write: Write, deadline: Deadline) -> Result<Outcome> {
        let (mut parts, claims) = if write.is_quick() {
            prepare(table, write)?
        } else {
            let table = table.clone();
            off_arbiter(move || prepare(&table, write)).await?
        };
        if parts.len() == 1 {
            return self.write_part(table, parts.remove(0), deadline).await;
        }
        let check = |claim| self.check_claim(table, claim, &parts, deadline);
        stream::iter(claims).map(Ok).try_for_each_concurrent(TABLETS_AT_ONCE, check).await?;

        let writes = stream::iter(parts).map(|part| self.write_part(table, part, deadline));
        sum_up(writes.buffered(TABLETS_AT_ONCE).collect().await)
    }

    async fn write_part(
        &self,
        table: &Table,
        mut part: Part,
        deadline: Deadline,
    ) -> Result<Outcome> {
        let (cluster, tablet) = (self.cluster(), table.tablet(part.partition)?);
        loop {
            let reply = cluster.send(tablet, part.encoded.clone(), deadline).await?;
            let (reply, index) = Reply::decode_with_index(&reply)?;
            // A refusal, or a write that matches no row, has seen the tablet too.
            self.note_write(tablet.id, index);
            match reply {
                Ok(Reply::Written(outcome)) => return Ok(outcome),
                Ok(_) => return Err(Code::OUTCOME_UNKNOWN.error("The reply was not a write's")),
                Err(error) if error.code == Code::SCHEMA_CHANGED => {
                    let outdated = part.write.schema_version;
                    let schema_version = cluster.realign(table, tablet, outdated, deadline).await?;
                    part = off_arbiter(move || part.under(schema_version)).await?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    async fn check_claim(
        &self,
        table: &Table,
        Claim { partition, mut request }: Claim,
        parts: &[Part],
        deadline: Deadline,
    ) -> Result<()> {
        let (reader, tablet) = (self.reader_for_write(), table.tablet(partition)?);
        loop {
            let (page, _) = reader.page(table, tablet, &mut request, deadline).await?;
            if let Some(taken) = page.keys.first()
                && let Some(part) = parts.iter().find(|part| part.partition == partition)
                && let Some((_, row)) = claimed(&part.write).find(|(key, _)| *key == taken)
            {
                return Err(row.duplicate_error(&table.schema, &part.write.context.zone));
            }
            if !Arc::make_mut(&mut request).advance(&page) {
                return Ok(());
            }
        }
    }
}

impl Part {
    fn new(partition: usize, write: Write) -> Result<Self> {
        let command = Command::Write(write);
        let encoded = command.encode()?;
        let Command::Write(write) = command else { unreachable!("it was made just above") };
        Ok(Self { partition, write, encoded })
    }

    fn under(mut self, schema_version: u64) -> Result<Self> {
        let operations = std::mem::take(&mut self.write.operations);
        Self::new(self.partition, Write { schema_version, operations, ..self.write.clone() })
    }
}

/// Freeing millions of rows would hold an arbiter for about as long as an election timeout.
impl Drop for Part {
    fn drop(&mut self) {
        if self.encoded.slow
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let operations = std::mem::take(&mut self.write.operations);
            runtime.spawn_blocking(move || drop(operations));
        }
    }
}

/// A single tablet needs no claims, since it refuses a write whole.
fn prepare(table: &Table, write: Write) -> Result<(Vec<Part>, Vec<Claim>)> {
    let parts = write.split().into_iter().map(|(partition, write)| Part::new(partition, write));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let mut claims = Vec::new();
    for Part { partition, write, .. } in parts.iter().filter(|_| parts.len() > 1) {
        let mut rows: Vec<_> = claimed(write).collect();
        rows.sort_by_key(|(key, _)| *key);
        if let Some([_, (_, again)]) = rows.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(again.duplicate_error(&table.schema, &write.context.zone));
        }
        for rows in rows.chunks(KEYS_PER_CHECK) {
            let keys = Keys::exact(rows.iter().map(|&(key, _)| key.clone()).collect());
            let (context, output) = (write.context.clone(), Output::RowsWithKeys(Vec::new()));
            let mut request =
                ReadRequest::new(&table.schema, context, write.visibility, keys, output);
            request.limit = Some(1);
            claims.push(Claim { partition: *partition, request: Arc::new(request) });
        }
    }
    Ok((parts, claims))
}

/// The rows that the write is refused for if their keys are taken. It looks no further than an
/// operation of another kind, which might free a key.
fn claimed(write: &Write) -> impl Iterator<Item = (&RowKey, &NewRow)> {
    write.operations.iter().map_while(|operation| match operation {
        Operation::Insert { row, on_duplicate: OnDuplicate::Refuse } => Some((row.key()?, row)),
        _ => None,
    })
}

/// An unknown outcome outranks any refusal. A refusal says how much was applied in spite of it.
fn sum_up(results: Vec<Result<Outcome>>) -> Result<Outcome> {
    let tablets = results.len();
    let (mut total, mut failures) = (Outcome::default(), Vec::new());
    for result in results {
        match result {
            Ok(outcome) => total.merge(outcome),
            Err(error) => failures.push(error),
        }
    }
    let applied = tablets - failures.len();
    let worst = failures.into_iter().min_by_key(|error| error.code != Code::OUTCOME_UNKNOWN);
    let Some(Error { code, message, .. }) = worst else { return Ok(total) };
    if total.inserted + total.deleted + total.changed == 0 {
        return Err(code.error(message));
    }
    // Planning again would apply some of it twice.
    let code = if code == Code::SCHEMA_CHANGED { Code::OUTCOME_UNKNOWN } else { code };
    let message = format!(
        "{message}. The statement failed part way: it was applied in {applied} of {tablets} \
         partitions, and is not undone there"
    );
    Err(Error { code, message, failed_part_way: true })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inserted(inserted: u64) -> Result<Outcome> {
        Ok(Outcome { inserted, ..Outcome::default() })
    }

    fn failed(code: Code) -> Result<Outcome> {
        Err(code.error("No"))
    }

    #[test]
    fn unknown_is_never_reported_as_refused() {
        for first in [inserted(1), inserted(0), failed(Code::SCHEMA_CHANGED)] {
            let results = vec![first, failed(Code::DUPLICATE_KEY), failed(Code::OUTCOME_UNKNOWN)];
            assert_eq!(sum_up(results).unwrap_err().code, Code::OUTCOME_UNKNOWN);
        }
    }

    #[test]
    fn a_refusal_says_whether_some_of_the_statement_was_applied() {
        let error = sum_up(vec![inserted(2), failed(Code::DUPLICATE_KEY)]).unwrap_err();
        assert_eq!(error.code, Code::DUPLICATE_KEY);
        assert!(error.may_have_applied());
        assert!(error.message.contains("part way: it was applied in 1 of 2"), "{error}");
        let error = sum_up(vec![inserted(0), failed(Code::DUPLICATE_KEY)]).unwrap_err();
        assert_eq!(error, Code::DUPLICATE_KEY.error("No"));
    }

    #[test]
    fn the_door_is_asked_to_plan_again_only_if_nothing_was_applied() {
        let code = |first| sum_up(vec![first, failed(Code::SCHEMA_CHANGED)]).unwrap_err().code;
        assert_eq!(code(inserted(0)), Code::SCHEMA_CHANGED);
        assert_eq!(code(inserted(1)), Code::OUTCOME_UNKNOWN);
    }
}
