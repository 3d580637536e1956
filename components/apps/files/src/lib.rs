//! The files application: `ls`, `cat`, `sum`, `cp`, `mkdir`, `rm`, `mv` and `format` over a volume.

pub mod args;
#[doc(hidden)]
pub mod batch;
mod cat;
mod commit;
mod copy;
mod edit;
mod filters;
mod frames;
mod hashing;
#[doc(hidden)]
pub mod host;
mod links;
mod lookahead;
mod ls;
mod operands;
mod path;
mod pattern;
#[doc(hidden)]
pub mod peer;
mod progress;
mod reader;
mod report;
mod salvage;
mod stick;
mod sum;
mod time;
mod walk;
mod wildcards;

use usbstack_app::Status;
use usbstack_storage::{Result, Volume};

use args::{Arguments, Command};
use progress::Progress;
// Shared with the benchmarks, and no part of the API.
#[doc(hidden)]
pub use reader::{Reader, stream_file};
use report::Report;
use stick::Stick;
use time::Zone;

/// What the `disk` application and the command share with this one. It is no part of the API.
#[doc(hidden)]
pub mod shared {
    pub use crate::copy::{MARKS, marked, windows_flaw};
    pub use crate::frames::Frames;
    pub use crate::progress::Progress;
    pub use crate::reader::CHUNK;
    pub use crate::report::{LOSES_WRITES, Report, count};
    pub use crate::salvage::{NARROW, read_around_faults};
    pub use crate::sum::checksum_line;
    pub use crate::time::Stopwatch;
}

pub fn run(volume: &impl Volume, arguments: Arguments) -> Status {
    let report = Report::default();
    report.ended(execute(volume, &arguments, &report));
    report.status()
}

fn execute(volume: &impl Volume, arguments: &Arguments, report: &Report) -> Result<()> {
    let Arguments { disk, utc_offset, progress, command } = arguments;
    let open = |write| volume.open(disk.selector(), disk.options(write));
    let with_stick = |work: &mut dyn FnMut(&Stick<_>) -> Result<()>| {
        let stick = Stick::new(open(command.writes())?, report);
        report.ended(work(&stick));
        // What was done before a failure or an interrupt must reach the medium too.
        if command.writes() {
            stick.finish();
        }
        Ok(())
    };
    let zone = || Zone::local(*utc_offset);
    match command {
        Command::Ls(ls) => with_stick(&mut |stick| ls::run(stick, ls)),
        Command::Cat(cat) => with_stick(&mut |stick| cat::run(stick, cat)),
        Command::Sum(sum) => {
            let mut progress = Progress::new(false);
            with_stick(&mut |stick| sum::run(stick, sum, &mut progress)).map(|()| progress.summarize("summed", report))
        }
        Command::Cp(cp) => copy::run(&open, cp, &zone(), Progress::new(*progress), report),
        Command::Mkdir(mkdir) => with_stick(&mut |stick| edit::mkdir(stick, mkdir, &zone())),
        Command::Rm(rm) => with_stick(&mut |stick| edit::rm(stick, rm)),
        Command::Mv(mv) => with_stick(&mut |stick| edit::mv(stick, mv)),
        Command::Format(format) => edit::format(volume, disk, format),
    }
}
