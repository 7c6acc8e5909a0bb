//! Values in protobuf, for log entries and forwarded reads.

use bytes::Bytes;
use raftstore::StorageError;

use super::{Collation, Decimal, FSP_MAX, Value};
use crate::proto::expr as pb;
use crate::proto::expr::Value_oneof_kind as Kind;

impl Value {
    pub(crate) fn to_proto(&self) -> pb::Value {
        let (kind, fsp) = match self {
            Self::Null => return pb::Value::default(),
            Self::Int(number) => (Kind::int(*number), 0),
            Self::UInt(number) => (Kind::uint(*number), 0),
            Self::Decimal(number) => (Kind::decimal(number.to_bytes().into()), 0),
            Self::Float(number) => (Kind::single(*number), 0),
            Self::Json(text) => (Kind::json(text.clone()), 0),
            Self::Date(micros) => (Kind::date(*micros), 0),
            Self::Time(micros, fsp) => (Kind::time(*micros), *fsp),
            Self::Enum(text, collation, index) => {
                let text = Self::Text(text.clone(), *collation).to_proto();
                return pb::Value { member: u32::from(*index) + 1, ..text };
            }
            Self::Double(number) => (Kind::real(*number), 0),
            Self::Text(text, Collation::GeneralCi) => (Kind::general_ci_text(text.clone()), 0),
            Self::Text(text, Collation::Bin) => (Kind::bin_text(text.clone()), 0),
            Self::Bytes(bytes) => (Kind::binary(Bytes::copy_from_slice(bytes)), 0),
            Self::DateTime(micros, fsp) => (Kind::date_time(*micros), *fsp),
            Self::Timestamp(micros, fsp) => (Kind::timestamp(*micros), *fsp),
        };
        pb::Value { kind: Some(kind), fsp: fsp.into(), ..Default::default() }
    }

    pub(crate) fn from_proto(value: pb::Value) -> Result<Self, StorageError> {
        let fsp = value.fsp.min(FSP_MAX.into()) as u8;
        let string = |text, collation| match value.member.checked_sub(1) {
            Some(index) => Self::Enum(text, collation, index as u16),
            None => Self::Text(text, collation),
        };
        Ok(match value.kind {
            None => Self::Null,
            Some(Kind::int(number)) => Self::Int(number),
            Some(Kind::uint(number)) => Self::UInt(number),
            Some(Kind::decimal(bytes)) => Decimal::from_bytes(&bytes)
                .ok_or_else(|| StorageError::Undecodable("decimal".into()))?
                .into(),
            Some(Kind::single(number)) => Self::Float(number),
            Some(Kind::json(text)) => Self::Json(text),
            Some(Kind::date(micros)) => Self::Date(micros),
            Some(Kind::time(micros)) => Self::Time(micros, fsp),
            Some(Kind::real(number)) => Self::Double(number),
            Some(Kind::general_ci_text(text)) => string(text, Collation::GeneralCi),
            Some(Kind::bin_text(text)) => string(text, Collation::Bin),
            Some(Kind::binary(bytes)) => Self::Bytes(bytes.to_vec()),
            Some(Kind::date_time(micros)) => Self::DateTime(micros, fsp),
            Some(Kind::timestamp(micros)) => Self::Timestamp(micros, fsp),
        })
    }
}
