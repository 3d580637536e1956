//! `cp`: one engine between two sides, each the stick or the granted folders.

mod destination;
mod engine;
mod local;
mod measure;
mod names;
mod side;
mod stick_side;

use usbstack_storage::{ErrorKind, FileSystem, Result};

use crate::args::{Cp, on_stick};
use crate::progress::Progress;
use crate::stick::Stick;
use crate::time::Zone;
use destination::{Destination, may_merge};
use engine::Copier;
use local::Local;
use measure::measure;
use side::Sink;
use stick_side::StickSide;

pub fn run<F: FileSystem>(stick: &Stick<F>, cp: &Cp, zone: &Zone, progress: &mut Progress) -> Result<()> {
    let (local, stick) = (Local::new(zone), StickSide::new(stick, zone));
    if on_stick(&cp.target) {
        copy_to(&stick, &stick, &local, cp, progress)
    } else {
        copy_to(&local, &stick, &local, cp, progress)
    }
}

/// The bytes in the files at `path` on the stick. What cannot be read counts as none.
pub fn size_on_stick<F: FileSystem>(stick: &Stick<F>, path: &str, recursive: bool) -> Result<u64> {
    measure(&StickSide::new(stick, &Zone::local(0)), path, recursive)
}

fn copy_to<F: FileSystem>(
    sink: &impl Sink,
    stick: &StickSide<F>,
    local: &Local,
    cp: &Cp,
    progress: &mut Progress,
) -> Result<()> {
    let (mut destination, report, recursive) = (Destination::find(sink, cp)?, stick.report(), cp.recursive);
    if progress.is_shown() {
        for path in &cp.sources {
            let size = if on_stick(path) { measure(stick, path, recursive) } else { measure(local, path, recursive) };
            progress.expect(size?);
        }
    }
    let mut copier = Copier { sink, report, recursive, may_merge: may_merge(&cp.sources), progress };
    for source @ (_, path) in cp.sources.iter().map(String::as_str).enumerate() {
        if !on_stick(path) {
            copier.copy(local, source, &mut destination)?;
            continue;
        }
        match report.rescue(path, if on_stick(&cp.target) { stick.encloses(path, &cp.target) } else { Ok(false) })? {
            Some(true) => {
                report
                    .problem(ErrorKind::InvalidArgument.because("cannot be copied onto or into itself").context(path));
            }
            Some(false) => copier.copy(stick, source, &mut destination)?,
            None => {}
        }
    }
    Ok(())
}
