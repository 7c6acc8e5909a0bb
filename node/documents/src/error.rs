//! Refusals and failures, under the statuses that tell an SDK what to do next.

use actix_web::http::StatusCode;
use table::Code;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub status: StatusCode,
    pub substatus: Option<Substatus>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Substatus {
    KeyMismatch = 1001,
    ParentMissing = 1003,
    ContainerReplaced = 1024,
}

impl Error {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, substatus: None, message: message.into() }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub fn too_large(subject: &str, bytes_max: usize) -> Self {
        let message = format!("{subject} is larger than {} MB", bytes_max >> 20);
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub fn unsupported(feature: &str) -> Self {
        Self::bad(format!("Ebb does not support {feature}"))
    }

    pub fn with(self, substatus: Substatus) -> Self {
        Self { substatus: Some(substatus), ..self }
    }

    /// Whether the cluster or the clock is to blame, and not what was asked.
    pub fn is_failure(&self) -> bool {
        self.status.is_server_error()
            || matches!(self.status, StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS)
            || self.substatus == Some(Substatus::ParentMissing)
    }

    /// The status's name, as the body gives it.
    pub fn code(&self) -> String {
        match self.status {
            StatusCode::PAYLOAD_TOO_LARGE => "RequestEntityTooLarge".to_owned(),
            status => status.canonical_reason().unwrap_or_default().replace(' ', ""),
        }
    }
}

impl From<table::Error> for Error {
    fn from(error: table::Error) -> Self {
        let status = match error.code {
            _ if error.may_have_applied() => StatusCode::REQUEST_TIMEOUT,
            Code::SCHEMA_CHANGED => return container_gone(),
            Code::DUPLICATE_KEY => return unique_key_taken(),
            Code::DOCUMENT_EXISTS => StatusCode::CONFLICT,
            Code::NOT_FOUND | Code::UNKNOWN_TENANT => StatusCode::NOT_FOUND,
            Code::VERSION_DIFFERS => StatusCode::PRECONDITION_FAILED,
            Code::TOO_LARGE | Code::WRITE_TOO_LARGE => StatusCode::PAYLOAD_TOO_LARGE,
            Code::OVERLOADED | Code::READ_OUTDATED => StatusCode::TOO_MANY_REQUESTS,
            Code::UNAVAILABLE | Code::STORAGE_FAILED | Code::NAME_BUSY => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            Code::DISK_FULL => StatusCode::INSUFFICIENT_STORAGE,
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error.message)
    }
}

pub fn container_gone() -> Error {
    Error::not_found("The container has been deleted").with(Substatus::ParentMissing)
}

pub fn unique_key_taken() -> Error {
    let message = "Another document with this partition key has the same value of a unique key";
    Error::new(StatusCode::CONFLICT, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_may_have_applied_never_gets_a_status_that_is_retried() {
        let status = |code: Code| Error::from(code.error("")).status.as_u16();
        assert_eq!(status(Code::OUTCOME_UNKNOWN), 408);
        assert_eq!([Code::UNAVAILABLE, Code::OVERLOADED].map(status), [503, 429]);
    }
}
