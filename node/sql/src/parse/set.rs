//! SET, in all its forms.

use table::{Code, Result};

use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{Expr, Set, Statement, Variable, VariableScope};
use crate::charset::Charset;
use crate::error::unsupported;

/// The forms of SET TRANSACTION, and the variable and value that each stands for.
const TRANSACTION_MODES: &[(&str, (&str, &str))] = &[
    ("ISOLATION LEVEL READ UNCOMMITTED", ("transaction_isolation", "READ-UNCOMMITTED")),
    ("ISOLATION LEVEL READ COMMITTED", ("transaction_isolation", "READ-COMMITTED")),
    ("ISOLATION LEVEL REPEATABLE READ", ("transaction_isolation", "REPEATABLE-READ")),
    ("ISOLATION LEVEL SERIALIZABLE", ("transaction_isolation", "SERIALIZABLE")),
    ("READ WRITE", ("transaction_read_only", "0")),
    ("READ ONLY", ("transaction_read_only", "1")),
];

impl Cursor<'_> {
    pub fn set(&mut self) -> Result<Statement> {
        if ["ROLE", "PERSIST"].iter().any(|form| self.is(form)) {
            return Err(self.unsupported_form("SET"));
        }
        let named_scope = self.scope();
        if self.eat("TRANSACTION") {
            let scope = named_scope.unwrap_or(VariableScope::NextTransaction);
            return self.list(|c| c.transaction_mode(scope)).map(Statement::Set);
        }
        // As in MySQL, GLOBAL holds until another scope is named.
        let mut scope = named_scope.unwrap_or(VariableScope::Session);
        let sets = self.list(|c| {
            scope = c.scope().unwrap_or(scope);
            match c.eat_any(&["NAMES", "CHARACTER SET", "CHARSET"]) {
                true => c.names(),
                false => Ok(vec![c.setting(scope)?]),
            }
        })?;
        Ok(Statement::Set(sets.into_iter().flatten().collect()))
    }

    /// MariaDB's `SET STATEMENT name = value, … FOR`, if it is here.
    pub fn statement_settings(&mut self) -> Result<Vec<Set>> {
        if !self.eat("SET STATEMENT") {
            return Ok(Vec::new());
        }
        let sets = self.list(|c| c.setting(VariableScope::Session))?;
        sets.iter().try_for_each(|set| check_lasts_one_statement(set, "SET STATEMENT"))?;
        self.expect("FOR")?;
        Ok(sets)
    }

    pub fn scope(&mut self) -> Option<VariableScope> {
        use VariableScope::{Global, Session};
        self.choose(&[("GLOBAL", Global), ("SESSION", Session), ("LOCAL", Session)])
    }

    /// Takes `@name` or `@@name`, if it is here.
    pub fn variable(&mut self) -> Option<Variable> {
        let Token::Variable(spelling) = self.token else { return None };
        self.advance();
        Some(Variable::spelled(spelling))
    }

    fn transaction_mode(&mut self, scope: VariableScope) -> Result<Set> {
        match self.choose(TRANSACTION_MODES) {
            Some((name, value)) => Ok(set(scope, name, value)),
            None => Err(self.unexpected("an isolation level or an access mode")),
        }
    }

    fn names(&mut self) -> Result<Vec<Set>> {
        let name = if self.eat("DEFAULT") { "utf8mb4".to_owned() } else { self.word()? };
        let charset = Charset::named(&name)
            .ok_or_else(|| unsupported(format!("the character set {name:.64}")))?;
        let set = |name, value: &str| set(VariableScope::Session, name, value);
        let mut sets =
            vec![set("character_set_client", &name), set("character_set_results", &name)];
        if !self.eat("COLLATE DEFAULT")
            && let Some(collation) = self.clause("COLLATE", Self::word)?
        {
            if collation.split('_').next().and_then(Charset::named) != Some(charset) {
                let message =
                    format!("COLLATION '{collation:.64}' is not valid for CHARACTER SET '{name}'");
                return Err(Code::COLLATION_MISMATCH.error(message));
            }
            sets.push(set("collation_connection", &collation));
        }
        Ok(sets)
    }

    fn setting(&mut self, scope: VariableScope) -> Result<Set> {
        let variable = match self.variable() {
            Some(variable) => variable,
            None => Variable { scope, name: self.name()?.to_ascii_lowercase() },
        };
        if !self.eat(":=") {
            self.expect("=")?;
        }
        let value = match variable.scope {
            VariableScope::User => self.expression()?,
            _ => self.system_value()?,
        };
        Ok(Set { variable, value })
    }

    /// A bare word is a system variable's value, where elsewhere it would be a column.
    fn system_value(&mut self) -> Result<Expr> {
        if self.eat("DEFAULT") {
            return Ok(Expr::Default);
        }
        if ["ON", "BINARY", "ALL"].iter().any(|reserved| self.is(reserved)) {
            return Ok(Expr::Literal(self.word()?.into()));
        }
        Ok(match self.expression()? {
            Expr::Column(word) if word.qualifier.is_empty() => Expr::Literal(word.name.into()),
            other => other,
        })
    }
}

/// Refuses a setting whose effect would outlast the statement. `form` is how it was asked for.
pub fn check_lasts_one_statement(set: &Set, form: &str) -> Result<()> {
    let Variable { scope, name } = &set.variable;
    if *scope != VariableScope::Session || ["autocommit", "session_token"].contains(&&**name) {
        return Err(unsupported(format!("{name:.64} in {form}")));
    }
    Ok(())
}

pub fn set(scope: VariableScope, name: &str, value: &str) -> Set {
    Set { variable: Variable { scope, name: name.to_owned() }, value: Expr::Literal(value.into()) }
}
