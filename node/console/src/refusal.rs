//! A request that is not served, as a status and `{"error": "why"}`.

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName};
use table::Code;

pub type Result<T> = std::result::Result<T, Refusal>;

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    message: String,
    header: Option<(HeaderName, &'static str)>,
}

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), header: None }
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, message)
    }

    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, message)
    }

    pub fn crowded(message: &str) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, message)
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is no such page: the console is at /ui/")
    }

    pub fn wrong_method(allowed: &'static str) -> Self {
        let refusal = Self::new(StatusCode::METHOD_NOT_ALLOWED, format!("This takes {allowed}"));
        refusal.with(header::ALLOW, allowed)
    }

    pub fn with(self, name: HeaderName, value: &'static str) -> Self {
        Self { header: Some((name, value)), ..self }
    }
}

impl From<table::Error> for Refusal {
    fn from(error: table::Error) -> Self {
        let status = match error.code {
            Code::LOGIN_DENIED | Code::ACCOUNT_LOCKED => StatusCode::UNAUTHORIZED,
            Code::PRIVILEGE_NEEDED | Code::DATABASE_ACCESS_DENIED | Code::TABLE_ACCESS_DENIED => {
                StatusCode::FORBIDDEN
            }
            Code::UNAVAILABLE | Code::OVERLOADED | Code::OUTCOME_UNKNOWN | Code::STORAGE_FAILED => {
                StatusCode::SERVICE_UNAVAILABLE
            }
            _ => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error.message)
    }
}

impl From<Refusal> for HttpResponse {
    fn from(Refusal { status, message, header }: Refusal) -> Self {
        let mut response = HttpResponse::build(status);
        header.map(|header| response.insert_header(header));
        response.json(serde_json::json!({ "error": message }))
    }
}
