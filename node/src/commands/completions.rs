//! `ebb completions`

use clap::CommandFactory;
use clap_complete::Shell;

use super::{Command, say};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The shell to print a script for
    shell: Shell,
}

pub fn run(Arguments { shell }: Arguments) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut for_users(&Command::command()), "ebb", &mut script);
    say(String::from_utf8_lossy(&script).trim_end());
}

/// The generators would offer the hidden commands too.
fn for_users(command: &clap::Command) -> clap::Command {
    let shown = clap::Command::new(&*command.get_name().to_owned().leak())
        .about(command.get_about().cloned().unwrap_or_default())
        .version(command.get_version().map(|it| &*it.to_owned().leak()))
        .disable_help_flag(command.is_disable_help_flag_set());
    let subcommands = command.get_subcommands().filter(|it| !it.is_hide_set());
    let arguments = command.get_arguments().filter(|it| !it.is_hide_set());
    shown.args(arguments).subcommands(subcommands.map(for_users))
}
