//! MySQL's expression grammar, as sqlparser needs to be told it.
//!
//! sqlparser's own MySQL dialect ranks operators as PostgreSQL does, and takes many words that
//! MySQL allows as names for the keywords of other databases. This one knows only MySQL's
//! operators, and [`token_for`] shows it only the keywords that they need.

use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token as SqlToken, Word};

use super::lexer::Token;
use super::words::is_reserved;

#[derive(Debug)]
pub struct MySqlExpressions;

const OR: u8 = 10;
const XOR: u8 = 15;
const AND: u8 = 20;
const NOT: u8 = 30;
const COMPARISON: u8 = 40;
const PREDICATE: u8 = 50;
const BITWISE: u8 = 60;
const SUM: u8 = 70;
const PRODUCT: u8 = 80;

impl Dialect for MySqlExpressions {
    // These two are for sqlparser's tokenizer, which does not run.
    fn is_identifier_start(&self, _: char) -> bool {
        false
    }

    fn is_identifier_part(&self, _: char) -> bool {
        false
    }

    fn require_interval_qualifier(&self) -> bool {
        true
    }

    /// A CASE or NOT that fails to parse is not tried again as a name.
    fn is_reserved_for_identifier(&self, _: Keyword) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        use SqlToken::*;
        Some(Ok(match &parser.peek_token_ref().token {
            Word(word) => match word.keyword {
                Keyword::OR => OR,
                Keyword::XOR => XOR,
                Keyword::AND => AND,
                Keyword::IS => COMPARISON,
                Keyword::NOT | Keyword::IN | Keyword::BETWEEN | Keyword::LIKE => PREDICATE,
                _ => 0,
            },
            Eq | Neq | Lt | LtEq | Gt | GtEq | Spaceship => COMPARISON,
            CustomBinaryOperator(name) if name != "DIV" => BITWISE,
            Plus | Minus => SUM,
            Mul | Div | Mod | CustomBinaryOperator(_) => PRODUCT,
            _ => 0,
        }))
    }

    fn prec_value(&self, precedence: Precedence) -> u8 {
        match precedence {
            Precedence::UnaryNot => NOT,
            Precedence::Between | Precedence::Like => PREDICATE,
            _ => PRODUCT,
        }
    }
}

/// What sqlparser is shown for a token, or `None` if no expression can hold it.
///
/// Values become placeholders, so sqlparser neither copies nor decodes them.
pub fn token_for(token: &Token, starts_call: bool) -> Option<SqlToken> {
    match token {
        Token::Word(word) => word_for(word, starts_call),
        Token::Name(name) => Some(SqlToken::make_word(name, Some('`'))),
        Token::Symbol(symbol) => symbol_for(symbol),
        _ => token.is_value().then(|| SqlToken::Placeholder(String::new())),
    }
}

fn word_for(text: &str, starts_call: bool) -> Option<SqlToken> {
    use Keyword::*;
    let token = SqlToken::make_keyword(text);
    let SqlToken::Word(word) = token else { return None };
    match word.keyword {
        AND | OR | XOR | NOT | IS | NULL | TRUE | FALSE | UNKNOWN | IN | BETWEEN | LIKE
        | ESCAPE | CASE | WHEN | THEN | ELSE | END | DISTINCT | INTERVAL | MICROSECOND | SECOND
        | MINUTE | HOUR | DAY | WEEK | MONTH | QUARTER | YEAR => Some(SqlToken::Word(word)),
        DIV => Some(SqlToken::CustomBinaryOperator("DIV".to_owned())),
        MOD if !starts_call => Some(SqlToken::Mod),
        VALUES | LEFT | RIGHT if starts_call => Some(plain(word)),
        _ => (!is_reserved(text)).then(|| plain(word)),
    }
}

fn plain(word: Word) -> SqlToken {
    SqlToken::Word(Word { keyword: Keyword::NoKeyword, ..word })
}

fn symbol_for(symbol: &str) -> Option<SqlToken> {
    use SqlToken::*;
    Some(match symbol {
        "(" => LParen,
        ")" => RParen,
        "," => Comma,
        "." => Period,
        "=" => Eq,
        "<>" | "!=" => Neq,
        "<" => Lt,
        "<=" => LtEq,
        ">" => Gt,
        ">=" => GtEq,
        "<=>" => Spaceship,
        "+" => Plus,
        "-" => Minus,
        "*" => Mul,
        "/" => Div,
        "%" => Mod,
        "~" => Tilde,
        "||" => SqlToken::make_keyword("OR"),
        "&&" => SqlToken::make_keyword("AND"),
        "|" | "&" | "^" | "<<" | ">>" | "->" => CustomBinaryOperator(symbol.to_owned()),
        _ => return None,
    })
}
