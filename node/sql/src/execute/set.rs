//! SET. Every assignment is checked before any takes effect.

use table::Result;
use table::consistency::Consistency;
use table::value::Value;

use super::Executor;
use crate::ast::{Expr, Set, VariableScope};
use crate::offload::Weight;
use crate::plan::Constant;
use crate::session::Level;
use crate::session::variables::global_change;

impl Executor<'_> {
    pub(super) async fn set(&mut self, sets: &[Set], parameters: &[Value]) -> Result<()> {
        let mut variables = self.session.variables.clone();
        let (mut globals, mut warnings) = (Vec::new(), Vec::new());
        for Set { variable, value } in sets {
            let (name, value) = (&variable.name, self.value_to_set(value, parameters).await?);
            match (variable.scope, value) {
                (VariableScope::User, _) => {
                    return Err(crate::error::unsupported("user variables"));
                }
                (VariableScope::Global, value) => {
                    globals.push(global_change(name, value.as_ref())?)
                }
                (VariableScope::Session, Some(value)) => {
                    warnings.extend(variables.set(name, &value)?)
                }
                (VariableScope::Session, None) => {
                    variables.reset(name, &self.variables(VariableScope::Global)?)?;
                }
            }
        }
        for global in globals {
            self.server
                .cluster
                .set_global(self.session.tenant, global, self.session.deadline())
                .await?;
        }
        if variables.autocommit && !self.session.variables.autocommit {
            self.session.transaction.commit();
        }
        if let Some(token) = variables.new_token.take() {
            variables.client.adopt(token);
        }
        self.session.variables = variables;
        self.session.report(Level::Warning, warnings);
        Ok(())
    }

    /// `None` for DEFAULT.
    async fn value_to_set(&self, expr: &Expr, parameters: &[Value]) -> Result<Option<Value>> {
        let (expr, count) = match expr {
            Expr::Default => return Ok(None),
            Expr::Literal(value) => return Ok(Some(value.clone())),
            _ => (expr.clone(), parameters.len()),
        };
        let offload = &self.server.offload;
        let constant = offload.run(Weight::Heavy, move || Constant::new(&expr, count)).await?;
        let binding = self.binding(&constant.needs, parameters, Consistency::STRONG)?;
        offload.run(Weight::Heavy, move || constant.value(&binding).map(Some)).await
    }
}
