//! A statement without its values, for the log. Rows hold session ids and tokens.

use super::lexer::{Lexer, Syntax, Token};

const BYTES_MAX: usize = 512;
const TOKENS_MAX: usize = 256;

/// Each literal becomes `?`, and comments go.
pub fn outline(source: &[u8]) -> String {
    // Whatever is between double quotes may be a string.
    let (mut lexer, mut outline) = (Lexer::new(source, Syntax::default()), String::new());
    for _ in 0..TOKENS_MAX {
        let previous_end = lexer.offset();
        let (token, start) = lexer.next_token();
        let spelled = match token {
            Token::End => return outline,
            Token::Invalid(_) => break,
            Token::Number(_) | Token::Text(_) | Token::Binary(_) | Token::Hex(_) => b"?",
            _ => &source[start..lexer.offset()],
        };
        if outline.len() + spelled.len() > BYTES_MAX {
            break;
        }
        if start > previous_end && !outline.is_empty() {
            outline.push(' ');
        }
        outline += &String::from_utf8_lossy(spelled);
    }
    outline + " …"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_value_is_left_and_a_long_statement_is_cut() {
        let text = br#" /* 7 */ UPDATE `a b` SET n=n+1.5, s = "x" WHERE id IN ('it''s', 0x1f, _binary'z')"#;
        assert_eq!(outline(text), "UPDATE `a b` SET n=n+?, s = ? WHERE id IN (?, ?, ?)");
        assert_eq!(outline(b"SELECT 'cut off in the midd"), "SELECT …");
        let long = outline(format!("INSERT INTO t VALUES (1){}", ", (2)".repeat(1000)).as_bytes());
        assert!(long.len() < BYTES_MAX + 8 && long.ends_with('…'), "{long}");
    }
}
