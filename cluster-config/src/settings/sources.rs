//! Reads the file, the variables and the flags, and lays them over one another.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use config::{Config, Environment, File, FileFormat, Source, Value, ValueKind};

use super::{KEYS, SettingsError, read_text};

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    /// Stands in for the process's environment.
    pub variables: Option<BTreeMap<String, String>>,
    /// By the name of the setting.
    pub flags: BTreeMap<String, String>,
}

#[derive(Clone, Copy)]
enum Origin<'a> {
    File(&'a Path),
    Environment,
    CommandLine,
}

impl Origin<'_> {
    fn name(self) -> String {
        match self {
            Self::File(path) => path.display().to_string(),
            Self::Environment => "the environment".to_owned(),
            Self::CommandLine => "the command line".to_owned(),
        }
    }

    /// The key as it is written here.
    fn spell(self, key: &str) -> String {
        match self {
            Self::File(_) => key.to_owned(),
            Self::Environment => format!("EBB_{}", key.to_uppercase()),
            Self::CommandLine => format!("--{}", key.replace('_', "-")),
        }
    }

    fn unreadable(self, reason: impl Display) -> SettingsError {
        let reason = reason.to_string().trim_end().to_owned();
        SettingsError::Unreadable { origin: self.name(), reason }
    }
}

/// The winning value of each setting that was given, and where it came from.
pub(super) struct Merged<'a> {
    values: Config,
    origins: BTreeMap<String, Origin<'a>>,
}

impl<'a> Merged<'a> {
    pub fn from_sources(sources: &'a Sources) -> Result<Self, SettingsError> {
        let mut merged = Self { values: Config::default(), origins: BTreeMap::new() };
        if let Some(path) = &sources.file {
            let origin = Origin::File(path);
            let text = read_text(path).map_err(|reason| origin.unreadable(reason))?;
            merged.overlay(origin, File::from_str(&text, FileFormat::Toml))?;
        }
        let variables = sources.variables.clone().map(|given| given.into_iter().collect());
        let environment = Environment::with_prefix("EBB").ignore_empty(true).source(variables);
        merged.overlay(Origin::Environment, environment)?;
        let flags =
            Environment::default().source(Some(sources.flags.clone().into_iter().collect()));
        merged.overlay(Origin::CommandLine, flags)?;
        Ok(merged)
    }

    fn overlay(
        &mut self,
        origin: Origin<'a>,
        source: impl Source + Send + Sync + 'static,
    ) -> Result<(), SettingsError> {
        let given = source.collect().map_err(|error| origin.unreadable(error))?;
        if let Some(key) = given.keys().filter(|key| !is_known(key)).min() {
            let (key, nearest) = (origin.spell(key), origin.spell(nearest(key)));
            return Err(SettingsError::Unknown { key, origin: origin.name(), nearest });
        }
        self.origins.extend(given.into_keys().map(|key| (key, origin)));
        let layers = Config::builder().add_source(self.values.clone()).add_source(source);
        self.values = layers.build().map_err(|error| origin.unreadable(error))?;
        Ok(())
    }

    pub fn get<T>(
        &self,
        key: &str,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Result<Option<T>, SettingsError> {
        assert!(is_known(key), "{key} is missing from KEYS");
        let Some(origin) = self.origins.get(key) else { return Ok(None) };
        let value = self.values.get::<Value>(key).map_err(|error| error.to_string());
        let is_pairs = ["members", "peer_routes"].contains(&key);
        let text = value.and_then(if is_pairs { pairs_text } else { text });
        text.and_then(|text| parse(text.trim())).map(Some).map_err(|reason| {
            SettingsError::Invalid { key: origin.spell(key), origin: origin.name(), reason }
        })
    }
}

fn is_known(key: &str) -> bool {
    KEYS.iter().any(|(known, _)| *known == key)
}

fn nearest(key: &str) -> &'static str {
    let key = key.to_lowercase();
    let likeness = |known: &str| strsim::jaro_winkler(&key, known);
    let names = KEYS.iter().map(|(name, _)| *name);
    names.max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

fn text(value: Value) -> Result<String, String> {
    let text = value.into_string().map_err(|_| "it takes one value, not a list or a table")?;
    if text.trim().is_empty() {
        Err("it is empty".to_owned())
    } else if text.contains(char::REPLACEMENT_CHARACTER) {
        Err(format!("'{text}' is not valid Unicode: save the file as UTF-8"))
    } else {
        Ok(text)
    }
}

/// A TOML table as the `a=1,b=2` that a variable or a flag would hold.
fn pairs_text(value: Value) -> Result<String, String> {
    match value.kind {
        ValueKind::Table(table) => {
            let pair = |(key, value)| Ok(format!("{key}={}", text(value)?));
            Ok(table.into_iter().map(pair).collect::<Result<Vec<_>, String>>()?.join(","))
        }
        ValueKind::Array(_) => Err("write it as a table: { 1 = \"host:port\" }".to_owned()),
        _ => text(value),
    }
}
