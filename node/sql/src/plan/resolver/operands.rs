//! The conversions that follow from the types and the spelling of a call's operands.
//!
//! Evaluation goes by values alone, so whatever needs more than a value is written out here.

use table::expr::{Expr, Function, Role};
use table::value::{Collation, ColumnType, Value};
use table::{Code, Result};

/// A resolved expression, and what is known of it.
pub struct Operand {
    pub expr: Expr,
    /// `None` if it depends on an input.
    pub column_type: Option<ColumnType>,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Column,
    Hex,
    /// It is true or false.
    Condition,
    /// Its collation was asked for, and wins over any other.
    Collated(Collation),
    Other,
}

impl Operand {
    pub fn literal(value: Value, form: Form) -> Self {
        Self { column_type: Some(ColumnType::of(&value)), expr: Expr::Literal(value), form }
    }

    fn collation(&self) -> Option<Collation> {
        self.column_type?.collation()
    }

    fn wrap(&mut self, column_type: ColumnType, wrap: impl FnOnce(Expr) -> Expr) {
        self.expr = wrap(std::mem::replace(&mut self.expr, Expr::Literal(Value::Null)));
        self.column_type = Some(column_type);
    }
}

pub struct Operands(Vec<(Operand, Role)>);

impl Operands {
    pub fn call(function: Function, operands: Vec<Operand>) -> Result<Operand> {
        let count = operands.len();
        let roles = (0..count).map(|at| function.role(at, count));
        let mut operands = Self(operands.into_iter().zip(roles).collect());
        operands.read_bytes(Role::Number)?;
        operands.reconcile(Role::Compared)?;
        let collation = operands.reconcile(Role::String)?.or(operands.reconcile(Role::Branch)?);
        operands.widen_branches(function);
        operands.spell_truths_in_json();

        let types: Option<Vec<_>> = operands.0.iter().map(|(it, _)| it.column_type).collect();
        let exprs: Vec<_> = operands.0.into_iter().map(|(it, _)| it.expr).collect();
        let column_type = types.map(|types| function.result_type(&exprs, &types));
        let is_text = column_type.is_none_or(|it| it.collation().is_some());
        let form = match (function, collation) {
            (Function::Collate, _) => exprs[1].as_collation().map_or(Form::Other, Form::Collated),
            _ if function.is_condition() => Form::Condition,
            (_, Some(collation)) if is_text => Form::Collated(collation),
            _ => Form::Other,
        };
        Ok(Operand { expr: Expr::call(function, exprs), column_type, form })
    }

    /// `operands` are the needle, and then the list.
    pub fn in_list(operands: Vec<Operand>) -> Result<Operand> {
        let mut operands = Self(operands.into_iter().map(|it| (it, Role::Compared)).collect());
        operands.reconcile(Role::Compared)?;
        let mut items: Vec<_> = operands.0.into_iter().map(|(it, _)| it.expr).collect();
        let expr = items.remove(0).in_list(items);
        Ok(Operand { expr, column_type: Some(ColumnType::BIGINT), form: Form::Condition })
    }

    fn with_role(&mut self, role: Role) -> impl Iterator<Item = &mut Operand> {
        self.0.iter_mut().filter(move |(_, its)| *its == role).map(|(operand, _)| operand)
    }

    /// Makes those of one role agree, and returns the collation that one of them asked for.
    fn reconcile(&mut self, role: Role) -> Result<Option<Collation>> {
        self.read_bytes(role)?;
        let asked =
            |it: &mut Operand| if let Form::Collated(it) = it.form { Some(it) } else { None };
        let asked: Vec<_> = self.with_role(role).filter_map(asked).collect();
        let Some(&collation) = asked.first() else { return Ok(None) };
        if let Some(other) = asked.iter().find(|&&other| other != collation) {
            let (one, another) = (collation.name(), other.name());
            let message =
                format!("Illegal mix of collations ({one},EXPLICIT) and ({another},EXPLICIT)");
            return Err(Code::MIXED_COLLATIONS.error(message));
        }
        // Among values the greater collation wins anyway.
        for operand in self.with_role(role).filter(|it| it.collation() > Some(collation)) {
            let chars = operand.column_type.map_or(0, ColumnType::display_chars);
            operand.wrap(ColumnType::VarChar(chars, collation), |it| it.collated(collation));
        }
        Ok(Some(collation))
    }

