//! The table that a file goes into, and its rules.

use anyhow::{Context, Result, anyhow};
use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use sql::client::quote_name;
use table::schema::Schema;
use table::value::{ColumnType, Value};
use tabular::{Cell, Kind, Problem, Row, Survey};
use ttl::Zone;

use super::Duplicates;
use crate::client;
use crate::login::Login;

pub struct Target {
    /// As it is written in SQL.
    name: String,
    schema: Schema,
    zone: Zone,
}

impl Target {
    pub async fn look_up(login: &Login, table: &str, zone: Option<&str>) -> Result<Self> {
        let name = table.splitn(2, '.').map(quote_name).collect::<Vec<_>>().join(".");
        let mut connection = login.connect().await?;
        let mut last_cell = async |query: &str| {
            let grid = client::query(&mut connection, query).await.map_err(explained)?;
            grid.rows.concat().pop().with_context(|| format!("{query} gave nothing"))
        };
        let own_zone = Zone::parse(&last_cell("SELECT @@time_zone").await?)?;
        let schema = sql::client::schema(
            &last_cell(&format!("SHOW CREATE TABLE {name}")).await?,
            &own_zone,
        )?;
        connection.disconnect().await.map_err(explained)?;
        Ok(Self { name, schema, zone: zone.map_or(Ok(own_zone), Zone::parse)? })
    }

    pub async fn connect(&self, login: &Login) -> Result<Conn> {
        let mut connection = login.connect().await?;
        let zone = mysql_async::Value::from(self.zone.name()).as_sql(false);
        // Otherwise an id of 0 in the file would be replaced by a new one.
        let modes = "'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'";
        let settings = format!("SET time_zone = {zone}, sql_mode = {modes}");
        connection.query_drop(settings).await.map_err(explained)?;
        Ok(connection)
    }

    pub fn has_key(&self) -> bool {
        !self.schema.primary_key.is_empty()
    }

    pub fn for_reading(&self) -> tabular::Table {
        let columns = self.schema.columns.iter().map(|column| tabular::Column {
            name: column.name.clone(),
            kind: kind(column.column_type),
            nullable: column.nullable,
            has_default: column.default.is_some() || column.auto_increment,
        });
        tabular::Table { columns: columns.collect(), zone: self.zone.time_zone().clone() }
    }

    pub fn generates_id(&self, row: &Row) -> bool {
        let position = self.schema.auto_increment();
        position.is_some_and(|at| matches!(row.cells[at], Cell::Null | Cell::Default))
    }

    /// Refuses a value that the table would.
    pub fn check(&self, Row { line, cells }: Row) -> Result<(), Problem> {
        for (column, cell) in self.schema.columns.iter().zip(cells) {
            let value = match cell {
                Cell::Null | Cell::Default => continue,
                Cell::Text(text) => text.into(),
                Cell::Bytes(bytes) => Value::Bytes(bytes),
            };
            column.store(value, &self.zone).map_err(|error| {
                let message = format!("{error}, which is {}", column.column_type);
                Problem::at(line, message).in_column(&column.name)
            })?;
        }
        Ok(())
    }

    /// The columns that the file has.
    pub fn positions(&self, survey: &Survey) -> Vec<usize> {
        (0..self.schema.columns.len()).filter(|&position| survey.has_column(position)).collect()
    }

    /// What goes before a statement's rows, and after them.
    pub fn around_rows(&self, positions: &[usize], duplicates: Duplicates) -> (String, String) {
        let name = |&position: &usize| quote_name(&self.schema.columns[position].name);
        let (verb, tail) = match duplicates {
            Duplicates::Refuse => ("INSERT", String::new()),
            // `INSERT IGNORE` would also skip a row that breaks a CHECK, and count it as a duplicate.
            Duplicates::Ignore => {
                ("INSERT", format!(" ON DUPLICATE KEY UPDATE {0} = {0}", name(&0)))
            }
            Duplicates::Replace => ("REPLACE", String::new()),
        };
        let names = positions.iter().map(name).collect::<Vec<_>>().join(",");
        (format!("{verb} INTO {} ({names}) VALUES ", self.name), tail)
    }
}

fn kind(column_type: ColumnType) -> Kind {
    use ColumnType::*;
    match column_type {
        Int(..) => Kind::Integer,
        Decimal { scale, .. } => Kind::Decimal { scale },
        Float | Double => Kind::Float,
        Char(..) | VarChar(..) | Text(..) | Enum(..) | Time(_) | Year | Null => Kind::Text,
        Binary(_) | VarBinary(_) | Blob(_) => Kind::Binary,
        Bit(_) => Kind::Bits,
        Json => Kind::Json,
        Date => Kind::Date,
        DateTime(scale) => Kind::DateTime { scale },
        Timestamp(scale) => Kind::Timestamp { scale },
    }
}

fn explained(error: mysql_async::Error) -> anyhow::Error {
    anyhow!(client::explain(&error))
}
