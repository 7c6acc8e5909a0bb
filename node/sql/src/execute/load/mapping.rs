//! Makes an INSERT of a file's records: each field goes to its column, or into `SET`.

use encoding_rs::Encoding;
use table::schema::Schema;
use table::value::{ColumnType, Value};
use table::{Code, Result};

use super::reader::Record;
use crate::ast::{
    ColumnName, Expr, Fact, FieldTarget, Insert, Load, OnDuplicate, Rows, Statement, TableName,
    Values,
};

pub struct Mapping {
    table: TableName,
    partitions: Option<Vec<String>>,
    replaces: bool,
    targets: Vec<FieldTarget>,
    /// For each field, whether its column takes bytes as they are.
    is_binary: Vec<bool>,
    /// The columns of the INSERT. The first take these fields, and the rest these expressions.
    columns: Vec<ColumnName>,
    fields: Vec<usize>,
    computed: Vec<Expr>,
    /// What `computed` adds to each row: its own size, and this many copies of fields.
    computed_bytes: usize,
    copies: usize,
}

impl Mapping {
    pub fn new(load: &Load, schema: &Schema) -> Self {
        let named = |name: &String| ColumnName { qualifier: Vec::new(), name: name.clone() };
        let targets = match load.targets.is_empty() {
            true => schema.columns.iter().map(|c| FieldTarget::Column(named(&c.name))).collect(),
            false => load.targets.clone(),
        };
        let mut mapping = Self {
            table: load.table.clone(),
            partitions: load.partitions.clone(),
            replaces: load.replaces,
            is_binary: vec![false; targets.len()],
            targets,
            columns: Vec::new(),
            fields: Vec::new(),
            computed: Vec::new(),
            computed_bytes: 0,
            copies: 0,
        };
        let position = |column: &ColumnName| schema.position(&column.name);
        let assigned: Vec<_> =
            load.assignments.iter().filter_map(|a| position(&a.column)).collect();
        let mut overruled = Vec::new();
        for (field, target) in mapping.targets.iter().enumerate() {
            let FieldTarget::Column(column) = target else { continue };
            let at = position(column);
            mapping.is_binary[field] =
                at.is_some_and(|at| is_binary(schema.columns[at].column_type));
            if at.is_some_and(|at| assigned.contains(&at)) {
                overruled.push((at, field));
            } else {
                mapping.columns.push(column.clone());
                mapping.fields.push(field);
            }
        }
        for assignment in &load.assignments {
            let mut value = assignment.value.clone();
            // Until a row is at hand, a field stands as the parameter of its position.
            visit(&mut value, &mut |expr| {
                let field = match expr {
                    Expr::Fact(Fact::Variable(variable)) => mapping.targets.iter().rposition(
                        |target| matches!(target, FieldTarget::Variable(it) if it == variable),
                    ),
                    Expr::Column(column) => {
                        let at = position(column);
                        overruled.iter().find(|(it, _)| *it == at).map(|(_, field)| *field)
                    }
                    _ => None,
                };
                let own = if let Expr::Literal(value) = expr { value.footprint_bytes() } else { 0 };
                mapping.computed_bytes += size_of::<Expr>() + own;
                if let Some(field) = field {
                    *expr = Expr::Parameter(field);
                    mapping.copies += 1;
                }
            });
            mapping.columns.push(assignment.column.clone());
            mapping.computed.push(value);
        }
        mapping
    }

    pub fn width(&self) -> usize {
        self.targets.len()
    }

    pub fn replaces(&self) -> bool {
        self.replaces
    }

    /// Roughly the most that the record takes in memory, once it is in an INSERT.
    pub fn footprint_bytes(&self, record: &Record) -> usize {
        let lengths = record.fields.iter().map(|field| field.as_ref().map_or(0, Vec::len));
        let copied = lengths.clone().max().unwrap_or(0) * self.copies;
        lengths.sum::<usize>() + self.width() * size_of::<Expr>() + self.computed_bytes + copied
    }

    /// Whether the record is just the names of its columns.
    pub fn is_header(&self, record: &Record) -> bool {
        let names_it = |&field: &usize| match (&self.targets[field], &record.fields[field]) {
            (FieldTarget::Column(column), Some(text)) => {
                text.trim_ascii().eq_ignore_ascii_case(column.name.as_bytes())
            }
            _ => false,
        };
        !self.fields.is_empty() && self.fields.iter().all(names_it)
    }

    /// `encoding` is what the records were decoded from.
    pub fn insert(
        &self,
        records: Vec<Record>,
        encoding: Option<&'static Encoding>,
    ) -> Result<Statement> {
        let (count, width) = (records.len(), self.columns.len());
        let mut cells = Vec::with_capacity(count * width);
        for Record { line, fields, .. } in records {
            let values = fields.into_iter().zip(&self.is_binary).map(|(field, &is_binary)| {
                field.map_or(Value::Null, |bytes| value(bytes, is_binary, encoding))
            });
            let mut values: Vec<Value> = values.collect();
            let mut computed = self.computed.clone();
            for expr in &mut computed {
                visit(expr, &mut |expr| {
                    if let Expr::Parameter(field) = *expr {
                        *expr = Expr::Literal(values[field].clone());
                    }
                });
            }
            for (&field, column) in self.fields.iter().zip(&self.columns) {
                if matches!(values[field], Value::Bytes(_)) && !self.is_binary[field] {
                    return Err(Code::INVALID_TEXT.error(format!(
                        "Invalid utf8mb4 text for column '{column}' at line {line}: name the \
                         file's encoding, as in CHARACTER SET latin1"
                    )));
                }
                cells.push(Expr::Literal(std::mem::take(&mut values[field])));
            }
            cells.extend(computed);
        }
        let on_duplicate = if self.replaces { OnDuplicate::Replace } else { OnDuplicate::Skip };
        Ok(Statement::Insert(Box::new(Insert {
            table: self.table.clone(),
            partitions: self.partitions.clone(),
            columns: self.columns.clone(),
            values: Values::Rows(Rows { count, width, cells }),
            alias: None,
            on_duplicate,
            lenient: false,
        })))
    }
}

fn is_binary(column_type: ColumnType) -> bool {
    use ColumnType::{Binary, Bit, Blob, VarBinary};
    matches!(column_type, Binary(_) | VarBinary(_) | Blob(_) | Bit(_))
}

fn value(bytes: Vec<u8>, is_binary: bool, encoding: Option<&'static Encoding>) -> Value {
    match (String::from_utf8(bytes), encoding) {
        (Ok(text), _) if !is_binary => text.into(),
        (Ok(text), Some(encoding)) => Value::Bytes(encoding.encode(&text).0.into()),
        (Ok(text), None) => Value::Bytes(text.into()),
        (Err(error), _) => Value::Bytes(error.into_bytes()),
    }
}

fn visit(expr: &mut Expr, change: &mut impl FnMut(&mut Expr)) {
    change(expr);
    expr.operands_mut().for_each(|operand| visit(operand, change));
}
