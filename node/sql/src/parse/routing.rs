//! The routing queries of the official OBKV clients.
//!
//! They join tables that Ebb does not have, but they are a fixed set. So each is known by its shape:
//! its tokens, without regard to letter case, spacing, comments or the qualifiers of names. Its
//! values may be literals or parameters, and it may choose and label its columns freely.

use table::value::Value;

use super::Parsed;
use super::lexer::{Lexer, Syntax, Token};
use crate::ast::{Argument, Routing, Slot, Statement, Topic};

/// Enough to list every tablet of a table.
const TOKENS_MAX: usize = 20_000;

/// Words that start with `$` are placeholders: see [`Matcher::word`].
const SHAPES: &[(Topic, &str)] = &[
    (Topic::Version, "SELECT $column ( ) AS $label"),
    (Topic::Tenant, "SELECT $columns FROM __all_tenant WHERE tenant_name = $tenant"),
    (Topic::Server, "SELECT $columns FROM DBA_OB_SERVERS ss , DBA_OB_ZONES zs WHERE zone = zone"),
    (Topic::Replica, "SELECT $columns FROM $replicas WHERE $name"),
    (Topic::Replica, "SELECT $columns FROM $replicas WHERE $name AND $tablets"),
    (Topic::Replica, "SELECT $columns FROM $replicas WHERE $tablets AND $name"),
    (Topic::Replica, "SELECT $columns FROM __all_virtual_proxy_schema A WHERE $tablets AND $name"),
    (Topic::Replica, "SELECT $columns FROM __all_virtual_proxy_schema WHERE $name LIMIT $limit"),
    (
        Topic::Replica,
        "SELECT * FROM ( SELECT $columns FROM $replicas WHERE $tablets AND $name ) AS left_table \
         LEFT JOIN ( SELECT $columns FROM __all_virtual_tablet_to_ls D \
         INNER JOIN DBA_OB_TENANTS C ON tenant_id = tenant_id WHERE tenant_name = $tenant ) \
         AS right_table ON tablet__id = tablet_id",
    ),
    (
        Topic::PartitionColumn,
        "SELECT $columns FROM __all_virtual_proxy_partition_info \
         WHERE tenant_name = $tenant AND table_id = $table_id \
         GROUP BY part_key_name ORDER BY part_key_name LIMIT $limit",
    ),
    (
        Topic::Partition,
        "SELECT $columns FROM __all_virtual_proxy_partition \
         WHERE tenant_name = $tenant AND table_id = $table_id LIMIT $limit",
    ),
    (
        Topic::Tablet,
        "SELECT $columns FROM __all_virtual_tablet_to_ls A WHERE $tablets AND tenant_id = $tenant_id",
    ),
    (Topic::Index, "SELECT $columns FROM __all_virtual_table WHERE table_name = $table"),
];

const REPLICAS: &str = "__all_virtual_proxy_schema A INNER JOIN __all_server B ON $same_server";
const SAME_SERVER: &str = "svr_ip = svr_ip AND sql_port = inner_port";
const NAME: &str = "tenant_name = $tenant AND database_name = $database AND table_name = $table";

/// The forms that a column takes, other than its bare name.
const COMPUTED_COLUMNS: &[&str] = &[
    "( SELECT $column FROM __all_server B WHERE $same_server )",
    "( SELECT $column FROM __all_virtual_tablet_to_ls D WHERE tablet_id = tablet_id AND \
     tenant_id = ( SELECT tenant_id FROM DBA_OB_TENANTS C WHERE tenant_name = $tenant ) )",
];

