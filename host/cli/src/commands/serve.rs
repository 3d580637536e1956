use std::io::{self, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use anyhow::{Context as _, Result, ensure};
use usbstack_usbip::{Server, resolve};

use crate::devices::DeviceArgs;
use crate::emulate::Access;
use crate::invocation::Invocation;
use crate::remote::{self, Advertisement};
use crate::{SUCCESS, Status, complain, devices, signals};

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen. Anyone who can connect can use the devices
    #[arg(long, value_name = "ADDRESS[:PORT]", default_value = "127.0.0.1:3240")]
    listen: String,
    /// Announce the server with DNS-SD, for `usbstack list --discover`
    #[arg(long)]
    advertise: bool,
    #[command(flatten, next_help_heading = "Devices")]
    devices: DeviceArgs,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let args: Args = invocation.get();
    args.devices.finish_capture(serve(&args))
}

fn serve(args: &Args) -> Result<Status> {
    let flags = &args.devices;
    flags.refuse_capture_onto(std::iter::empty())?;
    // Sharing everything would include the keyboard, so that takes `--allow all`.
    ensure!(
        flags.is_narrowed() || !flags.allow.is_empty() || flags.emulate.is_given(),
        "nothing to serve; grant devices with -d VID:PID, --bus-id ID or --allow RULE"
    );
    let granted = flags.open(Access::WriteIfPermitted)?;
    flags.confirm_all_unmounted(&granted)?;
    let listener = TcpListener::bind(&*resolve(&args.listen)?);
    let listener = listener.with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = listener.local_addr()?;
    let is_local = address.ip().is_loopback();
    ensure!(!(args.advertise && is_local), "no other machine can reach {address}; use --advertise with --listen");

    let (signal, signalled) = mpsc::channel();
    let mut first = Some(signal);
    let _signals = signals::handle(move || match first.take() {
        Some(signal) => _ = signal.send(()),
        None => signals::exit(),
    })?;
    let names: Vec<_> = granted.list()?.iter().map(|device| devices::name(device.info())).collect();
    let _server = Server::start(listener, granted.backend(), remote::options())?;
    let _advertisement =
        args.advertise.then(|| Advertisement::start(address)).transpose().context("cannot advertise")?;
    if !is_local {
        complain("USB/IP has no authentication: anyone who can reach this port can use these devices");
    }
    let names = if names.is_empty() { "no device yet".into() } else { names.join(", ") };
    writeln!(io::stdout(), "listening on {address} with {names}")?;
    signalled.recv()?;
    Ok(SUCCESS)
}
