//! The disk application: `dump`, `flash` and `wipe`, on a whole unit or one partition. It has only streams, and no folder.

mod digests;
mod dump;
mod flash;
#[doc(hidden)]
pub mod map;
mod rescue;
mod unpack;

use usbstack_app::Status;
use usbstack_files::args::DiskArgs;
use usbstack_files::shared::Report;
use usbstack_fs_common::disk_to_format;
use usbstack_storage::{Block, ErrorKind, Result, Selector};

#[doc(hidden)]
pub use crate::unpack::Packer;

/// The last bytes of the file on stdin, in hex. That is where gzip and xz say how much they hold.
#[doc(hidden)]
pub const INPUT_TAIL: &str = "USBSTACK_INPUT_TAIL";

/// Reads or writes all of a unit, or with --partition one partition
#[derive(Debug, clap::Parser)]
#[command(name = "disk")]
#[non_exhaustive]
pub struct Arguments {
    #[command(flatten)]
    disk: DiskArgs,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Copy the disk to stdout, with zeros for bad sectors
    Dump {
        /// Take the good areas first, and go on from the ddrescue map on stdin. Only the usbstack command reads such output
        #[arg(long, hide = true)]
        in_passes: bool,
    },
    /// Write the image on stdin, plain or packed, and read it back
    Flash {
        /// How many bytes stdin has, if that is known
        #[arg(long, value_name = "BYTES")]
        input_size: Option<u64>,
        /// Go ahead, and erase the disk
        #[arg(short, long)]
        yes: bool,
    },
    /// Write zeros, and read them back
    Wipe {
        /// Go ahead, and erase the disk
        #[arg(short, long)]
        yes: bool,
    },
}

/// The whole application, on WASI's stdio.
pub fn run(block: &impl Block, arguments: Arguments) -> Status {
    let report = Report::default();
    report.ended(execute(block, &arguments, &report));
    report.status()
}

fn execute(block: &impl Block, Arguments { disk, command }: &Arguments, report: &Report) -> Result<()> {
    let selector = Selector { partition: disk.partition.or(Some(0)), ..disk.selector() };
    let to_erase = |yes| match yes {
        true => Ok(flash::Target { block, info: disk_to_format(block, selector)?, flags: disk, report }),
        false => Err(ErrorKind::InvalidArgument.because("this erases every file; pass --yes to go ahead")),
    };
    match *command {
        Command::Dump { in_passes } => dump::run(block, selector, disk.options(false), in_passes, report),
        Command::Flash { input_size, yes } => to_erase(yes)?.flash(input_size),
        Command::Wipe { yes } => to_erase(yes)?.wipe(),
    }
}
