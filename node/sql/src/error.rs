//! The errors that only SQL can cause, and the SQLSTATE of every error.

use std::fmt::Display;

use table::{Code, Error};

pub mod code {
    use table::Code;

    pub const TOO_MANY_CONNECTIONS: Code = Code(1040);
    pub const NO_DATABASE: Code = Code(1046);
    pub const UNKNOWN_COMMAND: Code = Code(1047);
    pub const NOT_GROUPED: Code = Code(1055);
    pub const EMPTY_QUERY: Code = Code(1065);
    pub const TABLE_GIVEN_TWICE: Code = Code(1066);
    pub const NO_TABLES: Code = Code(1096);
    pub const UNKNOWN_VIEW: Code = Code(1109);
    pub const MISPLACED_AGGREGATE: Code = Code(1111);
    pub const COLUMN_COUNT: Code = Code(1136);
    pub const LOCAL_FILES_OFF: Code = Code(1148);
    pub const UNKNOWN_VARIABLE: Code = Code(1193);
    pub const INCOMPLETE_ROLLBACK: Code = Code(1196);
    pub const READ_ONLY_VARIABLE: Code = Code(1238);
    pub const UNKNOWN_STATEMENT: Code = Code(1243);
    pub const NOT_PREPARABLE: Code = Code(1295);
    pub const UNKNOWN_SAVEPOINT: Code = Code(1305);
    pub const INTERRUPTED: Code = Code(1317);
    pub const TOO_MANY_PARAMETERS: Code = Code(1390);
    pub const TOO_MANY_STATEMENTS: Code = Code(1461);
    pub const TRANSACTION_UNDER_WAY: Code = Code(1568);
    pub const READ_ONLY_TRANSACTION: Code = Code(1792);
    pub const MALFORMED_PACKET: Code = Code(1835);
    pub const STATEMENT_TIMEOUT: Code = Code(1969);
    pub const QUERY_TIMEOUT: Code = Code(3024);
    pub const BAD_VARIABLE_NAME: Code = Code(3061);
}

pub fn unsupported(feature: impl Display) -> Error {
    Code::NOT_SUPPORTED.error(format!("Ebb does not support {feature}"))
}

/// Drivers choose their exception classes by this.
pub fn sql_state(code: Code) -> &'static [u8; 5] {
    match code.0 {
        1038 => b"HY001",
        1040 => b"08004",
        1045 => b"28000",
        1046 => b"3D000",
        1047 | 1153 => b"08S01",
        1048 | 1052 | 1062 | 4025 => b"23000",
        1050 => b"42S01",
        1051 | 1109 | 1146 => b"42S02",
        1054 | 1247 => b"42S22",
        1060 => b"42S21",
        1136 => b"21S01",
        1138 | 1263 => b"22004",
        1241 => b"21000",
        1261 | 1262 | 1265 => b"01000",
        1264 | 1690 => b"22003",
        1292 | 1367 => b"22007",
        1317 | 1969 => b"70100",
        1365 => b"22012",
        1406 => b"22001",
        1441 => b"22008",
        1568 => b"25001",
        1792 => b"25006",
        3140 | 3141 | 3146 | 3157 => b"22032",
        code if SYNTAX_OR_ACCESS.contains(&code) => b"42000",
        _ => b"HY000",
    }
}

#[rustfmt::skip]
const SYNTAX_OR_ACCESS: &[u16] = &[
    1044, 1049, 1055, 1056, 1059, 1061, 1063, 1064, 1065, 1066, 1067, 1068, 1069, 1070, 1071, 1072,
    1074, 1075, 1083, 1090, 1091, 1101, 1102, 1103, 1110, 1113, 1115, 1118, 1140, 1141, 1142, 1148,
    1166, 1170, 1171, 1176, 1227, 1231, 1232, 1235, 1253, 1280, 1286, 1305, 1425, 1426, 1427, 1439,
    1461, 1582, 3061, 3143, 3152,
];
