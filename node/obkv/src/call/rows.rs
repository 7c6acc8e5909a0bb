//! Operations on single rows, alone or in a batch.

use std::sync::Arc;

use table::catalog::Table;
use table::tablet::Outcome;

use super::{Caller, target};
use crate::Answer;
use crate::translate::{self, Heading};
use crate::wire::{
    Batch, BatchResult, Entity, Execute, Operation, OperationResult, OperationType, RETURN_KEY,
    ResultCode, Status,
};

/// Of one batch.
const OPERATIONS_MAX: usize = 100_000;

impl Caller<'_> {
    pub(super) async fn execute(&self, request: &Execute) -> Answer<OperationResult> {
        let Execute { operation, flags, returns_entity, .. } = request;
        let consistency = self.consistency(request.level, operation.kind == OperationType::GET);
        let call = async |table: Arc<Table>| {
            let (call, headings) = translate::row_call(&table, operation, *returns_entity)?;
            let outcome =
                self.account.client.call_row(&table, call, consistency, self.deadline).await;
            match outcome.map_err(Status::from) {
                Err(status) if !status.code.is_about_a_row() => Err(status),
                outcome => Ok(result(operation, *flags, headings, outcome)),
            }
        };
        let rights = translate::rights([operation], *returns_entity);
        self.with_table(target!(request), rights, consistency, call).await
    }

    pub(super) async fn batch(&self, request: &Batch) -> Answer<BatchResult> {
        let (operations, client) = (&request.operations.list, &self.account.client);
        if operations.len() > OPERATIONS_MAX {
            let message = format!("A batch may hold {OPERATIONS_MAX} operations");
            return Err(ResultCode::TOO_LARGE.because(message));
        }
        let only_reads = operations.iter().all(|operation| operation.kind == OperationType::GET);
        let consistency = self.consistency(request.level, only_reads);
        let call = async |table: Arc<Table>| {
            let (calls, headings) =
                translate::row_calls(&table, operations, request.returns_entity)?;
            let outcomes = client
                .call_rows(&table, calls, request.is_atomic, consistency, self.deadline)
                .await?;
            let results = operations.iter().zip(headings).zip(outcomes).map(
                |((operation, headings), outcome)| {
                    result(operation, request.flags, headings, outcome.map_err(Status::from))
                },
            );
            Ok(BatchResult { results: results.collect() })
        };
        let rights = translate::rights(operations, request.returns_entity);
        self.with_table(target!(request), rights, consistency, call).await
    }
}

fn result(
    operation: &Operation,
    flags: u8,
    headings: Vec<Heading>,
    outcome: Answer<Outcome>,
) -> OperationResult {
    let (status, mut outcome) = match outcome {
        Ok(outcome) => (Status::default(), outcome),
        Err(status) => (status, Outcome::default()),
    };
    let cells = headings.into_iter().zip(outcome.rows.pop().unwrap_or_default());
    let properties =
        cells.map(|(heading, value)| (heading.label, heading.shape.obj(value))).collect();
    let key = if flags & RETURN_KEY != 0 { operation.entity.key.clone() } else { Vec::new() };
    let (entity, affected_rows) = (Entity { key, properties }, outcome.key_value_affected_rows());
    OperationResult { status, kind: operation.kind, entity, affected_rows }
}
