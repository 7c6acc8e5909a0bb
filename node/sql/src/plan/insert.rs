//! INSERT and REPLACE.

use table::expr::{Context, Expr};
use table::schema::Schema;
use table::tablet::{Assignment, OnDuplicate, Operation, Write};
use table::value::Value;
use table::{Code, Error, Result};

use super::Binding;
use super::change::Assignments;
use super::resolver::{Resolver, hex_value};
use super::template::{Budget, Template};
use crate::ast;
use crate::error::{code, unsupported};

pub struct InsertPlan {
    /// The column that each cell of a row is for.
    positions: Vec<usize>,
    /// The cells that are more than a value, in the order in which they come.
    computed: Vec<Template>,
    on_duplicate: Conflict,
}

enum Conflict {
    Plain(OnDuplicate),
    /// `VALUES(c)` stands as a column past the row's own: the row's width further on than `c`.
    Update(Assignments),
}

impl InsertPlan {
    pub fn new(insert: &ast::Insert, resolver: &mut Resolver) -> Result<Self> {
        let width = resolver.relation.table()?.schema.columns.len();
        let positions = positions(insert, resolver)?;
        if positions.len() != insert.rows.width {
            return Err(code::COLUMN_COUNT.error("Column count doesn't match value count at row 1"));
        }
        let mut no_columns = |resolver: &mut Resolver, expr: &ast::Expr| match expr {
            ast::Expr::Column(column) => {
                resolver.position(column)?;
                Err(unsupported("a column among the values of an INSERT"))
            }
            _ => Ok(None),
        };
        let computed = insert.rows.cells.iter().filter(|cell| is_computed(cell));
        let computed = computed.map(|cell| resolver.template_with(cell, &mut no_columns));
        let computed = computed.collect::<Result<_>>()?;

        let mut proposed = |resolver: &mut Resolver, expr: &ast::Expr| match expr {
            ast::Expr::Proposed(column) => {
                Ok(Some(Expr::Column(width + resolver.position(column)?)))
            }
            _ => Ok(None),
        };
        let on_duplicate = match &insert.on_duplicate {
            ast::OnDuplicate::Refuse => Conflict::Plain(OnDuplicate::Refuse),
            ast::OnDuplicate::Skip => Conflict::Plain(OnDuplicate::Ignore),
            ast::OnDuplicate::Replace => Conflict::Plain(OnDuplicate::Replace),
            ast::OnDuplicate::Update(assignments) => {
                Conflict::Update(resolver.assignments(assignments, &mut proposed)?)
            }
        };
        Ok(Self { positions, computed, on_duplicate })
    }

    pub fn bind(&self, schema: &Schema, rows: &ast::Rows, binding: Binding) -> Result<Write> {
        let context = &binding.context;
        let updates = match &self.on_duplicate {
            Conflict::Plain(_) => Vec::new(),
            Conflict::Update(assignments) => assignments.bind(schema, &binding)?,
        };
        let mut computed = self.computed.iter();
        let mut operations = Vec::with_capacity(rows.count);
        let mut budget = Budget::default();
        for index in 0..rows.count {
            let cells = &rows.cells[index * rows.width..][..rows.width];
            let mut operation = || {
                let values = self.values(schema, cells, &mut computed, &binding)?;
                let on_duplicate = match &self.on_duplicate {
                    Conflict::Plain(plain) => plain.clone(),
                    Conflict::Update(_) => {
                        let updates =
                            with_proposed(&updates, schema, &values, context, &mut budget)?;
                        OnDuplicate::Update(updates)
                    }
                };
                let row = schema.new_row(values, context)?;
                budget.spend(row.footprint_bytes())?;
                Ok(Operation::Insert { row, on_duplicate })
            };
            operations.push(operation().map_err(|error| at_row(error, index + 1))?);
        }
        Ok(Write::new(schema, binding.context, binding.visibility, operations))
    }

    /// One row's values with their positions, less those that are left to their defaults.
    fn values<'t>(
        &self,
        schema: &Schema,
        cells: &[ast::Expr],
        computed: &mut impl Iterator<Item = &'t Template>,
        Binding { inputs, context, .. }: &Binding,
    ) -> Result<Vec<(usize, Value)>> {
        let (mut values, mut budget) = (Vec::with_capacity(cells.len()), Budget::default());
        for (&position, cell) in self.positions.iter().zip(cells) {
            let value = match cell {
                ast::Expr::Default => continue,
                ast::Expr::Literal(value) => value.clone(),
                ast::Expr::Parameter(index) => inputs[*index].clone(),
                ast::Expr::Hex(bytes) => hex_value(bytes, schema.columns[position].column_type)?,
                _ => computed.next().expect("each was planned").value(inputs, context)?,
            };
            budget.spend(value.footprint_bytes())?;
            values.push((position, value));
        }
        Ok(values)
    }
}

fn is_computed(cell: &ast::Expr) -> bool {
    use ast::Expr::{Default, Hex, Literal, Parameter};
    !matches!(cell, Default | Literal(_) | Parameter(_) | Hex(_))
}

fn positions(insert: &ast::Insert, resolver: &Resolver) -> Result<Vec<usize>> {
    if insert.columns.is_empty() && insert.rows.width > 0 {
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

/// Puts one row's values in place of each `VALUES(c)`, and stops copying when the budget is spent.
fn with_proposed(
    updates: &[Assignment],
    schema: &Schema,
    values: &[(usize, Value)],
    context: &Context,
    budget: &mut Budget,
) -> Result<Vec<Assignment>> {
    budget.spend(updates.iter().map(|update| Budget::cost(&update.value)).sum())?;
    let proposed = |position: usize| {
        let column = &schema.columns[position];
        match values.iter().find(|(given, _)| *given == position) {
            Some((_, value)) => {
                column.column_type.store(value.clone(), &column.name, &context.zone)
            }
            None => column.default_value(context),
        }
    };
    // A value that has no place in its column is reported when the row is made.
    let mut substitute = |position: usize| match position.checked_sub(schema.columns.len()) {
        Some(position) if budget.check().is_ok() => {
            let value = proposed(position).unwrap_or_default();
            budget.spend(value.footprint_bytes()).ok();
            Expr::Literal(value)
        }
        _ => Expr::Column(position),
    };
    let bind = |update: &Assignment| Assignment {
        column: update.column,
        value: update.value.map_columns(&mut substitute),
    };
    let bound = updates.iter().map(bind).collect();
    budget.check().map(|()| bound)
}

fn at_row(error: Error, row: usize) -> Error {
    error.code.error(format!("{error} at row {row}"))
}
