//! The view of columns.

use table::schema::{Column, ColumnDefault};
use table::value::{ColumnType, TypeFacts, Zone};

use super::{Body, CATALOG, Content, NULL, Row, Subject, View, keys, ordinal, row};
use crate::render;

pub const COLUMNS: View = View {
    name: "COLUMNS",
    columns: "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME COLUMN_NAME #ORDINAL_POSITION COLUMN_DEFAULT \
              IS_NULLABLE DATA_TYPE #CHARACTER_MAXIMUM_LENGTH #CHARACTER_OCTET_LENGTH \
              #NUMERIC_PRECISION #NUMERIC_SCALE #DATETIME_PRECISION CHARACTER_SET_NAME \
              COLLATION_NAME COLUMN_TYPE COLUMN_KEY EXTRA PRIVILEGES COLUMN_COMMENT \
              GENERATION_EXPRESSION",
    content: Content::OfEachTable(columns),
};

fn columns(subject: &Subject, zone: &Zone) -> Vec<Row> {
    let names =
        |name: &str, at| row![CATALOG, &*subject.database, &*subject.name, name, ordinal(at)];
    match &subject.body {
        Body::Table(table) => {
            let keys = keys::of(&table.schema);
            let describe = |(at, column): (usize, &Column)| {
                let nullable = if column.nullable { "YES" } else { "NO" };
                let extra = match column.auto_increment {
                    true => "auto_increment".to_owned(),
                    false => render::on_update(column).unwrap_or_default(),
                };
                let parts = [
                    names(&column.name, at),
                    row![default_of(column, zone), nullable],
                    type_facts(column.column_type),
                    row![column.type_sql(), keys::mark(&keys, at), extra],
                    row!["select,insert,update", &*column.comment, ""],
                ];
                parts.concat()
            };
            table.schema.columns.iter().enumerate().map(describe).collect()
        }
        Body::View(columns) => {
            let describe = |(at, &(name, column_type)): (usize, &(&str, ColumnType))| {
                let rest = row![column_type.to_string(), "", "", "select", "", ""];
                [names(name, at), row![NULL, "YES"], type_facts(column_type), rest].concat()
            };
            columns.iter().enumerate().map(describe).collect()
        }
    }
}

/// From DATA_TYPE to COLLATION_NAME.
fn type_facts(column_type: ColumnType) -> Row {
    let TypeFacts { data_type, chars_max, octets_max, precision, scale, fsp, charset, collation } =
        column_type.facts();
    row![data_type, chars_max, octets_max, precision, scale, fsp, charset, collation]
}

pub fn default_of(column: &Column, zone: &Zone) -> Option<String> {
    match column.default.as_ref()? {
        ColumnDefault::Now(fsp) => Some(render::current_timestamp(*fsp)),
        ColumnDefault::Value(value) => value.to_text(zone).map(Into::into),
    }
}
