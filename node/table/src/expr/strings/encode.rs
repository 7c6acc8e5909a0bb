//! Other spellings of bytes and numbers, and their hashes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::Digest;

use crate::Code;
use crate::expr::call::{Call, Eval, Stop, optional};
use crate::value::Value;

const BASE64_LINE_CHARS: usize = 76;

pub(super) fn to_hex(bytes: &[u8]) -> String {
    let digit = |nibble: u8| char::from(b"0123456789abcdef"[usize::from(nibble)]);
    bytes.iter().flat_map(|byte| [digit(byte >> 4), digit(byte & 15)]).collect()
}

/// An odd digit out is the first.
pub fn from_hex(digits: &[u8]) -> Option<Vec<u8>> {
    let add_digit = |byte: u8, &digit: &u8| Some(byte << 4 | char::from(digit).to_digit(16)? as u8);
    digits.rchunks(2).rev().map(|pair| pair.iter().try_fold(0, add_digit)).collect()
}

pub(in crate::expr) fn hex(call: &Call) -> Eval {
    let value = call.value(0)?;
    if value.is_number() {
        let bits = call.whole(&value)?.clamp(i64::MIN.into(), u64::MAX.into()) as u64;
        return Ok(format!("{bits:X}").into());
    }
    let bytes = value.to_bytes(call.zone()).ok_or(Stop::Null)?;
    call.reserve(bytes.len() * 2)?;
    Ok(to_hex(&bytes).to_ascii_uppercase().into())
}

pub(in crate::expr) fn unhex(call: &Call) -> Eval {
    let digits = call.bytes(0)?;
    let refusal = || call.refuse(call.bad_value("string", &Value::Bytes(digits.to_vec())));
    from_hex(&digits).map(Value::Bytes).ok_or_else(refusal)
}

pub(in crate::expr) fn ascii(call: &Call) -> Eval {
    Ok(Value::Int(call.bytes(0)?.first().map_or(0, |&byte| byte.into())))
}

/// The bytes of the first character, as one number.
pub(in crate::expr) fn ord(call: &Call) -> Eval {
    let string = call.string(0)?;
    let first = string.result(&string[..string.offset(1)]);
    let bytes = first.to_bytes(call.zone()).ok_or(Stop::Null)?;
    Ok(Value::Int(bytes.iter().fold(0, |code, &byte| code << 8 | i64::from(byte))))
}

/// `CHAR`: the bytes of each number, without leading zeros.
pub(in crate::expr) fn characters(call: &Call) -> Eval {
    let mut bytes = Vec::new();
    for code in (0..call.count()).filter_map(|at| optional(call.bits(at)).transpose()) {
        let code = code? as u32;
        bytes.extend(&code.to_be_bytes()[(code.leading_zeros() as usize / 8).min(3)..]);
    }
    Ok(Value::Bytes(bytes))
}

pub(in crate::expr) fn conv(call: &Call) -> Eval {
    rebase(call, call.integer(1)?, call.integer(2)?)
}

/// In a negative base, a number is signed.
pub(in crate::expr) fn rebase(call: &Call, from: i64, to: i64) -> Eval {
    let radix = |base: i64| u32::try_from(base.abs()).ok().filter(|it| (2..=36).contains(it));
    let (from_radix, to_radix) = radix(from).zip(radix(to)).ok_or(Stop::Null)?;
    let text = Some(call.text(0)?).filter(|text| !text.is_empty()).ok_or(Stop::Null)?;
    let text = text.trim_ascii_start();
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).chars();
    let add =
        |sum: i128, digit: u32| (sum * i128::from(from_radix) + i128::from(digit)).min(1 << 64);
    let magnitude = digits.map_while(|digit| digit.to_digit(from_radix)).fold(0, add);
    let number = if text.starts_with('-') { -magnitude } else { magnitude };
    let bits = match from {
        ..0 => number.clamp(i64::MIN.into(), i64::MAX.into()) as u64,
        _ if magnitude > u64::MAX.into() => u64::MAX,
        _ => number as u64,
    };
    let is_negative = to < 0 && bits.cast_signed() < 0;
    let (first, radix) =
        (if is_negative { bits.wrapping_neg() } else { bits }, u64::from(to_radix));
    let rests = std::iter::successors(Some(first), |rest| Some(rest / radix).filter(|&it| it > 0));
    let digits = rests.filter_map(|rest| char::from_digit((rest % radix) as u32, to_radix));
    let backward: Vec<_> = digits.chain(is_negative.then_some('-')).collect();
    Ok(String::from_iter(backward.iter().rev()).to_ascii_uppercase().into())
}

pub(in crate::expr) fn quote(call: &Call) -> Eval {
    let Some(string) = optional(call.string(0))? else { return Ok("NULL".into()) };
    let mut quoted = String::from('\'');
    for character in string.chars() {
        match character {
            '\\' | '\'' => quoted.extend(['\\', character]),
            '\0' => quoted.push_str("\\0"),
            '\x1a' => quoted.push_str("\\Z"),
            _ => quoted.push(character),
        }
    }
    quoted.push('\'');
    call.reserve(string.size_of(&quoted))?;
    Ok(string.result(quoted))
}

pub(in crate::expr) fn to_base64(call: &Call) -> Eval {
    let bytes = call.bytes(0)?;
    let lines = bytes.chunks(BASE64_LINE_CHARS / 4 * 3).map(|line| BASE64_STANDARD.encode(line));
    let encoded = Vec::from_iter(lines).join("\n");
    call.reserve(encoded.len())?;
    Ok(encoded.into())
}

pub(in crate::expr) fn from_base64(call: &Call) -> Eval {
    let mut encoded = call.bytes(0)?.into_owned();
    encoded.retain(|byte| !byte.is_ascii_whitespace());
    BASE64_STANDARD.decode(encoded).map(Value::Bytes).map_err(|_| Stop::Null)
}

pub(in crate::expr) fn crc32(call: &Call) -> Eval {
    Ok(Value::UInt(crc32fast::hash(&call.bytes(0)?).into()))
}

pub(in crate::expr) fn digest<D: Digest>(call: &Call) -> Eval {
    Ok(to_hex(&D::digest(call.bytes(0)?)).into())
}

pub(in crate::expr) fn sha2(call: &Call) -> Eval {
    match call.integer(1)? {
        224 => digest::<sha2::Sha224>(call),
        0 | 256 => digest::<sha2::Sha256>(call),
        384 => digest::<sha2::Sha384>(call),
        512 => digest::<sha2::Sha512>(call),
        _ => {
            Err(call
                .refuse(Code::BAD_FUNCTION_PARAMETERS.error("SHA2 has 224, 256, 384 or 512 bits")))
        }
    }
}
