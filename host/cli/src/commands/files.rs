//! The commands that the files application carries out.

use std::io::{IsTerminal, stderr};

use anyhow::{Result, ensure};
use clap::CommandFactory;
use usbstack_catalogue::FILES;
use usbstack_files::args::{Arguments, Command, Cp, on_stick};

use crate::context::Context;
use crate::invocation::{Invocation, Usage};
use crate::runner::Io;
use crate::stick::{self, Wiring};
use crate::{Status, devices, hashing, progress, staging, terminal, zone};

pub fn commands() -> Vec<clap::Command> {
    Arguments::command().get_subcommands().cloned().collect()
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let command = invocation.as_subcommand();
    if let Command::Cp(Cp { sources, target, .. }) = &command
        && let Some(source) = sources.iter().find(|source| !on_stick(source) && !on_stick(target))
    {
        return Err(
            Usage(format!("neither {source} nor {target} is on the stick; a path there starts with ::/")).into()
        );
    }
    Context::with(invocation, |context| carry_out(context, invocation, &command))
}

fn carry_out(context: &Context, invocation: &Invocation, command: &Command) -> Result<Status> {
    if let Command::Cp(Cp { sources, .. }) = command {
        let local = sources.iter().filter(|source| !on_stick(source));
        context.devices.refuse_capture_onto(local.map(|source| ("source", source.as_ref())))?;
    }
    let Wiring { stick, file, selector } = match command {
        Command::Format(format) => stick::for_format(context, &format.format)?,
        _ => stick::wiring(context, FILES, command.writes())?,
    };
    let stack = context.parts.load(file)?;

    let (application, name) = (Arguments::command(), &*invocation.path[0]);
    let own = application.find_subcommand(name).expect("clap chose it");
    let mut arguments = invocation.forward(&["files", name], &application).and(invocation, own);
    arguments.select(selector);
    arguments.set("utc-offset", Some(zone::utc_offset()));
    if matches!(command, Command::Cp(_)) && stderr().is_terminal() {
        arguments.enable("progress");
    }
    match command {
        Command::Cp(_) => arguments.operands.iter_mut().for_each(|path| *path = staging::for_guest(path)),
        Command::Format(format) if !format.yes => {
            ensure!(terminal::is_attended(), "formatting erases every file; pass --yes to go ahead");
            let question = format!("Erase every file on the volume of {}?", devices::name(stick.device.info()));
            ensure!(terminal::confirm(&question)?, "nothing was changed");
            arguments.enable("yes");
        }
        _ => {}
    }

    let mut io = Io::new(&arguments.words());
    let in_use = context.files_in_use();
    let staged = if let Command::Cp(cp) = command { staging::grant_folders(&mut io.wasi, cp, &in_use)? } else { None };
    zone::tell(&mut io.wasi);
    if let (bar, Command::Sum(_)) = (progress::attach(&mut io.wasi, command), command) {
        hashing::attach(&mut io.wasi, bar);
    }
    let status = context.runner.run(&stack, &stick.granted(), io)?;
    staged.map(staging::Staged::finish).transpose()?;
    Ok(status)
}