/// As [`parse_first`](super::parse_first), if the first statement is a routing query.
pub fn parse_routing(source: &[u8], syntax: Syntax) -> Option<(Parsed, Option<usize>)> {
    let (mut lexer, mut tokens) = (Lexer::new(source, syntax), Vec::new());
    loop {
        match lexer.next_token().0 {
            Token::End | Token::Symbol(";") => break,
            Token::Symbol(".") => drop(tokens.pop()),
            Token::Invalid(_) => return None,
            token => tokens.push(token),
        }
        if tokens.len() > TOKENS_MAX || !tokens.first().is_some_and(|it| spells(it, "SELECT")) {
            return None;
        }
    }
    let routing = SHAPES.iter().find_map(|&(topic, shape)| {
        let routing = Routing { topic, columns: Vec::new(), arguments: Vec::new() };
        let mut matcher = Matcher { rest: &tokens, routing };
        (matcher.shape(shape) && matcher.rest.is_empty()).then_some(matcher.routing)
    })?;
    let (parameters, has_latin1) = (lexer.parameters(), lexer.has_latin1());
    let mut after = std::iter::repeat_with(|| (lexer.offset(), lexer.next_token().0));
    let next = after.find(|(_, token)| *token != Token::Symbol(";"));
    let next = next.filter(|(_, token)| *token != Token::End).map(|(offset, _)| offset);
    let (statement, settings, warnings) = (Statement::Routing(routing), Vec::new(), Vec::new());
    Some((Parsed { statement, settings, parameters, has_latin1, warnings }, next))
}

fn spelling<'a>(token: &'a Token) -> Option<&'a str> {
    match token {
        Token::Word(text) | Token::Symbol(text) => Some(text),
        Token::Name(name) => Some(name),
        _ => None,
    }
}

fn spells(token: &Token, word: &str) -> bool {
    spelling(token).is_some_and(|text| text.eq_ignore_ascii_case(word))
}

struct Matcher<'a> {
    rest: &'a [Token<'a>],
    routing: Routing,
}

impl Matcher<'_> {
    /// Takes all of the shape, or nothing.
    fn shape(&mut self, shape: &str) -> bool {
        let Routing { columns, arguments, .. } = &self.routing;
        let before = (self.rest, columns.len(), arguments.len());
        let is_match = shape.split(' ').all(|word| self.word(word));
        if !is_match {
            self.rest = before.0;
            self.routing.columns.truncate(before.1);
            self.routing.arguments.truncate(before.2);
        }
        is_match
    }

    fn word(&mut self, word: &str) -> bool {
        match word {
            "$replicas" => self.shape(REPLICAS),
            "$same_server" => self.shape(SAME_SERVER),
            "$name" => self.shape(NAME),
            "$columns" => self.list(Self::labelled_column),
            "$column" => self.column().is_some(),
            "$label" => self.label().is_some(),
            "$tablets" => {
                self.shape("tablet_id = $tablet") || self.shape("tablet_id IN ( $tablet_list )")
            }
            "$tablet_list" => self.list(|it| it.word("$tablet")),
            "$tablet" => self.argument(Slot::Tablet).is_some(),
            "$tenant" => self.argument(Slot::Tenant).is_some(),
            "$tenant_id" => self.argument(Slot::TenantId).is_some(),
            "$database" => self.argument(Slot::Database).is_some(),
            "$table" => self.argument(Slot::Table).is_some(),
            "$table_id" => self.argument(Slot::TableId).is_some(),
            "$limit" => self.argument(Slot::Limit).is_some(),
            _ => {
                self.rest.first().is_some_and(|it| spells(it, word))
                    && self.rest.split_off_first().is_some()
            }
        }
    }

    fn list(&mut self, item: impl Fn(&mut Self) -> bool) -> bool {
        while item(self) {
            if !self.word(",") {
                return true;
            }
        }
        false
    }

    fn labelled_column(&mut self) -> bool {
        let mut forms = COMPUTED_COLUMNS.iter().chain(&["$column"]);
        forms.any(|form| self.shape(form)) && (!self.word("AS") || self.word("$label"))
    }

    fn column(&mut self) -> Option<()> {
        let name = spelling(self.rest.split_off_first()?)?;
        let field = self.routing.topic.field(name)?;
        self.routing.columns.push((field, name.to_owned()));
        Some(())
    }

    fn label(&mut self) -> Option<()> {
        self.routing.columns.last_mut()?.1 = spelling(self.rest.split_off_first()?)?.to_owned();
        Some(())
    }

    fn argument(&mut self, slot: Slot) -> Option<()> {
        let argument = match self.rest.split_off_first()? {
            Token::Parameter(number) => Argument::Parameter(*number),
            Token::Text(text) => Argument::Literal(text.as_str().into()),
            Token::Number(digits) => Argument::Literal(Value::UInt(digits.parse().ok()?)),
            _ => return None,
        };
        self.routing.arguments.push((slot, argument));
        Some(())
    }
}
