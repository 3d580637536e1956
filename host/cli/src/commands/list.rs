use anyhow::Result;
use usbstack_list::Arguments;

use crate::context::{Context, Io};
use crate::emulate::Access;
use crate::{Status, remote};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    application: Arguments,
    /// List the USB/IP servers that announce themselves on the local network, in place of devices
    #[arg(long, conflicts_with_all = ["verbose", "watch", "remote"])]
    discover: bool,
}

pub fn run(context: &Context, args: &Args) -> Result<Status> {
    if args.discover {
        return remote::discover(args.application.json);
    }
    let devices = context.global.devices.open(Access::Read)?;
    context.run(&context.built_in("list.wac")?, &devices, Io::new(&context.forward::<Arguments>("list")))
}
