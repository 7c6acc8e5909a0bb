//! INSERT and REPLACE: where their values come from. [`NewRows`] makes rows of them.

use std::sync::Arc;

use table::expr::{Context, Expr};
use table::schema::{Schema, same_name};
use table::tablet::{Cells, OnDuplicate};
use table::value::Value;
use table::{Code, Result};

use super::change::Assignments;
use super::new_rows::{Draft, NewRows};
use super::outputs::{ambiguous, is_grouped};
use super::query::Query;
use super::relation::Relation;
use super::resolver::{Resolver, hex_value};
use super::select::SelectPlan;
use super::template::{Budget, Template};
use super::{Binding, Settings};
use crate::ast::{self, ColumnName};

pub struct InsertPlan {
    /// The column that each value of a row is for.
    positions: Vec<usize>,
    supply: Supply,
    on_duplicate: Conflict,
    remembered: Option<usize>,
    lenient: bool,
}

enum Supply {
    Rows {
        /// The cells that are more than a value, in the order in which they come.
        computed: Vec<Template>,
        /// Whether any of them reads a column of the row so far.
        reads_row: bool,
    },
    Select(Box<SelectPlan>),
}

enum Conflict {
    Plain(OnDuplicate),
    /// Its columns are those of the row that is there, then those of the row that was to be
    /// inserted, and then the values that a SELECT gives beyond those.
    Update(Assignments),
}

pub struct Insertion {
    pub rules: NewRows,
    pub rows: Inserted,
}

pub enum Inserted {
    Drafted(Draft),
    /// With the column that each of its leading values is for. Unless the statement is lenient, the
    /// query keeps its warnings to itself, since each is an error.
    Selected(Box<Query>, Vec<usize>),
}

impl InsertPlan {
    /// `source` is what the statement's SELECT reads.
    pub fn new(insert: &ast::Insert, source: &Relation, resolver: &mut Resolver) -> Result<Self> {
        resolver.relation.table()?;
        let positions = positions(insert, resolver)?;
        let mut names = Names { insert, positions: &positions, source, extras: Vec::new() };
        names.check_alias(resolver)?;
        let (on_duplicate, remembered) = match &insert.on_duplicate {
            ast::OnDuplicate::Refuse => (Conflict::Plain(OnDuplicate::Refuse), None),
            ast::OnDuplicate::Skip => (Conflict::Plain(OnDuplicate::Ignore), None),
            ast::OnDuplicate::Replace => (Conflict::Plain(OnDuplicate::Replace), None),
            ast::OnDuplicate::Update(ast::Assignments { list, remembered }) => {
                let list = resolver.assignments(list, &mut |it, node| names.stand_in(node, it))?;
                let remembered = remembered.as_ref().map(|column| resolver.position(column));
                (Conflict::Update(list), remembered.transpose()?)
            }
        };
        let (supply, width) = match &insert.values {
            ast::Values::Rows(rows) => (plan_cells(rows, resolver)?, rows.width),
            ast::Values::Select(select) => {
                let plan = plan_select(select, &names.extras, source, resolver)?;
                let width = plan.headings.len() - names.extras.len();
                (Supply::Select(Box::new(plan)), width)
            }
        };
        if positions.len() != width {
            return Err(Code::COLUMN_COUNT.error("Column count doesn't match value count at row 1"));
        }
        Ok(Self { positions, supply, on_duplicate, remembered, lenient: insert.lenient })
    }

    pub fn bind(
        &self,
        [target, source]: [&Relation; 2],
        values: &ast::Values,
        binding: Binding,
        settings: Settings,
    ) -> Result<Insertion> {
        let schema = &target.table()?.schema;
        let rules = NewRows {
            schema: Arc::clone(schema),
            partitions: target.partitions.clone(),
            on_duplicate: match &self.on_duplicate {
                Conflict::Plain(plain) => plain.clone(),
                Conflict::Update(set) => {
                    OnDuplicate::Update(set.bind(schema, &binding, self.lenient)?)
                }
            },
            remembered: self.remembered,
            lenient: self.lenient,
            keeps_zero: settings.keeps_zero,
            context: binding.context.clone(),
            visibility: binding.visibility,
        };
        let rows = match (&self.supply, values) {
            (Supply::Select(plan), _) => {
                let settings = Settings { select_limit: u64::MAX, ..settings };
                let context =
                    if self.lenient { binding.context } else { binding.context.detached() };
                let query = plan.bind(source, &Binding { context, ..binding }, settings)?;
                Inserted::Selected(Box::new(query), self.positions.clone())
            }
            (Supply::Rows { computed, reads_row }, ast::Values::Rows(rows)) => {
                let (mut draft, mut computed) = (Draft::new(0, rows.count), computed.iter());
                for index in 0..rows.count {
                    let cells = &rows.cells[index * rows.width..][..rows.width];
                    let row = reads_row.then(|| defaults(schema, &binding.context));
                    let cells = self.cells(schema, cells, row, &mut computed, &binding);
                    rules.add(&mut draft, cells, Vec::new())?;
                }
                Inserted::Drafted(draft)
            }
            (Supply::Rows { .. }, ast::Values::Select(_)) => unreachable!("it was planned so"),
        };
        Ok(Insertion { rules, rows })
    }

