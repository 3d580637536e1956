//! A second stick as the target of a copy. It has a stack, a sandbox and a grant of its own.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context as _, Result};
use usbstack_catalogue::COPY_TARGET;
use usbstack_files::args::DiskArgs;
use usbstack_wasi_usb::Rule;

use crate::Status;
use crate::context::Context;
use crate::devices::{self, DeviceArgs};
use crate::feed::{Feed, Pipe};
use crate::invocation::{Invocation, declared_by};
use crate::parts::Loaded;
use crate::runner::Io;
use crate::stick::{self, Stick, Wiring};
use crate::tap::Tap;

#[derive(clap::Args)]
#[command(next_help_heading = "Second stick")]
pub struct SecondArgs {
    /// TARGET is on this other stick: a bus id such as 1-2, or VID:PID
    #[arg(long, value_name = "STICK", value_parser = devices::ids_or_bus_id, group = "second")]
    to: Option<Rule>,
    /// TARGET is in this disk image
    #[arg(long, value_name = "IMAGE", group = "second")]
    pub to_image: Option<PathBuf>,
    /// As --lun, for the second stick
    #[arg(long, value_name = "N", requires = "second")]
    to_lun: Option<u8>,
    /// As --partition, for the second stick
    #[arg(long, value_name = "N", requires = "second")]
    to_partition: Option<u32>,
}

impl SecondArgs {
    pub fn is_given(&self) -> bool {
        self.to.is_some() || self.to_image.is_some()
    }

    /// What the second stick's stack works with, if there is one.
    pub fn context(&self, first: &Context) -> Result<Option<Context>> {
        let devices = match (&self.to, &self.to_image) {
            (Some(rule), _) => first.devices.second(rule.clone())?,
            (None, Some(image)) => DeviceArgs::second_image(image.clone()),
            (None, None) => return Ok(None),
        };
        let parts = first.parts.for_second_stick()?.into();
        Ok(Some(Context { devices: devices.into(), parts, ..first.on(self.to_lun, self.to_partition) }))
    }
}

pub struct SecondStick<'a> {
    context: &'a Context,
    pub stick: Stick<'a>,
    stack: Loaded,
    arguments: Vec<String>,
    /// It is on the first one's bus.
    is_beside: bool,
}

impl<'a> SecondStick<'a> {
    pub fn find(context: &'a Context, args: &SecondArgs, invocation: &Invocation) -> Result<Self> {
        let Wiring { stick, file, selector, .. } =
            stick::wiring(context, COPY_TARGET, true).context("on the target stick")?;
        let mut arguments = invocation.forward(&["copy-target"], &declared_by::<DiskArgs>());
        arguments.unset(&["lun", "partition"]);
        arguments.select(selector);
        Ok(Self {
            context,
            stick,
            stack: context.parts.load(file)?,
            arguments: arguments.words(),
            is_beside: args.to.is_some(),
        })
    }

    /// The source is some other stick.
    pub fn hidden_from(&self, first: &Context) -> Context {
        let devices = self.is_beside.then(|| Rc::new(first.devices.without(self.stick.device.info())));
        Context { devices: devices.unwrap_or(first.devices.clone()), ..first.clone() }
    }

    /// Runs its stack during `copy`, which sends to the pipe and gets answers from the feed, and then drops the pipe.
    pub fn serve(&self, copy: impl FnOnce(Pipe, Feed) -> Result<Status>) -> Result<Status> {
        let ((requests, input), (replies, output), mut io) = (Feed::pipe(), Feed::pipe(), Io::new(&self.arguments));
        let closing = replies.clone();
        io.feed(input);
        io.wasi.stdout(Tap::new(false, move |bytes| replies.write(bytes)));
        self.context.runner.run_beside(
            &self.stack,
            &self.stick.granted(),
            io,
            || closing.close(),
            || copy(requests, output),
        )
    }
}
