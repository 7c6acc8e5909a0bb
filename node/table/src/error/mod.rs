//! The errors that clients see, under MySQL's and OceanBase's numbers.

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refusal, which had no effect, unless [`Error::may_have_applied`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub code: Code,
    pub message: String,
    /// Whether a statement over several tablets changed some of them. Only the node that took the
    /// statement can know, so this is never sent or stored.
    #[serde(skip)]
    pub failed_part_way: bool,
}

impl Error {
    pub fn may_have_applied(&self) -> bool {
        self.failed_part_way || self.code == Code::OUTCOME_UNKNOWN
    }
}

/// An error number. A front door adds the ones that only its own protocol can cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(pub u16);

impl Code {
    pub const DATABASE_EXISTS: Self = Self(1007);
    pub const NO_DATABASE_TO_DROP: Self = Self(1008);
    /// A document or a resource has another etag than the request expects.
    pub const VERSION_DIFFERS: Self = Self(1020);
    pub const DISK_FULL: Self = Self(1021);
    /// A document or a resource has the name already.
    pub const DOCUMENT_EXISTS: Self = Self(1022);
    pub const STORAGE_FAILED: Self = Self(1030);
    pub const NOT_FOUND: Self = Self(1032);
    pub const OUT_OF_SORT_MEMORY: Self = Self(1038);
    pub const DATABASE_ACCESS_DENIED: Self = Self(1044);
    pub const LOGIN_DENIED: Self = Self(1045);
    pub const NULL_NOT_ALLOWED: Self = Self(1048);
    pub const UNKNOWN_DATABASE: Self = Self(1049);
    pub const TABLE_EXISTS: Self = Self(1050);
    pub const NO_TABLE_TO_DROP: Self = Self(1051);
    pub const UNKNOWN_COLUMN: Self = Self(1054);
    pub const NAME_TOO_LONG: Self = Self(1059);
    pub const DUPLICATE_COLUMN: Self = Self(1060);
    pub const DUPLICATE_INDEX: Self = Self(1061);
    pub const DUPLICATE_KEY: Self = Self(1062);
    pub const BAD_COLUMN_SPECIFIER: Self = Self(1063);
    pub const SYNTAX: Self = Self(1064);
    pub const INVALID_DEFAULT: Self = Self(1067);
    pub const SECOND_PRIMARY_KEY: Self = Self(1068);
    pub const TOO_MANY_INDEXES: Self = Self(1069);
    pub const TOO_MANY_KEY_PARTS: Self = Self(1070);
    pub const KEY_TOO_LONG: Self = Self(1071);
    pub const UNKNOWN_KEY_COLUMN: Self = Self(1072);
    pub const COLUMN_TOO_LONG: Self = Self(1074);
    pub const BAD_AUTO_INCREMENT: Self = Self(1075);
    pub const BAD_KEY_PREFIX: Self = Self(1089);
    pub const LAST_COLUMN: Self = Self(1090);
    pub const NOTHING_TO_DROP: Self = Self(1091);
    pub const DEFAULT_NOT_ALLOWED: Self = Self(1101);
    pub const BAD_DATABASE_NAME: Self = Self(1102);
    pub const BAD_TABLE_NAME: Self = Self(1103);
    pub const COLUMN_GIVEN_TWICE: Self = Self(1110);
    pub const NO_COLUMNS: Self = Self(1113);
    pub const UNKNOWN_CHARSET: Self = Self(1115);
    pub const TOO_MANY_COLUMNS: Self = Self(1117);
    pub const ROW_TOO_LARGE: Self = Self(1118);
    pub const NULL_IN_COLUMN: Self = Self(1138);
    pub const NO_SUCH_GRANT: Self = Self(1141);
    pub const TABLE_ACCESS_DENIED: Self = Self(1142);
    pub const UNKNOWN_TABLE: Self = Self(1146);
    pub const TOO_LARGE: Self = Self(1153);
    pub const BAD_COLUMN_NAME: Self = Self(1166);
    pub const KEY_NEEDS_PREFIX: Self = Self(1170);
    pub const NULL_IN_PRIMARY_KEY: Self = Self(1171);
    pub const UNKNOWN_INDEX: Self = Self(1176);
    pub const WRITE_TOO_LARGE: Self = Self(1197);
    pub const BAD_ARGUMENTS: Self = Self(1210);
    /// A transaction read what has since changed: run it again.
    pub const READ_OUTDATED: Self = Self(1213);
    pub const WRONG_GRANT_LEVEL: Self = Self(1221);
    pub const PRIVILEGE_NEEDED: Self = Self(1227);
    pub const BAD_VARIABLE_VALUE: Self = Self(1231);
    pub const NOT_SUPPORTED: Self = Self(1235);
    pub const COLLATION_MISMATCH: Self = Self(1253);
    pub const OUT_OF_RANGE: Self = Self(1264);
    pub const TRUNCATED: Self = Self(1265);
    pub const MIXED_COLLATIONS: Self = Self(1267);
    pub const UNKNOWN_COLLATION: Self = Self(1273);
    pub const BAD_INDEX_NAME: Self = Self(1280);
    pub const BAD_TEMPORAL_VALUE: Self = Self(1292);
    pub const INVALID_ON_UPDATE: Self = Self(1294);
    pub const UNKNOWN_TIME_ZONE: Self = Self(1298);
    pub const INVALID_TEXT: Self = Self(1300);
    pub const RESULT_TOO_LONG: Self = Self(1301);
    pub const NO_DEFAULT: Self = Self(1364);
    pub const DIVISION_BY_ZERO: Self = Self(1365);
    pub const BAD_VALUE: Self = Self(1366);
    pub const BAD_NUMBER_LITERAL: Self = Self(1367);
    pub const BAD_PASSWORD_HASH: Self = Self(1372);
    /// The account exists already, or does not exist.
    pub const ACCOUNT_STATEMENT_FAILED: Self = Self(1396);
    pub const DATA_TOO_LONG: Self = Self(1406);
    pub const BAD_FUNCTION_VALUE: Self = Self(1411);
    pub const SCALE_TOO_BIG: Self = Self(1425);
    pub const PRECISION_TOO_BIG: Self = Self(1426);
    pub const SCALE_ABOVE_PRECISION: Self = Self(1427);
    pub const NESTED_TOO_DEEP: Self = Self(1436);
    pub const WIDTH_TOO_BIG: Self = Self(1439);
    pub const DATETIME_OVERFLOW: Self = Self(1441);
    pub const AUTO_INCREMENT_EXHAUSTED: Self = Self(1467);
    pub const UNKNOWN_PARTITION_COLUMN: Self = Self(1488);
    pub const TOO_MANY_PARTITIONS: Self = Self(1499);
    pub const PARTITION_COLUMN_NOT_IN_KEY: Self = Self(1503);
    pub const NO_PARTITIONS: Self = Self(1504);
    pub const INCOMPARABLE_VALUE: Self = Self(1525);
    pub const PARAMETER_COUNT: Self = Self(1582);
    pub const DUPLICATE_PARTITION_COLUMN: Self = Self(1652);
    pub const BAD_PARTITION_COLUMN_TYPE: Self = Self(1659);
    pub const ARITHMETIC_OVERFLOW: Self = Self(1690);
    pub const UNKNOWN_PARTITION: Self = Self(1735);
    pub const ROW_OUTSIDE_PARTITIONS: Self = Self(1748);
    pub const ACCOUNT_LOCKED: Self = Self(3118);
    pub const INVALID_JSON: Self = Self(3140);
    pub const JSON_IN_KEY: Self = Self(3152);
    pub const JSON_TOO_DEEP: Self = Self(3157);
    pub const BAD_CHECK: Self = Self(3814);
    pub const CHECK_OF_AUTO_INCREMENT: Self = Self(3818);
    pub const DUPLICATE_CHECK: Self = Self(3822);
    pub const COLUMN_IN_USE: Self = Self(3855);
    /// A backup's file or folder cannot be read or written.
    pub const FILE_FAILED: Self = Self(4009);
    /// The write may have been applied, or may yet be.
    pub const OUTCOME_UNKNOWN: Self = Self(4012);
    /// An earlier statement about the same name has not finished.
    pub const NAME_BUSY: Self = Self(4023);
    pub const CHECK_VIOLATED: Self = Self(4025);
    /// The tenant's memstore or a queue stayed full until the deadline.
    pub const OVERLOADED: Self = Self(4030);
    /// No leader, majority or confirmed clock was found before the deadline.
    pub const UNAVAILABLE: Self = Self(4038);
    pub const CANCELED: Self = Self(4072);
    /// A file of the backup is missing, truncated or altered.
    pub const BAD_BACKUP: Self = Self(4103);
    pub const BAD_PARAMETER_VALUE: Self = Self(4147);
    pub const NOT_ALLOWED: Self = Self(4179);
    pub const UNKNOWN_SERVER: Self = Self(4505);
    pub const UNKNOWN_PARAMETER: Self = Self(5099);
    pub const TENANT_EXISTS: Self = Self(5156);
    pub const UNKNOWN_TENANT: Self = Self(5157);
    /// The table changed after the request was planned: look it up again, and plan again.
    pub const SCHEMA_CHANGED: Self = Self(5627);
    pub const TTL_NOT_ENABLED: Self = Self(10501);
    pub const TTL_COLUMN_MISSING: Self = Self(10502);
    pub const TTL_COLUMN_TYPE: Self = Self(10503);
    pub const TTL_COMMAND_NOT_ALLOWED: Self = Self(10504);
    pub const TTL_NO_TASK: Self = Self(10505);
    pub const TENANT_RESTORING: Self = Self(10506);
    pub const HBASE_TIME_TO_LIVE: Self = Self(10507);
    pub const HBASE_MAX_VERSIONS: Self = Self(10508);

    pub fn error(self, message: impl Into<String>) -> Error {
        Error { code: self, message: message.into(), failed_part_way: false }
    }
}

/// A read of this node's disk failed. At apply that stops the node, but a reader can just be told.
impl From<raftstore::StorageError> for Error {
    fn from(error: raftstore::StorageError) -> Self {
        Code::STORAGE_FAILED.error(error.to_string())
    }
}
