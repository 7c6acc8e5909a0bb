//! The forms of `ALTER SYSTEM` that the console offers.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use table::access::Object;
use table::catalog::TableName;
use table::cluster::Warning;
use table::expiry::Command;

use super::Errand;
use crate::{Refusal, Result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Control {
    command: Command,
    /// A database and a table, to which a trigger is limited.
    table: Option<(String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consistency {
    level: String,
}

impl Errand<'_> {
    pub(super) async fn control(&self, Control { command, table }: Control) -> Result<Json> {
        if table.is_some() && command != Command::Trigger {
            return Err(Refusal::bad("Only a trigger can be limited to a table"));
        }
        self.may_alter(table.as_ref().map_or(Object::Tenant, |it| self.table(&it.0, &it.1)))
            .await?;
        let tenant = self.tenant()?.id;
        let table = table.map(|(database, table)| TableName { tenant, database, table });
        let (caller, scope) = (self.who.tenant, self.scope.clone());
        Ok(done(&self.cluster.control_ttl(caller, scope, command, table, self.deadline).await?))
    }

    pub(super) async fn set_consistency(&self, Consistency { level }: Consistency) -> Result<Json> {
        self.may_alter(Object::Tenant).await?;
        self.tenant()?;
        let values = vec![("default_consistency_level".to_owned(), level)];
        let (caller, scope) = (self.who.tenant, self.scope.clone());
        Ok(done(&self.cluster.set_parameters(caller, scope, values, self.deadline).await?))
    }

    async fn may_alter(&self, on: Object<&str>) -> table::Result<()> {
        self.cluster.authorize(&self.who, true, self.deadline, |it| it.may_alter_system(on)).await
    }
}

fn done(warnings: &[Warning]) -> Json {
    json!({ "warnings": warnings.iter().map(|it| &it.message).collect::<Vec<_>>() })
}
