use anyhow::Result;
use usbstack_compose::Application;
use usbstack_list::{Arguments, BUS_IDS};

use crate::context::{Common, Context};
use crate::emulate::Access;
use crate::invocation::{Invocation, declared_by};
use crate::parts::{StackFile, Text};
use crate::runner::Io;
use crate::{Status, remote};

const LIST: Application = Application { package: "usbstack:list", takes: "device", gives: "run" };

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    application: Arguments,
    /// List the USB/IP servers that announce themselves on the local network, in place of devices
    #[arg(long, conflicts_with_all = ["verbose", "watch", "remote"])]
    discover: bool,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let args: Args = invocation.get();
    if args.discover {
        invocation.warn_unused::<Common>("with --discover");
        return remote::discover(args.application.json);
    }
    Context::with(invocation, |context| {
        let devices = context.devices.open(Access::Read)?;
        let file = context.parts.own_wiring(LIST)?.unwrap_or_else(|| StackFile::Text(Text::built_in("list.wac")));
        let stack = context.parts.load(file)?;
        let mut io = Io::new(&invocation.forward(&["list"], &declared_by::<Arguments>()).words());
        let places = devices.list()?.into_iter().map(|device| device.info().clone());
        io.wasi
            .env(BUS_IDS, places.map(|at| format!("{}:{}={} ", at.bus, at.address, at.bus_id())).collect::<String>());
        context.runner.run(&stack, &devices, io)
    })
}
