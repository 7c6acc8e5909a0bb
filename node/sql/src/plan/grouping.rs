//! GROUP BY and aggregates.
//!
//! A group becomes one row: its keys, and then its aggregates. Whatever a grouped query selects
//! or sorts by is an expression over that row.

use table::Result;
use table::expr::{Aggregate, AggregateFunction, Expr};
use table::value::Value;

use super::resolver::Resolver;
use super::template::{Template, fill_all};
use crate::ast;
use crate::error::code;

#[derive(Default)]
pub struct GroupPlan {
    pub keys: Vec<Template>,
    aggregates: Vec<AggregatePlan>,
}

struct AggregatePlan {
    function: AggregateFunction,
    distinct: bool,
    operands: Vec<Template>,
}

impl GroupPlan {
    pub fn new(keys: &[&ast::Expr], resolver: &mut Resolver) -> Result<Self> {
        let keys = keys.iter().map(|key| resolver.template(key)).collect::<Result<_>>()?;
        Ok(Self { keys, aggregates: Vec::new() })
    }

    /// Resolves an expression over a group's row. `keys` are as they were written.
    pub fn template(
        &mut self,
        expr: &ast::Expr,
        keys: &[&ast::Expr],
        resolver: &mut Resolver,
    ) -> Result<Template> {
        resolver.template_with(expr, &mut |resolver, node| {
            let position = match node {
                ast::Expr::Aggregate { function, distinct, operands } => {
                    let operands = operands.iter().map(|operand| resolver.template(operand));
                    let operands = operands.collect::<Result<_>>()?;
                    let (function, distinct) = (*function, *distinct);
                    self.aggregates.push(AggregatePlan { function, distinct, operands });
                    Some(self.keys.len() + self.aggregates.len() - 1)
                }
                ast::Expr::Column(column) => Some(self.key_for(column, resolver)?),
                _ => keys.iter().position(|key| *key == node),
            };
            Ok(position.map(Expr::Column))
        })
    }

    fn key_for(&self, column: &ast::ColumnName, resolver: &Resolver) -> Result<usize> {
        let position = resolver.position(column)?;
        self.keys.iter().position(|key| key.as_column() == Some(position)).ok_or_else(|| {
            code::NOT_GROUPED.error(format!("'{column}' isn't in GROUP BY, nor in an aggregate"))
        })
    }

    pub fn aggregates(&self, inputs: &[Value]) -> Vec<Aggregate> {
        let fill = |plan: &AggregatePlan| Aggregate {
            function: plan.function,
            distinct: plan.distinct,
            operands: fill_all(&plan.operands, inputs),
        };
        self.aggregates.iter().map(fill).collect()
    }
}
