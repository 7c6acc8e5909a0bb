//! CREATE, ALTER and DROP USER, SET PASSWORD, GRANT and REVOKE.
//!
//! A password becomes its verifier here, and goes no further.

use table::Result;
use table::access::{Host, Object, Rights, Verifier};
use table::catalog::{AccountEdit, UserName};

use super::Rule;
use super::cursor::Cursor;
use super::lexer::Token;
use crate::ast::{Accounts, Grant, GrantLevel, Statement, User};
use crate::error::unsupported;

pub const STATEMENTS: &[Rule] = &[
    ("CREATE USER", |c| c.create_users()),
    ("ALTER USER", |c| c.alter_users()),
    ("DROP USER", |c| c.drop_users()),
    ("SET PASSWORD", |c| c.set_password()),
    ("GRANT", |c| c.grant()),
    ("REVOKE", |c| c.revoke()),
];

/// OceanBase's name for one right.
const SYNONYMS: &[(&str, Rights)] = &[("ALTER SYSTEM", Rights::SUPER), ("USAGE", Rights::NONE)];

/// Each stands for those of its rights that can be held on the object.
const GROUPS: &[(&str, Rights)] = &[
    ("ALL PRIVILEGES", Rights::ALL),
    ("ALL", Rights::ALL),
    ("READ", Rights::SELECT),
    ("WRITE", Rights::WRITE),
    ("DDL", Rights::DDL),
    ("ADMIN", Rights::ADMIN),
];

/// MySQL's rights to what Ebb lacks, which the set-up scripts of applications grant by habit.
#[rustfmt::skip]
const NEEDLESS: &[&str] = &[
    "ALTER ROUTINE", "CREATE ROUTINE", "CREATE TEMPORARY TABLES", "CREATE VIEW", "EVENT", "EXECUTE",
    "FILE", "LOCK TABLES", "REFERENCES", "RELOAD", "REPLICATION CLIENT", "REPLICATION SLAVE",
    "SHOW DATABASES", "SHOW VIEW", "TRIGGER",
];

const LOCKS: &[(&str, bool)] = &[("ACCOUNT LOCK", true), ("ACCOUNT UNLOCK", false)];
const PLUGIN: &str = "mysql_native_password";

/// The outer `None` is a statement that does not speak of the password.
type Credentials = Vec<(User, Option<Option<Verifier>>)>;

