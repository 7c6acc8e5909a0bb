//! The words that are not names.

use std::cmp::Ordering;

/// The reserved words of MySQL that matter to Ebb's grammar, in order. Any other may be a name.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "ALL", "AND", "AS", "ASC", "BETWEEN", "BINARY", "BY", "CASE", "CHECK", "COLLATE", "CONSTRAINT",
    "CREATE", "CROSS", "DEFAULT", "DELETE", "DESC", "DISTINCT", "DIV", "DROP", "ELSE", "EXCEPT",
    "EXISTS", "FALSE", "FOR", "FORCE", "FOREIGN", "FROM", "FULLTEXT", "GROUP", "HAVING", "IGNORE",
    "IN", "INDEX", "INNER", "INSERT", "INTERSECT", "INTERVAL", "INTO", "IS", "JOIN", "KEY", "LEFT",
    "LIKE", "LIMIT", "LOCK", "NATURAL", "NOT", "NULL", "ON", "OR", "ORDER", "OVER", "PARTITION",
    "PRIMARY", "REFERENCES", "REGEXP", "RETURNING", "RIGHT", "RLIKE", "SELECT", "SET", "SPATIAL",
    "STRAIGHT_JOIN", "TABLE", "THEN", "TRUE", "UNION", "UNIQUE", "UPDATE", "USE", "USING",
    "VALUES", "WHEN", "WHERE", "WINDOW", "WITH", "XOR",
];

pub fn is_reserved(word: &str) -> bool {
    let compare = |reserved: &&str| -> Ordering {
        reserved.bytes().cmp(word.bytes().map(|byte| byte.to_ascii_uppercase()))
    };
    RESERVED.binary_search_by(compare).is_ok()
}

/// The feature that Ebb lacks, if finding this word out of place shows that one was meant.
pub fn missing_feature(word: &str) -> Option<&'static str> {
    Some(match word.to_ascii_uppercase().as_str() {
        "JOIN" | "INNER" | "CROSS" | "LEFT" | "RIGHT" | "NATURAL" | "STRAIGHT_JOIN" => "joins",
        "SELECT" | "EXISTS" => "subqueries",
        "UNION" | "INTERSECT" | "EXCEPT" => "UNION, INTERSECT and EXCEPT",
        "WITH" => "WITH",
        "OVER" | "WINDOW" => "window functions",
        "FOR" | "LOCK" => "locking reads (FOR UPDATE, LOCK IN SHARE MODE)",
        "INTO" => "SELECT INTO",
        "RETURNING" => "RETURNING",
        "USE" | "FORCE" => "index hints",
        "IGNORE" => "IGNORE here",
        "USING" => "USING",
        "REGEXP" | "RLIKE" => "regular expressions",
        "COLLATE" => "COLLATE in an expression",
        "BINARY" => "BINARY",
        "INDEX" | "FULLTEXT" | "SPATIAL" => "secondary indexes",
        "UNIQUE" => "UNIQUE keys",
        "FOREIGN" | "REFERENCES" => "foreign keys",
        "CHECK" => "CHECK constraints",
        "AUTO_INCREMENT" => "AUTO_INCREMENT",
        "GENERATED" => "generated columns",
        "ZEROFILL" => "ZEROFILL",
        "SUBPARTITION" => "subpartitions",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reserved_word_is_found_in_any_case() {
        assert!(RESERVED.iter().all(|word| is_reserved(&word.to_lowercase())));
        assert!(!is_reserved("value"));
    }
}
