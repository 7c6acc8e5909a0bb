//! The examples that end each command's `--help`.

pub const EBB: &str = "\
Examples:
  ebb demo                              Watch rows expire; start here
  ebb cluster up --detach --auto-ttl    Keep a cluster of three on this machine
  ebb sql -e 'SHOW TABLES'              Talk to it
  ebb start --config ebb.toml           Run one node of a real cluster";

pub const DEMO: &str = "\
Examples:
  ebb demo
  ebb demo --keep    Then look around, and stop it as it tells you";

pub const CLUSTER: &str = "\
Examples:
  ebb cluster up --detach --auto-ttl
  ebb cluster up --nodes 5 --tls --base-port 3881 --dir second
  ebb cluster status --json
  ebb cluster add --zone east
  ebb cluster kill 2
  ebb cluster down";

pub const START: &str = "\
A flag such as --data-dir overrides the variable EBB_DATA_DIR, which overrides data_dir in the file.

Examples:
  ebb start --data-dir /var/lib/ebb
  ebb start --config ebb.toml --log-format json
  ebb start --tls-dir certs/db2 --peer-address db2:2884 --join db1:2884";

pub const CERTS: &str = "\
Run it again to add a node or to renew one. The CA stays as it is.

Examples:
  ebb certs db1,10.0.0.1 db2,10.0.0.2 db3,10.0.0.3
  ebb certs --days 90 db4";

pub const SQL: &str = "\
Examples:
  ebb sql
  ebb sql -u root@sys -e 'CREATE TENANT shop'
  ebb sql --format csv -e 'SELECT * FROM sessions'
  ebb sql -h db1 -u app@shop -p --ssl-ca certs/ca.crt";

pub const IMPORT: &str = "\
Examples:
  ebb import sessions sessions.csv
  ebb import --check shop.events events.jsonl
  ebb import --duplicates replace --time-zone Europe/Berlin events events.csv";

pub const COMPLETIONS: &str = "\
Examples:
  ebb completions bash > ~/.local/share/bash-completion/completions/ebb
  ebb completions zsh > ~/.zfunc/_ebb
  ebb completions fish > ~/.config/fish/completions/ebb.fish";

#[cfg(test)]
mod tests {
    use clap::{CommandFactory, Parser};

    use crate::commands::Command;

    #[test]
    fn every_command_has_examples_and_each_is_accepted() {
        let root = Command::command();
        for command in root.get_subcommands().filter(|it| !it.is_hide_set()).chain([&root]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples = Vec::from_iter(help.lines().filter(|line| line.starts_with("  ebb ")));
            assert!(!examples.is_empty(), "{} has no example", command.get_name());
            for example in examples {
                let line = example.trim_start().split("    ").next().unwrap();
                let line = line.split(" > ").next().unwrap();
                // Every other piece is between quotes, and so one word.
                let words = line.split('\'').enumerate().flat_map(|(at, piece)| match at % 2 {
                    0 => piece.split_whitespace().collect(),
                    _ => vec![piece],
                });
                Command::try_parse_from(words).unwrap_or_else(|error| panic!("{line}: {error}"));
            }
        }
    }
}
