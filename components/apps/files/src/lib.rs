//! The files application: `ls`, `cat`, `sum`, `cp`, `mkdir`, `rm`, `mv` and `format` over a volume.

pub mod args;
mod contents;
mod copy;
mod edit;
mod ls;
mod operands;
mod path;
mod report;
mod stick;
mod time;
mod walk;

use usbstack_app::Status;
use usbstack_storage::{Result, Volume};

use args::{Arguments, Command};
use report::Report;
use stick::Stick;
// Shared with the benchmarks, and no part of the API.
#[doc(hidden)]
pub use stick::stream_file;

pub fn run(volume: &impl Volume, arguments: Arguments) -> Status {
    let report = Report::default();
    report.ended(execute(volume, &arguments, &report));
    report.status()
}

fn execute(volume: &impl Volume, arguments: &Arguments, report: &Report) -> Result<()> {
    let Arguments { disk, utc_offset, progress, command } = arguments;
    let with_stick = |work: &dyn Fn(&Stick<_>) -> Result<()>| {
        let stick = Stick::new(volume.open(disk.selector(), disk.options(command.writes()))?, report);
        report.ended(work(&stick));
        // What was done before a failure or an interrupt must reach the medium too.
        if command.writes()
            && let Err(error) = stick.flush()
        {
            report.problem(format_args!("{error}; what this command wrote may be lost"));
        }
        Ok(())
    };
    match command {
        Command::Ls(ls) => with_stick(&|stick| ls::run(stick, ls)),
        Command::Cat(cat) => with_stick(&|stick| contents::cat(stick, cat)),
        Command::Sum(sum) => with_stick(&|stick| contents::sum(stick, sum)),
        Command::Cp(cp) => with_stick(&|stick| copy::run(stick, cp, *utc_offset, *progress)),
        Command::Mkdir(mkdir) => with_stick(&|stick| edit::mkdir(stick, mkdir, *utc_offset)),
        Command::Rm(rm) => with_stick(&|stick| edit::rm(stick, rm)),
        Command::Mv(mv) => with_stick(&|stick| edit::mv(stick, mv)),
        Command::Format(format) => edit::format(volume, disk, format),
    }
}
