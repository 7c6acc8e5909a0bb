//! SET. Every value is computed and checked before any takes effect.

use table::Result;
use table::consistency::Consistency;
use table::value::Value;

use super::Executor;
use crate::ast::{Expr, Set, Variable, VariableScope};
use crate::offload::Weight;
use crate::plan::Constant;
use crate::session::variables::global_change;
use crate::session::{Level, Pending};

impl Executor<'_> {
    pub(super) async fn set(&mut self, sets: &[Set], parameters: &[Value]) -> Result<()> {
        let (mut variables, mut user_variables) =
            (self.session.variables.clone(), Pending::default());
        let (mut globals, mut warnings, mut next_read_only) = (Vec::new(), Vec::new(), None);
        for Set { variable: Variable { scope, name }, value } in sets {
            let value = match value {
                Expr::Default => None,
                _ => Some(self.evaluate(value, parameters).await?),
            };
            match (scope, value) {
                (VariableScope::User, value) => user_variables.set(name, value.into())?,
                (VariableScope::Global, value) => {
                    globals.push(global_change(name, value.as_ref())?)
                }
                (VariableScope::NextTransaction, Some(value))
                    if name == "transaction_read_only" =>
                {
                    next_read_only = value.truth();
                }
                (_, Some(value)) => warnings.extend(variables.set(name, &value)?),
                (_, None) => variables.reset(name, &self.variables(VariableScope::Global)?)?,
            }
        }
        self.session.user_variables.check(&user_variables)?;
        if let Some(read_only) = next_read_only {
            self.session.transaction.set_next(read_only)?;
        }
        for global in globals {
            let (tenant, deadline) = (self.session.tenant, self.session.deadline());
            self.server.cluster.set_global(tenant, global, deadline).await?;
        }
        if variables.autocommit && !self.session.variables.autocommit {
            self.session.transaction.commit();
        }
        if let Some(token) = variables.new_token.take() {
            variables.client.adopt(token);
        }
        self.session.variables = variables;
        self.session.user_variables.apply(user_variables);
        self.session.report(Level::Warning, warnings);
        Ok(())
    }

    /// The value of an expression that reads no table.
    pub async fn evaluate(&self, expr: &Expr, parameters: &[Value]) -> Result<Value> {
        if let Expr::Literal(value) = expr {
            return Ok(value.clone());
        }
        let (offload, expr, count) = (&self.server.offload, expr.clone(), parameters.len());
        let constant = offload.run(Weight::Heavy, move || Constant::new(&expr, count)).await?;
        let binding = self.binding(&constant.needs, parameters, Consistency::STRONG)?;
        offload.run(Weight::Heavy, move || constant.value(&binding)).await
    }
}
