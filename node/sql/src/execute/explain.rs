//! EXPLAIN, of a statement about rows.

use std::sync::Arc;

use table::Result;

use super::{Answer, Compiled, Executor, Row};
use crate::error::unsupported;
use crate::wire::rows::Heading;

impl Executor<'_> {
    pub(super) async fn explain(&mut self, _: &mut Compiled, _: Row) -> Result<Answer> {
        Err(unsupported("EXPLAIN SELECT"))
    }
}

pub fn headings() -> Arc<[Heading]> {
    Arc::new([])
}
