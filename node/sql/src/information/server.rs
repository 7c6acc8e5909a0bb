//! The views that are about no table.

use table::cluster::Process;
use table::value::Collation;

use super::{CATALOG, Content, NULL, Row, View, row};
use crate::ENGINE;
use crate::charset::Charset;

pub const PROCESSLIST: View = View {
    name: "PROCESSLIST",
    columns: "#ID USER HOST DB COMMAND #TIME STATE INFO",
    content: Content::Processes,
};

pub const COLLATIONS: View = View {
    name: "COLLATIONS",
    columns: "COLLATION_NAME CHARACTER_SET_NAME #ID IS_DEFAULT IS_COMPILED #SORTLEN",
    content: Content::Constant(collations),
};

pub const CHARACTER_SETS: View = View {
    name: "CHARACTER_SETS",
    columns: "CHARACTER_SET_NAME DEFAULT_COLLATE_NAME DESCRIPTION #MAXLEN",
    content: Content::Constant(character_sets),
};

pub const ENGINES: View = View {
    name: "ENGINES",
    columns: "ENGINE SUPPORT COMMENT TRANSACTIONS XA SAVEPOINTS",
    content: Content::Constant(|| {
        vec![row![ENGINE, "DEFAULT", "Replicated tables whose rows expire", "NO", "NO", "NO"]]
    }),
};

pub const VIEWS: &[View] = &[
    PROCESSLIST,
    COLLATIONS,
    CHARACTER_SETS,
    ENGINES,
    View {
        name: "COLLATION_CHARACTER_SET_APPLICABILITY",
        columns: "COLLATION_NAME CHARACTER_SET_NAME",
        content: Content::Constant(|| collations().iter().map(|row| row[..2].to_vec()).collect()),
    },
];

pub fn database(name: &str, collation: Collation) -> Row {
    row![CATALOG, name, Charset::Utf8mb4.name(), collation.name(), NULL]
}

pub fn process(process: Process) -> Row {
    let Process { id, user, peer, database, is_queued, statement, seconds } = process;
    let (command, state) = match (is_queued, &statement) {
        (true, _) => ("Query", "waiting for memory"),
        (false, Some(_)) => ("Query", "executing"),
        (false, None) => ("Sleep", ""),
    };
    row![u64::from(id), user, peer.to_string(), database, command, seconds, state, statement]
}

fn collations() -> Vec<Row> {
    let default = |charset: Charset| {
        let (name, id) = charset.default_collation();
        row![name, charset.name(), u64::from(id), "Yes", "Yes", 1_u64]
    };
    let (name, id) = (Collation::Bin.name(), u64::from(Collation::Bin.number()));
    let bin = row![name, Charset::Utf8mb4.name(), id, "", "Yes", 1_u64];
    Charset::ALL.into_iter().map(default).chain([bin]).collect()
}

fn character_sets() -> Vec<Row> {
    let describe = |charset: Charset| {
        let description = match charset {
            Charset::Utf8mb4 => "UTF-8 Unicode",
            Charset::Binary => "Binary pseudo charset",
            _ => "For connections: text is stored as utf8mb4",
        };
        let bytes_max = u64::from(charset.char_bytes_max());
        row![charset.name(), charset.default_collation().0, description, bytes_max]
    };
    Charset::ALL.map(describe).into()
}
