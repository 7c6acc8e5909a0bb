//! A table's definition as SQL that [`parse`](crate::parse) reads back as the same table.

use table::schema::{Column, ColumnDefault, PartitionMethod, Schema};
use table::value::{Collation, Fsp};
use ttl::Zone;

/// A TIMESTAMP default is written in `zone`, and means the same only when read in it.
pub fn create_table(name: &str, schema: &Schema, zone: &Zone) -> String {
    let names = |positions: &[usize]| {
        let names = positions.iter().map(|&position| quote_name(&schema.columns[position].name));
        names.collect::<Vec<_>>().join(", ")
    };
    let mut elements: Vec<_> = schema.columns.iter().map(|c| column(c, zone)).collect();
    if !schema.primary_key.is_empty() {
        elements.push(format!("PRIMARY KEY ({})", names(&schema.primary_key)));
    }
    let (name, elements) = (quote_name(name), elements.join(",\n  "));
    let mut sql = format!("CREATE TABLE {name} (\n  {elements}\n) DEFAULT CHARSET = utf8mb4");
    if let Some(ttl) = schema.ttl_clause() {
        sql += &format!(" {ttl}");
    }
    if let Some(partitioning) = &schema.partitioning {
        let method = match partitioning.method {
            PartitionMethod::Key => "KEY",
            PartitionMethod::Hash => "HASH",
        };
        let (columns, count) = (names(&partitioning.columns), partitioning.count);
        sql += &format!("\nPARTITION BY {method} ({columns}) PARTITIONS {count}");
    }
    sql
}

fn column(column: &Column, zone: &Zone) -> String {
    let column_type = column.column_type;
    let collation = column_type.collation().filter(|&it| it != Collation::default());
    let default = column.default.as_ref().map(|default| match default {
        ColumnDefault::Now(fsp) => current_timestamp(*fsp),
        ColumnDefault::Value(value) => value.to_sql(zone),
    });
    let parts = [
        Some(format!("{} {}", quote_name(&column.name), column.type_sql())),
        collation.map(|collation| format!("COLLATE {}", collation.name())),
        Some(if column.nullable { "NULL" } else { "NOT NULL" }.to_owned()),
        default.map(|default| format!("DEFAULT {default}")),
        on_update(column),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

pub fn on_update(column: &Column) -> Option<String> {
    let fsp = column.column_type.fsp().filter(|_| column.on_update_now)?;
    Some(format!("ON UPDATE {}", current_timestamp(fsp)))
}

pub fn current_timestamp(fsp: Fsp) -> String {
    if fsp == 0 { "CURRENT_TIMESTAMP".to_owned() } else { format!("CURRENT_TIMESTAMP({fsp})") }
}

fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}
