//! The listings of the connection, the node and the tenant.

use cluster_config::TenantId;
use cluster_config::parameters::is_cluster_wide;
use table::Result;
use table::catalog::Scope;
use table::consistency::Report;
use table::value::Value;

use super::{Executor, Listed, Row};
use crate::ast::VariableScope;
use crate::information::{row, server};
use crate::session::Level;

/// How much of a statement SHOW PROCESSLIST has without FULL.
const BRIEF_CHARS: usize = 100;

impl Executor<'_> {
    /// This node's seconds of service, and the tenant's connections to it.
    pub fn statistics(&self) -> (u64, usize) {
        let threads = self.server.cluster.own_processes(self.session.tenant).len();
        (self.server.started.elapsed().as_secs(), threads)
    }

    pub(super) fn status(&self, scope: VariableScope) -> Listed {
        let (uptime_s, threads) = self.statistics();
        let mut rows = match scope {
            VariableScope::Global => Vec::new(),
            _ => last_read(self.session.client().last_read()),
        };
        let cipher = self.session.cipher.filter(|_| !matches!(scope, VariableScope::Global));
        rows.extend([
            row!["Ssl_cipher", cipher.map(|it| it.name()).unwrap_or_default()],
            row!["Ssl_version", cipher.map_or("", |it| it.version())],
            row!["Threads_connected", threads.to_string()],
            row!["Uptime", uptime_s.to_string()],
        ]);
        Listed::new("Variable_name Value", rows)
    }

    pub(super) fn conditions(&self, only_errors: bool, offset: usize, count: usize) -> Listed {
        let listed = self.session.conditions.listed().iter();
        let wanted = listed.filter(|(level, _)| !only_errors || *level == Level::Error);
        let rows = wanted.skip(offset).take(count).map(|(level, error)| {
            row![format!("{level:?}"), u64::from(error.code.0), &*error.message]
        });
        Listed::new("Level #Code Message", rows)
    }

    pub(super) fn condition_count(&self, only_errors: bool) -> Listed {
        let counts = self.session.conditions.counts();
        match only_errors {
            true => Listed::new("#@@session.error_count", [row![counts.errors]]),
            false => Listed::new("#@@session.warning_count", [row![counts.all]]),
        }
    }

    pub(super) async fn processes(&mut self, full: bool) -> Result<Listed> {
        let mut listed =
            self.whole(&server::PROCESSLIST, "Id User Host db Command Time State Info").await?;
        for row in listed.rows.iter_mut().filter(|_| !full) {
            if let Some(Value::Text(statement, _)) = row.last_mut() {
                *statement = statement.chars().take(BRIEF_CHARS).collect();
            }
        }
        Ok(listed)
    }

    pub(super) async fn parameters(&self, tenants: &Scope) -> Result<Listed> {
        let catalog = self.server.cluster.fresh_catalog(self.session.deadline()).await?;
        let tenants = match tenants {
            Scope::Implicit => vec![self.session.tenant],
            named => catalog.resolve(self.session.tenant, named)?,
        };
        let mut rows = Vec::new();
        for tenant in tenants {
            let tenant = catalog.tenant(tenant)?;
            let applies = |name| tenant.id == TenantId::SYS || !is_cluster_wide(name);
            let listed = tenant.parameters.list().filter(|it| applies(it.name));
            let texts = listed.map(|it| [it.name, it.value, it.default, &tenant.name, it.info]);
            rows.extend(texts.map(|row| row.map(Value::from).into()));
        }
        Ok(Listed::new("name value default_value tenant info", rows))
    }
}

/// What is not known is NULL.
fn last_read(report: Option<Report>) -> Vec<Row> {
    let staleness = report.and_then(|report| report.staleness);
    let status = [
        ("Last_read_charge", report.map(|it| it.charge().to_string())),
        ("Last_read_level", report.map(|it| it.level.name().to_owned())),
        ("Last_read_node", report.and_then(|it| it.node).map(|node| node.to_string())),
        ("Last_read_stale_ms", staleness.map(|it| it.age.as_millis().to_string())),
        ("Last_read_stale_versions", staleness.map(|it| it.entries.to_string())),
    ];
    status.map(|(name, value)| vec![name.into(), value.into()]).into()
}
