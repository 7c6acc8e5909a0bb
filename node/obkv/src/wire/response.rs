//! What the server answers.

use super::encoding::{
    Blob, Decoded, Input, Malformed, Wire, numbered, put_counted, put_message, put_record, record,
    take_message,
};
use super::obj::Obj;
use super::request::{Entity, OperationType};

numbered! {
    /// OceanBase's own numbers, not MySQL's.
    ResultCode(i32) {
        SUCCESS = 0,
        INVALID_ARGUMENT = -4002,
        NOT_SUPPORTED = -4007,
        IO_ERROR = -4009,
        /// A write may have been applied, or may yet be.
        TIMEOUT = -4012,
        TOO_LARGE = -4019,
        SCHEMA_CHANGED = -4029,
        OVERLOADED = -4030,
        UNDECODABLE = -4034,
        NOT_LEADER = -4038,
        LOGIN_DENIED = -4043,
        BAD_CHECKSUM = -4103,
        TIME_OUT_OF_RANGE = -4157,
        DISK_FULL = -4184,
        OUT_OF_RANGE = -4224,
        NO_DEFAULT = -4227,
        NULL_NOT_ALLOWED = -4235,
        DUPLICATE_KEY = -5024,
        NO_PRIVILEGE = -5036,
        UNKNOWN_TENANT = -5160,
        UNKNOWN_DATABASE = -5162,
        DATA_TOO_LONG = -5167,
        /// The Java client would repeat -5019, the usual number for this, for five seconds.
        UNKNOWN_TABLE = -5200,
        UNKNOWN_COLUMN = -5217,
        UNKNOWN_INDEX = -5224,
        TOO_MANY_CONNECTIONS = -5271,
        CHECK_VIOLATED = -5693,
        WRONG_KEY_LENGTH = -10510,
        WRONG_TYPE = -10511,
        WRONG_COLLATION = -10512,
        BAD_RANGE = -10513,
        BAD_FILTER = -10514,
        CHECK_FAILED = -10518,
        UNKNOWN_SESSION = -10524,
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, thiserror::Error)]
#[error("{message} ({})", code.0)]
pub struct Status {
    pub code: ResultCode,
    pub message: String,
}

impl ResultCode {
    pub fn because(self, message: impl Into<String>) -> Status {
        Status { code: self, message: message.into() }
    }
}

/// As one operation's result has it.
impl Wire for Status {
    fn put(&self, out: &mut Vec<u8>) {
        put_record(out, |out| {
            let no_sql_state = "";
            self.code.put(out);
            put_message(out, no_sql_state);
            put_message(out, &self.message);
        });
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        input.record(|body| {
            let (code, _sql_state) = (body.take()?, take_message(body)?);
            Ok(Self { code, message: take_message(body)? })
        })
    }
}

/// A response's whole payload.
impl<T: Wire> Wire for Result<T, Status> {
    fn put(&self, out: &mut Vec<u8>) {
        let (success, no_warnings) = (Status::default(), 0_u64);
        let status = self.as_ref().err().unwrap_or(&success);
        put_record(out, |out| {
            status.code.put(out);
            put_message(out, &status.message);
            no_warnings.put(out);
        });
        self.iter().for_each(|result| result.put(out));
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        let status =
            input.record(|it| Ok(Status { code: it.take()?, message: take_message(it)? }))?;
        if status.code == ResultCode::SUCCESS { input.take().map(Ok) } else { Ok(Err(status)) }
    }
}

record! {
    Welcome {
        capabilities: i32,
        spare: (i32, i64),
        version: String,
        /// Each later request on the connection carries it.
        credential: Blob,
        tenant_id: u64,
        user_id: u64,
        database_id: u64,
    }
}

record! {
    OperationResult {
        status: Status,
        kind: OperationType,
        entity: Entity,
        affected_rows: u64,
    }
}

record! {
    BatchResult {
        results: Vec<OperationResult>,
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Obj>>,
}

impl Wire for Rows {
    fn put(&self, out: &mut Vec<u8>) {
        put_record(out, |out| {
            self.columns.put(out);
            (self.rows.len() as u64).put(out);
            put_counted(out, |out| self.rows.iter().flatten().for_each(|value| value.put(out)));
        });
    }

    fn take(input: &mut Input) -> Decoded<Self> {
        input.record(|body| {
            let (columns, (count, _bytes)): (Vec<String>, (u64, u64)) = body.take()?;
            let rows = body.items(count, |body| body.items(columns.len() as u64, Obj::take))?;
            Ok(Self { columns, rows })
        })
    }
}

record! {
    SessionResult {
        page: Rows,
        is_last: bool,
        session: u64,
    }
}

record! {
    MutationResult {
        affected_rows: u64,
        matched: Rows,
    }
}

impl From<Malformed> for Status {
    fn from(problem: Malformed) -> Self {
        let code = match problem {
            Malformed::UnknownType(_) => ResultCode::NOT_SUPPORTED,
            Malformed::TooManyItems => ResultCode::TOO_LARGE,
            _ => ResultCode::UNDECODABLE,
        };
        code.because(format!("The request cannot be read: {problem}"))
    }
}
