//! Writes: split by tablet, sent to all of them at once, and summed up truthfully.
//!
//! A write is atomic in each tablet, and no more. So whatever can be found out beforehand is: the
//! whole statement is encoded, and the keys of an insert are looked up, before any of it is sent.

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::time::Instant;

use super::claims::{Claim, claims};
use super::{Client, Deadline, off_arbiter};
use crate::catalog::{Table, Tablet};
use crate::tablet::{Command, Commit, Outcome, Reply, Script, Write};
use crate::{Code, Error, Result};

pub(super) const TABLETS_AT_ONCE: usize = 64;
/// How many changes of its table a write that cannot be planned again will follow.
const CARRIES_MAX: usize = 8;

/// One tablet's share of a statement.
#[derive(Clone)]
struct Part {
    partition: usize,
    /// Without its operations, which take many times less room as they are encoded.
    hollow: Write,
    encoded: raftstore::Command,
}

/// Each with the place of its part.
type Claims = Vec<(usize, Claim)>;

impl Client {
    /// Fails as [`Code::SCHEMA_CHANGED`] only if nothing was applied and the catalog has been
    /// refreshed, so the caller can simply plan again.
    pub async fn write(&self, table: &Table, write: Write, deadline: Deadline) -> Result<Outcome> {
        let (parts, claims) = if write.is_quick() {
            prepare(table, write)?
        } else {
            let table = table.clone();
            off_arbiter(move || prepare(&table, write)).await?
        };
        match &parts[..] {
            [part] => self.write_part(table, part, deadline).await,
            _ => Box::pin(self.write_parts(table, &parts, claims, deadline)).await,
        }
    }

    /// For the rest of a statement that has been applied in part, and so cannot be planned again.
    pub async fn write_further(
        &self,
        table: &Table,
        write: Write,
        deadline: Deadline,
    ) -> Result<Outcome> {
        let planned = table.clone();
        let (parts, _) = off_arbiter(move || prepare(&planned, write)).await?;
        let writes = stream::iter(&parts).map(|part| self.write_part(table, part, deadline));
        let results = writes.buffered(TABLETS_AT_ONCE).collect().await;
        sum_up(self.carry_refused(table, &parts, results, deadline).await)
    }

    async fn write_parts(
        &self,
        table: &Table,
        parts: &[Part],
        claims: Claims,
        deadline: Deadline,
    ) -> Result<Outcome> {
        let check =
            |(part, claim): (usize, Claim)| self.check(table, &parts[part], claim, deadline);
        stream::iter(claims).map(Ok).try_for_each_concurrent(TABLETS_AT_ONCE, check).await?;

        let writes = stream::iter(parts).map(|part| self.write_part(table, part, deadline));
        let mut results: Vec<_> = writes.buffered(TABLETS_AT_ONCE).collect().await;
        if results.iter().flatten().any(Outcome::has_effect) {
            results = self.carry_refused(table, parts, results, deadline).await;
        }
        // What went into a table that has since been dropped or truncated is gone with it.
        let is_gone = self.cluster().catalog().table_by_id(table.id).is_none();
        match results.iter().position(|result| is_gone && is_outdated(result)) {
            Some(refused) => results.swap_remove(refused),
            None => sum_up(results),
        }
    }

    async fn check(
        &self,
        table: &Table,
        part: &Part,
        claim: Claim,
        deadline: Deadline,
    ) -> Result<()> {
        let Some(taken) = self.first_taken(table, part.partition, claim, deadline).await? else {
            return Ok(());
        };
        let (schema, part) = (table.schema.clone(), part.clone());
        off_arbiter(move || taken.refuse(&schema, &part.write()?)).await
    }

