//! Waits for a pad, and runs the stack that it needs with a grant of that pad alone. When the pad goes, so does
//! the stack, since the next may be of another kind.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use usbstack_backend::DeviceInfo;
use usbstack_catalogue::{Chain, GAMEPAD, GAMEPAD_LEARN};
use usbstack_gamepad_app::{NO_PAD, Options};

use crate::context::Context;
use crate::devices::name;
use crate::emulate::Access;
use crate::invocation::{Invocation, declared_by};
use crate::mappings::{self, Mappings};
use crate::pads::{self, Drivers, Likeness};
use crate::parts::{Loaded, Text};
use crate::runner::Io;
use crate::{Status, complain, failure};

const POLL: Duration = Duration::from_millis(100);
/// A device is listed before the system has bound its drivers and set its permissions.
const SETTLE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: Options,
    /// Take pads' layouts from this file of SDL's mapping lines. Of several files, a later one comes first
    #[arg(long, value_name = "FILE")]
    mappings: Vec<PathBuf>,
    /// Ask for each control in turn, and print the pad's mapping line
    #[arg(long, conflicts_with_all = ["rumble", "stack"])]
    learn: bool,
}

pub fn run(invocation: &Invocation) -> Result<Status> {
    let mut arguments = invocation.forward(&["gamepad"], &declared_by::<Options>());
    // The application ends when its pad goes, and tries whichever device it is granted.
    ["no-wait", "probe"].into_iter().for_each(|flag| arguments.enable(flag));
    Context::with(invocation, |context| follow(context, &invocation.get(), &arguments.words()))
}

fn learning_stack(context: &Context, drivers: Drivers<'_>, device: &DeviceInfo) -> Result<Loaded> {
    let reports = drivers.reports(context);
    let reports = reports.with_context(|| format!("{} is not a HID pad, so it takes no mapping line", name(device)))?;
    context.parts.compose(&Text::assembled(&reports, GAMEPAD_LEARN))
}

/// Every stack that a pad could get, composed before the wait so that a bad `--dep` is refused at once.
fn compose_all(context: &Context) -> Result<Vec<(Chain, Loaded)>> {
    let chains: Vec<_> = pads::all_drivers(context).into_iter().map(|drivers| drivers.chain(context)).collect();
    let has = |chain: &Chain, package: &str| chain.packages().any(|own| own == package);
    let compose = |chain: &Chain| {
        let elsewhere = |package: &str| !has(chain, package) && chains.iter().any(|other| has(other, package));
        Ok((chain.clone(), context.parts.compose_beside(&Text::assembled(chain, GAMEPAD), elsewhere)?))
    };
    chains.iter().map(compose).collect()
}

fn follow(context: &Context, args: &Args, arguments: &[String]) -> Result<Status> {
    let (options, mappings) = (&args.options, Mappings::read(context, &args.mappings)?);
    mappings.offer(context);
    let own = context.parts.own_wiring(GAMEPAD)?;
    let only = own.as_ref().map(|file| context.parts.transport_of(file)).transpose()?.flatten();
    let own = own.map(|file| context.parts.load(file)).transpose()?;
    let stacks = if own.is_none() && !args.learn { compose_all(context)? } else { Vec::new() };
    let devices = context.devices.open(Access::Read)?;
    let named = context.devices.is_narrowed();
    // What was plugged in at the last look. `None` before the first.
    let mut seen: Option<Vec<DeviceInfo>> = None;
    loop {
        let listed = devices.list()?;
        let present: Vec<_> =
            listed.iter().map(|device| (pads::classify(context, &**device, only, &mappings), device)).collect();
        let is_new = |device: &DeviceInfo| seen.as_ref().is_none_or(|seen| !seen.contains(device));
        match present.iter().min_by_key(|((likeness, _), _)| *likeness) {
            Some(((Likeness::Boot, _), device)) if named => {
                bail!("{} is a keyboard or a mouse, not a gamepad", name(device.info()))
            }
            Some(((_, None), device)) if named => {
                bail!(
                    "{} is not a gamepad: it has no HID interface, and no driver for pads matches it",
                    name(device.info())
                )
            }
            Some(((likeness, Some(drivers)), device)) if named || likeness.is_known() => {
                if seen.is_some() && is_new(device.info()) {
                    sleep(SETTLE);
                }
                let granted = devices.granted_to(drivers.transport, &***device);
                if args.learn {
                    let stack = learning_stack(context, *drivers, device.info())?;
                    return context.runner.run(&stack, &granted, Io::new(&["gamepad-learn".into()]));
                }
                let chain = drivers.chain(context);
                let assembled = stacks.iter().find(|(known, _)| *known == chain).map(|(_, stack)| stack);
                let stack = own.as_ref().or(assembled).expect("every chain was composed");
                mappings.warn_of_unused(device.info(), stack.has_settings_for(mappings::DRIVER));
                let status = context.runner.run(stack, &granted, Io::new(arguments))?;
                if status != NO_PAD || options.no_wait {
                    return Ok(status);
                }
            }
            _ => {
                let unknown = present.iter().filter(|((likeness, _), _)| *likeness == Likeness::UnknownHid);
                for device in unknown.map(|(_, device)| device.info()).filter(|device| is_new(device)) {
                    mappings.warn_of_unused(device, true);
                    let (vendor, product) = device.id();
                    complain(format_args!(
                        "{} may be a gamepad; to try it, add -d {vendor:04x}:{product:04x}",
                        name(device)
                    ));
                }
                if options.no_wait {
                    failure::fail("no-disk", "found no gamepad; `usbstack list` shows what is plugged in");
                    return Ok(NO_PAD);
                }
                if seen.is_none() {
                    complain("waiting for a gamepad");
                }
            }
        }
        seen = Some(listed.iter().map(|device| device.info().clone()).collect());
        sleep(POLL);
    }
}
