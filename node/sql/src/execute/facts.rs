//! What the session gives a statement when it is bound.

use std::hash::{BuildHasher, RandomState};

use cluster_config::Timestamp;
use table::Result;
use table::consistency::Consistency;
use table::tablet::Visibility;
use table::value::Value;

use super::Executor;
use crate::ast::{Fact, Variable, VariableScope};
use crate::plan::{Binding, Needs};
use crate::session::variables::Variables;

/// A short statement may name a long user variable many times.
const FACT_BYTES_MAX: usize = 64 << 20;

impl Executor<'_> {
    pub(super) fn binding(
        &self,
        needs: &Needs,
        parameters: &[Value],
        consistency: Consistency,
    ) -> Result<Binding> {
        let variables = &self.session.variables;
        let mut inputs = parameters.to_vec();
        let mut bytes = 0;
        for fact in &needs.facts {
            let value = self.fact(fact)?;
            bytes += value.footprint_bytes();
            if bytes > FACT_BYTES_MAX {
                let mib = FACT_BYTES_MAX >> 20;
                return Err(table::Code::TOO_LARGE
                    .error(format!("The statement's variables expand to over {mib} MiB")));
            }
            inputs.push(value);
        }
        needs.check_copies(&inputs)?;
        let now = match needs.clock {
            false => Timestamp::default(),
            true if consistency.is_strong() => self.server.cluster.now()?,
            true => self.server.cluster.estimated_now(),
        };
        let visibility = match variables.hide_expired_rows {
            true => Visibility::HideExpired,
            false => Visibility::ShowExpired,
        };
        let mut context = self.session.conditions.sink.clone();
        (context.zone, context.now) = (variables.time_zone.clone(), now);
        if needs.seed {
            context = context.with_seed(random_seed());
        }
        Ok(Binding { inputs, context, visibility })
    }

    fn fact(&self, fact: &Fact) -> Result<Value> {
        let session = &*self.session;
        Ok(match fact {
            Fact::Variable(variable) => self.variable(variable)?,
            Fact::Database => session.database.as_deref().into(),
            Fact::User => session.account.as_str().into(),
            Fact::ConnectionId => u64::from(session.id).into(),
            Fact::LastInsertId => session.last_insert_id.into(),
            Fact::RowCount => session.row_count.map_or(-1, u64::cast_signed).into(),
            Fact::FoundRows => session.rows_sent.cast_signed().into(),
        })
    }

    fn variable(&self, Variable { scope, name }: &Variable) -> Result<Value> {
        let session = &*self.session;
        Ok(match (scope, name.as_str()) {
            (VariableScope::User, _) => session.user_variables.get(name).clone(),
            (VariableScope::Global, _) => self.variables(*scope)?.get(name)?,
            (_, "warning_count") => session.conditions.previous.all.into(),
            (_, "error_count") => session.conditions.previous.errors.into(),
            (_, "last_insert_id" | "identity") => session.last_insert_id.into(),
            _ => session.variables.get(name)?,
        })
    }

    pub(super) fn variables(&self, scope: VariableScope) -> Result<Variables> {
        match scope {
            VariableScope::Global => Variables::global(self.server, self.session.tenant),
            _ => Ok(self.session.variables.clone()),
        }
    }
}

/// UUIDs must not repeat, so all 128 bits come from a hasher that the system has keyed.
fn random_seed() -> u128 {
    let hasher = RandomState::new();
    u128::from(hasher.hash_one(0)) << 64 | u128::from(hasher.hash_one(1))
}
