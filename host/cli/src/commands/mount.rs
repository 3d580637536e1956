//! `usbstack mount`: the host itself calls the stack, on behalf of the kernel.

#[cfg(unix)]
mod convert;
#[cfg(unix)]
mod serve;
#[cfg(unix)]
mod volume;

use std::path::PathBuf;

#[cfg(unix)]
pub use serve::run;

#[derive(clap::Args)]
pub struct Args {
    /// The folder to show the files in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Allow changes
    #[arg(long)]
    write: bool,
}

#[cfg(not(unix))]
pub fn run(_: &crate::context::Context, _: &Args) -> anyhow::Result<crate::Status> {
    anyhow::bail!("mount is not available on this system, which has no FUSE; use `usbstack cp`")
}
