//! How SQL words a refusal, and the SQLSTATE of every error.

use std::fmt::Display;

use table::{Code, Error};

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
