//! Definitions as SQL that [`parse`](crate::parse) reads back as the same. The layout is MySQL's,
//! since ORMs take it apart line by line.

use table::schema::{Column, ColumnDefault, Index, Schema};
pub use table::spelling::{quote_name, quote_text};
use table::value::{Collation, ColumnType, Fsp, Value, Zone};

/// A TIMESTAMP default is written in `zone`, and means the same only when read in it.
pub fn create_table(name: &str, schema: &Schema, next_id: Option<u64>, zone: &Zone) -> String {
    let names = |positions: &[usize], separator| {
        let names = positions.iter().map(|&position| quote_name(&schema.columns[position].name));
        names.collect::<Vec<_>>().join(separator)
    };
    let mut elements: Vec<_> =
        schema.columns.iter().map(|it| column(it, schema.collation, zone)).collect();
    if !schema.primary_key.is_empty() {
        elements.push(format!("PRIMARY KEY ({})", names(&schema.primary_key, ",")));
    }
    elements.extend(schema.ready_indexes().map(|it| index(it, schema)));
    let checks = schema.ready_checks();
    elements.extend(
        checks.map(|it| format!("CONSTRAINT {} CHECK ({})", quote_name(&it.name), it.text)),
    );

    let options = words([
        next_id.filter(|&id| id > 1).map(|id| format!("AUTO_INCREMENT = {id}")),
        Some("DEFAULT CHARSET = utf8mb4".to_owned()),
        (schema.collation != Collation::default())
            .then(|| format!("COLLATE = {}", schema.collation.name())),
        comment("COMMENT =", &schema.comment),
        schema.ttl_clause(),
    ]);
    let (name, elements) = (quote_name(name), elements.join(",\n  "));
    let mut sql = format!("CREATE TABLE {name} (\n  {elements}\n) {options}");
    if let Some(partitioning) = &schema.partitioning {
        let method = partitioning.method.name();
        let (columns, count) = (names(&partitioning.columns, ", "), partitioning.count);
        sql += &format!("\nPARTITION BY {method} ({columns}) PARTITIONS {count}");
    }
    sql
}

fn column(column: &Column, table_collation: Collation, zone: &Zone) -> String {
    let collation = column.column_type.collation().filter(|&it| it != table_collation);
    let nullability = match column.column_type {
        _ if !column.nullable => Some("NOT NULL"),
        // To MySQL 5.7, a TIMESTAMP that says neither is NOT NULL.
        ColumnType::Timestamp(_) => Some("NULL"),
        _ => None,
    };
    let default = match &column.default {
        Some(ColumnDefault::Now(fsp)) => Some(current_timestamp(*fsp)),
        Some(ColumnDefault::Value(value)) => Some(literal(value, column.column_type, zone)),
        None => column.nullable.then(|| "NULL".to_owned()),
    };
    words([
        Some(format!("{} {}", quote_name(&column.name), column.type_sql())),
        collation.map(|collation| format!("COLLATE {}", collation.name())),
        nullability.map(str::to_owned),
        default.map(|default| format!("DEFAULT {default}")),
        on_update(column),
        column.auto_increment.then(|| "AUTO_INCREMENT".to_owned()),
        comment("COMMENT", &column.comment),
    ])
}

fn index(index: &Index, schema: &Schema) -> String {
    let parts = index.parts.iter().map(|part| {
        let prefix = part.prefix.map(|length| format!("({length})")).unwrap_or_default();
        let direction = if part.descending { " DESC" } else { "" };
        format!("{}{prefix}{direction}", quote_name(&schema.columns[part.column].name))
    });
    let parts = Vec::from_iter(parts).join(",");
    if index.is_primary() {
        return format!("PRIMARY KEY ({parts})");
    }
    words([
        index.unique.then(|| "UNIQUE".to_owned()),
        Some(format!("KEY {} ({parts})", quote_name(&index.name))),
        comment("COMMENT", &index.comment),
    ])
}

pub fn on_update(column: &Column) -> Option<String> {
    let fsp = column.column_type.fsp().filter(|_| column.on_update_now)?;
    Some(format!("ON UPDATE {}", current_timestamp(fsp)))
}

pub fn current_timestamp(fsp: Fsp) -> String {
    if fsp == 0 { "CURRENT_TIMESTAMP".to_owned() } else { format!("CURRENT_TIMESTAMP({fsp})") }
}

fn words(words: impl IntoIterator<Item = Option<String>>) -> String {
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn comment(keyword: &str, text: &str) -> Option<String> {
    (!text.is_empty()).then(|| format!("{keyword} {}", quote_text(text)))
}

/// As in MySQL, a number is quoted too, where that does not change what it means.
fn literal(value: &Value, of: ColumnType, zone: &Zone) -> String {
    let text = value.to_text(zone).unwrap_or_default();
    match (value, of) {
        (Value::UInt(bits), ColumnType::Bit(_)) => format!("b'{bits:b}'"),
        (Value::UInt(year), ColumnType::Year) => format!("'{year:04}'"),
        (Value::Float(number), _) if text.parse() != Ok(*number) => format!("'{number}'"),
        (Value::Bytes(bytes), _) if !bytes.iter().all(|byte| (b' '..=b'~').contains(byte)) => {
            hex(bytes)
        }
        _ => quote_text(&text),
    }
}

pub fn hex(bytes: &[u8]) -> String {
    Value::Bytes(bytes.to_vec()).to_sql(&Zone::utc())
}
