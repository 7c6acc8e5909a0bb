//! The select list, and the clauses that may refer to it.

use std::borrow::Cow;
use std::fmt::Display;

use table::expr::{AggregateFunction, Expr};
use table::schema::same_name;
use table::tablet::SortColumn;
use table::value::Value;
use table::{Code, Result};

use super::grouping::{GroupPlan, summarizes};
use super::relation::Relation;
use super::resolver::Resolver;
use super::template::Template;
use crate::ast::{self, ColumnName, Item};

const COLUMNS_MAX: usize = 4096;

/// The values that a query computes for each row or group: first those that it selects, and
/// then those that only HAVING or ORDER BY reads.
pub struct Outputs {
    pub templates: Vec<Template>,
    /// One for each that is selected.
    pub labels: Vec<String>,
    pub grouping: Option<GroupPlan>,
}

/// An item of the select list, or one of the columns that a `*` stands for.
#[derive(Clone, Copy)]
enum Selected<'s> {
    Expr(&'s ast::Expr, &'s str),
    Column(usize),
}

impl<'s> Selected<'s> {
    fn expr(self, relation: &Relation) -> Cow<'s, ast::Expr> {
        match self {
            Self::Expr(expr, _) => Cow::Borrowed(expr),
            Self::Column(position) => {
                let name = relation.name_at(position).to_owned();
                Cow::Owned(ast::Expr::Column(Box::new(ColumnName { qualifier: Vec::new(), name })))
            }
        }
    }
}

impl Outputs {
    pub fn new(
        select: &ast::Select,
        extras: &[ast::Expr],
        resolver: &mut Resolver,
    ) -> Result<Self> {
        let relation = resolver.relation;
        let mut selected = select_list(select, relation)?;
        resolver.clause = "group statement";
        let grouping =
            is_grouped(select).then(|| group_plan(select, &selected, resolver)).transpose()?;
        let mut outputs = Self { templates: Vec::new(), labels: Vec::new(), grouping };
        resolver.clause = "field list";
        selected.extend(extras.iter().map(|extra| Selected::Expr(extra, "")));
        let mut labels = Vec::with_capacity(selected.len());
        for item in selected {
            match item {
                Selected::Column(position) if outputs.grouping.is_none() => {
                    outputs.push(Template::column(position))?
                }
                _ => outputs.add(&item.expr(relation), resolver)?,
            };
            labels.push(match item {
                Selected::Expr(_, label) => label.to_owned(),
                Selected::Column(position) => relation.name_at(position).to_owned(),
            });
        }
        Ok(Self { labels, ..outputs })
    }

    /// Returns the new output's position.
    fn add(&mut self, expr: &ast::Expr, resolver: &mut Resolver) -> Result<usize> {
        let template = self.template(expr, resolver)?;
        self.push(template)
    }

    /// A name that is no column's may be the label of a selected output.
    fn template(&mut self, expr: &ast::Expr, resolver: &mut Resolver) -> Result<Template> {
        resolver.template_with(expr, &mut |resolver, node| {
            if column_named(node, resolver.relation).is_none()
                && let Some(output) = self.labelled(node, resolver)?
            {
                return resolver.count_copy(self.templates[output].embedded()).map(Some);
            }
            match (&mut self.grouping, node) {
                (Some(grouping), _) => grouping.stand_in(node, resolver),
                (
                    None,
                    ast::Expr::Aggregate {
                        function: AggregateFunction::AnyValue, operands, ..
                    },
                ) if let [operand] = &operands[..] => {
                    Ok(Some(resolver.template(operand)?.embedded()))
                }
                (None, _) => Ok(None),
            }
        })
    }

    fn push(&mut self, template: Template) -> Result<usize> {
        if self.templates.len() == COLUMNS_MAX {
            return Err(too_many_columns());
        }
        self.templates.push(template);
        Ok(self.templates.len() - 1)
    }

    /// The selected output that a bare name is the label of.
    fn labelled(&self, expr: &ast::Expr, resolver: &Resolver) -> Result<Option<usize>> {
        let Some(name) = bare_name(expr) else { return Ok(None) };
        let mut outputs = (0..self.labels.len()).filter(|&at| same_name(&self.labels[at], name));
        let Some(first) = outputs.next() else { return Ok(None) };
        if outputs.any(|other| self.templates[other] != self.templates[first]) {
            return Err(ambiguous(name, resolver.clause));
        }
        Ok(Some(first))
    }

    /// Resolves HAVING over the outputs, adding those that it needs. A name means a column of
    /// GROUP BY first, then a label, and then any column.
    pub fn having(&mut self, having: &ast::Expr, resolver: &mut Resolver) -> Result<Template> {
        resolver.clause = "having clause";
        resolver.template_with(having, &mut |resolver, node| {
            let is_key = self.grouping.as_ref().is_some_and(|grouping| {
                match column_named(node, resolver.relation) {
                    Some(position) => grouping.key_at(position).is_some(),
                    None => grouping.key_like(node, resolver).is_some(),
                }
            });
            if !is_key && !matches!(node, ast::Expr::Column(_) | ast::Expr::Aggregate { .. }) {
                return Ok(None);
            }
            let labelled = if is_key { None } else { self.labelled(node, resolver)? };
            let position = match labelled {
                Some(position) => position,
                None => self.find_or_add(node, resolver)?,
            };
            Ok(Some(Expr::Column(position)))
        })
    }

