//! Resolves the names in expressions.

mod operands;

use table::expr::{Aggregate, AggregateFunction, Expr, Function, Role};
use table::value::{ColumnType, Value};
use table::{Code, Error, Result};

pub use self::operands::hex_value;
use self::operands::{Form, Operand, Operands, put_times_on_today};
use super::change::Assignments;
use super::relation::Relation;
use super::template::{Budget, Template, gap};
use crate::ast::{self, ColumnName, Fact};
use crate::error::unsupported;

/// What a plan must be given each time that it is bound, besides its parameters.
#[derive(Debug, Default)]
pub struct Needs {
    pub facts: Vec<Fact>,
    /// A node that is cut off has no confirmed time, so it is asked only if need be.
    pub clock: bool,
    /// For RAND and UUID.
    pub seed: bool,
    /// Some functions, such as REPEAT, can make much work of a short statement.
    pub own_thread: bool,
    /// At most how many gaps each input fills. A label, or a row that is compared, repeats one.
    gaps: Vec<usize>,
}

impl Needs {
    /// Refuses inputs whose copies would take too much memory, before any is made.
    pub fn check_copies(&self, inputs: &[Value]) -> Result<()> {
        let mut budget = Budget::default();
        let mut copies = inputs.iter().zip(&self.gaps);
        copies.try_for_each(|(input, &gaps)| {
            budget.spend(input.footprint_bytes().saturating_mul(gaps))
        })
    }
}

/// May give a node another meaning than the usual one, or return `None` to leave it be.
pub type Override<'o, 'r> =
    &'o mut dyn FnMut(&mut Resolver<'r>, &ast::Expr) -> Result<Option<Expr>>;

pub struct Resolver<'r> {
    pub relation: &'r Relation,
    /// Where in the statement, as MySQL's errors call it.
    pub clause: &'static str,
    pub needs: Needs,
    parameters: usize,
    /// For the copies that labels and `DEFAULT(column)` stand for.
    budget: Budget,
}

impl<'r> Resolver<'r> {
    pub fn new(relation: &'r Relation, parameters: usize) -> Self {
        let (needs, budget) = Default::default();
        Self { relation, clause: "field list", needs, parameters, budget }
    }

    pub fn position(&self, column: &ColumnName) -> Result<usize> {
        let position = self.relation.position(&column.name);
        position
            .filter(|_| self.relation.answers_to(&column.qualifier))
            .ok_or_else(|| self.unknown(column))
    }

    pub fn unknown(&self, column: impl std::fmt::Display) -> Error {
        Code::UNKNOWN_COLUMN.error(format!("Unknown column '{column}' in '{}'", self.clause))
    }

    /// Resolves an expression over one row of the relation.
    pub fn template(&mut self, expr: &ast::Expr) -> Result<Template> {
        self.template_with(expr, &mut |_, _| Ok(None))
    }

    pub fn template_with(
        &mut self,
        expr: &ast::Expr,
        special: Override<'_, 'r>,
    ) -> Result<Template> {
        let template = Template::new(self.resolve(expr, special)?.expr)?;
        if self.inputs() > 0 {
            self.needs.gaps.resize(self.inputs(), 0);
            template.count_gaps(&mut self.needs.gaps);
        }
        Ok(template)
    }

    /// Counts an expression that the statement names, but does not spell out.
    pub fn count_copy(&mut self, copy: Expr) -> Result<Expr> {
        self.budget.spend(Budget::cost(&copy)).map(|()| copy)
    }

    pub fn filter(&mut self, filter: Option<&ast::Expr>) -> Result<Option<Template>> {
        self.clause = "where clause";
        filter.map(|filter| self.template(filter)).transpose()
    }

    /// Resolves the assignments of an UPDATE or of ON DUPLICATE KEY UPDATE.
    pub fn assignments(
        &mut self,
        assignments: &[ast::Assignment],
        special: Override<'_, 'r>,
    ) -> Result<Assignments> {
        let resolve = |ast::Assignment { column, value }: &ast::Assignment| {
            let position = self.position(column)?;
            let value = match value {
                ast::Expr::Default => None,
                ast::Expr::Hex(bytes) => {
                    let value = hex_value(bytes, self.relation.type_at(position))?;
                    Some(Template::new(Expr::Literal(value))?)
                }
                _ => Some(self.template_with(value, special)?),
            };
            Ok((position, value))
        };
        assignments.iter().map(resolve).collect::<Result<_>>().map(Assignments)
    }

    /// How many inputs there are so far.
    pub fn inputs(&self) -> usize {
        self.parameters + self.needs.facts.len()
    }

