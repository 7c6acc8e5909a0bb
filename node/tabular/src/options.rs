//! What a user can say about a file, where the file does not say it itself.

use clap::ValueEnum;
use encoding_rs::Encoding;

use crate::Lines;
use crate::text::encoding_named;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Reading the file (only needed where a message asks for one)")]
pub struct Options {
    /// What the file holds
    #[arg(long)]
    pub format: Option<Format>,
    /// Such as windows-1252, utf-16le, gbk or shift_jis
    #[arg(long, value_parser = encoding_named)]
    pub encoding: Option<&'static Encoding>,
    /// What stands between fields: one character, or `tab`
    #[arg(long, value_parser = separator)]
    pub separator: Option<u8>,
    /// The column for each field of a file without a header; `-` skips a field
    #[arg(long, value_name = "NAMES", value_delimiter = ',', allow_hyphen_values = true)]
    pub columns: Option<Vec<String>>,
    /// Leave out this column of the file
    #[arg(long, value_name = "NAME")]
    pub skip_column: Vec<String>,
    /// Pass over this many lines before the header, or before the rows if --columns is given
    #[arg(long, value_name = "N")]
    pub skip_lines: Option<u64>,
    /// Load only the rows that start on these lines, such as 2-500,900-
    #[arg(long, value_name = "RANGES", allow_hyphen_values = true)]
    pub lines: Option<Lines>,
    /// How to read 03/04/2025
    #[arg(long)]
    pub date_order: Option<DateOrder>,
    /// How to read a number in a column of dates
    #[arg(long)]
    pub date_numbers: Option<DateNumbers>,
    /// Which instant a TIMESTAMP means in the hour that repeats when clocks go back
    #[arg(long)]
    pub repeated_hour: Option<RepeatedHour>,
    /// How to read \t, \n and \\
    #[arg(long)]
    pub backslashes: Option<Backslashes>,
    /// How to read 1,234 and 1.234
    #[arg(long)]
    pub decimal_mark: Option<DecimalMark>,
    /// How to read 0x41 in a binary column
    #[arg(long)]
    pub binary: Option<BinarySpelling>,
    /// Take this for NULL, in place of the usual spellings; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Vec<String>,
    /// Take 1.23E+17 as it is, though a spreadsheet may have dropped digits from it
    #[arg(long)]
    pub allow_exponents: bool,
    /// Allow rows to lack fields at the end, or to have spare empty ones
    #[arg(long)]
    pub ragged: bool,
    /// Take a double quote for an ordinary character
    #[arg(long)]
    pub no_quotes: bool,
    /// Keep the spaces around text, and an apostrophe before a formula
    #[arg(long)]
    pub verbatim: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[value(alias = "tsv")]
    Csv,
    /// An object to a line, or an array of objects
    #[value(alias = "jsonl")]
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DateOrder {
    Dmy,
    Mdy,
    Ymd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DateNumbers {
    /// Seconds since 1970
    Unix,
    /// Milliseconds since 1970
    UnixMs,
    /// Days since 1900, as a spreadsheet counts them
    Excel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum DecimalMark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum BinarySpelling {
    Hex,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum RepeatedHour {
    Earlier,
    Later,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Backslashes {
    /// As `mariadb --batch`, INTO OUTFILE and PostgreSQL's COPY write them
    Escape,
    /// As ordinary characters
    Literal,
}

fn separator(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"tab" | br"\t" => Ok(b'\t'),
        &[byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => Err("it must be `tab`, or one ASCII character other than a quote".into()),
    }
}