    fn find_or_add(&mut self, expr: &ast::Expr, resolver: &mut Resolver) -> Result<usize> {
        let template = self.template(expr, resolver)?;
        let known = self.templates.iter().position(|known| *known == template);
        known.map_or_else(|| self.push(template), Ok)
    }

    pub fn order(
        &mut self,
        select: &ast::Select,
        resolver: &mut Resolver,
    ) -> Result<Vec<SortColumn>> {
        resolver.clause = "order clause";
        // Aggregates without GROUP BY give one row, which any column may as well be said to order.
        let is_one_row = self.grouping.as_ref().is_some_and(|grouping| !grouping.has_keys());
        let mut order = Vec::new();
        for ast::Order { expr, descending } in &select.order_by {
            let counted = ordinal(expr, self.labels.len(), resolver)?;
            let position = match counted.or(self.labelled(expr, resolver)?) {
                Some(position) => position,
                None if matches!(expr, ast::Expr::Literal(_)) => continue,
                None if is_one_row && is_column(expr, resolver) => continue,
                None => self.find_or_add(expr, resolver)?,
            };
            if select.distinct && !self.follows_from_selected(&self.templates[position]) {
                let message = "ORDER BY reads a column that SELECT DISTINCT does not select";
                return Err(Code::ORDER_NOT_SELECTED.error(message));
            }
            order.push(SortColumn { position, descending: *descending });
        }
        Ok(order)
    }

    fn follows_from_selected(&self, output: &Template) -> bool {
        let selected = &self.templates[..self.labels.len()];
        let mut follows = true;
        output.embedded().for_each_column(&mut |position| {
            let column = Template::column(position);
            follows &= column.as_column().is_none() || selected.contains(&column);
        });
        follows || selected.contains(output)
    }
}

pub fn is_grouped(select: &ast::Select) -> bool {
    let selected = select.items.iter().filter_map(Item::expr);
    !select.group_by.is_empty() || selected.chain(&select.having).any(summarizes)
}

fn select_list<'s>(select: &'s ast::Select, relation: &Relation) -> Result<Vec<Selected<'s>>> {
    let mut selected = Vec::new();
    for item in &select.items {
        match item {
            Item::Expr { expr, label } => selected.push(Selected::Expr(expr, label)),
            Item::Wildcard { .. } if relation.width() == 0 => {
                return Err(Code::NO_TABLES.error("No tables used"));
            }
            Item::Wildcard { qualifier } if !relation.answers_to(qualifier) => {
                let message = format!("Unknown table '{}'", qualifier.join("."));
                return Err(Code::NO_TABLE_TO_DROP.error(message));
            }
            Item::Wildcard { .. } => selected.extend((0..relation.width()).map(Selected::Column)),
        }
        if selected.len() > COLUMNS_MAX {
            return Err(too_many_columns());
        }
    }
    Ok(selected)
}

/// In GROUP BY a number counts in the select list, and a name that is no column's is a label.
fn group_plan(
    select: &ast::Select,
    selected: &[Selected],
    resolver: &mut Resolver,
) -> Result<GroupPlan> {
    let relation = resolver.relation;
    let (mut keys, mut taken) = (Vec::new(), Vec::new());
    for ast::Order { expr, descending } in &select.group_by {
        let name = bare_name(expr).filter(|name| relation.position(name).is_none());
        let is_meant = |item: &Selected| matches!((item, name), (Selected::Expr(_, label), Some(name)) if same_name(label, name));
        let item =
            ordinal(expr, selected.len(), resolver)?.or_else(|| selected.iter().position(is_meant));
        let key = match item.map(|item| (item, selected[item])) {
            None => Cow::Borrowed(expr),
            Some((item, _)) if taken.contains(&item) => continue,
            Some((_, Selected::Expr(expr, label))) if summarizes(expr) => {
                return Err(Code::CANNOT_GROUP.error(format!("Can't group on '{label}'")));
            }
            Some((_, item)) => item.expr(relation),
        };
        taken.extend(item);
        keys.push((key, *descending));
    }
    let keys: Vec<_> = keys.iter().map(|(key, descending)| (&**key, *descending)).collect();
    GroupPlan::new(&keys, select, resolver)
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

fn column_named(expr: &ast::Expr, relation: &Relation) -> Option<usize> {
    relation.position(bare_name(expr)?)
}

fn is_column(expr: &ast::Expr, resolver: &Resolver) -> bool {
    matches!(expr, ast::Expr::Column(column) if resolver.position(column).is_ok())
}

pub fn ambiguous(column: impl Display, clause: &str) -> table::Error {
    Code::AMBIGUOUS_COLUMN.error(format!("Column '{column}' in {clause} is ambiguous"))
}

fn too_many_columns() -> table::Error {
    Code::TOO_MANY_COLUMNS.error(format!("A query may compute {COLUMNS_MAX} columns"))
}
