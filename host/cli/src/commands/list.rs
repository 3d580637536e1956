use anyhow::Result;
use usbstack_list::Arguments;

use crate::Status;
use crate::context::{Context, Io};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    application: Arguments,
}

pub fn run(context: &Context, _: &Args) -> Result<Status> {
    let devices = context.global.devices.open(false)?;
    context.run(&context.built_in("list.wac")?, &devices, Io::new(&context.forward::<Arguments>("list")))
}
