//! `usbstack mount`: the host itself calls the stack, on behalf of the kernel.

#[cfg(unix)]
mod serve;
#[cfg(unix)]
mod volume;

use std::path::PathBuf;

use anyhow::Result;

use crate::Status;
use crate::invocation::Invocation;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to show the files in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Allow changes
    #[arg(long)]
    write: bool,
    /// Show the unit and each partition as a read-only file, in place of the files on them
    #[arg(long, conflicts_with = "write")]
    raw: bool,
}

#[cfg(unix)]
pub fn run(invocation: &Invocation) -> Result<Status> {
    crate::context::Context::with(invocation, |context| serve::run(context, &invocation.get()))
}

#[cfg(not(unix))]
pub fn run(_: &Invocation) -> Result<Status> {
    anyhow::bail!("mount is not available on this system, which has no FUSE; use `usbstack cp`")
}
