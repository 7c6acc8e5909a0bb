//! GROUP BY and aggregates.
//!
//! A group becomes one row: its keys, and then its aggregates. Whatever a grouped query selects
//! or sorts by is an expression over that row. A column that is no key is allowed only if all the
//! rows of a group must agree on it, as under MySQL's `ONLY_FULL_GROUP_BY`.

use table::expr::{Aggregate, AggregateFunction, Expr, Function, Grouping, Joining};
use table::tablet::SortColumn;
use table::value::{ColumnType, Value};
use table::{Code, Result};

use super::Settings;
use super::query::Summary;
use super::relation::Contents;
use super::resolver::Resolver;
use super::template::{Template, fill_all};
use crate::ast;

const AGGREGATES_MAX: usize = 4096;

pub struct GroupPlan {
    keys: Vec<Template>,
    order: Vec<SortColumn>,
    rollup: bool,
    /// For each column of the relation, whether it has one value in a group.
    is_determined: Vec<bool>,
    aggregates: Vec<AggregatePlan>,
}

#[derive(PartialEq)]
struct AggregatePlan {
    function: AggregateFunction,
    distinct: bool,
    operands: Vec<Template>,
    order: Vec<(Template, bool)>,
    separator: String,
}

impl GroupPlan {
    /// `keys` say of each expression whether its groups descend.
    pub fn new(
        keys: &[(&ast::Expr, bool)],
        select: &ast::Select,
        resolver: &mut Resolver,
    ) -> Result<Self> {
        let mut plan = Self {
            keys: Vec::new(),
            order: Vec::new(),
            rollup: select.rollup,
            is_determined: vec![false; resolver.relation.width()],
            aggregates: Vec::new(),
        };
        for &(key, descending) in keys {
            let key = resolver.template(key)?;
            if !plan.keys.contains(&key) {
                plan.order.push(SortColumn { position: plan.keys.len(), descending });
                plan.keys.push(key);
            }
        }
        select.filter.iter().for_each(|filter| plan.note_constants(filter, resolver));
        plan.note_unique_keys(resolver);
        Ok(plan)
    }

    fn note_constants(&mut self, filter: &ast::Expr, resolver: &Resolver) {
        use ast::Expr::{Call, Column};
        match filter {
            Call(Function::And, all) => all.iter().for_each(|it| self.note_constants(it, resolver)),
            Call(Function::Equal, sides) => {
                if let [Column(column), other] | [other, Column(column)] = &sides[..]
                    && !other.reads_column()
                    && let Ok(position) = resolver.position(column)
                {
                    self.is_determined[position] = true;
                }
            }
            _ => {}
        }
    }

    /// A unique key among the group's keys makes each group one row. A total of ROLLUP is not.
    fn note_unique_keys(&mut self, resolver: &Resolver) {
        let Contents::Table(table) = &resolver.relation.contents else { return };
        let schema = &table.schema;
        let is_known = |at: usize| {
            let is_key = || !self.rollup && self.key_at(at).is_some();
            self.is_determined[at] || !schema.columns[at].nullable && is_key()
        };
        let mut unique = schema.ready_indexes().filter(|index| index.unique);
        if !schema.primary_key.is_empty() && schema.primary_key.iter().copied().all(is_known)
            || unique.any(|index| index.columns().all(is_known))
        {
            self.is_determined.fill(true);
        }
    }

