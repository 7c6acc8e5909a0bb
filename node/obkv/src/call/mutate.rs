//! Query-and-mutate: a write to the rows that a query finds, or one that depends on there being any.

use std::sync::Arc;

use table::access::Rights;
use table::catalog::Table;
use table::cluster::RangeQuery;
use table::consistency::Consistency;

use super::{Caller, target};
use crate::wire::{FAIL_IF_CHECK_FAILS, MutationRequest, MutationResult, ResultCode};
use crate::{Answer, translate};

impl Caller<'_> {
    pub(super) async fn mutate(&self, request: &MutationRequest) -> Answer<MutationResult> {
        let (client, asked) = (&self.account.client, &request.mutation);
        let call = async |table: Arc<Table>| {
            let mutation = translate::mutation(&table, asked)?;
            let query = self.range_query(&table, request.tablet, &asked.query).await?;
            let (columns, headings) = match asked.returns_rows {
                true => translate::selected(&table, &asked.query.select)?,
                false => Default::default(),
            };
            let query = RangeQuery { columns, ..query };
            let outcome = client.mutate_ranges(&table, query, mutation, self.deadline).await?;
            let affected_rows = outcome.key_value_affected_rows();
            if affected_rows == 0 && asked.checks & FAIL_IF_CHECK_FAILS != 0 {
                return Err(ResultCode::CHECK_FAILED.because("The condition does not hold"));
            }
            Ok(MutationResult { affected_rows, matched: translate::rows(&headings, outcome.rows) })
        };
        let rights = Rights::SELECT | translate::rights(&asked.operations.list, false);
        self.with_table(target!(request), rights, Consistency::STRONG, call).await
    }
}
