//! What a command that runs a stack works with: devices, parts and a runner, each made from its own flags.

use anyhow::Result;
use usbstack_files::args::DiskArgs;

use crate::Status;
use crate::devices::{self, DeviceArgs};
use crate::invocation::Invocation;
use crate::limits::LimitArgs;
use crate::parts::{PartArgs, Parts};
use crate::runner::Runner;
use crate::staging::{self, InUse};

// The flags of every such command.
#[derive(clap::Args)]
pub struct Common {
    #[command(flatten, next_help_heading = "Devices")]
    devices: DeviceArgs,
    #[command(flatten, next_help_heading = "Stack")]
    parts: PartArgs,
    #[command(flatten, next_help_heading = "Limits")]
    limits: LimitArgs,
}

// The flags of the commands that read a stick.
#[derive(clap::Args)]
#[command(next_help_heading = "Storage")]
pub struct StorageArgs {
    #[command(flatten)]
    pub disk: DiskArgs,
    #[command(flatten)]
    names: NameArgs,
}

#[derive(clap::Args)]
pub struct NameArgs {
    /// Read FAT's short names in this code page, such as 932 [default: 437]
    #[arg(long, value_name = "NUMBER")]
    codepage: Option<u16>,
}

pub struct Context {
    pub devices: DeviceArgs,
    pub disk: DiskArgs,
    pub parts: Parts,
    pub runner: Runner,
}

impl Context {
    /// Does `work`, and then lets go of the devices.
    pub fn with(invocation: &Invocation, work: impl FnOnce(&Self) -> Result<Status>) -> Result<Status> {
        let (Common { devices, mut parts, limits }, StorageArgs { disk, names }) = (invocation.get(), invocation.get());
        names.codepage.into_iter().for_each(|number| parts.settings.add("usbstack:fat", "codepage", number));
        let context = Self { devices, disk, parts: Parts::new(parts)?, runner: Runner::new(limits) };
        staging::refuse_stdout_onto(&context.files_in_use())?;
        context.devices.refuse_capture_onto(context.parts.files())?;
        let outcome = work(&context);
        devices::give_back();
        context.devices.finish_capture().and(outcome)
    }

    /// The files that the flags name, which no output may replace.
    pub fn files_in_use(&self) -> Vec<InUse<'_>> {
        self.devices.files_in_use().into_iter().chain(self.parts.files()).collect()
    }
}
