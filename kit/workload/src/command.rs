//! The work as a `wasi:cli` command. It prints one line, which is the same for every stack that does the work right.

use std::io::Write;

use usbstack_app::{FAILURE, Output, SUCCESS, Status, complain};
use usbstack_files::args::DiskArgs;
use usbstack_storage::Volume;
#[doc(hidden)]
pub use {usbstack_app::main as export, usbstack_read_only::ReadOnly};

use crate::walk::walk;
use crate::{Check, Crossing, Done, Files, Result, Tree, Work};

/// What `write` makes in the root.
const FILE: &str = "usbstack-bench.bin";
/// What `write-tree` makes there.
const TREE: Tree = Tree { files: 1200, per_folder: 100 };

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Workload {
    /// List every folder and read every file
    Read,
    /// List every folder
    List,
    /// Write one file of --size bytes
    Write,
    /// Write 1,200 files of up to 16 KiB, in 12 folders
    WriteTree,
}

impl Workload {
    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::WriteTree)
    }
}

#[derive(clap::Parser)]
pub struct Arguments {
    workload: Workload,
    /// Of the file that `write` makes
    #[arg(long, default_value_t = 0)]
    size: u64,
    /// Check every byte, and not only some of each page
    #[arg(long)]
    every_byte: bool,
    /// Check what the workload wrote, and write nothing
    #[arg(long)]
    read_back: bool,
    #[command(flatten)]
    disk: DiskArgs,
}

impl Arguments {
    pub fn writes(&self) -> bool {
        self.workload.writes() && !self.read_back
    }
}

fn run(volume: impl Volume, crossing: Crossing, arguments: &Arguments) -> Result<String> {
    let Arguments { workload, size, every_byte, read_back, disk } = *arguments;
    let check = if every_byte { Check::EveryByte } else { Check::EachPage };
    let work = match workload {
        Workload::Write => Work::Write { file: FILE.into(), bytes: size },
        Workload::WriteTree => Work::WriteTree(TREE),
        Workload::Read | Workload::List => {
            let volume = volume.open(disk.selector(), disk.options(false))?;
            return match walk(volume, crossing.form(), (workload == Workload::Read).then_some(check))? {
                (Done { items: 0, .. }, _) => Err("the volume has no file, so there is nothing to measure".into()),
                (Done { items, bytes }, digest) => Ok(format!("{items} files, {bytes} bytes, digest {digest:016x}")),
            };
        }
    };
    let work = work.read_back().filter(|_| read_back).unwrap_or(work);
    let job = Files { max_transfer: disk.max_transfer, ..Files::new(work, crossing, check) };
    // The host does the timing.
    let Done { items, bytes } = job.run_on(volume, disk.selector(), || 0)?.done;
    Ok(format!("{items} files, {bytes} bytes"))
}

pub fn main(volume: impl Volume, crossing: Crossing, arguments: &Arguments) -> Status {
    let printed = run(volume, crossing, arguments).and_then(|line| Ok(writeln!(Output::stdout(), "{line}")?));
    printed.inspect_err(|error| complain(error)).map_or(FAILURE, |()| SUCCESS)
}

/// Exports the workloads with their drivers linked in: `monolith!(TRANSPORT, |disks| FILE_SYSTEM)`.
///
/// As in a composed stack, `disks` is behind the read-only guard unless the workload writes.
#[macro_export]
macro_rules! monolith {
    ($transport:expr, |$disks:ident| $volume:expr) => {
        $crate::command::export!(|arguments: $crate::command::Arguments| {
            // With no link to cross, plain bytes cost nothing to pack or to hold.
            let ($disks, crossing) = ($transport, $crate::Crossing::Bytes);
            if arguments.writes() {
                return $crate::command::main($volume, crossing, &arguments);
            }
            let $disks = $crate::command::ReadOnly($disks);
            $crate::command::main($volume, crossing, &arguments)
        });
    };
}
