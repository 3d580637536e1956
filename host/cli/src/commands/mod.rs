mod completions;
mod files;
mod list;
mod run;

use std::ffi::OsString;

use anyhow::Result;

use crate::context::Context;
use crate::{Status, args};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List USB devices
    List(list::Args),
    #[command(flatten)]
    Files(usbstack_files::args::Command),
    /// Run a wasi:cli component, or a .wac stack, with the devices that you allow
    Run(run::Args),
    /// Print a shell's completions
    Completions(completions::Args),
}

/// Runs a whole command line, the program's name included.
pub fn execute(words: Vec<OsString>) -> Result<Status> {
    let (cli, name, matches) = args::parse(words);
    let context = Context::new(cli.global, matches);
    match cli.command {
        Command::List(args) => list::run(&context, &args),
        Command::Files(command) => files::run(&context, &name, &command),
        Command::Run(args) => run::run(&context, &args),
        Command::Completions(args) => completions::run(&args),
    }
}
