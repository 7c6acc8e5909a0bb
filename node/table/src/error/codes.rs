//! Every error number, of every door. The manual's table is made of the names and comments here.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Code(pub u16);

macro_rules! codes {
    ($($(#[doc = $comment:literal])* $name:ident = $number:literal,)*) => {
        impl Code {
            $($(#[doc = $comment])* pub const $name: Self = Self($number);)*

            /// By number, each with its name and its comment, which may be empty.
            pub const ALL: &[(Self, &str, &str)] =
                &[$((Self::$name, stringify!($name), concat!($($comment),*))),*];
        }
    };
}

codes! {
    DATABASE_EXISTS = 1007,
    NO_DATABASE_TO_DROP = 1008,
    /// A document or a resource has another etag than the request expects.
    VERSION_DIFFERS = 1020,
    DISK_FULL = 1021,
    /// A document or a resource has the name already.
    DOCUMENT_EXISTS = 1022,
    STORAGE_FAILED = 1030,
    NOT_FOUND = 1032,
    OUT_OF_SORT_MEMORY = 1038,
    TOO_MANY_CONNECTIONS = 1040,
    DATABASE_ACCESS_DENIED = 1044,
    LOGIN_DENIED = 1045,
    /// No database is selected.
    NO_DATABASE = 1046,
    UNKNOWN_COMMAND = 1047,
    NULL_NOT_ALLOWED = 1048,
    UNKNOWN_DATABASE = 1049,
    TABLE_EXISTS = 1050,
    NO_TABLE_TO_DROP = 1051,
    AMBIGUOUS_COLUMN = 1052,
    UNKNOWN_COLUMN = 1054,
    /// A selected column is not in `GROUP BY`.
    NOT_GROUPED = 1055,
    CANNOT_GROUP = 1056,
    NAME_TOO_LONG = 1059,
    DUPLICATE_COLUMN = 1060,
    DUPLICATE_INDEX = 1061,
    DUPLICATE_KEY = 1062,
    BAD_COLUMN_SPECIFIER = 1063,
    /// The statement cannot be parsed.
    SYNTAX = 1064,
    EMPTY_QUERY = 1065,
    TABLE_GIVEN_TWICE = 1066,
    INVALID_DEFAULT = 1067,
    SECOND_PRIMARY_KEY = 1068,
    TOO_MANY_INDEXES = 1069,
    TOO_MANY_KEY_PARTS = 1070,
    KEY_TOO_LONG = 1071,
    UNKNOWN_KEY_COLUMN = 1072,
    COLUMN_TOO_LONG = 1074,
    BAD_AUTO_INCREMENT = 1075,
    BAD_FIELD_SEPARATOR = 1083,
    BAD_KEY_PREFIX = 1089,
    /// A table's last column cannot be dropped.
    LAST_COLUMN = 1090,
    NOTHING_TO_DROP = 1091,
    UNKNOWN_CONNECTION = 1094,
    NO_TABLES = 1096,
    DEFAULT_NOT_ALLOWED = 1101,
    BAD_DATABASE_NAME = 1102,
    BAD_TABLE_NAME = 1103,
    UNKNOWN_VIEW = 1109,
    COLUMN_GIVEN_TWICE = 1110,
    MISPLACED_AGGREGATE = 1111,
    NO_COLUMNS = 1113,
    UNKNOWN_CHARSET = 1115,
    TOO_MANY_COLUMNS = 1117,
    ROW_TOO_LARGE = 1118,
    /// A row has more or fewer values than columns.
    COLUMN_COUNT = 1136,
    NULL_IN_COLUMN = 1138,
    COLUMN_BESIDE_AGGREGATES = 1140,
    NO_SUCH_GRANT = 1141,
    TABLE_ACCESS_DENIED = 1142,
    UNKNOWN_TABLE = 1146,
    /// The client does not allow `LOAD DATA LOCAL`.
    LOCAL_FILES_OFF = 1148,
    TOO_LARGE = 1153,
    BAD_COLUMN_NAME = 1166,
    KEY_NEEDS_PREFIX = 1170,
    NULL_IN_PRIMARY_KEY = 1171,
    UNKNOWN_INDEX = 1176,
    UNKNOWN_VARIABLE = 1193,
    /// `ROLLBACK` cannot undo writes that were applied.
    INCOMPLETE_ROLLBACK = 1196,
    WRITE_TOO_LARGE = 1197,
    BAD_ARGUMENTS = 1210,
    /// A transaction read what has since changed: run it again.
    READ_OUTDATED = 1213,
    WRONG_GRANT_LEVEL = 1221,
    PRIVILEGE_NEEDED = 1227,
    BAD_VARIABLE_VALUE = 1231,
    NOT_SUPPORTED = 1235,
    READ_ONLY_VARIABLE = 1238,
    WRONG_OPERAND_WIDTH = 1241,
    UNKNOWN_STATEMENT = 1243,
    COLLATION_MISMATCH = 1253,
    /// The result of `GROUP_CONCAT` was cut.
    GROUP_CONCAT_CUT = 1260,
    TOO_FEW_FIELDS = 1261,
    TOO_MANY_FIELDS = 1262,
    OUT_OF_RANGE = 1264,
    TRUNCATED = 1265,
    MIXED_COLLATIONS = 1267,
    UNKNOWN_COLLATION = 1273,
    BAD_INDEX_NAME = 1280,
    /// An `ENUM` has a member twice.
    DUPLICATE_MEMBER = 1291,
    BAD_TEMPORAL_VALUE = 1292,
    INVALID_ON_UPDATE = 1294,
    NOT_PREPARABLE = 1295,
    UNKNOWN_TIME_ZONE = 1298,
    INVALID_TEXT = 1300,
    RESULT_TOO_LONG = 1301,
    UNKNOWN_FUNCTION_OR_SAVEPOINT = 1305,
    /// Someone killed the statement, at whatever point it had reached.
    INTERRUPTED = 1317,
    /// A row alias has more or fewer names than columns.
    ALIAS_COLUMN_COUNT = 1353,
    NO_DEFAULT = 1364,
    DIVISION_BY_ZERO = 1365,
    BAD_VALUE = 1366,
    BAD_NUMBER_LITERAL = 1367,
    BAD_PASSWORD_HASH = 1372,
    TOO_MANY_PARAMETERS = 1390,
    /// The account exists already, or does not exist.
    ACCOUNT_STATEMENT_FAILED = 1396,
    DATA_TOO_LONG = 1406,
    BAD_FUNCTION_VALUE = 1411,
    SCALE_TOO_BIG = 1425,
    PRECISION_TOO_BIG = 1426,
    SCALE_ABOVE_PRECISION = 1427,
    NESTED_TOO_DEEP = 1436,
    WIDTH_TOO_BIG = 1439,
    DATETIME_OVERFLOW = 1441,
    TOO_MANY_STATEMENTS = 1461,
    AUTO_INCREMENT_EXHAUSTED = 1467,
    UNKNOWN_PARTITION_COLUMN = 1488,
    TOO_MANY_PARTITIONS = 1499,
    PARTITION_COLUMN_NOT_IN_KEY = 1503,
    NO_PARTITIONS = 1504,
    BAD_LITERAL = 1525,
    TRANSACTION_UNDER_WAY = 1568,
    /// A function has too many or too few arguments.
    PARAMETER_COUNT = 1582,
    BAD_FUNCTION_PARAMETERS = 1583,
    DUPLICATE_PARTITION_COLUMN = 1652,
    BAD_PARTITION_COLUMN_TYPE = 1659,
    ARITHMETIC_OVERFLOW = 1690,
    UNKNOWN_PARTITION = 1735,
    ROW_OUTSIDE_PARTITIONS = 1748,
    READ_ONLY_TRANSACTION = 1792,
    MALFORMED_PACKET = 1835,
    STATEMENT_TIMEOUT = 1969,
    BAD_LOGARITHM = 3020,
    QUERY_TIMEOUT = 3024,
    BAD_VARIABLE_NAME = 3061,
    ARGUMENT_NOT_A_STRING = 3064,
    /// `ORDER BY` uses what `DISTINCT` does not select.
    ORDER_NOT_SELECTED = 3065,
    ACCOUNT_LOCKED = 3118,
    INVALID_JSON = 3140,
    BAD_JSON_TEXT = 3141,
    BAD_JSON_PATH = 3143,
    BAD_JSON_TYPE = 3146,
    JSON_WILDCARD_NOT_ALLOWED = 3149,
    JSON_IN_KEY = 3152,
    JSON_PATH_IS_ROOT = 3153,
    /// A JSON function's argument is neither 'one' nor 'all'.
    NEITHER_ONE_NOR_ALL = 3154,
    JSON_TOO_DEEP = 3157,
    NULL_JSON_KEY = 3158,
    TLS_REQUIRED = 3159,
    BAD_REGEXP_ARGUMENT = 3685,
    REGEXP_INDEX_OUT_OF_BOUNDS = 3686,
    BAD_REGEXP = 3688,
    REGEXP_GROUP_UNMATCHED = 3691,
    REGEXP_CLASS_UNCLOSED = 3696,
    BAD_REGEXP_RANGE = 3697,
    REGEXP_TOO_COSTLY = 3699,
    BAD_CHECK = 3814,
    CHECK_OF_AUTO_INCREMENT = 3818,
    DUPLICATE_CHECK = 3822,
    COLUMN_IN_USE = 3855,
    /// A backup's file or folder cannot be read or written.
    FILE_FAILED = 4009,
    /// The write may have been applied, or may yet be.
    OUTCOME_UNKNOWN = 4012,
    /// An earlier statement about the same name has not finished.
    NAME_BUSY = 4023,
    CHECK_VIOLATED = 4025,
    /// The tenant's memstore or a queue stayed full until the deadline.
    OVERLOADED = 4030,
    /// No leader, majority or confirmed clock was found before the deadline.
    UNAVAILABLE = 4038,
    CANCELED = 4072,
    /// A file of the backup is missing, truncated or altered.
    BAD_BACKUP = 4103,
    BAD_PARAMETER_VALUE = 4147,
    NOT_ALLOWED = 4179,
    UNKNOWN_SERVER = 4505,
    UNKNOWN_PARAMETER = 5099,
    TENANT_EXISTS = 5156,
    UNKNOWN_TENANT = 5157,
    /// The table changed after the request was planned.
    SCHEMA_CHANGED = 5627,
    TTL_NOT_ENABLED = 10501,
    TTL_COLUMN_MISSING = 10502,
    /// The TTL column's type holds no time.
    TTL_COLUMN_TYPE = 10503,
    TTL_COMMAND_NOT_ALLOWED = 10504,
    /// The tenant has no TTL task.
    TTL_NO_TASK = 10505,
    TENANT_RESTORING = 10506,
    /// An HBase table's `TimeToLive` is invalid.
    HBASE_TIME_TO_LIVE = 10507,
    /// An HBase table's `MaxVersions` is invalid.
    HBASE_MAX_VERSIONS = 10508,
}
