//! The views of databases, tables and partitions.

use table::spelling::partition_name;
use table::value::Zone;

use super::{CATALOG, Content, NULL, Row, Subject, View, ordinal, row};
use crate::ENGINE;
use crate::render::quote_name;

pub const TABLES: View = View {
    name: "TABLES",
    columns: "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME TABLE_TYPE ENGINE #VERSION ROW_FORMAT \
              #TABLE_ROWS #AVG_ROW_LENGTH #DATA_LENGTH #MAX_DATA_LENGTH #INDEX_LENGTH #DATA_FREE \
              #AUTO_INCREMENT @CREATE_TIME @UPDATE_TIME @CHECK_TIME TABLE_COLLATION #CHECKSUM \
              CREATE_OPTIONS TABLE_COMMENT",
    content: Content::OfEachTable(table),
};

pub const VIEWS: &[View] = &[
    View {
        name: "SCHEMATA",
        columns: "CATALOG_NAME SCHEMA_NAME DEFAULT_CHARACTER_SET_NAME DEFAULT_COLLATION_NAME SQL_PATH",
        content: Content::Databases,
    },
    TABLES,
    View {
        name: "PARTITIONS",
        columns: "TABLE_CATALOG TABLE_SCHEMA TABLE_NAME PARTITION_NAME SUBPARTITION_NAME \
                  #PARTITION_ORDINAL_POSITION #SUBPARTITION_ORDINAL_POSITION PARTITION_METHOD \
                  SUBPARTITION_METHOD PARTITION_EXPRESSION SUBPARTITION_EXPRESSION \
                  PARTITION_DESCRIPTION #TABLE_ROWS #AVG_ROW_LENGTH #DATA_LENGTH #MAX_DATA_LENGTH \
                  #INDEX_LENGTH #DATA_FREE @CREATE_TIME @UPDATE_TIME @CHECK_TIME #CHECKSUM \
                  PARTITION_COMMENT NODEGROUP TABLESPACE_NAME",
        content: Content::OfEachTable(partitions),
    },
];

fn table(subject: &Subject, _: &Zone) -> Vec<Row> {
    /// Of MySQL's table definitions. Tools expect no other.
    const VERSION: u64 = 10;
    let schema = subject.schema();
    let kind = if schema.is_some() { "BASE TABLE" } else { "SYSTEM VIEW" };
    let is_partitioned = schema.is_some_and(|schema| schema.partitioning.is_some());
    let collation = schema.map(|schema| schema.collation).unwrap_or_default();
    let parts = [
        row![CATALOG, &*subject.database, &*subject.name, kind, ENGINE, VERSION, "Dynamic"],
        vec![NULL; 6],
        row![subject.next_id, NULL, NULL, NULL, collation.name(), NULL],
        row![if is_partitioned { "partitioned" } else { "" }, schema.map_or("", |it| &it.comment)],
    ];
    vec![parts.concat()]
}

/// A table without partitions has one row, of NULLs.
fn partitions(subject: &Subject, _: &Zone) -> Vec<Row> {
    let Some(schema) = subject.schema() else { return Vec::new() };
    let rule = schema.partitioning.as_ref().map(|partitioning| {
        let quoted = |&at: &usize| quote_name(&schema.columns[at].name);
        let method = partitioning.method.name();
        (method, partitioning.columns.iter().map(quoted).collect::<Vec<_>>().join(","))
    });
    let partition = |number| {
        let own = match &rule {
            Some((method, columns)) => {
                row![partition_name(number), NULL, ordinal(number), NULL, *method, NULL, &**columns]
            }
            None => vec![NULL; 7],
        };
        let names = row![CATALOG, &*subject.database, &*subject.name];
        [names, own, vec![NULL; 12], row!["", "", NULL]].concat()
    };
    (0..schema.partitions()).map(partition).collect()
}
