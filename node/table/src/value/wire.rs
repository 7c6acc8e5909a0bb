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
            Self::Decimal(number) => (Kind::decimal(number.serialize().to_vec().into()), 0),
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
        Ok(match value.kind {
            None => Self::Null,
            Some(Kind::int(number)) => Self::Int(number),
            Some(Kind::uint(number)) => Self::UInt(number),
            Some(Kind::decimal(bytes)) => {
                let bytes =
                    bytes[..].try_into().map_err(|_| StorageError::Undecodable("decimal".into()));
                Self::Decimal(Decimal::deserialize(bytes?))
            }
            Some(Kind::real(number)) => Self::Double(number),
            Some(Kind::general_ci_text(text)) => Self::Text(text, Collation::GeneralCi),
            Some(Kind::bin_text(text)) => Self::Text(text, Collation::Bin),
            Some(Kind::binary(bytes)) => Self::Bytes(bytes.to_vec()),
            Some(Kind::date_time(micros)) => Self::DateTime(micros, fsp),
            Some(Kind::timestamp(micros)) => Self::Timestamp(micros, fsp),
        })
    }
}
