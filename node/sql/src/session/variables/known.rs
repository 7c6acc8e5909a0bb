//! Every system variable, and its kind.

use crate::connection::{READ_TIMEOUT, STATEMENTS_MAX};
use crate::session::conditions::LISTED_MAX;
use crate::wire::WRITE_TIMEOUT;
use crate::{ENGINE, SERVER_VERSION, STATEMENT_BYTES_MAX};

#[derive(Clone, Copy)]
pub enum Kind {
    Autocommit,
    ClientCharset,
    /// Always `utf8mb4_general_ci`. It matters only where no column takes part.
    ConnectionCollation,
    GroupConcatMaxLen,
    HaveSsl,
    HideExpiredRows,
    /// Any level is taken, as for MyISAM, with a warning that nothing is isolated.
    Isolation,
    MaxConnections,
    MaxExecutionTime,
    MaxStatementTime,
    Node,
    Port,
    QueryTimeout,
    ReadConsistency,
    ReadOnly,
    RequireTls,
    ResultsCharset,
    SelectLimit,
    SessionToken,
    SqlMode,
    SqlNotes,
    TimeZone,
    WaitTimeout,
    ReadOnlyNumber(u64),
    ReadOnlyText(&'static str),
    /// Always on, or always off.
    Switch(bool),
    /// Always this number. Another would change results.
    Number(u64),
    /// Always reads as the first. The others mean the same to Ebb.
    OneOf(&'static [&'static str]),
    /// These change no result, so any value is taken, with a warning that it has no effect.
    InertNumber(u64),
    InertSwitch(bool),
    InertText(&'static str),
}

use Kind::*;

pub const WAIT_TIMEOUT_DEFAULT_S: u64 = 28_800;

const UTF8: &[&str] = &["utf8mb4", "utf8mb3", "utf8"];
pub const GENERAL_CI: &[&str] = &["utf8mb4_general_ci", "utf8mb3_general_ci", "utf8_general_ci"];

/// In order of name.
pub const VARIABLES: &[(&str, Kind)] = &[
    ("auto_increment_increment", Number(1)),
    ("auto_increment_offset", Number(1)),
    ("autocommit", Autocommit),
    ("character_set_client", ClientCharset),
    ("character_set_connection", OneOf(UTF8)),
    ("character_set_database", OneOf(UTF8)),
    ("character_set_filesystem", OneOf(&["binary"])),
    ("character_set_results", ResultsCharset),
    ("character_set_server", OneOf(UTF8)),
    ("character_set_system", ReadOnlyText("utf8mb4")),
    ("collation_connection", ConnectionCollation),
    ("collation_database", OneOf(GENERAL_CI)),
    ("collation_server", OneOf(GENERAL_CI)),
    ("default_authentication_plugin", ReadOnlyText("mysql_native_password")),
    ("default_storage_engine", InertText(ENGINE)),
    ("default_tmp_storage_engine", InertText(ENGINE)),
    ("default_week_format", Number(0)),
    ("div_precision_increment", Number(4)),
    ("event_scheduler", ReadOnlyText("DISABLED")),
    ("explicit_defaults_for_timestamp", Switch(true)),
    ("foreign_key_checks", InertSwitch(true)),
    ("group_concat_max_len", GroupConcatMaxLen),
    ("gtid_executed", ReadOnlyText("")),
    ("gtid_mode", ReadOnlyText("OFF")),
    ("have_query_cache", ReadOnlyText("NO")),
    ("have_ssl", HaveSsl),
    ("hide_expired_rows", HideExpiredRows),
    ("init_connect", ReadOnlyText("")),
    ("innodb_lock_wait_timeout", InertNumber(50)),
    ("innodb_read_only", Switch(false)),
    ("innodb_strict_mode", InertSwitch(true)),
    ("interactive_timeout", InertNumber(WAIT_TIMEOUT_DEFAULT_S)),
    ("lc_messages", InertText("en_US")),
    ("lc_time_names", OneOf(&["en_US"])),
    ("license", ReadOnlyText("")),
    ("local_infile", Switch(true)),
    ("lock_wait_timeout", InertNumber(31_536_000)),
    ("log_bin", Switch(false)),
    ("lower_case_file_system", Switch(false)),
    ("lower_case_table_names", ReadOnlyNumber(2)),
    ("max_allowed_packet", ReadOnlyNumber(STATEMENT_BYTES_MAX as u64)),
    ("max_connections", MaxConnections),
    ("max_error_count", Number(LISTED_MAX as u64)),
    ("max_execution_time", MaxExecutionTime),
    ("max_prepared_stmt_count", ReadOnlyNumber(STATEMENTS_MAX as u64)),
    ("max_statement_time", MaxStatementTime),
    ("max_user_connections", ReadOnlyNumber(0)),
    ("net_buffer_length", ReadOnlyNumber(16_384)),
    ("net_read_timeout", InertNumber(READ_TIMEOUT.as_secs())),
    ("net_write_timeout", InertNumber(WRITE_TIMEOUT.as_secs())),
    ("ob_query_timeout", QueryTimeout),
    ("ob_read_consistency", ReadConsistency),
    ("optimizer_switch", InertText("")),
    ("performance_schema", ReadOnlyNumber(0)),
    ("port", Port),
    ("profiling", InertSwitch(false)),
    ("protocol_version", ReadOnlyNumber(10)),
    ("query_cache_size", ReadOnlyNumber(0)),
    ("query_cache_type", Switch(false)),
    ("read_only", Switch(false)),
    ("require_secure_transport", RequireTls),
    ("server_id", Node),
    ("session_token", SessionToken),
    ("skip_name_resolve", Switch(true)),
    ("socket", ReadOnlyText("")),
    ("sql_auto_is_null", Switch(false)),
    ("sql_big_selects", Switch(true)),
    ("sql_log_bin", InertSwitch(true)),
    ("sql_mode", SqlMode),
    ("sql_notes", SqlNotes),
    ("sql_quote_show_create", InertSwitch(true)),
    ("sql_safe_updates", Switch(false)),
    ("sql_select_limit", SelectLimit),
    ("sql_warnings", InertSwitch(false)),
    ("storage_engine", InertText(ENGINE)),
    ("super_read_only", Switch(false)),
    ("system_time_zone", ReadOnlyText("UTC")),
    ("time_zone", TimeZone),
    ("transaction_isolation", Isolation),
    ("transaction_read_only", ReadOnly),
    ("tx_isolation", Isolation),
    ("tx_read_only", ReadOnly),
    ("unique_checks", InertSwitch(true)),
    ("version", ReadOnlyText(SERVER_VERSION)),
    ("version_comment", ReadOnlyText("Ebb")),
    ("version_compile_machine", ReadOnlyText(std::env::consts::ARCH)),
    ("version_compile_os", ReadOnlyText(std::env::consts::OS)),
    ("wait_timeout", WaitTimeout),
];

impl Kind {
    /// Whether SHOW VARIABLES says ON or OFF.
    pub fn is_switch(self) -> bool {
        matches!(
            self,
            Autocommit
                | HideExpiredRows
                | ReadOnly
                | RequireTls
                | SqlNotes
                | Switch(_)
                | InertSwitch(_)
        )
    }
}
