//! The commands: the flags that each declares, and what carries it out.

mod audit;
mod bench;
mod check;
mod completions;
mod compose;
mod cp;
mod demo;
mod device_stack;
mod driver;
mod dump;
mod export;
mod files;
mod flash;
mod format;
mod gamepad;
mod info;
mod list;
mod mount;
mod new;
mod repair;
mod run;
mod serial;
mod serve;

use std::ffi::OsString;

use anyhow::Result;
use clap::{Args, Command};

use crate::context::{Common, StorageArgs};
use crate::invocation::Invocation;
use crate::{Status, command_line, failure};

type Action = fn(&Invocation) -> Result<Status>;

fn command<A: Args>(name: &'static str, about: &'static str) -> Command {
    with::<A>(Command::new(name).about(about))
}

/// Adds the flags of `A`, whose doc comments would otherwise replace what the command says of itself.
fn with<A: Args>(command: Command) -> Command {
    let about = command.get_about().cloned().unwrap_or_default();
    A::augment_args(command).about(about).long_about(None)
}

/// For a command that runs a stack.
fn on_devices(command: Command) -> Command {
    with::<Common>(command)
}

/// For one that runs it on a stick.
fn on_stick(command: Command) -> Command {
    on_devices(with::<StorageArgs>(command))
}

/// For one that runs stacks many times, on emulated devices alone. It refuses the `unfit` flags.
fn on_testbed(command: Command, unfit: &[&str]) -> Command {
    unfit.iter().fold(on_stick(command), |command, flag| command.mut_arg(flag, |flag| flag.hide(true)))
}

/// In the order that help shows them.
fn all() -> Vec<(Command, Action)> {
    let first: [(_, Action); _] = [
        (Command::new("demo").about("Take a tour on emulated devices; it needs no hardware and no root"), |_| {
            demo::run(execute)
        }),
        (on_devices(command::<list::Args>("list", "List USB devices")), list::run),
        (
            on_stick(command::<info::Args>(
                "info",
                "Show a stick's partitions and volumes, and the drivers that read them",
            )),
            info::run,
        ),
    ];
    let files = files::commands().into_iter().map(|command| match command.get_name() {
        "cp" => (on_stick(with::<cp::Args>(command)), cp::run as Action),
        "format" => (on_stick(with::<format::Args>(command)), format::run as Action),
        _ => (on_stick(command), files::run as Action),
    });
    let rest: [(_, Action); _] = [
        (on_stick(command::<dump::Args>("dump", "Copy a whole stick to an image, even if it is failing")), dump::run),
        (on_stick(command::<flash::Args>("flash", "Write an image to a stick, and read it back")), flash::run),
        (
            on_stick(command::<usbstack_repair_app::Options>(
                "repair",
                "Mend a stick's volume, keeping all that can be read",
            )),
            repair::run,
        ),
        (on_stick(command::<mount::Args>("mount", "Show a stick's files in a folder, until Ctrl-C")), mount::run),
        (
            on_devices(command::<gamepad::Args>("gamepad", "Show a gamepad's buttons, sticks and triggers")),
            gamepad::run,
        ),
        (
            on_devices(command::<usbstack_serial_app::Arguments>("serial", "Join a serial port to stdin and stdout")),
            serial::run,
        ),
        (driver::command(), driver::run),
        (command::<new::Args>("new", "Start a Rust project for a driver or an application"), |invocation| {
            new::run(&invocation.get())
        }),
        (on_testbed(command::<check::Args>("check", "Hold a driver to its contract"), check::UNFIT_FLAGS), check::run),
        (on_testbed(command::<bench::Args>("bench", "Compare the speed of stacks"), bench::UNFIT_FLAGS), bench::run),
        (
            on_stick(command::<run::Args>(
                "run",
                "Run a wasi:cli component, or a .wac stack, with the devices that you allow",
            )),
            run::run,
        ),
        (
            on_stick(command::<compose::Args>("compose", "Join the components of a stack into one .wasm file")),
            compose::run,
        ),
        (
            on_stick(command::<audit::Args>("audit", "Show a stack's components, their links and what each may touch")),
            audit::run,
        ),
        (
            command::<export::Args>(
                "export",
                "Write the built-in components, stacks, WIT and a driver template to a folder",
            ),
            |invocation| export::run(&invocation.get()),
        ),
        (command::<serve::Args>("serve", "Share devices with other machines over USB/IP"), serve::run),
        (command::<completions::Args>("completions", "Print a shell's completions"), |invocation| {
            completions::run(&invocation.get(), root(all()))
        }),
    ];
    first.into_iter().chain(files).chain(rest).collect()
}

fn root(commands: Vec<(Command, Action)>) -> Command {
    command_line::root(commands.into_iter().enumerate().map(|(place, (command, _))| command.display_order(place)))
}

/// Runs a whole command line, the program's name included.
pub fn execute(words: Vec<OsString>) -> Result<Status> {
    let commands = all();
    let actions = Vec::from_iter(commands.iter().map(|(command, action)| (command.get_name().to_owned(), *action)));
    let invocation = command_line::parse(root(commands), words);
    if invocation.wants_json() {
        failure::want_json();
    }
    let name = &invocation.path[0];
    // Ignoring these would share more than the user meant to.
    invocation.check_foreign(if name == "serve" { &["lun", "partition"] } else { &[] })?;
    let (_, action) = actions.iter().find(|(known, _)| known == name).expect("clap chose it");
    action(&invocation)
}
