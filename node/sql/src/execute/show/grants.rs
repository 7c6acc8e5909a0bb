//! SHOW GRANTS: the statements that would give an account its rights again.

use table::access::{Account, Object, Rights};
use table::{Code, Result};

use super::{Executor, Listed};
use crate::ast::User;
use crate::information::row;
use crate::render::{quote_name, quote_text};

impl Executor<'_> {
    pub(super) async fn grants(&self, user: &User) -> Result<Listed> {
        let catalog = self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        let name = user.as_ref().map_or(&*self.session.principal.user, |user| &user.name);
        let account =
            catalog.tenant(self.session.tenant)?.accounts.named(name).ok_or_else(|| {
                Code::NO_SUCH_GRANT
                    .error(format!("There is no such grant defined for user '{name:.64}'"))
            })?;
        let grants =
            account.grants().map(|(on, rights)| row![self.requoted(grant(account, rights, on))]);
        let mut listed = Listed::new("Grants", grants);
        listed.headings[0].label = format!("Grants for {name}@{}", account.host.name());
        Ok(listed)
    }
}

fn grant(account: &Account, rights: Rights, on: Object<&str>) -> String {
    let all = Rights::ALL - Rights::TENANT_ONLY.only_if(on != Object::Tenant);
    let listed = match rights.includes(all) {
        true => "ALL PRIVILEGES".to_owned(),
        false => (rights - Rights::GRANT_OPTION).to_string(),
    };
    let on = match on {
        Object::Tenant => "*.*".to_owned(),
        Object::Database(name) => format!("{}.*", quote_name(&name.replace('%', "\\%"))),
        Object::Table(database, name) => format!("{}.{}", quote_name(database), quote_name(name)),
    };
    let option = if rights.includes(Rights::GRANT_OPTION) { " WITH GRANT OPTION" } else { "" };
    let (user, host) = (quote_text(&account.name), account.host.name());
    format!("GRANT {listed} ON {on} TO {user}@'{host}'{option}")
}