impl Cursor<'_> {
    fn create_users(&mut self) -> Result<Statement> {
        let is_conditional = self.eat("IF NOT EXISTS");
        let (users, is_locked) = (self.credentials()?, self.account_options()?.unwrap_or(false));
        let create = |(user, it): (_, Option<_>)| {
            (user, AccountEdit::Create { verifier: it.flatten(), is_locked })
        };
        Ok(edit(users.into_iter().map(create), is_conditional, None))
    }

    fn alter_users(&mut self) -> Result<Statement> {
        let is_conditional = self.eat("IF EXISTS");
        let (users, is_locked) = (self.credentials()?, self.account_options()?);
        if is_locked.is_none() && users.iter().any(|(_, password)| password.is_none()) {
            return Err(self.unexpected("IDENTIFIED BY, ACCOUNT LOCK or ACCOUNT UNLOCK"));
        }
        let edits = users.into_iter().flat_map(|(user, password)| {
            let edits =
                [password.map(AccountEdit::SetPassword), is_locked.map(AccountEdit::SetLocked)];
            edits.into_iter().flatten().map(move |edit| (user.clone(), edit))
        });
        let tenant = self.eat_any(&["TENANT =", "TENANT"]).then(|| self.word()).transpose()?;
        Ok(edit(edits, is_conditional, tenant))
    }

    fn drop_users(&mut self) -> Result<Statement> {
        let is_conditional = self.eat("IF EXISTS");
        let drops = self.list(Self::user)?.into_iter().map(|user| (user, AccountEdit::Drop));
        Ok(edit(drops, is_conditional, None))
    }

    fn set_password(&mut self) -> Result<Statement> {
        let user = self.clause("FOR", Self::user)?.flatten();
        self.expect("=")?;
        let verifier = match self.eat("PASSWORD") {
            true => self.parenthesized(Self::password)?,
            false => self.password()?,
        };
        Ok(edit([(user, AccountEdit::SetPassword(verifier))], false, None))
    }

    fn grant(&mut self) -> Result<Statement> {
        let mut grant = self.rights_of_users("TO")?;
        if self.is("IDENTIFIED") {
            return Err(unsupported("GRANT … IDENTIFIED BY: use CREATE USER first"));
        }
        grant.rights = grant.rights | Rights::GRANT_OPTION.only_if(self.eat("WITH GRANT OPTION"));
        Ok(Statement::Accounts(Accounts::Grant(grant)))
    }

    fn revoke(&mut self) -> Result<Statement> {
        if self.eat_any(&["ALL PRIVILEGES , GRANT OPTION FROM", "ALL , GRANT OPTION FROM"]) {
            let users = self.list(Self::user)?.into_iter();
            return Ok(edit(users.map(|user| (user, AccountEdit::RevokeEverything)), false, None));
        }
        Ok(Statement::Accounts(Accounts::Revoke(self.rights_of_users("FROM")?)))
    }

    fn rights_of_users(&mut self, preposition: &str) -> Result<Grant> {
        let (named, grouped): (Vec<_>, Vec<_>) = self.list(Self::right)?.into_iter().unzip();
        if self.is("(") {
            return Err(unsupported("rights on columns"));
        }
        self.expect("ON")?;
        let on = self.grant_level()?;
        let out_of_place = Rights::TENANT_ONLY.only_if(on != GrantLevel::Named(Object::Tenant));
        let rights = Rights::from_iter(named) | (Rights::from_iter(grouped) - out_of_place);
        self.expect(preposition)?;
        Ok(Grant { rights, on, users: self.list(Self::user)? })
    }

    /// A right that is named, or else a group.
    fn right(&mut self) -> Result<(Rights, Rights)> {
        if let Some(needless) = NEEDLESS.iter().find(|name| self.eat(name)) {
            self.warn(unsupported(format!("the right {needless}, and nothing needs it")));
            return Ok(Default::default());
        }
        let named = self.choose(SYNONYMS).or_else(|| self.choose(&Rights::NAMES));
        let right = named.map(|it| (it, Rights::NONE));
        let right = right.or_else(|| self.choose(GROUPS).map(|it| (Rights::NONE, it)));
        right
            .ok_or_else(|| self.syntax_error("expected a right, such as SELECT, WRITE, DDL or ALL"))
    }

    fn grant_level(&mut self) -> Result<GrantLevel> {
        self.eat("TABLE");
        if self.eat("* . *") {
            return Ok(GrantLevel::Named(Object::Tenant));
        }
        if self.eat("*") {
            return Ok(GrantLevel::InCurrentDatabase(None));
        }
        let first = self.name()?;
        if self.eat(". *") {
            // MySQL takes a pattern here, so its tools write `my\_db`.
            if first.replace("\\%", "").contains('%') {
                return Err(unsupported("patterns of databases in a grant"));
            }
            let name = first.replace("\\_", "_").replace("\\%", "%");
            return Ok(GrantLevel::Named(Object::Database(name)));
        }
        Ok(match self.clause(".", Self::name)? {
            Some(table) => GrantLevel::Named(Object::Table(first, table)),
            None => GrantLevel::InCurrentDatabase(Some(first)),
        })
    }

    pub fn user(&mut self) -> Result<User> {
        if self.eat_any(&["CURRENT_USER ( )", "CURRENT_USER", "USER ( )"]) {
            return Ok(None);
        }
        let name = self.word()?;
        let host = match self.variable().as_ref().map(|host| host.name.as_str()) {
            None | Some("%") => Host::Any,
            Some("localhost" | "127.0.0.1" | "::1") => Host::Loopback,
            Some(other) => {
                return Err(unsupported(format!(
                    "the host '{other:.64}': an account is for '%' or 'localhost', and belongs to \
                     the tenant that creates it"
                )));
            }
        };
        Ok(Some(UserName { name, host }))
    }

    fn credentials(&mut self) -> Result<Credentials> {
        self.list(|c| Ok((c.user()?, c.clause("IDENTIFIED", Self::identification)?)))
    }

    fn identification(&mut self) -> Result<Option<Verifier>> {
        if self.eat("WITH") && !self.word()?.eq_ignore_ascii_case(PLUGIN) {
            return Err(unsupported(format!("other ways to log in than {PLUGIN}")));
        }
        if self.eat_any(&["BY PASSWORD", "AS"]) {
            return Verifier::parse(&self.string()?);
        }
        self.expect("BY")?;
        self.password()
    }

    fn password(&mut self) -> Result<Option<Verifier>> {
        let verifier = match &self.token {
            Token::Text(text) => Verifier::of(text.as_bytes()),
            Token::Binary(bytes) => Verifier::of(bytes),
            _ => return Err(self.unexpected("a password, in quotes")),
        };
        self.advance();
        Ok(verifier)
    }

    /// Whether the accounts are to be locked, if the statement says.
    fn account_options(&mut self) -> Result<Option<bool>> {
        self.eat("REQUIRE NONE");
        self.eat("PASSWORD EXPIRE NEVER");
        match ["REQUIRE", "PASSWORD", "WITH"].iter().find(|word| self.is(word)) {
            Some(option) => Err(unsupported(format!("the option {option} for an account"))),
            None => Ok(self.choose(LOCKS)),
        }
    }
}

fn edit(
    edits: impl IntoIterator<Item = (User, AccountEdit)>,
    is_conditional: bool,
    tenant: Option<String>,
) -> Statement {
    Statement::Accounts(Accounts::Edit { edits: Vec::from_iter(edits), is_conditional, tenant })
}
