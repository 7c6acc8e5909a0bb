//! Column types as OBKV clients know them, both in their requests and in their routes.

use super::temporal::in_calendar;
use super::{Collation, ColumnType, IntWidth, LobSize, Sign, ZERO_DATE};

impl ColumnType {
    /// OceanBase's numbers for the type and its collation. `None` unless every official client can
    /// carry it.
    pub fn obkv_type(self) -> Option<(u8, u8)> {
        let number = match self {
            Self::Int(width, sign) => {
                let signed = match width {
                    IntWidth::Tiny => 1,
                    IntWidth::Small => 2,
                    // The Rust client cannot read 3, which is MEDIUMINT.
                    IntWidth::Medium | IntWidth::Int => 4,
                    IntWidth::Big => 5,
                };
                if sign == Sign::Signed { signed } else { signed + 5 }
            }
            Self::Float => 11,
            Self::Double => 12,
            Self::DateTime(_) => 17,
            Self::Timestamp(_) => 18,
            Self::VarChar(..) | Self::VarBinary(_) => 22,
            Self::Char(..) | Self::Binary(_) => 23,
            Self::Text(size, _) | Self::Blob(size) => match size {
                LobSize::Tiny => 27,
                LobSize::Normal => 28,
                LobSize::Medium => 29,
                LobSize::Long => 30,
            },
            _ => return None,
        };
        Some((number, self.collation().map_or(Collation::BINARY_NUMBER, Collation::number)))
    }

    /// Whether a DATETIME or a TIMESTAMP may be made of `micros`, which a client sends as they are.
    pub fn has_time(micros: i64) -> bool {
        micros == ZERO_DATE || in_calendar(micros).is_some()
    }
}
