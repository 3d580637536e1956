//! The command line.

use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Args, CommandFactory, FromArgMatches, Parser};
use usbstack_files::args::DiskArgs;

use crate::commands::Command;
use crate::devices::DeviceArgs;
use crate::limits::LimitArgs;
use crate::stack::StackArgs;

/// USB drivers as sandboxed WebAssembly components. Start with `usbstack demo`.
#[derive(Parser)]
#[command(name = "usbstack", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

// Flags that go before or after any subcommand.
#[derive(Args)]
pub struct Global {
    #[command(flatten, next_help_heading = "Devices")]
    pub devices: DeviceArgs,
    #[command(flatten, next_help_heading = "Storage")]
    pub disk: DiskArgs,
    #[command(flatten, next_help_heading = "Stack")]
    pub stack: StackArgs,
    #[command(flatten, next_help_heading = "Limits")]
    pub limits: LimitArgs,
}

/// Exits on bad usage. The name and the matches are the subcommand's.
pub fn parse(words: Vec<OsString>) -> (Cli, String, ArgMatches) {
    let mut words = subcommand_first(words);
    if words.get(1).is_some_and(|name| name == "cp") {
        usbstack_files::args::escape_operands(&mut words);
    }
    let mut matches = Cli::command().get_matches_from(words);
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let (name, matches) = matches.remove_subcommand().unwrap_or_default();
    (cli, name, matches)
}

/// Moves the subcommand before all flags. Given a repeated flag on both sides of it, clap keeps only
/// one side's values, which would lose a `--deny`.
fn subcommand_first(mut words: Vec<OsString>) -> Vec<OsString> {
    let leading = Global::augment_args(clap::Command::new("usbstack"))
        .arg(Arg::new("json").long("json").action(ArgAction::SetTrue))
        .allow_external_subcommands(true);
    if let Ok(matches) = leading.try_get_matches_from(&words)
        && let Some((_, rest)) = matches.subcommand()
    {
        let subcommand = words.len() - rest.get_raw("").map_or(0, Iterator::count) - 1;
        words[1..=subcommand].rotate_right(1);
    }
    words
}

/// Spells out again what the user gave for the arguments that `application` declares.
pub fn forward(application: &clap::Command, matches: &ArgMatches) -> Vec<String> {
    let (mut flags, mut positionals) = (Vec::new(), Vec::new());
    for argument in application.get_arguments() {
        let id = argument.get_id().as_str();
        let Ok(Some(values)) = matches.try_get_raw(id) else { continue };
        if matches.value_source(id) != Some(ValueSource::CommandLine) {
            continue;
        }
        let values = values.map(|value| value.to_string_lossy().into_owned());
        match argument.get_long() {
            None => positionals.extend(values),
            Some(long) if argument.get_action().takes_values() => flags.extend(values.map(|v| format!("--{long}={v}"))),
            Some(long) => flags.push(format!("--{long}")),
        }
    }
    flags.extend((!positionals.is_empty()).then(|| "--".into()));
    [flags, positionals].concat()
}
