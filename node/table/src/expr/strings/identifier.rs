//! UUIDs and IP addresses, as text and as bytes.

use std::net::{IpAddr, Ipv4Addr};

use super::encode::{from_hex, to_hex};
use crate::expr::call::{Call, Eval, Stop};
use crate::value::Value;

type Uuid = [u8; 16];

/// Where the dashes go.
const UUID_DASHES: [usize; 4] = [8, 13, 18, 23];

/// Of version 4, which needs no clock and no address.
pub(in crate::expr) fn uuid(call: &Call) -> Eval {
    let mut uuid = call.scope.context.random().to_be_bytes();
    uuid[6] = uuid[6] & 0x0f | 0x40;
    uuid[8] = uuid[8] & 0x3f | 0x80;
    Ok(format_uuid(uuid).into())
}

fn format_uuid(uuid: Uuid) -> String {
    let mut text = to_hex(&uuid);
    UUID_DASHES.into_iter().for_each(|at| text.insert(at, '-'));
    text
}

/// Takes the digits alone, with dashes, or with dashes and braces.
fn parse_uuid(text: &[u8]) -> Option<Uuid> {
    let mut digits = match text {
        [b'{', inner @ .., b'}'] if inner.len() == 36 => inner.to_vec(),
        _ => text.to_vec(),
    };
    if digits.len() == 36 && UUID_DASHES.iter().all(|&at| digits[at] == b'-') {
        digits.retain(|&digit| digit != b'-');
    }
    from_hex(&digits).filter(|_| digits.len() == 32)?.try_into().ok()
}

pub(in crate::expr) fn is_uuid(call: &Call) -> Eval {
    Ok(parse_uuid(&call.bytes(0)?).is_some().into())
}

/// Whether the time's high bits are to come first, so that UUIDs of version 1 sort by age.
fn swaps(call: &Call) -> Eval<bool> {
    Ok(call.has(1) && call.truth(1)? == Some(true))
}

fn malformed(call: &Call, bytes: &[u8]) -> crate::Error {
    call.bad_value("string", &Value::Bytes(bytes.to_vec()))
}

pub(in crate::expr) fn uuid_to_bin(call: &Call) -> Eval {
    let text = call.bytes(0)?;
    let mut uuid = parse_uuid(&text).ok_or_else(|| malformed(call, &text))?;
    if swaps(call)? {
        uuid[..8].rotate_left(4);
        uuid[..4].rotate_left(2);
    }
    Ok(Value::Bytes(uuid.into()))
}

pub(in crate::expr) fn bin_to_uuid(call: &Call) -> Eval {
    let bytes = call.bytes(0)?;
    let mut uuid = Uuid::try_from(&*bytes).map_err(|_| malformed(call, &bytes))?;
    if swaps(call)? {
        uuid[..4].rotate_left(2);
        uuid[..8].rotate_left(4);
    }
    Ok(format_uuid(uuid).into())
}

/// Also takes the short forms, in which `127.1` is `127.0.0.1`.
pub(in crate::expr) fn inet_aton(call: &Call) -> Eval {
    let text = call.text(0)?;
    let parts: Option<Vec<u8>> = text.splitn(4, '.').map(|part| part.parse().ok()).collect();
    let Some([leading @ .., last]) = parts.as_deref() else {
        return Err(call.refuse(malformed(call, text.as_bytes())));
    };
    let mut octets = [0, 0, 0, *last];
    octets[..leading.len()].copy_from_slice(leading);
    Ok(Value::UInt(u32::from_be_bytes(octets).into()))
}

pub(in crate::expr) fn inet_ntoa(call: &Call) -> Eval {
    let number = call.integer(0)?;
    let refusal = |_| call.refuse(call.bad_value("integer", &number.into()));
    Ok(Ipv4Addr::from_bits(number.try_into().map_err(refusal)?).to_string().into())
}

pub(in crate::expr) fn inet6_aton(call: &Call) -> Eval {
    let text = call.text(0)?;
    match text.parse() {
        Ok(IpAddr::V4(address)) => Ok(Value::Bytes(address.octets().into())),
        Ok(IpAddr::V6(address)) => Ok(Value::Bytes(address.octets().into())),
        Err(_) => Err(call.refuse(malformed(call, text.as_bytes()))),
    }
}

pub(in crate::expr) fn inet6_ntoa(call: &Call) -> Eval {
    let Value::Bytes(bytes) = &*call.value(0)? else { return Err(Stop::Null) };
    let short = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let address = short.or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
    Ok(address.map_err(|_| call.refuse(malformed(call, bytes)))?.to_string().into())
}

pub(in crate::expr) fn is_address(call: &Call, of_version_4: bool) -> Eval {
    Ok(call.text(0)?.parse().is_ok_and(|it: IpAddr| it.is_ipv4() == of_version_4).into())
}
