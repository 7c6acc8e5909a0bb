//! The operators and functions, with their names and their numbers of operands.

use std::ops::RangeInclusive;

use crate::{Code, Error};

const ANY: usize = usize::MAX;

macro_rules! functions {
    ($($(#[$doc:meta])* $variant:ident = $number:literal, $names:expr, $arity:expr;)*) => {
        /// The numbers are stored in log entries.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function {
            $($(#[$doc])* $variant = $number,)*
        }

        impl Function {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            fn names(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &$names,)* }
            }

            pub(crate) fn arity(self) -> RangeInclusive<usize> {
                match self { $(Self::$variant => $arity,)* }
            }
        }
    };
}

functions! {
    Equal = 1, ["="], 2..=2;
    NotEqual = 2, ["<>"], 2..=2;
    Less = 3, ["<"], 2..=2;
    LessOrEqual = 4, ["<="], 2..=2;
    Greater = 5, [">"], 2..=2;
    GreaterOrEqual = 6, [">="], 2..=2;
    NullSafeEqual = 7, ["<=>"], 2..=2;
    /// The value, the low end and the high end.
    Between = 8, ["BETWEEN"], 3..=3;
    /// The subject, the pattern, and an escape character other than the backslash.
    Like = 9, ["LIKE"], 2..=3;
    IsNull = 10, ["ISNULL"], 1..=1;

    And = 11, ["AND"], 0..=ANY;
    Or = 12, ["OR"], 0..=ANY;
    Xor = 13, ["XOR"], 2..=2;
    Not = 14, ["NOT"], 1..=1;

    Add = 15, ["+"], 2..=2;
    Subtract = 16, ["-"], 2..=2;
    Multiply = 17, ["*"], 2..=2;
    Divide = 18, ["/"], 2..=2;
    IntegerDivide = 19, ["DIV"], 2..=2;
    Modulo = 20, ["MOD"], 2..=2;
    Negate = 21, ["unary -"], 1..=1;
    Abs = 22, ["ABS"], 1..=1;

    /// Each condition followed by its result, and then the result for ELSE, if there is one.
    Case = 23, ["CASE WHEN"], 2..=ANY;
    /// The same after a first operand, with values to compare it to in place of conditions.
    CaseOf = 24, ["CASE"], 3..=ANY;
    If = 25, ["IF"], 3..=3;
    Coalesce = 26, ["COALESCE"], 1..=ANY;
    IfNull = 27, ["IFNULL"], 2..=2;
    NullIf = 28, ["NULLIF"], 2..=2;

    Concat = 29, ["CONCAT"], 1..=ANY;
    Length = 30, ["LENGTH", "OCTET_LENGTH"], 1..=1;
    CharLength = 31, ["CHAR_LENGTH", "CHARACTER_LENGTH"], 1..=1;
    Hex = 32, ["HEX"], 1..=1;
    Lower = 33, ["LOWER", "LCASE"], 1..=1;
    Upper = 34, ["UPPER", "UCASE"], 1..=1;
    Repeat = 35, ["REPEAT"], 2..=2;

    /// The operand is the number of fractional digits.
    Now = 36, ["NOW", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP"], 0..=1;
    UnixTimestamp = 37, ["UNIX_TIMESTAMP"], 0..=1;
    FromUnixTime = 38, ["FROM_UNIXTIME"], 1..=1;
}

impl Function {
    /// Finds a function by its SQL name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let matches = |known: &&str| known.eq_ignore_ascii_case(name);
        Self::ALL.iter().copied().find(|function| function.names().iter().any(matches))
    }

    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// Whether its work can far exceed the size of its operands. HEX does, when it is nested.
    pub fn can_be_slow(self) -> bool {
        matches!(self, Self::Repeat | Self::Hex | Self::Like)
    }

    pub(super) fn wrong_arity(self) -> Error {
        let message = format!("Incorrect parameter count in the call to '{}'", self.name());
        Code::PARAMETER_COUNT.error(message)
    }
}