    fn resolve(&mut self, expr: &ast::Expr, special: Override<'_, 'r>) -> Result<Operand> {
        if let Some(stand_in) = special(self, expr)? {
            return Ok(self.standing_in(stand_in, expr));
        }
        let (ast::Expr::Call(_, written) | ast::Expr::In(written)) = expr else {
            return self.leaf(expr);
        };
        let mut operands = Vec::with_capacity(written.len());
        for operand in written {
            operands.push(self.resolve(operand, special)?);
        }
        let ast::Expr::Call(function, _) = *expr else {
            self.needs.clock |= put_times_on_today(operands.iter_mut().collect());
            return Operands::in_list(operands);
        };
        let roles = (0..written.len()).map(|at| function.role(at, written.len()));
        let compared = operands.iter_mut().zip(roles).filter(|(_, role)| *role == Role::Compared);
        self.needs.clock |= put_times_on_today(compared.map(|(operand, _)| operand).collect());
        self.note_needs(function, &operands)?;
        Operands::call(function, operands)
    }

    fn leaf(&mut self, expr: &ast::Expr) -> Result<Operand> {
        use ast::Expr as A;
        let input = |expr| Operand { expr, column_type: None, form: Form::Other };
        Ok(match expr {
            A::Literal(value) => Operand::literal(value.clone(), Form::Other),
            A::Hex(bytes) => Operand::literal(Value::Bytes(bytes.clone()), Form::Hex),
            A::Truth(truth) => Operand::literal((*truth).into(), Form::Condition),
            A::Parameter(index) => input(gap(*index)),
            A::Fact(fact) => input(self.fact(fact)),
            A::Column(column) => self.standing_in(Expr::Column(self.position(column)?), expr),
            A::DefaultOf(column) => {
                let default = self.relation.default_at(self.position(column)?)?;
                let default = self.count_copy(default)?;
                self.needs.clock |= !matches!(default, Expr::Literal(_));
                self.standing_in(default, expr)
            }
            A::Aggregate { .. } => {
                return Err(Code::MISPLACED_AGGREGATE.error("Invalid use of group function"));
            }
            A::Row(_) => return Err(A::wrong_width(1)),
            A::Interval(..) => {
                return Err(Code::SYNTAX.error("An INTERVAL must be added to a time"));
            }
            A::Proposed(_) => return Err(unsupported("VALUES() outside ON DUPLICATE KEY UPDATE")),
            A::Default | A::Call(..) | A::In(_) => return Err(unsupported("DEFAULT here")),
        })
    }

    /// `expr`, with the type of what was `written` in its place.
    fn standing_in(&self, expr: Expr, written: &ast::Expr) -> Operand {
        let form = if let ast::Expr::Column(_) = written { Form::Column } else { Form::Other };
        Operand { expr, column_type: self.type_of(written), form }
    }

    fn type_of(&self, expr: &ast::Expr) -> Option<ColumnType> {
        use ast::Expr as A;
        match expr {
            A::Column(name) | A::Proposed(name) | A::DefaultOf(name) => {
                let position = self.relation.position(&name.name)?;
                Some(self.relation.type_at(position))
            }
            A::Aggregate { function: AggregateFunction::GroupConcat, .. } => None,
            A::Aggregate { function, operands, .. } => {
                let operand =
                    operands.first().map_or(Some(ColumnType::Null), |it| self.type_of(it))?;
                Some(Aggregate::new(*function, vec![Expr::Column(0)]).result_type(&|_| operand))
            }
            _ => Self::new(self.relation, 0).resolve(expr, &mut |_, _| Ok(None)).ok()?.column_type,
        }
    }

    fn note_needs(&mut self, function: Function, operands: &[Operand]) -> Result<()> {
        let count = operands.len();
        // Where a date is wanted, a TIME is one of today.
        let needs_today = |(at, operand): (usize, &Operand)| {
            matches!(operand.column_type, Some(ColumnType::Time(_)))
                && function.role(at, count) == Role::Date
        };
        self.needs.clock |=
            function.reads_clock(count) || operands.iter().enumerate().any(needs_today);
        self.needs.seed |= function.is_random(count);
        self.needs.own_thread |= function.can_be_slow();
        if let (Function::Rand, [seed]) = (function, operands)
            && self.relation.width() > 0
            && !reads_row(&seed.expr)
        {
            return Err(unsupported("RAND with one seed for all the rows of a table"));
        }
        Ok(())
    }

    fn fact(&mut self, fact: &Fact) -> Expr {
        self.needs.facts.push(fact.clone());
        gap(self.inputs() - 1)
    }
}

fn reads_row(expr: &Expr) -> bool {
    let mut reads = false;
    expr.for_each_column(&mut |at| reads |= Template::column(at).as_column().is_some());
    reads
}
