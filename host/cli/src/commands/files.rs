//! The commands that the files application carries out with no help.

use anyhow::Result;
use clap::CommandFactory;
use usbstack_catalogue::FILES;
use usbstack_files::args::{Arguments, Command};
use usbstack_storage::Selector;

use crate::context::Context;
use crate::frames::{self, FilesListener};
use crate::invocation::{Forwarded, Invocation};
use crate::runner::Io;
use crate::stick::{self, Wiring};
use crate::{Status, progress, zone};

pub fn commands() -> Vec<clap::Command> {
    Arguments::command().get_subcommands().cloned().collect()
}

/// The application's command line for this command, on the volume that `selector` means.
pub fn arguments(invocation: &Invocation, selector: Selector) -> Forwarded {
    let (application, name) = (Arguments::command(), &*invocation.path[0]);
    let own = application.find_subcommand(name).expect("clap chose it");
    let mut arguments = invocation.forward(&["files", name], &application).and(invocation, own);
    arguments.select(selector);
    arguments.set("utc-offset", Some(zone::utc_offset()));
    arguments
}

pub fn io(arguments: Forwarded) -> Io {
    let mut io = Io::new(&arguments.words());
    zone::tell(&mut io.wasi);
    io
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let command: Command = invocation.as_subcommand();
    Context::with(invocation, |context| {
        let Wiring { stick, file, selector, .. } = stick::wiring(context, FILES, command.writes())?;
        let (stack, mut io) = (context.parts.load(file)?, io(arguments(invocation, selector)));
        let hashing = matches!(command, Command::Sum(_)).then(|| {
            let bar = progress::attach(&mut io.wasi);
            frames::attach(&mut io.wasi, FilesListener::for_sum(bar))
        });
        let status = context.runner.run(&stack, &stick.granted(), io)?;
        hashing.map_or(Ok(()), |hashing| hashing.detach().1).map(|()| status)
    })
}
