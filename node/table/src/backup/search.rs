//! What a backup's folder is called, and which one a restore means.

use cluster_config::Timestamp;
use jiff::civil::DateTime;

use super::folder::{MANIFEST, names_in};
use super::{Folder, Location};
use crate::{Code, Result};

/// To the microsecond, so that clusters which share a destination and a schedule do not meet.
const TIME_FORMAT: &str = "%Y%m%dT%H%M%S%.6fZ";

pub fn backup_name(tenant: &str, started: Timestamp) -> String {
    let started = jiff::Timestamp::from_microsecond(started.0).unwrap_or_default();
    format!("{tenant}_{}", started.strftime(TIME_FORMAT))
}

/// The time and the tenant.
fn parse_name(name: &str) -> Option<(DateTime, &str)> {
    // An archive from macOS has a `._` file beside each folder.
    let (tenant, time) = name.rsplit_once('_').filter(|_| !name.starts_with('.'))?;
    Some((DateTime::strptime(TIME_FORMAT, time).ok()?, tenant))
}

/// `location` is one backup, or a destination, whose latest is meant. Where another might be meant
/// just as well, this refuses and names it. `running` backups may have yet to make their folders.
pub fn find_backup(location: &Location, running: &[Location]) -> Result<Folder> {
    let mut names = names_in(location)?;
    let coming = running.iter().filter(|&folder| location.child(folder.name()) == *folder);
    names.extend(coming.map(|folder| folder.name().to_owned()));
    let mut backups = Vec::from_iter(names.iter().filter_map(|it| Some((parse_name(it)?, it))));
    backups.sort_unstable_by(|a, b| b.cmp(a));
    let is_finished = |folder: &Location| folder.child(MANIFEST).path().symlink_metadata().is_ok();
    if is_finished(location) {
        return Ok(Folder(location.clone()));
    }
    let Some(&((_, tenant), latest)) = backups.first() else {
        return Err(location.child(MANIFEST).damage(match parse_name(location.name()) {
            Some(_) => UNFINISHED,
            None => "is missing: name the folder that has one, or a destination",
        }));
    };
    if let Some((_, other)) = backups.iter().find(|((_, it), _)| !it.eq_ignore_ascii_case(tenant)) {
        let (latest, other) = (location.child(latest), location.child(other));
        return Err(Code::BAD_ARGUMENTS.error(format!(
            "The folder holds backups of several tenants. Name one, such as '{latest}' or '{other}'"
        )));
    }
    let latest = location.child(latest);
    match backups.iter().map(|(_, name)| location.child(name)).find(is_finished) {
        Some(finished) if finished == latest => Ok(Folder(latest)),
        Some(older) => {
            let fault = format!("{UNFINISHED}. The latest finished one is '{older}'");
            Err(latest.child(MANIFEST).damage(fault))
        }
        None => Err(latest.child(MANIFEST).damage(UNFINISHED)),
    }
}

const UNFINISHED: &str = "is missing, so that backup is unfinished";
