mod audit;
mod completions;
mod compose;
mod demo;
mod export;
mod files;
mod gamepad;
mod interfaces;
mod list;
mod mount;
mod run;
mod serial;
mod serve;
mod stick;

use std::ffi::OsString;

use anyhow::Result;

use crate::context::Context;
use crate::{Status, args};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Take a tour on emulated devices; it needs no hardware and no root
    Demo,
    /// List USB devices
    List(list::Args),
    #[command(flatten)]
    Files(usbstack_files::args::Command),
    /// Show a stick's files in a folder, until Ctrl-C
    Mount(mount::Args),
    /// Show a gamepad's buttons, sticks and triggers
    Gamepad(usbstack_gamepad_app::Options),
    /// Join a serial port to stdin and stdout
    Serial(usbstack_serial_app::Arguments),
    /// Run a wasi:cli component, or a .wac stack, with the devices that you allow
    Run(run::Args),
    /// Join the components of a .wac stack into one .wasm file
    Compose(compose::Args),
    /// Show a stack's components, their links and what each may touch
    Audit(audit::Args),
    /// Write the built-in components, stacks, WIT and a driver template to a folder
    Export(export::Args),
    /// Share devices with other machines over USB/IP
    Serve(serve::Args),
    /// Print a shell's completions
    Completions(completions::Args),
}

/// Runs a whole command line, the program's name included.
pub fn execute(words: Vec<OsString>) -> Result<Status> {
    let (cli, name, matches) = args::parse(words);
    let context = Context::new(cli.global, matches);
    let outcome = match cli.command {
        Command::Demo => demo::run(),
        Command::List(args) => list::run(&context, &args),
        Command::Files(command) => files::run(&context, &name, &command),
        Command::Mount(args) => mount::run(&context, &args),
        Command::Gamepad(options) => gamepad::run(&context, &options),
        Command::Serial(_) => serial::run(&context),
        Command::Run(args) => run::run(&context, &args),
        Command::Compose(args) => compose::run(&context, &args),
        Command::Audit(args) => audit::run(&context, &args),
        Command::Export(args) => export::run(&args),
        Command::Serve(args) => serve::run(&context, &args),
        Command::Completions(args) => completions::run(&args),
    };
    context.global.devices.finish_capture().and(outcome)
}
