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
    pub const SECOND_PRIMARY_KEY: Code = Code(1068);
    pub const NO_TABLES: Code = Code(1096);
    pub const MISPLACED_AGGREGATE: Code = Code(1111);
    pub const COLUMN_COUNT: Code = Code(1136);
    pub const UNKNOWN_VARIABLE: Code = Code(1193);
    pub const INCOMPLETE_ROLLBACK: Code = Code(1196);
    pub const READ_ONLY_VARIABLE: Code = Code(1238);
    pub const UNKNOWN_STATEMENT: Code = Code(1243);
    pub const UNKNOWN_SAVEPOINT: Code = Code(1305);
    pub const TOO_MANY_PARAMETERS: Code = Code(1390);
    pub const TOO_MANY_STATEMENTS: Code = Code(1461);
    pub const MALFORMED_PACKET: Code = Code(1835);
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
        1048 | 1062 => b"23000",
        1050 => b"42S01",
        1051 | 1146 => b"42S02",
        1054 => b"42S22",
        1060 => b"42S21",
        1136 => b"21S01",
        1264 | 1690 => b"22003",
        1265 => b"01000",
        1292 => b"22007",
        1365 => b"22012",
        1406 => b"22001",
        1044 | 1049 | 1055 | 1059 | 1064 | 1065 | 1066 | 1067 | 1068 | 1071 | 1072 | 1074
        | 1102 | 1103 | 1110 | 1118 | 1166 | 1227 | 1231 | 1235 | 1305 | 1426 | 1461 | 1582 => {
            b"42000"
        }
        _ => b"HY000",
    }
}
