//! A parsed command line: reading its flags, passing them on to an application, and owning up to unused ones.

use std::fmt::Display;

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches};
use usbstack_storage::Selector;

use crate::complain;

/// A mistake in the command line, for which the exit code is 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

pub struct Invocation {
    /// The command's words, such as `driver` and `add`.
    pub path: Vec<String>,
    whole: ArgMatches,
    /// The command's own.
    matches: ArgMatches,
    /// The shared flags that the command does not declare.
    foreign: Vec<Arg>,
}

/// An application's command line.
pub struct Forwarded {
    start: Vec<String>,
    /// Long names, with their values.
    flags: Vec<(String, Option<String>)>,
    pub operands: Vec<String>,
}

pub fn declared_by<A: Args>() -> Command {
    A::augment_args(Command::new("flags"))
}

impl Invocation {
    pub fn new(path: Vec<String>, whole: ArgMatches, matches: ArgMatches, foreign: Vec<Arg>) -> Self {
        Self { path, whole, matches, foreign }
    }

    /// The values of some of the command's flags.
    pub fn get<A: FromArgMatches>(&self) -> A {
        A::from_arg_matches(&self.matches).unwrap_or_else(|error| error.exit())
    }

    /// The command itself, as a case of an enum of subcommands.
    pub fn as_subcommand<A: FromArgMatches>(&self) -> A {
        A::from_arg_matches(&self.whole).unwrap_or_else(|error| error.exit())
    }

    pub fn wants_json(&self) -> bool {
        matches!(self.matches.try_get_one("json"), Ok(Some(true)))
    }

    fn is_given(&self, flag: &Arg) -> bool {
        let id = flag.get_id().as_str();
        self.matches.try_get_raw(id).is_ok() && self.matches.value_source(id) == Some(ValueSource::CommandLine)
    }

    fn given<'a>(&self, flags: impl IntoIterator<Item = &'a Arg>) -> impl Iterator<Item = &'a str> {
        flags.into_iter().filter(|flag| self.is_given(flag)).filter_map(Arg::get_long)
    }

    /// Refuses the `refused` among the flags that the command does not declare, and warns of the others.
    pub fn check_foreign(&self, refused: &[&str]) -> Result<()> {
        let command = self.path.join(" ");
        self.refuse(self.given(&self.foreign).filter(|flag| refused.contains(flag)))?;
        self.given(&self.foreign).for_each(|flag| complain(format_args!("--{flag} has no effect on `{command}`")));
        Ok(())
    }

    /// Fails if any of these was given. Each is both a flag's long name and its id.
    pub fn refuse<'a>(&self, flags: impl IntoIterator<Item = &'a str>) -> Result<()> {
        let given = flags.into_iter().find(|flag| self.matches.value_source(flag) == Some(ValueSource::CommandLine));
        given.map_or(Ok(()), |flag| Err(Usage(format!("`{}` cannot honour --{flag}", self.path.join(" "))).into()))
    }

    /// Warns of each flag of `A` that was given. `when` says why it does nothing this time.
    pub fn warn_unused<A: Args>(&self, when: &str) {
        let flags = declared_by::<A>();
        self.given(flags.get_arguments()).for_each(|flag| complain(format_args!("--{flag} has no effect {when}")));
    }

    /// The words of `start`, and what the user gave for the arguments that `application` declares.
    pub fn forward(&self, start: &[&str], application: &Command) -> Forwarded {
        Forwarded { start: start.iter().map(|&word| word.into()).collect(), flags: Vec::new(), operands: Vec::new() }
            .and(self, application)
    }
}

impl Forwarded {
    /// Adds what the user gave for the arguments that `application` declares. Each flag needs a long name.
    pub fn and(mut self, invocation: &Invocation, application: &Command) -> Self {
        let mut flags = Vec::new();
        for argument in application.get_arguments().filter(|argument| invocation.is_given(argument)) {
            let id = argument.get_id().as_str();
            let values = invocation.matches.get_raw(id).into_iter().flatten();
            let values = values.map(|value| value.to_string_lossy().into_owned());
            let (places, takes_values) =
                (invocation.matches.indices_of(id).into_iter().flatten(), argument.get_action().takes_values());
            match argument.get_long() {
                None => self.operands.extend(values),
                Some(long) => {
                    flags.extend(places.zip(values.map(|value| (long.into(), takes_values.then_some(value)))))
                }
            }
        }
        // The order counts between --include and --exclude.
        flags.sort_by_key(|(place, _)| *place);
        self.flags.extend(flags.into_iter().map(|(_, flag)| flag));
        self
    }

    fn put(&mut self, flag: &str, value: Option<String>) {
        self.flags.retain(|(known, _)| known != flag);
        self.flags.push((flag.into(), value));
    }

    /// Gives a flag this value, whatever the user gave. `None` leaves it as it is.
    pub fn set(&mut self, flag: &str, value: Option<impl Display>) {
        value.into_iter().for_each(|value| self.put(flag, Some(value.to_string())));
    }

    /// Takes out what the user gave for these flags.
    pub fn unset(&mut self, flags: &[&str]) {
        self.flags.retain(|(known, _)| !flags.contains(&known.as_str()));
    }

    /// Asks for this volume, whatever the user gave.
    pub fn select(&mut self, selector: Selector) {
        self.set("lun", selector.unit);
        self.set("partition", selector.partition);
    }

    /// Turns on a flag that takes no value.
    pub fn enable(&mut self, flag: &str) {
        self.put(flag, None);
    }

    pub fn words(self) -> Vec<String> {
        let flags = self.flags.into_iter().map(|(flag, value)| match value {
            Some(value) => format!("--{flag}={value}"),
            None => format!("--{flag}"),
        });
        let separator = (!self.operands.is_empty()).then(|| "--".into());
        self.start.into_iter().chain(flags).chain(separator).chain(self.operands).collect()
    }
}
