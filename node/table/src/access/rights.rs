//! The rights, under MySQL's names.

use std::fmt;
use std::ops::{BitAnd, BitOr, Sub};

use serde::{Deserialize, Serialize};

use crate::tablet::Verb;

/// A set. Its bits are stored, so each keeps its meaning.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rights(u16);

impl Rights {
    pub const NONE: Self = Self(0);
    pub const SELECT: Self = Self(1);
    pub const INSERT: Self = Self(1 << 1);
    pub const UPDATE: Self = Self(1 << 2);
    pub const DELETE: Self = Self(1 << 3);
    pub const CREATE: Self = Self(1 << 4);
    pub const DROP: Self = Self(1 << 5);
    pub const INDEX: Self = Self(1 << 6);
    pub const ALTER: Self = Self(1 << 7);
    pub const PROCESS: Self = Self(1 << 8);
    pub const SUPER: Self = Self(1 << 9);
    pub const CREATE_USER: Self = Self(1 << 10);
    pub const GRANT_OPTION: Self = Self(1 << 11);

    pub const WRITE: Self = Self::INSERT.and(Self::UPDATE).and(Self::DELETE);
    pub const DDL: Self = Self::CREATE.and(Self::DROP).and(Self::INDEX).and(Self::ALTER);
    pub const TENANT_ONLY: Self = Self::PROCESS.and(Self::CREATE_USER);
    pub const ADMIN: Self = Self::TENANT_ONLY.and(Self::SUPER).and(Self::GRANT_OPTION);
    pub const EVERY: Self = Self::SELECT.and(Self::WRITE).and(Self::DDL).and(Self::ADMIN);
    /// MySQL's `ALL PRIVILEGES`.
    pub const ALL: Self = Self(Self::EVERY.0 & !Self::GRANT_OPTION.0);

    /// Each single right. A name comes before any that it begins with.
    pub const NAMES: [(&str, Self); 12] = [
        ("SELECT", Self::SELECT),
        ("INSERT", Self::INSERT),
        ("UPDATE", Self::UPDATE),
        ("DELETE", Self::DELETE),
        ("CREATE USER", Self::CREATE_USER),
        ("CREATE", Self::CREATE),
        ("DROP", Self::DROP),
        ("INDEX", Self::INDEX),
        ("ALTER", Self::ALTER),
        ("PROCESS", Self::PROCESS),
        ("SUPER", Self::SUPER),
        ("GRANT OPTION", Self::GRANT_OPTION),
    ];

    const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    pub fn includes(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    pub fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }

    /// What a key-value operation needs: the same as the SQL statement that does its work.
    pub fn to(verb: Verb) -> Self {
        match verb {
            Verb::Get => Self::SELECT,
            Verb::Insert => Self::INSERT,
            Verb::Update => Self::UPDATE,
            Verb::Delete => Self::DELETE,
            Verb::Replace => Self::INSERT | Self::DELETE,
            Verb::InsertOrUpdate | Verb::Increment | Verb::Append => Self::INSERT | Self::UPDATE,
        }
    }
}

impl BitOr for Rights {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.and(other)
    }
}

impl BitAnd for Rights {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Rights {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl FromIterator<Self> for Rights {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::and)
    }
}

impl fmt::Display for Rights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let held = Self::NAMES.iter().filter(|(_, right)| self.includes(*right));
        let names = Vec::from_iter(held.map(|(name, _)| *name));
        f.write_str(&if names.is_empty() { "USAGE".to_owned() } else { names.join(", ") })
    }
}
