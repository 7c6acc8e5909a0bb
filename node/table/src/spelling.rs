//! How SQL spells text, names and partitions.

pub fn quote_text(text: &str) -> String {
    let escapes = [("\\", "\\\\"), ("'", "''"), ("\0", "\\0"), ("\n", "\\n"), ("\r", "\\r")];
    let escaped = escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    format!("'{escaped}'")
}

pub fn quote_name(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

/// A partition cannot be given another.
pub fn partition_name(number: usize) -> String {
    format!("p{number}")
}