    /// One row's values, less those that are left to their defaults. `row` is what a cell sees of
    /// the others, if any looks.
    fn cells<'t>(
        &self,
        schema: &Schema,
        cells: &[ast::Expr],
        mut row: Option<Vec<Value>>,
        computed: &mut impl Iterator<Item = &'t Template>,
        Binding { inputs, context, .. }: &Binding,
    ) -> Result<Cells> {
        let (mut values, mut budget) = (Vec::with_capacity(cells.len()), Budget::default());
        for (&position, cell) in self.positions.iter().zip(cells) {
            let column = &schema.columns[position];
            let value = match cell {
                ast::Expr::Default => continue,
                ast::Expr::Literal(value) => value.clone(),
                ast::Expr::Parameter(index) => inputs[*index].clone(),
                ast::Expr::Hex(bytes) => hex_value(bytes, column.column_type)?,
                _ => {
                    let expr = computed.next().expect("each was planned").fill(inputs);
                    let row = row.as_deref().unwrap_or_default();
                    match self.lenient {
                        true => expr.eval(row, context)?.into_owned(),
                        false => expr.eval_to_store(row, context)?,
                    }
                }
            };
            budget.spend(value.footprint_bytes())?;
            if let Some(row) = &mut row {
                row[position] = column.store_leniently(value.clone(), &context.zone).0;
            }
            values.push((position, value));
        }
        Ok(values)
    }
}

/// The query has names of its own, but shares the statement's inputs.
fn plan_select(
    select: &ast::Select,
    extras: &[ast::Expr],
    source: &Relation,
    outer: &mut Resolver,
) -> Result<SelectPlan> {
    let mut resolver = Resolver::new(source, outer.inputs() - outer.needs.facts.len());
    resolver.needs = std::mem::take(&mut outer.needs);
    let plan = SelectPlan::new(select, extras, &mut resolver);
    outer.needs = resolver.needs;
    plan
}

fn defaults(schema: &Schema, context: &Context) -> Vec<Value> {
    let columns = schema.columns.iter();
    columns.map(|it| it.default_value(context).unwrap_or_else(|_| it.implicit_default())).collect()
}

fn plan_cells(rows: &ast::Rows, resolver: &mut Resolver) -> Result<Supply> {
    use ast::Expr::{Column, Default, Hex, Literal, Parameter};
    let mut reads_row = false;
    let mut note_columns = |_: &mut Resolver, node: &ast::Expr| {
        reads_row |= matches!(node, Column(_));
        Ok(None)
    };
    let computed =
        rows.cells.iter().filter(|it| !matches!(it, Default | Literal(_) | Parameter(_) | Hex(_)));
    let computed = computed.map(|cell| resolver.template_with(cell, &mut note_columns));
    Ok(Supply::Rows { computed: computed.collect::<Result<_>>()?, reads_row })
}

fn positions(insert: &ast::Insert, resolver: &Resolver) -> Result<Vec<usize>> {
    let is_blank = matches!(insert.values, ast::Values::Rows(ast::Rows { width: 0, .. }));
    if insert.columns.is_empty() && !is_blank {
        return Ok((0..resolver.relation.width()).collect());
    }
    let mut positions = Vec::new();
    for column in &insert.columns {
        let position = resolver.position(column)?;
        if positions.contains(&position) {
            let message = format!("Column '{}' specified twice", column.name);
            return Err(Code::COLUMN_GIVEN_TWICE.error(message));
        }
        positions.push(position);
    }
    Ok(positions)
}

/// What the names in ON DUPLICATE KEY UPDATE can mean, besides the row that is there.
struct Names<'a> {
    insert: &'a ast::Insert,
    positions: &'a [usize],
    source: &'a Relation,
    /// The columns of the source that it reads.
    extras: Vec<ast::Expr>,
}

impl Names<'_> {
    fn check_alias(&self, resolver: &Resolver) -> Result<()> {
        let Some(ast::RowAlias { name, columns }) = &self.insert.alias else { return Ok(()) };
        if same_name(name, &resolver.relation.alias) {
            return Err(Code::TABLE_GIVEN_TWICE.error(format!("Not unique table/alias: '{name}'")));
        }
        if !columns.is_empty() && columns.len() != self.positions.len() {
            let message = format!("The alias '{name}' does not name one column for each value");
            return Err(Code::ALIAS_COLUMN_COUNT.error(message));
        }
        Ok(())
    }

    fn stand_in(&mut self, node: &ast::Expr, resolver: &Resolver) -> Result<Option<Expr>> {
        let width = resolver.relation.width();
        let column = match node {
            ast::Expr::Proposed(it) => {
                return Ok(Some(Expr::Column(width + resolver.position(it)?)));
            }
            ast::Expr::Column(column) => column,
            _ => return Ok(None),
        };
        let position = match self.aliased(column, resolver.relation) {
            Some(position) => width + position,
            None if self.is_in_source(column) => {
                self.extras.push(node.clone());
                2 * width + self.extras.len() - 1
            }
            None => return Ok(None),
        };
        if resolver.position(column).is_ok() {
            return Err(ambiguous(column, resolver.clause));
        }
        Ok(Some(Expr::Column(position)))
    }

    fn aliased(&self, column: &ColumnName, target: &Relation) -> Option<usize> {
        let alias = self.insert.alias.as_ref()?;
        let is_qualified = matches!(&column.qualifier[..], [name] if same_name(name, &alias.name));
        if alias.columns.is_empty() {
            return target.position(&column.name).filter(|_| is_qualified);
        }
        let index = alias.columns.iter().position(|name| same_name(name, &column.name))?;
        (is_qualified || column.qualifier.is_empty()).then(|| self.positions[index])
    }

    /// The rows of a source are out of sight once they have been grouped or made distinct.
    fn is_in_source(&self, column: &ColumnName) -> bool {
        matches!(&self.insert.values, ast::Values::Select(it) if !it.distinct && !is_grouped(it))
            && self.source.answers_to(&column.qualifier)
            && self.source.position(&column.name).is_some()
    }
}
