//! The select list, and the clauses that may refer to it.

use table::expr::Expr;
use table::value::Value;
use table::{Code, Result};

use super::grouping::GroupPlan;
use super::query::SortKey;
use super::relation::same_name;
use super::resolver::Resolver;
use super::template::Template;
use crate::ast::{self, ColumnName, Item};
use crate::error::{code, unsupported};

const COLUMNS_MAX: usize = 4096;

/// The values that a query computes for each row or group: first those that it selects, and
/// then those that only HAVING or ORDER BY reads.
pub struct Outputs<'s> {
    pub templates: Vec<Template>,
    /// One for each that is selected.
    pub labels: Vec<String>,
    pub grouping: Option<GroupPlan>,
    group_by: Vec<&'s ast::Expr>,
}

impl<'s> Outputs<'s> {
    pub fn new(select: &'s ast::Select, resolver: &mut Resolver) -> Result<Self> {
        resolver.clause = "group statement";
        let group_by = group_by(select, resolver)?;
        let selected = select.items.iter().filter_map(Item::expr);
        let is_grouped =
            !group_by.is_empty() || selected.chain(&select.having).any(ast::Expr::has_aggregate);
        let grouping = is_grouped.then(|| GroupPlan::new(&group_by, resolver)).transpose()?;
        let mut outputs = Self { templates: Vec::new(), labels: Vec::new(), grouping, group_by };
        resolver.clause = "field list";
        for item in &select.items {
            match item {
                Item::Wildcard { qualifier } => outputs.select_all(qualifier, resolver)?,
                Item::Expr { expr, label } => {
                    outputs.add(expr, resolver)?;
                    outputs.labels.push(label.clone());
                }
            }
        }
        Ok(outputs)
    }

    fn select_all(&mut self, qualifier: &[String], resolver: &mut Resolver) -> Result<()> {
        let relation = resolver.relation;
        if relation.width() == 0 {
            return Err(code::NO_TABLES.error("No tables used"));
        }
        if !relation.answers_to(qualifier) {
            let message = format!("Unknown table '{}'", qualifier.join("."));
            return Err(Code::NO_TABLE_TO_DROP.error(message));
        }
        for position in 0..relation.width() {
            let name = relation.name_at(position).to_owned();
            if self.grouping.is_some() {
                let column = ColumnName { qualifier: Vec::new(), name: name.clone() };
                self.add(&ast::Expr::Column(Box::new(column)), resolver)?;
            } else {
                self.push(Template::column(position))?;
            }
            self.labels.push(name);
        }
        Ok(())
    }

    /// Returns the new output's position.
    fn add(&mut self, expr: &ast::Expr, resolver: &mut Resolver) -> Result<usize> {
        let template = match &mut self.grouping {
            Some(grouping) => grouping.template(expr, &self.group_by, resolver)?,
            None => resolver.template(expr)?,
        };
        self.push(template)
    }

    fn push(&mut self, template: Template) -> Result<usize> {
        if self.templates.len() == COLUMNS_MAX {
            let message = format!("A query may compute {COLUMNS_MAX} columns");
            return Err(Code::TOO_MANY_COLUMNS.error(message));
        }
        self.templates.push(template);
        Ok(self.templates.len() - 1)
    }

    /// The selected output that a bare name is the label of.
    fn labelled(&self, expr: &ast::Expr) -> Option<usize> {
        let name = bare_name(expr)?;
        self.labels.iter().position(|label| same_name(label, name))
    }

    /// Resolves HAVING over the outputs, adding those that it needs.
    pub fn having(&mut self, having: &ast::Expr, resolver: &mut Resolver) -> Result<Template> {
        resolver.clause = "having clause";
        resolver.template_with(having, &mut |resolver, node| {
            if !matches!(node, ast::Expr::Column(_) | ast::Expr::Aggregate { .. }) {
                return Ok(None);
            }
            let position = self.labelled(node).map_or_else(|| self.add(node, resolver), Ok)?;
            Ok(Some(Expr::Column(position)))
        })
    }

    pub fn order(&mut self, select: &ast::Select, resolver: &mut Resolver) -> Result<Vec<SortKey>> {
        resolver.clause = "order clause";
        // Aggregates without GROUP BY give one row, which any column may as well be said to order.
        let is_one_row = self.grouping.is_some() && self.group_by.is_empty();
        let relation = resolver.relation;
        let is_moot = |by: &&ast::Order| {
            is_one_row && bare_name(&by.expr).is_some_and(|name| relation.position(name).is_some())
        };
        let key = |ast::Order { expr, descending }: &ast::Order| {
            let position = match (ordinal(expr, self.labels.len(), resolver)?, self.labelled(expr))
            {
                (Some(position), _) | (None, Some(position)) => position,
                (None, None) => self.add_sort_value(expr, select, resolver)?,
            };
            Ok(SortKey { position, descending: *descending })
        };
        select.order_by.iter().filter(|by| !is_moot(by)).map(key).collect()
    }

    fn add_sort_value(
        &mut self,
        expr: &ast::Expr,
        select: &ast::Select,
        resolver: &mut Resolver,
    ) -> Result<usize> {
        let added = self.add(expr, resolver)?;
        let selected = &self.templates[..self.labels.len()];
        if let Some(same) = selected.iter().position(|other| *other == self.templates[added]) {
            self.templates.pop();
            return Ok(same);
        }
        if select.distinct {
            return Err(unsupported("ORDER BY something that SELECT DISTINCT does not select"));
        }
        Ok(added)
    }
}

/// The keys of GROUP BY, with each label or number replaced by what it refers to.
fn group_by<'s>(select: &'s ast::Select, resolver: &Resolver) -> Result<Vec<&'s ast::Expr>> {
    let mut keys: Vec<&ast::Expr> = Vec::new();
    for key in &select.group_by {
        let key = if let Some(index) = ordinal(key, select.items.len(), resolver)? {
            let before = select.items[..=index].iter().map(Item::expr).collect::<Option<Vec<_>>>();
            before.ok_or_else(|| unsupported("GROUP BY a number that counts past *"))?[index]
        } else if let Some(name) = bare_name(key)
            && resolver.relation.position(name).is_none()
        {
            let labelled = select.items.iter().find_map(|item| match item {
                Item::Expr { expr, label } if same_name(label, name) => Some(expr),
                _ => None,
            });
            labelled.unwrap_or(key)
        } else {
            key
        };
        if !keys.iter().any(|known| std::ptr::eq(*known, key)) {
            keys.push(key);
        }
    }
    Ok(keys)
}

/// The position that a plain number in ORDER BY or GROUP BY stands for.
fn ordinal(expr: &ast::Expr, count: usize, resolver: &Resolver) -> Result<Option<usize>> {
    let ast::Expr::Literal(Value::Int(number)) = *expr else { return Ok(None) };
    match usize::try_from(number) {
        Ok(ordinal) if (1..=count).contains(&ordinal) => Ok(Some(ordinal - 1)),
        _ => Err(resolver.unknown(number)),
    }
}

fn bare_name(expr: &ast::Expr) -> Option<&str> {
    match expr {
        ast::Expr::Column(column) if column.qualifier.is_empty() => Some(&column.name),
        _ => None,
    }
}
