//! The table's errors under OceanBase's result codes.
//!
//! Clients send a request again, increments included, on some codes. Only two of those are ever
//! given, and only for an error that is sure to have had no effect.

use table::{Code, Error};

use crate::wire::{ResultCode, Status};

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let code = ResultCode::of(error.code);
        let is_unknown = error.may_have_applied() && !code.is_about_a_row();
        if is_unknown { ResultCode::TIMEOUT } else { code }.because(error.message)
    }
}

impl ResultCode {
    fn of(code: Code) -> Self {
        match code {
            Code::OUTCOME_UNKNOWN => Self::TIMEOUT,
            Code::UNAVAILABLE => Self::NOT_LEADER,
            Code::SCHEMA_CHANGED => Self::SCHEMA_CHANGED,
            Code::OVERLOADED => Self::OVERLOADED,
            Code::DISK_FULL => Self::DISK_FULL,
            Code::STORAGE_FAILED => Self::IO_ERROR,
            Code::NOT_SUPPORTED => Self::NOT_SUPPORTED,
            Code::LOGIN_DENIED => Self::LOGIN_DENIED,
            Code::DATABASE_ACCESS_DENIED
            | Code::TABLE_ACCESS_DENIED
            | Code::PRIVILEGE_NEEDED
            | Code::ACCOUNT_LOCKED => Self::NO_PRIVILEGE,
            Code::UNKNOWN_TENANT => Self::UNKNOWN_TENANT,
            Code::UNKNOWN_DATABASE => Self::UNKNOWN_DATABASE,
            Code::UNKNOWN_TABLE => Self::UNKNOWN_TABLE,
            Code::UNKNOWN_COLUMN => Self::UNKNOWN_COLUMN,
            Code::DUPLICATE_KEY => Self::DUPLICATE_KEY,
            Code::NULL_NOT_ALLOWED => Self::NULL_NOT_ALLOWED,
            Code::NO_DEFAULT => Self::NO_DEFAULT,
            Code::CHECK_VIOLATED => Self::CHECK_VIOLATED,
            Code::DATA_TOO_LONG | Code::RESULT_TOO_LONG => Self::DATA_TOO_LONG,
            Code::OUT_OF_RANGE | Code::ARITHMETIC_OVERFLOW => Self::OUT_OF_RANGE,
            Code::BAD_TEMPORAL_VALUE | Code::DATETIME_OVERFLOW => Self::TIME_OUT_OF_RANGE,
            Code::TOO_LARGE | Code::WRITE_TOO_LARGE | Code::ROW_TOO_LARGE => Self::TOO_LARGE,
            _ => Self::INVALID_ARGUMENT,
        }
    }

    /// These go in an operation's own result, and the others in place of any result.
    pub(crate) fn is_about_a_row(self) -> bool {
        matches!(
            self,
            Self::DUPLICATE_KEY
                | Self::NULL_NOT_ALLOWED
                | Self::DATA_TOO_LONG
                | Self::OUT_OF_RANGE
                | Self::CHECK_VIOLATED
        )
    }

    pub(crate) fn invites_retry(self) -> bool {
        matches!(self, Self::NOT_LEADER | Self::SCHEMA_CHANGED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_error_invites_a_retry_once_something_may_have_been_applied() {
        for code in (0..=u16::MAX).map(Code) {
            let status =
                |failed_part_way| Status::from(Error { failed_part_way, ..code.error("") });
            assert!(!status(true).code.invites_retry(), "{code:?}");
            let is_passing = matches!(code, Code::UNAVAILABLE | Code::SCHEMA_CHANGED);
            assert_eq!(status(false).code.invites_retry(), is_passing, "{code:?}");
        }
    }
}
