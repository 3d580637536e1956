//! Parses the command line.
//!
//! Each command declares the flags that it uses. The shared flags parse with any command and on either side of it,
//! so a command also gets the others, hidden, in order to say that it has no use for them.

use std::ffi::OsString;

use clap::{Arg, ArgAction, ArgMatches, Args, Command};

use crate::context::{Common, StorageArgs};
use crate::failure;
use crate::invocation::Invocation;

const ABOUT: &str = "USB drivers as sandboxed WebAssembly components. Start with `usbstack demo`.";
const AFTER_HELP: &str = "`usbstack COMMAND --help` lists a command's flags. Flags such as -i can also go before it.";

/// The whole tree, as help and completions show it.
pub fn root(commands: impl IntoIterator<Item = Command>) -> Command {
    let root = Command::new("usbstack").version(env!("CARGO_PKG_VERSION")).about(ABOUT).after_help(AFTER_HELP);
    root.subcommand_required(true).arg_required_else_help(true).subcommands(commands.into_iter().map(with_json))
}

fn json_flag() -> Arg {
    Arg::new("json").long("json").action(ArgAction::SetTrue)
}

/// Every command takes `--json`, if only for its errors.
fn with_json(command: Command) -> Command {
    let has_it = command.get_arguments().any(|flag| flag.get_id() == "json");
    match has_it {
        _ if command.has_subcommands() => command.mut_subcommands(with_json),
        true => command,
        false => command.arg(json_flag().help("Also give each error on stderr as a line of JSON").help_heading(None)),
    }
}

/// Exits on bad usage.
pub fn parse(root: Command, words: Vec<OsString>) -> Invocation {
    let shared = StorageArgs::augment_args(Common::augment_args(Command::new("usbstack")));
    let mut words = command_first(&root, &shared, words);
    let parser = accepting(root.clone(), &shared);
    if let Some(command) = words.get(1).and_then(|name| parser.find_subcommand(name))
        && command.get_positionals().count() > 1
    {
        flags_first(command, &mut words[2..]);
    }
    if words.get(1).is_some_and(|name| name == "cp") {
        usbstack_files::args::escape_operands(&mut words);
    }
    let whole = parser.try_get_matches_from(&words).unwrap_or_else(|error| {
        _ = error.print();
        if error.use_stderr() && words.iter().take_while(|word| *word != "--").any(|word| word == "--json") {
            let text = error.to_string();
            let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            failure::want_json();
            failure::tell_programs("usage", Vec::from_iter(cause.split_whitespace()).join(" "));
        }
        std::process::exit(error.exit_code())
    });
    let (mut command, mut matches, mut path) = (&root, whole.clone(), Vec::new());
    while let Some((name, inner)) = matches.remove_subcommand() {
        (command, matches) = (command.find_subcommand(&name).expect("clap chose it"), inner);
        path.push(name);
    }
    Invocation::new(path, whole, matches, lacking(command, &shared).cloned().collect())
}

fn lacking<'a>(command: &'a Command, shared: &'a Command) -> impl Iterator<Item = &'a Arg> {
    shared.get_arguments().filter(|flag| command.get_arguments().all(|own| !clashes(own, flag)))
}

/// `command` and those under it, each with the shared flags that it lacks.
fn accepting(command: Command, shared: &Command) -> Command {
    let hidden: Vec<_> = lacking(&command, shared).map(|flag| flag.clone().global(false).hide(true)).collect();
    command.args(hidden).mut_subcommands(|inner| accepting(inner, shared))
}

/// Moves the command's words before all flags, so that one parser sees every flag.
fn command_first(root: &Command, shared: &Command, mut words: Vec<OsString>) -> Vec<OsString> {
    let leading = shared.clone().arg(json_flag()).allow_external_subcommands(true);
    let (mut command, mut moved) = (root, 0);
    while command.has_subcommands()
        && let Ok(matches) = leading.clone().try_get_matches_from(&words[moved..])
        && let Some((name, rest)) = matches.subcommand()
    {
        let at = words.len() - count(rest) - 1;
        let inner = command.find_subcommand(name);
        moved += 1;
        words[moved..=at].rotate_right(1);
        let Some(inner) = inner else { break };
        command = inner;
    }
    words
}

/// Moves flags from between the operands, as in `cp a -r b`. There clap would take the source for the target.
fn flags_first(command: &Command, words: &mut [OsString]) {
    let takes_value = |is_it: &dyn Fn(&Arg) -> bool| {
        command.get_arguments().any(|flag| is_it(flag) && flag.get_action().takes_values())
    };
    let (mut flags, mut at) = (0, 0);
    while let Some(word) = words.get(at).map(|word| word.to_string_lossy()).filter(|word| word != "--") {
        let length = match (word.strip_prefix("--"), word.strip_prefix('-')) {
            (Some(long), _) => 1 + usize::from(takes_value(&|flag| flag.get_long() == Some(long))),
            (None, Some(letters)) if !letters.is_empty() => {
                let first_with_value =
                    letters.chars().position(|letter| takes_value(&|flag| flag.get_short() == Some(letter)));
                1 + usize::from(first_with_value == Some(letters.chars().count() - 1))
            }
            _ => 0,
        };
        let Some(passed) = words.get_mut(flags..at + length) else { return };
        passed.rotate_right(length);
        (flags, at) = (flags + length, at + length.max(1));
    }
}

/// The words after an external subcommand.
fn count(rest: &ArgMatches) -> usize {
    rest.get_raw("").map_or(0, Iterator::count)
}

fn clashes(own: &Arg, shared: &Arg) -> bool {
    own.get_long() == shared.get_long() || own.get_short().is_some_and(|short| Some(short) == shared.get_short())
}