    /// A hexadecimal literal is a number where one is wanted, and when it is compared with one.
    /// Any literal of bytes is text beside a column of text, whose collation then decides.
    fn read_bytes(&mut self, role: Role) -> Result<()> {
        let is_number = |it: &mut Operand| it.column_type.is_some_and(ColumnType::is_number);
        let is_numeric =
            role == Role::Number || role == Role::Compared && self.with_role(role).any(is_number);
        let is_textual = !is_numeric
            && self.with_role(role).any(|it| {
                matches!(it.form, Form::Column | Form::Collated(_)) && it.collation().is_some()
            });
        for operand in self.with_role(role) {
            let Expr::Literal(Value::Bytes(bytes)) = &operand.expr else { continue };
            if is_numeric && operand.form == Form::Hex {
                *operand = Operand::literal(hex_number(bytes)?, Form::Other);
            } else if is_textual && let Ok(text) = str::from_utf8(bytes) {
                *operand = Operand::literal(text.into(), Form::Other);
            }
        }
        Ok(())
    }

    fn widen_branches(&mut self, function: Function) {
        let add = |common: ColumnType, it: &mut Operand| Some(common.common(it.column_type?));
        let common = self.with_role(Role::Branch).try_fold(ColumnType::Null, add);
        // These compare a string with a number or a date as `<` does, and widen afterwards.
        let compares = matches!(function, Function::Greatest | Function::Least);
        let Some(common) = common.filter(|common| !(compares && common.is_string())) else {
            return;
        };
        for operand in self.with_role(Role::Branch) {
            let own = operand.column_type.unwrap_or(common);
            operand.wrap(own, |it| it.widened(own, common));
        }
    }

    fn spell_truths_in_json(&mut self) {
        let json = |text: &str| Expr::Literal(Value::Json(text.to_owned()));
        for operand in self.with_role(Role::Json).filter(|it| it.form == Form::Condition) {
            let [one, zero] = [true, false].map(Expr::literal);
            operand.wrap(ColumnType::Json, |it| {
                Expr::call(Function::CaseOf, [it, one, json("true"), zero, json("false")])
            });
        }
    }
}

/// A TIME that is compared with a date is one of today. Returns whether there was one.
pub fn put_times_on_today(compared: Vec<&mut Operand>) -> bool {
    use ColumnType::{Date, DateTime, Time, Timestamp};
    if !compared.iter().any(|it| matches!(it.column_type, Some(Date | DateTime(_) | Timestamp(_))))
    {
        return false;
    }
    let mut has_time = false;
    for operand in compared {
        if let Some(Time(fsp)) = operand.column_type {
            operand.wrap(DateTime(fsp), |time| Expr::call(Function::Timestamp, [time]));
            has_time = true;
        }
    }
    has_time
}

/// What a hexadecimal literal means in a column of this type.
pub fn hex_value(bytes: &[u8], column_type: ColumnType) -> Result<Value> {
    if column_type.is_number() { hex_number(bytes) } else { Ok(Value::Bytes(bytes.to_vec())) }
}

fn hex_number(bytes: &[u8]) -> Result<Value> {
    let add_byte = |number: u64, &byte: &u8| Some(number.checked_mul(256)? + u64::from(byte));
    let number = bytes.iter().try_fold(0, add_byte).map(Value::UInt);
    number.ok_or_else(|| Code::OUT_OF_RANGE.error("A hexadecimal number has over 64 bits"))
}
