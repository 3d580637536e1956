//! The files application: `ls`, `cat`, `sum`, `cp`, `mkdir`, `rm`, `mv` and `format` over a volume.

pub mod args;
mod cat;
mod commit;
mod copy;
mod edit;
mod hashing;
#[doc(hidden)]
pub mod host;
mod lookahead;
mod ls;
mod operands;
mod path;
mod progress;
mod reader;
mod report;
mod stick;
mod sum;
mod time;
mod walk;

use usbstack_app::Status;
use usbstack_storage::{Result, Volume};

use args::{Arguments, Command};
use progress::Progress;
use report::Report;
use stick::Stick;
// Shared with the benchmarks, and no part of the API.
#[doc(hidden)]
pub use reader::{Reader, stream_file};
use time::Zone;

pub fn run(volume: &impl Volume, arguments: Arguments) -> Status {
    let report = Report::default();
    report.ended(execute(volume, &arguments, &report));
    report.status()
}

fn execute(volume: &impl Volume, arguments: &Arguments, report: &Report) -> Result<()> {
    let Arguments { disk, utc_offset, progress, command } = arguments;
    // Gives whether all that was written is safe.
    let with_stick = |work: &mut dyn FnMut(&Stick<_>) -> Result<()>| -> Result<bool> {
        let stick = Stick::new(volume.open(disk.selector(), disk.options(command.writes()))?, report);
        report.ended(work(&stick));
        // What was done before a failure or an interrupt must reach the medium too.
        Ok(!command.writes() || stick.finish())
    };
    let with_progress = |verb, mut progress: Progress, work: &dyn Fn(&Stick<_>, &mut Progress) -> Result<()>| {
        let is_safe = with_stick(&mut |stick| work(stick, &mut progress))?;
        if is_safe {
            progress.summarize(verb, report);
        }
        Ok(())
    };
    let plainly = |work: &dyn Fn(&Stick<_>) -> Result<()>| with_stick(&mut |stick| work(stick)).map(drop);
    let zone = || Zone::local(*utc_offset);
    match command {
        Command::Ls(ls) => plainly(&|stick| ls::run(stick, ls)),
        Command::Cat(cat) => plainly(&|stick| cat::run(stick, cat)),
        Command::Sum(sum) => with_progress("summed", Progress::new(false), &|stick, bar| sum::run(stick, sum, bar)),
        Command::Cp(cp) => {
            with_progress("copied", Progress::new(*progress), &|stick, bar| copy::run(stick, cp, &zone(), bar))
        }
        Command::Mkdir(mkdir) => plainly(&|stick| edit::mkdir(stick, mkdir, &zone())),
        Command::Rm(rm) => plainly(&|stick| edit::rm(stick, rm)),
        Command::Mv(mv) => plainly(&|stick| edit::mv(stick, mv)),
        Command::Format(format) => edit::format(volume, disk, format),
    }
}
