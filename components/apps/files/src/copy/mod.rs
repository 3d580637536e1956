//! `cp`: one engine between two sides, each a stick or the granted folders.

mod destination;
mod engine;
mod ledger;
mod links;
mod local;
mod manifest;
mod measure;
mod names;
mod side;
mod stdin;
mod stick_side;
mod update;
mod windows;

use usbstack_app::{complain, variable};
use usbstack_storage::{ErrorKind, FileSystem, Result};

use crate::args::{Cp, Filters, on_stick};
use crate::edit::make_with_parents;
use crate::host;
use crate::path::StickPath;
use crate::peer::Peer;
use crate::progress::Progress;
use crate::report::Report;
use crate::stick::Stick;
use crate::time::Zone;
use crate::wildcards::expand_one;
use destination::{Destination, may_merge};
use engine::Copier;
use ledger::Ledger;
use local::Local;
use measure::measure;
pub use names::{MARKS, marked};
use side::{Sink, Source};
use stdin::Stdin;
use stick_side::StickSide;
pub use windows::flaw as windows_flaw;

/// `open` opens the stick's volume, for writing or not.
pub fn run<F: FileSystem>(
    open: &dyn Fn(bool) -> Result<F>,
    cp: &Cp,
    zone: &Zone,
    progress: Progress,
    report: &Report,
) -> Result<()> {
    let has_peer = variable(host::PEER).is_some();
    let stick = Stick::new(open(on_stick(&cp.target) && !has_peer)?, report);
    let (local, side) = (Local::new(zone, stick.features, cp, report), StickSide::new(&stick, zone).reopened_by(open));
    let job =
        Job { cp, zone, stick: &stick, side: &side, local: &local, is_within_stick: on_stick(&cp.target) && !has_peer };
    if has_peer {
        let target = Stick::new(Peer::open(true)?, report);
        if variable(host::MAKE_TARGET).is_some() {
            make_with_parents(&target, &StickPath::parse(&cp.target), zone)
                .map_err(|error| error.context(&cp.target))?;
        }
        job.copy_to(&StickSide::new(&target, zone).reopened_by(&Peer::open), progress);
    } else if job.is_within_stick {
        job.copy_to(&side, progress);
    } else {
        job.copy_to(&local, progress);
    }
    Ok(())
}

/// The bytes in the files at `path` on the stick. What cannot be read counts as none.
pub fn size_on_stick<F: FileSystem>(stick: &Stick<F>, path: &str, recursive: bool) -> Result<u64> {
    measure(&StickSide::new(stick, &Zone::local(0)), path, recursive, &Filters::default())
}

struct Job<'a, F> {
    cp: &'a Cp,
    zone: &'a Zone,
    stick: &'a Stick<'a, F>,
    side: &'a StickSide<'a, F>,
    local: &'a Local<'a>,
    is_within_stick: bool,
}

impl<F: FileSystem> Job<'_, F> {
    fn copy_to<K: Sink>(&self, sink: &K, progress: Progress) {
        let (Self { cp, zone, stick, .. }, report) = (self, self.stick.report);
        let read_again = |file: &_, take: side::Take| stick.read_again(file, take);
        let mut ledger = Ledger::new(sink, cp, report, progress, &read_again);
        let volume = stick.volume().info();
        let copied = ledger.begin(&volume).and_then(|()| self.sources()).and_then(|sources| {
            let may_merge = may_merge(&sources);
            let mut copier = Copier { sink, cp, zone, report, may_merge, ledger: &mut ledger, links: Vec::new() };
            let copied = self.copy_each(&sources, &mut copier);
            copied.and(copier.check_links_again())
        });
        if copied.is_ok() && report.problems() == 0 && !cp.filters.is_empty() && ledger.files() == 0 {
            complain("warning: --include and --exclude left no file to copy");
        }
        if copied.is_ok() && ledger.files() > 0 && cp.filters.has_idle_includes() {
            complain("warning: --include changed nothing; to copy only what it matches, put it after each --exclude");
        }
        ledger.finish(copied);
    }

    fn sources(&self) -> Result<Vec<String>> {
        let mut sources = Vec::new();
        for path in &self.cp.sources {
            sources.extend(if on_stick(path) { expand_one(self.stick, path)? } else { vec![path.clone()] });
        }
        Ok(sources)
    }

    fn copy_each<K: Sink>(&self, sources: &[String], copier: &mut Copier<K>) -> Result<()> {
        let (Self { cp, side, local, .. }, report) = (self, self.stick.report);
        let mut destination = Destination::find(copier.sink, &cp.target, sources.len())?;
        if copier.ledger.progress.is_shown() {
            for path in sources {
                copier.ledger.progress.expect(match on_stick(path) {
                    true => measure(*side, path, cp.recursive, &cp.filters)?,
                    false => measure(*local, path, cp.recursive, &cp.filters)?,
                });
            }
        }
        for source @ (_, path) in sources.iter().map(String::as_str).enumerate() {
            let refuse = |cause: &str| report.problem_at(path, ErrorKind::InvalidArgument.because(cause));
            if on_stick(path) {
                let encloses = if self.is_within_stick { side.encloses(path, &cp.target) } else { Ok(false) };
                match report.rescue(path, encloses)? {
                    Some(true) => refuse("cannot be copied onto or into itself"),
                    Some(false) => copier.copy(*side, source, &mut destination)?,
                    None => {}
                }
            } else if path != stdin::NAME || local.find(path).is_ok() {
                copier.copy(*local, source, &mut destination)?;
            } else if destination.new_name.is_some() {
                copier.copy(&Stdin(self.zone), source, &mut destination)?;
            } else {
                refuse("stdin has no name, so the target must name a file, as in ::/notes.txt");
            }
        }
        Ok(())
    }
}
