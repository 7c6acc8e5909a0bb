//! The views of indexes and constraints.

use table::schema::{IndexPart, PRIMARY, Schema};
use table::value::Zone;

use super::{CATALOG, Content, NULL, Row, Subject, View, ordinal, row};

pub const STATISTICS: View = View {
    name: "STATISTICS",
    columns: "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME #NON_UNIQUE INDEX_SCHEMA INDEX_NAME \
              #SEQ_IN_INDEX COLUMN_NAME COLLATION #CARDINALITY #SUB_PART PACKED NULLABLE \
              INDEX_TYPE COMMENT INDEX_COMMENT",
    content: Content::OfEachTable(statistics),
};

pub const VIEWS: &[View] = &[
    STATISTICS,
    View {
        name: "KEY_COLUMN_USAGE",
        columns: "CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME TABLE_CATALOG TABLE_SCHEMA \
                  TABLE_NAME COLUMN_NAME #ORDINAL_POSITION #POSITION_IN_UNIQUE_CONSTRAINT \
                  REFERENCED_TABLE_SCHEMA REFERENCED_TABLE_NAME REFERENCED_COLUMN_NAME",
        content: Content::OfEachTable(key_columns),
    },
    View {
        name: "TABLE_CONSTRAINTS",
        columns: "CONSTRAINT_CATALOG CONSTRAINT_SCHEMA CONSTRAINT_NAME TABLE_SCHEMA TABLE_NAME \
                  CONSTRAINT_TYPE",
        content: Content::OfEachTable(constraints),
    },
    View {
        name: "CHECK_CONSTRAINTS",
        columns: "CONSTRAINT_CATALOG CONSTRAINT_SCHEMA TABLE_NAME CONSTRAINT_NAME CHECK_CLAUSE",
        content: Content::OfEachTable(check_clauses),
    },
];

/// The primary key or an index.
pub struct Key<'a> {
    name: &'a str,
    is_unique: bool,
    parts: Vec<IndexPart>,
    comment: &'a str,
}

pub fn of(schema: &Schema) -> Vec<Key<'_>> {
    let whole = |&column: &usize| IndexPart { column, prefix: None, descending: false };
    let parts: Vec<_> = schema.primary_key.iter().map(whole).collect();
    let primary =
        (!parts.is_empty()).then_some(Key { name: PRIMARY, is_unique: true, parts, comment: "" });
    let indexes = schema.ready_indexes().map(|index| Key {
        name: &index.name,
        is_unique: index.unique,
        parts: index.parts.clone(),
        comment: &index.comment,
    });
    primary.into_iter().chain(indexes).collect()
}

/// What DESCRIBE says under `Key`.
pub fn mark(keys: &[Key], column: usize) -> &'static str {
    let is_led = |key: &&Key| key.parts[0].column == column;
    if keys.iter().any(|key| key.name == PRIMARY && key.parts.iter().any(|it| it.column == column))
    {
        "PRI"
    } else if keys.iter().filter(is_led).any(|key| key.is_unique && key.parts.len() == 1) {
        "UNI"
    } else {
        keys.iter().find(is_led).map_or("", |_| "MUL")
    }
}

fn statistics(subject: &Subject, _: &Zone) -> Vec<Row> {
    let Some(schema) = subject.schema() else { return Vec::new() };
    let (database, mut rows) = (&*subject.database, Vec::new());
    for key in of(schema) {
        for (at, part) in key.parts.iter().enumerate() {
            let column = &schema.columns[part.column];
            let order = if part.descending { "D" } else { "A" };
            let parts = [
                row![
                    CATALOG,
                    database,
                    &*subject.name,
                    u64::from(!key.is_unique),
                    database,
                    key.name
                ],
                row![ordinal(at), &*column.name, order, NULL, part.prefix.map(u64::from), NULL],
                row![if column.nullable { "YES" } else { "" }, "BTREE", "", key.comment],
            ];
            rows.push(parts.concat());
        }
    }
    rows
}

fn key_columns(subject: &Subject, _: &Zone) -> Vec<Row> {
    let Some(schema) = subject.schema() else { return Vec::new() };
    let (database, mut rows) = (&*subject.database, Vec::new());
    for key in of(schema).iter().filter(|key| key.is_unique) {
        for (at, part) in key.parts.iter().enumerate() {
            let (table, column) = (&*subject.name, &*schema.columns[part.column].name);
            let own =
                row![CATALOG, database, key.name, CATALOG, database, table, column, ordinal(at)];
            rows.push([own, vec![NULL; 4]].concat());
        }
    }
    rows
}

fn constraints(subject: &Subject, _: &Zone) -> Vec<Row> {
    let Some(schema) = subject.schema() else { return Vec::new() };
    let keys = of(schema).into_iter().filter(|key| key.is_unique);
    let keys =
        keys.map(|key| (key.name, if key.name == PRIMARY { "PRIMARY KEY" } else { "UNIQUE" }));
    let (database, table) = (&*subject.database, &*subject.name);
    let all = keys.chain(schema.ready_checks().map(|check| (&*check.name, "CHECK")));
    all.map(|(name, kind)| row![CATALOG, database, name, database, table, kind]).collect()
}

fn check_clauses(subject: &Subject, _: &Zone) -> Vec<Row> {
    let (database, table) = (&*subject.database, &*subject.name);
    let checks = subject.schema().into_iter().flat_map(Schema::ready_checks);
    checks.map(|check| row![CATALOG, database, table, &*check.name, &*check.text]).collect()
}
