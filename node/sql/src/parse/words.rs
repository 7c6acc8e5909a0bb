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
        "USE" | "FORCE" => "index hints here",
        "IGNORE" => "IGNORE here",
        "USING" => "USING",
        "FULLTEXT" | "SPATIAL" => "FULLTEXT and SPATIAL indexes",
        "FOREIGN" | "REFERENCES" => "foreign keys",
        "GENERATED" => "generated columns",
        "ZEROFILL" => "ZEROFILL",
        "SUBPARTITION" => "subpartitions",
        _ => return None,
    })
}

/// The same for a function, whose name is in capitals. `None` if MySQL has no such function.
pub fn missing_function(name: &str) -> Option<String> {
    let feature = match name {
        "CUME_DIST" | "DENSE_RANK" | "FIRST_VALUE" | "LAG" | "LAST_VALUE" | "LEAD"
        | "NTH_VALUE" | "NTILE" | "PERCENT_RANK" | "RANK" | "ROW_NUMBER" => "window functions",
        "MATCH" => "full-text search",
        _ if name == "POINT" || name.starts_with("ST_") => "geometry",
        _ => return MISSING_FUNCTIONS.contains(&name).then(|| format!("the function {name}")),
    };
    Some(feature.to_owned())
}

#[rustfmt::skip]
const MISSING_FUNCTIONS: &[&str] = &[
    "AES_DECRYPT", "AES_ENCRYPT", "BENCHMARK", "COERCIBILITY", "COMPRESS", "CURRENT_ROLE",
    "EXPORT_SET", "EXTRACTVALUE", "FORMAT_BYTES", "GET_LOCK", "GROUPING", "IS_FREE_LOCK",
    "IS_IPV4_COMPAT", "IS_IPV4_MAPPED", "IS_USED_LOCK", "JSON_ARRAYAGG", "JSON_ARRAY_INSERT",
    "JSON_MERGE", "JSON_MERGE_PRESERVE", "JSON_OBJECTAGG", "JSON_PRETTY", "JSON_SCHEMA_VALID",
    "JSON_SEARCH", "JSON_STORAGE_FREE", "JSON_STORAGE_SIZE", "JSON_TABLE", "LOAD_FILE",
    "NAME_CONST", "PASSWORD", "RANDOM_BYTES", "RELEASE_ALL_LOCKS", "RELEASE_LOCK", "SLEEP",
    "SOUNDEX", "UNCOMPRESS", "UNCOMPRESSED_LENGTH", "UPDATEXML", "UUID_SHORT", "WEIGHT_STRING",
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_reserved_word_is_found_in_any_case() {
        assert!(RESERVED.iter().all(|word| is_reserved(&word.to_lowercase())));
        assert!(!is_reserved("value"));
    }
}
