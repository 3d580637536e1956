//! The commands that the files application carries out.

use std::io::{IsTerminal, stderr, stdin};

use anyhow::{Result, ensure};
use clap::CommandFactory;
use usbstack_files::args::{Arguments, Command, Cp, on_stick};

use super::stick;
use crate::context::{Context, Io};
use crate::{Status, USAGE, complain, devices, progress, staging, zone};

pub fn run(context: &Context, name: &str, command: &Command) -> Result<Status> {
    if let Command::Cp(Cp { sources, target, .. }) = command
        && let Some(source) = sources.iter().find(|source| !on_stick(source) && !on_stick(target))
    {
        complain(format_args!("neither {source} nor {target} is on the stick; a path there starts with ::/"));
        return Ok(USAGE);
    }
    let (stick, info) = stick::choose(&context.global.devices, command.writes())?;
    let application = Arguments::command();
    let mut words = context.forward_to("files", &application);
    words.push(format!("--utc-offset={}", stick::utc_offset()));
    let show_progress = matches!(command, Command::Cp(_)) && stderr().is_terminal();
    words.extend(show_progress.then(|| "--progress".into()));
    let own = context.forward_to(name, application.find_subcommand(name).expect("clap chose it"));
    match command {
        Command::Cp(_) => words.extend(own.iter().map(|word| staging::for_guest(word))),
        Command::Format(format) if !format.yes => {
            confirm_erasing(&devices::name(&info))?;
            words.extend(own.into_iter().chain(["--yes".into()]));
        }
        _ => words.extend(own),
    }

    let program = context.built_in(if command.writes() { "files.wac" } else { "files-read-only.wac" })?;
    let mut io = Io::new(&words);
    let in_use = context.global.devices.files_in_use();
    staging::refuse_stdout_onto(&in_use)?;
    let staged = if let Command::Cp(cp) = command { staging::grant_folders(&mut io.wasi, cp, &in_use)? } else { None };
    zone::tell(&mut io.wasi);
    progress::attach(&mut io.wasi, command);
    let status = context.run(&program, &stick, io)?;
    staged.map(staging::Staged::finish).transpose()?;
    Ok(status)
}

fn confirm_erasing(stick: &str) -> Result<()> {
    ensure!(stdin().is_terminal() && stderr().is_terminal(), "formatting erases every file; pass --yes to go ahead");
    let question = format!("Erase every file on the volume of {stick}?");
    ensure!(
        dialoguer::Confirm::new().with_prompt(question).default(false).wait_for_newline(true).interact()?,
        "nothing was changed"
    );
    Ok(())
}
