//! How a value is written for people, and in JSON.

use std::borrow::Cow;
use std::fmt::Write;

use tabular::export::{Value, hex};

use crate::terminal::{harmless, replace_hazards};

/// No two values of a column look alike: text that could be mistaken is in quotes, with escapes.
pub fn for_people(value: Value<'_>) -> Cow<'_, str> {
    match value {
        Value::Null => "NULL".into(),
        Value::Number(digits) => harmless(digits),
        Value::Bytes(bytes) => hex(bytes).into(),
        Value::Text(text) => {
            let is_plain = text != "NULL"
                && !text.starts_with(['\'', ' '])
                && !text.ends_with(' ')
                && harmless(text) == text;
            if is_plain {
                return text.into();
            }
            format!("'{}'", harmless(&text.replace('\\', r"\\").replace('\'', "''"))).into()
        }
    }
}

/// An object on one line. The objects and arrays of a JSON column are nested in it.
pub fn json_object<'v>(members: impl Iterator<Item = (&'v str, Value<'v>, bool)>) -> String {
    let string = |text: &str| serde_json::Value::from(text).to_string();
    let mut object = String::from("{");
    for (position, (name, value, is_json)) in members.enumerate() {
        let value = match value {
            Value::Null => "null".into(),
            Value::Number(digits) => digits.into(),
            Value::Bytes(bytes) => string(&hex(bytes)),
            // In valid JSON these can only be between tokens.
            Value::Text(text) if is_json && text.trim_start().starts_with(['{', '[']) => {
                text.replace(['\n', '\r', '\t'], " ")
            }
            Value::Text(text) => string(text),
        };
        _ = write!(object, "{}{}:{value}", if position > 0 { "," } else { "" }, string(name));
    }
    replace_hazards(&(object + "}"), ' ', |c| format!("\\u{:04x}", u32::from(c))).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_that_could_be_mistaken_or_do_harm_is_quoted() {
        let cases = [
            (r"C:\new it's", r"C:\new it's"),
            ("NULL", "'NULL'"),
            ("'NULL'", "'''NULL'''"),
            ("a ", "'a '"),
            ("\x1b[2J\\\t\u{9b}\u{202e}", r"'\u{1b}[2J\\\t\u{9b}\u{202e}'"),
        ];
        for (text, shown) in cases {
            assert_eq!(for_people(Value::Text(text)), shown);
        }
    }

    #[test]
    fn json_keeps_types_and_escapes_what_a_terminal_would_obey() {
        let members = [
            ("n", Value::Number("1.50"), false),
            ("t", Value::Text("[\n\u{9b}"), false),
            ("j", Value::Text("[1,\n2]"), true),
            ("s", Value::Text("null"), true),
            ("b", Value::Bytes(b"\xff"), false),
        ];
        let expected = r#"{"n":1.50,"t":"[\n\u009b","j":[1, 2],"s":"null","b":"0xFF"}"#;
        assert_eq!(json_object(members.into_iter()), expected);
    }
}
