//! What a command that runs a stack works with: devices, parts and a runner, each made from its own flags.

use std::io;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Result, ensure};
use usbstack_files::args::DiskArgs;

use crate::Status;
use crate::devices::{self, DeviceArgs};
use crate::feed::Feed;
use crate::invocation::{Invocation, Usage};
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

#[derive(Clone)]
pub struct Context {
    pub devices: Rc<DeviceArgs>,
    pub disk: DiskArgs,
    pub parts: Rc<Parts>,
    pub runner: Rc<Runner>,
    /// The command takes each volume in turn, so it need not name the others.
    pub takes_all_volumes: bool,
}

impl Context {
    /// Carries out `work` in the context that the flags give.
    pub fn with(invocation: &Invocation, work: impl FnOnce(&Self) -> Result<Status>) -> Result<Status> {
        Self::with_settings(invocation, &[], work)
    }

    /// As [`with`](Self::with), with settings for built-in parts: a package, a key and a value each.
    pub fn with_settings(
        invocation: &Invocation,
        settings: &[(&str, &str, String)],
        work: impl FnOnce(&Self) -> Result<Status>,
    ) -> Result<Status> {
        let add = |parts: &mut PartArgs| {
            settings.iter().for_each(|(package, key, value)| parts.settings.add(package, key, value));
        };
        Self::new(invocation, add)?.carry_out(work)
    }

    /// Does `work`, and then lets go of the devices.
    pub fn carry_out(self, work: impl FnOnce(&Self) -> Result<Status>) -> Result<Status> {
        let outcome = work(&self);
        devices::give_back();
        self.devices.finish_capture(outcome)
    }

    /// From the flags, once `adjust` has added to them. The caller lets go of the devices.
    pub fn new(invocation: &Invocation, adjust: impl FnOnce(&mut PartArgs)) -> Result<Self> {
        let (Common { devices, mut parts, limits }, StorageArgs { disk, names }) = (invocation.get(), invocation.get());
        names.codepage.into_iter().for_each(|number| parts.settings.add("usbstack:fat", "codepage", number));
        adjust(&mut parts);
        parts.settings.derivations = Some(limits.for_derivations().into_settings());
        let (parts, runner) = (Parts::new(parts)?.into(), Runner::new(limits).into());
        let context = Self { devices: devices.into(), disk, parts, runner, takes_all_volumes: false };
        staging::refuse_stdout_onto(&context.files_in_use())?;
        context.devices.refuse_capture_onto(context.parts.files())?;
        Ok(context)
    }

    /// The same, as if the user had given these as `--lun` and `--partition`.
    pub fn on(&self, lun: Option<u8>, partition: Option<u32>) -> Self {
        let mut context = self.clone();
        (context.disk.lun, context.disk.partition) = (lun, partition);
        context
    }

    /// The files that the flags name, which no output may replace.
    pub fn files_in_use(&self) -> Vec<InUse<'_>> {
        self.devices.files_in_use().into_iter().chain(self.parts.files()).collect()
    }

    /// Our stdin, as an application's input.
    pub fn stdin(&self) -> Result<Feed> {
        let has_key = self.parts.files().any(|(_, path)| path == Path::new("-"));
        ensure!(!has_key, Usage("stdin cannot hold both the key and the data".into()));
        Ok(Feed::reading(io::stdin()))
    }
}
