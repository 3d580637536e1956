//! `cp`: one engine between two sides, each the stick or the granted folders.

mod engine;
mod local;
mod names;
mod progress;
mod side;
mod stick_side;

use usbstack_storage::{ErrorKind, FileSystem, Result};

use crate::args::{Cp, on_stick};
use crate::stick::Stick;
use engine::{Copier, Destination};
use local::Local;
use progress::Progress;
use side::Sink;
use stick_side::StickSide;

pub fn run<F: FileSystem>(stick: &Stick<F>, cp: &Cp, utc_offset: i16, progress: bool) -> Result<()> {
    let (local, stick) = (Local::new(stick.report, utc_offset), StickSide::new(stick, utc_offset));
    if on_stick(&cp.target) {
        copy_to(&stick, &stick, &local, cp, progress)
    } else {
        copy_to(&local, &stick, &local, cp, progress)
    }
}

fn copy_to<F: FileSystem>(sink: &impl Sink, stick: &StickSide<F>, local: &Local, cp: &Cp, show: bool) -> Result<()> {
    let mut destination = Destination::find(sink, cp)?;
    let sizes = cp.sources.iter().map(|path| {
        if on_stick(path) {
            progress::measure(stick, path, cp.recursive)
        } else {
            progress::measure(local, path, cp.recursive)
        }
    });
    let progress = if show { Progress::towards(sizes.sum::<Result<_>>()?) } else { Progress::hidden() };
    let mut copier = Copier { sink, report: local.report, recursive: cp.recursive, progress };
    for path in &cp.sources {
        if !on_stick(path) {
            copier.copy(local, path, &mut destination)?;
        } else if on_stick(&cp.target) && stick.encloses(path, &cp.target)? {
            local
                .report
                .problem(ErrorKind::InvalidArgument.because("cannot be copied onto or into itself").context(path));
        } else {
            copier.copy(stick, path, &mut destination)?;
        }
    }
    Ok(())
}
