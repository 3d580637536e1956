//! The stack that `audit` and `compose` work on: a file, or the one that the device would get.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use usbstack_catalogue::{FILES, GAMEPAD};
use usbstack_files::args::DiskArgs;

use crate::context::Context;
use crate::devices::DeviceArgs;
use crate::emulate::Access;
use crate::invocation::{Invocation, Usage};
use crate::limits::LimitArgs;
use crate::mappings::Mappings;
use crate::parts::{StackFile, Text};
use crate::stick::{self, Wiring};
use crate::{devices, pads, ports};

#[derive(clap::Args)]
pub struct Which {
    /// A file, or the name of a built-in stack such as files.wac [default: the stack that the device would get]
    #[arg(value_name = "STACK", conflicts_with = "stack")]
    file: Option<PathBuf>,
    /// Take the stack of a command that writes to the stick
    #[arg(long, conflicts_with_all = ["file", "stack"])]
    write: bool,
}

impl Which {
    pub fn path<'a>(&'a self, context: &'a Context) -> Option<&'a PathBuf> {
        self.file.as_ref().or(context.parts.own_stack.as_ref())
    }

    /// Also gives the flags that pick the stack's volume, if the stick has others.
    pub fn find(&self, context: &Context, invocation: &Invocation) -> Result<(StackFile, Option<String>)> {
        if let Some(path) = self.path(context) {
            let when = "on a stack that is given as a file";
            invocation.warn_unused::<DeviceArgs>(when);
            invocation.warn_unused::<DiskArgs>(when);
            invocation.warn_unused::<LimitArgs>(when);
            return Ok((context.parts.open(path)?, None));
        }
        if let Some(file) = other_than_a_stick(context)? {
            ensure!(!self.write, Usage("--write is for a stick, and there is none".into()));
            return Ok((file, None));
        }
        let context = &Context { devices: context.devices.never_writing().into(), ..context.clone() };
        let Wiring { stick, file, selector, others } = stick::wiring(context, FILES, self.write)?;
        let (StackFile::Text(text), Some(unit), Some(partition)) = (&file, selector.unit, selector.partition) else {
            return Ok((file, None));
        };
        let flags = format!("--lun {unit} --partition {partition}");
        let source = format!("// For {}, with {flags}.\n{}", devices::name(stick.device.info()), text.source);
        let has_others = others.is_some_and(|others| !others.is_empty());
        Ok((StackFile::Text(Text { source, ..text.clone() }), has_others.then_some(flags)))
    }
}

/// The stack of a serial adapter or a pad, if there is one and no stick.
pub fn other_than_a_stick(context: &Context) -> Result<Option<StackFile>> {
    let devices = context.devices.open(Access::Read)?;
    if !devices.drivable(|device| stick::transports_for(context, device, None))?.is_empty() {
        return Ok(None);
    }
    if !ports::all(context, &devices, None)?.is_empty() {
        return Ok(Some(ports::find(context, &devices)?.file));
    }
    let mappings = Mappings::read(context, &[])?;
    let pads = devices.list()?.into_iter().map(|device| pads::classify(context, &*device, None, &mappings));
    let pad = pads
        .filter(|(likeness, _)| likeness.is_known() || context.devices.is_narrowed())
        .min_by_key(|(likeness, _)| *likeness);
    let drivers = pad.and_then(|(_, drivers)| drivers);
    ensure!(
        drivers.is_some(),
        "found no stick, serial adapter or gamepad; plug one in, or name a stack such as files.wac"
    );
    Ok(drivers.map(|drivers| StackFile::Text(Text::assembled(&drivers.chain(context), GAMEPAD))))
}
