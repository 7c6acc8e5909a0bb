//! `ebb start`

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgMatches, Args, FromArgMatches};
use cluster_config::settings::{KEYS, SWITCHES, Settings, Sources};
use raftstore::Seams;

use crate::server;

#[derive(Debug, Args)]
pub struct Arguments {
    /// A TOML file of settings
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: SettingFlags,
    /// For the launcher: stop when this process is no longer the parent
    #[arg(long, value_name = "PID", hide = true)]
    stop_with_parent: Option<u32>,
}

pub fn run(arguments: Arguments, seams: Seams) -> Result<()> {
    let sources = Sources { file: arguments.config, variables: None, flags: arguments.flags.0 };
    server::run(&Settings::load(&sources)?, seams, arguments.stop_with_parent)
}

/// A flag for each of [`KEYS`], so that the command line cannot fall behind the settings.
#[derive(Debug, Default)]
struct SettingFlags(BTreeMap<String, String>);

impl Args for SettingFlags {
    fn augment_args(command: clap::Command) -> clap::Command {
        command.args(KEYS.iter().map(|&(key, meaning)| {
            let flag: &'static str = key.replace('_', "-").leak();
            let flag = Arg::new(key).long(flag).help(meaning);
            match SWITCHES.contains(&key) {
                true => flag.value_name("true|false").num_args(0..=1).default_missing_value("true"),
                false => flag.value_name("VALUE"),
            }
        }))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SettingFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self::default();
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        let given = |key: &str| Some((key.to_owned(), matches.get_one::<String>(key)?.clone()));
        self.0.extend(KEYS.iter().filter_map(|(key, _)| given(key)));
        Ok(())
    }
}
