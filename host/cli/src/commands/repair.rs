use anyhow::Result;
use clap::CommandFactory;
use usbstack_catalogue::REPAIR;
use usbstack_repair_app::{Arguments, Options};

use crate::context::{Context, NameArgs};
use crate::invocation::Invocation;
use crate::runner::Io;
use crate::stick::{self, Wiring};
use crate::{Status, zone};

pub fn run(invocation: &Invocation) -> Result<Status> {
    let options: Options = invocation.get();
    invocation.warn_unused::<NameArgs>("on `repair`, which keeps short names as they are");
    Context::with(invocation, |context| {
        let Wiring { stick, file, selector, .. } = stick::wiring(context, REPAIR, !options.dry_run)?;
        let mut arguments = invocation.forward(&["repair"], &Arguments::command());
        arguments.select(selector);
        arguments.set("utc-offset", Some(zone::utc_offset()));
        context.runner.run(&context.parts.load(file)?, &stick.granted(), Io::new(&arguments.words()))
    })
}
