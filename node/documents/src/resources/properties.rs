//! What each kind of resource must have, and may not change.

use actix_web::http::StatusCode;
use table::catalog::{Resource, ResourceKind};
use table::document::Json;

use super::{offer, permission, properties_of};
use crate::address::Feed;
use crate::call::Call;
use crate::container::Settings;
use crate::error::{Error, Result};
use crate::message::required;
use crate::script::TriggerRule;
use crate::system::{advice_on_length, check_id, strip_system_members};
use crate::workers::Lane;
use crate::{rid, script};

const NAME_CHARS_MAX: usize = 255;
/// Every node keeps every resource in memory, and reads a container's on each request.
const SCRIPT_BYTES_MAX: usize = 1 << 20;
const OTHER_BYTES_MAX: usize = 64 << 10;

pub struct Checked {
    pub name: String,
    pub properties: String,
    /// Of a container.
    pub settings: Option<Settings>,
}

pub async fn check(
    call: &Call,
    kind: ResourceKind,
    mut given: Json,
    old: Option<&Resource>,
) -> Result<Checked> {
    use ResourceKind::*;
    if kind == Offer {
        let properties = offer::revised(&given)?.to_string();
        return sized(Checked { name: String::new(), properties, settings: None }, OTHER_BYTES_MAX);
    }
    let name = required(&given, "id")?.to_owned();
    check_id(&name)?;
    if name.chars().nth(NAME_CHARS_MAX).is_some() {
        return Err(Error::bad(format!(
            "The id is too long. {}",
            advice_on_length(NAME_CHARS_MAX)
        )));
    }
    strip_system_members(&mut given);
    Feed::under(kind).for_each(|it| given.set(&format!("_{}", it.segment()), Json::Undefined));
    let (mut settings, mut bytes_max) = (None, OTHER_BYTES_MAX);
    match kind {
        Database if rid::looks_like_a_database(&name) => {
            return Err(Error::bad(format!("The SDKs would take the id '{name}' for a rid")));
        }
        Database | User | Offer => {}
        Container => settings = Some(check_container(&mut given, old)?),
        Permission => permission::check_properties(&call.request, &mut given)?,
        Procedure | Trigger | Function => {
            (kind == Trigger).then(|| TriggerRule::of(&given)).transpose()?;
            let source = required(&given, "body")?.to_owned();
            let (service, deadline) = (call.service.clone(), call.request.deadline);
            let compile = move |_| script::check_source(&service.engines, source, deadline);
            call.service.workers.run(Lane::Scripted, deadline, compile).await?;
            bytes_max = SCRIPT_BYTES_MAX;
        }
    }
    sized(Checked { name, properties: given.to_string(), settings }, bytes_max)
}

fn sized(checked: Checked, bytes_max: usize) -> Result<Checked> {
    if checked.properties.len() <= bytes_max {
        return Ok(checked);
    }
    let message = format!("The resource is larger than {} KB", bytes_max >> 10);
    Err(Error::new(StatusCode::PAYLOAD_TOO_LARGE, message))
}

fn check_container(given: &mut Json, old: Option<&Resource>) -> Result<Settings> {
    let Some(old) = old.map(properties_of).transpose()? else { return Settings::complete(given) };
    // The Python SDK leaves the unique keys out when it replaces a container.
    if !given.get("uniqueKeyPolicy").is_defined() {
        given.set("uniqueKeyPolicy", old.get("uniqueKeyPolicy").clone());
    }
    let (new, was) = (Settings::complete(given)?, Settings::of(&old)?);
    if (given.get("id"), &new.key, &new.unique_keys) != (old.get("id"), &was.key, &was.unique_keys)
    {
        return Err(Error::bad(
            "A container's id, partition key and unique keys cannot be changed",
        ));
    }
    Ok(new)
}
