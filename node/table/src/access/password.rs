//! MySQL's native password, which is the only kind that OBKV clients can prove.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha1::{Digest, Sha1};
use subtle::ConstantTimeEq;

use crate::{Code, Result};

type Hash = [u8; 20];

/// SHA-1 of the password's SHA-1. It can check a login, and cannot make one.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verifier(Hash);

/// What a client offers in place of its password.
#[derive(Clone, Copy)]
pub enum Proof<'a> {
    /// An empty response claims that there is no password.
    Answer {
        challenge: &'a [u8],
        response: &'a [u8],
    },
    Password(&'a [u8]),
}

impl Verifier {
    /// The empty password is none.
    pub fn of(password: &[u8]) -> Option<Self> {
        (!password.is_empty()).then(|| Self(sha1(&[&sha1(&[password])])))
    }

    /// Takes one as MySQL prints it: `*` and 40 hexadecimal digits, or nothing.
    pub fn parse(text: &str) -> Result<Option<Self>> {
        let parse = || {
            let digits = text.strip_prefix('*')?.chars().map(|digit| digit.to_digit(16));
            let digits: [u32; 40] = digits.collect::<Option<Vec<_>>>()?.try_into().ok()?;
            Some(Self(std::array::from_fn(|at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8)))
        };
        match parse() {
            None if !text.is_empty() => Err(Code::BAD_PASSWORD_HASH
                .error("A password hash is '*' and 40 hexadecimal digits, as MySQL prints it")),
            parsed => Ok(parsed),
        }
    }
}

impl Proof<'_> {
    /// The response of a client that knows `password`.
    pub fn respond(challenge: &[u8], password: &[u8]) -> Vec<u8> {
        let masked = |it: Verifier| mask(&sha1(&[password]), challenge, &it).to_vec();
        Verifier::of(password).map(masked).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Answer { response: [], .. } | Self::Password([]))
    }

    pub fn satisfies(&self, verifier: Option<&Verifier>) -> bool {
        let Some(verifier) = verifier else { return self.is_empty() };
        let hashed = match *self {
            Self::Password(password) => sha1(&[password]),
            Self::Answer { challenge, response } => match response.try_into() {
                Ok(response) => mask(response, challenge, verifier),
                Err(_) => return false,
            },
        };
        sha1(&[&hashed]).ct_eq(&verifier.0).into()
    }
}

/// From the system, so that nobody can foresee them.
pub fn random_bytes<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| {
        Code::UNAVAILABLE.error(format!("The system gives no random numbers: {error}"))
    })?;
    Ok(bytes)
}

/// Is its own inverse.
fn mask(hash: &Hash, challenge: &[u8], verifier: &Verifier) -> Hash {
    let pad = sha1(&[challenge, &verifier.0]);
    std::array::from_fn(|at| hash[at] ^ pad[at])
}

fn sha1(parts: &[&[u8]]) -> Hash {
    parts.iter().fold(Sha1::new(), Sha1::chain_update).finalize().into()
}

/// A weak password can be guessed from its verifier, so no log may have it.
impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Verifier(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// MySQL's `PASSWORD('mypass')`.
    const HASH: &str = "*6C8989366EAF75BB670AD8EA7A7FC1176A95CEF4";

    #[test]
    fn a_verifier_is_mysqls() {
        assert_eq!(Verifier::parse(HASH), Ok(Verifier::of(b"mypass")));
        assert_eq!(Verifier::parse(""), Ok(None));
        for bad in [&HASH[1..], &HASH[..40], &HASH.replace('C', "é"), &HASH.replace("*6", "*+")] {
            assert!(Verifier::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn only_the_password_answers_its_challenge() {
        let verifier = Verifier::of(b"mypass");
        let passes = |challenge: &[u8], response: &[u8]| {
            Proof::Answer { challenge, response }.satisfies(verifier.as_ref())
        };
        let response = Proof::respond(b"first", b"mypass");
        assert!(passes(b"first", &response));
        assert!(!passes(b"second", &response));
        assert!(!passes(b"first", &response[..19]));
        assert!(!passes(b"first", &Proof::respond(b"first", b"Mypass")));
        assert!(!passes(b"first", b""));
        assert!(!Proof::Password(b"mypass").satisfies(None));
        assert!(Proof::Password(b"mypass").satisfies(verifier.as_ref()));
    }
}
