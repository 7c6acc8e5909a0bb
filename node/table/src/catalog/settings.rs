//! The rules for `ALTER SYSTEM SET` and `SET GLOBAL`, and what a new value sets off.

use cluster_config::TenantId;
use cluster_config::parameters::{ParameterError, is_cluster_wide};

use super::change::Draft;
use super::{Global, Tenant};
use crate::{Code, Error, Result};

impl Draft {
    pub fn set_parameters(&mut self, tenant: TenantId, values: &[(String, String)]) -> Result<()> {
        let now = self.now;
        let Tenant { parameters, freezes, .. } = self.tenant_mut(tenant)?;
        let old = parameters.clone();
        for (name, text) in values {
            if tenant != TenantId::SYS && is_cluster_wide(name) {
                return Err(Code::PRIVILEGE_NEEDED.error(format!(
                    "Access denied: {name} is for the whole cluster. Set it as root@sys, without a \
                     TENANT clause"
                )));
            }
            parameters.set(name, text)?;
        }
        if parameters.major_freeze_time() != old.major_freeze_time() {
            freezes.reschedule(now);
        }
        self.tell_tasks_of_parameters(tenant, &old);
        Ok(())
    }

    pub fn set_global(&mut self, tenant: TenantId, global: Global) -> Result<()> {
        let now = self.now;
        let Tenant { globals, parameters, freezes, .. } = self.tenant_mut(tenant)?;
        match global {
            Global::HideExpiredRows(hide) => globals.hide_expired_rows = hide,
            Global::ReadConsistency(level) => {
                parameters.set("default_consistency_level", level.name())?;
            }
            Global::TimeZone(zone) => {
                globals.time_zone = zone;
                freezes.reschedule(now);
            }
        }
        Ok(())
    }
}

impl From<ParameterError> for Error {
    fn from(error: ParameterError) -> Self {
        let code = match error {
            ParameterError::Unknown { .. } => Code::UNKNOWN_PARAMETER,
            ParameterError::Invalid { .. } => Code::BAD_PARAMETER_VALUE,
        };
        code.error(error.to_string())
    }
}
