//! The list of operators and functions.
//!
//! A line gives the number that log entries store, the names, the [signature](super::signature),
//! what computes the value, and what gives its type. SQL can call only the names in capitals.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::call::{Call, Eval};
use super::result_type::{self as is, Shape};
use super::strings::{self, encode, identifier, search};
use super::time::{self, fields, format, interval, scan, zones};
use super::{arithmetic, cast, json, like, logic, math, regexp};
use crate::value::ColumnType;

pub(super) struct Definition {
    pub names: &'static [&'static str],
    pub signature: &'static str,
    pub body: fn(&Call) -> Eval,
    pub result_type: fn(&Shape) -> ColumnType,
}

macro_rules! functions {
    ($($(#[$doc:meta])*
       $variant:ident = $number:literal, $names:expr, $signature:literal, $body:expr, $type:expr;
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function {
            $($(#[$doc])* $variant = $number,)*
        }

        impl Function {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            pub(super) fn numbered(number: u32) -> Option<Self> {
                match number { $($number => Some(Self::$variant),)* _ => None }
            }

            pub(super) fn definition(self) -> &'static Definition {
                match self {$(
                    Self::$variant => &Definition {
                        names: &$names, signature: $signature, body: $body, result_type: $type,
                    },
                )*}
            }
        }
    };
}

functions! {
    Equal = 1, ["="], "cc", |c| logic::holds(c, |it| it.is_eq()), is::integer;
    NotEqual = 2, ["<>"], "cc", |c| logic::holds(c, |it| it.is_ne()), is::integer;
    Less = 3, ["<"], "cc", |c| logic::holds(c, |it| it.is_lt()), is::integer;
    LessOrEqual = 4, ["<="], "cc", |c| logic::holds(c, |it| it.is_le()), is::integer;
    Greater = 5, [">"], "cc", |c| logic::holds(c, |it| it.is_gt()), is::integer;
    GreaterOrEqual = 6, [">="], "cc", |c| logic::holds(c, |it| it.is_ge()), is::integer;
    NullSafeEqual = 7, ["<=>"], "cc", logic::null_safe_equal, is::integer;
    /// The value, the low end and the high end.
    Between = 8, ["between"], "ccc", logic::between, is::integer;
    /// The subject, the pattern, and an escape character other than the backslash.
    Like = 9, ["like"], "ss|v", like::like, is::integer;
    IsNull = 10, ["ISNULL"], "v", |c| Ok(c.nullable(0)?.is_null().into()), is::integer;
    And = 11, ["and"], "|n*", |c| logic::connect(c, false), is::integer;
    Or = 12, ["or"], "|n*", |c| logic::connect(c, true), is::integer;
    Xor = 13, ["xor"], "nn", logic::xor, is::integer;
    Not = 14, ["not"], "n", logic::not, is::integer;

    /// Each condition followed by its result, and then the result for ELSE, if there is one.
    Case = 23, ["case"], "nr*", logic::case, is::branches;
    /// The same after a first operand, with values to compare it to in place of conditions.
    CaseOf = 24, ["case"], "ccr*", logic::case_of, is::branches;
    If = 25, ["IF"], "nrr", logic::case, is::branches;
    Coalesce = 26, ["COALESCE"], "r*", logic::coalesce, is::branches;
    IfNull = 27, ["IFNULL", "NVL"], "rr", logic::coalesce, is::branches;
    NullIf = 28, ["NULLIF"], "cc", logic::null_if, is::first;
    Greatest = 39, ["GREATEST"], "rr*", |c| logic::extreme(c, |it| it.is_gt()), is::branches;
    Least = 40, ["LEAST"], "rr*", |c| logic::extreme(c, |it| it.is_lt()), is::branches;
    Interval = 41, ["INTERVAL"], "nn*", logic::interval, is::integer;
    Field = 42, ["FIELD"], "cc*", logic::field, is::integer;

    Add = 15, ["+"], "nn", arithmetic::operate, is::operation;
    Subtract = 16, ["-"], "nn", arithmetic::operate, is::operation;
    Multiply = 17, ["*"], "nn", arithmetic::operate, is::operation;
    Divide = 18, ["/"], "nn", arithmetic::operate, is::operation;
    IntegerDivide = 19, ["div"], "nn", arithmetic::operate, is::operation;
    Modulo = 20, ["MOD"], "nn", arithmetic::operate, is::operation;
    Negate = 21, ["unary -"], "n", arithmetic::negate, is::negated;
    Abs = 22, ["ABS"], "n", arithmetic::abs, is::number;
    BitAnd = 43, ["&"], "nn", |c| Ok((c.bits(0)? & c.bits(1)?).into()), is::unsigned;
    BitOr = 44, ["|"], "nn", |c| Ok((c.bits(0)? | c.bits(1)?).into()), is::unsigned;
    BitXor = 45, ["^"], "nn", |c| Ok((c.bits(0)? ^ c.bits(1)?).into()), is::unsigned;
    BitNot = 46, ["~"], "n", |c| Ok((!c.bits(0)?).into()), is::unsigned;
    ShiftLeft = 47, ["<<"], "nn", |c| arithmetic::shift(c, u64::checked_shl), is::unsigned;
    ShiftRight = 48, [">>"], "nn", |c| arithmetic::shift(c, u64::checked_shr), is::unsigned;
    BitCount = 49, ["BIT_COUNT"], "n", arithmetic::bit_count, is::integer;

    Sign = 50, ["SIGN"], "n", math::sign, is::integer;
    Ceiling = 51, ["CEILING", "CEIL"], "n", math::round, is::rounded;
    Floor = 52, ["FLOOR"], "n", math::round, is::rounded;
    Round = 53, ["ROUND"], "n|n", math::round, is::rounded;
    Truncate = 54, ["TRUNCATE"], "nn", math::round, is::rounded;
    Sqrt = 55, ["SQRT"], "n", |c| math::unary(c, f64::sqrt), is::double;
    Pow = 56, ["POW", "POWER"], "nn", math::pow, is::double;
    Exp = 57, ["EXP"], "n", |c| math::unary(c, math::exp), is::double;
    Ln = 58, ["LN"], "n", |c| math::logarithm(c, math::ln), is::double;
    Log = 59, ["LOG"], "n|n", |c| math::logarithm(c, math::ln), is::double;
    Log2 = 60, ["LOG2"], "n", |c| math::logarithm(c, libm::log2), is::double;
    Log10 = 61, ["LOG10"], "n", |c| math::logarithm(c, libm::log10), is::double;
    Pi = 62, ["PI"], "", math::pi, is::double;
    Sin = 63, ["SIN"], "n", |c| math::unary(c, libm::sin), is::double;
    Cos = 64, ["COS"], "n", |c| math::unary(c, libm::cos), is::double;
    Tan = 65, ["TAN"], "n", |c| math::unary(c, libm::tan), is::double;
    Cot = 66, ["COT"], "n", |c| math::unary(c, |x| 1.0 / libm::tan(x)), is::double;
    Asin = 67, ["ASIN"], "n", |c| math::unary(c, libm::asin), is::double;
    Acos = 68, ["ACOS"], "n", |c| math::unary(c, libm::acos), is::double;
    Atan = 69, ["ATAN", "ATAN2"], "n|n", math::atan, is::double;
    Degrees = 70, ["DEGREES"], "n", |c| math::unary(c, f64::to_degrees), is::double;
    Radians = 71, ["RADIANS"], "n", |c| math::unary(c, f64::to_radians), is::double;
    Rand = 72, ["RAND"], "|n", math::rand, is::double;
    Format = 73, ["FORMAT"], "nn|v", math::format, is::text::<450>;

    ToSigned = 80, ["cast"], "n", cast::signed, is::integer;
    ToUnsigned = 81, ["cast"], "n", |c| Ok(c.bits(0)?.into()), is::unsigned;
    /// The value, the precision and the scale.
    ToDecimal = 82, ["cast"], "nvv", cast::decimal, is::declared_decimal;
    ToDouble = 83, ["cast"], "n", |c| math::unary(c, |x| x), is::double;
    ToFloat = 84, ["cast"], "n", cast::float, |_| ColumnType::Float;
    /// The value, and the most characters to keep.
    ToChar = 85, ["cast"], "v|v", cast::text, is::text_of::<1>;
    /// The value, and the number of bytes to cut or pad it to.
    ToBinary = 86, ["cast"], "v|v", cast::binary, is::bytes_of;
    ToYear = 87, ["cast"], "n", cast::year, |_| ColumnType::Year;
    /// The value, and the number of fractional digits.
    ToTime = 88, ["cast"], "vv", cast::time, |s| ColumnType::Time(s.fsp_given(1));
    /// The value, and the number of fractional digits.
    ToDateTime = 89, ["cast"], "dv", cast::date_time, |s| ColumnType::DateTime(s.fsp_given(1));
    ToJson = 90, ["cast"], "j", json::cast, is::json;
    /// The value, and the name of a collation.
    Collate = 91, ["collate"], "vv", cast::collate, is::collated;
    /// The value, and a literal of the type to widen it to. See [`Expr::widened`](super::Expr).
    Widen = 92, ["cast"], "rr", cast::widen, is::branches;
    Charset = 93, ["CHARSET"], "v", cast::charset_name, is::text::<64>;
    Collation = 94, ["COLLATION"], "v", cast::collation_name, is::text::<64>;

    Concat = 29, ["CONCAT"], "s*", strings::concat, is::string;
    Length = 30, ["LENGTH", "OCTET_LENGTH"], "v", strings::length::<1>, is::integer;
    CharLength = 31, ["CHAR_LENGTH", "CHARACTER_LENGTH"], "v", strings::char_length, is::integer;
    Lower = 33, ["LOWER", "LCASE"], "s", |c| strings::recase(c, char::to_lowercase), is::string;
    Upper = 34, ["UPPER", "UCASE"], "s", |c| strings::recase(c, char::to_uppercase), is::string;
    Repeat = 35, ["REPEAT"], "sn", strings::repeat, is::long_string;
    BitLength = 100, ["BIT_LENGTH"], "v", strings::length::<8>, is::integer;
    ConcatWs = 101, ["CONCAT_WS"], "ss*", strings::concat_ws, is::long_string;
    Left = 102, ["LEFT"], "sn", strings::left, is::string;
    Right = 103, ["RIGHT"], "sn", strings::right, is::string;
    Substring = 104, ["SUBSTRING", "SUBSTR", "MID"], "sn|n", strings::substring, is::string;
    /// The subject, and what to take off it in place of spaces.
    Trim = 105, ["TRIM"], "s|s", strings::trim, is::string;
    TrimStart = 106, ["LTRIM"], "s|s", strings::trim, is::string;
    TrimEnd = 107, ["RTRIM"], "s|s", strings::trim, is::string;
    PadStart = 108, ["LPAD"], "sns", strings::pad, is::long_string;
    PadEnd = 109, ["RPAD"], "sns", strings::pad, is::long_string;
    Space = 110, ["SPACE"], "n", strings::space, is::long_string;
    Reverse = 111, ["REVERSE"], "s", strings::reverse, is::string;
    Insert = 112, ["INSERT"], "snns", strings::insert, is::string;
    Elt = 113, ["ELT"], "ns*", strings::elt, is::string;
    MakeSet = 114, ["MAKE_SET"], "ns*", strings::make_set, is::long_string;
    Replace = 115, ["REPLACE"], "sss", search::replace, is::long_string;
    SubstringIndex = 116, ["SUBSTRING_INDEX"], "ssn", search::substring_index, is::string;
    Locate = 117, ["LOCATE"], "ss|n", |c| search::locate(c, [0, 1]), is::integer;
    Instr = 118, ["INSTR"], "ss", |c| search::locate(c, [1, 0]), is::integer;
    FindInSet = 119, ["FIND_IN_SET"], "ss", search::find_in_set, is::integer;
    Strcmp = 120, ["STRCMP"], "ss", search::strcmp, is::integer;
    RegexpLike = 121, ["REGEXP_LIKE"], "ss|v", regexp::like, is::integer;
    RegexpInstr = 122, ["REGEXP_INSTR"], "ss|nnnv", regexp::instr, is::integer;
    RegexpSubstr = 123, ["REGEXP_SUBSTR"], "ss|nnv", regexp::substr, is::string;
    RegexpReplace = 124, ["REGEXP_REPLACE"], "sss|nnv", regexp::replace, is::long_string;

    Hex = 32, ["HEX"], "v", encode::hex, is::text_of::<8>;
    Unhex = 130, ["UNHEX"], "v", encode::unhex, is::bytes_of;
    Ascii = 131, ["ASCII"], "v", encode::ascii, is::integer;
    Ord = 132, ["ORD"], "v", encode::ord, is::integer;
    Char = 133, ["CHAR"], "n*", encode::characters, |s| ColumnType::VarBinary(4 * s.count());
    Conv = 134, ["CONV"], "nnn", encode::conv, is::text::<65>;
    Bin = 135, ["BIN"], "n", |c| encode::rebase(c, 10, 2), is::text::<65>;
    Oct = 136, ["OCT"], "n", |c| encode::rebase(c, 10, 8), is::text::<65>;
    Quote = 137, ["QUOTE"], "s", encode::quote, is::long_string;
    ToBase64 = 138, ["TO_BASE64"], "v", encode::to_base64, is::text_of::<6>;
    FromBase64 = 139, ["FROM_BASE64"], "v", encode::from_base64, is::bytes_of;
    Crc32 = 140, ["CRC32"], "v", encode::crc32, is::unsigned;
    Md5 = 141, ["MD5"], "v", encode::digest::<md5::Md5>, is::text::<32>;
    Sha1 = 142, ["SHA1", "SHA"], "v", encode::digest::<sha1::Sha1>, is::text::<40>;
    Sha2 = 143, ["SHA2"], "vn", encode::sha2, is::text::<128>;
    Uuid = 144, ["UUID"], "", identifier::uuid, is::text::<36>;
    IsUuid = 145, ["IS_UUID"], "v", identifier::is_uuid, is::integer;
    UuidToBin = 146, ["UUID_TO_BIN"], "v|n", identifier::uuid_to_bin, is::bytes_of;
    BinToUuid = 147, ["BIN_TO_UUID"], "v|n", identifier::bin_to_uuid, is::text::<36>;
    InetAton = 148, ["INET_ATON"], "v", identifier::inet_aton, is::unsigned;
    InetNtoa = 149, ["INET_NTOA"], "n", identifier::inet_ntoa, is::text::<15>;
    Inet6Aton = 150, ["INET6_ATON"], "v", identifier::inet6_aton, |_| ColumnType::VarBinary(16);
    Inet6Ntoa = 151, ["INET6_NTOA"], "v", identifier::inet6_ntoa, is::text::<45>;
    IsIpv4 = 152, ["IS_IPV4"], "v", |c| identifier::is_address(c, true), is::integer;
    IsIpv6 = 153, ["IS_IPV6"], "v", |c| identifier::is_address(c, false), is::integer;

    /// The operand is the number of fractional digits.
    Now = 36, ["NOW", "CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP", "SYSDATE"], "|v",
        time::now, |s| ColumnType::DateTime(s.fsp_given(0));
    UtcTimestamp = 160, ["UTC_TIMESTAMP"], "|v", time::clock,
        |s| ColumnType::DateTime(s.fsp_given(0));
    CurDate = 161, ["CURDATE", "CURRENT_DATE"], "", time::clock, is::date;
    UtcDate = 162, ["UTC_DATE"], "", time::clock, is::date;
    CurTime = 163, ["CURTIME", "CURRENT_TIME"], "|v", time::clock,
        |s| ColumnType::Time(s.fsp_given(0));
    UtcTime = 164, ["UTC_TIME"], "|v", time::clock, |s| ColumnType::Time(s.fsp_given(0));
    UnixTimestamp = 37, ["UNIX_TIMESTAMP"], "|d", time::unix_timestamp, is::seconds;
    FromUnixTime = 38, ["FROM_UNIXTIME"], "n|v", time::from_unix_time, is::from_unix_time;
    Date = 165, ["DATE"], "d", time::date, is::date;
    Time = 166, ["TIME"], "v", time::time, is::time;
    Timestamp = 167, ["TIMESTAMP"], "d|v", time::timestamp, is::date_time;
    LastDay = 168, ["LAST_DAY"], "d", time::last_day, is::date;
    FromDays = 169, ["FROM_DAYS"], "n", time::from_days, is::date;
    MakeDate = 170, ["MAKEDATE"], "nn", time::make_date, is::date;
    MakeTime = 171, ["MAKETIME"], "nnn", time::make_time, |s| ColumnType::Time(s.fraction(2));
    SecToTime = 172, ["SEC_TO_TIME"], "n", time::sec_to_time, |s| ColumnType::Time(s.fraction(0));
    TimeToSec = 173, ["TIME_TO_SEC"], "v", time::time_to_sec, is::seconds;
    ConvertTz = 174, ["CONVERT_TZ"], "dvv", zones::convert, |s| ColumnType::DateTime(s.fsp(0));
    /// A zone's name, and its rules.
    ZoneRules = 175, ["zone"], "vv", |c| Ok(c.value(0)?.into_owned()), is::first;

    /// A time, an amount, and the number of an [`IntervalUnit`](super::IntervalUnit).
    DateAdd = 180, ["date_add"], "dnv", |c| interval::shift(c, 1), is::shifted;
    DateSub = 181, ["date_sub"], "dnv", |c| interval::shift(c, -1), is::shifted;
    AddTime = 182, ["ADDTIME"], "vv", |c| interval::add_time(c, 1), is::time_added;
    SubTime = 183, ["SUBTIME"], "vv", |c| interval::add_time(c, -1), is::time_added;
    DateDiff = 184, ["DATEDIFF"], "dd", interval::date_diff, is::integer;
    TimeDiff = 185, ["TIMEDIFF"], "vv", interval::time_diff, is::time;
    /// The start, the end, and the number of a unit.
    TimestampDiff = 186, ["timestampdiff"], "ddv", interval::timestamp_diff, is::integer;
    PeriodAdd = 187, ["PERIOD_ADD"], "nn", interval::period_add, is::integer;
    PeriodDiff = 188, ["PERIOD_DIFF"], "nn", interval::period_diff, is::integer;

    /// A time, and the number of a unit.
    Extract = 190, ["extract"], "dv", fields::extract, is::integer;
    Year = 191, ["YEAR"], "d", |c| fields::of_date(c, |it| it.year), is::integer;
    Quarter = 192, ["QUARTER"], "d", |c| fields::of_date(c, |it| it.quarter()), is::integer;
    Month = 193, ["MONTH"], "d", |c| fields::of_date(c, |it| it.month), is::integer;
    Day = 194, ["DAY", "DAYOFMONTH"], "d", |c| fields::of_date(c, |it| it.day), is::integer;
    Hour = 195, ["HOUR"], "v", |c| fields::of_time(c, |it| it.hour), is::integer;
    Minute = 196, ["MINUTE"], "v", |c| fields::of_time(c, |it| it.minute), is::integer;
    Second = 197, ["SECOND"], "v", |c| fields::of_time(c, |it| it.second), is::integer;
    Microsecond = 198, ["MICROSECOND"], "v", |c| fields::of_time(c, |it| it.micros), is::integer;
    Weekday = 199, ["WEEKDAY"], "d", |c| fields::of_day(c, |it| it.weekday()), is::integer;
    DayOfWeek = 200, ["DAYOFWEEK"], "d", |c| fields::of_day(c, |it| it.since_sunday() + 1),
        is::integer;
    DayOfYear = 201, ["DAYOFYEAR"], "d", |c| fields::of_day(c, |it| it.day_of_year()), is::integer;
    ToDays = 202, ["TO_DAYS"], "d", |c| fields::of_day(c, |it| it.days), is::integer;
    ToSeconds = 203, ["TO_SECONDS"], "d", |c| fields::of_day(c, |it| it.seconds()), is::integer;
    Week = 204, ["WEEK"], "d|n", fields::week, is::integer;
    WeekOfYear = 205, ["WEEKOFYEAR"], "d", |c| fields::of_day(c, |it| it.week(3).1), is::integer;
    YearWeek = 206, ["YEARWEEK"], "d|n", fields::year_week, is::integer;
    DayName = 207, ["DAYNAME"], "d", |c| format::spell(c, "%W"), is::text::<9>;
    MonthName = 208, ["MONTHNAME"], "d", |c| format::spell(c, "%M"), is::text::<9>;
    DateFormat = 209, ["DATE_FORMAT"], "dv", format::date_format, is::formatted;
    TimeFormat = 210, ["TIME_FORMAT"], "vv", format::time_format, is::formatted;
    /// `DATE`, `TIME` or `DATETIME`, and the name of a standard.
    GetFormat = 211, ["get_format"], "vv", format::get_format, is::text::<17>;
    StrToDate = 212, ["STR_TO_DATE"], "vv", scan::str_to_date, is::scanned;

    JsonValid = 300, ["JSON_VALID"], "v", json::valid, is::integer;
    JsonType = 301, ["JSON_TYPE"], "v", json::type_name, is::json_text;
    JsonDepth = 302, ["JSON_DEPTH"], "v", json::depth, is::integer;
    JsonLength = 303, ["JSON_LENGTH"], "v|v", json::length, is::integer;
    JsonKeys = 304, ["JSON_KEYS"], "v|v", json::keys, is::json;
    JsonExtract = 305, ["JSON_EXTRACT"], "vv*", json::extract, is::json;
    JsonValue = 306, ["JSON_VALUE"], "vv", json::scalar, is::json_text;
    JsonQuote = 307, ["JSON_QUOTE"], "v", json::quote, is::json_text;
    JsonUnquote = 308, ["JSON_UNQUOTE"], "v", json::unquote, is::json_text;
    JsonContains = 309, ["JSON_CONTAINS"], "vv|v", json::contains, is::integer;
    JsonContainsPath = 310, ["JSON_CONTAINS_PATH"], "vvv*", json::contains_path, is::integer;
    JsonOverlaps = 311, ["JSON_OVERLAPS"], "vv", json::overlaps, is::integer;
    MemberOf = 312, ["member of"], "jv", json::member_of, is::integer;
    JsonArray = 313, ["JSON_ARRAY"], "|j*", json::build::array, is::json;
    JsonObject = 314, ["JSON_OBJECT"], "|j*", json::build::object, is::json;
    JsonSet = 315, ["JSON_SET"], "vvj*", json::build::put, is::json;
    JsonInsert = 316, ["JSON_INSERT"], "vvj*", json::build::put, is::json;
    JsonReplace = 317, ["JSON_REPLACE"], "vvj*", json::build::put, is::json;
    JsonArrayAppend = 318, ["JSON_ARRAY_APPEND"], "vvj*", json::build::put, is::json;
    JsonRemove = 319, ["JSON_REMOVE"], "vv*", json::build::remove, is::json;
    JsonMergePatch = 320, ["JSON_MERGE_PATCH"], "vv*", json::build::merge_patch, is::json;
}

impl Function {
    /// Finds a function by its SQL name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Function>> = LazyLock::new(|| {
            let names = |&it: &Function| it.definition().names.iter().map(move |name| (*name, it));
            Function::ALL.iter().flat_map(names).collect()
        });
        BY_NAME.get(name.to_ascii_uppercase().as_str()).copied()
    }

    pub fn name(self) -> &'static str {
        self.definition().names[0]
    }

    /// Whether its work can far exceed the size of its operands. One that lengthens a string does,
    /// when it is nested.
    pub fn can_be_slow(self) -> bool {
        use Function::*;
        matches!(self, Repeat | Space | PadStart | PadEnd | Replace | ConcatWs | ToBinary)
            || matches!(self, Hex | Quote | ToBase64 | DateFormat | TimeFormat | Like)
            || matches!(self, RegexpLike | RegexpInstr | RegexpSubstr | RegexpReplace)
            || self as u32 >= JsonValid as u32
    }

    /// Whether a call with this many operands needs [`Context::now`](super::Context).
    pub fn reads_clock(self, operands: usize) -> bool {
        use Function::*;
        matches!(self, Now | UtcTimestamp | CurDate | UtcDate | CurTime | UtcTime)
            || self == UnixTimestamp && operands == 0
    }

    /// Whether a call with this many operands needs a [seed](super::Context::with_seed).
    pub fn is_random(self, operands: usize) -> bool {
        matches!(self, Self::Rand | Self::Uuid) && operands == 0
    }

    /// Whether its result is true or false, which JSON tells from 1 and 0.
    pub fn is_condition(self) -> bool {
        self as u32 <= Self::Not as u32 || matches!(self, Self::RegexpLike | Self::MemberOf)
    }
}