    pub fn has_keys(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The key that is just this column of the relation.
    pub fn key_at(&self, column: usize) -> Option<usize> {
        self.keys.iter().position(|key| key.as_column() == Some(column))
    }

    /// The computed key that `node` repeats.
    pub fn key_like(&self, node: &ast::Expr, resolver: &mut Resolver) -> Option<usize> {
        let has_computed = self.keys.iter().any(|key| key.as_column().is_none());
        let template =
            (has_computed && node.reads_column()).then(|| resolver.template(node))?.ok()?;
        self.keys.iter().position(|key| *key == template)
    }

    /// What stands for `node` in an expression over a group's row, unless it is computed from that.
    pub fn stand_in(&mut self, node: &ast::Expr, resolver: &mut Resolver) -> Result<Option<Expr>> {
        let position = match node {
            ast::Expr::Aggregate { function, distinct, operands, order, separator } => {
                let operands = operands.iter().map(|operand| resolver.template(operand));
                let operands: Vec<_> = operands.collect::<Result<_>>()?;
                let order = concat_order(order, &operands, resolver)?;
                let separator = separator.clone().unwrap_or_else(|| ",".to_owned());
                let (function, distinct) = (*function, *distinct);
                Some(self.add(AggregatePlan { function, distinct, operands, order, separator })?)
            }
            ast::Expr::Column(column) => Some(self.column(column, resolver)?),
            _ => self.key_like(node, resolver),
        };
        Ok(position.map(Expr::Column))
    }

    fn column(&mut self, column: &ast::ColumnName, resolver: &Resolver) -> Result<usize> {
        let position = resolver.position(column)?;
        if let Some(key) = self.key_at(position) {
            return Ok(key);
        }
        if !self.is_determined[position] {
            let code =
                if self.has_keys() { Code::NOT_GROUPED } else { Code::COLUMN_BESIDE_AGGREGATES };
            return Err(code.error(format!(
                "'{column}' isn't in GROUP BY, nor in an aggregate such as ANY_VALUE"
            )));
        }
        self.add(AggregatePlan {
            function: AggregateFunction::AnyValue,
            distinct: false,
            operands: vec![Template::column(position)],
            order: Vec::new(),
            separator: String::new(),
        })
    }

    /// Returns its position in a group's row.
    fn add(&mut self, aggregate: AggregatePlan) -> Result<usize> {
        let index = self.aggregates.iter().position(|known| *known == aggregate);
        let index = index.unwrap_or(self.aggregates.len());
        if index == AGGREGATES_MAX {
            let message = format!("A query may compute {AGGREGATES_MAX} aggregates");
            return Err(Code::TOO_MANY_COLUMNS.error(message));
        }
        self.aggregates.extend((index == self.aggregates.len()).then_some(aggregate));
        Ok(self.keys.len() + index)
    }

    pub fn summary(
        &self,
        outputs: Vec<Expr>,
        column: &dyn Fn(usize) -> ColumnType,
        inputs: &[Value],
        settings: Settings,
    ) -> Summary {
        let aggregates = self.aggregates.iter().map(|plan| Aggregate {
            function: plan.function,
            distinct: plan.distinct,
            operands: fill_all(&plan.operands, inputs),
            joining: Joining {
                order: plan.order.iter().map(|(by, down)| (by.fill(inputs), *down)).collect(),
                separator: plan.separator.clone(),
                bytes_max: settings.concat_bytes_max,
            },
        });
        let grouping =
            Grouping { keys: fill_all(&self.keys, inputs), aggregates: aggregates.collect() };
        let (types, order) = (grouping.types(column), self.order.clone());
        Summary { grouping, types, order, rollup: self.rollup, outputs }
    }
}

/// The ORDER BY of a GROUP_CONCAT, in which a number counts among the `operands`.
fn concat_order(
    order: &[ast::Order],
    operands: &[Template],
    resolver: &mut Resolver,
) -> Result<Vec<(Template, bool)>> {
    let (mut keys, mut counted) = (Vec::new(), Vec::new());
    for ast::Order { expr, descending } in order {
        let key = match *expr {
            ast::Expr::Literal(Value::Int(number)) if counted.contains(&number) => continue,
            ast::Expr::Literal(Value::Int(number)) => {
                counted.push(number);
                let operand = operands.get((number as usize).wrapping_sub(1));
                operand.cloned().ok_or_else(|| resolver.unknown(number))?
            }
            _ => resolver.template(expr)?,
        };
        keys.push((key, *descending));
    }
    Ok(keys)
}

/// Whether it makes a query a grouped one. ANY_VALUE alone does not.
pub fn summarizes(expr: &ast::Expr) -> bool {
    matches!(expr, ast::Expr::Aggregate { function, .. } if *function != AggregateFunction::AnyValue)
        || expr.operands().any(summarizes)
}
