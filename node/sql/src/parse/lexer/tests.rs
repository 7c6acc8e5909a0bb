use super::Token::*;
use super::*;

fn tokens(source: &[u8]) -> Vec<Token<'_>> {
    tokens_in(source, Syntax::default())
}

fn tokens_in(source: &[u8], syntax: Syntax) -> Vec<Token<'_>> {
    let mut lexer = Lexer::new(source, syntax);
    let mut tokens = Vec::new();
    loop {
        match lexer.next_token().0 {
            End => return tokens,
            Invalid(why) => return vec![Invalid(why)],
            token => tokens.push(token),
        }
    }
}

#[test]
fn strings_are_unescaped_and_joined() {
    assert_eq!(tokens(br#"'it''s\n' "a\"\%""#), [Text("it's\na\"\\%".into())]);
    assert_eq!(tokens(br"`a``b\`"), [Name("a`b\\".into())]);
}

#[test]
fn raw_bytes_arrive_intact() {
    assert_eq!(tokens(b"'\xff\\0\xc3\\''"), [Binary(b"\xff\0\xc3'".to_vec())]);
    assert_eq!(tokens(b"_binary 'ab'"), [Binary(b"ab".to_vec())]);
    assert_eq!(tokens(b"x'00fF' 0xabc"), [Hex(vec![0, 0xff]), Hex(vec![0xa, 0xbc])]);
    assert_eq!(tokens(b"b'100000010' 0b11"), [Hex(vec![1, 2]), Hex(vec![3])]);
}

#[test]
fn numbers_are_told_from_names() {
    let expected = [Number("1.5e-3"), Number(".5"), Word("1st"), Word("0xg"), Number("7")];
    assert_eq!(tokens(b"1.5e-3 .5 1st 0xg 7"), expected);
    assert_eq!(tokens(b"t.1e1"), [Word("t"), Symbol("."), Name("1e1".into())]);
}

#[test]
fn executable_comments_count_up_to_this_version() {
    let source = b"/*! a */ b /* c */ /*!50100 d*/ /*!80000 e */ /*M! f */ # g\n-- h\ni";
    assert_eq!(tokens(source), ["a", "b", "d", "i"].map(Word));
    assert_eq!(tokens(b"1--1"), [Number("1"), Symbol("-"), Symbol("-"), Number("1")]);
}

#[test]
fn what_is_left_open_is_invalid() {
    for source in ["'a", "'a\\", "`a", "/* a", "/*! a", "x'a'", "x'ab"] {
        assert!(matches!(tokens(source.as_bytes())[..], [Invalid(_)]), "{source}");
    }
}

#[test]
fn a_session_chooses_what_double_quotes_and_high_bytes_mean() {
    let ansi = Syntax { ansi_quotes: true, ..Syntax::default() };
    assert_eq!(tokens_in(br#"'a' "b""\""#, ansi), [Text("a".into()), Name("b\"\\".into())]);

    let latin1 = Syntax { is_latin1: true, ..Syntax::default() };
    let expected = [Name("é".into()), Text("€".into()), Binary(vec![0x80]), Text("é".into())];
    assert_eq!(tokens_in(b"\xe9 '\x80' _binary'\x80' _utf8'\xc3\xa9'", latin1), expected);
    assert_eq!(tokens(b"_latin1 0xe9"), [Text("é".into())]);
}