    async fn write_part(&self, table: &Table, part: &Part, deadline: Deadline) -> Result<Outcome> {
        let (cluster, tablet) = (self.cluster(), table.tablet(part.partition)?);
        let (mut encoded, mut schema_version) = (part.encoded.clone(), part.hollow.schema_version);
        loop {
            match self.exchange(tablet, encoded, deadline).await?.0 {
                Ok(Reply::Written(outcome)) => return Ok(outcome),
                Ok(_) => return Err(Code::OUTCOME_UNKNOWN.error("The reply was not a write's")),
                Err(error) if error.code == Code::SCHEMA_CHANGED => {
                    schema_version =
                        Box::pin(cluster.realign(table, tablet, schema_version, deadline)).await?;
                    let part = part.clone();
                    let reword =
                        move || Command::Write(Write { schema_version, ..part.write()? }).encode();
                    encoded = off_arbiter(reword).await?;
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Sends a script or a commit, and again under each newer version of the table that honours
    /// it. Returns the reply with the index of its entry.
    pub(super) async fn send_realigning(
        &self,
        table: &Table,
        partition: usize,
        mut command: Command,
        deadline: Deadline,
    ) -> Result<(Reply, u64)> {
        let (cluster, tablet) = (self.cluster(), table.tablet(partition)?);
        loop {
            match (self.exchange(tablet, command.encode()?, deadline).await?, &mut command) {
                (
                    (Err(error), _),
                    Command::Script(Script { schema_version, .. })
                    | Command::Commit(Commit { schema_version, .. }),
                ) if error.code == Code::SCHEMA_CHANGED => {
                    let realigned = cluster.realign(table, tablet, *schema_version, deadline);
                    *schema_version = Box::pin(realigned).await?;
                }
                ((reply, index), _) => return Ok((reply?, index)),
            }
        }
    }

    /// Returns the tablet's answer, with the index of its entry.
    async fn exchange(
        &self,
        tablet: &Tablet,
        command: raftstore::Command,
        deadline: Deadline,
    ) -> Result<(Result<Reply>, u64)> {
        let began = Instant::now();
        let sent = self.cluster().send(tablet, command, deadline).await;
        let answer = sent.and_then(|encoded| Reply::decode_with_index(&encoded));
        let error = answer.as_ref().map_or_else(Some, |(reply, _)| reply.as_ref().err());
        self.meter().note_write(began.elapsed(), error);
        let (reply, index) = answer?;
        // A refusal, or a write that matches no row, has seen the tablet too.
        self.note_write(tablet.id, index);
        Ok((reply, index))
    }

    /// Sends the parts that a change of the table has refused again, reworded for that change.
    async fn carry_refused(
        &self,
        planned: &Table,
        parts: &[Part],
        mut results: Vec<Result<Outcome>>,
        deadline: Deadline,
    ) -> Vec<Result<Outcome>> {
        let carry = async |part: Part| {
            let partition = part.partition;
            let write = off_arbiter(move || part.write()).await?;
            let (table, write) = self.cluster().carry_over(planned, write, deadline).await?;
            let part = off_arbiter(move || Part::new(partition, write)).await?;
            self.write_part(&table, &part, deadline).await
        };
        for (part, result) in parts.iter().zip(&mut results) {
            for _ in 0..CARRIES_MAX {
                if is_outdated(result) {
                    *result = carry(part.clone()).await;
                }
            }
        }
        results
    }
}

impl Part {
    fn new(partition: usize, write: Write) -> Result<Self> {
        let command = Command::Write(write);
        let encoded = command.encode()?;
        let Command::Write(write) = command else { unreachable!("it was made just above") };
        Ok(Self { partition, hollow: Write { operations: Vec::new(), ..write }, encoded })
    }

    fn write(self) -> Result<Write> {
        match Command::decode(&self.encoded.bytes, &self.hollow.context.zone)? {
            Command::Write(Write { operations, .. }) => Ok(Write { operations, ..self.hollow }),
            _ => unreachable!("a write was encoded"),
        }
    }
}

fn is_outdated(result: &Result<Outcome>) -> bool {
    result.as_ref().is_err_and(|error| error.code == Code::SCHEMA_CHANGED)
}

/// A single tablet needs no claims: it refuses a write whole.
fn prepare(table: &Table, write: Write) -> Result<(Vec<Part>, Claims)> {
    table.schema.check_is_no_container()?;
    let (writes, mut parts, mut claimed) = (write.split(), Vec::new(), Vec::new());
    let is_split = writes.len() > 1;
    for (partition, write) in writes {
        if is_split {
            claimed.extend(claims(&table.schema, &write)?.into_iter().map(|it| (parts.len(), it)));
        }
        parts.push(Part::new(partition, write)?);
    }
    Ok((parts, claimed))
}

/// An unknown outcome outranks any refusal. A refusal says how much was applied in spite of it.
pub(super) fn sum_up(results: Vec<Result<Outcome>>) -> Result<Outcome> {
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
    if !total.has_effect() {
        return Err(code.error(message));
    }
    // Planning again would apply some of it twice.
    let code = if code == Code::SCHEMA_CHANGED { Code::OUTCOME_UNKNOWN } else { code };
    let changed =
        format!("it was applied in {applied} of {tablets} partitions, and is not undone there");
    Err(code.error(message).part_way(&changed))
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
